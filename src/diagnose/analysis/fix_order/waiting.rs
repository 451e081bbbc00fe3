//! Moves the steps that cannot work yet below the fix that they wait for. For example, a preview
//! fails while a later finding still has to repair the state or install a plugin.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::ways;
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::{Command, StackAction, Step};
use crate::diagnose::code::Stops;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackId;

/// The last kind of problem that makes the step fail. The kinds before it do too.
pub fn stopped_by(step: &Step, severity: Severity) -> Option<Stops> {
    use StackAction::*;
    let action = match step.command.as_ref()? {
        Command::OnStack(action) => action,
        Command::PreviewOf(_) => return Some(Stops::Running),
        _ => return None,
    };
    Some(match action {
        CheckMove { .. } | CopyCheckpoint | RestoreCheckpoint => return None,
        Scan | Copy | Cancel => Stops::Everything,
        // The errors of a stack share one import. Any other edit needs a sound state to start from,
        // and must not drop pending operations that a fix is about to settle.
        ExportForEdit | Edit | ImportEdited | Repair(_) | ImportRepaired | RepairState => {
            if severity == Severity::Error {
                Stops::Everything
            } else {
                Stops::Updating
            }
        }
        Preview | Refresh | RefreshWithProgram | ClearPendingCreates => Stops::Running,
        Update => Stops::Updating,
    })
}

pub fn defer_blocked_steps(findings: &mut [Finding]) {
    let mut schedule = Schedule::new(findings);
    for position in 0..findings.len() {
        schedule.fill(position);
    }
    let Schedule { placed, continued_in, .. } = schedule;
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    for ((finding, mut steps), continued_in) in findings.iter_mut().zip(placed).zip(continued_in) {
        // A preview that only checks the fix needs no pointer, as a later fix ends with one.
        if let Some((later, is_only_preview)) = continued_in
            && (!is_only_preview || steps.is_empty())
        {
            let code = codes[later];
            steps.push(Step::say(format!(
                "The next steps need the `{code}` fix, and follow it below."
            )));
        }
        finding.fix.splice(..ways::first_len(&finding.fix), steps);
    }
}

/// Findings go by their position in the report.
struct Schedule<'a> {
    findings: &'a [Finding],
    /// The steps of each finding's first way that have no place yet.
    unplaced: Vec<VecDeque<Step>>,
    /// The steps that will stand under each finding.
    placed: Vec<Vec<Step>>,
    /// Where a finding's own steps go on, and whether all that moved is a preview.
    continued_in: Vec<Option<(usize, bool)>>,
    is_fixed: Vec<bool>,
    /// By what they stop and whom, the findings in order.
    blockers: HashMap<(Stops, Whom), Vec<usize>>,
    /// By finding, those that wait for it.
    waiters: HashMap<usize, Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Whom {
    Stack(StackId),
    /// A problem of the machine or the project.
    EveryStack,
    /// Every blocker is also listed here.
    SomeStack,
}

impl<'a> Schedule<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let mut blockers = HashMap::<_, Vec<_>>::new();
        for (position, finding) in findings.iter().enumerate() {
            // The doubtful causes of one error in a log are rivals, and not problems to fix in turn.
            let is_guess = finding.is_seen() && finding.confidence != Confidence::Certain;
            let Some(stops) = finding.stops else { continue };
            if finding.severity == Severity::Note || is_guess {
                continue;
            }
            let everyone = finding.stacks.is_empty().then_some(Whom::EveryStack);
            let stacks = finding.stacks.iter().copied().map(Whom::Stack);
            for whom in stacks.chain(everyone).chain([Whom::SomeStack]) {
                blockers.entry((stops, whom)).or_default().push(position);
            }
        }
        Self {
            findings,
            unplaced: findings.iter().map(|it| ways::first(&it.fix).to_vec().into()).collect(),
            placed: vec![Vec::new(); findings.len()],
            continued_in: vec![None; findings.len()],
            is_fixed: vec![false; findings.len()],
            blockers,
            waiters: HashMap::new(),
        }
    }

    /// Places a finding's own steps, and then those of the earlier findings that waited for it.
    fn fill(&mut self, here: usize) {
        let mut ready = BTreeSet::new();
        self.advance(here, here, &mut ready);
        while let Some(earlier) = ready.pop_first() {
            self.advance(earlier, here, &mut ready);
        }
    }

    fn advance(&mut self, owner: usize, here: usize, ready: &mut BTreeSet<usize>) {
        let finding = &self.findings[owner];
        let mut steps = Vec::new();
        while let Some(step) = self.unplaced[owner].front() {
            if let Some(stopped_by) = stopped_by(step, finding.severity) {
                // A step that its own problem would stop comes after the part that fixes it.
                if finding.stops.is_some_and(|own| own <= stopped_by) {
                    self.mark_fixed(owner, ready);
                }
                if let Some(blocker) = self.last_blocker(finding, stopped_by) {
                    self.waiters.entry(blocker).or_default().push(owner);
                    break;
                }
            }
            steps.extend(self.unplaced[owner].pop_front());
        }
        if self.unplaced[owner].is_empty() {
            self.mark_fixed(owner, ready);
        }
        if owner == here {
            self.placed[here] = steps;
        } else if !steps.is_empty() {
            self.adopt(steps, owner, here);
        }
    }

    fn adopt(&mut self, mut steps: Vec<Step>, owner: usize, here: usize) {
        let Finding { code, stacks, .. } = &self.findings[owner];
        let is_preview = |step: &Step| step.action() == Some(&StackAction::Preview);
        let is_only_preview = steps.iter().all(is_preview) && self.unplaced[owner].is_empty();
        self.continued_in[owner].get_or_insert((here, is_only_preview));
        let own_stacks = &self.findings[here].stacks;
        let has_same_preview = self.placed[here].last().is_some_and(|last| {
            is_preview(last) && last.stacks.as_ref().unwrap_or(own_stacks) == stacks
        });
        if is_only_preview && has_same_preview {
            return;
        }
        if !is_only_preview {
            steps.insert(0, Step::say(format!("Then finish the `{code}` fix from above.")));
        }
        let for_owner = |step: Step| Step { stacks: Some(stacks.clone()), ..step };
        self.placed[here].extend(steps.into_iter().map(for_owner));
    }

    fn mark_fixed(&mut self, position: usize, ready: &mut BTreeSet<usize>) {
        self.is_fixed[position] = true;
        ready.extend(self.waiters.remove(&position).unwrap_or_default());
    }

    /// The last finding in the report that is not fixed yet and stops such a step of this finding.
    fn last_blocker(&mut self, finding: &Finding, stopped_by: Stops) -> Option<usize> {
        let mut last = None;
        for stops in Stops::ALL.into_iter().filter(|stops| *stops <= stopped_by) {
            // A log's stack may be any that was read. A stack that could not be read shares only
            // its backend with them.
            let may_be_any =
                finding.stacks.is_empty() && (finding.is_seen() || stops == Stops::Everything);
            let shared = if may_be_any { Whom::SomeStack } else { Whom::EveryStack };
            for whom in finding.stacks.iter().copied().map(Whom::Stack).chain([shared]) {
                let Some(blockers) = self.blockers.get_mut(&(stops, whom)) else { continue };
                while blockers.pop_if(|position| self.is_fixed[*position]).is_some() {}
                last = last.max(blockers.last().copied());
            }
        }
        last
    }
}
