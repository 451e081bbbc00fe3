//! Finds every project below a directory.

use std::collections::BTreeMap;
use std::path::Path;

use super::file_names::{PROJECT_FILE_NAMES, is_project_file};
use crate::core::sys::HostSystem;
use crate::core::sys::system::{FileKind, WalkAction, WalkOptions};
use crate::core::{InputFailure, MachinePath};

/// Returns the project files under `root`, at most one per directory, sorted by path.
pub fn find_projects(
    host: &HostSystem,
    root: &Path,
    failures: &mut Vec<InputFailure>,
) -> Vec<MachinePath> {
    let mut by_directory = BTreeMap::new();
    host.system.walk(root, WalkOptions::WHOLE_TREE, &mut |entry| {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                failures.push(error.into());
                return WalkAction::Continue;
            }
        };
        let name = entry.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if entry.kind != FileKind::Directory
            && PROJECT_FILE_NAMES.contains(&name)
            && (name.starts_with("Pulumi") || is_project_file(&*host.system, &entry.path))
        {
            // If a directory has several project files, such as `Pulumi.json` and `Pulumi.yaml`,
            // keep the first one found. The walk visits files in alphabetical order, which is also
            // the order in which Pulumi tries these names.
            let file = host.resolve_argument_path(&entry.path);
            by_directory.entry(file.parent()).or_insert(file);
        }
        if entry.is_dependency_or_git_directory()
            || entry.depth > 0 && [".pulumi", ".sst"].contains(&name)
        {
            WalkAction::SkipContents
        } else {
            WalkAction::Continue
        }
    });
    by_directory.into_values().collect()
}
