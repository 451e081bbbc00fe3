//! Messages that say what is wrong, each with its cause and cure, and the clues that tell causes
//! apart. `docs/extending.md` describes each field.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::core::knowledge::CliRule;
use crate::core::knowledge::embedded::{self, Files};
use crate::core::{Confidence, Severity};
use crate::diagnose::code::Code;
use crate::plugins::facts::Kind;

const FILES: Files = include!(concat!(env!("OUT_DIR"), "/causes.rs"));

pub static CAUSES: LazyLock<Causes> = LazyLock::new(|| {
    let mut all = Causes::default();
    for Causes { causes, clues } in FILES.iter().map(|(_, text)| embedded::parse(text)) {
        all.causes.extend(causes);
        all.clues.extend(clues);
    }
    all
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Causes {
    #[serde(rename = "cause")]
    pub causes: Vec<Cause>,
    #[serde(rename = "clue")]
    pub clues: Vec<Clue>,
}

/// Words that are no fault by themselves.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clue {
    pub id: String,
    pub phrases: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub id: String,
    #[serde(default)]
    pub phrases: Vec<String>,
    #[serde(default)]
    pub patterns: Vec<String>,
    /// Each must have matched too. `a|b` is either.
    #[serde(default)]
    pub with: Vec<String>,
    #[serde(default)]
    pub unless: Vec<String>,
    /// The CLI must be known to have this rule.
    pub cli_has: Option<CliRule>,
    pub code: Code,
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    /// Other checks' findings of these codes are its effects.
    #[serde(default)]
    pub outranks: Vec<Code>,
    /// Any surer explanation makes it needless.
    #[serde(default)]
    pub last_resort: bool,
    /// Where no phrase captures the plugin.
    pub plugin: Option<CausePlugin>,
    #[serde(default)]
    pub kind: Kind,
    pub message: String,
    pub fix: Vec<Advice>,
    pub ask: Option<String>,
    pub source: String,
    /// Whole texts that give this cause first.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests read them"))]
    pub examples: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CausePlugin {
    /// The provider of the resource that fails, or else the one that the text is about.
    Failing,
    #[serde(untagged)]
    Named(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Advice {
    Say(String),
    Run(Action, String),
}

/// What a step may do besides speak. Each command is written under the rules of advice.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// No command: the step opens another way, and its text starts with "Or".
    Alternative,
    Copy,
    Preview,
    Refresh,
    Scan,
    /// Export, edit as the text says, import and preview.
    Edit,
    /// `stackscan repair`, import and preview.
    Repair,
    /// Has the program configure its providers anew, as this CLI can.
    Reconfigure,
    Install,
    InstallPackages,
    ListCoreSdks,
    UpgradeCoreSdk,
    UpgradeBackend,
    ScanKustomization,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::knowledge::signatures::SIGNATURES;

    #[test]
    fn every_cause_is_unique_linked_and_names_only_what_exists() {
        let causes = CAUSES.causes.iter().map(|it| &it.id);
        let others = CAUSES.clues.iter().map(|it| &it.id).chain(SIGNATURES.iter().map(|it| &it.id));
        let ids: Vec<_> = causes.chain(others).collect();
        for cause in &CAUSES.causes {
            assert!(
                cause.source.starts_with("https://") && !cause.examples.is_empty(),
                "{}",
                cause.id
            );
            let named = cause.with.iter().chain(&cause.unless).flat_map(|it| it.split('|'));
            for id in named.chain([&*cause.id]) {
                assert_eq!(ids.iter().filter(|it| **it == id).count(), 1, "{id}");
            }
        }
    }
}
