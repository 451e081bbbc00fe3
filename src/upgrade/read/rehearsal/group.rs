//! Checks the resources of all providers that share one configuration. Resources are sent in
//! batches to the plugin version to upgrade to. If that version reports a problem with a resource,
//! the resource is also sent to the version pinned in the state, for comparison.

use std::collections::BTreeMap;

use super::check_and_diff::{CheckAndDiffResult, check_and_diff_batch, check_and_diff_resource};
use super::conclusion::{CheckAndDiffReport, ObservedResponse, ResponsesForResource};
use super::placeholders::SecretPlaceholder;
use super::resource::StoredResource;
use super::results::ProviderResults;
use super::session::{PluginSession, PluginSessionContext};
use crate::core::urn::redact_urn;
use crate::state::facts::{InputSchemaProblem, SchemaMismatch, SchemaMismatchKind};
use crate::state::read::{StoredEntry, schema_check};
use crate::upgrade::facts::{
    BaselineComparison, BaselinePlugin, InconclusiveReason, PluginResponse, ReportedChange,
    ResourceRehearsalResult, ResponseKind, SkipReason,
};
use crate::upgrade::read::schema::Schema;

const MAX_BATCH_RESOURCES: usize = 64;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// Providers that have the same plugin and settings, so that one plugin process can check all their
/// resources.
pub struct ProvidersSharingPluginProcess<'a> {
    context: PluginSessionContext<'a>,
    target_session: Result<PluginSession<'a>, SkipReason>,
    /// What the new plugin version reported about the provider's configuration. These changes
    /// affect every resource of the provider.
    provider_configuration_changes: Vec<ReportedChange>,
    /// The plugin process for the provider version pinned in the state. `None` until a resource
    /// first needs that version.
    baseline_session: Option<Result<PluginSession<'a>, SkipReason>>,
    /// The resources for the next batch, each with the index of its `ProviderToRehearse`.
    unsent_resources: Vec<(usize, StoredResource)>,
    unsent_json_bytes: usize,
    results_by_provider: BTreeMap<usize, ProviderResults>,
}

impl<'a> ProvidersSharingPluginProcess<'a> {
    /// Starts the plugin at the version being upgraded to. `providers` lists the providers that
    /// share the plugin process, each as its index in the list of all `ProviderToRehearse`s and its
    /// URN.
    pub fn new(context: PluginSessionContext<'a>, providers: Vec<(usize, &str)>) -> Self {
        let plugins = context.target_and_baseline_plugins;
        let target_session = (plugins.target_executable.as_ref().map_err(Clone::clone))
            .and_then(|path| PluginSession::open(context, path, plugins.target_version.as_ref()));

        let mut group = Self {
            context,
            target_session,
            provider_configuration_changes: Vec::new(),
            baseline_session: None,
            unsent_resources: Vec::new(),
            unsent_json_bytes: 0,
            results_by_provider: BTreeMap::new(),
        };
        group.provider_configuration_changes = group.collect_provider_configuration_changes();
        for (provider_position, urn) in providers {
            let changes = group
                .provider_configuration_changes
                .iter()
                .map(|it| ReportedChange { urn: urn.into(), ..it.clone() });
            group
                .results_by_provider
                .entry(provider_position)
                .or_default()
                .rehearsal
                .reported_changes
                .extend(changes);
        }
        group
    }

    fn collect_provider_configuration_changes(&mut self) -> Vec<ReportedChange> {
        let observations = match &self.target_session {
            Ok(target) => target.responses_to_configuration().to_vec(),
            Err(SkipReason::ConfigureFailed { quote, may_be_missing_credentials: false }) => {
                let response = PluginResponse {
                    plugin_message: Some(quote.clone()),
                    ..PluginResponse::new(ResponseKind::ConfigurationFailed)
                };
                vec![response.into()]
            }
            Err(_) => Vec::new(),
        };
        if observations.is_empty() {
            return Vec::new();
        }
        let report = |observations| CheckAndDiffReport {
            observed_responses: observations,
            ..CheckAndDiffReport::default()
        };
        let baseline = self
            .get_or_start_old_version_session()
            .map(|it| report(it.responses_to_configuration().to_vec()));
        // Blame the new plugin version for a configuration failure only if the old version could be
        // configured, and no setting was withheld or altered.
        let is_comparable =
            baseline.is_some() && self.context.settings.omitted_or_altered_keys.is_empty();
        let with_uncertainty = |ObservedResponse { response, inconclusive_reason }| {
            let is_unproven = response.kind == ResponseKind::ConfigurationFailed && !is_comparable;
            ObservedResponse {
                response,
                inconclusive_reason: inconclusive_reason
                    .or(is_unproven.then_some(InconclusiveReason::Setting)),
            }
        };
        let responses = ResponsesForResource {
            urn: "",
            has_ignore_changes_option: false,
            target_report: report(observations.into_iter().map(with_uncertainty).collect()),
            report_with_empty_placeholders: None,
            baseline_plugin: &self.context.target_and_baseline_plugins.baseline,
            baseline_report: baseline,
        };
        let mut changes = responses.collect_reported_changes();
        // If the new plugin version could not be configured at all, keep only the changes that are
        // certain. All of the provider's resources are skipped in that case, and the configuration
        // failure is already reported as the reason.
        changes.retain(|it| self.target_session.is_ok() || it.inconclusive_reason.is_none());
        changes
    }

