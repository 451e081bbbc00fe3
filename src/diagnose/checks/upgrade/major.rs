//! `major-upgrade`: a provider is upgraded to a new major version. Also reports breaking changes
//! from stackscan's hand-written notes on each major version.

use crate::core::{Severity, Version};
use crate::diagnose::advice::{Command, FixStepPurpose, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{cli_too_old, components};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{QueryMatchCertainty, StackState, StoredProvider};
use crate::upgrade::knowledge::majors::{self, BreakingChange, MajorVersion};
use crate::upgrade::knowledge::sdk_changes;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    if context.upgrade_plan.is_none() {
        return findings;
    }
    for (id, stack) in context.stacks_with_ids() {
        for (package, providers) in stack.providers_by_package() {
            let package_findings =
                check_package_upgrade(context, stack, package, &providers).into_iter();
            findings.extend(
                package_findings.map(|finding| finding.with_plugin(package).with_stacks([id])),
            );
        }
    }
    findings
}

fn check_package_upgrade(
    context: &CheckContext,
    stack: &StackState,
    package: &str,
    providers: &[&StoredProvider],
) -> Vec<Finding> {
    let versions: Vec<_> =
        providers.iter().filter_map(|it| it.version_from_inputs_or_name()).collect();
    let Some((from, to)) = versions.iter().min().zip(context.target_version(stack, package)) else {
        return Vec::new();
    };
    let crossed_majors: Vec<_> = majors::major_versions_of_package(package)
        .iter()
        .filter(|it| it.is_crossed_by_upgrade(from, to))
        .collect();
    let changes: Vec<_> = (crossed_majors.iter())
        .flat_map(|major| {
            major.changes.iter().filter_map(|change| check_breaking_change(stack, major, change))
        })
        .map(|finding| finding.with_expected_version(to))
        .collect();
    let changes = components::split_findings_by_component(stack, changes);
    let crossed_change_lists: Vec<_> = sdk_changes::sdk_change_lists_for_package(package)
        .filter(|it| it.applies_to_upgrade(Some(from), to))
        .collect();
    let needs_program_edits = !changes.is_empty()
        || stack
            .schema_mismatches
            .iter()
            .any(|mismatch| mismatch.package == package && !mismatch.kind.is_deprecation())
        || !context.has_checked_inputs_against_target_version(stack, package)
            && stack.affected_resources_by_query_id.iter().any(|(id, query_matches)| {
                crossed_change_lists.iter().any(|it| it.contains_change_with_id(id))
                    && query_matches.iter().any(|it| it.certainty == QueryMatchCertainty::Yes)
            });
    // If some of the stack's providers are already at the target version, report the upgrade only
    // if a resource still needs a change in the program.
    if from.major() >= to.major() || versions.contains(to) && !needs_program_edits {
        return Vec::new();
    }
    let cli_findings =
        crossed_majors.iter().filter_map(|major| check_cli_supports_provider_major(context, major));
    let mut overview = major_upgrade_overview_finding(package, from, to, &crossed_majors);
    if !needs_program_edits {
        overview = overview.with_severity(Severity::Note);
    }
    if stack.was_upgrade_conclusively_rehearsed(package) {
        overview = overview.with_evidence(
            "All of this provider's resources in the state were tested with the target version by \
             `--rehearse`. Any problems are reported as separate findings.",
        );
    } else if !context.has_checked_inputs_against_target_version(stack, package) {
        let file = Command::schema_file_name(package, to);
        overview = overview.with_fix_command(
            format!(
                "To check every input in the state, add `--rehearse`, or get the schema and add \
                 `--schema {package}={file}`."
            ),
            Command::SaveProviderSchema { package: package.into(), version: to.clone() },
        );
    }
    [overview].into_iter().chain(changes).chain(cli_findings).collect()
}

