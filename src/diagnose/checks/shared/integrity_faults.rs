//! Decides which of a state's integrity faults the CLI in use rejects, and how to fix them.

use crate::core::DeploymentTool;
use crate::core::knowledge::CliBehavior;
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::input::facts::ResourceFoundInHistory;
use crate::state::facts::{
    IntegrityError, IntegrityErrorDetail, IntegrityErrorKind, RepairFlag, StackState,
};

pub fn cli_rejects_state_with_fault(context: &CheckContext, fault: &IntegrityError) -> bool {
    match (fault.kind, fault.detail) {
        (
            IntegrityErrorKind::UrnOfAnotherParent
            | IntegrityErrorKind::Cycle
            | IntegrityErrorKind::CustomWithoutId,
            _,
        ) => false,
        (IntegrityErrorKind::LiveAfterDeleted, _) => {
            !context.cli_has_behavior(CliBehavior::AllowsPendingDeletesInAnyOrder)
        }
        (_, IntegrityErrorDetail::PendingReplacement) => {
            !context.cli_has_behavior(CliBehavior::IntegrityCheckAllowsPendingReplacement)
        }
        _ => {
            cli_behavior_that_detects_error(fault).is_none_or(|rule| context.cli_has_behavior(rule))
        }
    }
}

/// Some integrity errors are detected only by certain CLI versions. For such an error, returns the
/// [`CliBehavior`] that identifies those versions. Returns `None` if detection does not depend on
/// the CLI version.
pub fn cli_behavior_that_detects_error(fault: &IntegrityError) -> Option<CliBehavior> {
    match fault.detail {
        IntegrityErrorDetail::PropertyDependencyOrDeletedWith => {
            Some(CliBehavior::ChecksEveryDependency)
        }
        IntegrityErrorDetail::ReplaceWith => Some(CliBehavior::ChecksReplaceWith),
        IntegrityErrorDetail::Plain
        | IntegrityErrorDetail::PendingReplacement
        | IntegrityErrorDetail::MayBeDifferentCloudObjects => None,
    }
}

/// Whether `pulumi state repair` can safely fix the state. That command sorts the entries and
/// removes dangling references, and writes nothing unless this fixes every fault. The command is
/// unsafe if a resource's parent is missing or does not match its URN: it changes the URN, and the
/// next update then deletes the resource.
fn state_repair_fixes_all_faults(context: &CheckContext, stack: &StackState) -> bool {
    let is_fixed = |fault: &IntegrityError| match fault.kind {
        IntegrityErrorKind::UrnOfAnotherParent | IntegrityErrorKind::Cycle => false,
        _ if !cli_rejects_state_with_fault(context, fault) => true,
        IntegrityErrorKind::UnknownParent | IntegrityErrorKind::UnknownProvider => {
            fault.target_comes_later
        }
        // `pulumi state repair` removes the reference, which is the wrong fix if the missing
        // resource can be restored from the backend's history.
        IntegrityErrorKind::UnknownDependency => {
            fault.detail != IntegrityErrorDetail::ReplaceWith
                && !can_restore_from_history(stack, fault)
        }
        _ => false,
    };
    context.cli_has_behavior(CliBehavior::RepairsState)
        && stack.load_errors.is_empty()
        && stack.integrity_errors.iter().all(is_fixed)
}

/// Whether the backend's history contains the missing resource and shows that no update deleted it.
pub fn can_restore_from_history(stack: &StackState, fault: &IntegrityError) -> bool {
    find_history_copy_containing_missing_entry(stack, fault)
        .is_some_and(|copy| !copy.possibly_deleted_from_cloud)
}

/// The newest copy of the state in the backend's history that contains the missing resource.
pub fn find_history_copy_containing_missing_entry<'a>(
    stack: &'a StackState,
    fault: &IntegrityError,
) -> Option<&'a ResourceFoundInHistory> {
    stack.missing_resources_found_in_history.get(fault.missing_target_urn()?)
}

/// A summary of all of a stack's integrity faults. The right fix for one fault depends on the
/// others.
#[derive(Clone, Copy)]
pub struct IntegrityFaultSummary<'a> {
    pub has_cycle: bool,
    state_repair_fixes_all_faults: bool,
    /// The copy of the state to pass to `--restore-from`. It is the newest copy that contains any
    /// of the missing resources, because older copies may be out of date. `stackscan repair`
    /// searches the history for the other missing resources.
    history_copy_to_restore_from: Option<&'a ResourceFoundInHistory>,
}

impl<'a> IntegrityFaultSummary<'a> {
    pub fn for_stack(context: &CheckContext, stack: &'a StackState) -> Self {
        let has_cycle =
            stack.integrity_errors.iter().any(|fault| fault.kind == IntegrityErrorKind::Cycle);
        let needs_restore = |fault: &&IntegrityError| {
            fault.kind != IntegrityErrorKind::UnknownDependency
                || can_restore_from_history(stack, fault)
        };
        let faults_to_restore = stack.integrity_errors.iter().filter(needs_restore);
        let copies = faults_to_restore
            .filter_map(|fault| find_history_copy_containing_missing_entry(stack, fault));
        // Do not suggest a file for `--restore-from` if the backend is inside an archive, because
        // the command cannot open a path in an archive.
        let history_copy_to_restore_from = if stack.is_in_archive {
            None
        } else {
            copies.min_by_key(|it| it.newer_checkpoint_count)
        };
        Self {
            has_cycle,
            state_repair_fixes_all_faults: state_repair_fixes_all_faults(context, stack),
            history_copy_to_restore_from,
        }
    }
}

