//! Reorders fix steps so that each comes after the fixes that it depends on. For example, a preview
//! step moves after a later finding's fix that repairs the state or installs a plugin, because the
//! preview would fail before that fix.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::branches;
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::{Command, StackAction, Step};
use crate::diagnose::code::BlockedCommands;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackId;

/// Returns the narrowest [`BlockedCommands`] variant that covers the step's command, or `None` if
/// the step can always run.
///
/// Each variant is a set of Pulumi commands that a problem can prevent from working, and the wider
/// sets contain the narrower ones. The step must come after the fix for any problem that prevents
/// the returned set or a wider one.
pub fn command_category_of_step(step: &Step, severity: Severity) -> Option<BlockedCommands> {
    use StackAction::*;
    let action = match step.command.as_ref()? {
        Command::ForEachStack(action) => action,
        Command::PreviewStackByName(..) => return Some(BlockedCommands::CommandsThatStartPlugins),
        _ => return None,
    };
    Some(match action {
        CheckUpgrade { .. } | CopyCheckpoint | RestoreCheckpoint => return None,
        Scan | BackUpState | Cancel | ExportEarlierStateVersion(_) => BlockedCommands::Everything,
        // Pulumi only imports a state that has no errors, so all the edits that fix errors share
        // one import and need no order among themselves. An edit for a warning or a note must come
        // after the other fixes, because its import needs a valid state and would drop pending
        // operations.
        ExportStateForEditing
        | EditExportedFile
        | ImportEditedFile
        | Repair(_)
        | ImportRepairedFile
        | RepairState => {
            if severity == Severity::Error {
                BlockedCommands::Everything
            } else {
                BlockedCommands::CommandsThatUpdateStack
            }
        }
        Preview | Refresh | RefreshWithProgram | ClearPendingCreates => {
            BlockedCommands::CommandsThatStartPlugins
        }
        Update => BlockedCommands::CommandsThatUpdateStack,
    })
}

pub fn defer_blocked_steps(findings: &mut [Finding]) {
    let mut schedule = FixStepScheduler::new(findings);
    for position in 0..findings.len() {
        schedule.schedule_fix_steps_for_finding(position);
    }
    let FixStepScheduler {
        scheduled_steps_by_finding: placed_steps,
        fix_continuation_by_finding: continues_under_finding,
        ..
    } = schedule;
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    for ((finding, mut steps), continues_under_finding) in
        findings.iter_mut().zip(placed_steps).zip(continues_under_finding)
    {
        // If the rest of this fix was moved to a later finding, tell the user where it continues.
        // Leave out this pointer if only the fix's closing `pulumi preview` was moved, because the
        // later fix ends with a preview anyway.
        if let Some((later, is_only_preview)) = continues_under_finding
            && (!is_only_preview || steps.is_empty())
        {
            let code = codes[later];
            steps.push(Step::text_only(format!(
                "The remaining steps must wait for the fix for `{code}` below, so they are listed \
                 at the end of that fix."
            )));
        }
        finding.fix.splice(..branches::main_fix_step_count(&finding.fix), steps);
    }
}

/// Tracks which finding each fix step is printed under. Findings are identified by their index in
/// the report.
struct FixStepScheduler<'a> {
    findings: &'a [Finding],
    /// For each finding, the fix steps that have not been scheduled yet. The steps of alternative
    /// fixes (those that start with "Or") are not included, because they never move.
    unscheduled_steps_by_finding: Vec<VecDeque<Step>>,
    /// The steps that will be shown under each finding.
    scheduled_steps_by_finding: Vec<Vec<Step>>,
    /// For each finding, where its fix continues, or `None` if none of its steps were moved. Steps
    /// move when they cannot run until a later finding is fixed.
    ///
    /// The tuple holds the index of that later finding, and whether the only moved step is a
    /// preview.
    fix_continuation_by_finding: Vec<Option<(usize, bool)>>,
    is_fixed_by_finding_index: Vec<bool>,
    /// The indexes of findings that block other steps, grouped by the operations and stacks that
    /// they block.
    blocking_findings: HashMap<(BlockedCommands, AffectedStacks), Vec<usize>>,
    /// Maps the index of a finding to the other findings whose remaining steps cannot run until it
    /// is fixed.
    blocked_findings_by_blocker: HashMap<usize, Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AffectedStacks {
    Stack(StackId),
    /// A problem with the machine or the project, which blocks every stack.
    EveryStack,
    /// A wildcard key for the scheduler's `blocking_findings` map. Every finding in that map is
    /// also stored under this key, so that one lookup covers all stacks.
    AnyStack,
}

