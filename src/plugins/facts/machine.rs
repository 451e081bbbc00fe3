//! A description of the machine that runs Pulumi. It can be read from the local disk, a stackscan
//! snapshot or pasted CLI output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Kind, PluginBinary};
use crate::core::search::{DirectoryListing, ExecutableStatus, SearchPath};
use crate::core::{DeploymentTool, MachinePath, MaybeKnown, Platform, Version};

/// The contents of every location where Pulumi looks for plugins, as far as they could be read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machine {
    /// Which tool's CLI and plugin cache this struct describes: Pulumi's, or the separate ones that
    /// SST installs.
    #[serde(default, rename = "front_end", skip_serializing_if = "DeploymentTool::is_pulumi")]
    pub deployment_tool: DeploymentTool,
    pub platform: Option<Platform>,
    pub cli_version: MaybeKnown<Version>,
    /// The plugin files in the directory that contains the `pulumi` executable, after following any
    /// symlink or shim.
    #[serde(rename = "beside_cli")]
    pub plugin_files_beside_cli: MaybeKnown<DirectoryListing>,
    pub settings: MaybeKnown<PulumiEnvVarSettings>,
    pub search_path: MaybeKnown<SearchPath>,
    /// Pulumi's home directory: `PULUMI_HOME`, or else `~/.pulumi`.
    pub home: Option<MachinePath>,
    /// The plugin cache's entries, sorted bytewise by name, which is the order Pulumi reads them
    /// in.
    pub cache: MaybeKnown<Vec<CacheEntry>>,
    /// The binaries that were inspected, keyed by the path that Pulumi would run.
    pub binaries: BTreeMap<MachinePath, PluginBinary>,
    /// Messages that say which parts of the machine were not checked, and why.
    #[serde(default, rename = "gaps")]
    pub not_checked_messages: Vec<String>,
    /// The time when `stackscan snapshot` recorded this machine, in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded_at: Option<String>,
}

impl Machine {
    /// Creates a description of a machine about which nothing is known. `reason` says why.
    pub fn unknown(reason: &str) -> Self {
        Self {
            deployment_tool: DeploymentTool::Pulumi,
            recorded_at: None,
            platform: None,
            cli_version: MaybeKnown::unknown("no machine was inspected"),
            plugin_files_beside_cli: MaybeKnown::unknown(reason),
            settings: MaybeKnown::unknown(reason),
            search_path: MaybeKnown::unknown(reason),
            home: None,
            cache: MaybeKnown::unknown(reason),
            binaries: BTreeMap::new(),
            not_checked_messages: Vec::new(),
        }
    }

    /// Records that SST runs Pulumi on this machine. `cli` is the Pulumi version that SST installs,
    /// if known.
    pub fn mark_as_run_by_sst(&mut self, cli: Option<&Version>) {
        self.deployment_tool = DeploymentTool::Sst;
        if let Some(cli) = cli {
            self.cli_version = MaybeKnown::Is(cli.clone());
        }
    }

    /// Whether the contents of the plugin cache or of PATH are known.
    pub fn has_cache_or_path_listing(&self) -> bool {
        self.cache.get().is_some() || self.search_path.get().is_some()
    }

    /// Whether this `Machine` can be used to look up plugins for the given tool, Pulumi or SST. The
    /// two tools install plugins separately, so a `Machine` that lists one tool's plugins cannot be
    /// used for the other. If it lists neither the plugin cache nor PATH, it can be used for both.
    pub fn can_look_up_plugins_for(&self, deployment_tool: DeploymentTool) -> bool {
        self.deployment_tool == deployment_tool || !self.has_cache_or_path_listing()
    }

    /// Returns every plugin executable in the directories on PATH.
    pub fn plugins_on_path(&self) -> Vec<MachinePath> {
        let entries = self.search_path.get().into_iter().flat_map(|path| &path.entries);
        entries.flat_map(|entry| plugin_executables_in(&entry.folder)).collect()
    }

    /// Whether the machine's Pulumi environment variables turn on `setting`. Returns false if those
    /// variables are not known.
    pub fn is_setting_enabled(&self, setting: impl Fn(&PulumiEnvVarSettings) -> bool) -> bool {
        self.settings.get().is_some_and(setting)
    }
}

pub fn plugin_executables_in(folder: &DirectoryListing) -> impl Iterator<Item = MachinePath> {
    let files =
        folder.files.known_items().iter().filter(|file| file.state == ExecutableStatus::Executable);
    files
        .filter(|file| {
            file.name.to_lowercase().starts_with("pulumi-") && !file.name.ends_with(".shim")
        })
        .map(|file| folder.path.join(&file.name))
}

