//! Finds missing or damaged checkpoints in a self-managed backend, and the newest intact copy of
//! each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::live::PulumiCli;
use super::stack_location::{
    CHECKPOINT_SUFFIXES, StackLocation, sorted_file_names, to_machine_path,
};
use super::update_files::list_update_files;
use super::{history, in_backend, login};
use crate::core::json::JsonProblem;
use crate::core::sys::System;
use crate::core::sys::decode::decompress_and_decode;
use crate::core::{DeploymentTool, time};
use crate::input::facts::{CheckpointCopy, CheckpointDamage, LostCheckpoint};
use crate::state;
use crate::state::facts::StackState;
use crate::state::read::{StateError, StateReadPlan};

/// The maximum number of checkpoint copies to try reading in each directory, starting with the
/// newest.
const MAX_CHECKPOINT_COPIES_PER_DIRECTORY: usize = 10;

/// Builds a `LostCheckpoint` if a state could not be read because its checkpoint is missing or
/// damaged. The state came either from `file`, or from exporting the stack named `live_stack`.
pub fn diagnose_failed_state_read(
    system: &dyn System,
    pulumi: &PulumiCli,
    plan: &StateReadPlan,
    file: Option<&Path>,
    live_stack: Option<&str>,
    error: &StateError,
) -> Option<LostCheckpoint> {
    match file {
        Some(file) => diagnose_unreadable_checkpoint(system, file, error),
        None => diagnose_failed_stack_export(pulumi, live_stack?, plan),
    }
}

/// Builds a `LostCheckpoint` for a file that could not be read as a state. Returns `None` unless
/// the file is a backend's checkpoint.
fn diagnose_unreadable_checkpoint(
    system: &dyn System,
    file: &Path,
    error: &StateError,
) -> Option<LostCheckpoint> {
    let damage = match *error {
        StateError::Empty => CheckpointDamage::Empty,
        StateError::NotACheckpoint => CheckpointDamage::Export,
        StateError::Malformed { problem: JsonProblem::Truncated, .. } => CheckpointDamage::CutShort,
        StateError::Io(_) | StateError::ItemCountLimitExceeded(_) => return None,
        StateError::Malformed { .. } if error.is_fatal() => return None,
        StateError::Malformed { line, column, .. } => CheckpointDamage::Invalid { line, column },
        // A crash can leave a file of the right length that is all zeros.
        _ => CheckpointDamage::Damaged,
    };
    Some(inspect_lost_checkpoint(system, &StackLocation::from_checkpoint(system, file)?, damage))
}

/// Builds a `LostCheckpoint` for a stack that `pulumi` could not export because its checkpoint is
/// missing or damaged.
fn diagnose_failed_stack_export(
    pulumi: &PulumiCli,
    name: &str,
    plan: &StateReadPlan,
) -> Option<LostCheckpoint> {
    let system = pulumi.system;
    let login = pulumi.backend_login();
    let state_directory = pulumi.local_backend_state_directory()?;
    let locations =
        login::possible_stack_locations(state_directory, name, login.project_name.as_deref());
    let Some(file) = locations.iter().find_map(|location| location.checkpoint_file(system)) else {
        let location = locations
            .iter()
            .find(|location| has_history(system, state_directory, &location.relative_stack_path))?;
        return Some(inspect_lost_checkpoint(system, location, CheckpointDamage::Gone));
    };
    let text = decompress_and_decode(system.open(&file).ok()?).map_err(StateError::from);
    let read = text.and_then(|it| state::read::read(it, plan));
    diagnose_unreadable_checkpoint(system, &file, &read.err()?)
}

