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

/// Classifies a step by which problems would stop its command from working. Returns `None` if the
/// step can always run.
///
/// The command is blocked by any problem whose [`BlockedCommands`] value is the returned variant or
/// one declared before it, and the step must come after the fix for that problem. For example, a
/// preview returns `CommandsThatStartPlugins`, so it also waits for problems that block
/// `CommandsThatLoadState` or `Everything`.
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
        // These actions edit the state and import the result. Pulumi refuses to import a state that
        // has errors, so all the edits that fix errors go into a single import and do not wait for
        // each other.
        //
        // An edit that fixes only a warning or a note must wait for the other fixes. Its import
        // would fail while the state has errors, and would drop any pending operations.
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
    let FixStepScheduler { scheduled_steps_by_finding, fix_continuation_by_finding, .. } = schedule;
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    for ((finding, mut steps), continues_under_finding) in
        findings.iter_mut().zip(scheduled_steps_by_finding).zip(fix_continuation_by_finding)
    {
        // Steps that cannot run yet have been moved below the fix of a later finding, so tell the
        // user where to find them. This is unnecessary if the fix still has steps here and only its
        // final `pulumi preview` was moved, because the later fix ends with a preview anyway.
        if let Some((later, is_only_preview)) = continues_under_finding
            && (!is_only_preview || steps.is_empty())
        {
            let code = codes[later];
            steps.push(Step::text_only(format!(
                "Continue with the fix for `{code}` below. The remaining steps are listed at the \
                 end of that fix."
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
    /// fixes (those that start with "Or") are not included, because they are always printed under
    /// their own finding.
    unscheduled_steps_by_finding: Vec<VecDeque<Step>>,
    /// The steps that will be shown under each finding.
    scheduled_steps_by_finding: Vec<Vec<Step>>,
    /// For each finding, the index of the later finding under which its remaining steps are
    /// printed, and whether those steps are only a preview. Steps are moved there when they cannot
    /// run until that later finding is fixed.
    ///
    /// `None` if all the finding's steps are printed under the finding itself.
    fix_continuation_by_finding: Vec<Option<(usize, bool)>>,
    is_finding_fixed: Vec<bool>,
    /// The indexes of the findings whose problems stop Pulumi commands from working, grouped by the
    /// commands and stacks that they block.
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
            is_finding_fixed: vec![false; findings.len()],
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
                // A fix is written to solve its problem before it runs any command that the problem
                // blocks. So if this finding blocks this step's command, the preceding steps must
                // have solved the problem, and the finding can be marked as fixed.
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
        self.is_finding_fixed[position] = true;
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
            // If `finding` names no stack, its steps may have to wait until a problem in any stack
            // is fixed. Which problems they wait for depends on why the stack is unknown.
            //
            // A finding from a log could be about any stack, so its steps wait for the problems of
            // all stacks.
            //
            // A finding about an unreadable stack is not about the other stacks, but it may share
            // their backend. Its steps therefore wait for another stack's problem only if that
            // problem blocks every command, as a problem with the backend would.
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
                    .pop_if(|position| self.is_finding_fixed[*position])
                    .is_some()
                {}
                last = last.max(blocking_findings.last().copied());
            }
        }
        last
    }
}
