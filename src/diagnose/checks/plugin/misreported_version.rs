//! `plugin-misreports-version`: a cached binary reports a different version from the one in its
//! cache entry's name.

use crate::core::{Severity, Version};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::plugin_steps;
use crate::diagnose::checks::shared::version_warning::{self, UnreproducedPluginVersionWarning};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::VersionWarning;
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};

const HARMLESS_WARNING_NOTE: &str = "A plugin that is built without its version number cannot \
    report it. The correct code still runs, so Pulumi's version warning is harmless.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = context.check_each_selected_plugin_copy(check_cached_binary_version);
    for warning in version_warning::find_unexplained_version_warnings(context) {
        findings.extend(check_logged_version_warning(context, &warning));
    }
    findings
}

fn check_cached_binary_version(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let request = &plugin.request;
    let (_, cached_version) = selected_copy.cache_entry_name_and_version.as_ref()?;
    let reported_version = selected_copy.binary.version.get()?.as_ref();
    if reported_version == Some(cached_version)
        || !selected_copy.can_start_on(context.plugin_lookup_context.platform)
        || request.is_from_git()
    {
        return None;
    }
    let real_version = reported_version.filter(|version| !version.is_placeholder());
    let is_older =
        real_version.zip(request.version.as_ref()).is_some_and(|(found, wanted)| found < wanted);
    let severity = if is_older { Severity::Error } else { Severity::Warning };
    let message = version_mismatch_message(&request.name, cached_version, reported_version);
    let finding = (context.finding_for_selected_plugin_copy(
        plugin,
        Code::PluginMisreportsVersion,
        severity,
        message,
    ))
    .with_log_quotes(version_warning::find_version_warning_for_plugin_copy(
        context,
        plugin,
        selected_copy,
    ))
    .with_evidence_sentences(real_version.is_none().then_some(HARMLESS_WARNING_NOTE))
    .with_fix_steps(steps_to_fix_misreported_version(
        request,
        cached_version,
        real_version.is_none(),
    ));
    Some(finding)
}

fn check_logged_version_warning(
    context: &CheckContext,
    unexplained: &UnreproducedPluginVersionWarning,
) -> Option<Finding> {
    let VersionWarning { plugin, wanted, found } = unexplained.warning.event;
    let message = version_mismatch_message(plugin, wanted, found.as_ref());
    let request = PluginLookupRequest::new_needed_regardless_of_state(Kind::Resource, plugin, None);
    let finding =
        Finding::from_log(Code::PluginMisreportsVersion, unexplained.warning.quote, message)
            .with_severity(if unexplained.reports_placeholder_version {
                Severity::Warning
            } else {
                Severity::Error
            })
            .with_confidence(unexplained.confidence_that_version_is_misreported?)
            .with_plugin(&**plugin)
            .with_expected_version(wanted)
            .with_version_reported_by_plugin(found.as_ref())
            .with_evidence_sentences(
                unexplained.reports_placeholder_version.then_some(HARMLESS_WARNING_NOTE),
            )
            .with_fix_steps(steps_to_fix_misreported_version(
                &request,
                wanted,
                unexplained.reports_placeholder_version,
            ))
            .with_follow_up_question(unexplained.question_to_find_cause(context));
    Some(finding)
}

fn version_mismatch_message(
    name: &str,
    cached_version: &Version,
    reported_version: Option<&Version>,
) -> String {
    match reported_version {
        Some(reported_version) => {
            format!(
                "The binary cached as {name} {cached_version} reports version {reported_version}"
            )
        }
        None => format!("The binary cached as {name} {cached_version} does not report a version"),
    }
}

fn steps_to_fix_misreported_version(
    request: &PluginLookupRequest,
    cached_version: &Version,
    is_placeholder: bool,
) -> [Step; 2] {
    let reinstall = plugin_steps::reinstall_plugin_step(request, Some(cached_version.clone()));
    if is_placeholder {
        let text =
            "If you built or copied the binary yourself, install the published build of the \
             plugin instead."
                .into();
        [
            Step::text_only(
                "Switch to a plugin version that reports its version number, or ignore the \
                 warning.",
            ),
            Step { text, ..reinstall },
        ]
    } else {
        let text = "If reinstalling does not help, the published file or your mirror's copy is \
            mislabeled. Use another version or mirror.";
        [reinstall, Step::text_only(text)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, binary_with_reported_version};

    fn summary_when_binary_reports(version: &str) -> String {
        Scenario::with_installed_binary(binary_with_reported_version(version))
            .finding_summary(check)
    }

    #[test]
    fn an_older_binary_is_an_error_and_a_placeholder_a_warning() {
        assert_eq!(summary_when_binary_reports("2.1.0"), "error plugin-misreports-version");
        assert_eq!(summary_when_binary_reports("0.0.1"), "warning plugin-misreports-version");
    }

    #[test]
    fn a_matching_version_is_not_reported() {
        assert_eq!(summary_when_binary_reports("2.4.0"), "");
    }
}
