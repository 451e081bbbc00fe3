//! The lock files of npm, Yarn, pnpm and Bun. A workspace has one lock file for all its projects,
//! so each reader starts at this project's entry and follows dependencies from there.

use std::collections::HashMap;

use super::locked_package::{
    LockedPackage, list_ancestor_path_prefixes, parse_local_dependency_directory,
    split_package_name_and_specifier,
};
use super::manifest::{CORE_SDK_PACKAGE, PackageJson};
use super::{npm, yarn};
use crate::core::MachinePath;
use crate::core::sys::yaml::{self, YamlNode};
use crate::project::read::sdk::traverse::walk_dependencies;

pub const LOCK_FILE_NAMES: [&str; 5] =
    ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "npm-shrinkwrap.json", "package-lock.json"];
const DEPENDENCY_KEYS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

/// A lock file, indexed so that each project of a workspace can be looked up in it.
pub enum NodeLockFile {
    Npm(npm::NpmLockFile),
    Yarn(yarn::YarnLockFile),
    Pnpm(WorkspaceLockIndex),
    Bun(WorkspaceLockIndex),
}

/// The workspace projects and the packages in a pnpm or Bun lock file.
pub struct WorkspaceLockIndex {
    /// The projects of the workspace, by their directory.
    projects: HashMap<String, YamlNode>,
    packages: HashMap<String, YamlNode>,
}

impl NodeLockFile {
    pub fn parse(file_name: &str, text: &str) -> Result<Self, String> {
        Ok(match file_name {
            "pnpm-lock.yaml" => {
                let lock = parse_last_yaml_document(text)?;
                let mut projects = index_yaml_map_by_key(lock.get("importers"));
                let packages =
                    index_yaml_map_by_key(lock.get("snapshots").or(lock.get("packages")));
                if projects.is_empty() {
                    projects.insert(".".into(), lock);
                }
                Self::Pnpm(WorkspaceLockIndex { projects, packages })
            }
            "yarn.lock" => Self::Yarn(yarn::YarnLockFile::parse(text)?),
            "bun.lock" => {
                // Bun's lock file has trailing commas, which are invalid in JSON but valid in YAML.
                let lock = parse_last_yaml_document(text)?;
                let [projects, packages] =
                    ["workspaces", "packages"].map(|it| index_yaml_map_by_key(lock.get(it)));
                Self::Bun(WorkspaceLockIndex { projects, packages })
            }
            _ => Self::Npm(npm::NpmLockFile::parse(text)?),
        })
    }

    /// Returns the packages that one project needs. `project_directory` is relative to the lock
    /// file. `manifest` is `None` if the lock file was provided without a package.json.
    pub fn packages_needed_by_project(
        &self,
        project_directory: &str,
        manifest: Option<&PackageJson>,
    ) -> Vec<LockedPackage> {
        match self {
            Self::Npm(lock) => lock.packages_needed_by_project(project_directory, manifest),
            Self::Yarn(lock) => lock.packages_needed_by_project(manifest),
            Self::Pnpm(index) => pnpm_packages_needed_by_project(index, project_directory),
            Self::Bun(index) => bun_packages_needed_by_project(index, project_directory),
        }
    }
}

fn parse_last_yaml_document(text: &str) -> Result<YamlNode, String> {
    let last = yaml::parse_documents(text).map_err(|error| error.to_string())?.pop();
    last.filter(YamlNode::is_map).ok_or_else(|| "line 1: the file is not a lock file".into())
}

fn list_dependency_entries(node: &YamlNode) -> impl Iterator<Item = (&str, &YamlNode)> {
    let lists = DEPENDENCY_KEYS.iter().filter_map(|list| node.get(list));
    lists.flat_map(YamlNode::entries).map(|(name, _, value)| (name, value))
}

fn index_yaml_map_by_key(map: Option<&YamlNode>) -> HashMap<String, YamlNode> {
    let entries = map.into_iter().flat_map(YamlNode::entries);
    entries.map(|(key, _, value)| (key.into(), value.clone())).collect()
}