/// The Pulumi settings that come from environment variables. Only each variable's effect, such as
/// on or off, is stored, and never its raw value.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PulumiEnvVarSettings {
    /// Whether `PULUMI_IGNORE_AMBIENT_PLUGINS` is true, so Pulumi ignores plugins on PATH.
    #[serde(rename = "ignore_path")]
    pub ignore_ambient_plugins: bool,
    /// Whether `PULUMI_IGNORE_AMBIENT_PLUGINS` is set at all. Old CLI versions ignore plugins on
    /// PATH whatever the variable's value is, even if it is empty.
    #[serde(rename = "ignore_path_is_set")]
    pub has_ignore_ambient_plugins_var: bool,
    /// Whether `PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH` is set.
    #[serde(rename = "legacy_search")]
    pub legacy_plugin_search_enabled: bool,
    /// Whether `PULUMI_DEV` is true, which turns off the plugin version warning.
    pub dev: bool,
    /// Whether `PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION` is true.
    #[serde(rename = "downloads_off")]
    pub automatic_downloads_disabled: bool,
    /// Whether `PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES` is set.
    #[serde(rename = "downloads_redirected")]
    pub has_download_url_overrides: bool,
    /// Whether `PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR` is true.
    pub allow_legacy_backend: bool,
    /// Whether `PULUMI_BACKEND_URL` is an `s3://` URL with a custom endpoint.
    pub backend_has_s3_endpoint: bool,
    pub attached_providers: Vec<AttachedPlugin>,
    #[serde(rename = "attached_languages")]
    pub attached_language_hosts: Vec<AttachedPlugin>,
    pub chocolatey_root: Option<MachinePath>,
}

/// A running plugin that Pulumi connects to instead of starting one, as listed in
/// `PULUMI_DEBUG_PROVIDERS` or `PULUMI_DEBUG_LANGUAGES`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttachedPlugin {
    pub name: String,
    /// The port that the plugin listens on. `None` if the port in `PULUMI_DEBUG_PROVIDERS` or
    /// `PULUMI_DEBUG_LANGUAGES` is not a number, which makes Pulumi fail.
    pub port: Option<u16>,
}

/// One directory in Pulumi's plugin cache.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CacheEntry {
    /// The name of the cache directory. It is not parsed until a plugin is looked up, because the
    /// valid plugin names depend on the CLI version.
    pub name: String,
    /// The cache entry's files, or `None` if the entry is known only from CLI output such as
    /// `pulumi plugin ls`.
    pub contents: Option<PluginFolder>,
    /// Whether the cache directory is a symlink, which Pulumi ignores.
    #[serde(rename = "linked")]
    pub is_symlink: bool,
    /// Whether the plugin's installation did not finish, as shown by a `.partial` file next to the
    /// cache directory.
    #[serde(rename = "partial")]
    pub is_partly_installed: bool,
    /// The size on disk of this one plugin's directory, if known.
    #[serde(rename = "bytes")]
    pub size_in_bytes: Option<u64>,
}

/// The parsed name of a cache entry: `<kind>-<name>-v<version>`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CacheEntryName {
    pub kind: Kind,
    pub name: String,
    pub version: Version,
}

impl CacheEntryName {
    /// Parses a cache directory name, `<kind>-<name>-v<version>`. The version starts at the last
    /// `-v` that follows a valid plugin name. If the CLI supports git plugins, a plugin name may
    /// contain `_` and `.`, and must be at least two characters long.
    pub fn parse(entry: &str, supports_git_plugins: bool) -> Option<Self> {
        let (kind, rest) = entry.split_once('-')?;
        let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
        let is_valid_name = |name: &str| {
            name.ends_with(is_alphanumeric)
                && name.chars().all(|c| {
                    is_alphanumeric(c) || c == '-' || supports_git_plugins && "_.".contains(c)
                })
                && (!supports_git_plugins || name.len() > 1 && name.starts_with(is_alphanumeric))
        };
        let is_temporary = entry.rsplit_once(".tmp").is_some_and(|(_, n)| n.parse::<u64>().is_ok());
        let (split_index, _) = rest
            .rmatch_indices("-v")
            .find(|(split_index, _)| !is_temporary && is_valid_name(&rest[..*split_index]))?;
        let version = Version::parse_tolerant(&rest[split_index + 2..])?;
        Some(Self { kind: kind.parse().ok()?, name: rest[..split_index].into(), version })
    }

    /// Returns the cache entry that `path` is inside, if any.
    pub fn from_path_inside_entry(path: &str) -> Option<Self> {
        path.rsplit(['/', '\\']).find_map(|name| Self::parse(name, true))
    }
}

/// A directory that should contain one plugin.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginFolder {
    #[serde(flatten)]
    pub listing: DirectoryListing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<PulumiPluginYaml>,
}

/// The `PulumiPlugin.yaml` settings of a plugin that a language host runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PulumiPluginYaml {
    /// The plugin's language runtime. `None` when `PulumiPlugin.yaml` does not specify a runtime or
    /// cannot be parsed.
    pub runtime: Option<String>,
    /// The range of Pulumi CLI versions that the plugin requires.
    #[serde(rename = "required_cli")]
    pub required_cli_version_range: Option<String>,
}
