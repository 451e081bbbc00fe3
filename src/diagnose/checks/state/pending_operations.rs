//! `pending-operations`: an operation was started, but the state does not record its result.

use std::collections::BTreeSet;

use crate::core::knowledge::CliBehavior;
use crate::core::{DeploymentTool, Severity, text};
use crate::diagnose::advice::{FixStepPurpose, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::{BlockedCommands, Code};
use crate::diagnose::finding::Finding;
use crate::logs::facts::PendingOperationsReported;
use crate::state::facts::{RepairFlag, StackId, StackState};

/// An interrupted replacement leaves a pending create with the name of a resource that is in use.
const CHECK_PENDING_CREATES_TEXT: &str = "Check in the cloud whether each resource that was being \
    created exists. An object whose id is already in the state does not count: the update was \
    replacing it, and it is still in use.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let pending =
        context.stacks_with_ids().filter(|(_, stack)| !stack.pending_operations.is_empty());
    let mut findings: Vec<_> = pending.map(|(id, stack)| check_stack(context, id, stack)).collect();
    if findings.is_empty() && context.log.has_event_of_type::<PendingOperationsReported>() {
        findings.push(pending_operations_finding(
            context,
            "The stack has pending operations".into(),
            None,
        ));
    }
    findings
}

fn check_stack(context: &CheckContext, id: StackId, stack: &StackState) -> Finding {
    let kinds: BTreeSet<_> =
        stack.pending_operations.iter().map(|pending| &pending.operation).collect();
    let count = text::count_with_noun(stack.pending_operations.len(), "pending operation");
    let message =
        format!("{} has {count} ({})", context.stack_name(id), text::join_with_and(kinds));
    pending_operations_finding(context, message, Some(stack))
        .with_stack_named_in_message(id)
        .with_resources(stack.pending_operations.iter().map(|pending| &pending.urn))
}

fn pending_operations_finding(
    context: &CheckContext,
    message: String,
    stack: Option<&StackState>,
) -> Finding {
    let blocks_updates = context.cli_has_behavior(CliBehavior::PendingOperationsStopUpdates);
    let severity = if blocks_updates { Severity::Error } else { Severity::Warning };
    let has_creates = stack
        .is_none_or(|stack| stack.pending_operations.iter().any(|it| it.operation == "creating"));
    let has_other_operations = stack
        .is_none_or(|stack| stack.pending_operations.iter().any(|it| it.operation != "creating"));
    let pulumi_steps = steps_to_clear_pending_operations(context, blocks_updates, has_creates);
    let can_see_locks = stack.is_some_and(|stack| stack.backend.is_some());
    let release_lock = (!can_see_locks).then(|| {
        let text = "An update that was killed also leaves a lock. If Pulumi says that the stack \
                    is locked, release it with `pulumi cancel` first.";
        Step::precaution(text)
    });
    Finding::new(Code::PendingOperations, severity, message)
        .with_blocked_commands(if blocks_updates {
            BlockedCommands::CommandsThatLoadState
        } else {
            BlockedCommands::CommandsThatUpdateStack
        })
        .with_log_quotes(
            context.log.first_event_of_type::<PendingOperationsReported>().map(|line| line.quote),
        )
        .with_evidence(
            "An update is running or was interrupted, so the cloud may have resources or changes \
             that are not in the state.",
        )
        .with_evidence_sentences(blocks_updates.then_some(
            "This version of Pulumi does not run updates while there are pending operations.",
        ))
        .with_fix_steps([Step::precaution("Make sure that no update is running.")])
        .with_fix_steps(release_lock)
        .with_fix_steps(pulumi_steps.into_iter().map(|step| step.only_for(DeploymentTool::Pulumi)))
        .with_fix_steps(
            steps_to_clear_pending_operations_in_sst(has_creates, has_other_operations)
                .into_iter()
                .map(|step| step.only_for(DeploymentTool::Sst)),
        )
}

