//! Checks the resources of all providers that share one configuration. Resources are sent in
//! batches to the plugin version to upgrade to. If that version reports a problem with a resource,
//! the resource is also sent to the version pinned in the state, for comparison.

use std::collections::BTreeMap;

use super::check_and_diff::{CheckAndDiffResult, check_and_diff_batch, check_and_diff_resource};
use super::conclusion::{CheckAndDiffReport, PluginResponseWithCaveat, PluginResponsesForResource};
use super::placeholders::SecretPlaceholder;
use super::resource::StoredResource;
use super::results::ProviderCheckAndDiffResults;
use super::session::{PluginSession, PluginSessionContext};
use crate::core::urn::redact_urn;
use crate::state::facts::{InputMismatchKind, SchemaMismatch, SchemaMismatchKind};
use crate::state::read::{StoredResourceEntry, schema_check};
use crate::upgrade::facts::{
    InconclusiveReason, OldPluginAvailability, OldPluginComparison, PluginReportedChange,
    PluginResponse, PluginResponseKind, RehearsalSkipReason, ResourceRehearsalResult,
};
use crate::upgrade::read::schema::Schema;

const MAX_BATCH_RESOURCES: usize = 64;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// Providers that have the same plugin and settings, so that one plugin process can check all their
/// resources.
pub struct ProvidersSharingPluginProcess<'a> {
    context: PluginSessionContext<'a>,
    new_plugin_session: Result<PluginSession<'a>, RehearsalSkipReason>,
    /// What the new plugin version reported about the provider's configuration. These changes
    /// affect every resource of the provider.
    provider_configuration_changes: Vec<PluginReportedChange>,
    /// The plugin process for the provider version pinned in the state. `None` until a resource
    /// first needs that version.
    old_plugin_session: Option<Result<PluginSession<'a>, RehearsalSkipReason>>,
    /// The resources for the next batch, each with the index of its `ProviderToRehearse`.
    resources_in_next_batch: Vec<(usize, StoredResource)>,
    json_bytes_in_next_batch: usize,
    results_by_provider: BTreeMap<usize, ProviderCheckAndDiffResults>,
}

impl<'a> ProvidersSharingPluginProcess<'a> {
    /// Starts the plugin at the version being upgraded to. `providers` holds the index and URN of
    /// each provider that shares the plugin process. The index is into the slice passed to
    /// `rehearse_providers`.
    pub fn new(context: PluginSessionContext<'a>, providers: Vec<(usize, &str)>) -> Self {
        let plugins = context.old_and_new_plugins;
        let new_plugin_session = (plugins.new_plugin_executable.as_ref().map_err(Clone::clone))
            .and_then(|path| PluginSession::open(context, path, plugins.target_version.as_ref()));

        let mut group = Self {
            context,
            new_plugin_session,
            provider_configuration_changes: Vec::new(),
            old_plugin_session: None,
            resources_in_next_batch: Vec::new(),
            json_bytes_in_next_batch: 0,
            results_by_provider: BTreeMap::new(),
        };
        group.provider_configuration_changes = group.collect_provider_configuration_changes();
        for (provider_position, urn) in providers {
            let changes = group
                .provider_configuration_changes
                .iter()
                .map(|it| PluginReportedChange { urn: urn.into(), ..it.clone() });
            group
                .results_by_provider
                .entry(provider_position)
                .or_default()
                .rehearsal_result
                .changes_reported_by_plugin
                .extend(changes);
        }
        group
    }

    fn collect_provider_configuration_changes(&mut self) -> Vec<PluginReportedChange> {
        let observations = match &self.new_plugin_session {
            Ok(session) => session.provider_config_responses().to_vec(),
            Err(RehearsalSkipReason::ConfigureFailed {
                plugin_message: quote,
                may_be_missing_credentials: false,
            }) => {
                let response = PluginResponse {
                    plugin_message: Some(quote.clone()),
                    ..PluginResponse::new(PluginResponseKind::ConfigurationFailed)
                };
                vec![response.into()]
            }
            Err(_) => Vec::new(),
        };
        if observations.is_empty() {
            return Vec::new();
        }
        let report = |observations| CheckAndDiffReport {
            plugin_responses: observations,
            ..CheckAndDiffReport::default()
        };
        let old_report = self
            .get_or_start_old_plugin_session()
            .map(|it| report(it.provider_config_responses().to_vec()));
        // Blame the new plugin version for a configuration failure only if the old version could be
        // configured, and no setting was withheld or altered.
        let is_comparable =
            old_report.is_some() && self.context.settings.omitted_or_altered_keys.is_empty();
        let with_uncertainty = |PluginResponseWithCaveat { response, inconclusive_reason }| {
            let is_unproven =
                response.kind == PluginResponseKind::ConfigurationFailed && !is_comparable;
            PluginResponseWithCaveat {
                response,
                inconclusive_reason: inconclusive_reason
                    .or(is_unproven.then_some(InconclusiveReason::ProviderSettingUnavailable)),
            }
        };
        let responses = PluginResponsesForResource {
            urn: "",
            has_ignore_changes_option: false,
            new_plugin_report: report(observations.into_iter().map(with_uncertainty).collect()),
            report_with_empty_secrets: None,
            old_plugin: &self.context.old_and_new_plugins.old_plugin,
            old_plugin_report: old_report,
        };
        let mut changes = responses.changes_reported_by_new_plugin();
        // If the new plugin version could not be configured, drop the changes that may be due to a
        // secret, file or setting that it was not given. The report already says that all of the
        // provider's resources were skipped because of the configuration failure.
        changes.retain(|it| self.new_plugin_session.is_ok() || it.inconclusive_reason.is_none());
        changes
    }

