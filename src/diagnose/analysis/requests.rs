//! Works out which plugins Pulumi will look for.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::{CliBehavior, CliBehaviors};
use crate::diagnose::checks::AnalysisInput;
use crate::plugins::facts::{Kind, Machine, PluginLookupRequest};
use crate::plugins::lookup;
use crate::project::facts::Project;
use crate::state::facts::{StackId, StackState, StoredProvider};

impl AnalysisInput<'_> {
    /// Lists the plugins that Pulumi will look for: those that the stacks and the project use, and
    /// those that the log shows Pulumi failing on.
    ///
    /// In an upgrade, the list has the new version of each provider. Pulumi may still start the old
    /// version if the provider has resources, or if the CLI starts every provider in the state. The
    /// old version is then listed too, marked `is_version_before_upgrade`, provided that the
    /// installed plugins are known.
    pub fn required_plugins(&self) -> Vec<PluginLookupRequest> {
        let stacks = self
            .stacks_with_ids()
            .filter(|(_, it)| self.scanned_machine.can_look_up_plugins_for(it.deployment_tool));
        let from_stacks = stacks.flat_map(|(id, stack)| {
            stack.all_providers().flat_map(move |provider| {
                let request = self.plugin_required_by_provider(id, stack, provider);
                let old_version = request
                    .as_ref()
                    .and_then(|it| self.plugin_required_before_upgrade(provider, it));
                old_version.into_iter().chain(request)
            })
        });
        let project = self
            .project
            .filter(|it| self.scanned_machine.can_look_up_plugins_for(it.deployment_tool()));
        let from_program =
            project.into_iter().flat_map(|project| self.plugins_required_by_program(project));
        let from_log =
            self.log.events.iter().filter_map(|logged| logged.event.failed_plugin_request());
        merge_requests(from_stacks.chain(from_program).chain(from_log))
    }

    /// Lists the required plugins. If `includes_installed` is true, also lists every installed
    /// plugin. A scan with no stacks uses this option, because it cannot tell which plugins are
    /// needed.
    pub fn requests_for_required_and_installed_plugins(
        &self,
        includes_installed: bool,
    ) -> Vec<PluginLookupRequest> {
        let requested = self.required_plugins();
        if includes_installed {
            add_installed_plugins_to_check(requested, self.scanned_machine, &self.cli_behaviors())
        } else {
            requested
        }
    }

    pub fn plugin_required_by_provider(
        &self,
        id: StackId,
        stack: &StackState,
        provider: &StoredProvider,
    ) -> Option<PluginLookupRequest> {
        if provider.has_malformed_inputs {
            return None;
        }
        let plugin = provider.plugin_name.as_ref()?;
        let uses_plugin_name = provider.has_engine_internal_input
            || self.cli_behaviors().has_behavior(CliBehavior::PluginNameFromInputs);
        let name = if uses_plugin_name { plugin } else { &provider.package };
        let is_outside_project = self.project.is_some_and(|project| !project.owns_stack(stack));
        let target =
            self.upgrade_plan_for_stack(stack).and_then(|plan| plan.target_version_of(name));
        let mut entries = self.project.iter().flat_map(|project| &project.local_plugins);
        Some(PluginLookupRequest {
            kind: Kind::Resource,
            name: name.clone(),
            version: target.or(provider.plugin_version.as_ref()).cloned(),
            download_url: provider.download_url.clone(),
            is_download_url_redacted: provider.url_is_masked,
            resource_counts_by_stack: vec![(id, provider.resource_count)],
            is_needed_regardless_of_state: target.is_some()
                && target != provider.plugin_version.as_ref(),
            is_from_other_project: is_outside_project && entries.any(|entry| entry.name == *name),
            is_version_before_upgrade: false,
        })
    }

    /// Returns the plugin version that the state pins for `provider`, if an upgrade replaces that
    /// version with `target`. The old version is looked up only to check that Pulumi can still
    /// start it.
    fn plugin_required_before_upgrade(
        &self,
        provider: &StoredProvider,
        target: &PluginLookupRequest,
    ) -> Option<PluginLookupRequest> {
        let pinned = provider.plugin_version.as_ref()?;
        let may_start = provider.resource_count > 0
            || !self.cli_behaviors().has_behavior(CliBehavior::StartsProvidersOnDemand);
        (self.scanned_machine.has_cache_or_path_listing()
            && may_start
            && target.version.as_ref() != Some(pinned))
        .then(|| PluginLookupRequest {
            version: Some(pinned.clone()),
            is_needed_regardless_of_state: false,
            is_version_before_upgrade: true,
            ..target.clone()
        })
    }

    fn plugins_required_by_program(&self, project: &Project) -> Vec<PluginLookupRequest> {
        let host = project.runtime.iter().map(|it| {
            PluginLookupRequest::new_needed_regardless_of_state(Kind::Language, it, None)
        });
        let sdks = project.sdks.iter().chain(&project.sdks_not_loaded_by_program);
        let sdks = sdks.filter(|sdk| !self.upgrade_overrides_sdk_version(&sdk.plugin));
        let sdks = sdks.map(|sdk| PluginLookupRequest {
            download_url: sdk.download_url.clone(),
            is_download_url_redacted: sdk.url_is_masked,
            ..PluginLookupRequest::new_needed_regardless_of_state(
                Kind::Resource,
                &sdk.plugin,
                Some(sdk.plugin_version.clone()),
            )
        });
        host.chain(sdks).collect()
    }
}

