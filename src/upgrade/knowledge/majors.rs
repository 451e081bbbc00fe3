//! Hand-written notes on the breaking changes in each major version of a provider. Changes that can
//! be found by comparing SDKs are in `sdk_changes` instead.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::core::knowledge::embedded::PerPackageData;
use crate::core::{Severity, Version};
use crate::diagnose::code::Code;
use crate::state::knowledge::StateQuery;

static BREAKING_CHANGE_FILES: LazyLock<PerPackageData<MajorVersionsFile>> =
    LazyLock::new(|| PerPackageData::new(include!(concat!(env!("OUT_DIR"), "/majors.rs"))));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MajorVersionsFile {
    major: Vec<MajorVersion>,
}

/// One major version of a provider.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MajorVersion {
    pub package: String,
    /// The major version number, such as 7 for 7.x.
    #[serde(rename = "to")]
    pub major_number: u64,
    /// The oldest Pulumi CLI version that this major version supports.
    pub needs_cli: Option<Version>,
    /// Advice to follow before upgrading to this major version.
    #[serde(rename = "before")]
    pub advice_before_upgrade: Option<String>,
    /// Advice for the first `pulumi up` with the new version.
    #[serde(rename = "during")]
    pub advice_for_first_pulumi_up: Option<String>,
    /// Whether `advice_for_first_pulumi_up` migrates the state, so that skipping it causes errors.
    #[serde(default)]
    pub needs_migration: bool,
    /// The URL of the migration guide.
    #[serde(rename = "source")]
    pub migration_guide_url: String,
    #[serde(default, rename = "change")]
    pub changes: Vec<BreakingChange>,
}

/// A resource type, input or default that a provider's major version removes or changes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BreakingChange {
    pub id: String,
    pub code: Code,
    pub severity: Option<Severity>,
    /// The description of the change that is shown to the user.
    #[serde(rename = "says")]
    pub description: String,
    /// The query that selects the affected resources in a state.
    pub state: StateQuery,
    /// An example resource, used only by `tests/knowledge.rs`.
    #[serde(rename = "example")]
    _example_for_tests: IgnoredAny,
}

/// Returns the package's known major versions, oldest first.
pub fn major_versions_of_package(package: &str) -> &'static [MajorVersion] {
    BREAKING_CHANGE_FILES.get(package).map_or(&[], |file| &file.major)
}

pub fn all_major_versions() -> impl Iterator<Item = &'static MajorVersion> {
    BREAKING_CHANGE_FILES.packages().flat_map(major_versions_of_package)
}

impl BreakingChange {
    /// Whether this change affects the input at `path` of the given resource type. If `path` is
    /// `None`, returns whether the change affects the resource type as a whole.
    pub fn is_about_type_or_input(&self, type_token: &str, path: Option<&str>) -> bool {
        let own_path = self.state.when.first().and_then(|it| it.path.strip_prefix("inputs."));
        self.code != Code::MajorUpgrade && self.state.matches_type(type_token) && own_path == path
    }
}

impl MajorVersion {
    /// Whether the upgrade starts below this major version, and ends at or above it.
    pub fn is_crossed_by_upgrade(&self, from: &Version, to: &Version) -> bool {
        from.major() < self.major_number && self.major_number <= to.major()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::upgrade::knowledge::known_bugs::KnownBugs;

    #[test]
    fn every_change_is_valid_and_has_its_own_id() {
        let bugs = KnownBugs::default();
        let mut ids: BTreeSet<_> = bugs.all().map(|bug| &bug.id).collect();
        for change in all_major_versions().flat_map(|major| &major.changes) {
            assert_eq!(change.state.validate(), Ok(()), "{}", change.id);
            assert!(ids.insert(&change.id), "{} is taken", change.id);
        }
    }

    #[test]
    fn every_file_contains_only_its_package_sorted_by_version() {
        for package in BREAKING_CHANGE_FILES.packages() {
            assert!(
                major_versions_of_package(package).iter().all(|major| major.package == package),
                "{package}"
            );
            assert!(
                major_versions_of_package(package).is_sorted_by_key(|major| major.major_number),
                "{package}"
            );
        }
    }
}
