//! Collects the results of checking and diffing a stack's resources with their plugins. A resource
//! for which the plugin reports no diff still changes if it depends on a replaced resource, which
//! may belong to another provider.

use std::collections::HashMap;

use super::dependents::{self, ValueHash};
use super::resource::StoredResource;
use crate::core::urn::redact_urn;
use crate::state::facts::SchemaMismatch;
use crate::upgrade::facts::{
    InconclusiveReason, OldPluginComparison, PluginReportedChange, PluginResponse,
    PluginResponseKind, ProviderRehearsalResult, ResourceRehearsalResult,
};

/// The results of checking and diffing the resources of one provider in one stack.
#[derive(Default)]
pub struct ProviderCheckAndDiffResults {
    pub rehearsal_result: ProviderRehearsalResult,
    pub schema_mismatches: Vec<SchemaMismatch>,
    /// The URN of each replaced resource, with the reason if the replacement is uncertain.
    replaced_resources: Vec<(String, Option<InconclusiveReason>)>,
    /// Resources that change only if a dependency is replaced, each with the URNs of its
    /// dependencies.
    unchanged_resources_and_dependencies: Vec<(String, Vec<String>)>,
    /// The resources that are updated in place. Each tuple holds the URN, the hashes of the updated
    /// outputs and the changes that the plugin reported.
    ///
    /// If another resource uses one of those outputs as an input, the updated resource is later
    /// recorded as inconclusive, because only a real update returns the output's new value.
    resources_updated_in_place: Vec<(String, Vec<ValueHash>, Vec<PluginReportedChange>)>,
}

impl ProviderCheckAndDiffResults {
    pub fn record_resource_result(
        &mut self,
        StoredResource { urn, dependency_urns, properties_and_options, .. }: StoredResource,
        conclusion: ResourceRehearsalResult,
    ) {
        let replaces = |it: &PluginReportedChange| {
            matches!(
                it.response.kind,
                PluginResponseKind::ReplacesResource | PluginResponseKind::ReplacedBecauseTainted
            )
        };
        match &conclusion {
            ResourceRehearsalResult::Unchanged if !dependency_urns.is_empty() => {
                return self.unchanged_resources_and_dependencies.push((urn, dependency_urns));
            }
            ResourceRehearsalResult::Changed(changes)
                if changes.is_empty() || changes.iter().any(replaces) =>
            {
                self.replaced_resources.push((urn.clone(), None));
            }
            ResourceRehearsalResult::Changed(changes) => {
                let outputs =
                    dependents::hash_updated_outputs(&properties_and_options["outputs"], changes);
                if !outputs.is_empty() {
                    return self.resources_updated_in_place.push((urn, outputs, changes.clone()));
                }
            }
            ResourceRehearsalResult::Inconclusive(why, changes) if changes.iter().any(replaces) => {
                self.replaced_resources.push((urn.clone(), Some(*why)));
            }
            _ => {}
        }
        self.rehearsal_result.record_result_for_resource(redact_urn(&urn), conclusion);
    }

    pub fn updated_output_hashes_by_urn(&self) -> impl Iterator<Item = (&String, &Vec<ValueHash>)> {
        self.resources_updated_in_place.iter().map(|(urn, outputs, _)| (urn, outputs))
    }

    pub fn record_in_place_updates(&mut self, has_dependents: impl Fn(&str) -> bool) {
        for (urn, _, changes) in self.resources_updated_in_place.drain(..) {
            let conclusion = if has_dependents(&urn) {
                ResourceRehearsalResult::Inconclusive(
                    InconclusiveReason::MayReplaceDependents,
                    changes,
                )
            } else {
                ResourceRehearsalResult::Changed(changes)
            };
            self.rehearsal_result.record_result_for_resource(redact_urn(&urn), conclusion);
        }
    }
}

/// Decides whether each resource for which the plugin reported no diff would change anyway, and
/// records the answer. Such a resource changes only if one of its dependencies is replaced.
/// `results` must include every provider of one stack.
pub fn propagate_replacements_to_dependents(results: &mut [ProviderCheckAndDiffResults]) {
    let mut dependents_by_urn = HashMap::<&str, Vec<&str>>::new();
    for (urn, dependency_urns) in
        results.iter().flat_map(|it| &it.unchanged_resources_and_dependencies)
    {
        dependency_urns
            .iter()
            .for_each(|dependency| dependents_by_urn.entry(dependency).or_default().push(urn));
    }
    let replaced = results.iter().flat_map(|it| &it.replaced_resources);
    let mut pending: Vec<_> = replaced.map(|(urn, uncertainty)| (&**urn, *uncertainty)).collect();
    // Propagate definite replacements before uncertain ones.
    pending.sort_by_key(|(_, uncertainty)| uncertainty.is_none());
    let mut affected = HashMap::<String, _>::new();
    while let Some((urn, uncertainty)) = pending.pop() {
        for dependent in dependents_by_urn.remove(urn).unwrap_or_default() {
            affected.entry(dependent.into()).or_insert(uncertainty);
            pending.push((dependent, uncertainty));
        }
    }
    for ProviderCheckAndDiffResults {
        rehearsal_result: rehearsal,
        unchanged_resources_and_dependencies,
        ..
    } in results
    {
        for (urn, _) in unchanged_resources_and_dependencies.drain(..) {
            let conclusion = match affected.get(&urn) {
                None => ResourceRehearsalResult::Unchanged,
                Some(Some(why)) => ResourceRehearsalResult::Inconclusive(*why, Vec::new()),
                Some(None) => ResourceRehearsalResult::Changed(vec![PluginReportedChange {
                    urn: redact_urn(&urn),
                    response: PluginResponse::new(PluginResponseKind::DependsOnReplacedResource),
                    old_plugin_comparison: OldPluginComparison::NotUpgrading,
                    inconclusive_reason: None,
                    has_ignore_changes_option: false,
                }]),
            };
            rehearsal.record_result_for_resource(redact_urn(&urn), conclusion);
        }
    }
}
