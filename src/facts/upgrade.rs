//! The move that `stackscan upgrade` is asked about.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::base::{ParseError, Version};

/// The provider versions to move to.
#[derive(Debug, Clone, Default)]
pub struct UpgradePlan {
    pub targets: Vec<Target>,
    /// The targets are the project's SDKs, so they say nothing about other projects' stacks.
    pub from_sdks: bool,
    /// The packages for which the target's schema was given.
    pub schemas: BTreeSet<String>,
}

impl UpgradePlan {
    pub fn target_of(&self, package: &str) -> Option<&Version> {
        self.targets.iter().find(|target| target.name == package).map(|target| &target.version)
    }
}

/// A version of a provider to move to, written `NAME@VERSION`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub(crate) name: String,
    pub(crate) version: Version,
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => {
                Ok(Self { name: name.into(), version: version.parse()? })
            }
            _ => Err(ParseError(format!("`{text}` is not NAME@VERSION, such as aws@7.2.0"))),
        }
    }
}
