//! Who publishes which plugins, and for which platforms.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::embedded::{self, ListWithSourceUrl};
use crate::core::{Platform, Version, urn};

pub static KNOWN_PLUGINS: LazyLock<KnownPlugins> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/plugins.toml")));

pub const PULUMIVERSE_SERVER: &str = "github://api.github.com/pulumiverse";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownPlugins {
    /// The plugins on Pulumi's own download host.
    pub first_party: ListWithSourceUrl<String>,
    /// The community plugins that newer CLI versions download from the pulumiverse organisation.
    #[serde(rename = "pulumiverse")]
    pub pulumiverse_plugins: ListWithSourceUrl<String>,
    /// The pulumiverse plugins that older CLI versions can download without a URL. This list is
    /// shorter than `pulumiverse_plugins`, which newer versions use.
    #[serde(rename = "early_pulumiverse")]
    pub early_pulumiverse_plugins: ListWithSourceUrl<String>,
    /// Packages whose names look like provider SDKs, but which have no plugin.
    #[serde(rename = "libraries")]
    pub packages_without_plugin: ListWithSourceUrl<String>,
    /// Maps each package that started as a plain library to its first version that has a plugin.
    #[serde(rename = "first_with_plugin")]
    first_package_version_with_plugin: BTreeMap<String, FirstPluginRelease>,
    #[serde(rename = "first_darwin_arm64")]
    first_version_for_darwin_arm64: BTreeMap<String, FirstPluginRelease>,
    /// Provider SDKs that need a newer core Pulumi SDK than they declare.
    #[serde(rename = "understated_core")]
    pub undeclared_core_sdk_requirements: Vec<CoreSdkRequirement>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CoreSdkRequirement {
    pub runtime: String,
    pub package: String,
    #[serde(rename = "from")]
    pub first_package_version: Version,
    #[serde(rename = "through")]
    pub last_package_version: Version,
    /// The minimum version of the core Pulumi SDK that the package needs, which is higher than the
    /// version that the package declares.
    #[serde(rename = "needs")]
    pub min_core_sdk_version: Version,
    pub source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstPluginRelease {
    #[serde(rename = "from")]
    pub version: Version,
    pub source: String,
}

impl KnownPlugins {
    /// Whether any CLI version can download the plugin without being given a download URL.
    pub fn is_published(&self, name: &str) -> bool {
        self.first_party.contains(name) || self.pulumiverse_plugins.contains(name)
    }

    /// Whether the package is a plain library: its name looks like a provider SDK's, but it has no
    /// plugin.
    pub fn is_library_without_plugin(&self, name: &str, version: Option<&Version>) -> bool {
        let first = self.first_package_version_with_plugin.get(name).zip(version);
        self.packages_without_plugin.contains(name)
            || first.is_some_and(|(first, version)| *version < first.version)
    }

    /// Whether this may be the type of a custom resource (one that manages a cloud object) rather
    /// than a component. `has_provider` tells whether the state has a provider for a given package.
    pub fn may_be_custom_resource(
        &self,
        type_token: &str,
        has_provider: impl Fn(&str) -> bool,
    ) -> bool {
        let package = urn::package_of_type(type_token);
        // Only generated provider SDKs repeat the type name in the module name, as in
        // `aws:s3/bucket:Bucket`.
        let is_generated = urn::short_type_token(type_token) != type_token;
        is_generated
            || package.starts_with("pulumi")
            || has_provider(package)
            || self.is_published(package)
    }

    /// The first version of the plugin that was built for the platform. The built-in data covers
    /// only `darwin-arm64`.
    pub fn first_build_for_platform(
        &self,
        plugin: &str,
        platform: &Platform,
    ) -> Option<&FirstPluginRelease> {
        let is_apple_silicon = *platform == Platform::new("darwin", "arm64");
        if is_apple_silicon { self.first_version_for_darwin_arm64.get(plugin) } else { None }
    }
}

impl ListWithSourceUrl<String> {
    pub fn contains(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry == name)
    }
}
