//! Starts plugins without credentials, and asks them to check and diff stored resources.
//!
//! Each distinct plugin and configuration is handled in turn, so at most two plugins (the old and
//! the new version) run at once. Each turn reads the states again and streams their resources to
//! the plugins, so memory use stays constant.
//!
//! The `settings` and `placeholders` modules remove secrets from the requests, and `session` keeps
//! one plugin running. `check_and_diff` interprets the responses and redacts stored values from
//! them. `group` sends each resource to the new and the old plugin version, and `conclusion`
//! decides from their responses whether the resource would change.

mod check_and_diff;
mod conclusion;
mod configuration;
mod dependents;
mod group;
mod path;
mod placeholders;
mod plugin;
mod raw_state;
mod resource;
mod results;
mod session;
mod settings;
mod setup;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use group::ProvidersSharingPluginProcess;
use results::ProviderCheckAndDiffResults;
use session::{PluginSessionContext, SchemaCache};
use settings::ProviderSettings;
pub use setup::RehearsalSetup;

use crate::core::urn::{self, redact_urn};
use crate::state::facts::{StackId, StackState};
use crate::state::read::StoredResourceEntry;
use crate::upgrade::facts::{ProviderToRehearse, RehearsalSkipReason, SkippedResources};

/// What is known about one provider before its plugin is started: its settings, its URN and how
/// many resources use it.
#[derive(Default, Clone)]
struct ProviderSettingsAndUsage {
    /// The index in `RehearsalSetup::state_sources` of the state that contains the provider. `None`
    /// if the state could not be read.
    index_in_state_sources: Option<usize>,
    resource_count: usize,
    settings: ProviderSettings,
    provider_urn: String,
}

/// Runs the plugin of each provider in `providers` to check and diff that provider's stored
/// resources, and records in `stacks` which resources would change.
pub fn rehearse_providers(
    setup: &RehearsalSetup,
    providers: &[ProviderToRehearse],
    stacks: &mut [StackState],
) {
    let index = ResourceToProviderMap::new(providers, stacks);
    let summaries = summarize_stored_providers(setup, providers.len(), &index);
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (position, summary) in summaries.iter().enumerate().filter(|(_, it)| it.resource_count > 0)
    {
        groups
            .entry((
                &providers[position].plugins,
                summary.settings.key_for_sharing_plugin_process(),
            ))
            .or_default()
            .push(position);
    }
    let mut done = 0;
    let total = summaries.iter().map(|it| it.resource_count).sum();
    let mut results_by_provider = BTreeMap::new();
    let schemas = SchemaCache::default();
    for ((plugins, _), members) in groups {
        let settings = &summaries[members[0]].settings;
        let provider_urns = members.iter().map(|it| (*it, &*summaries[*it].provider_urn));
        let context = PluginSessionContext {
            rehearsal_setup: setup,
            settings,
            old_and_new_plugins: plugins,
            schema_cache: &schemas,
        };
        let mut group = ProvidersSharingPluginProcess::new(context, provider_urns.collect());
        for source in members
            .iter()
            .filter_map(|it| summaries[*it].index_in_state_sources)
            .collect::<BTreeSet<_>>()
        {
            // Ignore read errors. `add_results_to_stack` later counts the resources that were not
            // read as skipped.
            let _ = setup.state_sources[source].for_each_resource_entry(
                &*setup.host.system,
                |stack, entry| {
                    if entry.is_diffed_on_update
                        && let Some(provider_position) =
                            index.find_index_in_provider_list(stack, &entry)
                        && members.binary_search(&provider_position).is_ok()
                    {
                        group.add_resource(provider_position, &entry);
                        done += 1;
                        (setup.on_progress)(done, total);
                    }
                },
            );
        }
        results_by_provider.append(&mut group.finish());
    }
    record_results_of_in_place_updates(setup, providers, &mut results_by_provider);
    let rereadable: BTreeSet<_> =
        setup.state_sources.iter().flat_map(|it| &it.stack_ids).flatten().collect();
    let mut by_stack = BTreeMap::<_, Vec<usize>>::new();
    for (position, provider) in providers.iter().enumerate() {
        by_stack.entry(provider.stack).or_default().push(position);
    }
    for (id, positions) in by_stack {
        let mut stack_results: Vec<_> = positions
            .iter()
            .map(|position| results_by_provider.remove(position).unwrap_or_default())
            .collect();
        results::propagate_replacements_to_dependents(&mut stack_results);
        for (position, provider_results) in positions.into_iter().zip(stack_results) {
            add_results_to_stack(
                &providers[position],
                &summaries[position],
                provider_results,
                !rereadable.contains(&id),
                &mut stacks[id.0],
            );
        }
    }
}

