//! Known bugs in the Pulumi CLI and in providers. User-supplied files have the same format as the
//! built-in files.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::core::knowledge::embedded::PerPackageData;
use crate::core::{Severity, Version};
use crate::diagnose::code::Code;
use crate::logs::knowledge::pattern;
use crate::state::knowledge::StateQuery;

/// The `package` value that marks a known bug as a bug in the Pulumi CLI.
pub const CLI_PACKAGE: &str = "pulumi";

static EMBEDDED_KNOWN_BUG_FILES: LazyLock<PerPackageData<KnownBugFile>> =
    LazyLock::new(|| PerPackageData::new(include!(concat!(env!("OUT_DIR"), "/known_bugs.rs"))));

/// The known bugs in the Pulumi CLI and in providers: those in the list that ships with stackscan,
/// and those from files that the user supplied.
#[derive(Debug, Default)]
pub struct KnownBugs {
    user_supplied_bugs: Vec<KnownBug>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownBugFile {
    #[serde(default, rename = "release")]
    bugs: Vec<KnownBug>,
}

/// One bug, and the versions that have it. `docs/reference/known-bad.md` describes each field.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownBug {
    pub id: String,
    pub package: String,
    /// The first affected version.
    pub from: Version,
    /// The last version that is known to be affected.
    pub through: Version,
    /// Whether versions newer than the last known affected version may also have the bug.
    #[serde(default, rename = "open_ended")]
    may_affect_later_versions: bool,
    pub fixed: Option<Version>,
    pub last_good: Option<Version>,
    /// What the bug does, worded to follow the package and version, as in "aws 7.8.0 panics on…".
    pub effect: String,
    pub workaround: Option<String>,
    /// The URL of the bug report.
    pub source: String,
    code: Option<Code>,
    severity: Option<Severity>,
    /// A question that helps the user decide whether the bug affects them.
    #[serde(rename = "ask")]
    pub follow_up_question: Option<String>,
    /// Whether the bug occurs only when a stack upgrades from a version older than `from`, the
    /// first affected version.
    #[serde(default, rename = "crossing")]
    pub affects_only_upgrades_from_older_versions: bool,
    /// Whether the bug causes resources to be replaced.
    #[serde(default)]
    pub replaces: bool,
    /// The query that selects the affected resources in a state.
    pub state: Option<StateQuery>,
    pub only_with: Option<BackendOrSecretsProvider>,
    pub os: Option<String>,
    /// Text patterns that identify the bug in a log. Every pattern must match.
    #[serde(default)]
    pub log: Vec<String>,
    /// The IDs of the built-in log rules that identify the bug in a log. Built-in bugs list rules,
    /// while user-supplied bugs list text patterns in `log`.
    #[serde(default, rename = "rules")]
    built_in_log_rule_ids: Vec<String>,
    /// Whether the bug is reported only when a log shows it.
    #[serde(default)]
    pub log_only: bool,
    /// If true, a log that matches this bug is not reported when the log also shows a panic.
    #[serde(default)]
    pub unless_panic: bool,
    #[serde(default)]
    pub without_version: LogMatchConfidence,
    /// An example that triggers the bug, used only by `tests/knowledge.rs`.
    #[serde(rename = "example")]
    _example_for_tests: Option<IgnoredAny>,
}

/// A backend or secrets provider that a stack must use for a CLI bug to affect it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BackendOrSecretsProvider {
    AzureKeyVault,
    /// An `s3://` backend with a custom endpoint.
    S3Endpoint,
}

/// How confidently to report a bug when a log matches the bug's patterns but does not show which
/// version ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogMatchConfidence {
    #[default]
    Likely,
    Possible,
    Never,
}

