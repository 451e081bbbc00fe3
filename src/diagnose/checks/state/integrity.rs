//! `state-integrity`: Pulumi rejects the state for a reason other than a missing provider.

use std::collections::BTreeMap;

use crate::core::Severity;
use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::urn::{ROOT_STACK_TYPE, Urn};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::integrity_faults::{
    self, IntegrityErrorFix, IntegrityFaultSummary,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{IntegrityCheckFailed, StateEditAborted};
use crate::state::facts::{
    IntegrityError, IntegrityErrorDetail, IntegrityErrorKind, StackId, StackState,
};

/// The maximum number of broken references listed as evidence.
const MAX_LISTED_REFERENCES: usize = 5;

/// How the CLI in use responds to an integrity error in the state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CliHandlingOfIntegrityError {
    Rejects,
    MayFail,
    /// The CLI in use ignores the fault, but newer versions reject it. The [`CliBehavior`] gives
    /// the first version that rejects it.
    IgnoresButNewerCliRejects(CliBehavior),
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings: Vec<_> =
        context.stacks_with_ids().flat_map(|(id, stack)| check_stack(context, id, stack)).collect();
    // Ignore the log if it shows that Pulumi rejected a state edit. The error is then about the
    // edited state, which was never saved.
    if let Some(line) = context
        .log
        .first_event_of_type::<IntegrityCheckFailed>()
        .filter(|_| !context.log.has_event_of_type::<StateEditAborted>())
    {
        let message = "Pulumi rejects the state because its entries are inconsistent";
        match findings.iter_mut().find(|finding| finding.severity == Severity::Error) {
            Some(finding) => finding.add_log_quote(line.quote),
            None => findings.push(
                Finding::from_log(Code::StateIntegrity, line.quote, message)
                    .with_fix_steps(integrity_faults::state_scan_and_repair_steps()),
            ),
        }
    }
    findings
}

fn check_stack(context: &CheckContext, id: StackId, stack: &StackState) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for fault in &stack.integrity_errors {
        if let Some(cli_response) = predict_cli_response_to_fault(context, fault) {
            groups.entry((fault.kind, cli_response)).or_default().push(fault);
        }
    }
    let fault_summary = IntegrityFaultSummary::for_stack(context, stack);
    let stack_name = context.stack_name(id);
    let finding = |((kind, cli_response), faults): ((_, _), Vec<&IntegrityError>)| {
        let is_circular = fault_summary.has_cycle && faults.iter().any(|it| it.target_comes_later);
        let (problem, fix) = describe_problem_and_choose_fix(kind, &faults, stack, is_circular)?;
        let finding =
            |severity, message: String| Finding::new(Code::StateIntegrity, severity, message);
        let finding = match cli_response {
            CliHandlingOfIntegrityError::Rejects => finding(
                Severity::Error,
                format!("Pulumi rejects the state of {stack_name}: {problem}"),
            )
            .with_evidence_sentences(integrity_faults::note_that_preview_may_pass(context, stack)),
            CliHandlingOfIntegrityError::MayFail => {
                finding(Severity::Warning, format!("Pulumi may fail on {stack_name}: {problem}"))
            }
            CliHandlingOfIntegrityError::IgnoresButNewerCliRejects(rule) => {
                let from = rule.cli_version_range().from.as_ref()?;
                finding(
                    Severity::Note,
                    format!(
                        "Pulumi {from} and later will reject the state of {stack_name}: {problem}"
                    ),
                )
            }
        };
        let finding = (finding.with_stack_named_in_message(id))
            .with_fix_steps(integrity_faults::steps_to_fix_integrity_fault(
                context,
                fault_summary,
                &fix,
            ))
            .with_resources(faults.iter().flat_map(|fault| &fault.urn))
            .with_evidence_sentences(
                faults
                    .iter()
                    .filter_map(|fault| describe_broken_reference(fault))
                    .take(MAX_LISTED_REFERENCES),
            )
            .with_evidence_sentences(is_circular.then_some(
                "Some references form a cycle. Reordering the entries cannot fix a \
                 cycle, so one of the references must be removed.",
            ));
        Some(if kind == IntegrityErrorKind::UnknownDependency {
            with_lost_resource_warning(finding, &faults, stack)
        } else {
            finding
        })
    };
    groups.into_iter().filter_map(finding).collect()
}

fn predict_cli_response_to_fault(
    context: &CheckContext,
    fault: &IntegrityError,
) -> Option<CliHandlingOfIntegrityError> {
    if integrity_faults::cli_rejects_state_with_fault(context, fault) {
        Some(CliHandlingOfIntegrityError::Rejects)
    } else if fault.kind == IntegrityErrorKind::CustomWithoutId {
        Some(CliHandlingOfIntegrityError::MayFail)
    } else {
        integrity_faults::cli_behavior_that_detects_error(fault)
            .map(CliHandlingOfIntegrityError::IgnoresButNewerCliRejects)
    }
}

