//! Which faults of a state the CLI in use refuses, and what cures them.

use crate::core::knowledge::CliRule;
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::input::facts::InHistory;
use crate::state::facts::{Circumstance, Fault, FaultKind, RepairFlag, Stack};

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
        Circumstance::Plain | Circumstance::PendingReplacement | Circumstance::AnotherId => None,
    }
}

/// `pulumi state repair` sorts the entries and drops references. It writes nothing unless that
/// cures every fault, and it gives a new URN to a resource whose parent is absent or does not fit,
/// which the next update then deletes.
fn state_repair_cures(context: &CheckContext, stack: &Stack) -> bool {
    let is_cured = |fault: &Fault| match fault.kind {
        FaultKind::UrnOfAnotherParent | FaultKind::Cycle => false,
        _ if !is_refused(context, fault) => true,
        FaultKind::UnknownParent | FaultKind::UnknownProvider => fault.target_comes_later,
        // It would drop the references to a resource that can be restored instead.
        FaultKind::UnknownDependency => {
            fault.circumstance != Circumstance::ReplaceWith && !is_restorable(stack, fault)
        }
        _ => false,
    };
    context.has(CliRule::RepairsState)
        && stack.unloadable.is_empty()
        && stack.faults.iter().all(is_cured)
}

/// Whether the backend's history has the absent entry, and shows that no update deleted it.
pub fn is_restorable(stack: &Stack, fault: &Fault) -> bool {
    copy_with_target(stack, fault).is_some_and(|copy| !copy.may_have_been_deleted)
}

/// The newest copy in the backend's history that has the entry which a fault misses.
pub fn copy_with_target<'a>(stack: &'a Stack, fault: &Fault) -> Option<&'a InHistory> {
    stack.in_history.get(fault.absent_target()?)
}

/// What the faults of a stack, taken together, mean for the cure of each.
#[derive(Clone, Copy)]
pub struct Damage<'a> {
    pub has_cycle: bool,
    state_repair_cures: bool,
    /// The copy for `--restore-from`. It is the newest that has any of the lost entries, as an older
    /// one may have an outdated version of another. `repair` finds the rest in the history itself.
    restore_from: Option<&'a InHistory>,
}

impl<'a> Damage<'a> {
    pub fn of(context: &CheckContext, stack: &'a Stack) -> Self {
        let has_cycle = stack.faults.iter().any(|fault| fault.kind == FaultKind::Cycle);
        let is_wanted = |fault: &&Fault| {
            fault.kind != FaultKind::UnknownDependency || is_restorable(stack, fault)
        };
        let wanted = stack.faults.iter().filter(is_wanted);
        let copies = wanted.filter_map(|fault| copy_with_target(stack, fault));
        // No command can reach a path within an archive.
        let restore_from = copies.min_by_key(|it| it.newer_copies).filter(|_| !stack.is_in_archive);
        Self { has_cycle, state_repair_cures: state_repair_cures(context, stack), restore_from }
    }
}

/// How a fault is cured.
pub enum Cure {
    /// `stackscan repair` needs no flag. The words say what it will do.
    Repair(&'static str),
    /// The absent entries come from the backend's history.
    RestoreFromHistory,
    /// They have to come from an older state, which only the user can find.
    Restore,
    /// The words say what to change.
    ByHand(&'static str),
}

/// The steps for a state that Pulumi refuses.
pub fn cure(context: &CheckContext, damage: Damage, cure: &Cure) -> Vec<Step> {
    let mut steps = match cure {
        Cure::Repair(what) => remedies::repair(format!("Have stackscan {what}."), Vec::new()),
        Cure::RestoreFromHistory => {
            let flag = damage.restore_from.map(|it| RepairFlag::RestoreFrom(it.file.to_string()));
            let text = "Have stackscan restore what is missing from the backend's history.";
            remedies::repair(text, Vec::from_iter(flag))
        }
        Cure::Restore => {
            let text = "Take it from an older copy of the state, which you name in place of \
                        OLDER. A self-managed backend has those under `.pulumi/history`, and \
                        Pulumi Cloud gives them with `pulumi stack export --version NUMBER`.";
            remedies::repair(text, vec![RepairFlag::restore_from_unknown_copy()])
        }
        Cure::ByHand(edit) => remedies::edit_state(edit),
    };
    if damage.state_repair_cures {
        let text = "Let Pulumi sort the entries and drop the references that lead nowhere.";
        steps.extend([
            Step::or("with no import, so that pending operations stay"),
            Step::on_stack(text, StackAction::RepairState),
            remedies::preview_after_edit(),
        ]);
    }
    if !context.has(CliRule::ExportsBrokenStates) {
        steps.push(Step::alternative(
            "Or, on a self-managed backend, where this CLI refuses even the export: copy the \
             stack's file under `.pulumi/stacks`, give that copy to `stackscan repair` or edit it, \
             and import the result.",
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
pub fn scan_for_cure() -> Vec<Step> {
    let scan = "Scan the state, which lists every fault and the cure that is safe with them all.";
    let repair = "Have a repaired copy written. It writes none while a fault needs your choice, and then names the flag.";
    [vec![Step::on_stack(scan, StackAction::Scan)], remedies::repair(repair, Vec::new())].concat()
}
