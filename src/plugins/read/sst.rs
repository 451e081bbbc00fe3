//! Finds the Pulumi CLI, settings and plugins that SST uses on this computer. SST installs its own
//! CLI and has its own plugin cache.

use super::cli;
use super::folder::list_plugin_files;
use super::local::{list_pulumi_files_on_path, read_plugin_cache};
use super::settings::read_pulumi_environment;
use crate::core::knowledge::sst::{SST_RELEASES, sst_directory};
use crate::core::sys::HostSystem;
use crate::core::{DeploymentTool, InputFailure, MaybeKnown, Version};
use crate::plugins::facts::Machine;

/// Reads the CLI and plugins that SST uses on this machine. `release` is the app's SST version, if
/// known.
pub fn read_local_machine_for_sst(
    host: &HostSystem,
    release: Option<&Version>,
    should_run_cli: bool,
    failures: &mut Vec<InputFailure>,
) -> Machine {
    let mut machine =
        Machine::unknown("SST's plugins were not checked, because SST's directory was not found.");
    machine.deployment_tool = DeploymentTool::Sst;
    machine.platform = Some(host.platform.clone());
    let Some(home) = sst_directory(&host.platform, |name| host.non_empty_env_var(name)) else {
        return machine;
    };
    let name = if host.platform.is_windows() { "pulumi.exe" } else { "pulumi" };
    let chosen_by_user = host.non_empty_env_var("SST_PULUMI_PATH").map(|it| host.absolute_path(it));
    // Before each run, SST installs the exact Pulumi version that it needs, unless
    // `SST_PULUMI_PATH` or `SST_SKIP_DEPENDENCY_CHECK` is set.
    let keeps_cli = chosen_by_user.is_some()
        || matches!(host.env_var("SST_SKIP_DEPENDENCY_CHECK"), Some("1" | "true"));
    let installed = host.real_path(&chosen_by_user.unwrap_or(home.join("bin").join(name)));
    let required = release.and_then(|it| SST_RELEASES.cli_version(it)).filter(|_| !keeps_cli);
    machine.cli_version = match (required, &installed) {
        (Some(version), _) => MaybeKnown::Is(version.clone()),
        (None, Some(path)) if should_run_cli => cli::run_pulumi_version(host, path),
        (None, _) => {
            MaybeKnown::unknown("the SST version is not known, and SST's Pulumi CLI was not run")
        }
    };
    machine.plugin_files_beside_cli = match installed {
        Some(path) => MaybeKnown::Is(list_plugin_files(host, path.parent())),
        None => MaybeKnown::unknown(
            "Plugins that ship with the CLI were not checked: SST has not downloaded the CLI yet.",
        ),
    };
    let mut settings = read_pulumi_environment(host);
    let ignores_path = (release
        .map(|release| *release >= SST_RELEASES.first_release_ignoring_path_plugins))
    .or_else(|| SST_RELEASES.ignores_plugins_on_path(machine.cli_version.get()?));
    if ignores_path.is_none() {
        machine.not_checked_messages.push(format!(
            "Plugins on PATH were not checked. SST {} and later ignore them, but the app's SST \
             version is not known. Run stackscan in the app's directory.",
            SST_RELEASES.first_release_ignoring_path_plugins
        ));
    }
    if ignores_path != Some(false) {
        (settings.ignore_ambient_plugins, settings.has_ignore_ambient_plugins_var) = (true, true);
    }
    machine.settings = MaybeKnown::Is(settings);
    machine.search_path = MaybeKnown::Is(list_pulumi_files_on_path(host));
    machine.cache = read_plugin_cache(host, &home.join("plugins"), failures);
    machine.home = Some(home);
    machine
}