fn describe_broken_reference(fault: &IntegrityError) -> Option<String> {
    let problem = if fault.target_comes_later {
        "is listed after a resource that refers to it"
    } else {
        "is not in the state"
    };
    fault.target.as_ref().map(|target| format!("{target} {problem}."))
}

/// Describes an integrity error and chooses how to fix it.
///
/// Returns `None` for the kinds that this check does not report. A missing provider is reported as
/// `dangling-provider` instead. Pulumi accepts a dependency cycle and a URN that does not match its
/// parent, so those two are used only to choose the fix for other errors.
fn describe_problem_and_choose_fix(
    kind: IntegrityErrorKind,
    faults: &[&IntegrityError],
    stack: &StackState,
    is_circular: bool,
) -> Option<(&'static str, IntegrityErrorFix)> {
    let repair = |what| {
        if is_circular {
            IntegrityErrorFix::ManualEdit("remove one of the references that form the cycle")
        } else {
            IntegrityErrorFix::RunRepairCommand(what)
        }
    };
    Some(match kind {
        IntegrityErrorKind::LiveAfterDeleted => (
            "a resource is listed after its old copy, which is marked `delete`",
            repair("move the resource before its old copy that is marked `delete`"),
        ),
        IntegrityErrorKind::UnknownParent => (
            "a parent is missing or comes after its child",
            match &errors_for_missing_cloud_resources(faults, stack)[..] {
                [] => repair("put the parent before its children, without changing their URNs"),
                lost if lost.iter().all(|it| {
                    integrity_faults::find_history_copy_containing_missing_entry(stack, it)
                        .is_some()
                }) =>
                {
                    IntegrityErrorFix::RestoreFromHistory
                }
                _ => IntegrityErrorFix::RestoreFromOlderState,
            },
        ),
        IntegrityErrorKind::UnknownDependency => (
            "a dependency is missing or comes after the resource that needs it",
            if !is_circular
                && faults.iter().any(|it| integrity_faults::can_restore_from_history(stack, it))
            {
                IntegrityErrorFix::RestoreFromHistory
            } else {
                repair("remove the reference, or move the dependency earlier in the state")
            },
        ),
        IntegrityErrorKind::DuplicateUrn => (
            "the same URN appears twice",
            if faults
                .iter()
                .any(|fault| fault.detail == IntegrityErrorDetail::MayBeDifferentCloudObjects)
            {
                IntegrityErrorFix::ManualEdit(
                    "keep only one entry for that URN. The entries have different IDs, locations \
                     or providers, so they may be two cloud objects. Keep the entry that is in \
                     use. Write down the other entry's ID, because Pulumi will no longer manage \
                     that object",
                )
            } else {
                IntegrityErrorFix::RunRepairCommand("keep only one entry for that URN")
            },
        ),
        IntegrityErrorKind::WrongMagic => (
            "`manifest.magic` does not match `manifest.version`",
            IntegrityErrorFix::RunRepairCommand("correct `manifest.magic`"),
        ),
        IntegrityErrorKind::UnversionedExport => (
            "the export has no `version`",
            IntegrityErrorFix::RunRepairCommand("add the missing `version`"),
        ),
        _ => {
            return describe_problem_and_manual_edit(kind)
                .map(|(problem, edit)| (problem, IntegrityErrorFix::ManualEdit(edit)));
        }
    })
}

/// Returns the integrity errors that refer to a resource that is missing from the state but may
/// still exist in the cloud. Such a resource has to be restored from an older state, because its ID
/// and properties cannot be reconstructed.
fn errors_for_missing_cloud_resources<'a>(
    faults: &[&'a IntegrityError],
    stack: &StackState,
) -> Vec<&'a IntegrityError> {
    let packages = stack.providers_by_package();
    let is_component = |urn: Urn| {
        let has_provider = |package: &str| packages.contains_key(package);
        urn.qualified_type == ROOT_STACK_TYPE
            || !KNOWN_PLUGINS.may_be_custom_resource(urn.type_without_parents(), has_provider)
    };
    let is_lost = |fault: &&IntegrityError| {
        fault.missing_target_urn().is_some_and(|urn| !Urn::parse(urn).is_some_and(is_component))
    };
    faults.iter().copied().filter(is_lost).collect()
}

/// Adds a warning that removing a broken reference does not bring back the missing resource. Adds
/// nothing if the backend's history can restore every missing resource.
fn with_lost_resource_warning(
    finding: Finding,
    faults: &[&IntegrityError],
    stack: &StackState,
) -> Finding {
    let lost = errors_for_missing_cloud_resources(faults, stack);
    if lost.iter().all(|fault| integrity_faults::can_restore_from_history(stack, fault)) {
        return finding;
    }
    finding
        .with_evidence(
            "After the reference is removed, the next update creates the missing resource if the \
             program still declares it, and may replace the resources that depend on it.",
        )
        .with_alternative_fix(
            "Or, if the missing resource still exists, restore it: add `--restore NAME \
             --restore-from FILE` to the repair command, where FILE is an older copy of the \
             state that contains the resource.",
        )
}

