//! Removes each finding that is only a symptom of another finding, and merges known bugs with the
//! failures that they cause. No other module replaces one finding with another.

mod known_bug;

use std::collections::HashSet;

use crate::core::{Confidence, Severity, Version};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};

/// A rule that drops each finding that matches `is_symptom`, if another finding in the same
/// `required_plugin_match` matches `is_cause`.
struct RedundantFindingRule {
    is_cause: fn(&Finding) -> bool,
    is_symptom: fn(&Finding) -> bool,
    required_plugin_match: RequiredPluginMatch,
}

#[derive(Clone, Copy)]
enum RequiredPluginMatch {
    /// The rule applies only if the two findings (those matched by `is_cause` and `is_symptom`) are
    /// about the same plugin and the same required version.
    SamePluginAndVersion,
    SamePlugin,
    AnyTwoFindings,
}

const REDUNDANT_FINDING_RULES: [RedundantFindingRule; 11] = [
    // Do not suggest installing a missing plugin if that version cannot be downloaded.
    RedundantFindingRule {
        is_cause: |it| matches!(it.code, Code::VersionNotPublished | Code::NoBuildForPlatform),
        is_symptom: |it| it.code == Code::PluginMissing,
        required_plugin_match: RequiredPluginMatch::SamePluginAndVersion,
    },
    // Do not report a plugin as missing if the cause is an unusable cache entry. For example,
    // Pulumi does not load a cache entry that is a symbolic link.
    RedundantFindingRule {
        is_cause: |it| it.code == Code::PluginBroken,
        is_symptom: |it| it.code == Code::PluginMissing && !it.is_from_log(),
        required_plugin_match: RequiredPluginMatch::SamePluginAndVersion,
    },
    // The plugin is missing because its download failed.
    RedundantFindingRule {
        is_cause: |it| it.deduplication_role == DeduplicationRole::PossibleCauseOfHttpError,
        is_symptom: |it| it.code == Code::PluginMissing,
        required_plugin_match: RequiredPluginMatch::SamePlugin,
    },
    RedundantFindingRule {
        is_cause: |it| it.deduplication_role == DeduplicationRole::BlocksAllPluginDownloads,
        is_symptom: |it| it.code == Code::PluginMissing,
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
    // A release that is known to be withdrawn explains the HTTP error from the download server.
    RedundantFindingRule {
        is_cause: |it| {
            it.deduplication_role == DeduplicationRole::KnownBug
                && it.code == Code::VersionNotPublished
        },
        is_symptom: |it| it.deduplication_role == DeduplicationRole::PossibleCauseOfHttpError,
        required_plugin_match: RequiredPluginMatch::SamePluginAndVersion,
    },
    RedundantFindingRule {
        is_cause: |finding| {
            finding.deduplication_role == DeduplicationRole::ExplainsLanguageHostExit
                || finding.deduplication_role == DeduplicationRole::ReportedByLogRule
                    && finding.severity == Severity::Error
        },
        is_symptom: |it| it.deduplication_role == DeduplicationRole::GuessesWhyLanguageHostExited,
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
    // If the plugin panicked or was built for another platform, that explains why it exited. Drop
    // the guess that its file is corrupt.
    RedundantFindingRule {
        is_cause: |finding| {
            let panics =
                finding.code == Code::ProviderCrash && finding.confidence == Confidence::Certain;
            finding.deduplication_role == DeduplicationRole::NoSpecialRole
                && finding.is_from_log()
                && (panics || finding.code == Code::PluginWrongPlatform)
        },
        is_symptom: |it| {
            matches!(
                it.deduplication_role,
                DeduplicationRole::GuessesWhyPluginExited
                    | DeduplicationRole::GuessesWhyLanguageHostExited
            )
        },
        required_plugin_match: RequiredPluginMatch::SamePlugin,
    },
    RedundantFindingRule {
        is_cause: |it| {
            is_likely_cause_of_fatal_error(it)
                && it.deduplication_role != DeduplicationRole::FallbackExplanation
        },
        is_symptom: |it| it.deduplication_role == DeduplicationRole::FallbackExplanation,
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
    // Do not blame the cloud or the program if a Pulumi problem explains the failure.
    RedundantFindingRule {
        is_cause: is_likely_cause_of_fatal_error,
        is_symptom: |it| it.code == Code::NotPulumi,
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
    RedundantFindingRule {
        is_cause: |finding| {
            finding.explains_fatal_error
                && finding.deduplication_role != DeduplicationRole::FallbackExplanation
                && finding.code != Code::HarmlessMessage
        },
        is_symptom: |it| {
            it.code == Code::NotPulumi
                && it.deduplication_role == DeduplicationRole::FallbackExplanation
        },
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
    // Some CLI versions have a known bug that reports a provider crash when none happened. If the
    // log shows that bug, drop the `provider-crash` finding.
    RedundantFindingRule {
        is_cause: |it| {
            it.deduplication_role
                == DeduplicationRole::KnownBugInLog { causes_false_crash_reports: true }
        },
        is_symptom: |finding| {
            finding.code == Code::ProviderCrash
                && !matches!(finding.deduplication_role, DeduplicationRole::KnownBugInLog { .. })
        },
        required_plugin_match: RequiredPluginMatch::AnyTwoFindings,
    },
];

fn is_likely_cause_of_fatal_error(finding: &Finding) -> bool {
    finding.explains_fatal_error
        && finding.severity == Severity::Error
        && finding.confidence >= Confidence::Likely
}

fn is_symptom_of(symptom: &Finding, cause: &Finding) -> bool {
    let is_about_other_plugin =
        symptom.plugin.is_some() && cause.plugin.is_some() && symptom.plugin != cause.plugin;
    let is_same_kind =
        symptom.code == cause.code && symptom.deduplication_role == cause.deduplication_role;
    symptom.is_from_log()
        && cause.symptom_finding_codes.contains(&symptom.code)
        && !is_about_other_plugin
        && !is_same_kind
        && !matches!(symptom.deduplication_role, DeduplicationRole::KnownBugInLog { .. })
}

/// Drops each finding that is only a symptom of another finding (its cause). Each rule is applied
/// to the original list, so the order of the rules does not matter.
///
/// If a dropped finding had `explains_fatal_error` set, the flag is also set on its cause.
pub fn drop_symptom_findings(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut is_dropped = vec![false; findings.len()];
    let mut inherits_fatal_error = is_dropped.clone();
    for RedundantFindingRule { is_cause, is_symptom, required_plugin_match: scope } in
        REDUNDANT_FINDING_RULES
    {
        let causes = || findings.iter().enumerate().filter(|(_, it)| is_cause(it));
        let groups_with_cause: HashSet<_> =
            causes().map(|(_, finding)| scope.grouping_key(finding)).collect();
        let mut groups_with_fatal_error = HashSet::new();
        for (at, finding) in findings.iter().enumerate().filter(|(_, finding)| {
            is_symptom(finding) && groups_with_cause.contains(&scope.grouping_key(finding))
        }) {
            is_dropped[at] = true;
            groups_with_fatal_error
                .extend(finding.explains_fatal_error.then(|| scope.grouping_key(finding)));
        }
        causes().for_each(|(at, finding)| {
            inherits_fatal_error[at] |=
                groups_with_fatal_error.contains(&scope.grouping_key(finding))
        });
    }
    for (at, cause) in
        findings.iter().enumerate().filter(|(_, it)| !it.symptom_finding_codes.is_empty())
    {
        for (symptom_index, symptom) in
            findings.iter().enumerate().filter(|(_, it)| is_symptom_of(it, cause))
        {
            is_dropped[symptom_index] = true;
            inherits_fatal_error[at] |= symptom.explains_fatal_error;
        }
    }
    findings.iter_mut().zip(inherits_fatal_error).for_each(|(finding, inherits_fatal_error)| {
        finding.explains_fatal_error |= inherits_fatal_error
    });
    let mut is_dropped = is_dropped.into_iter();
    findings.retain(|_| is_dropped.next() == Some(false));
    known_bug::merge_bug_and_failure_findings(findings)
}

impl RequiredPluginMatch {
    fn grouping_key(self, finding: &Finding) -> (Option<&str>, Option<&Version>) {
        match self {
            Self::SamePluginAndVersion => {
                (finding.plugin.as_deref(), finding.expected_version.as_ref())
            }
            Self::SamePlugin => (finding.plugin.as_deref(), None),
            Self::AnyTwoFindings => (None, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::checks::scenario::{Scenario, State};

    const PLUGIN_NOT_FOUND_LINE: &str = "no resource plugin 'acme-v2.4.0' found in the workspace\n";
    const PLUGIN_EXITED_LINE: &str =
        "could not read plugin [/opt/pulumi-resource-acme] stdout: EOF\n";
    const HOST_EXITED_LINE: &str =
        "could not read plugin [/opt/pulumi-language-nodejs] stdout: EOF\n";

    fn summary_of_log(first: &str, second: &str) -> String {
        Scenario::from_log(&format!("{first}{second}")).run_all_checks_and_summarize()
    }

    #[test]
    fn a_failed_download_replaces_plugin_missing_for_the_same_plugin() {
        let failed = |name| {
            format!(
                "503 HTTP error fetching plugin from \
                 https://example.com/pulumi-resource-{name}-v2.4.0-linux-amd64.tar.gz"
            )
        };
        assert_eq!(
            summary_of_log(PLUGIN_NOT_FOUND_LINE, &failed("acme")),
            "error download-blocked"
        );
        assert!(summary_of_log(PLUGIN_NOT_FOUND_LINE, &failed("other")).contains("plugin-missing"));
        assert_eq!(
            summary_of_log(PLUGIN_NOT_FOUND_LINE, "GitHub rate limit exceeded"),
            "error github-api-refused"
        );
    }

    #[test]
    fn a_withdrawn_release_is_not_also_reported_as_missing() {
        let stack = Scenario::new().stack(State::with_pinned_provider("tls", "4.7.0"));
        assert_eq!(stack.run_all_checks_and_summarize(), "error version-not-published");
    }

    #[test]
    fn a_known_exit_reason_replaces_a_guess() {
        assert_eq!(summary_of_log(PLUGIN_EXITED_LINE, ""), "error plugin-broken");
        assert_eq!(
            summary_of_log(PLUGIN_EXITED_LINE, "panic: runtime error: nil"),
            "error provider-crash"
        );
        assert_eq!(summary_of_log(HOST_EXITED_LINE, ""), "error cli-too-old, error plugin-broken");
        let reason = "flag provided but not defined: -root";
        assert_eq!(summary_of_log(HOST_EXITED_LINE, reason), "error language-host-mismatch");
    }

    #[test]
    fn no_crash_is_reported_for_a_cli_version_that_reports_false_crashes() {
        let log = "Detected that /opt/pulumi-resource-acme exited prematurely.";
        assert_eq!(
            Scenario::from_log(log).cli("3.231.0").run_all_checks_and_summarize(),
            "warning known-bad-release"
        );
    }
}
