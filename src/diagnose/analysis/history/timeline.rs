//! Compares the state after each update of a stack with the state before that update. Older states
//! are dropped, so memory use does not grow with the length of the history.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::slice;

use crate::core::{Severity, Version, remove_duplicates};
use crate::diagnose::analysis::changes::{self, BeforeAfterComparison, DiffEntry, DiffSide};
use crate::diagnose::analysis::{Analysis, Ignore, analyse};
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::code::{BlockedCommands, Code};
use crate::diagnose::finding::Finding;
use crate::input::facts::UpdateRecord;
use crate::state::facts::{StackId, StackState};

/// A stack's state at one point in its history, with the problems found in that state alone.
pub struct AnalysedState {
    state: StackState,
    analysis: Analysis,
    is_loadable: bool,
}

/// What is known about the state that an update left.
pub enum StateLeftByUpdate {
    Available(Box<AnalysedState>),
    Damaged,
    Unknown,
}

pub struct TimelineEntry {
    pub update_record: UpdateRecord,
    pub written_by_cli_version: Option<String>,
    pub resource_count: Option<usize>,
    /// Whether Pulumi can load the state that the update left, if that is known.
    pub is_loadable: Option<bool>,
    /// The differences from the most recent earlier state that could be read. `None` if this
    /// update's state could not be read, or if there is no readable earlier state.
    pub changes: Option<Vec<DiffEntry>>,
    pub new_problems: Vec<(Code, Severity)>,
}

/// The updates of one stack, oldest first.
#[derive(Default)]
pub struct StackTimeline {
    pub stack_name: String,
    /// The stack's current state, if it could be read.
    pub current_stack: Option<StackId>,
    pub entries: Vec<TimelineEntry>,
    /// The number of updates that are older than those in `entries`.
    pub omitted_update_count: usize,
    /// How the current state differs from the state that the last update left. `None` if no
    /// difference was found, or if either state could not be read.
    pub changes_since_last_update: Option<Vec<DiffEntry>>,
    /// For each problem in the current state, the update in which the problem started.
    pub first_appearance_by_finding_code: BTreeMap<Code, WhenProblemAppeared>,
    /// Set if Pulumi cannot load the current state, but can load an earlier one.
    pub possible_rollback: Option<Rollback>,
}

#[derive(Clone, Copy)]
pub enum WhenProblemAppeared {
    /// The problem first appears after the update at this index in [`StackTimeline::entries`].
    InUpdateAtIndex(usize),
    /// The problem exists after the update at this index, but the state before that update is
    /// unknown.
    InOrBeforeUpdate(usize),
    /// The problem already existed before the oldest update that the report lists.
    BeforeOldestTimelineEntry,
    /// The problem appeared at some point after the update at this index. That update is the last
    /// one in the history whose state could be read.
    AfterLastReadableUpdate(usize),
}

pub struct Rollback {
    /// The index in [`StackTimeline::entries`] of the last update whose state Pulumi can load.
    pub last_loadable_update_index: usize,
    /// The changes made since the last loadable state. A rollback would undo them.
    pub undone_changes: Vec<DiffEntry>,
    /// The `project/stack` in the URNs of the last loadable state. `None` unless the stack has been
    /// renamed since that state was written.
    pub old_stack_name: Option<String>,
    /// Whether the stack's passphrase or secrets provider has changed since the last loadable state
    /// was written. The change is detected by comparing the passphrase salts.
    pub secrets_provider_has_changed: bool,
}

impl AnalysedState {
    /// Runs the checks on `state` alone. The project, the locks and the other stacks are left out,
    /// because stackscan does not know what they were like when `state` was written.
    pub fn new(input: AnalysisInput, mut state: StackState, ignores: &[Ignore]) -> Self {
        state.backend = None;
        state.stack_references.clear();
        let input = input_with_single_state(input, &state);
        let mut analysis = analyse(input, &input.required_plugins());
        let is_loadable = !analysis.findings.iter().any(prevents_loading_state);
        analysis.apply_ignore_rules(ignores, &[], input.stacks);
        analysis.findings.retain(|finding| finding.severity > Severity::Note);
        Self { state, analysis, is_loadable }
    }

    fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.analysis.findings.iter()
    }
}

pub(super) fn prevents_loading_state(finding: &Finding) -> bool {
    finding.severity == Severity::Error
        && finding.blocked_commands.is_some_and(|it| it <= BlockedCommands::CommandsThatLoadState)
}

fn input_with_single_state<'a>(
    input: AnalysisInput<'a>,
    state: &'a StackState,
) -> AnalysisInput<'a> {
    AnalysisInput { stacks: slice::from_ref(state), project: None, lost_checkpoints: &[], ..input }
}

pub struct TimelineBuilder<'a> {
    input: AnalysisInput<'a>,
    timeline: StackTimeline,
    /// The newest state that could be read.
    previous_state: Option<Rc<AnalysedState>>,
    /// Whether the next update passed to `add_update` starts from a known state. This is true if
    /// `previous_state` is the state that directly precedes that update, or if the stack has had no
    /// updates and so is still empty.
    is_preceding_state_known: bool,
    /// The newest state that Pulumi can load, with the index of its update in the timeline.
    last_loadable_state: Option<(usize, Rc<AnalysedState>)>,
}

impl<'a> TimelineBuilder<'a> {
    pub fn new(input: AnalysisInput<'a>, timeline: StackTimeline) -> Self {
        let is_preceding_state_known = timeline.omitted_update_count == 0;
        Self {
            input,
            timeline,
            previous_state: None,
            is_preceding_state_known,
            last_loadable_state: None,
        }
    }

