//! The kinds of location where a plugin can be found.

use std::fmt;

use serde::Serialize;

/// Where a plugin is looked for, or found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// A plugin process that is already running, which Pulumi attaches to.
    Attach,
    /// A plugin path given in `Pulumi.yaml`, or in the `exec.path` of a kustomize function.
    Project,
    /// A directory on PATH.
    Path,
    /// The plugin is in the Pulumi CLI's directory, or is built into kustomize.
    Bundled,
    /// Pulumi's plugin cache.
    Cache,
    /// One of the directories in which kustomize looks for plugins.
    Root,
    /// The plugin was not found anywhere.
    None,
    /// stackscan does not have enough information to tell where the plugin comes from.
    #[default]
    Unknown,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path => f.write_str("PATH"),
            other => other.serialize(f),
        }
    }
}
