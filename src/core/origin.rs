//! Two enums that record an origin: where stackscan got its information about a machine's installed
//! plugins, and which program or service produced an error.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where the information about installed plugins comes from.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum MachineInfoOrigin {
    /// No information about a machine is available.
    #[default]
    None,
    /// The machine that stackscan is running on.
    Local,
    /// The machine details came from a stackscan snapshot or from saved `pulumi plugin ls` output.
    /// The string is the file's name.
    ReadFromFile(String),
    /// The machine details were extracted from a log.
    ExtractedFromLog,
}

impl fmt::Display for MachineInfoOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no machine",
            Self::Local => "this machine",
            Self::ReadFromFile(name) => name,
            Self::ExtractedFromLog => "the text",
        })
    }
}

/// The program or service that produced an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorOrigin {
    /// A package manager such as npm, pip, Go or NuGet.
    PackageManager,
    /// The CLI, its engine or its backend.
    Pulumi,
    /// The API that a provider or the backend called.
    Cloud,
    /// A provider plugin.
    Provider,
    /// The user's own code, or a command that it runs.
    Program,
}
