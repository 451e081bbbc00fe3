//! A plugin that Pulumi will look for, and what requires it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::core::redact::RedactedText;
use crate::core::{ParseError, Version, text};
use crate::state::facts::StackId;

/// The kind of a Pulumi plugin.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A provider.
    #[default]
    Resource,
    /// A language host.
    Language,
    /// A policy analyzer.
    Analyzer,
    /// A converter for `pulumi convert`.
    Converter,
    /// A tool for `pulumi plugin run`.
    Tool,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Kind {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(text);
        Self::deserialize(text).map_err(|error| ParseError(error.to_string()))
    }
}

/// One plugin that Pulumi will look for, with the stacks and other sources that require it.
#[derive(Debug, Clone, Default)]
pub struct PluginLookupRequest {
    pub kind: Kind,
    pub name: String,
    pub version: Option<Version>,
    pub download_url: Option<RedactedText>,
    /// Whether part of `download_url` was redacted. A download from a redacted URL may fail.
    pub is_download_url_redacted: bool,
    /// The stacks that need the plugin, sorted by `StackId`. Each is paired with the number of its
    /// resources that use the plugin.
    pub resource_counts_by_stack: Vec<(StackId, usize)>,
    /// Whether the plugin is needed because the program, a command-line flag or a log names it, and
    /// not only because a state does. Pulumi starts such a plugin even if no resource in the state
    /// uses it.
    pub is_needed_regardless_of_state: bool,
    /// Whether the request comes from a stack outside the scanned project. The local plugins in the
    /// scanned project's Pulumi.yaml do not apply to such a stack.
    pub is_from_other_project: bool,
    /// Whether this is the old version of a plugin, which the upgrade being checked moves away
    /// from. After the upgrade, `pulumi up` starts the old version only when a resource has to be
    /// deleted.
    pub is_version_before_upgrade: bool,
}

impl PluginLookupRequest {
    pub fn new_needed_regardless_of_state(
        kind: Kind,
        name: &str,
        version: Option<Version>,
    ) -> Self {
        Self {
            kind,
            name: name.into(),
            version,
            is_needed_regardless_of_state: true,
            ..Self::default()
        }
    }

    /// Whether both requests are for the same version of the same plugin.
    pub fn is_same_plugin_version(&self, other: &Self) -> bool {
        (self.kind, &self.name, &self.version) == (other.kind, &other.name, &other.version)
    }

    pub fn executable_name(&self) -> String {
        format!("pulumi-{}-{}", self.kind, self.name)
    }

    pub fn stack_ids(&self) -> impl Iterator<Item = StackId> {
        self.resource_counts_by_stack.iter().map(|(id, _)| *id)
    }

    pub fn total_resources_using_plugin(&self) -> usize {
        self.resource_counts_by_stack.iter().map(|(_, resources)| resources).sum()
    }

    pub fn is_from_git(&self) -> bool {
        self.download_url.as_ref().is_some_and(|url| url.starts_with("git://"))
    }
}

impl fmt::Display for PluginLookupRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::name_with_version(&self.name, self.version.as_ref()))
    }
}
