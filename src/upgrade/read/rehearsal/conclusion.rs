//! Decides whether an upgrade would change one resource, from the `Check` and `Diff` responses of
//! the old and new plugin versions. Every change or failure that the new version returns is
//! reported. The result is inconclusive if `pulumi preview`, which has the real secrets, files and
//! credentials, might get a different response.

use crate::upgrade::facts::{
    InconclusiveReason, OldPluginAvailability, OldPluginComparison, PluginReportedChange,
    PluginResponse, PluginResponseKind, ResourceRehearsalResult,
};

/// An update, replacement or failure that a plugin returned for a resource or for a provider's
/// configuration, with the reason why it may be unreliable.
#[derive(Clone, PartialEq)]
pub struct PluginResponseWithCaveat {
    pub response: PluginResponse,
    /// Set if `response` may have been caused by a secret, file or setting that the plugin was not
    /// given. The reason is inferred from the plugin's message or the affected property.
    pub inconclusive_reason: Option<InconclusiveReason>,
}

impl From<PluginResponse> for PluginResponseWithCaveat {
    fn from(response: PluginResponse) -> Self {
        Self { response, inconclusive_reason: None }
    }
}

/// Everything that one plugin version reported when it was asked once to `Check` and `Diff` a
/// resource. The plugin gets placeholders instead of the resource's secrets and asset contents, and
/// each attempt with different placeholders has its own report.
#[derive(Clone, Default)]
pub struct CheckAndDiffReport {
    pub plugin_responses: Vec<PluginResponseWithCaveat>,
    pub has_secret_placeholder: bool,
    pub has_placeholder_for_file: bool,
}

impl CheckAndDiffReport {
    fn contains_response(&self, response: &PluginResponse) -> bool {
        self.plugin_responses.iter().any(|it| it.response.has_same_kind_and_property(response))
    }

    fn replaces_because_of_secret(&self) -> bool {
        let is_secret_replacement = |observation: &PluginResponseWithCaveat| {
            observation.response.kind == PluginResponseKind::ReplacesResource
                && observation.inconclusive_reason == Some(InconclusiveReason::SecretUnavailable)
        };
        self.plugin_responses.iter().any(is_secret_replacement)
    }

    /// Whether to also send the resource to the plugin version pinned in the state. Comparing the
    /// two versions shows whether a reported change or failure is caused by the upgrade, and
    /// whether they handle a secret differently.
    pub fn should_also_run_old_plugin(&self) -> bool {
        !self.plugin_responses.is_empty() || self.has_secret_placeholder
    }

    /// Whether the placeholder sent in place of a secret seems to have the wrong format. The
    /// placeholder is blamed if the old and new plugin versions both fail, because the old version
    /// accepted the real secret when the resource was deployed.
    pub fn both_versions_reject_placeholder(&self, old_report: &Self) -> bool {
        let is_shared_failure = |it: &PluginResponseWithCaveat| {
            it.response.kind.is_failure() && old_report.contains_response(&it.response)
        };
        self.has_secret_placeholder && self.plugin_responses.iter().any(is_shared_failure)
    }

    /// Whether to send the resource to the plugin again, with its secrets replaced by empty strings
    /// instead of placeholder text. If the plugin reports the same replacement or rejected input
    /// both times, that response does not depend on the secrets' values.
    pub fn should_retry_with_empty_secrets(&self) -> bool {
        self.has_secret_placeholder
            && self
                .plugin_responses
                .iter()
                .any(PluginResponseWithCaveat::is_about_non_secret_property)
    }
}

impl PluginResponseWithCaveat {
    fn is_about_non_secret_property(&self) -> bool {
        matches!(
            self.response.kind,
            PluginResponseKind::ReplacesResource | PluginResponseKind::RejectsInput
        ) && self.response.affected_property.is_some()
            && self.inconclusive_reason.is_none()
    }
}

/// Everything that the old and new plugin versions reported for one resource.
pub struct PluginResponsesForResource<'a> {
    pub urn: &'a str,
    pub has_ignore_changes_option: bool,
    pub new_plugin_report: CheckAndDiffReport,
    /// What the new plugin version reported when each secret was replaced with an empty string.
    pub report_with_empty_secrets: Option<CheckAndDiffReport>,
    pub old_plugin: &'a OldPluginAvailability,
    /// What the old plugin version (the one pinned in the state) reported. Both versions are sent
    /// the same placeholders for the resource's secrets and files.
    pub old_plugin_report: Option<CheckAndDiffReport>,
}

