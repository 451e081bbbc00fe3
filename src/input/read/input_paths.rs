//! Finds the repository root and the paths of the input files.

use std::path::Path;

use crate::core::sys::HostSystem;
use crate::core::{InputPaths, MachinePath};

pub fn find_input_paths<'a>(
    host: &HostSystem,
    inputs: impl IntoIterator<Item = &'a str>,
) -> InputPaths {
    let named = |name: &str| Some((name.to_owned(), input_file_path(host, name)?));
    InputPaths {
        repository_root: Some(find_repository_root(host)),
        paths_by_input_name: inputs.into_iter().filter_map(named).collect(),
        ..InputPaths::default()
    }
}

/// Resolves a command-line argument to the path of a file. Returns `None` for `-` (standard input),
/// and for anything else that is not a file.
pub fn input_file_path(host: &HostSystem, name: &str) -> Option<MachinePath> {
    let path = host.resolve_argument_path(Path::new(name));
    (name != "-" && host.is_file(&path)).then_some(path)
}

fn find_repository_root(host: &HostSystem) -> MachinePath {
    let here = &host.working_directory;
    // Accept any kind of `.git` entry, because in a Git worktree it is a file. A CI checkout made
    // without Git has no `.git`, so fall back to `GITHUB_WORKSPACE`.
    let checkout =
        here.ancestors().find(|directory| host.file_info(&directory.join(".git")).is_some());
    let workspace = host.path_in_env_var("GITHUB_WORKSPACE");
    let workspace = workspace.filter(|workspace| here.is_within(workspace, &host.platform));
    checkout.or(workspace).unwrap_or_else(|| here.clone())
}
