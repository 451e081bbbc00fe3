//! Searches a stack's history for resources that are missing from its state.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::stack_location::{StackLocation, to_machine_path};
use super::update_files::{HistoryFilesOfUpdate, list_update_files};
use crate::core::sys::System;
use crate::core::sys::decode::{decompress_and_decode, read_text};
use crate::core::urn::redact_urn;
use crate::input::facts::ResourceFoundInHistory;
use crate::state;
use crate::state::facts::StackState;
use crate::state::read::{IntegrityCheck, StateOrStackscanSnapshot, StateReadPlan};

/// The maximum number of history checkpoints to read, newest first. A history can have tens of
/// thousands.
const MAX_HISTORY_CHECKPOINTS: usize = 50;

/// Describes a search of a stack's history for resources that are missing from its current state:
/// which URNs to look for, and when to stop.
pub struct HistoryQuery<'a> {
    /// The URNs to look for, which the state refers to but does not contain. For a provider, the
    /// value is the ID that the state refers to, and only a provider with that ID counts as a
    /// match. For other resources, the value is `None`.
    pub missing_urns_with_provider_ids: BTreeMap<&'a str, Option<&'a str>>,
    /// Given the URNs found so far, returns whether the search should continue.
    pub should_continue_search: &'a dyn Fn(&BTreeMap<String, ResourceFoundInHistory>) -> bool,
    /// Decides whether the search also returns a resource that it finds in an old checkpoint, but
    /// that is not listed in `missing_urns_with_provider_ids`. `repair` uses this to find the
    /// dependencies of the resources that it restores.
    pub should_include_unrequested_urn: &'a dyn Fn(&str) -> bool,
}

impl<'a> HistoryQuery<'a> {
    /// Builds a query for the resources that a stack refers to but does not contain.
    pub fn for_stack(stack: &'a StackState) -> Self {
        let errors = stack.integrity_errors.iter();
        let absent = errors
            .filter_map(|it| Some((it.missing_target_urn()?, it.missing_provider_id.as_deref())));
        let mut query = Self {
            missing_urns_with_provider_ids: BTreeMap::new(),
            should_continue_search: &|_| false,
            should_include_unrequested_urn: &|_| false,
        };
        for (urn, provider_id) in absent {
            let id = query.missing_urns_with_provider_ids.entry(urn).or_default();
            *id = id.or(provider_id);
        }
        query
    }
}

/// Searches the stack's older checkpoints for the resources in `query`. For each URN that is found,
/// returns the newest checkpoint that contains it.
pub fn search_history_for_missing_resources(
    system: &dyn System,
    location: &StackLocation,
    query: &HistoryQuery,
    plan: &StateReadPlan,
) -> BTreeMap<String, ResourceFoundInHistory> {
    let mut found = BTreeMap::new();
    // Whether the next update after this checkpoint may have deleted a resource. The loop reads
    // checkpoints from newest to oldest.
    let mut may_have_been_deleted = false;
    let updates = list_update_files(system, location);
    let backup = find_backup_newer_than_history(system, location, &updates, plan);
    let in_history = updates.iter().rev().map(|it| (it.checkpoint_path.as_deref(), Some(it)));
    let copies = backup.iter().map(|file| (Some(&**file), None)).chain(in_history);
    for (newer_checkpoint_count, (file, update)) in copies.take(MAX_HISTORY_CHECKPOINTS).enumerate()
    {
        let has_all =
            query.missing_urns_with_provider_ids.keys().all(|urn| found.contains_key(*urn));
        if has_all && !(query.should_continue_search)(&found) {
            break;
        }
        let read = |file| Some((read_intact_checkpoint(system, file)?, file));
        let Some((copy, file)) = file.and_then(read) else {
            may_have_been_deleted = true;
            continue;
        };
        let providers: HashSet<_> = copy.providers.iter().map(|it| (&*it.urn, &*it.id)).collect();
        let live = copy.current_urns_and_id_hashes.iter().flatten().map(|(urn, _)| redact_urn(urn));
        for urn in live.chain(copy.providers.iter().map(|it| it.urn.clone())) {
            let is_wanted = match query.missing_urns_with_provider_ids.get(&*urn) {
                Some(Some(id)) => providers.contains(&(&*urn, *id)),
                Some(None) => true,
                None => (query.should_include_unrequested_urn)(&urn),
            };
            if is_wanted {
                let file = to_machine_path(file);
                found.entry(urn).or_insert(ResourceFoundInHistory {
                    file,
                    newer_checkpoint_count,
                    possibly_deleted_from_cloud: may_have_been_deleted,
                });
            }
        }
        let record = update.and_then(|it| it.read_record(system, location.deployment_tool));
        may_have_been_deleted = record.is_none_or(|it| !it.deleted_nothing);
    }
    found
}

/// Returns the checkpoint's `.bak` file if it is a valid state from after the last update in the
/// history. Killed updates and `pulumi state` commands change a stack without adding to its
/// history.
fn find_backup_newer_than_history(
    system: &dyn System,
    location: &StackLocation,
    updates: &[HistoryFilesOfUpdate],
    plan: &StateReadPlan,
) -> Option<PathBuf> {
    let last_file = updates.last()?.checkpoint_path.as_deref()?;
    let backup_file = location.checkpoint_file(system)?.with_added_extension("bak");
    let saved_at = |file| system.modified_at(file);
    let text = |file| read_text(system.open(file).ok()?).ok();
    if saved_at(&backup_file)? <= saved_at(last_file)? || text(&backup_file)? == text(last_file)? {
        return None;
    }
    let backup = read_checkpoint(system, &backup_file, plan.check_integrity)?;
    let last = read_intact_checkpoint(system, last_file)?;
    // Accept a backup whose manifest time equals that of the last checkpoint in the history,
    // because editing a state does not change its manifest time.
    (backup.integrity_errors.is_empty() && backup.written_at >= last.written_at)
        .then_some(backup_file)
}

/// Reads a checkpoint file, including the URNs of its resources. Returns `None` if the file is
/// missing or damaged.
pub fn read_intact_checkpoint(system: &dyn System, file: &Path) -> Option<StackState> {
    read_checkpoint(system, file, |_| Vec::new())
}

fn read_checkpoint(
    system: &dyn System,
    file: &Path,
    check_integrity: IntegrityCheck,
) -> Option<StackState> {
    if !system.is_file(file) {
        return None;
    }
    let mut plan = StateReadPlan::without_integrity_checks();
    plan.check_integrity = check_integrity;
    plan.collects_current_urns_and_ids = true;
    let text = decompress_and_decode(system.open(file).ok()?).ok()?;
    let documents = state::read::read(text, &plan).ok()?;
    match <[StateOrStackscanSnapshot; 1]>::try_from(documents) {
        Ok([StateOrStackscanSnapshot::State(stack)]) => Some(*stack),
        _ => None,
    }
}
