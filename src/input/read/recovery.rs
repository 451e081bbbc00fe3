//! Reads what `repair` needs from a self-managed backend: the stack's history, its locks, and
//! whether the state being repaired is still the current one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::history::{self, HistoryQuery};
use super::in_backend;
use super::input_source::{Input, InputSource};
use super::live::PulumiCli;
use super::stack_location::{StackLocation, to_machine_path};
use super::state_with_text::load_state_with_text;
use crate::core::urn::matches_name_or_urn;
use crate::input::facts::{FileWithNewerState, ResourceFoundInHistory, StackBackendInfo};
use crate::state::facts::{StackState, StateWithText};
use crate::state::read::StateReadPlan;

/// What `repair` reads from the stack's backend, in addition to the state being repaired.
#[derive(Default)]
pub struct BackendDataForRepair {
    /// The backend that `pulumi stack import` would write to, if stackscan can read that backend
    /// directly.
    pub backend: Option<StackBackendInfo>,
    pub checkpoint_saved_at: Option<SystemTime>,
    pub input_state_freshness: InputStateFreshness,
    pub found_in_history_by_urn: BTreeMap<String, ResourceFoundInHistory>,
    /// The checkpoints from the stack's history that contain the resources to restore. Those are
    /// the resources that the state refers to but lacks, and any that the user named with
    /// `--restore`.
    pub history_checkpoints: Vec<StateWithText>,
}

/// Whether the state being repaired is the stack's current state or a copy of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum InputStateFreshness {
    /// The state being repaired is the stack's current state.
    Current,
    /// The state being repaired is a copy of the stack's state, such as an exported file. stackscan
    /// does not know of a newer state.
    #[default]
    CopyNotKnownToBeOutdated,
    Outdated(FileWithNewerState),
    /// The state being repaired is a copy of the stack's state, such as an exported file, and the
    /// backend has no checkpoint that Pulumi can read.
    CheckpointLost,
}

impl BackendDataForRepair {
    /// Finds the stack that is being repaired in its backend, and reads the stack's locks, current
    /// checkpoint and history. `restore_from` is the file given to `--restore-from`, and
    /// `names_to_restore` are the values of `--restore`.
    pub fn read(
        pulumi: &PulumiCli,
        state: &StateWithText,
        restore_from: Option<&Path>,
        names_to_restore: &[String],
        plan: &StateReadPlan,
    ) -> Self {
        let system = pulumi.system;
        let stack = &state.stack;
        let location = match &stack.full_name {
            Some(name) if stack.is_exported_by_cli => {
                in_backend::locate_stack_in_current_backend(pulumi, name)
            }
            _ => (in_backend::locate_stack_from_checkpoint(system, stack))
                .or_else(|| StackLocation::from_checkpoint_copy(system, Path::new(&stack.source)))
                .or_else(|| in_backend::locate_exported_stack(pulumi, stack)),
        };
        let mut recovery = Self::default();
        if stack.full_name.is_some() {
            recovery.input_state_freshness = InputStateFreshness::Current;
        }
        if let Some(location) = &location {
            let checkpoint = location.checkpoint_file(system);
            recovery.checkpoint_saved_at =
                checkpoint.as_ref().and_then(|file| system.modified_at(file));
            recovery.backend = in_backend::read_backend_info(system, location);
            if stack.full_name.is_none() {
                recovery.input_state_freshness =
                    check_freshness_of_state_copy(pulumi, stack, checkpoint);
            }
        }
        // Also check whether the backend that the user is logged in to has a newer state of this
        // stack, because `pulumi stack import` would write the repaired state there.
        if !stack.is_exported_by_cli
            && recovery.input_state_freshness == InputStateFreshness::Current
            && let Some(live) = in_backend::locate_exported_stack(pulumi, stack)
            && let outdated @ InputStateFreshness::Outdated(_) =
                check_freshness_of_state_copy(pulumi, stack, live.checkpoint_file(system))
        {
            recovery.input_state_freshness = outdated;
        }
        // Skip the history search if the state being repaired is outdated. The resources that it
        // lacks were not lost: they were created after that state was saved.
        if !matches!(recovery.input_state_freshness, InputStateFreshness::Outdated(_))
            && let Some(location) =
                location.or_else(|| StackLocation::from_checkpoint_copy(system, restore_from?))
        {
            recovery.search_history(pulumi, &location, state, names_to_restore, plan);
        }
        recovery
    }

    fn search_history(
        &mut self,
        pulumi: &PulumiCli,
        location: &StackLocation,
        state: &StateWithText,
        names_to_restore: &[String],
        plan: &StateReadPlan,
    ) {
        let graph = &state.graph_and_byte_ranges.graph;
        let mut is_present = vec![false; graph.urns.count()];
        graph.nodes().iter().for_each(|node| is_present[node.urn.index()] = true);
        let is_found = |name: &str, found: &BTreeMap<String, ResourceFoundInHistory>| {
            found.keys().any(|urn| matches_name_or_urn(urn, name))
        };
        let query = HistoryQuery {
            should_continue_search: &|found| {
                !names_to_restore.iter().all(|name| is_found(name, found))
            },
            should_include_unrequested_urn: &|urn| {
                graph.urns.find(urn).is_none_or(|it| !is_present[it.index()])
            },
            ..HistoryQuery::for_stack(&state.stack)
        };
        self.found_in_history_by_urn =
            history::search_history_for_missing_resources(pulumi.system, location, &query, plan);
        let is_needed = |urn: &str| {
            query.missing_urns_with_provider_ids.contains_key(urn)
                || names_to_restore.iter().any(|name| matches_name_or_urn(urn, name))
        };
        let needed = self.found_in_history_by_urn.iter().filter(|(urn, _)| is_needed(urn));
        let files: BTreeSet<_> =
            needed.map(|(_, it)| (it.newer_checkpoint_count, it.file.as_str())).collect();
        let load = |(_, file): (_, &str)| {
            let input = Input(InputSource::Path(file.into()));
            load_state_with_text(input, plan, pulumi).ok()
        };
        self.history_checkpoints = files.into_iter().filter_map(load).collect();
    }
}

fn check_freshness_of_state_copy(
    pulumi: &PulumiCli,
    copy: &StackState,
    checkpoint: Option<PathBuf>,
) -> InputStateFreshness {
    let current =
        checkpoint.and_then(|it| Some((history::read_intact_checkpoint(pulumi.system, &it)?, it)));
    let Some((current, file)) = current else { return InputStateFreshness::CheckpointLost };
    match current.written_at {
        Some(written_at) if current.written_at > copy.written_at => {
            InputStateFreshness::Outdated(FileWithNewerState {
                file: to_machine_path(&file),
                written_at,
            })
        }
        _ => InputStateFreshness::CopyNotKnownToBeOutdated,
    }
}