/// Builds a `LostCheckpoint` if the stack has no resources, but the last checkpoint in its history
/// has some. A destroyed stack is not reported, because `pulumi destroy` adds an empty checkpoint
/// to the history.
pub fn diagnose_unexpectedly_empty_stack(
    system: &dyn System,
    stack: &StackState,
) -> Option<LostCheckpoint> {
    if stack.resource_count > 0 || !stack.deployment_tool.is_pulumi() {
        return None;
    }
    let location = in_backend::locate_stack_from_checkpoint(system, stack)?;
    let last_copy = list_update_files(system, &location).pop()?.checkpoint_path?;
    // The first resource is the stack itself, which is not in the cloud.
    let had_resources = history::read_intact_checkpoint(system, &last_copy)?.resource_count > 1;
    had_resources.then(|| inspect_lost_checkpoint(system, &location, CheckpointDamage::NoResources))
}

/// The error shown for an unreadable checkpoint. The usual message is not used, because it suggests
/// running `pulumi stack export`, which would also fail.
pub const UNREADABLE_CHECKPOINT_MESSAGE: &str =
    "the checkpoint cannot be read; see the `checkpoint-lost` error for the fix";

/// Finds the stacks that have a history but no checkpoint. Removed stacks are not included, because
/// `pulumi stack rm` also deletes the history and leaves only the `.bak` and the backups.
pub fn find_missing_checkpoints(
    system: &dyn System,
    state_directory: &Path,
    legacy_layout: bool,
    stacks_with_checkpoint: &BTreeSet<&Path>,
) -> Vec<StackLocation> {
    let history = state_directory.join("history");
    let below = |path: PathBuf| {
        sorted_file_names(system, &history.join(&path)).into_iter().map(move |it| path.join(it))
    };
    let mut stacks: Vec<_> = below(PathBuf::new()).collect();
    if !legacy_layout {
        system.prefetch(&mut stacks.iter().map(|project| history.join(project)));
        stacks = stacks.into_iter().flat_map(below).collect();
    }
    stacks.retain(|stack| {
        !stacks_with_checkpoint.contains(&**stack) && has_history(system, state_directory, stack)
    });
    stacks
        .into_iter()
        .map(|stack| StackLocation::in_pulumi_backend(state_directory, stack))
        .collect()
}

fn has_history(system: &dyn System, state_directory: &Path, stack: &Path) -> bool {
    let names = sorted_file_names(system, &state_directory.join("history").join(stack));
    names.iter().any(|name| name.contains(".history.json") || name.contains(".checkpoint.json"))
}

pub fn inspect_lost_checkpoint(
    system: &dyn System,
    location: &StackLocation,
    damage: CheckpointDamage,
) -> LostCheckpoint {
    let state_directory =
        system.real_path(&location.state_directory).unwrap_or(location.state_directory.clone());
    let location = &StackLocation { state_directory: state_directory.clone(), ..location.clone() };
    let copies = list_checkpoint_copies(system, location).into_iter().flat_map(|newest_first| {
        let newest = newest_first.into_iter().take(MAX_CHECKPOINT_COPIES_PER_DIRECTORY);
        let intact =
            newest.filter_map(|file| read_checkpoint_copy_if_intact(system, location, file));
        let intact =
            intact.filter(|it| it.resource_count > 0 || damage != CheckpointDamage::NoResources);
        intact.take(2).collect::<Vec<_>>()
    });
    let copies: Vec<_> = copies.collect();
    // Search in reverse so that the first copy wins a tie, because `max_by_key` returns the last of
    // several equal items.
    let newest =
        copies.iter().rev().max_by_key(|copy| (copy.written_at, copy.old_stack_name.is_none()));
    let last_saved = copies.iter().max_by_key(|copy| copy.saved_at);
    let saved_later =
        last_saved.filter(|last| newest.is_some_and(|newest| last.is_rollback_from(newest)));
    let describe_copy = |IntactCheckpointCopy {
                             file,
                             written_at,
                             resource_count: resources,
                             old_stack_name,
                             ..
                         }: &IntactCheckpointCopy| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        // An extension such as `.json.gz` may be followed by `.bak` or a timestamp.
        let extension = name.rfind(".json").map_or("", |at| &name[at..]);
        let suffix = CHECKPOINT_SUFFIXES.into_iter().rfind(|it| extension.starts_with(it));
        CheckpointCopy {
            restore_destination: to_machine_path(
                &location.checkpoint_path(suffix.unwrap_or_default()),
            ),
            file: to_machine_path(file),
            written_at: written_at.and_then(time::format_rfc3339),
            resource_count: *resources,
            old_stack_name: old_stack_name.clone(),
        }
    };
    LostCheckpoint {
        stack: location.full_name(),
        deployment_tool: location.deployment_tool,
        state_directory: Some(to_machine_path(&state_directory)),
        damage,
        file: location.checkpoint_file(system).as_deref().map(to_machine_path),
        newest_intact_copy: newest.map(describe_copy),
        rolled_back_copy: saved_later.map(describe_copy),
    }
}