impl<'a> FixStepScheduler<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let mut blocking_findings = HashMap::<_, Vec<_>>::new();
        for (position, finding) in findings.iter().enumerate() {
            // An uncertain finding from a log does not block other fixes, because it is only one of
            // several possible causes.
            let is_guess = finding.is_from_log() && finding.confidence != Confidence::Certain;
            let Some(blocked_commands) = finding.blocked_commands else { continue };
            if finding.severity == Severity::Note || is_guess {
                continue;
            }
            let every_stack = finding.stacks.is_empty().then_some(AffectedStacks::EveryStack);
            let stacks = finding.stacks.iter().copied().map(AffectedStacks::Stack);
            for blocked in stacks.chain(every_stack).chain([AffectedStacks::AnyStack]) {
                blocking_findings.entry((blocked_commands, blocked)).or_default().push(position);
            }
        }
        Self {
            findings,
            unscheduled_steps_by_finding: findings
                .iter()
                .map(|it| branches::main_fix_steps(&it.fix).to_vec().into())
                .collect(),
            scheduled_steps_by_finding: vec![Vec::new(); findings.len()],
            fix_continuation_by_finding: vec![None; findings.len()],
            is_fixed_by_finding_index: vec![false; findings.len()],
            blocking_findings,
            blocked_findings_by_blocker: HashMap::new(),
        }
    }

    /// Chooses the fix steps to print under the finding at index `shown_under`. The finding's own
    /// steps come first. They are followed by any steps of earlier findings that could not run
    /// until this finding was fixed.
    fn schedule_fix_steps_for_finding(&mut self, shown_under: usize) {
        let mut ready = BTreeSet::new();
        self.schedule_steps_until_blocked(shown_under, shown_under, &mut ready);
        while let Some(earlier) = ready.pop_first() {
            self.schedule_steps_until_blocked(earlier, shown_under, &mut ready);
        }
    }

    fn schedule_steps_until_blocked(
        &mut self,
        owner: usize,
        shown_under: usize,
        ready: &mut BTreeSet<usize>,
    ) {
        let finding = &self.findings[owner];
        let mut steps = Vec::new();
        while let Some(step) = self.unscheduled_steps_by_finding[owner].front() {
            if let Some(command_group) = command_category_of_step(step, finding.severity) {
                // A fix never runs a command while its own problem still prevents that command. If
                // this step's command is one that the problem prevents, the preceding steps must
                // have solved the problem, so mark the finding as fixed.
                if finding.blocked_commands.is_some_and(|own| own <= command_group) {
                    self.mark_finding_as_fixed(owner, ready);
                }
                if let Some(blocker) = self.index_of_last_blocking_finding(finding, command_group) {
                    self.blocked_findings_by_blocker.entry(blocker).or_default().push(owner);
                    break;
                }
            }
            steps.extend(self.unscheduled_steps_by_finding[owner].pop_front());
        }
        if self.unscheduled_steps_by_finding[owner].is_empty() {
            self.mark_finding_as_fixed(owner, ready);
        }
        if owner == shown_under {
            self.scheduled_steps_by_finding[shown_under] = steps;
        } else if !steps.is_empty() {
            self.append_steps_to_later_fix(steps, owner, shown_under);
        }
    }

    fn append_steps_to_later_fix(
        &mut self,
        mut steps: Vec<Step>,
        owner: usize,
        shown_under: usize,
    ) {
        let Finding { code, stacks, .. } = &self.findings[owner];
        let is_preview = |step: &Step| step.stack_action() == Some(&StackAction::Preview);
        let is_only_preview =
            steps.iter().all(is_preview) && self.unscheduled_steps_by_finding[owner].is_empty();
        self.fix_continuation_by_finding[owner].get_or_insert((shown_under, is_only_preview));
        let own_stacks = &self.findings[shown_under].stacks;
        let has_same_preview =
            self.scheduled_steps_by_finding[shown_under].last().is_some_and(|last| {
                is_preview(last) && last.stacks.as_ref().unwrap_or(own_stacks) == stacks
            });
        if is_only_preview && has_same_preview {
            return;
        }
        if !is_only_preview {
            steps.insert(
                0,
                Step::text_only(format!("Then finish the `{code}` fix that was started above.")),
            );
        }
        let for_owner = |step: Step| Step { stacks: Some(stacks.clone()), ..step };
        self.scheduled_steps_by_finding[shown_under].extend(steps.into_iter().map(for_owner));
    }

    fn mark_finding_as_fixed(&mut self, position: usize, ready: &mut BTreeSet<usize>) {
        self.is_fixed_by_finding_index[position] = true;
        ready.extend(self.blocked_findings_by_blocker.remove(&position).unwrap_or_default());
    }

    /// Returns the index of the finding that must be fixed before a command in `command_group` can
    /// run on the stacks of `finding`. If there are several, returns the one that comes last in the
    /// report. Findings that are already marked as fixed are ignored.
    fn index_of_last_blocking_finding(
        &mut self,
        finding: &Finding,
        command_group: BlockedCommands,
    ) -> Option<usize> {
        let mut last = None;
        for blocked_commands in BlockedCommands::ALL
            .into_iter()
            .filter(|blocked_commands| *blocked_commands <= command_group)
        {
            // If `finding` names no stack, a problem in any stack may block its steps. There are
            // two cases.
            //
            // If the finding comes from a log, it could be about any stack, so every problem
            // counts.
            //
            // If the finding is about an unreadable stack, that stack may share a backend with the
            // others, so only the problems that block every command count.
            let waits_for_any_stack = finding.stacks.is_empty()
                && (finding.is_from_log() || blocked_commands == BlockedCommands::Everything);
            let shared = if waits_for_any_stack {
                AffectedStacks::AnyStack
            } else {
                AffectedStacks::EveryStack
            };
            for blocked in finding.stacks.iter().copied().map(AffectedStacks::Stack).chain([shared])
            {
                let Some(blocking_findings) =
                    self.blocking_findings.get_mut(&(blocked_commands, blocked))
                else {
                    continue;
                };
                while blocking_findings
                    .pop_if(|position| self.is_fixed_by_finding_index[*position])
                    .is_some()
                {}
                last = last.max(blocking_findings.last().copied());
            }
        }
        last
    }
}
