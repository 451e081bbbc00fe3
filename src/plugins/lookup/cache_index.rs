//! The cache's entries by plugin and version, so that a lookup costs the same in any size of cache.

use std::collections::HashMap;

use crate::core::Version;
use crate::core::knowledge::{CliRule, CliRules};
use crate::plugins::facts::{CacheEntry, EntryName, Kind, Machine};

/// How many other versions the lookups of one run may show between them, on each side of the
/// wanted one. Every version beside every other would make the report itself quadratic.
const NEIGHBOURS_IN_A_RUN: usize = 2000;
const FEWEST_NEIGHBOURS: usize = 4;

/// What this CLI reads from an entry's name, if it is a plugin's.
pub fn entry_name(entry: &CacheEntry, rules: &CliRules) -> Option<EntryName> {
    EntryName::parse(&entry.name, rules.has(CliRule::GitPlugins))
}

pub fn is_visible(entry: &CacheEntry) -> bool {
    !entry.linked && !entry.partial
}

pub struct CacheIndex<'a> {
    all: &'a [CacheEntry],
    plugins: HashMap<(Kind, String), Releases>,
    neighbours: usize,
}

#[derive(Default)]
struct Releases {
    /// Each version with its position in the directory, lowest first.
    sorted: Vec<(Version, usize)>,
    /// For each start in `sorted`, the best of the visible entries from there on.
    leaders: Vec<Leaders>,
}

/// The entries that the legacy search chooses among, as indices into `Releases::sorted`.
#[derive(Clone, Copy, Default)]
struct Leaders {
    highest: Option<usize>,
    highest_stable: Option<usize>,
    last_in_directory: Option<usize>,
}

impl<'a> CacheIndex<'a> {
    /// `lookups` is how many requests the run has.
    pub fn new(machine: &'a Machine, rules: &CliRules, lookups: usize) -> Self {
        let all = machine.cache.known_items();
        let mut plugins = HashMap::<_, Releases>::new();
        for (position, entry) in all.iter().enumerate() {
            if let Some(EntryName { kind, name, version }) = entry_name(entry, rules) {
                plugins.entry((kind, name)).or_default().sorted.push((version, position));
            }
        }
        plugins.values_mut().for_each(|releases| releases.arrange(all));
        let neighbours = (NEIGHBOURS_IN_A_RUN / lookups.max(1)).max(FEWEST_NEIGHBOURS);
        Self { all, plugins, neighbours }
    }

    /// In directory order: all that the request could select, and the versions nearest to them.
    pub(super) fn entries(
        &self,
        kind: Kind,
        name: String,
        wanted: Option<&Version>,
        legacy: bool,
    ) -> Vec<(&'a CacheEntry, Version)> {
        let Some(Releases { sorted, leaders }) = self.plugins.get(&(kind, name)) else {
            return Vec::new();
        };
        let start = wanted.map_or(0, |wanted| sorted.partition_point(|(it, _)| it < wanted));
        let end = sorted.partition_point(|(it, _)| wanted.is_none_or(|wanted| it <= wanted));
        let near = start.saturating_sub(self.neighbours)..sorted.len().min(end + self.neighbours);
        let far = (leaders.get(start).filter(|_| legacy).into_iter())
            .flat_map(|it| [it.highest, it.highest_stable, it.last_in_directory])
            .flatten();
        let mut found: Vec<_> = near.chain(far).map(|index| &sorted[index]).collect();
        found.sort_by_key(|(_, position)| position);
        found.dedup();
        found.into_iter().map(|(version, at)| (&self.all[*at], version.clone())).collect()
    }
}

impl Releases {
    fn arrange(&mut self, all: &[CacheEntry]) {
        self.sorted.sort();
        let (sorted, mut best) = (&self.sorted, Leaders::default());
        for (index, (version, position)) in sorted.iter().enumerate().rev() {
            if is_visible(&all[*position]) {
                // Of equal versions, the first in the directory wins.
                let leads =
                    |leader: Option<usize>| leader.is_none_or(|it| sorted[it].0 == *version);
                if leads(best.highest) {
                    best.highest = Some(index);
                }
                if !version.is_prerelease() && leads(best.highest_stable) {
                    best.highest_stable = Some(index);
                }
                if best.last_in_directory.is_none_or(|it| sorted[it].1 < *position) {
                    best.last_in_directory = Some(index);
                }
            }
            self.leaders.push(best);
        }
        self.leaders.reverse();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::Known;

    /// The minor versions shown for acme 1.20.0, in a cache with 1.0.0 to 1.99.0.
    fn shown(lookups: usize, legacy: bool) -> Vec<usize> {
        let entry = |minor| CacheEntry {
            name: format!("resource-acme-v1.{minor}.0"),
            contents: None,
            linked: false,
            partial: minor == 99,
            bytes: Some(minor),
        };
        let cache = Known::Is((0..100).map(entry).collect());
        let machine = Machine { cache, ..Machine::unknown("") };
        let index =
            CacheIndex::new(&machine, &CliRules::for_cli(&Version::new(3, 200, 0)), lookups);
        let found =
            index.entries(Kind::Resource, "acme".into(), Some(&Version::new(1, 20, 0)), legacy);
        found.iter().map(|(entry, _)| entry.bytes.unwrap() as usize).collect()
    }

    #[test]
    fn a_few_lookups_show_every_version_and_many_show_the_nearest() {
        assert_eq!(shown(10, false), Vec::from_iter(0..100));
        assert_eq!(shown(1000, false), Vec::from_iter(16..=24));
    }

    #[test]
    fn the_legacy_search_still_meets_the_highest_visible_version() {
        assert_eq!(shown(1000, true), Vec::from_iter((16..=24).chain([98])));
    }
}
