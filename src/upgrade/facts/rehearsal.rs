//! The results of asking a running plugin to check and diff a stack's stored resources. If a
//! plugin's message quotes a value from the state, that value is redacted.

use crate::core::redact::RedactedText;
use crate::core::{MachinePath, Version};

/// The two plugin versions that check one provider's resources: the old version, which is pinned in
/// the state, and the new version to upgrade to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OldAndNewPlugins {
    pub new_plugin_executable: Result<MachinePath, RehearsalSkipReason>,
    pub old_plugin: OldPluginAvailability,
    pub package: String,
    pub plugin_name: String,
    pub target_version: Option<Version>,
    pub pinned_version: Option<Version>,
    /// Whether to also compare the stored inputs with the plugins' schemas.
    pub should_find_schema_mismatches: bool,
}

/// The plugin version that the state uses before the upgrade. Its responses are compared with the
/// responses of the new version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum OldPluginAvailability {
    /// No upgrade is being checked, so there is no older version to compare with.
    NotUpgrading,
    /// The provider is already at the version to upgrade to.
    SameAsNewPlugin,
    NotInstalled,
    InstalledAtPath(MachinePath),
}

/// The result of running a plugin's `Check` and `Diff` on the resources of one provider in one
/// stack (`--rehearse`).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProviderRehearsalResult {
    pub package: String,
    pub plugin_name: String,
    /// The version of the plugin that checks the resources. The version is set even if the plugin
    /// could not be run.
    pub tested_version: Option<Version>,
    /// The plugin version pinned in the state. `None` if `--rehearse` is not checking an upgrade of
    /// this provider.
    pub pinned_version: Option<Version>,
    /// The updates, replacements and failures that the plugin reported for the resources and for
    /// the provider's configuration.
    pub changes_reported_by_plugin: Vec<PluginReportedChange>,
    pub skipped_resources: Vec<SkippedResources>,
    unchanged_count: usize,
    changed_resource_count: usize,
    /// The URN of each resource with an inconclusive result, and the reason.
    inconclusive_resources: Vec<(String, InconclusiveReason)>,
}

/// Whether one resource would change, judging by all of the plugins' `Check` and `Diff` responses
/// for that resource.
#[derive(Debug, Clone, PartialEq)]
pub enum ResourceRehearsalResult {
    Unchanged,
    /// The resource would change. An empty list of changes means that the resource is replaced only
    /// because its provider is replaced.
    Changed(Vec<PluginReportedChange>),
    Inconclusive(InconclusiveReason, Vec<PluginReportedChange>),
}

/// Why the result of running a plugin offline with `--rehearse` may differ from the result of a
/// real `pulumi preview`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InconclusiveReason {
    /// The plugin got a placeholder instead of a secret.
    SecretUnavailable,
    /// The resource refers to a file, and the plugin either could not read that file or was sent a
    /// placeholder in its place.
    FileUnavailable,
    /// The plugin ran without a provider setting that a real preview might have, such as a
    /// credential that stackscan withheld or a setting that normally comes from an environment
    /// variable.
    ProviderSettingUnavailable,
    /// The old and the new plugin version fail in the same way, so the effect of the upgrade is
    /// unknown.
    FailsInBothVersions,
    /// The upgrade updates an output of this resource, and another resource uses that output as an
    /// input. Only a real update returns the output's new value, so it is unknown whether the other
    /// resource would be replaced.
    MayReplaceDependents,
}

impl InconclusiveReason {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::SecretUnavailable => {
                "The rehearsal used a placeholder instead of a secret, which may have affected the \
                 result."
            }
            Self::FileUnavailable => {
                "The program's files were not available to `--rehearse`, which may have affected \
                 the result."
            }
            Self::ProviderSettingUnavailable => {
                "A provider setting or credential was not available to `--rehearse`, which may \
                 have affected the result."
            }
            Self::FailsInBothVersions => {
                "The plugin version pinned in the state fails in the same way as the new version, \
                 so the effect of the upgrade is unknown."
            }
            Self::MayReplaceDependents => {
                "The upgrade updates a property that another resource uses as an input, so the \
                 dependent resource may be replaced."
            }
        }
    }

    /// Tells the user how to get a conclusive result.
    pub fn suggested_fix(self) -> &'static str {
        match self {
            Self::SecretUnavailable => {
                "Run `--rehearse` again with `--with-secrets`, and use either `--stack` or an \
                 export made with `--show-secrets`."
            }
            _ => "Run `pulumi preview` with the new provider version.",
        }
    }
}

impl ProviderRehearsalResult {
    pub fn with_plugin_names_and_versions(self, plugins: &OldAndNewPlugins) -> Self {
        Self {
            package: plugins.package.clone(),
            plugin_name: plugins.plugin_name.clone(),
            tested_version: plugins.target_version.clone(),
            pinned_version: plugins.pinned_version.clone(),
            ..self
        }
    }

    /// Records the result for one resource, and counts the resource as unchanged, changed or
    /// inconclusive.
    pub fn record_result_for_resource(&mut self, urn: String, result: ResourceRehearsalResult) {
        match result {
            ResourceRehearsalResult::Unchanged => self.unchanged_count += 1,
            ResourceRehearsalResult::Changed(changes) => {
                self.changed_resource_count += 1;
                self.changes_reported_by_plugin.extend(changes);
            }
            ResourceRehearsalResult::Inconclusive(uncertainty, changes) => {
                self.inconclusive_resources.push((urn, uncertainty));
                self.changes_reported_by_plugin.extend(changes);
            }
        }
    }

