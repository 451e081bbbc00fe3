//! `version-not-allowed`: a provider version in a stack or an SDK is outside the range that
//! `stackscan.toml` requires.

use crate::core::{Severity, Version};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::VersionRequirement;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, requirement) in context.version_requirements.iter().enumerate() {
        let package = &*requirement.allowed.package;
        let is_outside_range =
            |version: &Version| requirement.allowed.allows(Some(version)) == Some(false);
        for (id, stack) in context.stacks_with_ids() {
            let target = context.target_version(stack, package);
            for provider in stack.providers_of_package(package) {
                let version = target.cloned().or_else(|| provider.version_from_inputs_or_name());
                let Some(version) = version.filter(is_outside_range) else { continue };
                let finding = out_of_range_finding(
                    requirement,
                    if target.is_some() { "The target " } else { "" },
                    &version,
                );
                findings.push(
                    (finding.with_cause_id((index, &version)).with_stacks([id]))
                        .with_resources(Some(&provider.urn).filter(|urn| !urn.is_empty())),
                );
            }
        }
        // Do not check the SDK's version if the user specified a target version for the package,
        // because the upgrade will replace that SDK.
        if context.upgrade_overrides_sdk_version(package) {
            continue;
        }
        let sdks = context.project_sdks().iter();
        for sdk in sdks.filter(|it| it.package == package && is_outside_range(&it.package_version))
        {
            let finding =
                out_of_range_finding(requirement, "The program's SDK for ", &sdk.package_version);
            findings.push(
                finding.with_cause_id((index, &sdk.package_version, "sdk")).with_paths([&sdk.file]),
            );
        }
    }
    findings
}

fn out_of_range_finding(
    VersionRequirement { allowed, reason }: &VersionRequirement,
    message_prefix: &str,
    version: &Version,
) -> Finding {
    let (package, range) = (&*allowed.package, allowed.range_text());
    let message =
        format!("{message_prefix}{package} {version} is outside the required range {range}");
    Finding::new(Code::VersionNotAllowed, Severity::Error, message)
        .with_plugin(package)
        .with_actual_version(version)
        .with_evidence(format!("Reason given in `stackscan.toml`: {reason}"))
        .with_fix_step(format!(
            "Choose a version of {package} in that range, and check the change with `stackscan \
             upgrade`."
        ))
        .with_fix_step(
            "Then change the SDK to that version and run a preview. The stack's next update \
             records the new version in the state.",
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn state_sdk_and_target_versions_must_each_be_in_the_range() {
        let error = "error version-not-allowed";
        let at = |version| {
            Scenario::with_pinned_version(version).require_version_range("acme", ">=2.0.0 <3.0.0")
        };
        assert_eq!(at("1.9.0").finding_summary(check), error);
        assert_eq!(at("2.0.0").sdk("acme", "3.0.0").finding_summary(check), error);
        assert_eq!(at("2.0.0").upgrade_to("acme@3.0.0").finding_summary(check), error);
    }

    #[test]
    fn allowed_versions_allowed_targets_and_other_packages_are_not_reported() {
        let at = |version| {
            Scenario::with_pinned_version(version).require_version_range("acme", ">=2.0.0")
        };
        assert_eq!(
            at("2.0.0").require_version_range("other", ">=9.0.0").finding_summary(check),
            ""
        );
        assert_eq!(
            at("1.9.0").sdk("acme", "1.9.0").upgrade_to("acme@2.1.0").finding_summary(check),
            ""
        );
    }
}