fn describe_problem_and_manual_edit(
    kind: IntegrityErrorKind,
) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        IntegrityErrorKind::NoUrnOrType => {
            ("an entry has no `urn` or no `type`", "fill in the missing field from an older export")
        }
        IntegrityErrorKind::IdOnComponent => (
            "an entry has an `id` but is not `custom`",
            "set `custom`, or remove the `id` if the entry is a component",
        ),
        IntegrityErrorKind::BadProviderUrn => {
            ("a provider's URN does not contain a provider type", "correct the URN")
        }
        IntegrityErrorKind::BadProviderReference => (
            "a `provider` field is not a valid provider reference",
            "set that field to the provider's URN, followed by `::` and the provider's ID",
        ),
        IntegrityErrorKind::BadProviderInputs => (
            "a provider's `version` or `__internal` is malformed",
            "write the version as a plain string such as \"5.27.0\"",
        ),
        IntegrityErrorKind::CustomWithoutId => {
            ("a custom resource has no `id`", "set the resource's `id` to its ID in the cloud")
        }
        IntegrityErrorKind::BadSnippet => (
            "a `uuid` in the state's `snippets` list is empty or used twice",
            "give each item in `snippets` its own `uuid`",
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::advice::{Command, StackAction};
    use crate::diagnose::checks::scenario::{Scenario, State, urn};

    fn summary_for_live_after_deleted(cli: &str) -> String {
        let state =
            State::with_pinned_provider("acme", "2.4.0").named_queue("a", &json!({"delete": true}));
        Scenario::new().stack(state.named_queue("a", &json!({}))).cli(cli).finding_summary(check)
    }

    #[test]
    fn old_cli_rejects_a_live_entry_after_its_deleted_copy() {
        assert_eq!(summary_for_live_after_deleted("3.188.0"), "error state-integrity");
    }

    fn scenario_with_resources(fields: &[Value]) -> Scenario {
        let add =
            |state: State, (index, fields)| state.named_queue(&format!("queue-{index}"), fields);
        Scenario::new().stack(
            fields.iter().enumerate().fold(State::with_pinned_provider("acme", "2.4.0"), add),
        )
    }

    fn suggests_state_repair(scenario: &Scenario) -> bool {
        let repair = Some(Command::ForEachStack(StackAction::RepairState));
        scenario.run_check(check).iter().flat_map(|it| &it.fix).any(|step| step.command == repair)
    }

    #[test]
    fn dangling_reference_is_an_error_only_if_the_cli_checks_that_field() {
        for (fields, before, from) in [
            (json!({"propertyDependencies": {"a": [urn("gone")]}}), "3.115.0", "3.115.1"),
            (json!({"deletedWith": urn("gone")}), "3.115.0", "3.115.1"),
            (json!({"replaceWith": [urn("gone")]}), "3.206.0", "3.207.0"),
        ] {
            let on = |cli| {
                scenario_with_resources(std::slice::from_ref(&fields))
                    .cli(cli)
                    .finding_summary(check)
            };
            assert_eq!([on(before), on(from)], ["note state-integrity", "error state-integrity"]);
        }
    }

    #[test]
    fn state_repair_is_suggested_only_if_it_fixes_every_fault_and_changes_no_urn() {
        let dangling = json!({"dependencies": [urn("gone")]});
        assert!(suggests_state_repair(&scenario_with_resources(std::slice::from_ref(&dangling))));
        for other in [
            json!({"parent": urn("gone")}),
            json!({"replaceWith": [urn("gone")]}),
            json!({"urn": urn("queue-0")}),
            json!({"dependencies": [urn("queue-1")]}),
            // The child's URN does not include the parent's type, so the repair would change the
            // URN.
            json!({"parent": urn("queue-0")}),
        ] {
            assert!(!suggests_state_repair(&scenario_with_resources(&[dangling.clone(), other])));
        }
    }

    #[test]
    fn state_repair_is_never_suggested_from_a_log_alone() {
        let log = Scenario::from_log("child resource urn:x refers to missing parent urn:y");
        let fix = log.expect_one_finding(check).fix;
        assert_eq!(fix[0].stack_action(), Some(&StackAction::Scan));
        assert!(fix.iter().all(|step| step.stack_action() != Some(&StackAction::RepairState)));
    }

    #[test]
    fn rejected_state_edit_is_not_reported_as_a_broken_state() {
        let log = Scenario::from_log(
            "state edit produced an invalid snapshot. source error: resource urn:x refers to \
             missing resource urn:y",
        );
        assert!(log.run_check(check).is_empty());
    }

    #[test]
    fn newer_cli_accepts_live_and_deleted_entries_in_any_order() {
        assert_eq!(summary_for_live_after_deleted("3.189.0"), "");
    }
}
