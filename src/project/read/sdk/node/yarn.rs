//! Parses yarn.lock line by line. Yarn 1 has a custom format and later versions use YAML, but both
//! have the same line layout.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::locked_package::{
    LockedPackage, parse_local_dependency_directory, split_package_name_and_specifier,
};
use super::manifest::{CORE_SDK_PACKAGE, PackageJson};
use crate::project::read::sdk::traverse::walk_dependencies;

#[derive(Default)]
struct YarnEntry {
    /// Each package name and version range that resolves to this entry.
    descriptors: Vec<(String, String)>,
    version: String,
    dependencies: Vec<(String, String)>,
    depends_on_core_sdk: bool,
}

pub struct YarnLockFile {
    entries: Vec<YarnEntry>,
    /// Maps each package name to the indexes of its entries, with the version ranges that resolve
    /// to them.
    entries_by_package_name: HashMap<String, BTreeSet<(usize, String)>>,
}

impl YarnLockFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let entries = parse_entries(text)?;
        let mut entries_by_package_name = HashMap::<_, BTreeSet<_>>::new();
        for (index, entry) in entries.iter().enumerate() {
            for (name, range) in entry.descriptors.iter().cloned() {
                entries_by_package_name.entry(name).or_default().insert((index, range));
            }
        }
        Ok(Self { entries, entries_by_package_name })
    }

    fn find_entry(&self, name: &str, range: &str) -> Option<&(usize, String)> {
        let found = self.entries_by_package_name.get(name)?;
        let is_exact = |(_, own): &&(usize, String)| {
            own.trim_start_matches("npm:") == range.trim_start_matches("npm:")
        };
        // `resolutions` and patches change an entry's key, so the range may not match exactly. If
        // no range matches and the lock file has only one entry for the package, use that entry.
        let only =
            || found.first().filter(|first| found.last().is_some_and(|last| last.0 == first.0));
        found.iter().rfind(is_exact).or_else(only)
    }

    pub fn packages_needed_by_project(&self, manifest: Option<&PackageJson>) -> Vec<LockedPackage> {
        let Self { entries, entries_by_package_name } = self;
        let mut locked = Vec::new();
        let mut seen = HashSet::new();
        let start = match manifest {
            Some(manifest) => manifest.dependency_ranges(true).into_iter().collect(),
            None => entries
                .iter()
                .filter_map(|entry| entry.descriptors.first())
                .map(as_str_pair)
                .collect(),
        };
        walk_dependencies(start, |&(name, range)| {
            let Some(&(index, ref range)) = self.find_entry(name, range) else {
                if entries_by_package_name.contains_key(name) {
                    locked.push(LockedPackage { name: name.into(), ..LockedPackage::default() });
                }
                return Vec::new();
            };
            if !seen.insert(index) {
                return Vec::new();
            }
            let entry = &entries[index];
            let alias = range.strip_prefix("npm:").and_then(split_package_name_and_specifier);
            let workspace = || {
                entry
                    .descriptors
                    .iter()
                    .rev()
                    .find_map(|(_, range)| range.strip_prefix("workspace:"))
            };
            locked.push(LockedPackage {
                name: alias.map_or(name, |(real_name, _)| real_name).into(),
                version: entry.version.clone(),
                directory: parse_local_dependency_directory(range)
                    .or_else(workspace)
                    .map(str::to_owned),
                depends_on_core_sdk: entry.depends_on_core_sdk,
            });
            entry.dependencies.iter().map(as_str_pair).collect()
        });
        locked
    }
}

fn as_str_pair((name, range): &(String, String)) -> (&str, &str) {
    (name, range)
}

fn unquote(text: &str) -> &str {
    text.trim().trim_end_matches(':').trim_matches('"')
}

fn parse_entries(text: &str) -> Result<Vec<YarnEntry>, String> {
    let mut entries: Vec<YarnEntry> = Vec::new();
    let mut in_dependencies = false;
    for (index, line) in text.lines().enumerate() {
        let content = line.trim();
        // A key of over 1024 characters is written `? "key"`, with its colon on the next line.
        if content.is_empty() || content.starts_with('#') || content == ":" {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        let key = content.strip_prefix("? ").or(content.strip_suffix(':'));
        if let (0, Some(key)) = (indent, key) {
            let descriptors =
                key.split(", ").filter_map(|it| split_package_name_and_specifier(unquote(it)));
            let descriptors =
                descriptors.map(|(name, range)| (name.into(), range.into())).collect();
            entries.push(YarnEntry { descriptors, ..YarnEntry::default() });
            continue;
        }
        let (key, value) = content.split_once(' ').unwrap_or((content, ""));
        let key = unquote(key);
        let value = unquote(value);
        match (indent, entries.last_mut()) {
            (2, Some(entry)) => {
                in_dependencies = matches!(key, "dependencies" | "optionalDependencies");
                if key == "version" {
                    entry.version = value.into();
                }
            }
            (3.., Some(entry)) => {
                entry.depends_on_core_sdk |= key == CORE_SDK_PACKAGE;
                if in_dependencies {
                    entry.dependencies.push((key.into(), value.into()));
                }
            }
            _ => {
                return Err(format!(
                    "line {}: this line is not valid in a Yarn lock file",
                    index + 1
                ));
            }
        }
    }
    Ok(entries)
}
