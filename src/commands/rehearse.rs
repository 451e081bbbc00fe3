//! Implements `--rehearse` for `scan` and `upgrade`: starts the provider plugins and asks what they
//! would do to each resource.

use std::collections::BTreeMap;

use super::collect::{self, CollectedInputs};
use crate::core::{InputFailure, NotCheckedTopic, text};
use crate::diagnose::code::CheckCategory;
use crate::upgrade::facts::{InconclusiveReason, ProviderToRehearse, RehearsalSkipReason};
use crate::upgrade::read::rehearsal::{self, RehearsalSetup};

/// The maximum number of resources to list in one message.
const MAX_LISTED_RESOURCES: usize = 10;

impl CollectedInputs<'_> {
    /// Starts each provider's plugin and asks what it would do to the provider's resources in the
    /// next update. Resources that were skipped are added to `input_failures`, which marks the
    /// report as incomplete. So are resources with an inconclusive result, unless the upgrade
    /// allows unchecked stacks.
    pub fn rehearse_with_provider_plugins(&mut self, providers: &[ProviderToRehearse]) {
        let config = self.config;
        let Ok(programs) = config.host.system.program_launcher() else { return };
        let setup = RehearsalSetup {
            host: &config.host,
            program_launcher: programs,
            state_sources: &self.rereadable_inputs,
            cli_version: &self.pulumi_cli.version,
            sends_real_secrets: config.options.with_secrets,
            timeout: collect::external_call_timeout(config),
            on_progress: &*config.options.rehearsal_progress_callback.0,
        };
        rehearsal::rehearse_providers(&setup, providers, &mut self.stacks);
        if self.stacks.iter().all(|stack| stack.provider_upgrade_rehearsals.is_empty()) {
            let which =
                if self.upgrade_plan.is_some() { "a provider being upgraded" } else { "a plugin" };
            self.not_checked_items.push(NotCheckedTopic::Upgrade.with_message(format!(
                "Nothing was checked by `--rehearse`, because no resource in the state belongs to \
                 {which}."
            )));
        }
        for stack in
            self.stacks.iter().filter(|it| config.options.with_secrets && !it.is_exported_by_cli)
        {
            let is_encrypted = stack.health.as_ref().is_some_and(|it| it.secrets.has_ciphertext);
            self.not_checked_items.extend(is_encrypted.then(|| {
                NotCheckedTopic::Upgrade.with_message(format!(
                    "The secrets in {} were not checked. They are still encrypted, so \
                     `--with-secrets` cannot use them.",
                    stack.source
                ))
            }));
        }
        self.input_failures.extend(self.failures_for_skipped_resources());
        let inconclusive = self.inconclusive_result_messages();
        if self.upgrade_plan.as_ref().is_some_and(|plan| plan.allows_unchecked_stacks) {
            self.not_checked_items.extend(
                inconclusive.into_iter().map(|it| NotCheckedTopic::Upgrade.with_message(it)),
            );
        } else {
            self.input_failures
                .extend(inconclusive.into_iter().map(|it| InputFailure::new("--rehearse", it)));
        }
    }

    /// Returns the categories of checks that this run performs: `command_categories`, plus
    /// [`CheckCategory::UpgradeRehearsal`] if `--rehearse` was given.
    pub fn active_check_categories(
        &self,
        command_categories: &[CheckCategory],
    ) -> Vec<CheckCategory> {
        command_categories
            .iter()
            .copied()
            .chain(self.config.options.rehearse.then_some(CheckCategory::UpgradeRehearsal))
            .collect()
    }

    fn failures_for_skipped_resources(&self) -> Vec<InputFailure> {
        let mut by_cause = BTreeMap::<_, (usize, Vec<&String>)>::new();
        for rehearsal in self.stacks.iter().flat_map(|stack| &stack.provider_upgrade_rehearsals) {
            for skipped in &rehearsal.skipped_resources {
                let plugin = text::name_with_version(
                    &rehearsal.plugin_name,
                    rehearsal.tested_version.as_ref(),
                );
                let (count, urns) = by_cause.entry((plugin, &skipped.reason)).or_default();
                *count += skipped.count;
                urns.extend(&skipped.urns);
            }
        }
        let seconds = collect::external_call_timeout(self.config).as_secs();
        let failure = |((plugin, reason), (count, urns)): (_, (usize, Vec<&String>))| {
            let urn_list = if urns.is_empty() {
                String::new()
            } else {
                format!(" Skipped: {}", truncated_urn_list(&urns))
            };
            let count = text::count_with_noun(count, "resource");
            let why = describe_skip_reason(reason, seconds);
            InputFailure::new(
                "--rehearse",
                format!("{count} could not be checked with {plugin}, because {why}.{urn_list}"),
            )
        };
        by_cause.into_iter().map(failure).collect()
    }

    fn inconclusive_result_messages(&self) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for rehearsal in self.stacks.iter().flat_map(|stack| &stack.provider_upgrade_rehearsals) {
            for (urn, uncertainty) in rehearsal.resources_with_inconclusive_result() {
                let release = (&rehearsal.plugin_name, rehearsal.tested_version.as_ref());
                by_cause.entry((release, *uncertainty)).or_default().push(urn);
            }
        }
        let sentence =
            |(((plugin, version), why), urns): (((&String, _), InconclusiveReason), Vec<_>)| {
                format!(
                    "Could not determine what {} would do to {}. {} {} Inconclusive: {}",
                    text::name_with_version(plugin, version),
                    text::count_with_noun(urns.len(), "resource"),
                    why.explanation(),
                    why.suggested_fix(),
                    truncated_urn_list(&urns)
                )
            };
        by_cause.into_iter().map(sentence).collect()
    }
}

