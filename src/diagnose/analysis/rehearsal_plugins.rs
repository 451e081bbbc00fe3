//! Selects the plugin executables that `--rehearse` starts, by the same rules that Pulumi uses.

use crate::core::MachinePath;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::diagnose::checks::AnalysisInput;
use crate::plugins::facts::{Kind, PluginRequest};
use crate::plugins::lookup::{PluginCopy, ResolvedPlugin};
use crate::state::facts::{StackId, StackState, StoredProvider};
use crate::upgrade::facts::{
    BaselinePlugin, ProviderToRehearse, SkipReason, TargetAndBaselinePlugins,
};

/// Lists the providers whose plugins `--rehearse` should start. In an upgrade, only the providers
/// being upgraded are included.
pub fn providers_to_rehearse(
    input: AnalysisInput,
    plugins: &[ResolvedPlugin],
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
    plugins: &[ResolvedPlugin],
    id: StackId,
    stack: &StackState,
    provider: &StoredProvider,
) -> Option<TargetAndBaselinePlugins> {
    let request = input.request_for_provider(id, stack, provider)?;
    // Skip dynamic providers, because starting one would run the user's own code.
    if CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Resource, &request.name) {
        return None;
    }
    let selected_copy_for = |request: &PluginRequest| {
        let is_match = |it: &&ResolvedPlugin| {
            it.request.is_same_plugin_version(request)
                && it.request.is_from_other_project == request.is_from_other_project
        };
        plugins.iter().find(is_match)?.lookup.selected_copy.as_ref()
    };
    let copy = selected_copy_for(&request);
    let installed_version = copy.and_then(|it| {
        it.version().or(it.cache_entry_name_and_version.as_ref().map(|(_, version)| version))
    });
    let mut pair = TargetAndBaselinePlugins {
        target_executable: copy.ok_or(SkipReason::NotInstalled).and_then(executable_path),
        target_version: installed_version
            .filter(|it| !it.is_placeholder())
            .or(request.version.as_ref())
            .cloned(),
        package: provider.package.clone(),
        plugin_name: request.name.clone(),
        pinned_version: None,
        baseline: BaselinePlugin::NoUpgrade,
        should_compare_inputs_with_schema: false,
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
        pair.target_executable = Err(SkipReason::NeedsNewParameter);
    }
    package_target.or(plan.target_version_of(&request.name))?;
    pair.pinned_version.clone_from(&provider.plugin_version);
    pair.baseline = if request.version == pair.pinned_version {
        BaselinePlugin::SameAsTarget
    } else {
        let pinned =
            pair.pinned_version.clone().map(|it| PluginRequest { version: Some(it), ..request });
        // If the old and new versions resolve to the same executable on PATH, treat the old version
        // as not installed.
        let path = pinned.and_then(|it| executable_path(selected_copy_for(&it)?).ok());
        let path = path.filter(|it| Ok(it) != pair.target_executable.as_ref());
        path.map_or(BaselinePlugin::NotInstalled, BaselinePlugin::InstalledAt)
    };
    pair.should_compare_inputs_with_schema = pair.baseline != BaselinePlugin::SameAsTarget
        && !plan.packages_with_target_schema.contains(&provider.package);
    Some(pair)
}

fn executable_path(copy: &PluginCopy) -> Result<MachinePath, SkipReason> {
    match &copy.path {
        Some(path) if copy.has_executable_file => Ok(path.clone()),
        _ => Err(SkipReason::NoExecutable),
    }
}