    pub fn add_resource(&mut self, provider_position: usize, entry: &StoredEntry) {
        let stored = self.target_session.as_ref().map_err(Clone::clone);
        match stored.and_then(|_| StoredResource::from_entry(entry).ok_or(SkipReason::TooLarge)) {
            Ok(stored) => self.unsent_resources.push((provider_position, stored)),
            Err(skip_reason) => self
                .results_for_provider(provider_position)
                .rehearsal
                .record_skipped_resource(redact_urn(entry.urn), &skip_reason),
        }
        self.unsent_json_bytes += entry.json_len();
        if self.unsent_resources.len() >= MAX_BATCH_RESOURCES
            || self.unsent_json_bytes >= MAX_BATCH_BYTES
        {
            self.send_batch();
        }
    }

    pub fn finish(mut self) -> BTreeMap<usize, ProviderResults> {
        self.send_batch();
        self.results_by_provider
    }

    fn results_for_provider(&mut self, provider_position: usize) -> &mut ProviderResults {
        self.results_by_provider.entry(provider_position).or_default()
    }

    fn get_or_start_old_version_session(&mut self) -> Option<&mut PluginSession<'a>> {
        let context = self.context;
        let plugins = self.context.target_and_baseline_plugins;
        let BaselinePlugin::InstalledAt(path) = &plugins.baseline else { return None };
        let open = || PluginSession::open(context, path, plugins.pinned_version.as_ref());
        self.baseline_session.get_or_insert_with(open).as_mut().ok()
    }

    fn send_batch(&mut self) {
        let batch = std::mem::take(&mut self.unsent_resources);
        self.unsent_json_bytes = 0;
        let Ok(target) = &mut self.target_session else { return };
        let resources: Vec<_> = batch.iter().map(|(_, stored)| stored).collect();
        let results = check_and_diff_batch(target, &resources, SecretPlaceholder::DEFAULT_TEXT);
        let needs_baseline = |result: &CheckAndDiffResult| {
            result.as_ref().is_ok_and(CheckAndDiffReport::needs_comparison_with_pinned_version)
        };
        let resources_to_compare =
            resources.iter().zip(&results).filter(|(_, result)| needs_baseline(result));
        let resources_to_compare: Vec<_> =
            resources_to_compare.map(|(stored, _)| *stored).collect();
        let baseline = if resources_to_compare.is_empty() {
            None
        } else {
            self.get_or_start_old_version_session()
        };
        let baseline_results = baseline.map(|it| {
            check_and_diff_batch(it, &resources_to_compare, SecretPlaceholder::DEFAULT_TEXT)
        });
        let mut baseline_results = baseline_results.into_iter().flatten();
        for ((provider_position, stored), result) in batch.into_iter().zip(results) {
            let baseline = needs_baseline(&result).then(|| baseline_results.next()?.ok()).flatten();
            let urn = redact_urn(&stored.urn);
            let report = match result {
                Ok(report) => report,
                Err(skip_reason) => {
                    self.results_for_provider(provider_position)
                        .rehearsal
                        .record_skipped_resource(urn, &skip_reason);
                    continue;
                }
            };
            let mismatches =
                self.find_unreported_schema_mismatches(&stored, &report.observed_responses);
            let conclusion = self
                .collect_responses_for_resource(&urn, &stored, report, baseline)
                .decide_rehearsal_result();
            let conclusion = self.combine_with_provider_config_result(conclusion);
            let provider_results = self.results_for_provider(provider_position);
            provider_results.schema_mismatches.extend(mismatches);
            provider_results.record_resource_result(stored, conclusion);
        }
    }

    /// Collects the responses of the old and new plugin versions for one resource. The plugins get
    /// a placeholder instead of each secret. If that placeholder may have affected a response, the
    /// resource is sent again with different placeholders.
    fn collect_responses_for_resource<'e>(
        &mut self,
        urn: &'e str,
        stored: &StoredResource,
        mut target: CheckAndDiffReport,
        mut baseline: Option<CheckAndDiffReport>,
    ) -> ResponsesForResource<'e>
    where
        'a: 'e,
    {
        if baseline
            .as_ref()
            .is_some_and(|baseline| target.secret_placeholder_seems_invalid(baseline))
        {
            let mut retries =
                SecretPlaceholder::FALLBACK_PLACEHOLDERS.into_iter().filter_map(|placeholder| {
                    let baseline_results = check_and_diff_resource(
                        self.get_or_start_old_version_session()?,
                        stored,
                        placeholder,
                    )
                    .ok()?;
                    Some((self.run_on_target_plugin(stored, placeholder)?, baseline_results))
                });
            if let Some((retried_target, retried_baseline)) = retries
                .find(|(target, baseline)| !target.secret_placeholder_seems_invalid(baseline))
            {
                target = retried_target;
                baseline = Some(retried_baseline);
            }
        }
        let with_empty_placeholders = target
            .needs_retry_with_empty_placeholder()
            .then(|| self.run_on_target_plugin(stored, SecretPlaceholder::EMPTY));
        ResponsesForResource {
            urn,
            has_ignore_changes_option: !stored.ignore_changes_paths().is_empty(),
            target_report: target,
            report_with_empty_placeholders: with_empty_placeholders.flatten(),
            baseline_plugin: &self.context.target_and_baseline_plugins.baseline,
            baseline_report: baseline,
        }
    }

    fn run_on_target_plugin(
        &mut self,
        stored: &StoredResource,
        placeholder: SecretPlaceholder,
    ) -> Option<CheckAndDiffReport> {
        check_and_diff_resource(self.target_session.as_mut().ok()?, stored, placeholder).ok()
    }

    /// Adjusts a resource's result for the changes that the plugin reported in its provider's
    /// configuration. If the provider is replaced, the resource is replaced too. If a change to the
    /// provider is inconclusive, the resource's result is inconclusive too, unless the upgrade
    /// itself causes the resource to fail or be replaced.
    fn combine_with_provider_config_result(
        &self,
        conclusion: ResourceRehearsalResult,
    ) -> ResourceRehearsalResult {
        let is_replaced = self
            .provider_configuration_changes
            .iter()
            .any(|it| it.response.kind == ResponseKind::Replaces);
        let is_caused_by_upgrade = |change: &ReportedChange| {
            change.response.kind != ResponseKind::Updates
                && change.baseline_comparison != BaselineComparison::Agrees
        };
        match (
            conclusion,
            self.provider_configuration_changes.iter().find_map(|it| it.inconclusive_reason),
        ) {
            (ResourceRehearsalResult::Unchanged, Some(why)) => {
                ResourceRehearsalResult::Inconclusive(why, Vec::new())
            }
            (ResourceRehearsalResult::Changed(changes), Some(why))
                if !changes.iter().any(is_caused_by_upgrade) =>
            {
                ResourceRehearsalResult::Inconclusive(why, changes)
            }
            (ResourceRehearsalResult::Unchanged, None) if is_replaced => {
                ResourceRehearsalResult::Changed(Vec::new())
            }
            (conclusion, _) => conclusion,
        }
    }

    /// Returns the schema mismatches that the new plugin version did not report itself. Many
    /// providers silently ignore an input that they no longer support, but the user must still
    /// remove that input from the program.
    fn find_unreported_schema_mismatches(
        &mut self,
        stored: &StoredResource,
        observed: &[ObservedResponse],
    ) -> Vec<SchemaMismatch> {
        let plugins = self.context.target_and_baseline_plugins;
        if !plugins.should_compare_inputs_with_schema {
            return Vec::new();
        }
        let schema = self.target_session.as_ref().ok().and_then(|it| it.schema.clone());
        let Some(target) = schema else { return Vec::new() };
        let is_unreported = |kind: &SchemaMismatchKind| match kind {
            SchemaMismatchKind::TypeRemoved
            | SchemaMismatchKind::Input { problem: InputSchemaProblem::Required, .. } => false,
            SchemaMismatchKind::Input { property, .. } => {
                !observed.iter().any(|ObservedResponse { response, .. }| {
                    response.kind == ResponseKind::Rejects
                        && response.property.as_deref() == property.split('.').next()
                })
            }
            _ => true,
        };
        let find_mismatches = |current: Option<&Schema>| {
            let values = Some(&stored.properties_and_options);
            let budget = schema_check::VisitedValueBudget::default();
            let mut kinds = schema_check::find_mismatches(
                &stored.type_token,
                values,
                &target,
                current,
                &budget,
            );
            kinds.retain(is_unreported);
            kinds
        };
        if find_mismatches(None).is_empty() {
            return Vec::new();
        }
        let current = self.get_or_start_old_version_session().and_then(|it| it.schema.clone());
        let mismatch = |kind| SchemaMismatch {
            package: plugins.package.clone(),
            urn: redact_urn(&stored.urn),
            type_token: stored.type_token.clone(),
            kind,
        };
        find_mismatches(current.as_deref()).into_iter().map(mismatch).collect()
    }
}
