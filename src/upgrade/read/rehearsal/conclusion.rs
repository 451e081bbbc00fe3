//! Decides whether an upgrade would change one resource, from the `Check` and `Diff` responses of
//! the old and new plugin versions. Every change or failure that the new version returns is
//! reported. The result is inconclusive if `pulumi preview`, which has the real secrets, files and
//! credentials, might get a different response.

use crate::upgrade::facts::{
    BaselineComparison, BaselinePlugin, InconclusiveReason, PluginResponse, ReportedChange,
    ResourceRehearsalResult, ResponseKind,
};

/// An update, replacement or failure that a plugin returned for a resource or for a provider's
/// configuration, with the reason why it may be unreliable.
#[derive(Clone, PartialEq)]
pub struct ObservedResponse {
    pub response: PluginResponse,
    /// The missing secret, file or setting that may have caused this response. It is inferred from
    /// the plugin's message or the affected property.
    pub inconclusive_reason: Option<InconclusiveReason>,
}

impl From<PluginResponse> for ObservedResponse {
    fn from(response: PluginResponse) -> Self {
        Self { response, inconclusive_reason: None }
    }
}

/// Everything that one plugin version reported for a resource in one round of `Check` and `Diff`.
/// Each round uses one set of placeholder values in place of the resource's secrets and files.
#[derive(Clone, Default)]
pub struct CheckAndDiffReport {
    pub observed_responses: Vec<ObservedResponse>,
    pub has_secret_placeholder: bool,
    pub has_file_placeholder: bool,
}

impl CheckAndDiffReport {
    fn contains_response(&self, response: &PluginResponse) -> bool {
        self.observed_responses.iter().any(|it| it.response.has_same_kind_and_property(response))
    }

    fn replaces_because_of_secret(&self) -> bool {
        let is_secret_replacement = |observation: &ObservedResponse| {
            observation.response.kind == ResponseKind::Replaces
                && observation.inconclusive_reason == Some(InconclusiveReason::Secret)
        };
        self.observed_responses.iter().any(is_secret_replacement)
    }

    /// Whether to also send the resource to the plugin version pinned in the state. Comparing the
    /// two versions shows whether a reported change or failure is caused by the upgrade, and
    /// whether they handle a secret differently.
    pub fn needs_comparison_with_pinned_version(&self) -> bool {
        !self.observed_responses.is_empty() || self.has_secret_placeholder
    }

    /// Whether the placeholder sent in place of a secret seems to have the wrong format. The
    /// placeholder is blamed if the old and new plugin versions both fail, because the old version
    /// accepted the real secret when the resource was deployed.
    pub fn secret_placeholder_seems_invalid(&self, baseline: &Self) -> bool {
        let is_shared_failure = |it: &ObservedResponse| {
            it.response.kind.is_failure() && baseline.contains_response(&it.response)
        };
        self.has_secret_placeholder && self.observed_responses.iter().any(is_shared_failure)
    }

    /// Whether to send the resource to the plugin again, with an empty string as the placeholder
    /// for its secrets. If the plugin reports the same replacement or rejected input for both
    /// placeholders, that response does not depend on the secrets' values.
    pub fn needs_retry_with_empty_placeholder(&self) -> bool {
        self.has_secret_placeholder
            && self.observed_responses.iter().any(ObservedResponse::is_about_non_secret_property)
    }
}

impl ObservedResponse {
    fn is_about_non_secret_property(&self) -> bool {
        matches!(self.response.kind, ResponseKind::Replaces | ResponseKind::Rejects)
            && self.response.property.is_some()
            && self.inconclusive_reason.is_none()
    }
}

/// Everything that the old and new plugin versions reported for one resource.
pub struct ResponsesForResource<'a> {
    pub urn: &'a str,
    pub has_ignore_changes_option: bool,
    pub target_report: CheckAndDiffReport,
    /// What the new plugin version reported when each secret was replaced with an empty string.
    pub report_with_empty_placeholders: Option<CheckAndDiffReport>,
    pub baseline_plugin: &'a BaselinePlugin,
    /// What the old plugin version (the one pinned in the state) reported. Both versions are sent
    /// the same placeholders for the resource's secrets and files.
    pub baseline_report: Option<CheckAndDiffReport>,
}

