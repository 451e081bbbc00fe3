//! Selects the plugin cache entry that Pulumi uses for a requested plugin and version.

use super::cache_index::is_visible_to_pulumi;
use super::candidate::LookupCandidate;
use super::plugin_copy::PluginCopy;
use super::setup::LookupContext;
use crate::core::knowledge::{CliBehavior, CliBehaviors};
use crate::core::{MaybeKnown, PluginNotFoundReason, PluginSkipReason, Source, Version};
use crate::plugins::facts::{BinaryDefect, CacheEntry, PluginBinary, PluginLookupRequest};

/// Finds a cache entry that matches the request, but that Pulumi ignores because it is a symlink or
/// is only partly installed.
pub fn find_cache_entry_ignored_by_pulumi<'a>(
    request: &PluginLookupRequest,
    context: LookupContext<'a>,
) -> Option<&'a CacheEntry> {
    let is_wanted =
        |version: &Version| request.version.as_ref().is_none_or(|wanted| wanted == version);
    let mut entries = find_cache_entries_for_request(request, context).into_iter();
    entries
        .find(|(entry, version)| !is_visible_to_pulumi(entry) && is_wanted(version))
        .map(|(entry, _)| entry)
}

/// Returns the cache entries for the requested plugin that the report should show, in directory
/// order.
fn find_cache_entries_for_request<'a>(
    request: &PluginLookupRequest,
    context: LookupContext<'a>,
) -> Vec<(&'a CacheEntry, Version)> {
    let name = git_plugin_cache_name(request, context.cli_behaviors)
        .map_or(request.name.clone(), |(name, _)| name);
    let is_legacy_search = context.uses_legacy_plugin_search();
    context.cache.find_entries_near_requested_version(
        request.kind,
        name,
        request.version.as_ref(),
        is_legacy_search,
    )
}

pub fn find_candidates_in_cache(
    request: &PluginLookupRequest,
    context: LookupContext,
) -> Vec<LookupCandidate> {
    if let MaybeKnown::Unknown(reason) = &context.machine.cache {
        return vec![LookupCandidate::for_unchecked_search_location(Source::Cache, reason)];
    }
    let entries = find_cache_entries_for_request(request, context);
    let visible: Vec<_> = entries.iter().filter(|(entry, _)| is_visible_to_pulumi(entry)).collect();
    let versions: Vec<_> = visible.iter().map(|(_, version)| version).collect();
    let is_legacy_search = context.uses_legacy_plugin_search();
    let chosen = select_cached_version(
        &versions,
        request.version.as_ref(),
        is_legacy_search,
        context.cli_behaviors,
    )
    .map(|index| &visible[index].0.name);
    let candidate = |(entry, version): &(&CacheEntry, Version)| {
        let copy = PluginCopy {
            cache_entry_name_and_version: Some((entry.name.clone(), version.clone())),
            ..plugin_copy_in_cache_entry(entry, version, request, context)
        };
        let is_other_version = |wanted| version < wanted || version > wanted && !is_legacy_search;
        let reason = if chosen == Some(&entry.name) {
            return LookupCandidate::for_selected_plugin_copy(copy);
        } else if entry.is_symlink {
            PluginSkipReason::CacheEntryIsLink
        } else if entry.is_partly_installed {
            PluginSkipReason::IncompleteInstall
        } else if request.version.as_ref().is_some_and(is_other_version) {
            PluginSkipReason::NotRequestedVersion
        } else {
            PluginSkipReason::OtherCacheEntryPreferred
        };
        // Leave out the binary of a cache entry that Pulumi does not select. Inspecting the binary
        // would be slow and would not change the result.
        let uninspected =
            PluginCopy::new_without_executable(Source::Cache, "the binary was not inspected");
        LookupCandidate::for_skipped_plugin_copy(
            PluginCopy {
                path: copy.path,
                cache_entry_name_and_version: copy.cache_entry_name_and_version,
                ..uninspected
            },
            reason,
        )
    };
    let mut candidates: Vec<_> = entries.iter().map(candidate).collect();
    if chosen.is_none() {
        let not_found_reason = PluginNotFoundReason::NoCacheEntry {
            plugin: request.name.clone(),
            version: request.version.clone(),
        };
        candidates
            .push(LookupCandidate::for_location_without_plugin(Source::Cache, not_found_reason));
    }
    candidates
}

