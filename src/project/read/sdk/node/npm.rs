//! Parses package-lock.json and npm-shrinkwrap.json.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::locked_package::{
    LockedPackage, list_ancestor_path_prefixes, parse_local_dependency_directory,
    split_package_name_and_specifier,
};
use super::manifest::{CORE_SDK_PACKAGE, PackageJson, default_if_invalid};
use crate::core::json::describe_json_error;
use crate::project::read::sdk::traverse::walk_dependencies;

type PackageNames = BTreeMap<String, IgnoredAny>;

/// The packages in an npm lock file, keyed by install path.
pub struct NpmLockFile(HashMap<String, NpmEntry>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawLockFile {
    packages: HashMap<String, NpmEntry>,
    dependencies: BTreeMap<String, LockFileV1Package>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NpmEntry {
    name: Option<String>,
    version: String,
    #[serde(deserialize_with = "default_if_invalid")]
    resolved: String,
    link: bool,
    dependencies: PackageNames,
    dev_dependencies: PackageNames,
    optional_dependencies: PackageNames,
    peer_dependencies: PackageNames,
}

/// A package in lock file version 1, which nests dependencies instead of keying them by install
/// path.
#[derive(Default, Deserialize)]
#[serde(default)]
struct LockFileV1Package {
    version: String,
    #[serde(deserialize_with = "default_if_invalid")]
    requires: PackageNames,
    dependencies: BTreeMap<String, LockFileV1Package>,
}

impl NpmLockFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: RawLockFile =
            serde_json::from_str(text).map_err(|error| describe_json_error(&error))?;
        Ok(Self(if file.packages.is_empty() {
            flatten_v1_packages(file.dependencies)
        } else {
            file.packages
        }))
    }

    pub fn packages_needed_by_project(
        &self,
        project_directory: &str,
        manifest: Option<&PackageJson>,
    ) -> Vec<LockedPackage> {
        let packages = &self.0;
        let resolve = |from: &str, name: &str| {
            list_ancestor_path_prefixes(from)
                .map(|above| format!("{above}node_modules/{name}"))
                .find(|at| packages.contains_key(at))
        };
        let mut locked = Vec::new();
        let names: BTreeSet<&str> = match (manifest, packages.get(project_directory)) {
            (Some(manifest), _) => manifest.dependency_ranges(true).into_keys().collect(),
            (None, Some(own)) => {
                own.dependencies.keys().chain(own.dev_dependencies.keys()).map(|it| &**it).collect()
            }
            (None, None) => {
                packages.keys().filter_map(|it| it.strip_prefix("node_modules/")).collect()
            }
        };
        let start = names.into_iter().filter_map(|name| resolve(project_directory, name));
        walk_dependencies(start.collect(), |location: &String| {
            let Some(entry) = packages.get(location) else { return Vec::new() };
            if entry.link {
                return vec![entry.resolved.clone()];
            }
            let installed_as = location.rsplit_once("node_modules/").map(|(_, name)| name);
            let directory = match installed_as {
                Some(_) => parse_local_dependency_directory(&entry.resolved)
                    .or(parse_local_dependency_directory(&entry.version)),
                None => Some(location.as_str()),
            };
            let needs =
                [&entry.dependencies, &entry.optional_dependencies, &entry.peer_dependencies];
            locked.push(LockedPackage {
                name: entry.name.as_deref().or(installed_as).unwrap_or(location).into(),
                version: entry.version.clone(),
                directory: directory.map(str::to_owned),
                depends_on_core_sdk: needs.iter().any(|names| names.contains_key(CORE_SDK_PACKAGE)),
            });
            needs
                .into_iter()
                .flat_map(PackageNames::keys)
                .filter_map(|name| resolve(location, name))
                .collect()
        });
        locked
    }
}

fn flatten_v1_packages(
    top_level_packages: BTreeMap<String, LockFileV1Package>,
) -> HashMap<String, NpmEntry> {
    let mut packages = HashMap::new();
    let mut open = vec![(String::new(), top_level_packages)];
    while let Some((above, level)) = open.pop() {
        for (name, LockFileV1Package { version, requires, dependencies }) in level {
            let location = format!("{above}node_modules/{name}");
            open.push((format!("{location}/"), dependencies));
            let (name, version) =
                match version.strip_prefix("npm:").and_then(split_package_name_and_specifier) {
                    Some((real_name, version)) => (Some(real_name.into()), version.into()),
                    None => (None, version),
                };
            let entry = NpmEntry { name, version, dependencies: requires, ..NpmEntry::default() };
            packages.insert(location, entry);
        }
    }
    packages
}
