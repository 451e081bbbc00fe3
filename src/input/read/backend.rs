//! Finds the current checkpoints of a self-managed backend. History, backups and `.bak` files are
//! skipped because they contain many copies of the same stacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::loaded::LoadedInputs;
use super::stack_location::{
    self, StackLocation, format_stack_path, is_legacy_stack_path, is_pulumi_state_directory,
    to_machine_path,
};
use super::state_source::{StackIdentity, StateSource};
use super::{history, in_backend, locks, lost, sst};
use crate::core::sys::System;
use crate::core::sys::system::{WalkAction, WalkOptions};
use crate::core::{DeploymentTool, InputFailure, NotCheckedTopic, text};
use crate::input::facts::StackBackendInfo;

/// Returns the backend's `.pulumi` directory if `directory` is that directory, its `stacks`
/// directory, or inside `stacks`.
pub fn enclosing_pulumi_directory<'a>(
    system: &dyn System,
    directory: &'a Path,
) -> Option<&'a Path> {
    let stacks = directory.ancestors().find(|path| path.ends_with("stacks"));
    [Some(directory), stacks.and_then(Path::parent)]
        .into_iter()
        .flatten()
        .find(|path| is_pulumi_state_directory(system, path))
}

/// Which of a backend's stacks to read.
#[derive(Clone, Copy)]
pub enum StackSelection<'a> {
    All,
    /// Only the stacks below this subdirectory of the backend's `stacks` directory. With this
    /// selection, stackscan does not record which other stacks exist in the backend.
    InSubdirectory(&'a Path),
    /// The stacks of the project with this name.
    Project(&'a str),
}

impl StackSelection<'_> {
    fn includes(self, system: &dyn System, location: &StackLocation) -> bool {
        let stack = &location.relative_stack_path;
        match self {
            Self::All => true,
            Self::InSubdirectory(directory) => stack.starts_with(directory),
            Self::Project(name) if !is_legacy_stack_path(stack) => stack.starts_with(name),
            // In the legacy layout, only a stack's URNs show its project. A stack that cannot be
            // read may belong to this project, so it is included.
            Self::Project(name) => (location.checkpoint_file(system))
                .and_then(|file| history::read_intact_checkpoint(system, &file))
                .is_none_or(|state| state.project.as_deref() == Some(name)),
        }
    }
}

/// Returns the current checkpoint of each selected stack in a `.pulumi` directory, with the name to
/// show for it. Stacks whose checkpoint is missing are recorded in `loaded`.
pub fn find_current_checkpoints(
    system: &dyn System,
    state_directory: &Path,
    selection: StackSelection,
    loaded: &mut LoadedInputs,
) -> Vec<(String, StateSource)> {
    let stacks = state_directory.join("stacks");
    // Keyed by the stack's path under `stacks`. If a checkpoint exists in several compression
    // formats, the newest file is used.
    let mut newest: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
    let earlier_failure_count = loaded.failures.len();
    system.walk(&stacks, WalkOptions { follow_links: true, max_depth: 2 }, &mut |entry| {
        let file = match entry {
            Ok(entry) => entry.path,
            Err(error) => {
                loaded.failures.push(error.into());
                return WalkAction::Continue;
            }
        };
        let Some(stack) = stack_location::stack_path_from_checkpoint(&stacks, &file) else {
            return WalkAction::Continue;
        };
        if system.is_file(&file) {
            let is_older = |other: &PathBuf| system.modified_at(other) < system.modified_at(&file);
            if newest.get(&stack).is_none_or(is_older) {
                newest.insert(stack, file);
            }
        } else if !system.is_directory(&file) {
            loaded
                .failures
                .push(InputFailure::new(file.display(), "the path is not a regular file"));
        }
        WalkAction::Continue
    });
    let is_fully_listed = loaded.failures.len() == earlier_failure_count;
    let version = read_layout_version(system, state_directory, loaded);
    let unknown_version = version.is_some_and(|version| version > 1);
    let uses_legacy_layout = match version {
        Some(version @ 0..=1) => version == 0,
        Some(_) => newest.keys().all(|s| is_legacy_stack_path(s)),
        None => newest.keys().any(|s| is_legacy_stack_path(s)),
    };
    let present: BTreeSet<_> = newest.keys().map(PathBuf::as_path).collect();
    let mut missing = Vec::new();
    let mut all_stacks_in_backend = None;
    // Look for missing checkpoints only if every directory could be listed. Otherwise a checkpoint
    // that seems to be missing may be in an unreadable directory.
    if is_fully_listed {
        missing =
            lost::find_missing_checkpoints(system, state_directory, uses_legacy_layout, &present);
        let paths =
            present.iter().copied().chain(missing.iter().map(|it| &*it.relative_stack_path));
        let names = paths
            .filter(|it| is_legacy_stack_path(it) == uses_legacy_layout)
            .map(format_stack_path);
        let is_partial = matches!(selection, StackSelection::InSubdirectory(_));
        all_stacks_in_backend = (!is_partial).then(|| Arc::new(names.collect()));
    }
    missing.retain(|location| selection.includes(system, location));
    loaded.missing_checkpoints.extend(missing);
    let (visible, ignored): (Vec<_>, Vec<_>) = newest
        .into_iter()
        .partition(|(stack, _)| is_legacy_stack_path(stack) == uses_legacy_layout);
    if !ignored.is_empty() {
        let files = text::count_with_noun(ignored.len(), "checkpoint");
        loaded.not_checked_items.push(NotCheckedTopic::Inputs.with_message(format!(
            "{} also has {files} in a directory layout that the backend does not use. Pulumi \
             ignores those files. To check them, pass their paths to stackscan.",
            state_directory.display()
        )));
    }
    let absolute_directory = system.real_path(state_directory).ok();
    system.prefetch(
        &mut visible.iter().map(|(stack, _)| locks::stack_locks_directory(state_directory, stack)),
    );
    let mut lock_failure = None;
    let describe = |(stack, file): (PathBuf, PathBuf)| {
        let location = StackLocation::in_pulumi_backend(state_directory, stack);
        if !selection.includes(system, &location) {
            return None;
        }
        let (lock_count, newest_lock) =
            locks::read_stack_locks(system, &location).unwrap_or_else(|why| {
                lock_failure.get_or_insert(why);
                (0, None)
            });
        let checkpoint = absolute_directory.as_ref().zip(file.strip_prefix(state_directory).ok());
        let identity = StackIdentity {
            backend: Some(StackBackendInfo {
                is_cli_using_other_backend: false,
                uses_legacy_layout,
                lock_count,
                newest_lock,
                has_unknown_meta_yaml_version: unknown_version,
                state_directory: absolute_directory.as_deref().map(to_machine_path),
                stack_checkpoint_path: checkpoint
                    .map(|(state_directory, below)| to_machine_path(&state_directory.join(below))),
            }),
            full_name: Some(location.full_name()),
            is_exported_by_cli: false,
            deployment_tool: Some(DeploymentTool::Pulumi),
            all_stacks_in_backend: all_stacks_in_backend.clone(),
        };
        Some((file.display().to_string(), StateSource::StateFile(file, Some(identity))))
    };
    let found = visible.into_iter().filter_map(describe).collect();
    loaded.failures.extend(lock_failure);
    found
}

