//! The Pulumi CLI version that the checks assume.

use crate::core::Version;

/// The CLI version whose behavior the checks assume, and where that version came from.
#[derive(Debug, Clone)]
pub struct CliInUse {
    pub version: Version,
    pub version_source: CliVersionSource,
    /// The version of the Pulumi Kubernetes Operator that bundles this CLI.
    pub kubernetes_operator_version: Option<Version>,
}

/// Where the CLI version came from.
#[derive(Debug, Clone, PartialEq)]
pub enum CliVersionSource {
    /// The version is that of the CLI installed on the machine.
    InstalledCli,
    /// The user specified the CLI version. The installed CLI, and the plugins bundled with it, may
    /// have a different version.
    UserSpecified,
    /// The latest known version is assumed. The string says why the real version is unknown.
    AssumedLatest(String),
}

impl CliInUse {
    /// Returns the CLI version, or `None` if it is only a guess.
    pub fn known_version(&self) -> Option<&Version> {
        match self.version_source {
            CliVersionSource::AssumedLatest(_) => None,
            CliVersionSource::InstalledCli | CliVersionSource::UserSpecified => Some(&self.version),
        }
    }
}