fn major_upgrade_overview_finding(
    package: &str,
    from: &Version,
    to: &Version,
    crossed_majors: &[&MajorVersion],
) -> Finding {
    let message =
        format!("{package} is upgraded from major version {} to {}", from.major(), to.major());
    let mut finding = Finding::new(Code::MajorUpgrade, Severity::Warning, message)
        .with_cause_id((from.major(), to.major()))
        .with_expected_version(to)
        .with_actual_version(from)
        .with_reference_url(crossed_majors.last().map(|major| &*major.migration_guide_url));
    if to.major() - from.major() > 1 {
        finding = finding.with_fix_step(format!(
            "Upgrade {package} one major version at a time, and run an update after each one."
        ));
    }
    let migration_steps = crossed_majors.iter().flat_map(|major| &major.advice_for_first_pulumi_up);
    finding.steps_to_finish_upgrade = migration_steps.clone().cloned().collect();
    finding
        .with_fix_steps(
            crossed_majors
                .iter()
                .flat_map(|major| &major.advice_before_upgrade)
                .map(Step::text_only),
        )
        .with_fix_step(format!(
            "Read {package}'s migration guide, and run `pulumi preview` before the update."
        ))
        .with_fix_steps(
            migration_steps
                .map(|text| Step::text_only(text).with_purpose(FixStepPurpose::UpdateStack)),
        )
}

fn check_cli_supports_provider_major(
    context: &CheckContext,
    major: &MajorVersion,
) -> Option<Finding> {
    let (cli, needed) = (context.cli.known_version()?, major.needs_cli.as_ref()?);
    let MajorVersion { package, major_number: to, .. } = major;
    let message = format!(
        "The first update with {package} {to} needs Pulumi {needed} or later, \
        but the CLI is {cli}"
    );
    let finding =
        cli_too_old::cli_too_old_finding(context, Severity::Warning, Some(needed), message);
    cli.is_older_than_release(needed)
        .then(|| finding.with_cause_id(to).with_reference_url(&*major.migration_guide_url))
}

fn check_breaking_change(
    stack: &StackState,
    major: &MajorVersion,
    change: &BreakingChange,
) -> Option<Finding> {
    let is_on_older_major = |index: usize| {
        let provider = stack.providers.get(index).filter(|it| it.package == major.package);
        provider
            .and_then(StoredProvider::version_from_inputs_or_name)
            .is_none_or(|it| it.major() < major.major_number)
    };
    let resources: Vec<_> = (stack.affected_resources_by_query_id.get(&change.id)?.iter())
        .filter(|it| {
            it.certainty == QueryMatchCertainty::Yes
                && it.provider_index.is_none_or(is_on_older_major)
        })
        .map(|it| &it.urn)
        .collect();
    if resources.is_empty() {
        return None;
    }
    let description = match change.state.types.first() {
        Some(token) if change.code == Code::InputIncompatible && !token.contains('*') => {
            format!("{} in {token}", change.description)
        }
        _ => change.description.clone(),
    };
    let (severity, fix) = match change.code {
        Code::ResourceTypeRemoved => (
            Severity::Error,
            "Stay on the old version until the stack no longer has the affected resources",
        ),
        _ => (Severity::Warning, "Edit the program"),
    };
    let message = format!("With {} {}, {description}", major.package, major.major_number);
    let finding = Finding::new(change.code, change.severity.unwrap_or(severity), message)
        .with_cause_id(&change.id)
        .with_resources(resources)
        .with_fix_step(format!("{fix}: {description}."))
        .with_reference_url(&*major.migration_guide_url);
    Some(finding)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    fn summary_for_bucket_upgrade(target: &str) -> String {
        let bucket = json!({"type": "aws:s3/bucket:Bucket", "inputs": {"loggings": [{"a": 1}]}});
        let state = State::empty().provider("aws", "6.0.0").named_queue("logs", &bucket);
        Scenario::new().stack(state).upgrade_to(target).finding_summary(check)
    }

    #[test]
    fn a_major_upgrade_that_needs_edits_is_a_warning() {
        assert_eq!(
            summary_for_bucket_upgrade("aws@7.0.0"),
            "warning major-upgrade, warning input-incompatible"
        );
    }

    #[test]
    fn a_major_upgrade_without_known_edits_is_a_note_that_links_the_guide() {
        let moved = |package: &str, from, to: &str| {
            let scenario = Scenario::new().stack(State::with_pinned_provider(package, from));
            let finding = scenario.upgrade_to(&format!("{package}@{to}")).expect_one_finding(check);
            (finding.severity, finding.reference_url.is_some())
        };
        assert_eq!(moved("aws", "5.0.0", "7.2.0"), (Severity::Note, true));
        assert_eq!(moved("acme", "2.0.0", "3.0.0"), (Severity::Note, false));
    }

    #[test]
    fn a_minor_upgrade_is_fine() {
        assert_eq!(summary_for_bucket_upgrade("aws@6.80.0"), "");
    }
}
