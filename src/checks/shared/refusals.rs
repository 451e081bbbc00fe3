//! Which faults of a state the CLI in use refuses, and what cures them.

use crate::advice::{StackAction, Step};
use crate::checks::CheckContext;
use crate::checks::shared::remedies;
use crate::facts::{Circumstance, Fault, FaultKind, Stack};
use crate::knowledge::CliRule;

pub fn is_refused(context: &CheckContext, fault: &Fault) -> bool {
    match (fault.kind, fault.circumstance) {
        (FaultKind::UrnOfAnotherParent | FaultKind::Cycle | FaultKind::CustomWithoutId, _) => false,
        (FaultKind::LiveAfterDeleted, _) => !context.has(CliRule::AnyOrderOfTwins),
        (_, Circumstance::PendingReplacement) => !context.has(CliRule::ExcusesPendingReplacement),
        _ => first_checked_by(fault).is_none_or(|rule| context.has(rule)),
    }
}

/// For a fault that older releases overlook.
pub fn first_checked_by(fault: &Fault) -> Option<CliRule> {
    match fault.circumstance {
        Circumstance::PropertyDependencyOrDeletedWith => Some(CliRule::ChecksEveryDependency),
        Circumstance::ReplaceWith => Some(CliRule::ChecksReplaceWith),
        Circumstance::Plain | Circumstance::PendingReplacement => None,
    }
}

/// `pulumi state repair` sorts the entries and drops references. It writes nothing unless that
/// cures every fault, and it gives a new URN to a resource whose parent is absent or does not fit,
/// which the next update then deletes.
pub fn state_repair_cures(context: &CheckContext, stack: &Stack) -> bool {
    let is_cured = |fault: &Fault| match fault.kind {
        FaultKind::UrnOfAnotherParent | FaultKind::Cycle => false,
        _ if !is_refused(context, fault) => true,
        FaultKind::UnknownParent | FaultKind::UnknownProvider => fault.target_comes_later,
        FaultKind::UnknownDependency => fault.circumstance != Circumstance::ReplaceWith,
        _ => false,
    };
    context.has(CliRule::RepairsState)
        && stack.unloadable.is_empty()
        && stack.faults.iter().all(is_cured)
}

/// The steps for a state that Pulumi refuses. `edit` says what to change by hand.
pub fn cure(context: &CheckContext, is_repairable: bool, edit: &str) -> Vec<Step> {
    if is_repairable {
        let text = "Let Pulumi sort the entries and drop the references that lead nowhere.";
        return vec![
            Step::on_stack(text, StackAction::RepairState),
            remedies::preview_after_edit(),
        ];
    }
    let mut steps = remedies::edit_state(edit);
    if !context.has(CliRule::ExportsBrokenStates) {
        steps.push(Step::say(
            "Or, on a self-managed backend, where this CLI refuses even the export: copy the \
             stack's file under `.pulumi/stacks`, and make that edit in place.",
        ));
    }
    steps
}

/// What an older CLI's user may see in place of the refusal.
pub fn remark_on_cloud(context: &CheckContext, stack: &Stack) -> Option<&'static str> {
    (stack.backend.is_none() && !context.has(CliRule::ChecksCloudStatesOnRead)).then_some(
        "On Pulumi Cloud this release checks only as it writes, so a preview passes and an update \
         fails.",
    )
}

/// A log shows only the first fault, and the cure for that one may be harmful with another.
pub fn scan_for_cure() -> Step {
    let text = "Scan the state, which lists every fault and the cure that is safe with them all.";
    Step::on_stack(text, StackAction::Scan)
}
