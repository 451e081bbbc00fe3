//! What one plugin executable is.

use serde::{Deserialize, Serialize};

use crate::core::{Known, MachinePath, Platform, Version};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binary {
    /// What it answers when Pulumi asks. `Is(None)` is an empty answer.
    pub version: Known<Option<Version>>,
    /// The version was inferred, not read from a linker flag or asked for.
    #[serde(default)]
    pub version_inferred: bool,
    /// Empty for a script, and several for a universal binary.
    #[serde(default)]
    pub built_for: Vec<Platform>,
    pub shim: Option<Shim>,
    pub defect: Option<Defect>,
}

impl Binary {
    pub fn with_version(version: Known<Option<Version>>) -> Self {
        Self { version, version_inferred: false, built_for: Vec::new(), shim: None, defect: None }
    }

    pub fn defective(defect: Defect) -> Self {
        Self { defect: Some(defect), ..Self::with_version(Known::unknown("it cannot start")) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shim {
    pub kind: ShimKind,
    /// `None` when a version manager chooses it at run time.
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
            ShimKind::Link => "a link",
            ShimKind::Chocolatey => "a Chocolatey shim",
            ShimKind::Scoop => "a Scoop shim",
            ShimKind::Asdf => "an asdf shim",
            ShimKind::Mise => "a mise shim",
        };
        match &self.target {
            Some(target) => format!("{kind} to {target}"),
            None => format!("{kind}, which picks its target when it runs"),
        }
    }
}

/// Why a file that Pulumi finds cannot start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Defect {
    Absent,
    NotExecutable,
    CutShort,
    NotAProgram,
    ShimTargetGone,
    NoRuntime,
    MissingInterpreter(String),
    /// The dynamic loader that it was linked for: it needs another C library.
    MissingLoader(String),
    /// What `--probe` saw.
    FailedProbe(String),
}
