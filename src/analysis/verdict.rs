//! Whether each stack can make a move, and what to do first.

use crate::base::{Severity, Verdict};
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

fn of_stack(findings: &[&Finding], is_target_checked: bool) -> StackVerdict {
    let verdict = match findings.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => Some(Verdict::Blocked),
        Some(_) => Some(Verdict::NeedsEdits),
        None => is_target_checked.then_some(Verdict::Safe),
    };
    let first_steps = findings.iter().filter_map(|finding| Some(&finding.fix.first()?.text));
    let closing = findings.iter().flat_map(|finding| &finding.closing_steps);
    StackVerdict { verdict, steps: first_steps.chain(closing).cloned().collect() }
}