    pub fn add_resource(&mut self, provider_position: usize, entry: &StoredResourceEntry) {
        let stored = self.new_plugin_session.as_ref().map_err(Clone::clone);
        match stored.and_then(|_| {
            StoredResource::from_entry(entry).ok_or(RehearsalSkipReason::ResourceTooLarge)
        }) {
            Ok(stored) => self.resources_in_next_batch.push((provider_position, stored)),
            Err(skip_reason) => self
                .results_for_provider(provider_position)
                .rehearsal_result
                .record_skipped_resource(redact_urn(entry.urn), &skip_reason),
        }
        self.json_bytes_in_next_batch += entry.json_len();
        if self.resources_in_next_batch.len() >= MAX_BATCH_RESOURCES
            || self.json_bytes_in_next_batch >= MAX_BATCH_BYTES
        {
            self.send_batch();
        }
    }

    pub fn finish(mut self) -> BTreeMap<usize, ProviderCheckAndDiffResults> {
        self.send_batch();
        self.results_by_provider
    }

    fn results_for_provider(
        &mut self,
        provider_position: usize,
    ) -> &mut ProviderCheckAndDiffResults {
        self.results_by_provider.entry(provider_position).or_default()
    }

    fn get_or_start_old_plugin_session(&mut self) -> Option<&mut PluginSession<'a>> {
        let context = self.context;
        let plugins = self.context.old_and_new_plugins;
        let OldPluginAvailability::InstalledAtPath(path) = &plugins.old_plugin else { return None };
        let open = || PluginSession::open(context, path, plugins.pinned_version.as_ref());
        self.old_plugin_session.get_or_insert_with(open).as_mut().ok()
    }

    fn send_batch(&mut self) {
        let batch = std::mem::take(&mut self.resources_in_next_batch);
        self.json_bytes_in_next_batch = 0;
        let Ok(session) = &mut self.new_plugin_session else { return };
        let resources: Vec<_> = batch.iter().map(|(_, stored)| stored).collect();
        let results = check_and_diff_batch(session, &resources, SecretPlaceholder::DEFAULT_TEXT);
        let needs_old_plugin = |result: &CheckAndDiffResult| {
            result.as_ref().is_ok_and(CheckAndDiffReport::should_also_run_old_plugin)
        };
        let resources_to_compare =
            resources.iter().zip(&results).filter(|(_, result)| needs_old_plugin(result));
        let resources_to_compare: Vec<_> =
            resources_to_compare.map(|(stored, _)| *stored).collect();
        let old_session = if resources_to_compare.is_empty() {
            None
        } else {
            self.get_or_start_old_plugin_session()
        };
        let old_results = old_session.map(|it| {
            check_and_diff_batch(it, &resources_to_compare, SecretPlaceholder::DEFAULT_TEXT)
        });
        let mut old_results = old_results.into_iter().flatten();
        for ((provider_position, stored), result) in batch.into_iter().zip(results) {
            let old_report = needs_old_plugin(&result).then(|| old_results.next()?.ok()).flatten();
            let urn = redact_urn(&stored.urn);
            let report = match result {
                Ok(report) => report,
                Err(skip_reason) => {
                    self.results_for_provider(provider_position)
                        .rehearsal_result
                        .record_skipped_resource(urn, &skip_reason);
                    continue;
                }
            };
            let mismatches =
                self.schema_mismatches_missed_by_plugin(&stored, &report.plugin_responses);
            let conclusion = self
                .collect_responses_for_resource(&urn, &stored, report, old_report)
                .decide_whether_resource_changes();
            let conclusion = self.adjust_for_provider_config_changes(conclusion);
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
        mut new_report: CheckAndDiffReport,
        mut old_report: Option<CheckAndDiffReport>,
    ) -> PluginResponsesForResource<'e>
    where
        'a: 'e,
    {
        if old_report
            .as_ref()
            .is_some_and(|old_report| new_report.both_versions_reject_placeholder(old_report))
        {
            let mut retries =
                SecretPlaceholder::FALLBACK_PLACEHOLDERS.into_iter().filter_map(|placeholder| {
                    let old_results = check_and_diff_resource(
                        self.get_or_start_old_plugin_session()?,
                        stored,
                        placeholder,
                    )
                    .ok()?;
                    Some((self.send_resource_to_new_plugin(stored, placeholder)?, old_results))
                });
            if let Some((retried_new, retried_old)) = retries.find(|(new_report, old_report)| {
                !new_report.both_versions_reject_placeholder(old_report)
            }) {
                new_report = retried_new;
                old_report = Some(retried_old);
            }
        }
        let with_empty_placeholders = new_report
            .should_retry_with_empty_secrets()
            .then(|| self.send_resource_to_new_plugin(stored, SecretPlaceholder::EMPTY));
        PluginResponsesForResource {
            urn,
            has_ignore_changes_option: !stored.ignore_changes_paths().is_empty(),
            new_plugin_report: new_report,
            report_with_empty_secrets: with_empty_placeholders.flatten(),
            old_plugin: &self.context.old_and_new_plugins.old_plugin,
            old_plugin_report: old_report,
        }
    }

    fn send_resource_to_new_plugin(
        &mut self,
        stored: &StoredResource,
        placeholder: SecretPlaceholder,
    ) -> Option<CheckAndDiffReport> {
        check_and_diff_resource(self.new_plugin_session.as_mut().ok()?, stored, placeholder).ok()
    }

    /// Adjusts a resource's result for the changes that the plugin reported in its provider's
    /// configuration. If the provider is replaced, the resource is replaced too.
    ///
    /// If a real preview might not report one of the provider's changes, the resource's result
    /// becomes inconclusive. The exception is a resource that fails or is replaced because of the
    /// upgrade itself.
    fn adjust_for_provider_config_changes(
        &self,
        conclusion: ResourceRehearsalResult,
    ) -> ResourceRehearsalResult {
        let is_replaced = self
            .provider_configuration_changes
            .iter()
            .any(|it| it.response.kind == PluginResponseKind::ReplacesResource);
        let is_caused_by_upgrade = |change: &PluginReportedChange| {
            change.response.kind != PluginResponseKind::UpdatesInPlace
                && change.old_plugin_comparison != OldPluginComparison::SameResponse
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

    /// Returns the mismatches between the stored resource and the new plugin version's schema,
    /// except those that the plugin reported itself. Many providers silently ignore an input that
    /// they no longer support, but the user must still remove that input from the program.
    fn schema_mismatches_missed_by_plugin(
        &mut self,
        stored: &StoredResource,
        observed: &[PluginResponseWithCaveat],
    ) -> Vec<SchemaMismatch> {
        let plugins = self.context.old_and_new_plugins;
        if !plugins.should_find_schema_mismatches {
            return Vec::new();
        }
        let schema = self.new_plugin_session.as_ref().ok().and_then(|it| it.schema.clone());
        let Some(target) = schema else { return Vec::new() };
        let is_unreported = |kind: &SchemaMismatchKind| match kind {
            SchemaMismatchKind::TypeRemoved
            | SchemaMismatchKind::InputMismatch {
                problem: InputMismatchKind::RequiredButMissing,
                ..
            } => false,
            SchemaMismatchKind::InputMismatch { property, .. } => {
                !observed.iter().any(|PluginResponseWithCaveat { response, .. }| {
                    response.kind == PluginResponseKind::RejectsInput
                        && response.affected_property.as_deref() == property.split('.').next()
                })
            }
            _ => true,
        };
        let find_mismatches = |current: Option<&Schema>| {
            let values = Some(&stored.properties_and_options);
            let budget = schema_check::SchemaCheckWorkBudget::default();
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
        let current = self.get_or_start_old_plugin_session().and_then(|it| it.schema.clone());
        let mismatch = |kind| SchemaMismatch {
            package: plugins.package.clone(),
            urn: redact_urn(&stored.urn),
            type_token: stored.type_token.clone(),
            kind,
        };
        find_mismatches(current.as_deref()).into_iter().map(mismatch).collect()
    }
}