    pub fn checked_resource_count(&self) -> usize {
        self.unchanged_count + self.changed_resource_count + self.inconclusive_resources.len()
    }

    pub fn unchanged_resource_count(&self) -> usize {
        self.unchanged_count
    }

    pub fn resources_with_inconclusive_result(&self) -> &[(String, InconclusiveReason)] {
        &self.inconclusive_resources
    }

    pub fn is_conclusive_for_all_resources(&self) -> bool {
        self.skipped_resources.is_empty() && self.inconclusive_resources.is_empty()
    }

    pub fn skipped_count(&self) -> usize {
        self.skipped_resources.iter().map(|it| it.count).sum()
    }

    pub fn record_skipped_resource(&mut self, urn: String, reason: &RehearsalSkipReason) {
        match self.skipped_resources.iter_mut().find(|it| it.reason == *reason) {
            Some(skipped) => {
                skipped.count += 1;
                skipped.urns.push(urn);
            }
            None => self.skipped_resources.push(SkippedResources {
                reason: reason.clone(),
                count: 1,
                urns: vec![urn],
            }),
        }
    }
}

/// A change or failure that a plugin reported for a resource or for a provider's configuration.
#[derive(Debug, Clone, PartialEq)]
pub struct PluginReportedChange {
    pub urn: String,
    pub response: PluginResponse,
    pub old_plugin_comparison: OldPluginComparison,
    /// Why a real `pulumi preview` might not report this change. `None` if a preview would report
    /// it too.
    pub inconclusive_reason: Option<InconclusiveReason>,
    /// Whether the resource has the `ignoreChanges` option. For an ignored input, the Pulumi engine
    /// passes the stored value to the plugin's `Check` method, so a `Check` failure may come from
    /// the state instead of the program.
    pub has_ignore_changes_option: bool,
}

/// A problem or change that a plugin reported, such as a rejected input or a replacement.
#[derive(Debug, Clone, PartialEq)]
pub struct PluginResponse {
    pub kind: PluginResponseKind,
    /// The top-level property that the change or failure is about, if the plugin specifies one.
    pub affected_property: Option<String>,
    pub plugin_message: Option<RedactedText>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PluginResponseKind {
    /// The plugin fails or crashes in `CheckConfig`, `DiffConfig` or `Configure`.
    ConfigurationFailed,
    CrashesInDiff,
    CrashesInCheck,
    DiffFailed,
    UnknownType,
    ReplacesResource,
    RejectsInput,
    UpdatesInPlace,
    /// The resource is tainted, so the Pulumi engine replaces it without calling `Diff`.
    ReplacedBecauseTainted,
    /// The resource takes inputs from a replaced resource, or is replaced together with that
    /// resource.
    DependsOnReplacedResource,
}

impl PluginResponseKind {
    /// Whether this response would make `pulumi preview` fail.
    pub fn is_failure(self) -> bool {
        !matches!(
            self,
            Self::ReplacesResource
                | Self::UpdatesInPlace
                | Self::ReplacedBecauseTainted
                | Self::DependsOnReplacedResource
        )
    }
}

impl PluginResponse {
    pub fn new(kind: PluginResponseKind) -> Self {
        Self { kind, affected_property: None, plugin_message: None }
    }

    /// Whether both responses have the same kind and property. The message is ignored, because two
    /// plugin versions rarely use the same wording.
    pub fn has_same_kind_and_property(&self, other: &Self) -> bool {
        (self.kind, &self.affected_property) == (other.kind, &other.affected_property)
    }
}

/// Whether the old plugin version (the one pinned in the state) gave the same `Check` or `Diff`
/// response for a resource as the version to upgrade to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OldPluginComparison {
    /// No upgrade is being checked, so there is only one version.
    NotUpgrading,
    /// The plugin version pinned in the state is not installed, or did not respond.
    Unavailable,
    SameResponse,
    DifferentResponse,
}

/// A group of resources that `--rehearse` skipped, all for the same reason.
#[derive(Debug, Clone, PartialEq)]
pub struct SkippedResources {
    pub reason: RehearsalSkipReason,
    pub count: usize,
    /// The URNs of the skipped resources. Empty if the stack's resources could not be read.
    pub urns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum RehearsalSkipReason {
    NotInstalled,
    /// The plugin has no executable. It is either a script that a language host runs, or an already
    /// running process that Pulumi attaches to.
    NoExecutable,
    /// The package is parameterized, and the parameter stored in the state is not valid for the
    /// version to upgrade to.
    ParameterizedForOldVersion,
    /// The stack comes from a stackscan snapshot, which does not contain the resources' values.
    SnapshotHasNoPropertyValues,
    /// The state could not be read again, or changed after the first read. Sending resources to a
    /// plugin requires another read, because the first read discards their values.
    StateRereadFailed,
    /// The resource's JSON is too large to load.
    ResourceTooLarge,
    StartFailed(RedactedText),
    ConfigureFailed {
        plugin_message: RedactedText,
        /// Whether the cause may be that stackscan did not give the plugin any credentials.
        may_be_missing_credentials: bool,
    },
    /// The plugin requires a Pulumi CLI version in this range, and the current CLI is outside it.
    UnsupportedCliVersion(String),
    NeedsCloudAccess,
    NoResponse,
    /// The plugin hung or crashed on too many resources of the same type.
    TooManyFailures,
}
