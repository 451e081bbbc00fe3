//! Describes a plugin executable: its version, its platform and whether it can start.

use serde::{Deserialize, Serialize};

use crate::core::{MachinePath, MaybeKnown, Platform, Version};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginBinary {
    /// The version that the plugin reports to Pulumi. `Known::Is(None)` means that the plugin
    /// reports an empty string as its version.
    pub version: MaybeKnown<Option<Version>>,
    /// Whether the plugin's version was inferred, instead of read from a linker flag or reported by
    /// the running plugin.
    #[serde(default)]
    pub version_inferred: bool,
    /// The platforms that the binary was built for: none for a script, several for a universal
    /// binary.
    #[serde(default)]
    pub built_for: Vec<Platform>,
    pub shim: Option<Shim>,
    pub defect: Option<BinaryDefect>,
}

impl PluginBinary {
    pub fn from_reported_version(version: MaybeKnown<Option<Version>>) -> Self {
        Self { version, version_inferred: false, built_for: Vec::new(), shim: None, defect: None }
    }

    pub fn with_unknown_version(reason: impl Into<String>) -> Self {
        Self::from_reported_version(MaybeKnown::unknown(reason))
    }

    pub fn from_defect(defect: BinaryDefect) -> Self {
        Self { defect: Some(defect), ..Self::with_unknown_version("the plugin cannot start") }
    }
}

/// A symlink or a small launcher that only runs another program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shim {
    pub kind: ShimKind,
    /// The file that the shim runs, or `None` if a version manager chooses it at run time.
    pub target: Option<MachinePath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShimKind {
    Link,
    Chocolatey,
    Scoop,
    Asdf,
    Mise,
}

impl Shim {
    pub fn describe(&self) -> String {
        let kind = match self.kind {
            ShimKind::Link => "a symlink",
            ShimKind::Chocolatey => "a Chocolatey shim",
            ShimKind::Scoop => "a Scoop shim",
            ShimKind::Asdf => "an asdf shim",
            ShimKind::Mise => "a mise shim",
        };
        match &self.target {
            Some(target) => format!("{kind} to {target}"),
            None => format!("{kind}, which chooses the binary at run time"),
        }
    }
}

/// The reason why a plugin that Pulumi finds cannot start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryDefect {
    /// The executable does not exist.
    Absent,
    NotExecutable,
    /// The file is empty or truncated.
    CutShort,
    NotAProgram,
    ShimTargetGone,
    /// The plugin's `PulumiPlugin.yaml` does not specify a runtime.
    NoRuntime,
    MissingInterpreter(String),
    /// The path of a dynamic loader that the binary needs. The loader is missing because the
    /// machine has a different C library.
    MissingLoader(String),
    /// The plugin failed to start when `--probe` ran it. The string says why.
    FailedProbe(String),
}
