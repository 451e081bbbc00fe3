//! Reads the plugins that a project loads from local directories.

use std::collections::HashSet;

use super::source::{self, PackageSource};
use crate::core::sys::HostSystem;
use crate::core::sys::yaml::YamlNode;
use crate::core::{InputFailure, MachinePath, Version};
use crate::plugins::facts::Kind;
use crate::plugins::read::read_plugin_directory;
use crate::project::facts::{LocalPlugin, LocalPluginFolder};

const PLUGIN_KIND_BY_KEY: [(&str, Kind); 3] =
    [("providers", Kind::Resource), ("languages", Kind::Language), ("analyzers", Kind::Analyzer)];
const PLUGIN_MANIFEST_NAMES: [&str; 3] =
    ["PulumiPlugin.json", "PulumiPlugin.yaml", "PulumiPlugin.yml"];

pub fn read_local_plugins(
    host: &HostSystem,
    file: &MachinePath,
    working_directory: &MachinePath,
    root: &YamlNode,
    failures: &mut Vec<InputFailure>,
) -> Vec<LocalPlugin> {
    let folder = |path: MachinePath| LocalPluginFolder {
        exists: host.is_directory(&path),
        contents: read_plugin_directory(host, path),
    };
    let plugin = |kind, name: &str, path: &str, line| {
        let from_root = file.parent().resolve(path, &host.platform);
        let from_here = working_directory.resolve(path, &host.platform);
        LocalPlugin {
            kind,
            name: name.into(),
            version: None,
            has_invalid_version: false,
            is_declared_under_packages: false,
            is_from_component_plugin_yaml: false,
            line,
            folder_relative_to_working_directory: (from_here != from_root)
                .then(|| folder(from_here)),
            folder_relative_to_project_root: folder(from_root),
        }
    };
    let mut plugins = Vec::new();
    for (list, kind) in PLUGIN_KIND_BY_KEY {
        for entry in root.items_at(&["plugins", list]) {
            let text = |key| entry.text_at(&[key]).filter(|text| !text.is_empty());
            let version = text("version").map(Version::parse_strict);
            plugins.push(LocalPlugin {
                has_invalid_version: matches!(version, Some(None)),
                version: version.flatten(),
                ..plugin(kind, text("name").unwrap_or(""), text("path").unwrap_or(""), entry.line)
            });
        }
    }
    let package = |name: &str, path: &str, line, nested| LocalPlugin {
        is_declared_under_packages: true,
        is_from_component_plugin_yaml: nested,
        ..plugin(Kind::Resource, name, path, line)
    };
    let mut next = plugins.len();
    plugins.extend(
        list_local_package_entries(root).map(|(name, path, line)| package(name, path, line, false)),
    );
    // Pulumi uses only the first entry for each package name. It resolves the paths in a
    // component's PulumiPlugin.yaml against the project root, not against the component's
    // directory.
    let mut names: HashSet<_> = plugins[next..].iter().map(|it| it.name.clone()).collect();
    let mut files = HashSet::new();
    while let Some(outer) = plugins.get(next) {
        next += 1;
        let line = outer.line;
        let Some(file) = find_plugin_manifest(host, &outer.folder_relative_to_project_root) else {
            continue;
        };
        if !files.insert(file.clone()) {
            continue;
        }
        let documents =
            host.read_yaml(&file).map_err(|why| failures.push(InputFailure::new(&file, why)));
        for (name, path, _) in
            documents.unwrap_or_default().iter().take(1).flat_map(list_local_package_entries)
        {
            if names.insert(name.into()) {
                plugins.push(package(name, path, line, true));
            }
        }
    }
    plugins
}

/// Returns the name, path and line number of each `packages:` entry whose source is a local
/// directory.
fn list_local_package_entries(root: &YamlNode) -> impl Iterator<Item = (&str, &str, usize)> {
    let entries = root.entries_at(&["packages"]);
    entries.filter_map(|(name, line, package)| match source::parse_package_entry(package).0 {
        PackageSource::Directory(path) => Some((name, path, line)),
        _ => None,
    })
}

/// Finds a component's PulumiPlugin file. Like Pulumi, this searches the component's directory and
/// its parents.
fn find_plugin_manifest(host: &HostSystem, folder: &LocalPluginFolder) -> Option<MachinePath> {
    if !folder.exists {
        return None;
    }
    host.find_nearest_file(&folder.contents.listing.path, &PLUGIN_MANIFEST_NAMES)
}
