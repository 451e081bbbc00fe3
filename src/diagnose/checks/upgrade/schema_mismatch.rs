//! `resource-type-removed`, `resource-type-renamed` and `input-incompatible`. Compares the state
//! with the schema or SDK of the version being upgraded to. If neither is available, uses
//! stackscan's built-in lists of the changes in each major version.

use std::collections::HashSet;

use crate::core::urn::Urn;
use crate::core::{Confidence, Severity};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::components;
use crate::diagnose::checks::shared::fix_steps::STOP_IGNORING_CHANGES_ADVICE;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{
    InputMismatchKind, QueryMatchCertainty, SchemaMismatch, SchemaMismatchKind, StackState,
};
use crate::upgrade::knowledge::sdk_changes::{self, SdkChangeList};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    if context.upgrade_plan.is_none() {
        return findings;
    }
    for (id, stack) in context.stacks_with_ids() {
        let mut stack_findings = check_against_schema(context, stack);
        for (package, _) in stack.providers_by_package() {
            let Some(target_version) = context.target_version(stack, package) else { continue };
            if context.has_checked_inputs_against_target_version(stack, package) {
                continue;
            }
            let change_lists = sdk_changes::sdk_change_lists_for_package(package)
                .filter(|it| it.applies_to_upgrade(None, target_version));
            for change_list in change_lists {
                stack_findings.extend(
                    check_against_known_sdk_changes(stack, change_list)
                        .map(|it| it.with_plugin(package).with_expected_version(target_version)),
                );
            }
        }
        let stack_findings =
            stack_findings.into_iter().map(|finding| finding.with_stacks([id])).collect();
        findings.extend(components::split_findings_by_component(stack, stack_findings));
    }
    findings
}

fn check_against_schema(context: &CheckContext, stack: &StackState) -> Vec<Finding> {
    let upgraded_packages: HashSet<_> = (stack.all_providers())
        .filter(|it| it.package_version.as_ref() != context.target_version(stack, &it.package))
        .map(|it| &it.package)
        .collect();
    let mut stack_findings = Vec::new();
    for SchemaMismatch { package, urn, type_token, kind } in &stack.schema_mismatches {
        let target_version = context.target_version(stack, package);
        // Skip packages that are already on the target version. A mismatch there is harmless,
        // because providers can store types and values that their own schemas do not describe.
        if target_version.is_none() || upgraded_packages.contains(package) {
            let finding = schema_mismatch_finding(type_token, kind)
                .with_plugin(&**package)
                .with_expected_version(target_version);
            let mut recorded_changes = sdk_changes::sdk_change_lists_for_package(package)
                .flat_map(|it| it.changes_for_type(type_token));
            let is_confirmed = recorded_changes.any(|change| change.kind == *kind);
            stack_findings.push(
                if is_confirmed { set_error_severity_if_type_removed(finding) } else { finding }
                    .with_resources([urn]),
            );
        }
    }
    stack_findings
}

fn check_against_known_sdk_changes(
    stack: &StackState,
    change_list: &'static SdkChangeList,
) -> impl Iterator<Item = Finding> {
    let matching = stack
        .affected_resources_by_query_id
        .iter()
        .filter(move |(id, _)| change_list.contains_change_with_id(id));
    let query_matches =
        matching.flat_map(|(id, query_matches)| query_matches.iter().map(move |it| (id, it)));
    query_matches
        .filter(|(_, query_match)| query_match.certainty == QueryMatchCertainty::Yes)
        .filter_map(move |(id, query_match)| {
            let provider = query_match.provider_index.and_then(|index| stack.providers.get(index));
            let pinned = provider.and_then(|it| it.version_from_inputs_or_name());
            let token = Urn::parse(&query_match.urn)?.type_without_parents();
            let change =
                change_list.changes_for_type(token).iter().find(|change| change.id == *id)?;
            let SdkChangeList { package, old_sdk_version: from, new_sdk_version: to, .. } =
                change_list;
            let finding =
                set_error_severity_if_type_removed(schema_mismatch_finding(token, &change.kind))
                    .with_evidence(format!(
                        "The change was made between versions {from} and {to} of the {package} SDK."
                    ))
                    .with_resources([&query_match.urn]);
            change_list.applies_to_upgrade(pinned.as_ref(), to).then_some(finding)
        })
}

/// Raises a `resource-type-removed` finding to an error. Use this only if the built-in list of SDK
/// changes confirms the removal, because a schema can omit a type that still works.
fn set_error_severity_if_type_removed(finding: Finding) -> Finding {
    if finding.code == Code::ResourceTypeRemoved {
        finding.with_severity(Severity::Error)
    } else {
        finding
    }
}

