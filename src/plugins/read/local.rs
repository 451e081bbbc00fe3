//! Lists every location on this machine where Pulumi looks for plugins.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use super::folder::read_plugin_directory;
use super::{cli, settings};
use crate::core::search::SearchPath;
use crate::core::sys::{self, HostSystem};
use crate::core::{DeploymentTool, InputFailure, MachinePath, MaybeKnown};
use crate::plugins::facts::{CacheEntry, Machine};

/// Collects this computer's Pulumi settings, and lists the plugins on PATH, next to the CLI and in
/// the cache. The plugin binaries are not inspected. If `should_run_cli` is set, this also runs
/// `pulumi version`.
pub fn read_local_machine(
    host: &HostSystem,
    should_run_cli: bool,
    failures: &mut Vec<InputFailure>,
) -> Machine {
    let search_path = list_pulumi_files_on_path(host);
    let (cli_version, beside_cli) = cli::find_pulumi_cli(host, &search_path, should_run_cli);
    let mut not_checked_messages = Vec::new();
    let home = find_pulumi_home(host, &mut not_checked_messages);
    let cache = match &home {
        Some(home) => read_plugin_cache(host, &home.join("plugins"), failures),
        None => MaybeKnown::unknown(
            "The plugin cache was not checked: no home directory was found. Set `PULUMI_HOME`.",
        ),
    };
    Machine {
        deployment_tool: DeploymentTool::Pulumi,
        recorded_at: None,
        platform: Some(host.platform.clone()),
        cli_version,
        plugin_files_beside_cli: beside_cli,
        settings: MaybeKnown::Is(settings::read_pulumi_environment(host)),
        search_path: MaybeKnown::Is(search_path),
        home,
        cache,
        binaries: BTreeMap::new(),
        not_checked_messages,
    }
}

/// Lists the directories on PATH that have Pulumi's CLI or any plugin.
pub(super) fn list_pulumi_files_on_path(host: &HostSystem) -> SearchPath {
    let mut search_path = host.list_files_on_search_path("pulumi");
    search_path.entries.retain(|entry| entry.folder.files.get().is_none_or(|f| !f.is_empty()));
    search_path
}

fn find_pulumi_home(
    host: &HostSystem,
    not_checked_messages: &mut Vec<String>,
) -> Option<MachinePath> {
    if let Some(home) = host.non_empty_env_var("PULUMI_HOME") {
        return Some(host.absolute_path(home));
    }
    let home = host.account_home_directory()?.join(".pulumi");
    let expected = host.home_from_environment().map(|home| home.join(".pulumi"));
    if let Some(other) = expected.filter(|other| host.real_path(other) != host.real_path(&home))
        && host.is_directory(&other.join("plugins"))
    {
        not_checked_messages.push(format!(
            "{other} was not read, because Pulumi ignores `$HOME`. Pulumi uses {home}, which is \
             in the user account's home directory. To make Pulumi use {other}, set `PULUMI_HOME` \
             to that path."
        ));
    }
    Some(home)
}

pub(super) fn read_plugin_cache(
    host: &HostSystem,
    directory: &MachinePath,
    failures: &mut Vec<InputFailure>,
) -> MaybeKnown<Vec<CacheEntry>> {
    let is_not_directory = host.file_info(directory).is_some() && !host.is_directory(directory);
    let names = if is_not_directory {
        Err(ErrorKind::NotADirectory.into())
    } else {
        host.list_directory(directory)
    };
    let names = match names {
        Ok(names) => names,
        Err(error) => {
            let why = sys::describe_io_error(&error);
            failures.push(InputFailure::new(
                directory,
                format!("the plugin cache cannot be listed: {why}"),
            ));
            return MaybeKnown::Unknown(format!("{directory} could not be listed: {why}."));
        }
    };
    let entry = |name: &String| {
        let path = directory.join(name);
        host.is_directory(&path).then(|| CacheEntry {
            name: name.clone(),
            is_symlink: host.is_link(&path),
            is_partly_installed: names.binary_search(&format!("{name}.partial")).is_ok(),
            contents: Some(read_plugin_directory(host, path)),
            size_in_bytes: None,
        })
    };
    MaybeKnown::Is(names.iter().filter_map(entry).collect())
}

/// Adds the size of each cache entry, which requires visiting every file in the cache.
pub fn measure_cache_entry_sizes(host: &HostSystem, machine: &mut Machine) {
    if let MaybeKnown::Is(entries) = &mut machine.cache {
        for entry in entries {
            entry.size_in_bytes =
                entry.contents.as_ref().map(|contents| host.directory_size(&contents.listing.path));
        }
    }
}