/// How to fix an integrity error in a state.
pub enum IntegrityErrorFix {
    /// Run `stackscan repair` without flags. The string describes what the repair will do.
    RunRepairCommand(&'static str),
    /// Restore the missing resources from the backend's history.
    RestoreFromHistory,
    /// Restore the missing resources from an older copy of the state, which the user has to find.
    RestoreFromOlderState,
    /// Edit the state by hand. The text describes the edit.
    ManualEdit(&'static str),
}

/// Steps that fix a state that Pulumi rejects.
pub fn steps_to_fix_integrity_fault(
    context: &CheckContext,
    fault_summary: IntegrityFaultSummary,
    fix: &IntegrityErrorFix,
) -> Vec<Step> {
    let mut steps = match fix {
        IntegrityErrorFix::RunRepairCommand(description) => {
            fix_steps::repair_state_steps(format!("Use stackscan to {description}."), Vec::new())
        }
        IntegrityErrorFix::RestoreFromHistory => {
            let flag = fault_summary
                .history_copy_to_restore_from
                .map(|it| RepairFlag::RestoreFrom(it.file.to_string()));
            let text = "Use stackscan to restore the missing entries from the backend's history.";
            fix_steps::repair_state_steps(text, Vec::from_iter(flag))
        }
        IntegrityErrorFix::RestoreFromOlderState => {
            let text = "Restore the missing entry from an older copy of the state. In the command, \
                replace OLDER with the path of that copy.";
            let flags = || vec![RepairFlag::restore_from_placeholder_file()];
            let steps_for = |deployment_tool, where_to_find_copy: &str| {
                let steps =
                    fix_steps::repair_state_steps(format!("{text} {where_to_find_copy}"), flags());
                steps.into_iter().map(move |step| step.only_for(deployment_tool))
            };
            let in_pulumi = "A self-managed backend keeps older copies in `.pulumi/history`, which \
                stackscan searches if you scan the backend's directory or URL. On Pulumi Cloud, \
                use `pulumi stack export --version NUMBER`.";
            let in_sst = "SST keeps older copies in the `snapshot` folder of its state bucket \
                or state directory.";
            steps_for(DeploymentTool::Pulumi, in_pulumi)
                .chain(steps_for(DeploymentTool::Sst, in_sst))
                .collect()
        }
        IntegrityErrorFix::ManualEdit(edit) => fix_steps::steps_to_edit_state_by_hand(edit),
    };
    if fault_summary.state_repair_fixes_all_faults {
        let text = "Let Pulumi put the resources in dependency order, and remove references to missing resources.";
        steps.extend(
            [
                Step::start_alternative_fix_if(
                    "to keep pending operations, repair the state in place, without `pulumi stack \
                     import`",
                ),
                Step::with_stack_action(text, StackAction::RepairState),
                fix_steps::step_to_preview_after_state_edit(),
            ]
            .map(|step| step.only_for(DeploymentTool::Pulumi)),
        );
    }
    if !context.cli_has_behavior(CliBehavior::ExportsBrokenStates) {
        steps.push(
            Step::alternative(
                "Or, if the backend is self-managed, copy the stack's file from `.pulumi/stacks`, \
                 because this Pulumi version cannot export the broken state. Then fix the copy \
                 with `stackscan repair` or by hand, and import the result.",
            )
            .only_for(DeploymentTool::Pulumi),
        );
    }
    steps
}

/// Returns a note that a state integrity fault makes updates fail even though previews pass. That
/// happens only with an older CLI on Pulumi Cloud.
pub fn note_that_preview_may_pass(
    context: &CheckContext,
    stack: &StackState,
) -> Option<&'static str> {
    (stack.backend.is_none()
        && stack.deployment_tool.is_pulumi()
        && !context.cli_has_behavior(CliBehavior::ChecksCloudStatesOnRead))
    .then_some(
        "On Pulumi Cloud, this CLI version checks the state only when writing it, so a preview \
         passes but an update fails.",
    )
}

/// Steps to fix an integrity error that is known only from a log. The first step scans the state,
/// because a log shows only the first error. If the state has more errors, fixing only the first
/// may do harm.
pub fn state_scan_and_repair_steps() -> Vec<Step> {
    let scan = "Scan the state to list every integrity error and get a fix that safely handles \
        all of them.";
    let repair = "Write a repaired copy of the state. If a fault needs a decision from you, the \
        command writes nothing and shows which flag to add.";
    let caution = "Do not run `sst state repair`, although SST suggests it. That command removes \
        from the state every resource whose parent is missing, and it cannot fix a missing \
        provider or resources in the wrong order.";
    [
        vec![Step::precaution(caution).only_for(DeploymentTool::Sst)],
        vec![Step::with_stack_action(scan, StackAction::Scan)],
        fix_steps::repair_state_steps(repair, Vec::new()),
    ]
    .concat()
}
