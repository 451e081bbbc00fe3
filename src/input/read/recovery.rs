//! What a self-managed backend adds to a repair: the stack's history, its locks, and whether the
//! state that is being repaired is still the current one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::history::{self, Wanted};
use super::in_backend;
use super::live::Pulumi;
use super::origin::Input;
use super::place::{Place, printed};
use super::whole::load_whole;
use crate::core::urn::is_called;
use crate::input::facts::{Backend, InHistory, NewerState};
use crate::state::facts::{Stack, WholeState};
use crate::state::read::ReadPlan;

#[derive(Default)]
pub struct Recovery {
    /// The backend that an import would change, if it is at hand.
    pub backend: Option<Backend>,
    pub checkpoint_saved_at: Option<SystemTime>,
    pub currency: Currency,
    pub in_history: BTreeMap<String, InHistory>,
    /// The copies that have the entries which the state needs, or which the user named.
    pub copies: Vec<WholeState>,
}

/// How the state that is being repaired relates to the stack's current one.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Currency {
    /// It is the current state.
    Current,
    /// It is a copy, and no newer state is known.
    #[default]
    Copy,
    Outdated(NewerState),
    /// It is a copy, and the backend has no checkpoint that Pulumi can read.
    CheckpointLost,
}

impl Recovery {
    /// `older` is the file of `--restore-from`, and `names` are those of `--restore`.
    pub fn read(
        pulumi: &Pulumi,
        state: &WholeState,
        older: Option<&Path>,
        names: &[String],
        plan: &ReadPlan,
    ) -> Self {
        let (system, stack) = (pulumi.system, &state.stack);
        let place = match &stack.full_name {
            Some(name) if stack.is_live => in_backend::place_of_live(pulumi, name),
            _ => (in_backend::place_of(system, stack))
                .or_else(|| Place::of_copy(system, Path::new(&stack.source)))
                .or_else(|| in_backend::place_of_export(pulumi, stack)),
        };
        let mut recovery = Self::default();
        if stack.full_name.is_some() {
            recovery.currency = Currency::Current;
        }
        if let Some(place) = &place {
            let checkpoint = place.checkpoint(system);
            let metadata = checkpoint.as_ref().and_then(|file| system.metadata(file).ok());
            recovery.checkpoint_saved_at = metadata.and_then(|it| it.modified);
            recovery.backend = in_backend::describe(system, place);
            if stack.full_name.is_none() {
                recovery.currency = currency_of_copy(pulumi, stack, checkpoint);
            }
        }
        // The import would go to the backend that the user is logged in to.
        if !stack.is_live
            && recovery.currency == Currency::Current
            && let Some(live) = in_backend::place_of_export(pulumi, stack)
            && let outdated @ Currency::Outdated(_) =
                currency_of_copy(pulumi, stack, live.checkpoint(system))
        {
            recovery.currency = outdated;
        }
        // An outdated state lacks entries that were made later, and none of those is lost.
        if !matches!(recovery.currency, Currency::Outdated(_))
            && let Some(place) = place.or_else(|| Place::of_copy(system, older?))
        {
            recovery.search_history(pulumi, &place, state, names, plan);
        }
        recovery
    }

    fn search_history(
        &mut self,
        pulumi: &Pulumi,
        place: &Place,
        state: &WholeState,
        names: &[String],
        plan: &ReadPlan,
    ) {
        let graph = &state.outline.graph;
        let mut is_present = vec![false; graph.urns.count()];
        graph.nodes().iter().for_each(|node| is_present[node.urn.index()] = true);
        let is_found = |name: &str, found: &BTreeMap<String, InHistory>| {
            found.keys().any(|urn| is_called(urn, name))
        };
        let wanted = Wanted {
            wants_more: &|found| !names.iter().all(|name| is_found(name, found)),
            also_record: &|urn| graph.urns.find(urn).is_none_or(|it| !is_present[it.index()]),
            ..Wanted::by(&state.stack)
        };
        self.in_history = history::search(pulumi.system, place, &wanted);
        let is_needed = |urn: &str| {
            wanted.absent.contains_key(urn) || names.iter().any(|name| is_called(urn, name))
        };
        let needed = self.in_history.iter().filter(|(urn, _)| is_needed(urn));
        let files: BTreeSet<_> =
            needed.map(|(_, it)| (it.newer_copies, it.file.as_str())).collect();
        let load = |(_, file)| load_whole(pulumi.system, Input::path(file), plan, pulumi).ok();
        self.copies = files.into_iter().filter_map(load).collect();
    }
}

fn currency_of_copy(pulumi: &Pulumi, copy: &Stack, checkpoint: Option<PathBuf>) -> Currency {
    let current = checkpoint.and_then(|it| Some((history::read_copy(pulumi.system, &it)?, it)));
    let Some((current, file)) = current else { return Currency::CheckpointLost };
    match current.written_at {
        Some(written_at) if current.written_at > copy.written_at => {
            Currency::Outdated(NewerState { file: printed(&file), written_at })
        }
        _ => Currency::Copy,
    }
}