fn pnpm_packages_needed_by_project(
    WorkspaceLockIndex { projects, packages }: &WorkspaceLockIndex,
    project_directory: &str,
) -> Vec<LockedPackage> {
    let mut locked = Vec::new();
    // Each node of the dependency graph is a package name and its resolved version. For a workspace
    // project, the version is `link:PATH`, where PATH is relative to the lock file.
    let start = vec![(String::new(), format!("link:{project_directory}"))];
    walk_dependencies(start, |(name, resolution)| {
        let directory = resolution.strip_prefix("link:");
        let node = if let Some(directory) = directory {
            projects.get(if directory.is_empty() { "." } else { directory })
        } else {
            let is_alias = !resolution.starts_with(|c: char| c.is_ascii_digit())
                && parse_local_dependency_directory(resolution).is_none();
            let alias = if is_alias {
                split_package_name_and_specifier(resolution.trim_start_matches('/'))
            } else {
                None
            };
            let (name, version) = alias.unwrap_or((name, resolution));
            // Try the package key formats of lock file versions 9, 6 and 5, in that order. The
            // last key is for a local directory in versions before 9.
            let keys = [
                format!("{name}@{version}"),
                format!("/{name}@{version}"),
                format!("/{name}/{version}"),
                version.into(),
            ];
            let package = keys.iter().find_map(|key| packages.get(key));
            locked.push(LockedPackage {
                name: name.into(),
                version: version.split(['(', '_']).next().unwrap_or_default().into(),
                directory: parse_local_dependency_directory(version).map(str::to_owned),
                depends_on_core_sdk: depends_on_core_sdk(package),
            });
            package
        };
        let next = |(name, value): (&str, &YamlNode)| {
            let resolution = value.text().or(value.text_at(&["version"]))?;
            let Some(link) = resolution.strip_prefix("link:") else {
                return Some((name.into(), resolution.into()));
            };
            let target = MachinePath::parse(&format!("./{}/{link}", directory.unwrap_or_default()));
            Some((String::new(), format!("link:{target}")))
        };
        node.into_iter().flat_map(list_dependency_entries).filter_map(next).collect()
    });
    locked
}

fn bun_packages_needed_by_project(
    WorkspaceLockIndex { projects, packages }: &WorkspaceLockIndex,
    project_directory: &str,
) -> Vec<LockedPackage> {
    // In bun.lock, the key of a nested package starts with the names of its parent packages.
    let resolve_all = |from: &str, node: Option<&YamlNode>| -> Vec<String> {
        let resolve = |(name, _)| {
            list_ancestor_path_prefixes(from)
                .map(|above| above + name)
                .find(|key| packages.contains_key(&**key))
        };
        node.into_iter().flat_map(list_dependency_entries).filter_map(resolve).collect()
    };
    let own = projects.get(project_directory);
    let name = if project_directory.is_empty() {
        None
    } else {
        own.and_then(|own| own.text_at(&["name"]))
    };
    let mut locked = Vec::new();
    walk_dependencies(resolve_all(name.unwrap_or_default(), own), |key| {
        let parts = packages[key.as_str()].items();
        let Some((name, version)) =
            parts.first().and_then(YamlNode::text).and_then(split_package_name_and_specifier)
        else {
            return Vec::new();
        };
        let directory =
            version.strip_prefix("workspace:").or(parse_local_dependency_directory(version));
        let workspace = directory.and_then(|directory| projects.get(directory));
        let package = workspace.or(parts.iter().find(|part| part.is_map()));
        locked.push(LockedPackage {
            name: name.into(),
            version: version.into(),
            directory: directory.map(str::to_owned),
            depends_on_core_sdk: depends_on_core_sdk(package),
        });
        resolve_all(key, package)
    });
    locked
}

fn depends_on_core_sdk(package: Option<&YamlNode>) -> bool {
    let lists = ["dependencies", "peerDependencies"];
    package.is_some_and(|package| {
        lists.iter().any(|list| package.node_at(&[list, CORE_SDK_PACKAGE]).is_some())
    })
}
