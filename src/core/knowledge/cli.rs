//! How each version of the Pulumi CLI behaves.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::embedded::{self, ListWithSourceUrl};
use super::plugins::KNOWN_PLUGINS;
use crate::core::Version;
use crate::plugins::facts::Kind;

pub static CLI_VERSION_HISTORY: LazyLock<CliVersionHistory> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/cli.toml")));

/// The CLI versions that introduced each behaviour, option and state field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CliVersionHistory {
    /// The newest CLI version that this data covers.
    pub newest: Version,
    pub newest_released_on: String,
    rules: BTreeMap<CliBehavior, CliVersionRange>,
    /// The plugins that each CLI version looks for in its own directory.
    bundled: ListWithSourceUrl<BundledPlugins>,
    /// What the CLI supports for each language runtime, by runtime name.
    pub runtimes: BTreeMap<String, CliSupportForRuntime>,
    /// The `Pulumi.yaml` keys that only some CLI versions support.
    #[serde(rename = "project")]
    pub project_file_keys: ListWithSourceUrl<PulumiYamlKeySupport>,
    #[serde(rename = "state")]
    pub state_format: StateFormat,
    /// Each version of the Kubernetes operator, with the CLI version in its image.
    #[serde(rename = "operators")]
    pub kubernetes_operator_cli_versions: ListWithSourceUrl<(Version, Version)>,
}