/// A provider or CLI version in use, and the circumstances that decide whether a known bug applies
/// to it. If a circumstance such as the previous version is unknown, the bug is assumed to apply.
#[derive(Debug, Clone, Copy)]
pub struct PackageVersionInUse<'a> {
    pub version: &'a Version,
    /// The version that the stack uses before the upgrade.
    pub previous_version: Option<&'a Version>,
    /// Whether a log shows the bug's symptoms. If so, a bug marked `open_ended` is also reported
    /// for versions newer than the last known affected version.
    pub log_shows_bug: bool,
}

impl<'a> PackageVersionInUse<'a> {
    pub fn new(version: &'a Version) -> Self {
        Self { version, previous_version: None, log_shows_bug: false }
    }
}

pub fn is_in_built_in_bug_list(package: &str) -> bool {
    EMBEDDED_KNOWN_BUG_FILES.packages().any(|known| known == package)
}

impl KnownBugs {
    pub fn user_supplied_bugs(&self) -> &[KnownBug] {
        &self.user_supplied_bugs
    }

    /// Adds the bugs listed in a user-supplied file. If any of them is invalid, none are added.
    pub fn add_user_supplied_bugs(
        &mut self,
        KnownBugFile { bugs }: KnownBugFile,
    ) -> Result<(), String> {
        let mut ids: std::collections::HashSet<_> = self.all().map(|bug| &bug.id).collect();
        for bug in &bugs {
            let validity = if ids.insert(&bug.id) {
                bug.validate()
            } else {
                Err("another entry already has this `id`".into())
            };
            validity.map_err(|why| format!("`{}`: {why}", bug.id))?;
        }
        self.user_supplied_bugs.extend(bugs);
        Ok(())
    }

    /// Returns the bugs of the selected packages: CLI bugs first, then provider bugs, then
    /// user-supplied bugs.
    pub fn bugs_in_packages_where(
        &self,
        is_wanted: impl Fn(&str) -> bool + Copy,
    ) -> impl Iterator<Item = &KnownBug> {
        let providers =
            EMBEDDED_KNOWN_BUG_FILES.packages().filter(|package| *package != CLI_PACKAGE);
        ([CLI_PACKAGE].into_iter().chain(providers))
            .filter(move |package| is_wanted(package))
            .filter_map(|package| EMBEDDED_KNOWN_BUG_FILES.get(package))
            .flat_map(|file| &file.bugs)
            .chain(self.user_supplied_bugs.iter().filter(move |bug| is_wanted(&bug.package)))
    }

    pub fn bugs_in_package(&self, package: &str) -> impl Iterator<Item = &KnownBug> {
        let built_in =
            EMBEDDED_KNOWN_BUG_FILES.get(package).into_iter().flat_map(|file| &file.bugs);
        built_in.chain(self.user_supplied_bugs.iter().filter(move |bug| bug.package == package))
    }

    /// Whether the user has listed any bug for the package.
    pub fn has_user_supplied_bug_for(&self, package: &str) -> bool {
        self.user_supplied_bugs.iter().any(|bug| bug.package == package)
    }