fn schema_mismatch_finding(token: &str, kind: &SchemaMismatchKind) -> Finding {
    let type_finding = match kind {
        SchemaMismatchKind::TypeRemoved => {
            let message = format!("The target version does not have the resource type {token}");
            Finding::new(Code::ResourceTypeRemoved, Severity::Warning, message)
                .with_confidence(Confidence::Likely)
                .with_fix_step(format!(
                    "Stay on the old version until each {token} has been migrated to its \
                     replacement type (using an alias or an import) or is no longer in the \
                     stack."
                ))
        }
        SchemaMismatchKind::TypeRenamed { to } => {
            let message = format!("The target version renames {token} to {to}");
            Finding::new(Code::ResourceTypeRenamed, Severity::Warning, message).with_fix_step(
                format!(
                    "Use {to} in the program. The provider declares an alias for the old type, so \
                     the rename alone replaces nothing. Changed inputs still can, so run a \
                     preview first."
                ),
            )
        }
        SchemaMismatchKind::TypeDeprecated => deprecation_finding(token),
        SchemaMismatchKind::InputMismatch { property, problem, is_in_ignore_changes: ignored } => {
            return incompatible_input_finding(token, property, *problem, *ignored)
                .with_cause_id((token, property, problem));
        }
    };
    type_finding.with_cause_id(token)
}

fn deprecation_finding(what: &str) -> Finding {
    Finding::new(
        Code::MajorUpgrade,
        Severity::Note,
        format!("The target version deprecates {what}"),
    )
}

fn incompatible_input_finding(
    token: &str,
    property: &str,
    problem: InputMismatchKind,
    is_ignored: bool,
) -> Finding {
    let input = format!("`{property}` of {token}");
    let message = match problem {
        InputMismatchKind::Deprecated => return deprecation_finding(&input),
        InputMismatchKind::Removed => format!("{input} does not exist in the target version"),
        InputMismatchKind::RequiredButMissing => {
            format!("{input} is required by the target version but is not set")
        }
        InputMismatchKind::WrongValueShape { actual: stored, expected } => {
            format!("{input} is stored as {stored}, but the target version expects {expected}")
        }
    };
    let edit = match problem {
        InputMismatchKind::RequiredButMissing => format!("set `{property}` on"),
        InputMismatchKind::WrongValueShape { expected, .. } => {
            format!("make `{property}` {expected} in")
        }
        InputMismatchKind::Removed | InputMismatchKind::Deprecated => {
            format!("replace or remove `{property}` in")
        }
    };
    let finding = Finding::new(Code::InputIncompatible, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_fix_step(format!("In the program, {edit} each {token}."));
    if !is_ignored {
        return finding;
    }
    finding.with_fix_step(format!(
        "The property is in `ignoreChanges`, so {STOP_IGNORING_CHANGES_ADVICE}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};

    fn summary_for_removed_type(target: &str) -> String {
        let mut stack = State::with_pinned_provider("acme", "2.4.0").read();
        stack.schema_mismatches.push(SchemaMismatch {
            package: "acme".into(),
            urn: urn("a"),
            type_token: "acme:index:Queue".into(),
            kind: SchemaMismatchKind::TypeRemoved,
        });
        Scenario::new().stack(stack).upgrade_to(target).finding_summary(check)
    }

    #[test]
    fn a_type_missing_from_the_target_is_a_warning() {
        assert_eq!(summary_for_removed_type("acme@3.0.0"), "warning resource-type-removed");
    }

    #[test]
    fn a_child_of_a_packaged_component_asks_for_an_upgrade_of_that_package() {
        let first_fix_for_child_of = |parent: &str| {
            let component = serde_json::json!({"type": "kit:index:Net", "custom": false});
            let state = State::with_pinned_provider("acme", "2.4.0").provider("kit", "1.0.0");
            let mut stack = state.named_queue("net", &component).read();
            stack.schema_mismatches.push(SchemaMismatch {
                package: "acme".into(),
                urn: format!("urn:pulumi:dev::shop::{parent}$acme:index:Queue::a"),
                type_token: "acme:index:Queue".into(),
                kind: SchemaMismatchKind::TypeRemoved,
            });
            Scenario::new()
                .stack(stack)
                .upgrade_to("acme@3.0.0")
                .expect_one_finding(check)
                .fix
                .remove(0)
                .text
        };
        assert!(first_fix_for_child_of("my:index:App$kit:index:Net").starts_with("Upgrade kit "));
        assert!(first_fix_for_child_of("eks:index:Cluster").starts_with("Upgrade eks "));
        for own in ["my:index:App", "acme:index:Topic"] {
            assert!(!first_fix_for_child_of(own).starts_with("Upgrade"), "{own}");
        }
    }

    #[test]
    fn a_stack_that_is_on_the_target_already_is_fine() {
        assert_eq!(summary_for_removed_type("acme@2.4.0"), "");
    }
}