/// A behaviour that only some CLI versions have. Other code asks whether a CLI has one of these
/// behaviours instead of comparing version numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CliBehavior {
    /// The CLI can attach to a running provider through `PULUMI_DEBUG_PROVIDERS`.
    AttachProviders,
    /// The CLI can attach to a running language host.
    AttachLanguages,
    /// The CLI uses the local plugin paths under `plugins:` in `Pulumi.yaml`.
    ProjectPlugins,
    /// The CLI fails if a plugin path in `Pulumi.yaml` does not exist.
    ProjectFoldersMustExist,
    /// Plugin paths in `Pulumi.yaml` are relative to the project root, not to the working
    /// directory.
    ProjectPathsFromRoot,
    /// The CLI uses the local plugin paths under `packages:` in `Pulumi.yaml`.
    ProjectPackages,
    /// The CLI uses the local plugin paths under `packages:` in a component's `PulumiPlugin.yaml`,
    /// in addition to those in the project's `Pulumi.yaml`.
    NestedPackages,
    /// If `Pulumi.yaml` names no Python toolchain, the CLI chooses one from the project's lock
    /// file.
    DetectsPythonToolchain,
    /// The CLI supports `PULUMI_IGNORE_AMBIENT_PLUGINS`, which makes it ignore plugins on PATH.
    CanIgnorePath,
    /// The CLI ignores plugins on PATH if `PULUMI_IGNORE_AMBIENT_PLUGINS` has any value, even
    /// `false`.
    AnyValueIgnoresPath,
    /// `PULUMI_IGNORE_AMBIENT_PLUGINS` also applies to plugins that are bundled with the CLI.
    CanIgnorePathForBundled,
    /// The CLI does not run a plugin that it finds in a relative PATH entry.
    RefusesRelativePath,
    /// The CLI prints a warning when it uses a plugin from PATH.
    #[serde(rename = "announces-path-hits")]
    WarnsAboutPluginOnPath,
    /// On Windows, a cached plugin can be a `.cmd` file as well as an `.exe`.
    CmdFilesInCache,
    /// The CLI can run a plugin from source code, without a binary.
    #[serde(rename = "script-plugins")]
    RunsPluginsFromSource,
    /// A plugin that runs from source code can require a range of CLI versions, and the CLI
    /// enforces that requirement.
    #[serde(rename = "script-plugins-demand-cli")]
    ChecksPluginRequiredCliVersion,
    /// The CLI runs a cached plugin from the directory that it found when listing the plugin cache.
    /// Older CLIs rebuild the directory's name from the parsed version, so they look for `v2.4.0`
    /// when the name ends in `v2.4`.
    #[serde(rename = "starts-entry-by-its-own-name")]
    RunsCachedPluginWhereFound,
    /// When choosing a cached plugin, the CLI prefers a stable version to a prerelease.
    PrefersStable,
    /// The CLI can install a plugin from a Git repository.
    GitPlugins,
    /// The cache directory name of a Git plugin includes its subdirectory in the repository.
    GitSubdirectoryInName,
    /// The CLI does not warn about a version mismatch for a plugin that comes from Git.
    GitPluginsNeverWarn,
    /// The CLI starts a provider only when a resource needs it, instead of starting every provider
    /// in the state.
    StartsProvidersOnDemand,
    CanDisableDownloads,
    /// The CLI reads a provider's plugin name from the provider's inputs in the state.
    PluginNameFromInputs,
    /// The CLI can download the `pulumiverse` plugins without a download URL.
    KnowsPulumiverse,
    /// The CLI passes runtime options to the language host as command-line flags.
    OptionsAreFlags,
    /// The language host rejects runtime options that are passed as command-line flags.
    HostRefusesOldFlags,
    /// The CLI enforces `requiredPulumiVersion` in `Pulumi.yaml`.
    ChecksRequiredVersion,
    /// The CLI stores each resource's `ignoreChanges` option in the state.
    RecordsIgnoreChanges,
    /// A resource and its pending-delete copy with the same URN can be in either order in the
    /// state.
    #[serde(rename = "any-order-of-twins")]
    AllowsPendingDeletesInAnyOrder,
    PendingOperationsStopUpdates,
    /// `pulumi refresh` can resolve pending create operations.
    #[serde(rename = "settles-pending-creates")]
    RefreshResolvesPendingCreates,
    /// `pulumi refresh` has the `--run-program` flag.
    RefreshRunsProgram,
    /// The CLI rejects the `b64` secrets provider, which is only meant for Pulumi's own tests.
    RefusesTestSecrets,
    /// `pulumi cancel` works on self-managed backends.
    CancelsOnSelfManaged,
    /// `pulumi stack export` works on a self-managed state that fails the integrity check.
    ExportsBrokenStates,
    /// The CLI checks the integrity of a Pulumi Cloud state when reading it, not only when writing
    /// it.
    ChecksCloudStatesOnRead,
    /// The state integrity check makes an exception for resources that are pending replacement.
    #[serde(rename = "excuses-pending-replacement")]
    IntegrityCheckAllowsPendingReplacement,
    /// The state integrity check also covers `propertyDependencies` and `deletedWith`.
    ChecksEveryDependency,
    /// The state integrity check also covers `replaceWith`.
    ChecksReplaceWith,
    /// The CLI can download a plugin from a `github://` URL.
    ReadsGithubUrls,
    /// The CLI can download a plugin from a `gitlab://` URL.
    ReadsGitlabUrls,
    /// The CLI has the `pulumi package get-schema` command.
    #[serde(rename = "saves-schemas")]
    HasGetSchemaCommand,
    /// The CLI has the `pulumi install` command.
    InstallsPackages,
    /// `pulumi plugin install` uses the project's `packages:` entry for the plugin, if there is
    /// one.
    #[serde(rename = "installs-as-project-says")]
    PluginInstallUsesProjectPackages,
    /// The CLI needs no download URL for the `pulumiverse` plugins that are listed in
    /// `KnownPlugins::early_pulumiverse_plugins`.
    KnowsEarlyPulumiverse,
    /// The CLI has the `pulumi state repair` command.
    RepairsState,
    /// By default, the CLI rejects a self-managed backend that uses the legacy layout.
    RefusesLegacyBackend,
    /// The CLI no longer supports the legacy layout of self-managed backends at all.
    LacksLegacyBackend,
}

/// An inclusive range of CLI versions. A prerelease such as `3.96.0-dev.0` counts as `3.96.0`.
#[derive(Debug, Deserialize)]
pub struct CliVersionRange {
    pub from: Option<Version>,
    through: Option<Version>,
    /// Individual versions that count as part of the range, although they are not between `from`
    /// and `through`.
    #[serde(default, rename = "also")]
    also_included_versions: Vec<Version>,
    /// The URL of a page that shows that this version range is correct.
    pub source: Option<String>,
}

impl CliVersionRange {
    pub fn contains(&self, version: &Version) -> bool {
        let release = version.without_prerelease();
        self.from.as_ref().is_none_or(|from| release >= *from)
            && self.through.as_ref().is_none_or(|through| release <= *through)
            || self.also_included_versions.contains(&release)
    }
}