impl ResponsesForResource<'_> {
    pub fn collect_reported_changes(&self) -> Vec<ReportedChange> {
        self.target_report
            .observed_responses
            .iter()
            .map(|it| self.build_reported_change(it))
            .collect()
    }

    pub fn decide_rehearsal_result(&self) -> ResourceRehearsalResult {
        let changes = self.collect_reported_changes();
        let is_conclusive = |change: &ReportedChange| {
            use ResponseKind::*;
            let is_error =
                matches!(change.response.kind, Replaces | DiffFailed | CrashesInDiff | UnknownType);
            is_error
                && change.inconclusive_reason.is_none()
                && change.baseline_comparison != BaselineComparison::Agrees
        };
        // If the old plugin version would replace the resource because it got a placeholder instead
        // of a secret, then the secret's value affects the diff. The new version may store that
        // secret differently (for example, only one version may hash it), so its response cannot be
        // trusted without the real secret.
        let handles_secret_differently = self
            .baseline_report
            .as_ref()
            .is_some_and(CheckAndDiffReport::replaces_because_of_secret);
        let uncertainty = (changes.iter().find_map(|it| it.inconclusive_reason))
            .or(handles_secret_differently.then_some(InconclusiveReason::Secret));
        match uncertainty {
            Some(reason) if !changes.iter().any(is_conclusive) => {
                ResourceRehearsalResult::Inconclusive(reason, changes)
            }
            _ if changes.is_empty() => ResourceRehearsalResult::Unchanged,
            _ => ResourceRehearsalResult::Changed(changes),
        }
    }

    fn build_reported_change(&self, observation: &ObservedResponse) -> ReportedChange {
        let response = observation.response.clone();
        let baseline_comparison = match (self.baseline_plugin, &self.baseline_report) {
            (BaselinePlugin::NoUpgrade, _) => BaselineComparison::NoUpgrade,
            (BaselinePlugin::SameAsTarget, _) => BaselineComparison::Agrees,
            (_, None) => BaselineComparison::Unavailable,
            (_, Some(report)) if report.contains_response(&response) => BaselineComparison::Agrees,
            (_, Some(_)) => BaselineComparison::Differs,
        };
        let is_shared_failure =
            response.kind.is_failure() && baseline_comparison == BaselineComparison::Agrees;
        let inconclusive_reason = self
            .find_inconclusive_reason(observation)
            .or(is_shared_failure.then_some(InconclusiveReason::FailsInBothVersions));
        ReportedChange {
            urn: self.urn.into(),
            response,
            baseline_comparison,
            inconclusive_reason,
            has_ignore_changes_option: self.has_ignore_changes_option,
        }
    }

    fn find_inconclusive_reason(
        &self,
        observation: &ObservedResponse,
    ) -> Option<InconclusiveReason> {
        let ObservedResponse { response, inconclusive_reason } = observation;
        let is_general_check_failure =
            matches!(response.kind, ResponseKind::CrashesInCheck | ResponseKind::Rejects)
                && response.property.is_none();
        match response.kind {
            // These responses are reliable even if the plugin got placeholders instead of secrets
            // or files. Whether a type is unknown or a resource is tainted does not depend on input
            // values. An in-place update would not become a replacement if the real values were
            // sent.
            ResponseKind::UnknownType | ResponseKind::IsTainted | ResponseKind::Updates => None,
            _ if inconclusive_reason.is_some() => *inconclusive_reason,
            _ if self.target_report.has_secret_placeholder
                && !self.is_independent_of_secret(observation) =>
            {
                Some(InconclusiveReason::Secret)
            }
            // The plugin gets placeholder contents instead of the files in an asset or archive.
            // That can explain a `Check` failure, but not a `Diff` result, because `Diff` receives
            // only the file's stored hash.
            _ => (is_general_check_failure && self.target_report.has_file_placeholder)
                .then_some(InconclusiveReason::File),
        }
    }

    /// Whether the plugin would give this response regardless of the real values of the resource's
    /// secrets. The plugin gets a placeholder instead of each secret, so this is tested by
    /// comparing its responses to two different placeholders.
    ///
    /// Even if the responses match, this returns false in two cases. A failure that mentions no
    /// property may mean that the plugin could not parse the placeholder. And if both placeholders
    /// force a replacement themselves, the plugin may list unrelated properties as needing
    /// replacement too.
    fn is_independent_of_secret(&self, observation: &ObservedResponse) -> bool {
        self.report_with_empty_placeholders.as_ref().is_some_and(|with_empty_placeholders| {
            let is_forced_by_placeholder = observation.response.kind == ResponseKind::Replaces
                && self.target_report.replaces_because_of_secret()
                && with_empty_placeholders.replaces_because_of_secret();
            observation.is_about_non_secret_property()
                && with_empty_placeholders.contains_response(&observation.response)
                && !is_forced_by_placeholder
        })
    }
}

