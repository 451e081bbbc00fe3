//! Finds the stacks to scan when no input is given: the project's stacks, if its backend is a local
//! directory.

use std::collections::BTreeSet;
use std::path::Path;

use super::backend::{self, StackSelection};
use super::live::PulumiCli;
use super::loaded::LoadedInputs;
use super::stack_location::StackLocation;
use super::state_source::StateSource;
use super::{history, in_backend};
use crate::core::bucket::BucketUrl;
use crate::core::sys::parallel;
use crate::core::{InputFailure, NotCheckedTopic, Platform, Shell};
use crate::state::facts::StackState;

/// Finds the project's stacks in a `file://` backend. Other backends are skipped, because stackscan
/// uses the network only for inputs that are given on the command line.
pub fn find_project_stacks(
    pulumi: &PulumiCli,
    loaded: &mut LoadedInputs,
) -> Vec<(String, StateSource)> {
    let system = pulumi.system;
    let login = pulumi.backend_login();
    if let Some(app) = &login.sst_app {
        let Some((state_directory, name)) =
            login.local_sst_state_directory().zip(app.name.as_ref())
        else {
            loaded.not_checked_items.push(NotCheckedTopic::Stacks.with_message(
                "The app's stages were not checked. To check one stage, run `sst state export \
                 --stage STAGE | stackscan -`. To check all stages, pass the `s3://` URL of SST's \
                 state bucket, or SST's state directory.",
            ));
            return Vec::new();
        };
        if !system.is_directory(&state_directory.join("app")) {
            return Vec::new();
        }
        return backend::find_sst_checkpoints(
            system,
            &state_directory,
            StackSelection::Project(name),
            loaded,
        );
    }
    let is_single_component = |name: &&String| Path::new(name).file_name() == Some(name.as_ref());
    let project = login.project_name.as_ref().filter(is_single_component);
    let Some((project, url)) = project.zip(login.backend_url.as_ref()) else { return Vec::new() };
    if let Ok(bucket) = BucketUrl::parse(url) {
        let url = bucket.url_for_path(&bucket.url_without_parameters());
        let command = Shell::for_platform(&Platform::host()).quote_command(["stackscan", &url]);
        loaded.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
            "The project's stacks were not checked, because they are in a bucket. To read them \
             over the network, run `{command}`."
        )));
    }
    if let Some(root) = login.backend_directory(url).filter(|root| !system.is_directory(root)) {
        let why =
            "this directory does not exist, but Pulumi is configured to use it as the backend";
        loaded.failures.push(InputFailure::new(root.display(), why));
    }
    let Some(state_directory) = pulumi.local_backend_state_directory() else { return Vec::new() };
    backend::find_current_checkpoints(
        system,
        state_directory,
        StackSelection::Project(project),
        loaded,
    )
}

/// Reads the stacks of other projects that the loaded stacks refer to.
///
/// An unreadable stack is reported as "not checked" instead of as a failure, so that another
/// project's problem does not fail the scan of this project.
pub fn read_referenced_stacks(pulumi: &PulumiCli, loaded: &mut LoadedInputs) {
    let Some(state_directory) = pulumi.local_backend_state_directory() else { return };
    let stacks = &loaded.stacks;
    let mut paths = BTreeSet::new();
    for stack in stacks {
        let names =
            stack.stack_references.iter().map(|reference| reference.referenced_stack.to_string());
        // Keep only the names of stacks that exist in the backend, so that a name containing `..`
        // cannot point to a file outside the backend.
        paths.extend(
            names.filter(|name| stack.all_stacks_in_backend.iter().any(|all| all.contains(name))),
        );
    }
    let already_read: BTreeSet<_> = stacks.iter().filter_map(|it| it.full_name.clone()).collect();
    let locations = (paths.into_iter())
        .map(|path| StackLocation::in_pulumi_backend(state_directory, path))
        .filter(|location| !already_read.contains(&location.full_name()));
    let read = |location: &StackLocation| {
        let file = location.checkpoint_file(pulumi.system)?;
        Some(StackState {
            source: file.display().to_string(),
            full_name: Some(location.full_name()),
            backend: in_backend::read_backend_info(pulumi.system, location),
            ..history::read_intact_checkpoint(pulumi.system, &file)?
        })
    };
    for result in parallel::map(locations, |it| read(&it).ok_or_else(|| it.full_name())) {
        match result {
            Ok(stack) => loaded.referenced_stacks.push(stack),
            Err(name) => loaded
                .not_checked_items
                .push(NotCheckedTopic::Stacks.with_message(format!(
                "The references to {name} were not checked, because its checkpoint is missing or \
                 cannot be read. Pulumi cannot read that stack's outputs either. To see how to \
                 fix the checkpoint, pass the backend's directory to stackscan."
            ))),
        }
    }
}
