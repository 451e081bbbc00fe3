//! The types of a finding's fields.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::core::{MachinePath, PluginSearchOutcome, Source, Version};
use crate::logs::facts::LogQuote;
use crate::plugins::facts::PluginBinary;

/// Distinguishes problems that have the same finding code (`Code`) and plugin. It is a hash of the
/// values that differ between the problems, such as a path or a version.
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
pub enum DeduplicationRole {
    NoSpecialRole,
    /// The problem makes a language host exit at startup. If a log shows a language host exiting,
    /// this finding is the explanation.
    ExplainsLanguageHostExit,
    /// The finding comes from a built-in rule that matched a log message. If the finding is an
    /// error, stackscan drops any finding that only guesses why a language host exited.
    ReportedByLogRule,
    /// A fallback explanation of a log message. It is dropped if another finding is more certain.
    FallbackExplanation,
    /// A problem that was downgraded to a note because it does not explain the log's error.
    UnrelatedToLoggedError,
    /// The finding is uncertain, because `pulumi preview` may give a different result than
    /// stackscan predicts, or may run another plugin version. Such a finding can make stackscan
    /// report an upgrade as `unchecked`, but never as blocked.
    Inconclusive,
    /// The problem prevents downloading any plugin, not only the plugin in the finding.
    BlocksAllPluginDownloads,
    /// The finding is one possible cause of an HTTP error during a plugin download.
    PossibleCauseOfHttpError,
    /// A guess at why a language host exited immediately, used when nothing else explains the exit.
    GuessesWhyLanguageHostExited,
    /// The finding is a guess at why a plugin exited as soon as Pulumi started it. This variant is
    /// for plugins other than language hosts.
    GuessesWhyPluginExited,
    /// The finding reports a known bug in the CLI or provider version in use.
    KnownBug,
    /// The finding reports a known bug whose symptom appears in a log, and is merged with the
    /// finding for that symptom. `causes_false_crash_reports` is true if the bug makes Pulumi say
    /// that a provider crashed when it did not.
    KnownBugInLog {
        causes_false_crash_reports: bool,
    },
}

/// The version that a plugin reports to Pulumi.
#[derive(Debug, Clone, PartialEq)]
pub enum PluginReportedVersion {
    Empty,
    Version(Version),
}

impl PluginReportedVersion {
    /// Returns the version that the plugin binary would report to Pulumi, or `None` if that version
    /// could not be determined.
    pub fn of_binary(binary: &PluginBinary) -> Option<Self> {
        binary.version.get().cloned().map(Self::from)
    }
}

impl From<Option<Version>> for PluginReportedVersion {
    fn from(version: Option<Version>) -> Self {
        version.map_or(Self::Empty, Self::Version)
    }
}

impl fmt::Display for PluginReportedVersion {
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
    SentenceWithFilePath(MachinePath, String),
    Quote(LogQuote),
}

impl Evidence {
    pub fn as_log_quote(&self) -> Option<&LogQuote> {
        if let Self::Quote(quote) = self { Some(quote) } else { None }
    }
}

/// The exact warning or error message that Pulumi is expected to print.
#[derive(Debug, Clone, PartialEq)]
pub enum ExpectedPulumiMessage {
    Warning(String),
    Failure(String),
}

/// One row in the report of a plugin search: a location that Pulumi searches, or a copy of the
/// plugin found there.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PluginSearchRow {
    pub search_location: Source,
    pub outcome: PluginSearchOutcome,
    /// True if a copy of the plugin was found at this search location, and false if the location
    /// has none.
    pub is_copy_of_plugin: bool,
    pub path: Option<MachinePath>,
    /// For a cache entry, the version in its name.
    pub version: Option<PluginReportedVersion>,
    /// A short label to show instead of the plugin's path. This is the name of a cache entry, or "a
    /// running process" if the plugin was found but has no path.
    pub label_instead_of_path: Option<String>,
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
