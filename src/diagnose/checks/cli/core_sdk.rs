//! `core-sdk-mismatch`: the core SDK is too old for a provider's SDK, or is installed in
//! conflicting versions.

use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::{Confidence, Severity, Version, text};
use crate::diagnose::advice::{Command, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{CoreSdk, CoreSdkIncompatible, EventWithLogQuote, SdkRuntime};
use crate::project::facts::{Project, Sdk};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(project) = context.project {
        let too_old =
            project.sdks.iter().filter_map(|sdk| check_minimum_core_sdk_version(project, sdk));

        findings.extend(
            too_old
                .chain(check_mixed_core_sdk_major_versions(project))
                .map(|it| it.with_stacks(context.project_stack_ids())),
        );
    }
    let mut mismatch_lines: Vec<_> = context.log.events_of_type::<CoreSdkIncompatible>().collect();
    mismatch_lines.sort_by_key(|line| line.wanted.is_none());
    for line in mismatch_lines {
        match findings.first_mut() {
            Some(finding) => finding.add_log_quote(line.quote),
            None => findings.push(core_sdk_finding_from_log(context, line)),
        }
    }
    findings
}

fn check_minimum_core_sdk_version(project: &Project, sdk: &Sdk) -> Option<Finding> {
    let found = sdk
        .core_sdk_requirement
        .as_ref()
        .map(|core| &core.found)
        .or(project.core_sdk_versions.last())?;
    let undeclared_requirement =
        KNOWN_PLUGINS.undeclared_core_sdk_requirements.iter().find(|entry| {
            Some(&entry.runtime) == project.runtime.as_ref()
                && entry.package == sdk.package
                && (&entry.first_package_version..=&entry.last_package_version)
                    .contains(&&sdk.package_version)
        });
    let needed = undeclared_requirement
        .map(|entry| &entry.min_core_sdk_version)
        .max(sdk.core_sdk_requirement.as_ref().map(|core| &core.min_version))?;
    if !found.is_older_than_release(needed) {
        return None;
    }
    let Sdk { package, package_version, .. } = sdk;
    let message = format!(
        "The {package} SDK {package_version} needs core SDK {needed} or later, but the program \
         uses {found}"
    );
    let finding = Finding::new(Code::CoreSdkMismatch, Severity::Error, message)
        .with_plugin(&*sdk.plugin)
        .with_cause_id((package, package_version, needed, found))
        .with_expected_version(needed)
        .with_actual_version(found)
        .with_paths([&sdk.file])
        .with_fix_steps([upgrade_core_sdk_step("the core SDK", Some(needed))])
        .with_reference_url(undeclared_requirement.map(|entry| &*entry.source));
    Some(finding)
}

fn check_mixed_core_sdk_major_versions(project: &Project) -> Option<Finding> {
    let core_versions = &project.core_sdk_versions;
    if core_versions.first()?.major() == core_versions.last()?.major() {
        return None;
    }
    let message = format!(
        "The program has versions {} of the core Pulumi SDK, but different major versions do not \
         work together",
        text::join_with_and(core_versions)
    );
    Some(
        Finding::new(Code::CoreSdkMismatch, Severity::Warning, message)
            .with_fix_steps([deduplicate_core_sdk_step()]),
    )
}

fn core_sdk_finding_from_log(
    context: &CheckContext,
    line: EventWithLogQuote<CoreSdkIncompatible>,
) -> Finding {
    let finding = Finding::from_log(Code::CoreSdkMismatch, line.quote, &line.means);
    if line.has_several_majors {
        return finding.with_fix_steps([deduplicate_core_sdk_step()]);
    }
    let name = match line.runtime {
        Some(SdkRuntime::Nodejs) => "the core SDK, `@pulumi/pulumi`,",
        Some(SdkRuntime::Python) => "the core SDK, `pulumi`,",
        None => "the core SDK",
    };
    let oldest = context.log.events_of_type::<CoreSdk>().map(|core| &core.event.found).min();
    finding
        .with_confidence(Confidence::Likely)
        .with_expected_version(line.wanted.as_ref())
        .with_actual_version(line.found.as_ref().or(oldest))
        .with_fix_steps([upgrade_core_sdk_step(name, line.wanted.as_ref())])
        .with_fix_step(
            "If the core SDK is already the latest version, upgrade or regenerate the provider \
             SDK shown in the stack trace.",
        )
}

fn upgrade_core_sdk_step(name: &str, needed: Option<&Version>) -> Step {
    let to = needed.map(|needed| format!(" to {needed} or later")).unwrap_or_default();
    let text = format!("Upgrade {name}{to} with the project's package manager.");
    Step::with_command(text, Command::UpgradeCoreSdk(needed.cloned()))
}

fn deduplicate_core_sdk_step() -> Step {
    Step::with_command(
        "Find the package that depends on the older core SDK, and upgrade that package.",
        Command::ListCoreSdks,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, version};
    use crate::project::facts::PulumiSdkVersionRequirement;

    fn summary_with_core_sdk(found: &str) -> String {
        let core =
            PulumiSdkVersionRequirement { min_version: version("3.142.0"), found: version(found) };
        let program = Scenario::new().sdk("acme", "2.4.0");
        program
            .project(|project| project.sdks[0].core_sdk_requirement = Some(core))
            .finding_summary(check)
    }

    #[test]
    fn core_sdk_below_the_minimum_version_is_an_error() {
        assert_eq!(summary_with_core_sdk("3.100.0"), "error core-sdk-mismatch");
    }

    #[test]
    fn prerelease_of_the_minimum_version_is_accepted() {
        assert_eq!(summary_with_core_sdk("3.142.0-alpha.1"), "");
    }
}