fn truncated_urn_list(urns: &[&String]) -> String {
    text::join_with_limit(urns, MAX_LISTED_RESOURCES, |_| "more (use `--json` to list all)".into())
}

fn describe_skip_reason(reason: &RehearsalSkipReason, seconds: u64) -> String {
    match reason {
        RehearsalSkipReason::NotInstalled => "the plugin is not installed".into(),
        RehearsalSkipReason::NoExecutable => {
            "the plugin that Pulumi would run is not a standalone executable".into()
        }
        RehearsalSkipReason::ParameterizedForOldVersion => {
            "the package is parameterized, and the parameter value in the state is for the \
             current version, not the version to upgrade to"
                .into()
        }
        RehearsalSkipReason::SnapshotHasNoPropertyValues => {
            "a stackscan snapshot contains no resource values; use a stack export".into()
        }
        RehearsalSkipReason::StateRereadFailed => {
            "the state changed or was removed during the run".into()
        }
        RehearsalSkipReason::ResourceTooLarge => {
            "the resource values are too large to keep in memory".into()
        }
        RehearsalSkipReason::StartFailed(words) => format!("the plugin did not start ({words})"),
        RehearsalSkipReason::ConfigureFailed {
            plugin_message: quote,
            may_be_missing_credentials: true,
        } => {
            format!("the plugin could not be configured without credentials ({quote})")
        }
        RehearsalSkipReason::ConfigureFailed { plugin_message: quote, .. } => {
            format!("the plugin could not be configured ({quote})")
        }
        RehearsalSkipReason::UnsupportedCliVersion(range) => {
            format!("the plugin requires Pulumi {range}")
        }
        RehearsalSkipReason::NeedsCloudAccess => "the plugin tried to reach its cloud API".into(),
        RehearsalSkipReason::NoResponse => {
            format!("the plugin did not answer within {seconds} s; use `--timeout` to wait longer")
        }
        RehearsalSkipReason::TooManyFailures => {
            "the plugin had already hung or crashed too many times".into()
        }
    }
}