fn record_results_of_in_place_updates(
    setup: &RehearsalSetup,
    providers: &[ProviderToRehearse],
    results_by_provider: &mut BTreeMap<usize, ProviderCheckAndDiffResults>,
) {
    let updated = results_by_provider.iter().flat_map(|(provider_position, provider_results)| {
        let stack = providers[*provider_position].stack;
        provider_results
            .updated_output_hashes_by_urn()
            .map(move |(urn, outputs)| ((stack, urn.clone()), outputs.clone()))
    });
    let with_dependents = dependents::find_resources_with_dependents(setup, &updated.collect());
    for (provider_position, provider_results) in results_by_provider {
        provider_results.record_in_place_updates(|urn| {
            with_dependents.contains(&(providers[*provider_position].stack, urn.into()))
        });
    }
}

fn summarize_stored_providers(
    setup: &RehearsalSetup,
    provider_count: usize,
    index: &ResourceToProviderMap,
) -> Vec<ProviderSettingsAndUsage> {
    let mut summaries = vec![ProviderSettingsAndUsage::default(); provider_count];
    for (position, source) in setup.state_sources.iter().enumerate() {
        let mut seen = BTreeSet::new();
        let read = source.for_each_resource_entry(&*setup.host.system, |stack, entry| {
            let Some(provider_position) = index.find_index_in_provider_list(stack, &entry) else {
                return;
            };
            seen.insert(provider_position);
            let summary = &mut summaries[provider_position];
            summary.resource_count += usize::from(entry.is_diffed_on_update);
            if entry.is_provider {
                summary.provider_urn = redact_urn(entry.urn);
                summary.settings =
                    ProviderSettings::from_provider(entry.type_token, entry.parse_values());
            }
        });
        for provider_position in seen {
            match read {
                Ok(()) => summaries[provider_position].index_in_state_sources = Some(position),
                Err(_) => summaries[provider_position] = ProviderSettingsAndUsage::default(),
            }
        }
    }
    summaries
}

fn add_results_to_stack(
    provider: &ProviderToRehearse,
    summary: &ProviderSettingsAndUsage,
    provider_results: ProviderCheckAndDiffResults,
    from_snapshot: bool,
    stack: &mut StackState,
) {
    let ProviderCheckAndDiffResults {
        rehearsal_result: mut rehearsal, mut schema_mismatches, ..
    } = provider_results;
    let (expected, skip_reason) = match summary.index_in_state_sources {
        Some(_) => (summary.resource_count, RehearsalSkipReason::StateRereadFailed),
        None => {
            let resource_count = stack
                .all_providers()
                .nth(provider.provider_index)
                .map_or(0, |it| it.resource_count);
            (
                resource_count,
                if from_snapshot {
                    RehearsalSkipReason::SnapshotHasNoPropertyValues
                } else {
                    RehearsalSkipReason::StateRereadFailed
                },
            )
        }
    };
    let count =
        expected.saturating_sub(rehearsal.checked_resource_count() + rehearsal.skipped_count());
    rehearsal.skipped_resources.extend((count > 0).then_some(SkippedResources {
        reason: skip_reason,
        count,
        urns: Vec::new(),
    }));
    if expected > 0 {
        stack
            .provider_upgrade_rehearsals
            .push(rehearsal.with_plugin_names_and_versions(&provider.plugins));
        stack.schema_mismatches.append(&mut schema_mismatches);
    }
}

/// A lookup table from a resource in a state to the index of the resource's provider in the list of
/// providers to check.
struct ResourceToProviderMap {
    /// The index of each `ProviderToRehearse` whose provider is stored in a state. The key is the
    /// stack and the provider's position in `StackState::providers`.
    stored_provider_indexes: HashMap<(StackId, usize), usize>,
    /// Maps a stack and a package to the index of the package's default provider in the `providers`
    /// slice passed to `new`. This map is used for resources that have no `provider` field.
    default_provider_indexes: HashMap<(StackId, String), usize>,
}

impl ResourceToProviderMap {
    fn new(providers: &[ProviderToRehearse], stacks: &[StackState]) -> Self {
        let mut index = Self {
            stored_provider_indexes: HashMap::new(),
            default_provider_indexes: HashMap::new(),
        };
        for (position, ProviderToRehearse { stack, provider_index, plugins }) in
            providers.iter().enumerate()
        {
            if *provider_index < stacks[stack.0].providers.len() {
                index.stored_provider_indexes.insert((*stack, *provider_index), position);
            } else {
                index.default_provider_indexes.insert((*stack, plugins.package.clone()), position);
            }
        }
        index
    }

    fn find_index_in_provider_list(
        &self,
        stack: StackId,
        entry: &StoredResourceEntry,
    ) -> Option<usize> {
        match entry.provider_index {
            Some(provider) => self.stored_provider_indexes.get(&(stack, provider)).copied(),
            None if entry.has_no_provider => self
                .default_provider_indexes
                .get(&(stack, urn::package_of_type(entry.type_token).into()))
                .copied(),
            None => None,
        }
    }
}
