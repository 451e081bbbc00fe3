//! Whether each stack can make a move, and what to do first.

use super::doubt::{self, Doubt};
use crate::core::{Severity, Verdict};
use crate::diagnose::advice::{Purpose, Step};
use crate::diagnose::checks::Subject;
use crate::diagnose::code::{Code, Stage};
use crate::diagnose::finding::{Finding, Role};
use crate::state::facts::StackId;

#[derive(Default)]
pub struct StackVerdict {
    pub verdict: Option<Verdict>,
    /// What to do before the move, in order.
    pub steps: Vec<String>,
    /// Why it is unchecked. Empty for any other verdict.
    pub doubts: Vec<Doubt>,
}

/// How much of what the run was given could be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grounds {
    Whole,
    /// A file failed to be read, or one that may be a state was passed over.
    Partial,
    /// A target is itself at fault, so a stack that nothing speaks against gets no verdict.
    NoTarget,
}

/// A finding that names no stack concerns them all.
pub fn of_stacks(findings: &[Finding], subject: Subject, grounds: Grounds) -> Vec<StackVerdict> {
    // A major move keeps its publisher's steps, even where it is only a note.
    let counts = |it: &&Finding| match it.code.stage() {
        _ if it.role == Role::Inconclusive => false,
        Stage::Upkeep => it.severity == Severity::Error,
        _ => it.severity > Severity::Note || it.code == Code::MajorUpgrade,
    };
    let mut serious: Vec<_> = findings.iter().filter(counts).collect();
    serious.sort_by_key(|finding| finding.code.stage());
    let mut by_stack = vec![Vec::new(); subject.stacks.len()];
    for finding in serious {
        if finding.stacks.is_empty() {
            by_stack.iter_mut().for_each(|its| its.push(finding));
        }
        finding.stacks.iter().for_each(|StackId(index)| by_stack[*index].push(finding));
    }
    let doubts = |stack| {
        let own =
            subject.upgrade.into_iter().flat_map(|plan| doubt::of_stack(subject, plan, stack));
        own.chain((grounds == Grounds::Partial).then_some(Doubt::Incomplete)).collect()
    };
    (by_stack.iter().zip(subject.stacks))
        .map(|(findings, stack)| of_stack(findings, doubts(stack), grounds))
        .collect()
}

/// By stack, whether an error stands in the way of its next update. The last entry is for a stack
/// that was not read. Outside an upgrade, only what makes an update do harm counts.
pub fn blocked_stacks(findings: &[Finding], stacks: usize, is_upgrade: bool) -> Vec<bool> {
    let mut blocked = vec![false; stacks + 1];
    let errors = findings.iter().filter(|it| it.severity == Severity::Error);
    let does_harm = |code| {
        matches!(
            code,
            Code::KnownBadRelease
                | Code::PendingDeletes
                | Code::ProjectMismatch
                | Code::ResourceWillBeReplaced
        )
    };
    for finding in errors.filter(|it| is_upgrade || does_harm(it.code)) {
        if finding.stacks.is_empty() {
            return vec![true; stacks + 1];
        }
        finding.stacks.iter().for_each(|StackId(index)| blocked[*index] = true);
        blocked[stacks] = true;
    }
    blocked
}

/// Whether a warning of this code says what to change for the move.
fn is_edit(code: Code) -> bool {
    matches!(
        code,
        Code::InputIncompatible
            | Code::ResourceTypeRemoved
            | Code::ResourceTypeRenamed
            | Code::MajorUpgrade
            | Code::KnownBadRelease
    )
}

fn of_stack(findings: &[&Finding], mut doubts: Vec<Doubt>, grounds: Grounds) -> StackVerdict {
    let needs_edits = findings.iter().any(|it| it.severity > Severity::Note && is_edit(it.code));
    let is_unproven = !needs_edits && doubts.iter().any(Doubt::outweighs_other_warnings);
    let verdict = match findings.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => Some(Verdict::Blocked),
        Some(Severity::Warning) if !is_unproven => Some(Verdict::NeedsEdits),
        _ if grounds == Grounds::NoTarget => None,
        _ if doubts.is_empty() => Some(Verdict::Safe),
        _ => Some(Verdict::Unchecked),
    };
    if verdict != Some(Verdict::Unchecked) {
        doubts.clear();
    }
    let may_update = verdict != Some(Verdict::Blocked);
    let is_shown = |step: &&Step| match step.purpose {
        Purpose::Prepare | Purpose::Alternative => false,
        Purpose::Cure => true,
        Purpose::Update => may_update,
    };
    let first_steps = findings.iter().filter_map(|finding| {
        let text = &finding.fix.iter().find(is_shown)?.text;
        Some(if finding.fix.iter().any(Step::needs_copy) {
            format!(
                "{text} Follow every step of the {} finding, which begin with a copy.",
                finding.code
            )
        } else {
            text.clone()
        })
    });
    let closing = findings.iter().flat_map(|it| &it.closing_steps).filter(|_| may_update);
    StackVerdict { verdict, steps: first_steps.chain(closing.cloned()).collect(), doubts }
}
