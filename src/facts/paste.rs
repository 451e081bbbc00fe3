//! What a pasted log or bug report shows.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Kind;
use crate::base::{MachinePath, Version};

/// What a match of a signature means. `docs/extending.md` lists the fields that each one reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    // Facts about the setup.
    About,
    CliVersion,
    Host,
    FailingPlatform,
    Operator,
    CacheListing,
    Cached,
    Wants,
    PinnedInState,
    CoreSdk,
    RuntimeOption,
    PluginPath,
    // Parts of a Go trace.
    Panic,
    ProviderFrame,
    ProviderCall,
    HostCall,
    // Failures that a check weighs.
    VersionWarning,
    OnPath,
    NotFound,
    InstallFailed,
    HttpError,
    GithubRefused,
    NetworkError,
    CannotStart,
    WrongPlatform,
    DanglingShim,
    DiedAtStart,
    DiedLater,
    ConnectionLost,
    UnknownFlag,
    NeedsCli,
    CoreMismatch,
    MigrationFailed,
    StateBehind,
    TargetAcrossChange,
    UnknownProvider,
    Integrity,
    Pending,
    Locked,
    LegacyBackend,
    FailingResource,
    Replacement,
    /// The signature carries its own finding.
    Verdict,
    /// A pattern of a known-bad release.
    KnownBad,
}

/// One match, with its captures and quote already masked.
#[derive(Debug, Clone)]
pub struct Symptom {
    pub sign: Sign,
    /// The id of the signature, or the known-bad release's pattern.
    pub signature: String,
    pub fields: BTreeMap<String, String>,
    /// `line 12: ...`, led by the file's name when there are several.
    pub quote: String,
    /// The file, the line and the offset in the cleaned text. Only good for ordering and distance.
    pub position: (usize, usize, usize),
}

impl Symptom {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    pub fn plugin(&self) -> Option<&str> {
        self.field("plugin")
    }

    pub fn kind(&self) -> Kind {
        self.field("kind").and_then(|kind| kind.parse().ok()).unwrap_or_default()
    }

    pub fn wanted(&self) -> Option<Version> {
        Version::tolerant(self.field("wanted")?)
    }

    pub fn found(&self) -> Option<Version> {
        Version::tolerant(self.field("found")?)
    }

    pub fn path(&self) -> Option<MachinePath> {
        self.field("path").map(MachinePath::printed)
    }

    /// The signature's own words for what happened.
    pub fn means(&self) -> &str {
        self.field("means").unwrap_or_default()
    }
}

/// The distinct symptoms, in the order in which they first appear.
#[derive(Debug, Clone, Default)]
pub struct Paste {
    pub symptoms: Vec<Symptom>,
}

impl Paste {
    pub fn all(&self, sign: Sign) -> impl DoubleEndedIterator<Item = &Symptom> + Clone {
        self.symptoms.iter().filter(move |symptom| symptom.sign == sign)
    }

    pub fn first(&self, sign: Sign) -> Option<&Symptom> {
        self.all(sign).next()
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.first(sign).is_some()
    }

    pub fn about(&self, sign: Sign, plugin: &str) -> Option<&Symptom> {
        self.all(sign).find(|symptom| symptom.plugin() == Some(plugin))
    }

    /// The symptom of that sign that stands closest to another.
    pub fn nearest(&self, sign: Sign, to: &Symptom) -> Option<&Symptom> {
        let (file, line, _) = to.position;
        self.all(sign).min_by_key(|s| (s.position.0 != file, s.position.1.abs_diff(line)))
    }

    /// The versions named for a plugin, the most telling first: the binary that ran, then what the
    /// program wants, then what the state pins. Go module paths are never among them.
    pub fn versions_of(&self, plugin: &str) -> Vec<Version> {
        // .NET package names have no hyphens.
        let bare = |name: &str| name.replace('-', "");
        [Sign::PluginPath, Sign::Wants, Sign::PinnedInState, Sign::VersionWarning]
            .into_iter()
            .flat_map(|sign| self.all(sign))
            .filter(|symptom| symptom.plugin().is_some_and(|name| bare(name) == bare(plugin)))
            .filter_map(Symptom::wanted)
            .collect()
    }
}
