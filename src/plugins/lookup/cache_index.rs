//! An index of cache entries by plugin and version, which keeps lookups fast in a large cache.

use std::collections::HashMap;

use crate::core::Version;
use crate::core::knowledge::{CliBehavior, CliBehaviors};
use crate::plugins::facts::{CacheEntry, CacheEntryName, Kind, Machine};

/// Limits how many nearby versions the report lists. These are the cached versions just older or
/// newer than a requested plugin version. The limit applies in each direction, and is divided
/// equally among all the plugins that are looked up. Without it, the report would grow with the
/// number of lookups times the number of cached versions.
const MAX_NEARBY_VERSIONS_PER_RUN: usize = 2000;
const MIN_NEARBY_VERSIONS_PER_LOOKUP: usize = 4;

/// Parses a cache directory's name by the rules of the CLI version in use. Returns `None` if the
/// name is not that of a plugin.
pub fn parse_cache_entry_name(entry: &CacheEntry, rules: &CliBehaviors) -> Option<CacheEntryName> {
    CacheEntryName::parse(&entry.name, rules.has_behavior(CliBehavior::GitPlugins))
}

/// Whether Pulumi can use a cache entry. Pulumi ignores symlinks and partly installed plugins.
pub fn is_visible_to_pulumi(entry: &CacheEntry) -> bool {
    !entry.is_symlink && !entry.is_partly_installed
}

pub struct CacheIndex<'a> {
    all_entries: &'a [CacheEntry],
    plugins: HashMap<(Kind, String), CachedVersions>,
    max_nearby_versions_per_direction: usize,
}

#[derive(Default)]
struct CachedVersions {
    /// The plugin's cached versions, lowest first, each with its index in the cache directory
    /// listing.
    sorted_versions: Vec<(Version, usize)>,
    /// With `PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH` set, Pulumi accepts any cached version that is at
    /// least the requested one. Item `i` holds the versions that Pulumi could then select from
    /// `sorted_versions[i..]`.
    legacy_plugin_search_candidates: Vec<LegacyPluginSearchCandidates>,
}

/// The cached versions that Pulumi may select when `PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH` is set.
/// Each is an index into `CachedVersions::sorted_versions`.
#[derive(Clone, Copy, Default)]
struct LegacyPluginSearchCandidates {
    highest_version_index: Option<usize>,
    highest_stable_version_index: Option<usize>,
    last_in_directory_order_index: Option<usize>,
}

impl<'a> CacheIndex<'a> {
    /// Indexes the machine's plugin cache. `request_count` is how many plugins will be looked up.
    pub fn new(machine: &'a Machine, rules: &CliBehaviors, request_count: usize) -> Self {
        let all_entries = machine.cache.known_items();
        let mut plugins = HashMap::<_, CachedVersions>::new();
        for (position, entry) in all_entries.iter().enumerate() {
            if let Some(CacheEntryName { kind, name, version }) =
                parse_cache_entry_name(entry, rules)
            {
                plugins.entry((kind, name)).or_default().sorted_versions.push((version, position));
            }
        }
        plugins.values_mut().for_each(|versions| versions.sort_and_index_versions(all_entries));
        let max_nearby_versions_per_direction = (MAX_NEARBY_VERSIONS_PER_RUN
            / request_count.max(1))
        .max(MIN_NEARBY_VERSIONS_PER_LOOKUP);
        Self { all_entries, plugins, max_nearby_versions_per_direction }
    }

    /// Returns the cache entries that Pulumi could select for the request, and the entries whose
    /// versions are closest to the requested version. The result is in directory order.
    pub(super) fn find_entries_near_requested_version(
        &self,
        kind: Kind,
        name: String,
        wanted: Option<&Version>,
        is_legacy_search: bool,
    ) -> Vec<(&'a CacheEntry, Version)> {
        let Some(CachedVersions { sorted_versions, legacy_plugin_search_candidates }) =
            self.plugins.get(&(kind, name))
        else {
            return Vec::new();
        };
        let start =
            wanted.map_or(0, |wanted| sorted_versions.partition_point(|(it, _)| it < wanted));
        let end =
            sorted_versions.partition_point(|(it, _)| wanted.is_none_or(|wanted| it <= wanted));
        let near = start.saturating_sub(self.max_nearby_versions_per_direction)
            ..sorted_versions.len().min(end + self.max_nearby_versions_per_direction);
        let legacy_matches =
            (legacy_plugin_search_candidates.get(start).filter(|_| is_legacy_search).into_iter())
                .flat_map(|it| {
                    [
                        it.highest_version_index,
                        it.highest_stable_version_index,
                        it.last_in_directory_order_index,
                    ]
                })
                .flatten();
        let mut found: Vec<_> =
            near.chain(legacy_matches).map(|index| &sorted_versions[index]).collect();
        found.sort_by_key(|(_, position)| position);
        found.dedup();
        found.into_iter().map(|(version, at)| (&self.all_entries[*at], version.clone())).collect()
    }
}

impl CachedVersions {
    fn sort_and_index_versions(&mut self, all_entries: &[CacheEntry]) {
        self.sorted_versions.sort();
        let sorted_versions = &self.sorted_versions;
        let mut best = LegacyPluginSearchCandidates::default();
        for (index, (version, position)) in sorted_versions.iter().enumerate().rev() {
            if is_visible_to_pulumi(&all_entries[*position]) {
                // If versions are equal, Pulumi picks the first one in directory order.
                let is_better = |current: Option<usize>| {
                    current.is_none_or(|it| sorted_versions[it].0 == *version)
                };
                if is_better(best.highest_version_index) {
                    best.highest_version_index = Some(index);
                }
                if !version.is_prerelease() && is_better(best.highest_stable_version_index) {
                    best.highest_stable_version_index = Some(index);
                }
                if best
                    .last_in_directory_order_index
                    .is_none_or(|it| sorted_versions[it].1 < *position)
                {
                    best.last_in_directory_order_index = Some(index);
                }
            }
            self.legacy_plugin_search_candidates.push(best);
        }
        self.legacy_plugin_search_candidates.reverse();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::MaybeKnown;

    /// Returns the minor versions that the report would show for a request for acme 1.20.0, when
    /// the cache has 1.0.0 to 1.99.0.
    fn shown_minor_versions(request_count: usize, is_legacy_search: bool) -> Vec<usize> {
        let entry = |minor| CacheEntry {
            name: format!("resource-acme-v1.{minor}.0"),
            contents: None,
            is_symlink: false,
            is_partly_installed: minor == 99,
            size_in_bytes: Some(minor),
        };
        let cache = MaybeKnown::Is((0..100).map(entry).collect());
        let machine = Machine { cache, ..Machine::unknown("") };
        let index = CacheIndex::new(
            &machine,
            &CliBehaviors::for_cli(&Version::new(3, 200, 0)),
            request_count,
        );
        let found = index.find_entries_near_requested_version(
            Kind::Resource,
            "acme".into(),
            Some(&Version::new(1, 20, 0)),
            is_legacy_search,
        );
        found.iter().map(|(entry, _)| entry.size_in_bytes.unwrap() as usize).collect()
    }

    #[test]
    fn only_the_nearest_cached_versions_are_shown_when_there_are_many_requests() {
        assert_eq!(shown_minor_versions(10, false), Vec::from_iter(0..100));
        assert_eq!(shown_minor_versions(1000, false), Vec::from_iter(16..=24));
    }

    #[test]
    fn the_legacy_search_always_includes_the_highest_visible_version() {
        assert_eq!(shown_minor_versions(1000, true), Vec::from_iter((16..=24).chain([98])));
    }
}