/// Lists the copies of a stack's checkpoint. Returns one list for each directory that can contain
/// copies, with the newest copy first.
fn list_checkpoint_copies(system: &dyn System, location: &StackLocation) -> Vec<Vec<PathBuf>> {
    let updates = list_update_files(system, location).into_iter().rev();
    let history = updates.filter_map(|update| update.checkpoint_path).collect();
    if location.deployment_tool == DeploymentTool::Sst {
        return vec![history];
    }
    // Reverse name order is newest first, because each name ends in a timestamp or in `bak`, which
    // sorts after any timestamp.
    let copies_in = |directory: &Path, prefix: &str| {
        let names = sorted_file_names(system, directory).into_iter().rev();
        names
            .filter(|name| is_checkpoint_copy_name(name, prefix))
            .map(|name| directory.join(name))
            .collect()
    };
    let checkpoint = location.checkpoint_path(".json");
    let name = checkpoint.file_name().unwrap_or_default().to_string_lossy();
    let backups = location.state_directory.join("backups").join(&location.relative_stack_path);
    // Search the history and the backups as well as the `.bak` file. The `.bak` file contains the
    // state from before the last write, so the other copies may be newer.
    vec![
        copies_in(checkpoint.parent().unwrap_or(&checkpoint), &name),
        history,
        copies_in(&backups, ""),
    ]
}

/// Whether `name` is a checkpoint's file name, optionally followed by `.bak` or a timestamp. A file
/// with any other suffix may belong to another stack, such as one named `dev.json.x`.
fn is_checkpoint_copy_name(name: &str, prefix: &str) -> bool {
    let is_copy_suffix =
        |part: &str| ["", "gz", "zst", "bak"].contains(&part) || part.parse::<u64>().is_ok();
    let rest = if prefix.is_empty() {
        name.rsplit_once(".json").map(|(_, rest)| rest)
    } else {
        name.strip_prefix(prefix)
    };
    rest.is_some_and(|rest| rest.split('.').all(is_copy_suffix))
}

struct IntactCheckpointCopy {
    file: PathBuf,
    /// The time in the state's manifest. `pulumi stack import` does not change this time.
    written_at: Option<SystemTime>,
    /// The file's modification time, which may be lost when the backend is copied.
    saved_at: Option<SystemTime>,
    resource_count: usize,
    old_stack_name: Option<String>,
}

impl IntactCheckpointCopy {
    /// Whether this copy's file is newer than `other`'s but holds an older state, as after a
    /// rollback.
    fn is_rollback_from(&self, other: &Self) -> bool {
        let times = self.saved_at.zip(other.saved_at);
        let saved_after = times.and_then(|(own, other)| own.duration_since(other).ok());
        self.written_at < other.written_at
            && saved_after.is_some_and(|saved_after| saved_after.as_secs() > 0)
    }
}

fn read_checkpoint_copy_if_intact(
    system: &dyn System,
    location: &StackLocation,
    file: PathBuf,
) -> Option<IntactCheckpointCopy> {
    let stack = history::read_intact_checkpoint(system, &file)
        .filter(|it| it.can_be_loaded_by(location.deployment_tool))?;
    let saved_at = system.modified_at(&file);
    Some(IntactCheckpointCopy {
        file,
        written_at: stack.written_at,
        saved_at,
        resource_count: stack.resource_count,
        old_stack_name: stack
            .has_urns_of_other_stack(&location.full_name())
            .then(|| stack.display_name()),
    })
}
