//! The plugins that a project takes from its own directories.

use crate::base::{MachinePath, Version};
use crate::facts::{Kind, LocalFolder, LocalPlugin};
use crate::read::machine::plugin_folder;
use crate::sys::Host;
use crate::sys::yaml::Node;

const LISTS: [(&str, Kind); 3] =
    [("providers", Kind::Resource), ("languages", Kind::Language), ("analyzers", Kind::Analyzer)];

pub fn read(
    host: &Host,
    file: &MachinePath,
    working_directory: &MachinePath,
    root: &Node,
) -> Vec<LocalPlugin> {
    let folder = |path: MachinePath| LocalFolder {
        exists: host.is_directory(&path),
        contents: plugin_folder(host, path),
    };
    let plugin = |kind, name: &str, path: &str, line| {
        let from_root = file.parent().resolve(path, &host.platform);
        let from_here = working_directory.resolve(path, &host.platform);
        LocalPlugin {
            kind,
            name: name.into(),
            version: None,
            bad_version: false,
            from_packages: false,
            line,
            from_working_directory: (from_here != from_root).then(|| folder(from_here)),
            from_root: folder(from_root),
        }
    };
    let mut plugins = Vec::new();
    for (list, kind) in LISTS {
        for entry in root.at(&["plugins", list]).map(Node::items).unwrap_or_default() {
            let text = |key| entry.text_at(&[key]).filter(|text| !text.is_empty());
            let version = text("version").map(Version::strict);
            plugins.push(LocalPlugin {
                bad_version: matches!(version, Some(None)),
                version: version.flatten(),
                ..plugin(kind, text("name").unwrap_or(""), text("path").unwrap_or(""), entry.line)
            });
        }
    }
    for (name, line, package) in root.get("packages").into_iter().flat_map(Node::entries) {
        if let Some((path, _)) = source_of(package).filter(|(source, _)| is_local(source)) {
            plugins.push(LocalPlugin {
                from_packages: true,
                ..plugin(Kind::Resource, name, path, line)
            });
        }
    }
    plugins
}

/// The source and version of a `packages:` entry, in either of its forms.
pub fn source_of(package: &Node) -> Option<(&str, Option<&str>)> {
    let Some(text) = package.text() else {
        return Some((package.text_at(&["source"])?, package.text_at(&["version"])));
    };
    let split = text.rsplit_once('@').filter(|(_, version)| !version.contains(['/', '\\']));
    Some(split.map_or((text, None), |(source, version)| (source, Some(version))))
}

/// Anything is a path that is neither a URL nor `[[source/]publisher/]name`. So `sub/dir` is not.
pub fn is_local(source: &str) -> bool {
    let is_word = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    source.starts_with("./")
        || source.starts_with("..")
        || source.starts_with('/')
        || !source.contains("://") && !source.split('/').all(is_word)
}
