//! Runs an analysis: looks up the plugins, runs the checks, then filters and merges the findings.

use super::cache_usage::CacheUsage;
use super::ignore::{self, Ignore, IgnoreSummary};
use super::status::PluginStatuses;
use super::verdict::{self, InputReadStatus, StackUpgradeVerdict};
use super::{fatal_error, guessed_versions, merge, not_checked, replace};
use crate::core::{NotCheckedItem, Severity, Source};
use crate::diagnose::checks::{self, AnalysisInput};
use crate::diagnose::code::{CheckCategory, PluginStatus};
use crate::diagnose::finding::{Finding, PluginReportedVersion, PluginSearchRow};
use crate::plugins::facts::PluginLookupRequest;
use crate::plugins::lookup::PluginRequestWithResult;
use crate::state::facts::StackState;

/// The results of analysing an [`AnalysisInput`], from which a report is built.
#[derive(Default)]
pub struct Analysis {
    pub stack_names: Vec<String>,
    pub plugins: Vec<PluginWithStatus>,
    /// One finding per cause, most important first. A finding that explains the error that ended a
    /// logged run comes before all others.
    pub findings: Vec<Finding>,
    pub not_checked_items: Vec<NotCheckedItem>,
    pub ignored_findings_summary: IgnoreSummary,
    /// One verdict per stack. Empty except in the `upgrade` command.
    pub verdicts: Vec<StackUpgradeVerdict>,
    /// Which cached plugins are needed or unused. Only the `plugins` command fills this in.
    pub cache_usage: CacheUsage,
}

/// The result of looking up and checking one requested plugin.
pub struct PluginWithStatus {
    pub resolved_plugin: PluginRequestWithResult,
    pub status: PluginStatus,
    /// The severity of the finding that determined `status`.
    pub severity: Option<Severity>,
    /// The warning that Pulumi will print about the plugin's version.
    pub version_warning: Option<String>,
    pub search_steps: Vec<PluginSearchRow>,
}

impl PluginWithStatus {
    /// The version reported by the copy that Pulumi will run.
    pub fn reported_version(&self) -> Option<PluginReportedVersion> {
        PluginReportedVersion::of_binary(
            &self.resolved_plugin.lookup.selected_copy.as_ref()?.binary,
        )
    }

    /// Describes which version will run and where it comes from, for example `5.9.2 (PATH)`.
    pub fn describe_version_and_source(&self, source_label: impl Fn(Source) -> String) -> String {
        let lookup = &self.resolved_plugin.lookup;
        let Some(copy) = &lookup.selected_copy else {
            return if lookup.is_missing { "nothing" } else { "unknown" }.into();
        };
        let version_in_name = copy
            .cache_entry_name_and_version
            .clone()
            .map(|(_, version)| PluginReportedVersion::Version(version));
        let source = source_label(lookup.selected_plugin_source());
        match self.reported_version().or(version_in_name) {
            None => format!("a copy ({source})"),
            Some(PluginReportedVersion::Empty) => format!("no version ({source})"),
            Some(version) => format!("{version} ({source})"),
        }
    }
}

pub fn analyse(input: AnalysisInput, requests: &[PluginLookupRequest]) -> Analysis {
    let plugins = input.resolve_plugins(requests);
    let (mut findings, not_checked_items, stack_names, lookup_details) =
        input.with_check_context(&plugins, |context| {
            let findings: Vec<_> =
                checks::ALL_CHECKS.iter().flat_map(|check| context.run_check(*check)).collect();
            let lookup_details: Vec<_> = plugins
                .iter()
                .map(|it| (context.predicted_version_warning(it), context.plugin_search_steps(it)))
                .collect();
            let not_checked = not_checked::list_what_was_not_checked(context);
            (findings, not_checked, context.stack_names.to_vec(), lookup_details)
        });
    log::debug!("findings from the checks: {}", comma_separated_codes(&findings));
    guessed_versions::mark_findings_with_guessed_versions(&mut findings, input);
    fatal_error::mark_possible_causes_of_log_error(&mut findings, input.log);
    let mut findings = replace::drop_symptom_findings(findings);
    fatal_error::downgrade_findings_if_cause_unknown(&mut findings, input.log);
    log::debug!(
        "findings after removing those that another finding explains: {}",
        comma_separated_codes(&findings)
    );
    let statuses = PluginStatuses::from_findings(&findings);
    let outcome = |(resolved, (version_warning, search_steps))| {
        let (status, severity) = statuses.for_plugin(&resolved);
        PluginWithStatus {
            resolved_plugin: resolved,
            status,
            severity,
            version_warning,
            search_steps,
        }
    };
    Analysis {
        stack_names,
        plugins: plugins.into_iter().zip(lookup_details).map(outcome).collect(),
        findings: merge::merge_by_cause(findings),
        not_checked_items,
        ..Analysis::default()
    }
}

fn comma_separated_codes(findings: &[Finding]) -> String {
    let names: Vec<_> = findings.iter().map(|finding| finding.code.name()).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

impl Analysis {
    /// Adds findings that were produced outside the checks, for example by `repair`.
    pub fn add_findings(&mut self, findings: Vec<Finding>) {
        self.findings.extend(merge::merge_by_cause(findings));
        merge::sort_by_importance(&mut self.findings);
    }

    /// Removes ignored findings. An ignore rule that matches nothing is reported as unused only if
    /// its code is in one of the `checked_categories`.
    pub fn apply_ignore_rules(
        &mut self,
        ignores: &[Ignore],
        checked_categories: &[CheckCategory],
        stacks: &[StackState],
    ) {
        self.ignored_findings_summary = ignore::remove_ignored_findings(
            &mut self.findings,
            ignores,
            checked_categories,
            stacks,
            &self.stack_names,
        );
    }

    /// Decides whether each stack can be upgraded, and stores the results in `verdicts`. Ignored
    /// findings do not affect the results.
    pub fn compute_upgrade_verdicts(
        &mut self,
        input: AnalysisInput,
        ignores: &[Ignore],
        completeness: InputReadStatus,
    ) {
        let mut findings = self.findings.clone();
        ignore::remove_ignored_findings(
            &mut findings,
            ignores,
            &[],
            input.stacks,
            &self.stack_names,
        );
        self.verdicts = verdict::upgrade_verdicts_for_stacks(&findings, input, completeness);
    }
}