impl CliBehavior {
    pub fn cli_version_range(self) -> &'static CliVersionRange {
        &CLI_VERSION_HISTORY.rules[&self]
    }
}

#[derive(Debug, Deserialize)]
struct BundledPlugins {
    kind: Kind,
    names: Vec<String>,
    #[serde(flatten)]
    cli_version_range: CliVersionRange,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CliSupportForRuntime {
    /// The first CLI version that supports the runtime.
    #[serde(rename = "from")]
    pub first_cli_version: Option<Version>,
    /// Whether the language host has the same version number as the CLI.
    #[serde(rename = "own_release")]
    pub is_versioned_with_cli: bool,
    /// Whether the runtime has more options than `options` lists. If so, an unknown option is not
    /// reported.
    #[serde(rename = "open")]
    pub is_option_list_incomplete: bool,
    /// The first CLI version that can download the language host.
    #[serde(rename = "downloaded_from")]
    first_cli_downloading_language_host: Option<Version>,
    /// The first CLI version that supports each runtime option, written as `key` or `key=value`.
    #[serde(rename = "options")]
    pub first_cli_version_by_option: BTreeMap<String, Version>,
    /// The allowed values of each runtime option that has a fixed set of values.
    #[serde(rename = "values")]
    pub allowed_values_by_option: BTreeMap<String, Vec<String>>,
    pub source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PulumiYamlKeySupport {
    pub key: String,
    /// The text to show instead of `key` in messages.
    pub label: Option<String>,
    /// The first CLI version that supports the key.
    #[serde(rename = "from")]
    pub first_supporting_cli_version: Version,
    /// The CLI versions that predate support for this key and fail on it instead of ignoring it.
    #[serde(default, rename = "fails")]
    pub failing_cli_versions: Vec<CliVersionRange>,
    /// What happens when an older CLI ignores this key.
    #[serde(rename = "ignored")]
    pub effect_if_ignored: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateFormat {
    pub newest_format: u64,
    /// The first CLI version that can read version 4 of the state format.
    pub format_4_from: Version,
    pub source: String,
    /// Maps each feature that a state can declare to the first CLI version that supports it.
    #[serde(rename = "features")]
    pub first_cli_version_by_feature: BTreeMap<String, Version>,
    pub fields: Vec<CliSupportForStateField>,
    /// Maps the name of a state field (such as `customTimeouts.read`) or a backend file (such as
    /// `meta.yaml`) to the first CLI version that reads it. Not every field and file is listed.
    #[serde(rename = "read_from")]
    pub first_cli_that_reads_feature: BTreeMap<String, Version>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CliSupportForStateField {
    pub field: String,
    /// The first CLI version that supports the field.
    pub from: Version,
    /// What happens when an older CLI drops this field from the state.
    #[serde(rename = "loss")]
    pub effect_if_dropped: Option<String>,
    /// Whether a cloud resource can end up being deleted when an older CLI drops this field from
    /// the state.
    #[serde(default, rename = "destroys")]
    pub may_delete_resource_if_dropped: bool,
    /// Whether an older CLI cannot read a state that has this field.
    #[serde(default, rename = "fatal")]
    pub is_unreadable_by_older_cli: bool,
}

impl CliVersionHistory {
    pub fn cli_version_bundled_with_operator(&self, operator: &Version) -> Option<&Version> {
        self.kubernetes_operator_cli_versions
            .entries
            .iter()
            .find(|(version, _)| version == operator)
            .map(|(_, cli)| cli)
    }

    /// The first version of the Pulumi Kubernetes operator that includes CLI version `needed` or
    /// later.
    pub fn first_kubernetes_operator_with_cli(&self, needed: &Version) -> Option<&Version> {
        self.kubernetes_operator_cli_versions
            .entries
            .iter()
            .find(|(_, cli)| cli >= needed)
            .map(|(version, _)| version)
    }

    /// Whether the plugin is the language host of a runtime that was added after version `cli`.
    pub fn is_runtime_newer_than_cli(&self, cli: &Version, kind: Kind, name: &str) -> bool {
        let first = self.runtimes.get(name).and_then(|runtime| runtime.first_cli_version.as_ref());
        kind == Kind::Language && first.is_some_and(|first| cli.is_older_than_release(first))
    }

    /// Whether there is a CLI version that bundles the plugin and cannot download it.
    pub fn was_ever_bundled_and_not_downloadable(&self, kind: Kind, name: &str) -> bool {
        let was_always_downloadable = self.runtimes.get(name).is_some_and(|it| {
            it.first_cli_version.is_some()
                && it.first_cli_downloading_language_host == it.first_cli_version
        });
        let includes_plugin =
            |bundle: &BundledPlugins| bundle.kind == kind && bundle.names.iter().any(|n| n == name);
        !was_always_downloadable && self.bundled.entries.iter().any(includes_plugin)
    }
}

/// Describes how one version of the Pulumi CLI behaves. A CLI that is newer than the built-in data
/// is assumed to behave like the latest one in that data.
#[derive(Debug, Clone)]
pub struct CliBehaviors(Version);

impl CliBehaviors {
    pub fn for_cli(version: &Version) -> Self {
        Self(version.min(&CLI_VERSION_HISTORY.newest).clone())
    }

    pub fn has_behavior(&self, rule: CliBehavior) -> bool {
        rule.cli_version_range().contains(&self.0)
    }

    /// Whether the CLI can download this provider without being given a download URL.
    pub fn can_download_without_url(&self, name: &str) -> bool {
        KNOWN_PLUGINS.first_party.contains(name)
            || KNOWN_PLUGINS.pulumiverse_plugins.contains(name)
                && self.has_behavior(CliBehavior::KnowsPulumiverse)
            || KNOWN_PLUGINS.early_pulumiverse_plugins.contains(name)
                && self.has_behavior(CliBehavior::KnowsEarlyPulumiverse)
    }

    /// Whether this CLI version includes the plugin in its own installation and cannot download it.
    pub fn is_bundled_and_not_downloadable(&self, kind: Kind, name: &str) -> bool {
        let from = CLI_VERSION_HISTORY
            .runtimes
            .get(name)
            .and_then(|runtime| runtime.first_cli_downloading_language_host.as_ref());
        CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(kind, name)
            && from.is_none_or(|from| self.0.is_older_than_release(from))
    }

    /// Whether the CLI looks for this plugin in the directory of the `pulumi` executable.
    pub fn is_bundled_plugin(&self, kind: Kind, name: &str) -> bool {
        CLI_VERSION_HISTORY.bundled.entries.iter().any(|bundle| {
            bundle.kind == kind
                && bundle.cli_version_range.contains(&self.0)
                && bundle.names.iter().any(|bundled| bundled == name || bundled == "*")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_has_a_source() {
        let rules = CLI_VERSION_HISTORY
            .rules
            .values()
            .map(|span| span.source.as_deref().unwrap_or_default());
        let runtimes = CLI_VERSION_HISTORY.runtimes.values().map(|runtime| runtime.source.as_str());
        let lists = [
            &CLI_VERSION_HISTORY.bundled.source,
            &CLI_VERSION_HISTORY.project_file_keys.source,
            &CLI_VERSION_HISTORY.state_format.source,
            &CLI_VERSION_HISTORY.kubernetes_operator_cli_versions.source,
        ];
        for source in rules.chain(runtimes).chain(lists.map(String::as_str)) {
            assert!(source.starts_with("https://"), "{source:?}");
        }
    }

    #[test]
    fn every_rule_has_an_entry() {
        assert_eq!(CLI_VERSION_HISTORY.rules.len(), CliBehavior::LacksLegacyBackend as usize + 1);
    }

    #[test]
    fn a_rule_can_apply_to_a_single_version_before_its_range() {
        let has = |text: &str| {
            CliBehavior::WarnsAboutPluginOnPath.cli_version_range().contains(&text.parse().unwrap())
        };
        assert_eq!(["3.76.1", "3.77.0", "3.77.1", "3.78.0"].map(has), [false, true, false, true]);
    }

    #[test]
    fn a_development_build_has_the_rules_of_its_release() {
        let has = |text: &str| {
            CliBehaviors::for_cli(&text.parse().unwrap()).has_behavior(CliBehavior::PrefersStable)
        };
        assert!(has("3.96.0-dev.0") && has("9.0.0") && !has("3.95.0"));
    }
}
