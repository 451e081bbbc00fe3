//! Decides whether each stack can be upgraded, and what to do first.

use super::unchecked_reason::{self, UncheckedReason};
use crate::core::{Severity, Verdict};
use crate::diagnose::advice::{FixStepPurpose, Step};
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::code::{Code, FixCategory};
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::state::facts::StackId;

#[derive(Default)]
pub struct StackUpgradeVerdict {
    pub verdict: Option<Verdict>,
    /// What to do before the upgrade, in order.
    pub steps_before_upgrade: Vec<String>,
    /// Why the verdict is `unchecked`. Empty for any other verdict.
    pub unchecked_reasons: Vec<UncheckedReason>,
}

/// How much of the run's input could be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputReadStatus {
    Complete,
    /// A file could not be read, or a file that may be a state was skipped.
    Partial,
    /// The version to upgrade to is missing or invalid. A stack without problems is then given no
    /// `Verdict`, so that it is not reported as safe to upgrade.
    InvalidTargetVersion,
}

/// Decides for each stack whether the upgrade is safe, needs edits, is blocked or could not be
/// checked. A finding whose `stacks` list is empty counts against every stack.
pub fn upgrade_verdicts_for_stacks(
    findings: &[Finding],
    input: AnalysisInput,
    completeness: InputReadStatus,
) -> Vec<StackUpgradeVerdict> {
    // Include `major-upgrade` findings even if they are only notes, because they contain the
    // provider's migration steps.
    let affects_verdict = |it: &&Finding| match it.code.fix_category() {
        _ if it.deduplication_role == DeduplicationRole::Inconclusive => false,
        FixCategory::StateMaintenance => it.severity == Severity::Error,
        _ => it.severity > Severity::Note || it.code == Code::MajorUpgrade,
    };
    let mut serious: Vec<_> = findings.iter().filter(affects_verdict).collect();
    serious.sort_by_key(|finding| finding.code.fix_category());
    let mut by_stack = vec![Vec::new(); input.stacks.len()];
    for finding in serious {
        if finding.stacks.is_empty() {
            by_stack.iter_mut().for_each(|stack_findings| stack_findings.push(finding));
        }
        finding.stacks.iter().for_each(|StackId(index)| by_stack[*index].push(finding));
    }
    let unchecked_reasons = |stack| {
        let own = input
            .upgrade_plan
            .into_iter()
            .flat_map(|plan| unchecked_reason::reasons_upgrade_is_unchecked(input, plan, stack));
        own.chain(
            (completeness == InputReadStatus::Partial).then_some(UncheckedReason::IncompleteInput),
        )
        .collect()
    };
    (by_stack.iter().zip(input.stacks))
        .map(|(findings, stack)| {
            verdict_for_stack(findings, unchecked_reasons(stack), completeness)
        })
        .collect()
}

/// Returns one bool per stack, which is true if the user should not update that stack until an
/// error is fixed. An extra bool at the end stands for all stacks that were not read.
///
/// When checking an upgrade (`is_upgrade`), every error counts. Otherwise an error counts only if
/// updating could do harm, for example by deleting or replacing a resource.
pub fn find_stacks_blocked_from_updating(
    findings: &[Finding],
    stack_count: usize,
    is_upgrade: bool,
) -> Vec<bool> {
    let mut blocked = vec![false; stack_count + 1];
    let errors = findings.iter().filter(|it| it.severity == Severity::Error);
    let update_would_cause_damage = |code| {
        matches!(
            code,
            Code::KnownBadRelease
                | Code::PendingDeletes
                | Code::ProjectMismatch
                | Code::ResourceWillBeReplaced
        )
    };
    for finding in errors.filter(|it| is_upgrade || update_would_cause_damage(it.code)) {
        if finding.stacks.is_empty() {
            return vec![true; stack_count + 1];
        }
        finding.stacks.iter().for_each(|StackId(index)| blocked[*index] = true);
        blocked[stack_count] = true;
    }
    blocked
}

/// Whether a warning with this code means that the user must edit something before upgrading.
fn requires_edit_before_upgrade(code: Code) -> bool {
    matches!(
        code,
        Code::InputIncompatible
            | Code::ResourceTypeRemoved
            | Code::ResourceTypeRenamed
            | Code::MajorUpgrade
            | Code::KnownBadRelease
    )
}

fn verdict_for_stack(
    findings: &[&Finding],
    mut unchecked_reasons: Vec<UncheckedReason>,
    completeness: InputReadStatus,
) -> StackUpgradeVerdict {
    let needs_edits = findings
        .iter()
        .any(|it| it.severity > Severity::Note && requires_edit_before_upgrade(it.code));
    let stays_unchecked = !needs_edits
        && unchecked_reasons.iter().any(UncheckedReason::overrides_needs_edits_verdict);
    let verdict = match findings.iter().map(|finding| finding.severity).max() {
        Some(Severity::Error) => Some(Verdict::Blocked),
        Some(Severity::Warning) if !stays_unchecked => Some(Verdict::NeedsEdits),
        _ if completeness == InputReadStatus::InvalidTargetVersion => None,
        _ if unchecked_reasons.is_empty() => Some(Verdict::Safe),
        _ => Some(Verdict::Unchecked),
    };
    if verdict != Some(Verdict::Unchecked) {
        unchecked_reasons.clear();
    }
    let may_update = verdict != Some(Verdict::Blocked);
    let is_shown = |step: &&Step| match step.purpose {
        FixStepPurpose::PrepareForFix | FixStepPurpose::Alternative => false,
        FixStepPurpose::Fix => true,
        FixStepPurpose::UpdateStack => may_update,
    };
    let first_steps = findings.iter().filter_map(|finding| {
        let text = &finding.fix.iter().find(is_shown)?.text;
        Some(if finding.fix.iter().any(Step::needs_backup) {
            format!(
                "{text} Follow all the steps of the `{}` finding, starting with the backup of the \
                 state.",
                finding.code
            )
        } else {
            text.clone()
        })
    });
    let mut steps: Vec<_> = first_steps.collect();
    if may_update {
        steps.extend(findings.iter().flat_map(|it| &it.steps_to_finish_upgrade).cloned());
    }
    StackUpgradeVerdict { verdict, steps_before_upgrade: steps, unchecked_reasons }
}