fn plugin_copy_in_cache_entry(
    entry: &CacheEntry,
    version: &Version,
    request: &PluginLookupRequest,
    context: LookupContext,
) -> PluginCopy {
    let Some(contents) = &entry.contents else {
        return PluginCopy::new_without_executable(
            Source::Cache,
            "only a list of the cached plugins is available, not their files",
        );
    };
    let git_location = git_plugin_cache_name(request, context.cli_behaviors);
    if matches!(git_location, Some((_, true))) {
        let uninspected = PluginCopy::new_without_executable(
            Source::Cache,
            "the plugin is in a subdirectory of a git checkout",
        );
        return PluginCopy { path: Some(contents.listing.path.clone()), ..uninspected };
    }
    // Pulumi expects the executable to have the same plugin name as its cache directory. For a git
    // plugin, that name comes from the repository, so look for the repository-based name instead of
    // the requested plugin name.
    let as_cached = git_location.map(|(name, _)| {
        PluginLookupRequest::new_needed_regardless_of_state(request.kind, &name, None)
    });
    let copy = PluginCopy::from_plugin_directory(
        Source::Cache,
        contents,
        as_cached.as_ref().unwrap_or(request),
        context,
    );
    // Older CLIs build the cache directory's name from the parsed version, such as `v2.4.0`. So
    // they cannot start a plugin whose directory name ends in `v2.4`.
    if !context.cli_behaviors.has_behavior(CliBehavior::RunsCachedPluginWhereFound)
        && !entry.name.ends_with(&format!("-v{version}"))
    {
        return PluginCopy {
            binary: PluginBinary::from_defect(BinaryDefect::Absent),
            has_executable_file: false,
            ..copy
        };
    }
    copy
}

/// Returns the index of the cached version that Pulumi selects. This follows Pulumi's
/// `SelectCompatiblePlugin` and `LegacySelectCompatiblePlugin` functions.
fn select_cached_version(
    versions: &[&Version],
    wanted: Option<&Version>,
    is_legacy_search: bool,
    rules: &CliBehaviors,
) -> Option<usize> {
    let indexed = || versions.iter().copied().enumerate();
    let new_enough =
        || indexed().filter(|(_, version)| wanted.is_none_or(|wanted| *version >= wanted));
    let chosen = if let Some(wanted) = wanted
        && !is_legacy_search
    {
        // Pulumi only accepts a cache entry with the exact version, although its warning says `>=`.
        let mut equal = indexed().filter(|(_, version)| *version == wanted);
        let is_commit =
            wanted.is_prerelease() && wanted.without_prerelease() == Version::new(0, 0, 0);
        if is_commit && rules.has_behavior(CliBehavior::GitPlugins) {
            equal.next()
        } else {
            equal.max_by_key(|(_, version)| version.to_string())
        }
    } else if rules.has_behavior(CliBehavior::PrefersStable) {
        // Iterate in reverse, because Pulumi picks the first of several equal versions.
        new_enough().rev().max_by_key(|(_, version)| (!version.is_prerelease(), *version))
    } else if wanted.is_some() {
        new_enough().next_back()
    } else {
        new_enough().rev().max_by_key(|(_, version)| *version)
    };
    chosen.map(|(index, _)| index)
}

/// Returns the name that a git plugin is cached under, which is based on its repository, and
/// whether the plugin is in a subdirectory of that repository.
fn git_plugin_cache_name(
    request: &PluginLookupRequest,
    rules: &CliBehaviors,
) -> Option<(String, bool)> {
    if !rules.has_behavior(CliBehavior::GitPlugins) {
        return None;
    }
    let url = request.download_url.as_deref()?.strip_prefix("git://")?;
    let segments: Vec<_> = url.split('/').filter(|segment| !segment.is_empty()).collect();
    match segments[..] {
        // For Azure DevOps, Pulumi builds the cache name from the whole URL. It does not append
        // `.git`, and does not treat any part of the URL as a subdirectory.
        ["dev.azure.com", ..] => return Some((url.replace('/', "_"), false)),
        [host @ "gist.github.com", _owner, id] => {
            return Some((format!("{host}_{}.git", id.trim_end_matches(".git")), false));
        }
        // If a git URL cannot be split into an owner and a repository, Pulumi builds the cache name
        // from the whole URL.
        ["gist.github.com", ..] | [_] | [_, _] => return Some((url.replace('/', "_"), false)),
        _ => {}
    }
    let last = segments.iter().rposition(|segment| segment.ends_with(".git")).unwrap_or(2);
    let (repository, subdirectory) = segments.split_at_checked(last + 1)?;
    let mut name = format!("{}.git", repository.join("_").trim_end_matches(".git"));
    if rules.has_behavior(CliBehavior::GitSubdirectoryInName) {
        name.extend(subdirectory.iter().map(|segment| format!("_{segment}")));
    }
    Some((name, !subdirectory.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn azure_devops_and_gist_urls_have_special_cache_names() {
        let rules = CliBehaviors::for_cli(&Version::new(3, 259, 0));
        for (url, name) in [
            ("git://dev.azure.com/org/proj/_git/net", "dev.azure.com_org_proj__git_net"),
            ("git://gist.github.com/me/0a1b", "gist.github.com_0a1b.git"),
            ("git://github.com/me/net", "github.com_me_net.git"),
        ] {
            let request = PluginLookupRequest {
                download_url: Some(url.into()),
                ..PluginLookupRequest::default()
            };
            assert_eq!(git_plugin_cache_name(&request, &rules), Some((name.into(), false)));
        }
    }
}
