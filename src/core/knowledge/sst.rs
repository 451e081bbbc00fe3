//! Which Pulumi CLI version each SST release uses, and how it runs that CLI.

use std::sync::LazyLock;

use serde::Deserialize;

use super::embedded::parse_embedded_toml;
use crate::core::{MachinePath, Platform, Version};

pub static SST_RELEASES: LazyLock<SstReleases> =
    LazyLock::new(|| parse_embedded_toml(include_str!("data/sst.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SstReleases {
    pub newest: Version,
    /// The first SST release that tells Pulumi to ignore plugins on PATH.
    #[serde(rename = "ignores_path_from")]
    pub first_release_ignoring_path_plugins: Version,
    /// The first SST release that has `sst state export`.
    #[serde(rename = "exports_state_from")]
    pub first_release_with_state_export: Version,
    /// Each SST release that changed the Pulumi CLI version, with the new CLI version.
    #[serde(rename = "cli")]
    cli_versions_by_sst_release: Vec<(Version, Version)>,
}

impl SstReleases {
    /// The Pulumi CLI version that an SST release installs and runs. Returns `None` for a release
    /// that is newer than the built-in data, and for SST 1 and 2, which do not use Pulumi.
    pub fn cli_version(&self, release: &Version) -> Option<&Version> {
        let is_known = *release <= self.newest && !matches!(release.major(), 1 | 2);
        self.cli_versions_by_sst_release
            .iter()
            .rfind(|(from, _)| is_known && from <= release)
            .map(|(_, cli)| cli)
    }

    /// Whether the SST releases that use this CLI version tell Pulumi to ignore plugins on PATH.
    /// Returns `None` if some of those releases do and others do not.
    pub fn ignores_plugins_on_path(&self, cli: &Version) -> Option<bool> {
        let cli_when_behavior_changed =
            self.cli_version(&self.first_release_ignoring_path_plugins)?;
        (cli != cli_when_behavior_changed).then_some(cli > cli_when_behavior_changed)
    }
}

/// The directory where SST keeps its Pulumi CLI, plugins and local state: `sst` under Go's
/// `os.UserConfigDir`.
pub fn sst_directory<'a>(
    platform: &Platform,
    env_var: impl Fn(&str) -> Option<&'a str>,
) -> Option<MachinePath> {
    let path = |name| env_var(name).map(MachinePath::parse);
    let config_directory = match platform.os() {
        "windows" => path("APPDATA")?,
        "darwin" => path("HOME")?.join("Library").join("Application Support"),
        _ => path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config")))?,
    };
    Some(config_directory.join("sst"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_uses_the_most_recently_introduced_cli_version() {
        let cli = |release: &str| {
            SST_RELEASES.cli_version(&release.parse().unwrap()).map(Version::to_string)
        };
        assert_eq!(cli("3.17.38").as_deref(), Some("3.210.0"));
        assert_eq!(cli("4.17.0").as_deref(), Some("3.215.0"));
        assert_eq!([cli("2.49.0"), cli("99.0.0")], [None, None]);
    }

    #[test]
    fn the_directory_follows_each_systems_convention() {
        let env_var = |name: &str| match name {
            "HOME" => Some("/home/me"),
            "APPDATA" => Some(r"C:\Users\me\AppData\Roaming"),
            _ => None,
        };
        let directory =
            |os| sst_directory(&Platform::new(os, "amd64"), env_var).unwrap().to_string();
        assert_eq!(directory("linux"), "/home/me/.config/sst");
        assert_eq!(directory("darwin"), "/home/me/Library/Application Support/sst");
        assert_eq!(directory("windows"), r"C:\Users\me\AppData\Roaming\sst");
    }
}