    /// Adds the state from before the oldest listed update. It is used only to work out what that
    /// update changed.
    pub fn add_state_before_first_update(&mut self, state: StateLeftByUpdate) {
        let StateLeftByUpdate::Available(state) = state else { return };
        self.track_when_problems_started(&state, WhenProblemAppeared::BeforeOldestTimelineEntry);
        self.previous_state = Some(state.into());
        self.is_preceding_state_known = true;
    }

    pub fn add_update(&mut self, record: UpdateRecord, state: StateLeftByUpdate) {
        let index = self.timeline.entries.len();
        let mut entry = TimelineEntry {
            written_by_cli_version: record.cli_version.clone(),
            update_record: record,
            resource_count: None,
            is_loadable: matches!(state, StateLeftByUpdate::Damaged).then_some(false),
            changes: None,
            new_problems: Vec::new(),
        };
        let knew_state_before = std::mem::replace(
            &mut self.is_preceding_state_known,
            matches!(state, StateLeftByUpdate::Available(_)),
        );
        if let StateLeftByUpdate::Available(state) = state {
            let comparison =
                self.previous_state.as_ref().map(|previous| self.compare(previous, &state));
            // If there is no earlier state to compare with, there are two cases. For the stack's
            // first update, the stack is known to have been empty (`knew_state_before` is true), so
            // every problem is new. For any other update, the problems may be older, so none counts
            // as new.
            let is_new = |finding: &&Finding| match &comparison {
                Some(comparison) => comparison.is_new_finding(finding, &state.analysis),
                None => knew_state_before,
            };
            entry.new_problems =
                state.problems().filter(is_new).map(|it| (it.code, it.severity)).collect();
            remove_duplicates(&mut entry.new_problems);
            entry.changes = comparison.map(|it| self.label_differences_with_stack_name(it));
            entry.is_loadable = Some(state.is_loadable);
            entry.resource_count = Some(state.state.resource_count);
            entry.written_by_cli_version = state
                .state
                .written_by
                .as_ref()
                .map(Version::to_string)
                .or(entry.written_by_cli_version);
            let start = if knew_state_before {
                WhenProblemAppeared::InUpdateAtIndex
            } else {
                WhenProblemAppeared::InOrBeforeUpdate
            };
            self.track_when_problems_started(&state, start(index));
            let state = Rc::<AnalysedState>::from(state);
            if state.is_loadable {
                self.last_loadable_state = Some((index, state.clone()));
            }
            self.previous_state = Some(state);
        }
        self.timeline.entries.push(entry);
    }

    /// Compares the history with the stack's current state.
    pub fn finish(mut self, ignores: &[Ignore]) -> StackTimeline {
        let current = self.timeline.current_stack.filter(|_| self.previous_state.is_some());
        let Some(StackId(index)) = current else { return self.timeline };
        let current = AnalysedState::new(self.input, self.input.stacks[index].clone(), ignores);
        if let Some(last) = self.previous_state.clone().filter(|_| self.is_preceding_state_known) {
            let changes = self.label_differences_with_stack_name(self.compare(&last, &current));
            let summary =
                |it: &StackState| (it.written_at, it.resource_count, it.pending_operations.len());
            let differs = !changes.is_empty() || summary(&last.state) != summary(&current.state);
            self.timeline.changes_since_last_update = differs.then_some(changes);
        }
        if let Some(index) =
            self.timeline.entries.iter().rposition(|it| it.resource_count.is_some())
        {
            self.track_when_problems_started(
                &current,
                WhenProblemAppeared::AfterLastReadableUpdate(index),
            );
        }
        if let Some((last_loadable_update_index, state)) =
            self.last_loadable_state.take().filter(|_| !current.is_loadable)
        {
            let undone_changes =
                self.label_differences_with_stack_name(self.compare(&state, &current));
            let (old, current) = (&state.state, &current.state);
            let was_renamed = old.resource_count > 0
                && current.resource_count > 0
                && (&old.project, &old.name) != (&current.project, &current.name);
            let encryption_key = |stack: &StackState| {
                let secrets = &stack.health.as_ref()?.secrets;
                secrets.salt_hash.or(secrets.key_url_hash)
            };
            self.timeline.possible_rollback = Some(Rollback {
                last_loadable_update_index,
                undone_changes,
                old_stack_name: was_renamed.then(|| old.display_name()),
                secrets_provider_has_changed: encryption_key(old) != encryption_key(current),
            });
        }
        self.timeline
    }

    /// Updates `first_appearance_by_finding_code`: removes the problems that `state` no longer has,
    /// and records `start` for each new problem.
    fn track_when_problems_started(&mut self, state: &AnalysedState, start: WhenProblemAppeared) {
        let starts = &mut self.timeline.first_appearance_by_finding_code;
        let with_start = |it: &Finding| (it.code, starts.get(&it.code).copied().unwrap_or(start));
        *starts = state.problems().map(with_start).collect();
    }

    fn compare(&self, before: &AnalysedState, after: &AnalysedState) -> BeforeAfterComparison {
        let [before, after] = [before, after].map(|side| DiffSide {
            analysis_input: input_with_single_state(self.input, &side.state),
            analysis: &side.analysis,
            is_single_state_file: true,
            has_unreadable_input: false,
        });
        changes::compare_before_and_after(before, after)
    }

    /// Returns the differences between two states of the stack, each labelled with the stack's
    /// current name. An old or empty state may not contain that name.
    fn label_differences_with_stack_name(
        &self,
        comparison: BeforeAfterComparison,
    ) -> Vec<DiffEntry> {
        let rename = |it| DiffEntry { stack: Some(self.timeline.stack_name.clone()), ..it };
        comparison.differences.into_iter().map(rename).collect()
    }
}