    /// Returns the user-supplied bugs whose `package` does not look like a plugin name.
    pub fn bugs_with_invalid_package_name(&self) -> impl Iterator<Item = &KnownBug> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        self.user_supplied_bugs.iter().filter(move |bug| {
            !bug.package.ends_with(is_plain)
                || bug.package.contains(|c| !is_plain(c) && !"-_.".contains(c))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &KnownBug> {
        self.bugs_in_packages_where(|_| true)
    }
}

impl KnownBug {
    /// Whether the bug affects the provider or CLI version in use.
    pub fn affects_version(&self, usage: PackageVersionInUse) -> bool {
        let version = usage.version;
        let is_unfixed = self.fixed.as_ref().is_none_or(|fixed| version < fixed);
        let may_still_apply = self.may_affect_later_versions && usage.log_shows_bug && is_unfixed;
        let is_in_range = *version >= self.from && (*version <= self.through || may_still_apply);
        is_in_range && self.affects_upgrade_from(usage.previous_version)
    }

    pub fn affects_os(&self, os: Option<&str>) -> bool {
        self.os.as_deref().zip(os).is_none_or(|(affected, os)| affected == os)
    }

    pub fn affects_upgrade_from(&self, old: Option<&Version>) -> bool {
        !self.affects_only_upgrades_from_older_versions || old.is_none_or(|old| *old < self.from)
    }

    pub fn code(&self) -> Code {
        self.code.unwrap_or(Code::KnownBadRelease)
    }

    /// The severity to report when the bug is known to have occurred.
    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(Severity::Error)
    }

    /// Whether the bug affects every stack on an affected version, regardless of the stack's
    /// resources.
    pub fn affects_every_stack(&self) -> bool {
        self.state.is_none() && !self.log_only
    }

    /// The IDs of the log rules that identify this bug in a log. Every rule must match. For a
    /// user-supplied bug, the text of each log pattern is used as the rule ID.
    pub fn log_rule_ids(&self) -> &[String] {
        if self.log.is_empty() { &self.built_in_log_rule_ids } else { &self.log }
    }

    pub fn is_cli_bug(&self) -> bool {
        self.package == CLI_PACKAGE
    }

    /// The package name to use in messages.
    pub fn package_display_name(&self) -> &str {
        if self.is_cli_bug() { "Pulumi" } else { &self.package }
    }

    fn validate(&self) -> Result<(), String> {
        if self.through < self.from {
            return Err("`through` is lower than `from`".into());
        }
        if self.fixed.as_ref().is_some_and(|fixed| *fixed <= self.through) {
            return Err("`fixed` must be higher than `through`".into());
        }
        if self.log_only && self.log_rule_ids().is_empty() {
            return Err("`log_only` requires `log`".into());
        }
        for source in &self.log {
            pattern::validate_log_pattern(source)?;
        }
        self.state.as_ref().map_or(Ok(()), StateQuery::validate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bug_is_valid_has_a_unique_id_and_a_link_and_is_in_its_packages_file() {
        let bugs = KnownBugs::default();
        for bug in bugs.all() {
            assert_eq!(bug.validate(), Ok(()), "{}", bug.id);
            assert!(bug.source.starts_with("https://github.com/"), "{}", bug.id);
            assert_eq!(bugs.all().filter(|other| other.id == bug.id).count(), 1);
            assert!(
                bugs.bugs_in_package(&bug.package).any(|other| other.id == bug.id),
                "{}",
                bug.id
            );
        }
    }

    #[test]
    fn a_bug_applies_only_to_matching_versions_os_and_upgrade_path() {
        let bug: KnownBug = toml::from_str(
            "id = 'a'\npackage = 'acme'\nfrom = '2.0.0'\nthrough = '2.1.0'\nfixed = '3.0.0'\n\
             open_ended = true\ncrossing = true\nos = 'linux'\neffect = ''\nsource = ''",
        )
        .unwrap();
        let [old, first, later, fixed] =
            [(1, 9), (2, 0), (2, 2), (3, 0)].map(|(major, minor)| Version::new(major, minor, 0));
        let in_log = |version| PackageVersionInUse {
            log_shows_bug: true,
            ..PackageVersionInUse::new(version)
        };
        for (usage, applies) in [
            (PackageVersionInUse::new(&old), false),
            (PackageVersionInUse::new(&first), true),
            (PackageVersionInUse::new(&later), false),
            (in_log(&later), true),
            (in_log(&fixed), false),
            (
                PackageVersionInUse {
                    previous_version: Some(&old),
                    ..PackageVersionInUse::new(&first)
                },
                true,
            ),
            (
                PackageVersionInUse {
                    previous_version: Some(&first),
                    ..PackageVersionInUse::new(&first)
                },
                false,
            ),
        ] {
            assert_eq!(bug.affects_version(usage), applies, "{usage:?}");
        }
        assert!(bug.affects_os(Some("linux")) && bug.affects_os(None));
        assert!(!bug.affects_os(Some("darwin")));
    }
}
