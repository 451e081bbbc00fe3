//! The places that a plugin can come from.

use std::fmt;

use serde::Serialize;

/// Where a plugin is looked for, or found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// A process that is already running.
    Attach,
    /// A directory that the project, or a kustomize function, names.
    Project,
    /// A directory on PATH.
    Path,
    /// Beside the CLI, or built into kustomize.
    Bundled,
    /// Pulumi's plugin cache.
    Cache,
    /// One of kustomize's plugin roots.
    Root,
    /// Nowhere.
    None,
    /// The evidence does not show it.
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