impl PluginResponsesForResource<'_> {
    pub fn changes_reported_by_new_plugin(&self) -> Vec<PluginReportedChange> {
        self.new_plugin_report
            .plugin_responses
            .iter()
            .map(|it| self.build_reported_change(it))
            .collect()
    }

    pub fn decide_whether_resource_changes(&self) -> ResourceRehearsalResult {
        let changes = self.changes_reported_by_new_plugin();
        let is_conclusive = |change: &PluginReportedChange| {
            use PluginResponseKind::*;
            let is_error = matches!(
                change.response.kind,
                ReplacesResource | DiffFailed | CrashesInDiff | UnknownType
            );
            is_error
                && change.inconclusive_reason.is_none()
                && change.old_plugin_comparison != OldPluginComparison::SameResponse
        };
        // Both plugin versions get placeholders instead of the real secrets. If a placeholder makes
        // the old version replace the resource, then the secret's value affects the diff. The new
        // version's response cannot be trusted in that case, because it may store the secret
        // differently. For example, only one of the versions may hash it.
        let handles_secret_differently = self
            .old_plugin_report
            .as_ref()
            .is_some_and(CheckAndDiffReport::replaces_because_of_secret);
        let uncertainty = (changes.iter().find_map(|it| it.inconclusive_reason))
            .or(handles_secret_differently.then_some(InconclusiveReason::SecretUnavailable));
        match uncertainty {
            Some(reason) if !changes.iter().any(is_conclusive) => {
                ResourceRehearsalResult::Inconclusive(reason, changes)
            }
            _ if changes.is_empty() => ResourceRehearsalResult::Unchanged,
            _ => ResourceRehearsalResult::Changed(changes),
        }
    }

    fn build_reported_change(
        &self,
        observation: &PluginResponseWithCaveat,
    ) -> PluginReportedChange {
        let response = observation.response.clone();
        let old_plugin_comparison = match (self.old_plugin, &self.old_plugin_report) {
            (OldPluginAvailability::NotUpgrading, _) => OldPluginComparison::NotUpgrading,
            (OldPluginAvailability::SameAsNewPlugin, _) => OldPluginComparison::SameResponse,
            (_, None) => OldPluginComparison::Unavailable,
            (_, Some(report)) if report.contains_response(&response) => {
                OldPluginComparison::SameResponse
            }
            (_, Some(_)) => OldPluginComparison::DifferentResponse,
        };
        let is_shared_failure = response.kind.is_failure()
            && old_plugin_comparison == OldPluginComparison::SameResponse;
        let inconclusive_reason = self
            .why_response_is_inconclusive(observation)
            .or(is_shared_failure.then_some(InconclusiveReason::FailsInBothVersions));
        PluginReportedChange {
            urn: self.urn.into(),
            response,
            old_plugin_comparison,
            inconclusive_reason,
            has_ignore_changes_option: self.has_ignore_changes_option,
        }
    }

    fn why_response_is_inconclusive(
        &self,
        observation: &PluginResponseWithCaveat,
    ) -> Option<InconclusiveReason> {
        let PluginResponseWithCaveat { response, inconclusive_reason } = observation;
        let is_general_check_failure = matches!(
            response.kind,
            PluginResponseKind::CrashesInCheck | PluginResponseKind::RejectsInput
        ) && response.affected_property.is_none();
        match response.kind {
            // These responses are reliable even if the plugin got placeholders instead of secrets
            // or files. Whether a type is unknown or a resource is tainted does not depend on input
            // values. An in-place update would not become a replacement if the real values were
            // sent.
            PluginResponseKind::UnknownType
            | PluginResponseKind::ReplacedBecauseTainted
            | PluginResponseKind::UpdatesInPlace => None,
            _ if inconclusive_reason.is_some() => *inconclusive_reason,
            _ if self.new_plugin_report.has_secret_placeholder
                && !self.is_independent_of_secret_values(observation) =>
            {
                Some(InconclusiveReason::SecretUnavailable)
            }
            // The plugin gets placeholder contents instead of the files in an asset or archive.
            // That can explain a `Check` failure, but not a `Diff` result, because `Diff` receives
            // only the file's stored hash.
            _ => (is_general_check_failure && self.new_plugin_report.has_placeholder_for_file)
                .then_some(InconclusiveReason::FileUnavailable),
        }
    }

    /// Whether the plugin would give this response whatever the real values of the resource's
    /// secrets are. This is tested by sending two different placeholders for the secrets and
    /// comparing the responses.
    ///
    /// A failure that mentions no property never counts, because the plugin may have been unable to
    /// parse either placeholder. A replacement does not count if the secret itself forced a
    /// replacement both times, because the plugin may then list unrelated properties too.
    fn is_independent_of_secret_values(&self, observation: &PluginResponseWithCaveat) -> bool {
        self.report_with_empty_secrets.as_ref().is_some_and(|with_empty_placeholders| {
            let is_forced_by_placeholder = observation.response.kind
                == PluginResponseKind::ReplacesResource
                && self.new_plugin_report.replaces_because_of_secret()
                && with_empty_placeholders.replaces_because_of_secret();
            observation.is_about_non_secret_property()
                && with_empty_placeholders.contains_response(&observation.response)
                && !is_forced_by_placeholder
        })
    }
}

