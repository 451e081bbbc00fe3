//! Searches a directory for files that may be states.

use std::path::Path;

use super::backend::StackSelection;
use super::file_name_hint::StateFileNameHint;
use super::loaded::LoadedInputs;
use super::state_source::StateSource;
use super::{backend, sst, stack_location};
use crate::core::sys::System;
use crate::core::sys::system::{FileKind, WalkAction, WalkEntry, WalkOptions};

/// Finds the files under `root` that may be states. Returns each file with its display name, sorted
/// by name.
///
/// Broken links, links to directories and special files are not read. Such a path is added to
/// `skipped` if skipping it may have hidden a state, as with a link to a directory outside `root`.
pub fn find_state_files(
    system: &dyn System,
    root: &Path,
    loaded: &mut LoadedInputs,
    skipped: &mut Vec<String>,
) -> Vec<(String, StateSource)> {
    if let Some(state_directory) = backend::enclosing_pulumi_directory(system, root) {
        let selection = match root.strip_prefix(state_directory.join("stacks")) {
            Ok(below) if !below.as_os_str().is_empty() => StackSelection::InSubdirectory(below),
            _ => StackSelection::All,
        };
        return backend::find_current_checkpoints(system, state_directory, selection, loaded);
    }
    if let Some(state_directory) = sst::enclosing_state_directory(system, root, &["app"]) {
        let selection = StackSelection::InSubdirectory(
            root.strip_prefix(state_directory.join("app")).unwrap_or(root),
        );
        return backend::find_sst_checkpoints(system, state_directory, selection, loaded);
    }
    let mut found = Vec::new();
    system.walk(root, WalkOptions::WHOLE_TREE, &mut |entry| {
        let (is_dependency_or_git, WalkEntry { path, kind, .. }) = match entry {
            Ok(entry) => (entry.is_dependency_or_git_directory(), entry),
            Err(error) => {
                loaded.failures.push(error.into());
                return WalkAction::Continue;
            }
        };
        if kind == FileKind::File || kind == FileKind::Link && system.is_file(&path) {
            found.push((path.display().to_string(), StateSource::PossibleStateFile(path)));
        } else if kind == FileKind::Directory {
            if stack_location::is_pulumi_state_directory(system, &path)
                || sst::is_sst_state_directory(system, &path)
            {
                found.extend(backend::find_all_checkpoints(system, &path, loaded));
                return WalkAction::SkipContents;
            }
            // Also skip `.sst/pulumi`, where an SST command that was killed leaves a temporary copy
            // of the state.
            if is_dependency_or_git || path.ends_with(".sst/pulumi") {
                return WalkAction::SkipContents;
            }
        } else if !is_dependency_or_git && let Some(why) = why_file_was_skipped(system, root, &path)
        {
            skipped.push(format!("{} ({why})", path.display()));
        }
        WalkAction::Continue
    });
    found
}

/// Why a link or special file was skipped, or `None` if the user does not need to be told.
fn why_file_was_skipped(system: &dyn System, root: &Path, path: &Path) -> Option<&'static str> {
    let name = StateFileNameHint::from_path(path);
    if name == StateFileNameHint::NotState {
        return None;
    }
    let Ok(target) = system.real_path(path) else { return Some("a broken link") };
    if system.is_directory(&target) {
        let is_searched = system.real_path(root).is_ok_and(|root| target.starts_with(root));
        (!is_searched).then_some("a link to a directory; pass it as an argument to read it")
    } else {
        (name == StateFileNameHint::LikelyState).then_some("not a regular file")
    }
}
