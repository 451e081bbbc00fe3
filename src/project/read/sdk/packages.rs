//! `packages:` in Pulumi.yaml, which counts in every runtime.

use std::collections::HashSet;

use super::program::Program;
use super::record::Record;
use crate::core::sys::yaml::Node;
use crate::project::facts::Sdk;
use crate::project::read::source::{self, Source};

fn entries(root: &Node) -> impl Iterator<Item = (&str, &Node)> {
    root.get("packages").into_iter().flat_map(Node::entries).map(|(name, _, entry)| (name, entry))
}

fn parameters(entry: &Node) -> &[Node] {
    entry.get("parameters").map(Node::items).unwrap_or_default()
}

/// The packages that have no published plugin of their own name.
pub fn generated(root: &Node) -> HashSet<&str> {
    let is_generated = |(name, entry): &(&str, &Node)| {
        !parameters(entry).is_empty() || source::of_package(entry).0 != Source::Registry(name)
    };
    entries(root).filter(is_generated).map(|(name, _)| name).collect()
}

/// Runs after the SDKs are read, as an SDK knows more than the entry that it was generated from.
pub fn read(program: &mut Program) {
    let read = program.project.sdks.iter().filter(|sdk| !sdk.guessed);
    let with_sdk: HashSet<_> = read.map(|sdk| sdk.package.clone()).collect();
    let file = program.project.file.clone();
    for (name, entry) in entries(program.root) {
        let (source, version) = source::of_package(entry);
        let (plugin, server) = match source {
            Source::Directory(_) => continue,
            Source::Malformed => {
                program.name_unread(name, "the source in `packages:` is no name, path or URL");
                continue;
            }
            Source::Git(url) => (name, Some(url)),
            Source::Registry(plugin) => {
                (plugin, entry.text_at(&["pluginDownloadURL"]).map(str::to_owned))
            }
        };
        let record = Record {
            name: Some(plugin.into()),
            version: version.map(str::to_owned),
            server,
            ..Record::implied()
        };
        let own_version = parameters(entry).last().and_then(|last| last.text()?.parse().ok());
        match (record.sdk(None, None, &file), with_sdk.contains(name)) {
            (None, true) => {}
            (None, false) => program.name_unread(name, "`packages:` gives no version"),
            // The plugin is installed for the entry, while the SDK says what the program runs.
            (Some(sdk), true) => program.project.unloaded_sdks.push(sdk),
            // Without a version of its own, a generated package says nothing about the state's.
            (Some(sdk), false) => program.project.sdks.push(match own_version {
                Some(package_version) => Sdk { package: name.into(), package_version, ..sdk },
                None => sdk,
            }),
        }
    }
}
