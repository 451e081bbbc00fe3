//! The packages that are known to be published. Private and newer packages also exist, so a name or
//! version that is missing here may still be valid.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::plugins::KNOWN_PLUGINS;
use crate::core::Version;
use crate::upgrade::knowledge::{known_bugs, majors};

const PACKAGES_TSV: &str = include_str!("data/packages.tsv");

static PACKAGES: LazyLock<BTreeMap<&str, PublishedPackage>> = LazyLock::new(|| {
    let rows = PACKAGES_TSV.lines().filter(|line| !line.starts_with('#'));
    let package = |row| PublishedPackage::parse(row).expect("packages.tsv should be valid");
    rows.map(package).map(|package| (package.name, package)).collect()
});

/// Every published package name, keyed by the name in lower case without punctuation. For example,
/// `azurenative` maps to `azure-native`.
static PACKAGE_NAMES_BY_NORMALIZED_NAME: LazyLock<BTreeMap<String, &str>> = LazyLock::new(|| {
    let downloadable_names =
        KNOWN_PLUGINS.first_party.entries.iter().chain(&KNOWN_PLUGINS.pulumiverse_plugins.entries);
    let names = PACKAGES.keys().copied().chain(downloadable_names.map(String::as_str));
    names.map(|name| (normalize_name(name), name)).collect()
});

pub struct PublishedPackage {
    pub name: &'static str,
    pub publisher: &'static str,
    pub repository: &'static str,
    pub download_source: DownloadSource,
    /// The package's newest known version within each major version, in ascending order.
    newest_version_of_each_major: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DownloadSource {
    /// The plugin is downloaded from Pulumi's own servers.
    Pulumi,
    /// The plugin is downloaded from this URL, which points to the releases of the package's
    /// repository. Most publishers put their plugins there.
    PublisherUrl(&'static str),
    /// The package has no plugin of its own, and runs through the `terraform-provider` plugin.
    /// Contains the address of the Terraform provider.
    TerraformProvider(&'static str),
    Unknown,
}

impl PublishedPackage {
    fn parse(row: &'static str) -> Option<Self> {
        let [name, publisher, repository, source, releases] =
            row.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let source = match source {
            "pulumi" => DownloadSource::Pulumi,
            "unknown" => DownloadSource::Unknown,
            _ => source
                .strip_prefix("terraform:")
                .map_or(DownloadSource::PublisherUrl(source), DownloadSource::TerraformProvider),
        };
        Some(Self {
            name,
            publisher,
            repository,
            download_source: source,
            newest_version_of_each_major: releases,
        })
    }

    fn newest_version_of_each_major(&self) -> impl DoubleEndedIterator<Item = Version> {
        self.newest_version_of_each_major.split(' ').filter_map(Version::parse_tolerant)
    }

    pub fn newest_version(&self) -> Option<Version> {
        self.newest_version_of_each_major().next_back()
    }

    pub fn newest_version_in_major(&self, major: u64) -> Option<Version> {
        self.newest_version_of_each_major().find(|release| release.major() == major)
    }
}

/// The date of the Pulumi Registry commit that `packages.tsv` was built from. The date is the last
/// word on that file's first line.
pub fn registry_data_date() -> &'static str {
    let header = PACKAGES_TSV.lines().next().unwrap_or_default();
    header.trim_end_matches('.').rsplit(' ').next().unwrap_or_default()
}

pub fn find_published_package(name: &str) -> Option<&'static PublishedPackage> {
    PACKAGES.get(name)
}

/// Returns " Did you mean ...?" if `name` is close to a published package name.
pub fn did_you_mean_hint(name: &str) -> Option<String> {
    let normalized = normalize_name(name);
    let distances = PACKAGE_NAMES_BY_NORMALIZED_NAME
        .iter()
        .map(|(key, name)| (strsim::damerau_levenshtein(&normalized, key), *name));
    let (distance, nearest) = distances.min()?;
    (nearest != name && distance <= normalized.len().div_ceil(5))
        .then(|| format!(" Did you mean {nearest}?"))
}

/// Whether any of the built-in data mentions this package.
pub fn is_known_package(name: &str) -> bool {
    KNOWN_PLUGINS.is_published(name)
        || PACKAGES.contains_key(name)
        || known_bugs::is_in_built_in_bug_list(name)
        || !majors::major_versions_of_package(name).is_empty()
}

/// Whether this version of the package has probably been published. Only the major version is
/// compared, because minor versions come out every week. Any major version up to the newest known
/// one counts, including versions that predate the Pulumi Registry.
pub fn is_likely_published(name: &str, version: &Version) -> bool {
    let newest = find_published_package(name).and_then(PublishedPackage::newest_version);
    is_known_package(name) && newest.is_none_or(|newest| version.major() <= newest.major())
}

/// Finds the published package name that matches `name`, ignoring letter case and punctuation.
pub fn canonical_package_name(name: &str) -> Option<&'static str> {
    PACKAGE_NAMES_BY_NORMALIZED_NAME.get(&normalize_name(name)).copied()
}

fn normalize_name(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_version_needs_a_known_package_and_major_version() {
        let has = |name, major| is_likely_published(name, &Version::new(major, 1, 0));
        assert!(has("aws", 6) && has("grafana", 0));
        assert!(!has("aws", 60) && !has("in-house", 1));
    }

    #[test]
    fn every_major_version_with_upgrade_data_is_in_the_catalogue() {
        for major in majors::all_major_versions() {
            assert!(
                is_likely_published(&major.package, &Version::new(major.major_number, 0, 0)),
                "{major:?}"
            );
        }
    }

    #[test]
    fn each_package_has_a_source_and_a_release() {
        assert!(PACKAGES.len() > 300 && PACKAGES.values().all(|it| it.newest_version().is_some()));
        assert_eq!(find_published_package("aws").unwrap().download_source, DownloadSource::Pulumi);
        assert_eq!(
            find_published_package("airbyte").unwrap().download_source,
            DownloadSource::TerraformProvider("airbytehq/airbyte")
        );
        assert_eq!(canonical_package_name("Azure_Native"), Some("azure-native"));
    }

    #[test]
    fn the_package_table_header_contains_a_date() {
        assert!(
            crate::core::time::parse_rfc3339(&format!("{}T00:00:00Z", registry_data_date()))
                .is_some()
        );
    }
}
