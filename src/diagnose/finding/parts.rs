//! The types of a finding's fields.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::core::{MachinePath, SearchOutcome, Source, Version};
use crate::logs::facts::LogQuote;
use crate::plugins::facts::PluginBinary;

/// Distinguishes problems that have the same code and plugin. It is a hash of the values that
/// differ between them, such as a path or a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CauseId(u64);

impl CauseId {
    pub fn from_hash_of(key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Tags a finding for the rules in `analysis/replace/`, which drop the findings that another
/// finding explains better.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingRole {
    Ordinary,
    /// The problem makes a language host exit at startup. If a log shows a language host exiting,
    /// this finding is the explanation.
    ExplainsHostExit,
    /// The finding comes from a built-in rule that matched a log message. If the finding is an
    /// error, stackscan drops any finding that only guesses why a language host exited.
    FromLogRule,
    /// A fallback explanation of a log message. It is dropped if another finding is more certain.
    FallbackExplanation,
    /// A problem that was downgraded to a note because it does not explain the log's error.
    UnrelatedToError,
    /// The finding is uncertain, because `pulumi preview` may give a different result than
    /// stackscan predicts, or may run another plugin version. Such a finding can make stackscan
    /// report an upgrade as `unchecked`, but never as blocked.
    Inconclusive,
    /// The problem prevents downloading any plugin, not only the plugin in the finding.
    StopsEveryDownload,
    /// The finding is one possible cause of an HTTP error during a plugin download.
    FromHttpError,
    /// A guess at why a language host exited immediately, used when nothing else explains the exit.
    GuessFromHostExit,
    /// The finding is a guess at why a plugin exited as soon as Pulumi started it. This variant is
    /// for plugins other than language hosts.
    GuessFromPluginExit,
    /// The finding reports a known bug in the CLI or provider version in use.
    KnownBug,
    /// The finding reports a known bug whose symptom appears in a log, and is merged with the
    /// finding for that symptom. `causes_false_crash_reports` is true if the bug makes Pulumi say
    /// that a provider crashed when it did not.
    KnownBugInLog {
        rules_out_crash: bool,
    },
}

/// The version that a plugin reports to Pulumi.
#[derive(Debug, Clone, PartialEq)]
pub enum ReportedVersion {
    Empty,
    Version(Version),
}

impl ReportedVersion {
    /// Returns `None` if it is not known what the binary reports.
    pub fn of_binary(binary: &PluginBinary) -> Option<Self> {
        binary.version.get().cloned().map(Self::from)
    }
}

impl From<Option<Version>> for ReportedVersion {
    fn from(version: Option<Version>) -> Self {
        version.map_or(Self::Empty, Self::Version)
    }
}

impl fmt::Display for ReportedVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Version(version) => version.fmt(f),
        }
    }
}

/// One piece of evidence for a finding.
#[derive(Debug, Clone, PartialEq)]
pub enum Evidence {
    Sentence(String),
    /// A file's path and a sentence that mentions the file. To avoid repeating the path, the report
    /// leaves it out of the finding's list of files.
    SentenceAboutFile(MachinePath, String),
    Quote(LogQuote),
}

impl Evidence {
    pub fn quote(&self) -> Option<&LogQuote> {
        if let Self::Quote(quote) = self { Some(quote) } else { None }
    }
}

/// The exact warning or error message that Pulumi is expected to print.
#[derive(Debug, Clone, PartialEq)]
pub enum PredictedMessage {
    Warning(String),
    Failure(String),
}

/// One row in the report of a plugin search: a location that Pulumi searches, or a copy of the
/// plugin found there.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PluginSearchStep {
    pub source: Source,
    pub outcome: SearchOutcome,
    /// True if a copy of the plugin was found at this search location, and false if the location
    /// has none.
    pub describes_plugin_copy: bool,
    pub path: Option<MachinePath>,
    /// For a cache entry, the version in its name.
    pub version: Option<ReportedVersion>,
    /// A short label to show instead of the path: the name of a cache entry, or "a running process"
    /// for a copy that has no path.
    pub short_path_label: Option<String>,
    /// More details about the plugin file that was found. For example, if the file is a shim (a
    /// small launcher), this names the executable that the shim runs.
    pub detail: Option<String>,
}

/// An alias that a renamed or moved resource needs.
#[derive(Debug, Clone, PartialEq)]
pub struct MissingAlias {
    pub new_urn: String,
    pub old_urn: String,
    /// A sentence that tells the user where in the program to add the `aliases` option.
    pub where_to_add_alias: String,
    /// The source code of the `aliases` option, in the program's language.
    pub aliases_option_snippet: String,
}
