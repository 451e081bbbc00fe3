//! The lock files of npm, Yarn, pnpm and Bun. A workspace has one for all its projects, so each
//! reader starts at this project's entry and follows dependencies from there.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::node_manifest::{CORE, Manifest, SCOPE};
use super::program::Program;
use super::traverse::{members, walk};
use crate::base::{MachinePath, Version};
use crate::read::json_problem;
use crate::sys::yaml::{self, Node};

pub const FILES: [&str; 5] =
    ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "npm-shrinkwrap.json", "package-lock.json"];
const LISTS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

/// Package names with their versions.
type Locked = Vec<(String, String)>;

/// Whether there is a lock file that covers the project in `root`.
pub fn read(program: &mut Program, root: &MachinePath, manifest: &Manifest) -> bool {
    let Some(file) = program.nearest(&FILES) else { return false };
    let member = root.names().skip(file.parent().names().count()).collect::<Vec<_>>().join("/");
    let locked = program
        .parse(&file, |text| parse(file.file_name(), text, &member, manifest))
        .unwrap_or_default();
    for (name, version) in &locked {
        match (name.strip_prefix(SCOPE), Version::tolerant(version)) {
            (_, version) if name == CORE => program.project.core_sdks.extend(version),
            (Some(plugin), version) => program.guess(plugin, version, &file),
            (None, _) => {}
        }
    }
    if !locked.is_empty() {
        program.unknown(&format!(
            "only `@pulumi/` packages can be told from {}; `pulumi install` shows all",
            file.file_name()
        ));
    }
    !locked.is_empty()
}

/// `member` is the project's directory, from the lock file's.
pub fn parse(
    file_name: &str,
    text: &str,
    member: &str,
    manifest: &Manifest,
) -> Result<Locked, String> {
    match file_name {
        "pnpm-lock.yaml" => Ok(pnpm(&last_document(text)?, member)),
        "yarn.lock" => yarn(text, manifest),
        // Bun's trailing commas are not JSON, but they are YAML.
        "bun.lock" => Ok(bun(&last_document(text)?, member)),
        _ => npm(text, member, manifest),
    }
}

fn last_document(text: &str) -> Result<Node, String> {
    let last = yaml::documents(text).map_err(|error| error.to_string())?.pop();
    last.filter(Node::is_map).ok_or_else(|| "line 1: it is not a lock file".into())
}

/// `@scope/name@rest`.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let at = text.get(1..)?.find('@')? + 1;
    Some((&text[..at], &text[at + 1..]))
}

/// Each directory above a `/`-separated location, ending in the empty one.
fn upwards(location: &str) -> impl Iterator<Item = String> {
    let ends =
        std::iter::once(location.len()).chain(location.rmatch_indices('/').map(|(at, _)| at));
    ends.filter(|&end| end > 0).map(|end| format!("{}/", &location[..end])).chain([String::new()])
}

fn npm(text: &str, member: &str, manifest: &Manifest) -> Result<Locked, String> {
    let lock: Value = serde_json::from_str(text).map_err(|error| json_problem(&error))?;
    let mut packages: HashMap<String, &Value> =
        members(&lock["packages"]).map(|(k, v)| (k.clone(), v)).collect();
    // Version 1 nests what later versions key by location.
    let mut nested = if packages.is_empty() { vec![(String::new(), &lock)] } else { Vec::new() };
    while let Some((above, entry)) = nested.pop() {
        for (name, package) in members(&entry["dependencies"]) {
            packages.insert(format!("{above}node_modules/{name}"), package);
            nested.push((format!("{above}node_modules/{name}/"), package));
        }
    }
    let resolve = |from: &str, name: &str| {
        upwards(from)
            .map(|above| format!("{above}node_modules/{name}"))
            .find(|at| packages.contains_key(at))
    };
    let mut locked = Vec::new();
    let start = manifest.requirements(true).into_keys().filter_map(|name| resolve(member, name));
    walk(start.collect(), |location: &String| {
        let Some(package) = packages.get(location) else { return Vec::new() };
        if let (Some(target), Some(true)) =
            (package["resolved"].as_str(), package["link"].as_bool())
        {
            return vec![target.into()];
        }
        let entry = Manifest::deserialize(*package).unwrap_or_default();
        let name =
            entry.name.as_deref().or(location.rsplit("node_modules/").next()).unwrap_or_default();
        locked.push((name.into(), entry.version.clone().unwrap_or_default()));
        let required = members(&package["requires"]).map(|(name, _)| name.as_str());
        entry
            .requirements(false)
            .into_keys()
            .chain(required)
            .filter_map(|n| resolve(location, n))
            .collect()
    });
    Ok(locked)
}

fn dependencies(node: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let lists = LISTS.iter().filter_map(|list| node.get(list));
    lists.flat_map(Node::entries).map(|(name, _, value)| (name, value))
}

fn index(map: Option<&Node>) -> HashMap<&str, &Node> {
    map.into_iter().flat_map(Node::entries).map(|(key, _, value)| (key, value)).collect()
}