/// Steps that clear pending operations in SST. `sst refresh` cannot resolve pending creates, so
/// those are removed with `stackscan repair`.
fn steps_to_clear_pending_operations_in_sst(
    has_creates: bool,
    has_other_operations: bool,
) -> Vec<Step> {
    let mut steps = Vec::new();
    if has_creates {
        steps.push(Step::text_only(format!(
            "{CHECK_PENDING_CREATES_TEXT} If the interrupted deploy did create an object, give its \
             resource the `import` option in `sst.config.ts`, or delete that new object."
        )));
        let text = "Remove the pending creates from a copy of the state.";
        steps.extend(fix_steps::repair_and_import_steps(
            text,
            vec![RepairFlag::ClearPendingCreates],
        ));
    }
    if has_other_operations {
        steps.push(Step::with_stack_action(
            "Run a refresh to resolve any pending updates and deletes.",
            StackAction::Refresh,
        ));
    }
    steps.push(Step::with_stack_action(
        "Run a preview, and check what the next update will do.",
        StackAction::Preview,
    ));
    steps
}

/// Steps that clear pending operations. A plain refresh cannot resolve a pending create, because
/// the state has no ID to look up in the cloud.
///
/// `pulumi refresh --import-pending-creates` is never advised. It removes the pending create
/// without adding the resource to the state, which leaves the cloud object unmanaged.
fn steps_to_clear_pending_operations(
    context: &CheckContext,
    blocks_updates: bool,
    has_creates: bool,
) -> Vec<Step> {
    let mut steps =
        Vec::from_iter(has_creates.then(|| Step::text_only(CHECK_PENDING_CREATES_TEXT)));
    let needs_import = blocks_updates
        || has_creates && !context.cli_has_behavior(CliBehavior::RefreshResolvesPendingCreates);
    if needs_import {
        steps.extend([
            Step::with_stack_action(
                "Export the state, so that you can import it again. The import removes the pending \
                 operations.",
                StackAction::ExportStateForEditing,
            )
            .with_purpose(FixStepPurpose::PrepareForFix),
            Step::with_stack_action("Import the state again.", StackAction::ImportEditedFile),
            Step::with_stack_action("Refresh the state to match the cloud.", StackAction::Refresh),
        ]);
    } else if has_creates {
        let text = "Clear the pending creates.";
        steps.push(Step::with_stack_action(text, StackAction::ClearPendingCreates));
    } else {
        let text = "Run a refresh to resolve the pending operations.";
        steps.push(Step::with_stack_action(text, StackAction::Refresh));
    }
    if has_creates {
        steps.push(Step::text_only(
            "Before the next update, add each object that was created to the state, with the \
             `import` resource option, or with `pulumi import` and its `--parent`. Otherwise \
             Pulumi will create it again.",
        ));
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::advice::Command;
    use crate::diagnose::checks::scenario::{Scenario, State};

    #[test]
    fn a_pending_operation_is_a_warning() {
        let stack = Scenario::new()
            .stack(State::with_pinned_provider("acme", "2.4.0").with_pending_operation("updating"));
        assert_eq!(stack.finding_summary(check), "warning pending-operations");
    }

    #[test]
    fn fix_depends_on_what_the_cli_version_supports() {
        for (operation, cli, severity, action) in [
            ("updating", "3.28.0", Severity::Error, StackAction::ImportEditedFile),
            ("updating", "3.29.0", Severity::Warning, StackAction::Refresh),
            ("creating", "3.38.0", Severity::Warning, StackAction::ImportEditedFile),
            ("creating", "3.39.0", Severity::Warning, StackAction::ClearPendingCreates),
        ] {
            let state =
                State::with_pinned_provider("acme", "2.4.0").with_pending_operation(operation);
            let finding = Scenario::new().stack(state).cli(cli).expect_one_finding(check);
            let action = Some(Command::ForEachStack(action));
            assert_eq!(finding.severity, severity, "{cli}");
            assert!(finding.fix.iter().any(|step| step.command == action), "{cli}");
        }
    }

    #[test]
    fn a_created_object_is_imported_after_its_pending_create_is_cleared() {
        for cli in ["3.28.0", "3.38.0", "3.259.0"] {
            let state =
                State::with_pinned_provider("acme", "2.4.0").with_pending_operation("creating");
            let finding = Scenario::new().stack(state).cli(cli).expect_one_finding(check);
            let steps = format!("{:?}", finding.fix);
            assert!(steps.contains("`pulumi import`"), "{cli}");
            assert!(!steps.contains("--import-pending-creates"), "{cli}");
        }
    }

    #[test]
    fn stack_without_pending_operations_is_not_reported() {
        assert_eq!(Scenario::with_installed_plugin().finding_summary(check), "");
    }
}
