//! Releases with a recorded bug. Users' files have the same format as the built-in one.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Question;
use crate::base::{Code, Severity, Version};

/// The `package` of entries that are about the CLI.
pub const CLI_PACKAGE: &str = "pulumi";

pub static BUILT_IN: LazyLock<Vec<Release>> =
    LazyLock::new(|| super::embedded::<File>(include_str!("data/known_bad.toml")).release);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default)]
    pub release: Vec<Release>,
}

/// `docs/extending.md` describes each field.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub id: String,
    pub package: String,
    pub from: Version,
    pub through: Version,
    #[serde(default)]
    pub open_ended: bool,
    pub fixed: Option<Version>,
    pub last_good: Option<Version>,
    pub effect: String,
    pub workaround: Option<String>,
    pub source: String,
    code: Option<Code>,
    severity: Option<Severity>,
    pub ask: Option<String>,
    #[serde(default)]
    pub crossing: bool,
    #[serde(default)]
    pub replaces: bool,
    pub state: Option<Question>,
    pub only_with: Option<Circumstance>,
    pub os: Option<String>,
    #[serde(default)]
    pub log: Vec<String>,
    #[serde(default)]
    pub log_only: bool,
    #[serde(default)]
    pub unless_panic: bool,
    #[serde(default)]
    pub without_version: WithoutVersion,
}

/// Something about a stack's setup that a bug of the CLI depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Circumstance {
    AzureKeyVault,
    /// An `s3://` backend with its own endpoint.
    S3Endpoint,
}

/// How much the `log` patterns prove when the paste names no version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WithoutVersion {
    #[default]
    Likely,
    Possible,
    Never,
}

impl Release {
    pub fn affects(&self, version: &Version) -> bool {
        (&self.from..=&self.through).contains(&version)
    }

    /// Also true past an end that is not confirmed.
    pub fn may_affect(&self, version: &Version) -> bool {
        let unfixed = self.fixed.as_ref().is_none_or(|fixed| version < fixed);
        self.affects(version) || self.open_ended && unfixed && *version >= self.from
    }

    pub fn code(&self) -> Code {
        self.code.unwrap_or(Code::KnownBadRelease)
    }

    /// The severity once the bug has struck.
    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(Severity::Error)
    }

    /// Whether the version alone is at fault, whatever a stack holds.
    pub fn strikes_any_stack(&self) -> bool {
        self.state.is_none() && !self.log_only
    }

    pub fn is_of_cli(&self) -> bool {
        self.package == CLI_PACKAGE
    }

    /// What a sentence calls the package.
    pub fn subject(&self) -> &str {
        if self.is_of_cli() { "Pulumi" } else { &self.package }
    }

    pub fn validate(&self) -> Result<(), String> {
        if self.through < self.from {
            return Err("`through` is below `from`".into());
        }
        if self.fixed.as_ref().is_some_and(|fixed| *fixed <= self.through) {
            return Err("`fixed` must be above `through`".into());
        }
        if self.log_only && self.log.is_empty() {
            return Err("`log_only` needs `log`".into());
        }
        for pattern in &self.log {
            super::signatures::parse_pattern(pattern)?;
        }
        self.state.as_ref().map_or(Ok(()), Question::validate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_valid_unique_and_linked() {
        for release in BUILT_IN.iter() {
            assert_eq!(release.validate(), Ok(()), "{}", release.id);
            assert!(release.source.starts_with("https://github.com/"), "{}", release.id);
            assert_eq!(BUILT_IN.iter().filter(|other| other.id == release.id).count(), 1);
        }
    }
}
