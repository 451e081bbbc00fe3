//! Compares the plugin cache with what the stacks and the project need.

use std::collections::HashSet;

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{NotCheckedItem, NotCheckedTopic, Source};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::AnalysisInput;
use crate::plugins::facts::{CacheEntry, CacheEntryName, Kind};
use crate::plugins::lookup::{self, PluginRequestWithResult};

/// Which plugins are cached, which should be installed, and which can be removed.
#[derive(Default)]
pub struct CacheUsage {
    pub entries: Vec<CacheEntryUsage>,
    pub install_commands: Vec<Command>,
    pub not_checked_item: Option<NotCheckedItem>,
}

pub struct CacheEntryUsage {
    pub name: CacheEntryName,
    pub size_in_bytes: Option<u64>,
    /// Why the cached plugin should be kept, or `None` if nothing uses it.
    pub keep_reason: Option<ReasonToKeepPlugin>,
    pub remove_command: Option<Command>,
}

/// Why a cached plugin should not be removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReasonToKeepPlugin {
    NeededByStackOrProject,
    /// A file of this cached plugin is referenced from outside the cache: by a shim, by a directory
    /// on PATH, or by a plugin path in the project file.
    ReferencedFromOutsideCache,
    /// The cached plugin is not a provider. A state lists only providers, so it cannot show whether
    /// the plugin is used.
    NotAProvider,
    /// Pulumi ignores the cached plugin, because it is a symbolic link or an incomplete download.
    IgnoredByPulumi,
    /// Some of the program's SDKs could not be read, and an unread SDK may need this plugin.
    MayBeNeededByUnreadSdk,
    /// Another cached version must be kept, and it differs from this version only in build metadata
    /// (the part after `+`). `pulumi plugin rm` ignores build metadata, so it would remove both.
    SharesVersionWithKeptPlugin,
}

/// Computes the cache usage. Removals are suggested only if `has_every_stack` is true, which means
/// that every stack that uses this cache was read.
pub fn compute_cache_usage(
    input: AnalysisInput,
    plugins: &[&PluginRequestWithResult],
    has_every_stack: bool,
) -> CacheUsage {
    let is_installable = |PluginRequestWithResult { request, lookup }: &PluginRequestWithResult| {
        lookup.selected_copy.is_none()
            && request.kind == Kind::Resource
            && !CLI_VERSION_HISTORY
                .was_ever_bundled_and_not_downloadable(request.kind, &request.name)
    };
    let missing = plugins.iter().filter(|plugin| is_installable(plugin));
    let mut entries = usage_of_cache_entries(input, plugins);
    for entry in entries.iter_mut().filter(|entry| has_every_stack && entry.keep_reason.is_none()) {
        let CacheEntryName { name, version, .. } = entry.name.clone();
        entry.remove_command = Some(Command::RemovePlugin { name, version });
    }
    let not_checked_message = if entries.is_empty() {
        None
    } else if !has_every_stack {
        Some(
            "Could not check which plugins are safe to remove, because not every stack \
             that uses this cache was read.",
        )
    } else {
        input.scanned_machine.search_path.reason_if_unknown().and(Some(
            "Could not check whether a shim (a symlink or small launcher) on PATH points to a \
             cached plugin that is listed as unused. Look for shims before you remove a plugin.",
        ))
    };
    let install_commands = missing.map(|plugin| Command::install_plugin(&plugin.request)).collect();
    CacheUsage {
        entries,
        install_commands,
        not_checked_item: not_checked_message
            .map(|it| NotCheckedTopic::InstalledPluginsOrCli.with_message(it)),
    }
}

fn usage_of_cache_entries(
    input: AnalysisInput,
    plugins: &[&PluginRequestWithResult],
) -> Vec<CacheEntryUsage> {
    let needed: HashSet<_> = (plugins.iter().flat_map(|plugin| &plugin.lookup.candidates))
        .filter(|candidate| {
            candidate.search_location == Source::Cache && candidate.has_copy_pulumi_would_accept()
        })
        .filter_map(|candidate| {
            Some(&candidate.plugin_copy.as_ref()?.cache_entry_name_and_version.as_ref()?.0)
        })
        .collect();
    let referenced_entries = find_referenced_cache_entries(input);
    let rules = input.cli_behaviors();
    let read_sdks: Option<HashSet<_>> =
        (input.project.filter(|it| !it.not_checked_messages.is_empty()))
            .map(|project| project.sdks.iter().map(|sdk| &sdk.plugin).collect());
    let usage = |entry: &CacheEntry| {
        let name = lookup::parse_cache_entry_name(entry, &rules)?;
        let in_lower_case = CacheEntryName::parse(&entry.name.to_lowercase(), true);
        let keep_reason = if needed.contains(&entry.name) {
            Some(ReasonToKeepPlugin::NeededByStackOrProject)
        } else if in_lower_case.is_some_and(|name| referenced_entries.contains(&name)) {
            Some(ReasonToKeepPlugin::ReferencedFromOutsideCache)
        } else if name.kind != Kind::Resource {
            Some(ReasonToKeepPlugin::NotAProvider)
        } else if entry.is_symlink || entry.is_partly_installed {
            Some(ReasonToKeepPlugin::IgnoredByPulumi)
        } else {
            let may_be_unread = read_sdks.as_ref().is_some_and(|read| !read.contains(&name.name));
            may_be_unread.then_some(ReasonToKeepPlugin::MayBeNeededByUnreadSdk)
        };
        Some(CacheEntryUsage {
            name,
            size_in_bytes: entry.size_in_bytes,
            keep_reason,
            remove_command: None,
        })
    };
    let mut entries: Vec<_> =
        input.scanned_machine.cache.known_items().iter().filter_map(usage).collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    for same_version in entries.chunk_by_mut(|a, b| a.name == b.name) {
        if same_version.iter().any(|entry| entry.keep_reason.is_some()) {
            same_version.iter_mut().for_each(|entry| {
                entry.keep_reason =
                    entry.keep_reason.or(Some(ReasonToKeepPlugin::SharesVersionWithKeptPlugin))
            });
        }
    }
    entries
}

/// The lowercase names of the cache entries that PATH, a shim or the project file refers to.
fn find_referenced_cache_entries(
    AnalysisInput { scanned_machine: machine, project, .. }: AnalysisInput,
) -> HashSet<CacheEntryName> {
    let on_path = machine.plugins_on_path();
    let targets = machine.binaries.values().filter_map(|it| it.shim.as_ref()?.target.as_ref());
    let entries = project.iter().flat_map(|project| &project.local_plugins);
    (on_path.iter().chain(targets))
        .chain(entries.map(|entry| &entry.folder_relative_to_project_root.contents.listing.path))
        .filter_map(|path| CacheEntryName::from_path_inside_entry(&path.as_str().to_lowercase()))
        .collect()
}
