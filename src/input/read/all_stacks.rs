//! The stacks that `--all-stacks` stands for.

use super::backend;
use super::live::{CliError, Pulumi};
use super::loaded::Loaded;
use crate::core::Failure;

/// A self-managed backend's `stack ls` loads every checkpoint, and fails at a corrupt one without
/// naming it. The names are then taken from the files, so that only that stack's export fails.
pub fn names(pulumi: &Pulumi, loaded: &mut Loaded) -> Vec<String> {
    loaded.has_all_stacks = true;
    let mut names = Vec::new();
    let message = match pulumi.list_stacks() {
        Ok(listed) => return listed,
        Err(CliError::Other(why)) => why,
        Err(CliError::Failed(why)) => match pulumi.ask_for_backend_url() {
            None => why,
            Some(url) => {
                if let Some(store) = pulumi.login().store(pulumi.system, &url) {
                    names = backend::stack_names(pulumi.system, &store, loaded);
                }
                if !names.is_empty() {
                    format!(
                        "{why}. One corrupt checkpoint is enough for that, so each stack in the \
                         backend's directory was exported by name"
                    )
                } else if url.starts_with("http") {
                    why
                } else {
                    format!(
                        "{why}. One corrupt checkpoint is enough for that; to find it, scan a \
                         copy of the backend's `.pulumi` directory, or name each stack with --stack"
                    )
                }
            }
        },
    };
    loaded.failures.push(Failure::new("--all-stacks", message));
    names
}