#[cfg(test)]
mod tests {
    use PluginResponseKind::*;

    use super::*;

    /// Builds a report in which the `password` property is a secret.
    fn build_report(
        has_secret: bool,
        response: &[(PluginResponseKind, &str)],
    ) -> CheckAndDiffReport {
        let observation =
            |&(kind, property): &(PluginResponseKind, &str)| PluginResponseWithCaveat {
                response: PluginResponse {
                    affected_property: (!property.is_empty()).then(|| property.into()),
                    ..PluginResponse::new(kind)
                },
                inconclusive_reason: (property == "password")
                    .then_some(InconclusiveReason::SecretUnavailable),
            };
        let observations = response.iter().map(observation).collect();
        CheckAndDiffReport {
            plugin_responses: observations,
            has_secret_placeholder: has_secret,
            has_placeholder_for_file: false,
        }
    }

    /// Describes the overall result for three lists of responses: from the new version, from the
    /// new version with empty placeholders, and from the pinned version.
    fn describe_rehearsal_result(
        has_secret: bool,
        response: [&[(PluginResponseKind, &str)]; 3],
    ) -> String {
        let [new_report, with_empty_placeholders, old_report] =
            response.map(|it| build_report(has_secret, it));
        let responses = PluginResponsesForResource {
            urn: "",
            has_ignore_changes_option: false,
            new_plugin_report: new_report,
            report_with_empty_secrets: Some(with_empty_placeholders),
            old_plugin: &OldPluginAvailability::NotInstalled,
            old_plugin_report: Some(old_report),
        };
        match responses.decide_whether_resource_changes() {
            ResourceRehearsalResult::Unchanged => "unchanged".into(),
            ResourceRehearsalResult::Changed(_) => "changed".into(),
            ResourceRehearsalResult::Inconclusive(why, _) => format!("{why:?}"),
        }
    }

    #[test]
    fn without_secrets_only_a_failure_in_both_plugin_versions_is_inconclusive() {
        let fails = &[(DiffFailed, "")][..];
        let replaces = &[(ReplacesResource, "size")][..];
        assert_eq!(describe_rehearsal_result(false, [&[], &[], fails]), "unchanged");
        assert_eq!(describe_rehearsal_result(false, [fails, &[], &[]]), "changed");
        assert_eq!(describe_rehearsal_result(false, [replaces, &[], replaces]), "changed");
        assert_eq!(describe_rehearsal_result(false, [fails, &[], fails]), "FailsInBothVersions");
        let refuses = (RejectsInput, "name");
        assert_eq!(
            describe_rehearsal_result(false, [&[refuses, replaces[0]], &[], &[refuses]]),
            "changed"
        );
    }

    #[test]
    fn with_a_secret_a_change_is_conclusive_only_if_two_different_placeholders_both_cause_it() {
        let size = &[(ReplacesResource, "size")][..];
        let password = &[(ReplacesResource, "password")][..];
        let both = &[size[0], password[0]][..];
        let fails = &[(DiffFailed, "")][..];
        for (response, expected) in [
            ([&[][..], &[], &[]], "unchanged"),
            ([size, size, &[]], "changed"),
            ([both, size, &[]], "changed"),
            ([size, &[], &[]], "SecretUnavailable"),
            ([both, both, &[]], "SecretUnavailable"),
            ([password, password, &[]], "SecretUnavailable"),
            ([fails, fails, &[]], "SecretUnavailable"),
            ([&[], &[], password], "SecretUnavailable"),
        ] {
            assert_eq!(describe_rehearsal_result(true, response), expected, "{response:?}");
        }
    }
}