#[cfg(test)]
mod tests {
    use ResponseKind::*;

    use super::*;

    /// Builds a report in which the `password` property is a secret.
    fn build_report(has_secret: bool, response: &[(ResponseKind, &str)]) -> CheckAndDiffReport {
        let observation = |&(kind, property): &(ResponseKind, &str)| ObservedResponse {
            response: PluginResponse {
                property: (!property.is_empty()).then(|| property.into()),
                ..PluginResponse::new(kind)
            },
            inconclusive_reason: (property == "password").then_some(InconclusiveReason::Secret),
        };
        let observations = response.iter().map(observation).collect();
        CheckAndDiffReport {
            observed_responses: observations,
            has_secret_placeholder: has_secret,
            has_file_placeholder: false,
        }
    }

    /// Describes the overall result for three lists of responses: from the new version, from the
    /// new version with empty placeholders, and from the pinned version.
    fn describe_rehearsal_result(
        has_secret: bool,
        response: [&[(ResponseKind, &str)]; 3],
    ) -> String {
        let [target, with_empty_placeholders, baseline] =
            response.map(|it| build_report(has_secret, it));
        let responses = ResponsesForResource {
            urn: "",
            has_ignore_changes_option: false,
            target_report: target,
            report_with_empty_placeholders: Some(with_empty_placeholders),
            baseline_plugin: &BaselinePlugin::NotInstalled,
            baseline_report: Some(baseline),
        };
        match responses.decide_rehearsal_result() {
            ResourceRehearsalResult::Unchanged => "unchanged".into(),
            ResourceRehearsalResult::Changed(_) => "changed".into(),
            ResourceRehearsalResult::Inconclusive(why, _) => format!("{why:?}"),
        }
    }

    #[test]
    fn without_secrets_only_a_failure_in_both_plugin_versions_is_inconclusive() {
        let fails = &[(DiffFailed, "")][..];
        let replaces = &[(Replaces, "size")][..];
        assert_eq!(describe_rehearsal_result(false, [&[], &[], fails]), "unchanged");
        assert_eq!(describe_rehearsal_result(false, [fails, &[], &[]]), "changed");
        assert_eq!(describe_rehearsal_result(false, [replaces, &[], replaces]), "changed");
        assert_eq!(describe_rehearsal_result(false, [fails, &[], fails]), "FailsInBothVersions");
        let refuses = (Rejects, "name");
        assert_eq!(
            describe_rehearsal_result(false, [&[refuses, replaces[0]], &[], &[refuses]]),
            "changed"
        );
    }

    #[test]
    fn with_a_secret_a_change_is_conclusive_only_if_two_different_placeholders_both_cause_it() {
        let size = &[(Replaces, "size")][..];
        let password = &[(Replaces, "password")][..];
        let both = &[size[0], password[0]][..];
        let fails = &[(DiffFailed, "")][..];
        for (response, expected) in [
            ([&[][..], &[], &[]], "unchanged"),
            ([size, size, &[]], "changed"),
            ([both, size, &[]], "changed"),
            ([size, &[], &[]], "Secret"),
            ([both, both, &[]], "Secret"),
            ([password, password, &[]], "Secret"),
            ([fails, fails, &[]], "Secret"),
            ([&[], &[], password], "Secret"),
        ] {
            assert_eq!(describe_rehearsal_result(true, response), expected, "{response:?}");
        }
    }
}
