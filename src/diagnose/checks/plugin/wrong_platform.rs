//! `plugin-wrong-platform`: a plugin binary was built for another OS, CPU or C library.

use crate::core::{Confidence, Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::plugin_steps;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{EventWithLogQuote, HasPluginName, WrongPlatform};
use crate::plugins::facts::BinaryDefect;
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};

const MISSING_C_LIBRARY_ADVICE: &str = "Run Pulumi in an image that has the C library the plugin \
    needs, or use a statically linked build of the plugin.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = context.check_each_selected_plugin_copy(check_binary_platform);
    for failure in context.log.events_of_type() {
        findings.push(wrong_platform_finding_from_log(context, failure));
    }
    findings
}

fn check_binary_platform(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let platform = context.plugin_lookup_context.platform;
    let request = &plugin.request;
    let new_finding = |severity, message| {
        context.finding_for_selected_plugin_copy(
            plugin,
            Code::PluginWrongPlatform,
            severity,
            message,
        )
    };
    if let Some(BinaryDefect::MissingLoader(loader)) = &selected_copy.binary.defect {
        let message = format!(
            "{request} needs the dynamic loader {loader}, which is missing on this machine"
        );
        let finding = new_finding(Severity::Error, message).with_evidence(
            "When the dynamic loader is missing, Pulumi's error says \
                `plugin not found`.",
        );
        return Some(finding.with_fix_step(MISSING_C_LIBRARY_ADVICE));
    }
    let built_for = &selected_copy.binary.built_for;
    if built_for.is_empty() || built_for.iter().any(|binary| platform.runs_natively(binary)) {
        return None;
    }
    let built = format!("{request} was built for {}", text::join_with_and(built_for));
    let finding = if selected_copy.supports_platform(platform) {
        new_finding(Severity::Warning, format!("{built}, and runs under emulation on {platform}"))
            .with_evidence(
                "An amd64 build of the CLI downloads amd64 plugins, so check the CLI's \
                 architecture too.",
            )
    } else {
        new_finding(Severity::Error, format!("{built}, and cannot run on {platform}"))
    };
    Some(finding.with_fix_steps(plugin_steps::steps_to_replace_selected_plugin_copy(
        context,
        plugin,
        selected_copy,
    )))
}

fn wrong_platform_finding_from_log(
    context: &CheckContext,
    failure: EventWithLogQuote<WrongPlatform>,
) -> Finding {
    let name = failure.plugin();
    let path = Some(failure.file.path());
    let message =
        format!("Pulumi cannot start {}: {}", name.unwrap_or("the plugin"), failure.means);
    let finding = Finding::from_log(Code::PluginWrongPlatform, failure.quote, message)
        .with_confidence(if failure.confirmation_question.is_some() {
            Confidence::Likely
        } else {
            Confidence::Certain
        })
        .with_plugin(name)
        .with_expected_version(failure.file.cache_directory_version.as_ref())
        .with_paths(&path)
        .with_cause_id(&path)
        .with_follow_up_question(failure.confirmation_question.as_ref());
    if failure.lacks_c_library {
        finding.with_fix_step(MISSING_C_LIBRARY_ADVICE)
    } else {
        finding.with_fix_steps(plugin_steps::steps_to_replace_plugin_named_in_log(
            context,
            Some(&failure.file),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, binary_with_reported_version};
    use crate::plugins::facts::PluginBinary;

    fn summary_on_apple_silicon(built_for: &str) -> String {
        let binary = PluginBinary {
            built_for: vec![built_for.parse().unwrap()],
            ..binary_with_reported_version("2.4.0")
        };
        Scenario::with_installed_binary(binary).platform("darwin-arm64").finding_summary(check)
    }

    #[test]
    fn another_os_is_an_error_and_emulation_a_warning() {
        assert_eq!(summary_on_apple_silicon("linux-arm64"), "error plugin-wrong-platform");
        assert_eq!(summary_on_apple_silicon("darwin-amd64"), "warning plugin-wrong-platform");
    }

    #[test]
    fn a_native_binary_is_fine() {
        assert_eq!(summary_on_apple_silicon("darwin-arm64"), "");
    }
}
