//! Reads a directory that contains plugins.

use crate::core::MachinePath;
use crate::core::search::DirectoryListing;
use crate::core::sys::{HostSystem, yaml};
use crate::plugins::facts::{PluginFolder, PulumiPluginYaml};

pub fn read_plugin_directory(host: &HostSystem, path: MachinePath) -> PluginFolder {
    let script = host.read_text(&path.join("PulumiPlugin.yaml")).ok().map(|text| {
        let documents = yaml::parse_documents(&text).unwrap_or_default();
        let first = |keys: [&[&str]; 2]| {
            keys.iter().find_map(|keys| documents.first()?.text_at(keys)).map(str::to_owned)
        };
        PulumiPluginYaml {
            runtime: first([&["runtime"], &["runtime", "name"]]),
            required_cli_version_range: first([
                &["requiredPulumiVersion"],
                &["pulumiVersionRange"],
            ]),
        }
    });
    PluginFolder { listing: list_plugin_files(host, path), script }
}

pub fn list_plugin_files(host: &HostSystem, path: MachinePath) -> DirectoryListing {
    host.list_files_with_prefix(path, "pulumi-")
}
