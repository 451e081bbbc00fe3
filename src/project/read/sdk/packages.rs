//! Reads `packages:` in Pulumi.yaml, which applies to every runtime.

use std::collections::HashSet;

use super::plugin_metadata::PluginMetadata;
use super::program::ProgramReader;
use crate::core::sys::yaml::YamlNode;
use crate::project::facts::Sdk;
use crate::project::read::source::{self, PackageSource};

/// Returns the names of the packages whose SDK is generated locally. No plugin is published under
/// those names.
pub fn generated_package_names(root: &YamlNode) -> HashSet<&str> {
    let is_generated = |(name, _, entry): &(&str, usize, &YamlNode)| {
        !entry.items_at(&["parameters"]).is_empty()
            || source::parse_package_entry(entry).0 != PackageSource::Registry(name)
    };
    root.entries_at(&["packages"]).filter(is_generated).map(|(name, ..)| name).collect()
}

/// Adds the plugins of the packages listed under `packages:` in Pulumi.yaml. Call this after
/// reading the program's language SDKs, because the SDK that Pulumi generates for a package has
/// more information than the package's `packages:` entry.
pub fn add_declared_packages(program: &mut ProgramReader) {
    let read = program.project.sdks.iter().filter(|sdk| !sdk.is_plugin_guessed);
    let with_sdk: HashSet<_> = read.map(|sdk| sdk.package.clone()).collect();
    let file = program.project.file.clone();
    for (name, _, entry) in program.project_yaml.entries_at(&["packages"]) {
        let (source, version) = source::parse_package_entry(entry);
        let (plugin, server) = match source {
            PackageSource::Directory(_) => continue,
            PackageSource::Malformed => {
                program.record_skipped_package(
                    name,
                    "the source in `packages:` is not a name, path or URL",
                );
                continue;
            }
            PackageSource::Git(url) => (name, Some(url)),
            PackageSource::Registry(plugin) => {
                (plugin, entry.text_at(&["pluginDownloadURL"]).map(str::to_owned))
            }
        };
        let metadata = PluginMetadata {
            name: Some(plugin.into()),
            version: version.map(str::to_owned),
            server,
            ..PluginMetadata::default_for_provider_sdk()
        };
        let own_version =
            entry.items_at(&["parameters"]).last().and_then(|last| last.text()?.parse().ok());
        match (metadata.to_sdk(None, None, &file), with_sdk.contains(name)) {
            (None, true) => {}
            (None, false) => {
                program.record_skipped_package(name, "`packages:` does not specify a version")
            }
            // This package's SDK has already been read, and the program runs the plugin that the
            // SDK names. Pulumi still installs the plugin that the `packages:` entry names, so
            // record that plugin as installed but not loaded.
            (Some(sdk), true) => program.project.sdks_not_loaded_by_program.push(sdk),
            // A parameterized plugin generates a package whose name and version differ from the
            // plugin's. If the entry's last parameter is a version, record the package's own name
            // and version. Otherwise keep the plugin's name and version, because a package with no
            // version cannot be compared with the state.
            (Some(sdk), false) => program.project.sdks.push(match own_version {
                Some(package_version) => Sdk { package: name.into(), package_version, ..sdk },
                None => sdk,
            }),
        }
    }
}
