//! Explains a provider error in a log by matching it against the known breaking changes in the
//! provider's major versions.

use crate::core::redact::normalize_property_name;
use crate::core::{Confidence, ErrorOrigin, Version, urn};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps::DOWNGRADE_CAUTION;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::FatalError;
use crate::state::facts::{InputMismatchKind, SchemaMismatchKind};
use crate::upgrade::knowledge::majors;
use crate::upgrade::knowledge::sdk_changes::{self, SdkChangeList};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let finding = |error: &FatalError| {
        if error.error_origin != Some(ErrorOrigin::Provider) {
            return None;
        }
        let package = error.provider.as_deref()?;
        let versions = context.log.versions_of_plugin(package);
        let newest = versions.iter().max();
        let mut change_lists =
            sdk_changes::sdk_change_lists_for_package(package).filter(|change_list| {
                newest.is_none_or(|newest| newest.major() >= change_list.new_sdk_version.major())
            });
        let breaking_change = change_lists
            .find_map(|change_list| check_known_breaking_change(context, error, change_list));
        let finding =
            breaking_change.or_else(|| check_missed_migration_step(error, package, &versions))?;
        Some(
            finding
                .with_plugin(package)
                .with_actual_version(newest)
                .with_confidence(Confidence::Likely),
        )
    };
    context.log.fatal_errors.iter().filter_map(finding).collect()
}

/// Returns a finding if the error is about a resource type or input that `change_list` lists as
/// removed, renamed or changed.
fn check_known_breaking_change(
    context: &CheckContext,
    error: &FatalError,
    change_list: &SdkChangeList,
) -> Option<Finding> {
    let log = context.log;
    let quote = error.to_log_quote();
    let words = || quote.text.split(|c: char| !c.is_alphanumeric() && !"_:/-".contains(c));
    let type_in_message = || {
        words().find(|it| {
            it.matches(':').count() == 2 && urn::package_of_type(it) == change_list.package
        })
    };
    let token = error.resource_type.as_deref().or_else(type_in_message)?;
    let is_mentioned = |property: &str| {
        let last = property.rsplit('.').next().map(normalize_property_name);
        words().any(|word| Some(normalize_property_name(word.trim_matches(':'))) == last)
    };
    let is_type_missing = log.first_match_of_rule("type-gone").is_some();
    let is_input_rejected = log.first_match_of_rule("input-refused").is_some();
    let package = change_list.package;
    let major = change_list.new_sdk_version.major();
    let finding =
        |code, what: String| Finding::from_log(code, &quote, format!("{package} {major} {what}"));
    let go_back = format!(
        "Or go back to {package} {} until you can change the program. {DOWNGRADE_CAUTION}",
        major - 1
    );
    change_list.changes_for_type_in_log(token).find_map(|change| {
        Some(match &change.kind {
            SchemaMismatchKind::TypeRenamed { to } if is_type_missing => {
                finding(Code::ResourceTypeRenamed, format!("renamed {token} to {to}"))
                    .with_fix_step(format!(
                        "Use {to} in the program. The new type has an alias for the old one, so \
                         leave the resource in the state."
                    ))
                    .with_fix_steps([Step::with_stack_action(
                        "Check that a preview does not replace or delete anything.",
                        StackAction::Preview,
                    )])
                    .with_fix_step(
                        "Run one update without a refresh, to store the new type in the state. \
                         After that update, `refresh` works again.",
                    )
            }
            SchemaMismatchKind::TypeRemoved if is_type_missing => finding(
                Code::ResourceTypeRemoved,
                format!("removed {token}"),
            )
            .with_fix_step(format!(
                "Go back to {package} {}. {DOWNGRADE_CAUTION} Before you upgrade again, move \
                 the affected resources to the type that the migration guide specifies.",
                major - 1
            )),
            SchemaMismatchKind::InputMismatch { property, problem, .. }
                if is_input_rejected && is_mentioned(property) =>
            {
                let what = match problem {
                    InputMismatchKind::RequiredButMissing => "requires",
                    InputMismatchKind::WrongValueShape { .. } => "changed the type of",
                    InputMismatchKind::Removed | InputMismatchKind::Deprecated => "removed",
                };
                finding(Code::InputIncompatible, format!("{what} `{property}` of {token}"))
                    .with_fix_step(format!(
                        "Change `{property}` in the program as the migration guide for {package} \
                         {major} describes."
                    ))
                    .with_alternative_fix(&go_back)
            }
            _ => return None,
        })
    })
}

/// Returns a finding if the log mentions two major versions of the package, and upgrading from one
/// to the other needs a migration step.
fn check_missed_migration_step(
    error: &FatalError,
    package: &str,
    versions: &[Version],
) -> Option<Finding> {
    let from = versions.iter().min()?;
    let to = versions.iter().max()?;
    let major = majors::major_versions_of_package(package)
        .iter()
        .rfind(|it| it.is_crossed_by_upgrade(from, to) && it.needs_migration)?;
    let message = format!(
        "Upgrading to {package} {} needs a migration step, or the provider may misread resources \
         in the state",
        major.major_number
    );
    let check = StackAction::CheckUpgrade { package: package.into(), version: to.clone() };
    let finding = Finding::from_log(Code::MajorUpgrade, &error.to_log_quote(), message)
        .with_role(DeduplicationRole::FallbackExplanation)
        .with_evidence(format!("The log mentions both {package} {from} and {to}."))
        .with_fix_steps([Step::with_stack_action("Check what else the upgrade changes.", check)])
        .with_fix_steps(major.advice_for_first_pulumi_up.iter().map(Step::text_only))
        .with_follow_up_question(Some(format!(
            "Did the first update with {package} {} include the required migration step?",
            major.major_number
        )))
        .with_reference_url(&*major.migration_guide_url);
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    const NOT_FOUND: &str = "azure-native:network:RecordSet (www):\n  error: Resource type \
         azure-native:network:RecordSet not found";
    const UNKNOWN_ERROR: &str = "aws:ec2:Route (a):\n  error: it is odd: provider=aws@7.5.0";

    #[test]
    fn a_recorded_change_explains_the_error() {
        let summary = |log: &str| Scenario::from_log(log).finding_summary(check);
        assert_eq!(summary(NOT_FOUND), "error resource-type-renamed");
        assert_eq!(summary(&format!("@pulumi/aws 6.1.0\n{UNKNOWN_ERROR}")), "error major-upgrade");
    }

    #[test]
    fn an_upgrade_is_not_reported_without_evidence() {
        let denied = UNKNOWN_ERROR.replace("it is odd", "api error AccessDenied");
        for log in [
            UNKNOWN_ERROR.into(),
            format!("@pulumi/azure-native 2.1.0\n{NOT_FOUND}"),
            format!("@pulumi/aws 6.1.0\n{denied}"),
            // gcp 8 has advice for the first update, but needs no migration.
            "@pulumi/gcp 7.1.0\ngcp:compute:Disk (a):\n  error: it is odd: provider=gcp@8.5.0"
                .into(),
        ] {
            assert_eq!(Scenario::from_log(&log).finding_summary(check), "", "{log}");
        }
    }
}
