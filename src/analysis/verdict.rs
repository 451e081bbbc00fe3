//! Whether each stack can make a move, and what to do first.

use crate::advice::{Purpose, Step};
use crate::base::{Code, Severity, Verdict};
use crate::facts::StackId;
use crate::finding::Finding;

#[derive(Default)]
pub struct StackVerdict {
    pub verdict: Option<Verdict>,
    /// What to do before the move, in order.
    pub steps: Vec<String>,
}

/// A finding that names no stack concerns them all. No stack is called safe for a target that
/// could not be checked.
pub fn of_stacks(
    findings: &[Finding],
    stacks: usize,
    is_target_checked: bool,
) -> Vec<StackVerdict> {
    let mut serious: Vec<_> = findings.iter().filter(|it| it.severity > Severity::Note).collect();
    serious.sort_by_key(|finding| finding.code.stage());
    let mut by_stack = vec![Vec::new(); stacks];
    for finding in serious {
        if finding.stacks.is_empty() {
            by_stack.iter_mut().for_each(|its| its.push(finding));
        }
        finding.stacks.iter().for_each(|StackId(index)| by_stack[*index].push(finding));
    }
    by_stack.iter().map(|findings| of_stack(findings, is_target_checked)).collect()
}

/// By stack, whether an error stands in the way of its next update. The last entry is for a stack
/// that was not read. Outside an upgrade, only a release that is known to do harm counts.
pub fn blocked_stacks(findings: &[Finding], stacks: usize, is_upgrade: bool) -> Vec<bool> {
    let mut blocked = vec![false; stacks + 1];
    let errors = findings.iter().filter(|it| it.severity == Severity::Error);
    for finding in errors.filter(|it| is_upgrade || it.code == Code::KnownBadRelease) {
        if finding.stacks.is_empty() {
            return vec![true; stacks + 1];
        }
        finding.stacks.iter().for_each(|StackId(index)| blocked[*index] = true);
        blocked[stacks] = true;
    }
    blocked
}

fn of_stack(findings: &[&Finding], is_target_checked: bool) -> StackVerdict {
    let verdict = match findings.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => Some(Verdict::Blocked),
        Some(_) => Some(Verdict::NeedsEdits),
        None => is_target_checked.then_some(Verdict::Safe),
    };
    let may_update = verdict != Some(Verdict::Blocked);
    let is_shown = |step: &&Step| match step.purpose {
        Purpose::Prepare => false,
        Purpose::Cure => true,
        Purpose::Update => may_update,
    };
    let first_steps = findings.iter().filter_map(|it| Some(&it.fix.iter().find(is_shown)?.text));
    let closing = findings.iter().flat_map(|it| &it.closing_steps).filter(|_| may_update);
    StackVerdict { verdict, steps: first_steps.chain(closing).cloned().collect() }
}
