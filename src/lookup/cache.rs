//! Which cache entries are plugins, and which of them a request selects.

use super::{Found, Setup, Step};
use crate::base::{Known, Source, Version};
use crate::facts::{Binary, CacheEntry, Defect, EntryName, Request};
use crate::knowledge::{Rule, Rules};

/// What this CLI reads from an entry's name, if it is a plugin's.
pub fn entry_name(entry: &CacheEntry, rules: &Rules) -> Option<EntryName> {
    EntryName::parse(&entry.name, rules.has(Rule::GitPlugins))
}

/// An entry that the request would select, were it not linked or half installed.
pub fn hidden_entry<'a>(request: &Request, setup: Setup<'a>) -> Option<&'a CacheEntry> {
    let is_wanted =
        |version: &Version| request.version.as_ref().is_none_or(|wanted| wanted == version);
    let mut entries = entries(request, setup).into_iter();
    entries
        .find(|(entry, version)| !is_visible(entry) && is_wanted(version))
        .map(|(entry, _)| entry)
}

fn is_visible(entry: &CacheEntry) -> bool {
    !entry.linked && !entry.partial
}

/// Every entry of the request's kind and name, in directory order.
fn entries<'a>(request: &Request, setup: Setup<'a>) -> Vec<(&'a CacheEntry, Version)> {
    let name = git_location(request, setup.rules).map_or(request.name.clone(), |(name, _)| name);
    let version = |entry| {
        let parsed = entry_name(entry, setup.rules)?;
        (parsed.kind == request.kind && parsed.name == name).then_some((entry, parsed.version))
    };
    setup.machine.cache.known_items().iter().filter_map(version).collect()
}

pub fn steps(request: &Request, setup: Setup) -> Vec<Step> {
    if let Known::Unknown(gap) = &setup.machine.cache {
        return vec![Step::unseen(Source::Cache, gap)];
    }
    let entries = entries(request, setup);
    let visible: Vec<_> = entries.iter().filter(|(entry, _)| is_visible(entry)).collect();
    let versions: Vec<_> = visible.iter().map(|(_, version)| version).collect();
    let legacy = setup.machine.has(|settings| settings.legacy_search);
    let chosen = select(&versions, request.version.as_ref(), legacy, setup.rules)
        .map(|at| &visible[at].0.name);
    let step = |(entry, version): &(&CacheEntry, Version)| {
        let found = Found {
            entry: Some((entry.name.clone(), version.clone())),
            ..open(entry, version, request, setup)
        };
        let why = match &request.version {
            _ if chosen == Some(&entry.name) => return Step::hit(found),
            _ if entry.linked => "passed over: it is a link, not a directory",
            _ if entry.partial => {
                "passed over: a .partial marker says that its install did not finish"
            }
            Some(wanted) if version < wanted || version > wanted && !legacy => {
                "passed over: another version"
            }
            _ => "passed over: another entry ranks higher",
        };
        // A loser is known by its name. Reading every old version would cost time and tell nothing.
        let by_name = Found::without_file(Source::Cache, "it was not inspected");
        Step::loses(Found { path: found.path, entry: found.entry, ..by_name }, why)
    };
    let mut steps: Vec<_> = entries.iter().map(step).collect();
    if chosen.is_none() {
        steps.push(Step::nothing(Source::Cache, format!("no entry for {request}")));
    }
    steps
}

fn open(entry: &CacheEntry, version: &Version, request: &Request, setup: Setup) -> Found {
    let Some(contents) = &entry.contents else {
        return Found::without_file(Source::Cache, "a listing shows names only");
    };
    if git_location(request, setup.rules).is_some_and(|(_, has_subdirectory)| has_subdirectory) {
        let unread =
            Found::without_file(Source::Cache, "it lies in a subdirectory of a git checkout");
        return Found { path: Some(contents.folder.path.clone()), ..unread };
    }
    let found = Found::in_folder(Source::Cache, contents, request, setup);
    // Older CLIs rebuild the directory's name from the version, and miss one that is spelt otherwise.
    if !setup.rules.has(Rule::StartsEntryByItsOwnName)
        && !entry.name.ends_with(&format!("-v{version}"))
    {
        return Found { binary: Binary::defective(Defect::Absent), is_file: false, ..found };
    }
    found
}

/// `SelectCompatiblePlugin` and `LegacySelectCompatiblePlugin`. Returns an index.
fn select(
    versions: &[&Version],
    wanted: Option<&Version>,
    legacy: bool,
    rules: &Rules,
) -> Option<usize> {
    let indexed = || versions.iter().copied().enumerate();
    let new_enough =
        || indexed().filter(|(_, version)| wanted.is_none_or(|wanted| *version >= wanted));
    let chosen = match wanted {
        // Despite the `>=` in Pulumi's warning, a newer entry does not qualify.
        Some(wanted) if !legacy => {
            let mut equal = indexed().filter(|(_, version)| *version == wanted);
            let is_commit = wanted.is_prerelease() && wanted.release() == Version::new(0, 0, 0);
            if is_commit && rules.has(Rule::GitPlugins) {
                equal.next()
            } else {
                equal.max_by_key(|(_, version)| version.to_string())
            }
        }
        // Reversed, because of equal versions the first wins.
        _ if rules.has(Rule::PrefersStable) => {
            new_enough().rev().max_by_key(|(_, v)| (!v.is_prerelease(), *v))
        }
        Some(_) => new_enough().next_back(),
        None => new_enough().rev().max_by_key(|(_, version)| *version),
    };
    chosen.map(|(index, _)| index)
}

/// A git plugin is cached under its repository. Also says whether it lies in a subdirectory.
fn git_location(request: &Request, rules: &Rules) -> Option<(String, bool)> {
    let url = request
        .download_url
        .as_deref()?
        .strip_prefix("git://")
        .filter(|_| rules.has(Rule::GitPlugins))?;
    let segments: Vec<_> = url.split('/').filter(|segment| !segment.is_empty()).collect();
    let last = segments.iter().rposition(|segment| segment.ends_with(".git")).unwrap_or(2);
    let (repository, subdirectory) = segments.split_at_checked(last + 1)?;
    let mut name = format!("{}.git", repository.join("_").trim_end_matches(".git"));
    if rules.has(Rule::GitSubdirectoryInName) {
        name.extend(subdirectory.iter().map(|segment| format!("_{segment}")));
    }
    Some((name, !subdirectory.is_empty()))
}
