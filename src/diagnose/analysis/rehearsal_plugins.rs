//! Selects the plugin executables that `--rehearse` starts, by the same rules that Pulumi uses.

use crate::core::MachinePath;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::diagnose::checks::AnalysisInput;
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};
use crate::state::facts::{StackId, StackState, StoredProvider};
use crate::upgrade::facts::{
    OldAndNewPlugins, OldPluginAvailability, ProviderToRehearse, RehearsalSkipReason,
};

/// Lists the providers whose plugins `--rehearse` should start. In an upgrade, only the providers
/// being upgraded are included.
pub fn providers_to_rehearse(
    input: AnalysisInput,
    plugins: &[PluginRequestWithResult],
) -> Vec<ProviderToRehearse> {
    let mut providers = Vec::new();
    for (id, stack) in input.stacks_with_ids() {
        for (index, provider) in stack.all_providers().enumerate() {
            let pair = find_old_and_new_plugin_binaries(input, plugins, id, stack, provider);
            providers.extend(pair.map(|pair| ProviderToRehearse {
                stack: id,
                provider_index: index,
                plugins: pair,
            }));
        }
    }
    providers
}

fn find_old_and_new_plugin_binaries(
    input: AnalysisInput,
    plugins: &[PluginRequestWithResult],
    id: StackId,
    stack: &StackState,
    provider: &StoredProvider,
) -> Option<OldAndNewPlugins> {
    let request = input.plugin_required_by_provider(id, stack, provider)?;
    // Skip dynamic providers, because starting one would run the user's own code.
    if CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Resource, &request.name) {
        return None;
    }
    let selected_copy_for = |request: &PluginLookupRequest| {
        let is_match = |it: &&PluginRequestWithResult| {
            it.request.is_same_plugin_version(request)
                && it.request.is_from_other_project == request.is_from_other_project
        };
        plugins.iter().find(is_match)?.lookup.selected_copy.as_ref()
    };
    let copy = selected_copy_for(&request);
    let installed_version = copy.and_then(|it| {
        it.version().or(it.cache_entry_name_and_version.as_ref().map(|(_, version)| version))
    });
    let mut pair = OldAndNewPlugins {
        new_plugin_executable: copy
            .ok_or(RehearsalSkipReason::NotInstalled)
            .and_then(executable_path),
        target_version: installed_version
            .filter(|it| !it.is_placeholder())
            .or(request.version.as_ref())
            .cloned(),
        package: provider.package.clone(),
        plugin_name: request.name.clone(),
        pinned_version: None,
        old_plugin: OldPluginAvailability::NotUpgrading,
        should_find_schema_mismatches: false,
    };
    if input.upgrade_plan.is_none() {
        return Some(pair);
    }
    let plan = input.upgrade_plan_for_stack(stack)?;
    let package_target = if provider.package == request.name {
        None
    } else {
        plan.target_version_of(&provider.package)
    };
    if package_target.is_some_and(|it| provider.package_version.as_ref() != Some(it)) {
        pair.new_plugin_executable = Err(RehearsalSkipReason::ParameterizedForOldVersion);
    }
    package_target.or(plan.target_version_of(&request.name))?;
    pair.pinned_version.clone_from(&provider.plugin_version);
    pair.old_plugin = if request.version == pair.pinned_version {
        OldPluginAvailability::SameAsNewPlugin
    } else {
        let pinned = pair
            .pinned_version
            .clone()
            .map(|it| PluginLookupRequest { version: Some(it), ..request });
        // If the old and new versions resolve to the same executable on PATH, treat the old version
        // as not installed.
        let path = pinned.and_then(|it| executable_path(selected_copy_for(&it)?).ok());
        let path = path.filter(|it| Ok(it) != pair.new_plugin_executable.as_ref());
        path.map_or(OldPluginAvailability::NotInstalled, OldPluginAvailability::InstalledAtPath)
    };
    pair.should_find_schema_mismatches = pair.old_plugin != OldPluginAvailability::SameAsNewPlugin
        && !plan.packages_with_supplied_schema.contains(&provider.package);
    Some(pair)
}

fn executable_path(copy: &PluginCopy) -> Result<MachinePath, RehearsalSkipReason> {
    match &copy.path {
        Some(path) if copy.has_executable_file => Ok(path.clone()),
        _ => Err(RehearsalSkipReason::NoExecutable),
    }
}
