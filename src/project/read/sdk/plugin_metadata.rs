//! The metadata in a provider SDK that says which plugin the SDK needs.

use serde::Deserialize;

use crate::core::{MachinePath, Version, redact};
use crate::project::facts::Sdk;

/// The contents of an SDK's `pulumi-plugin.json`, or of the `pulumi` field in its package.json.
/// Pulumi calls this type `PulumiPluginJSON`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginMetadata {
    /// Whether the package needs a resource provider plugin.
    #[serde(rename = "resource")]
    pub needs_provider_plugin: bool,
    pub name: Option<String>,
    pub version: Option<String>,
    /// The URL to download the plugin from.
    pub server: Option<String>,
    pub parameterization: Option<Box<PluginMetadata>>,
    /// The name and version of this SDK's own package, if the SDK was generated for an extension.
    /// An extension is a package that adds types to the base plugin named in `name`.
    pub extension_parameterization: Option<Box<PluginMetadata>>,
}

impl PluginMetadata {
    /// Returns default metadata for a package that is assumed to be a provider SDK because of its
    /// name.
    pub fn default_for_provider_sdk() -> Self {
        Self { needs_provider_plugin: true, ..Self::default() }
    }

    /// Converts the metadata to an `Sdk`. The package's `name` and `version` are used when the
    /// metadata omits them.
    pub fn to_sdk(
        &self,
        name: Option<&str>,
        version: Option<Version>,
        file: &MachinePath,
    ) -> Option<Sdk> {
        if !self.needs_provider_plugin {
            return None;
        }
        let stated = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let version_of = |metadata: &Self| Version::parse_tolerant(metadata.version.as_deref()?);
        let plugin = stated(&self.name).or(name.map(str::to_owned))?;
        let plugin_version = version_of(self).or(version)?;
        let generated =
            self.parameterization.as_deref().or(self.extension_parameterization.as_deref());
        Some(Sdk {
            package: generated.and_then(|package| stated(&package.name)).unwrap_or(plugin.clone()),
            package_version: generated.and_then(version_of).unwrap_or(plugin_version.clone()),
            plugin,
            plugin_version,
            download_url: stated(&self.server).map(|url| redact::redact_url(&url)),
            url_is_masked: stated(&self.server).is_some_and(|url| *redact::redact_url(&url) != url),
            file: file.clone(),
            is_plugin_guessed: false,
            core_sdk_requirement: None,
            installed_files: None,
        })
    }
}
