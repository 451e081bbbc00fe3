//! The Pulumi release that a run is judged by.

use crate::core::Version;

/// The CLI release whose rules apply, and how that is known.
#[derive(Debug, Clone)]
pub struct CliInUse {
    pub version: Version,
    pub basis: CliBasis,
    /// The Kubernetes operator release that bundles it.
    pub operator: Option<Version>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CliBasis {
    Machine,
    /// The user named it, so the files beside the machine's CLI are not that release's.
    Named,
    /// It is the newest known, for this reason.
    Guess(String),
}

impl CliInUse {
    /// The release, unless it is a guess.
    pub fn known(&self) -> Option<&Version> {
        match self.basis {
            CliBasis::Guess(_) => None,
            CliBasis::Machine | CliBasis::Named => Some(&self.version),
        }
    }
}