fn pnpm(lock: &Node, member: &str) -> Locked {
    let importers = index(lock.get("importers"));
    let packages = index(lock.get("snapshots").or(lock.get("packages")));
    let mut locked = Vec::new();
    // A key is a name and its resolution. An importer is a `link:` from the lock file's directory.
    walk(vec![(String::new(), format!("link:{member}"))], |(name, resolution)| {
        let directory = resolution.strip_prefix("link:");
        let node = if let Some(directory) = directory {
            let key = if directory.is_empty() { "." } else { directory };
            importers.get(key).copied().or((importers.is_empty() && key == ".").then_some(lock))
        } else {
            let is_alias = !resolution.starts_with(|c: char| c.is_ascii_digit());
            let alias =
                if is_alias { split_name(resolution.trim_start_matches('/')) } else { None };
            let (name, version) = alias.unwrap_or((name, resolution));
            locked.push((name.into(), version.split(['(', '_']).next().unwrap_or_default().into()));
            // Lock file versions 9, 6 and 5.
            let keys = [
                format!("{name}@{version}"),
                format!("/{name}@{version}"),
                format!("/{name}/{version}"),
            ];
            keys.iter().find_map(|key| packages.get(key.as_str()).copied())
        };
        let next = |(name, value): (&str, &Node)| {
            let resolution = value.text().or(value.text_at(&["version"]))?;
            let Some(link) = resolution.strip_prefix("link:") else {
                return Some((name.into(), resolution.into()));
            };
            let target =
                MachinePath::printed(&format!("./{}/{link}", directory.unwrap_or_default()));
            Some((String::new(), format!("link:{target}")))
        };
        node.into_iter().flat_map(dependencies).filter_map(next).collect()
    });
    locked
}

fn bun(lock: &Node, member: &str) -> Locked {
    let (workspaces, packages) = (index(lock.get("workspaces")), index(lock.get("packages")));
    // A nested copy is keyed by the chain of packages above it.
    let resolve_all = |from: &str, node: Option<&Node>| -> Vec<String> {
        let resolve = |(name, _)| {
            upwards(from).map(|above| above + name).find(|key| packages.contains_key(&**key))
        };
        node.into_iter().flat_map(dependencies).filter_map(resolve).collect()
    };
    let own = workspaces.get(member).copied();
    let name = if member.is_empty() { None } else { own.and_then(|own| own.text_at(&["name"])) };
    let mut locked = Vec::new();
    walk(resolve_all(name.unwrap_or_default(), own), |key| {
        let parts = packages[key.as_str()].items();
        let Some((name, version)) = parts.first().and_then(Node::text).and_then(split_name) else {
            return Vec::new();
        };
        locked.push((name.into(), version.into()));
        let workspace =
            version.strip_prefix("workspace:").and_then(|dir| workspaces.get(dir).copied());
        resolve_all(key, workspace.or(parts.iter().find(|part| part.is_map())))
    });
    locked
}

/// Yarn 1 has a format of its own and later versions use YAML. Both are laid out alike, by line.
fn yarn(text: &str, manifest: &Manifest) -> Result<Locked, String> {
    let unquote = |text: &str| text.trim().trim_end_matches(':').trim_matches('"').to_owned();
    // Each entry's version and dependencies, and which entry each `name@range` resolves to.
    let mut entries: Vec<(String, Vec<String>)> = Vec::new();
    let mut descriptors = BTreeMap::new();
    let mut in_dependencies = false;
    for (index, line) in text.lines().enumerate() {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let (key, value) = content.split_once(' ').unwrap_or((content, ""));
        match (line.len() - line.trim_start().len(), entries.last_mut()) {
            (0, _) if content.ends_with(':') => {
                descriptors.extend(content.split(", ").map(|item| (unquote(item), entries.len())));
                entries.push(Default::default());
            }
            (2, Some((version, _))) => {
                in_dependencies = matches!(key, "dependencies:" | "optionalDependencies:");
                if unquote(key) == "version" {
                    *version = unquote(value);
                }
            }
            (3.., Some((_, needs))) if in_dependencies => {
                needs.push(format!("{}@{}", unquote(key), unquote(value)))
            }
            (3.., Some(_)) => {}
            _ => return Err(format!("line {}: it does not belong in a Yarn lock file", index + 1)),
        }
    }
    let mut locked = Vec::new();
    let start =
        manifest.requirements(true).into_iter().map(|(name, range)| format!("{name}@{range}"));
    walk(start.collect(), |descriptor: &String| {
        let Some((name, range)) = split_name(descriptor) else { return Vec::new() };
        let Some(&entry) =
            descriptors.get(descriptor).or(descriptors.get(&format!("{name}@npm:{range}")))
        else {
            return Vec::new();
        };
        let real_name =
            range.strip_prefix("npm:").and_then(split_name).map_or(name, |(real, _)| real);
        locked.push((real_name.into(), entries[entry].0.clone()));
        entries[entry].1.clone()
    });
    Ok(locked)
}