/// Adds the installed plugins to `requests`, the list of plugins to look up and check. This is for
/// runs that read no stack, and so cannot tell which plugins are needed.
pub fn add_installed_plugins_to_check(
    mut requests: Vec<PluginLookupRequest>,
    machine: &Machine,
    rules: &CliBehaviors,
) -> Vec<PluginLookupRequest> {
    let entries = machine.search_path.get().into_iter().flat_map(|path| &path.entries);
    let provider_name = |file: &str| {
        Some(file.to_lowercase().strip_prefix("pulumi-resource-")?.split('.').next()?.to_owned())
    };
    let on_path: BTreeSet<_> = (entries.flat_map(|entry| entry.folder.files.known_items()))
        .filter_map(|file| provider_name(&file.name))
        .filter(|name| {
            !CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Resource, name)
        })
        .collect();
    let cache = machine.cache.known_items().iter();
    let mut cached: Vec<_> =
        cache.filter_map(|entry| lookup::parse_cache_entry_name(entry, rules)).collect();
    cached.sort_by(|a, b| b.version.cmp(&a.version));
    let installed = (cached.into_iter().map(|entry| (entry.kind, entry.name, Some(entry.version))))
        .chain(on_path.iter().map(|name| (Kind::Resource, name.clone(), None)));
    let mut requested: BTreeSet<_> = requests.iter().map(|request| request.name.clone()).collect();
    for (kind, name, version) in installed {
        // A copy on PATH takes precedence over every cached version, so check only one version of
        // such a plugin: the one already required, or else the newest. The older cached versions
        // are usually no longer used.
        if requested.insert(name.clone()) || !on_path.contains(&name) {
            requests.push(PluginLookupRequest {
                kind,
                name,
                version,
                ..PluginLookupRequest::default()
            });
        }
    }
    merge_requests(requests)
}

/// Merges the requests that Pulumi would resolve to the same plugin. The result is sorted by kind,
/// name and version.
pub fn merge_requests(
    requests: impl IntoIterator<Item = PluginLookupRequest>,
) -> Vec<PluginLookupRequest> {
    let mut merged = BTreeMap::<_, PluginLookupRequest>::new();
    for request in requests {
        // Requests that differ only in their download URL are merged, because the URL does not
        // change which cached plugin Pulumi uses. A Git URL is the exception, so it is part of the
        // `merged` map's key.
        let git_url = if request.is_from_git() { request.download_url.clone() } else { None };
        let key = (
            request.kind,
            request.name.clone(),
            request.version.clone(),
            git_url,
            request.is_from_other_project,
        );
        let entry = merged.entry(key).or_insert_with(|| PluginLookupRequest {
            resource_counts_by_stack: Vec::new(),
            ..request.clone()
        });
        entry.is_needed_regardless_of_state |= request.is_needed_regardless_of_state;
        entry.is_version_before_upgrade &= request.is_version_before_upgrade;
        if entry.download_url.is_none() {
            entry.download_url = request.download_url;
            entry.is_download_url_redacted = request.is_download_url_redacted;
        }
        for (id, resources) in request.resource_counts_by_stack {
            match entry.resource_counts_by_stack.last_mut() {
                Some((last, total)) if *last == id => *total += resources,
                _ => entry.resource_counts_by_stack.push((id, resources)),
            }
        }
    }
    merged.into_values().collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::checks::scenario::{Scenario, binary_with_reported_version};

    fn offline_upgrade() -> Scenario {
        (Scenario::with_pinned_version("2.4.0").upgrade_to("acme@2.5.0"))
            .cached_plugin("2.5.0", binary_with_reported_version("2.5.0"))
            .environment(|it| it.automatic_downloads_disabled = true)
    }

    #[test]
    fn an_upgrade_also_needs_the_pinned_plugin() {
        assert!(
            offline_upgrade().run_all_checks_and_summarize().starts_with("warning plugin-missing")
        );
        assert!(
            offline_upgrade()
                .cli("3.68.0")
                .run_all_checks_and_summarize()
                .contains("plugin-missing")
        );
        assert!(
            !offline_upgrade()
                .cached_plugin("2.4.0", binary_with_reported_version("2.4.0"))
                .run_all_checks_and_summarize()
                .contains("plugin")
        );
    }

    #[test]
    fn any_copy_that_starts_satisfies_the_pinned_version() {
        let found = offline_upgrade()
            .plugin_on_path("resource-acme", "2.5.0")
            .run_all_checks_and_summarize();
        assert!(!found.contains("warning") && !found.contains("error"), "{found}");
    }
}