/// Finds the checkpoints in SST's state directory. SST keeps a removed stage's history, so a stage
/// with no checkpoint is not reported as lost.
pub fn find_sst_checkpoints(
    system: &dyn System,
    state_directory: &Path,
    selection: StackSelection,
    loaded: &mut LoadedInputs,
) -> Vec<(String, StateSource)> {
    let apps = state_directory.join("app");
    let mut stages = Vec::new();
    system.walk(&apps, WalkOptions { follow_links: true, max_depth: 2 }, &mut |entry| {
        match entry {
            Ok(entry) if system.is_file(&entry.path) => {
                let stage = entry.path.strip_prefix(&apps).ok().and_then(sst::stage_path_from_file);
                stages.extend(stage.map(|stage| (stage, entry.path)));
            }
            Ok(_) => {}
            Err(error) => loaded.failures.push(error.into()),
        }
        WalkAction::Continue
    });
    let absolute_directory = system.real_path(state_directory).unwrap_or(state_directory.into());
    let describe = |(stage, file): (PathBuf, PathBuf)| {
        let location = StackLocation::in_sst_state(&absolute_directory, stage);
        let identity = selection.includes(system, &location).then(|| StackIdentity {
            backend: in_backend::read_backend_info(system, &location),
            full_name: Some(location.full_name()),
            deployment_tool: Some(DeploymentTool::Sst),
            ..StackIdentity::default()
        })?;
        Some((file.display().to_string(), StateSource::StateFile(file, Some(identity))))
    };
    stages.into_iter().filter_map(describe).collect()
}

/// Finds every stack's checkpoint in a `.pulumi` directory or in SST's state directory.
pub fn find_all_checkpoints(
    system: &dyn System,
    state_directory: &Path,
    loaded: &mut LoadedInputs,
) -> Vec<(String, StateSource)> {
    if is_pulumi_state_directory(system, state_directory) {
        find_current_checkpoints(system, state_directory, StackSelection::All, loaded)
    } else {
        find_sst_checkpoints(system, state_directory, StackSelection::All, loaded)
    }
}

/// Returns the name of every stack in a backend, in the form that `--stack` accepts.
pub fn list_backend_stack_names(
    system: &dyn System,
    state_directory: &Path,
    loaded: &mut LoadedInputs,
) -> Vec<String> {
    let name = |(_, content)| match content {
        StateSource::StateFile(_, Some(identity)) => identity.full_name,
        _ => None,
    };
    find_all_checkpoints(system, state_directory, loaded).into_iter().filter_map(name).collect()
}

fn read_layout_version(
    system: &dyn System,
    state_directory: &Path,
    loaded: &mut LoadedInputs,
) -> Option<u32> {
    let file = state_directory.join("meta.yaml");
    system.file_kind(&file)?;
    let declared = stack_location::read_meta_yaml_version(system, &file);
    declared.map_err(|why| loaded.failures.push(InputFailure::new(file.display(), why))).ok()
}
