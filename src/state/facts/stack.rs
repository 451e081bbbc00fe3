//! The data extracted from one state file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::graph::IdHash;
use super::health::StateHealth;
use super::references::{QualifiedStackName, StackOutputs, StackReference};
use super::unloadable::LoadError;
use crate::core::DeploymentTool;
use crate::core::Version;
use crate::core::redact::{self, RedactedText};
use crate::core::urn::{Urn, redact_urn};
use crate::input::facts::{ResourceFoundInHistory, StackBackendInfo};
use crate::upgrade::facts::ProviderRehearsalResult;

/// The index of a stack in the list of stacks being analysed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub usize);

/// Everything that is kept from a state after its file has been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackState {
    /// Where the state was read from, such as a file path.
    pub source: String,
    pub project: Option<String>,
    pub name: Option<String>,
    /// The `--stack` value that uniquely selects this stack. It comes from the user, from `pulumi
    /// stack ls` or from the path in a self-managed backend. It is `None` for an exported file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_name: Option<String>,
    /// Whether Pulumi or SST manages the stack. This is detected from where the state is stored, or
    /// else from the state's content.
    #[serde(rename = "front_end", skip_serializing_if = "DeploymentTool::is_pulumi")]
    pub deployment_tool: DeploymentTool,
    /// Whether the state is an export, as opposed to a checkpoint, which is the format that
    /// backends store.
    #[serde(skip)]
    pub is_export: bool,
    /// The state was fetched by running `pulumi`.
    #[serde(rename = "is_live", skip_serializing_if = "std::ops::Not::not")]
    pub is_exported_by_cli: bool,
    /// The state came from an archive, so `source` is not a path that a command can use.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_in_archive: bool,
    /// The version of the Pulumi CLI that wrote the state.
    pub written_by: Option<Version>,
    /// The manifest's timestamp, used to decide which of two copies of a state is newer.
    #[serde(skip)]
    pub written_at: Option<std::time::SystemTime>,
    /// The state's format version, from the top-level `version` field.
    #[serde(rename = "format")]
    pub format_version: u64,
    /// The state's top-level `features` list, which exists in format version 4 and later.
    pub features: BTreeSet<String>,
    /// For each state field that older CLI versions do not support, the number of resources that
    /// set the field.
    #[serde(rename = "fields")]
    pub version_dependent_field_counts: BTreeMap<String, usize>,
    #[serde(rename = "resources")]
    pub resource_count: usize,
    pub providers: Vec<StoredProvider>,
    /// The default providers that Pulumi adds when it loads the state, for custom resources that
    /// have no `provider` field.
    pub implied_providers: Vec<StoredProvider>,
    /// The number of components of each type, for packages that have a provider in this stack.
    #[serde(rename = "components", skip_serializing_if = "BTreeMap::is_empty")]
    pub component_counts_by_type: BTreeMap<String, usize>,
    #[serde(rename = "pending")]
    pub pending_operations: Vec<PendingOperation>,
    /// The integrity errors that make Pulumi reject the state.
    #[serde(rename = "faults")]
    pub integrity_errors: Vec<IntegrityError>,
    /// The fields that Pulumi cannot decode or load.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "unloadable")]
    pub load_errors: Vec<LoadError>,
    /// The resources that are or may be affected by each known bug or breaking change, keyed by the
    /// id of that bug or change.
    #[serde(rename = "answers")]
    pub affected_resources_by_query_id: BTreeMap<String, Vec<StateQueryMatch>>,
    pub backend: Option<StackBackendInfo>,
    /// The resources that are missing from the state but still in the backend's history, keyed by
    /// URN.
    #[serde(rename = "in_history", skip_serializing_if = "BTreeMap::is_empty")]
    pub missing_resources_found_in_history: BTreeMap<String, ResourceFoundInHistory>,
    /// The names of all stacks in the same backend, as `project/stack`, or as `stack` where the
    /// project is not known. `None` unless the whole backend was listed.
    #[serde(skip)]
    pub all_stacks_in_backend: Option<Arc<BTreeSet<String>>>,
    /// The Pulumi Cloud organization that owns the stack. A state records it only if Pulumi Cloud
    /// encrypts its secrets.
    #[serde(skip)]
    pub cloud_organization: Option<String>,
    /// The names and hashed values of the stack's outputs. `None` if the stack was loaded from a
    /// file written by `stackscan snapshot`, which does not save outputs.
    #[serde(skip)]
    pub outputs: Option<StackOutputs>,
    #[serde(rename = "references", skip_serializing_if = "Vec::is_empty")]
    pub stack_references: Vec<StackReference>,
    /// The stack's secrets provider is Azure Key Vault.
    pub uses_key_vault: bool,
    /// The data used to check the state for problems such as unencrypted credentials and pending
    /// deletes. `None` if the stack was loaded from a file written by an older version of
    /// `stackscan snapshot`, which did not save this data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<StateHealth>,
    /// The parts of the state that could not be checked.
    #[serde(rename = "gaps")]
    pub unchecked_state_parts: BTreeSet<UncheckedStatePart>,
    /// Resources that do not match the provider schemas given for this run. The `stackscan
    /// snapshot` command never saves them.
    #[serde(skip)]
    pub schema_mismatches: Vec<SchemaMismatch>,
    /// Whether the stack was loaded from a file written by `stackscan snapshot`. Such a file has no
    /// resource inputs to compare with a schema.
    #[serde(skip)]
    pub is_from_stackscan_snapshot: bool,
    /// The packages for which every resource was compared with the installed SDK of the version
    /// that the user is upgrading to.
    #[serde(skip)]
    pub packages_compared_with_target_sdk: BTreeSet<String>,
    /// The results of `--rehearse`, which asks each upgraded provider plugin to check and diff the
    /// stored resources. The results depend on this machine's plugins, so the `stackscan snapshot`
    /// command never saves them.
    #[serde(skip)]
    pub provider_upgrade_rehearsals: Vec<ProviderRehearsalResult>,
    /// The unredacted URN of each resource that is not marked `delete`, with a hash of the
    /// resource's `id` if it has one. Collected only for `stackscan diff`.
    #[serde(skip)]
    pub current_urns_and_id_hashes: Option<Vec<(String, Option<IdHash>)>>,
    /// All resources except providers, grouped by type and provider. They are collected only when
    /// the report lists resources.
    #[serde(skip)]
    pub resources_by_type_and_provider: Option<Vec<ResourcesOfTypeAndProvider>>,
}

/// The resources in a state that have the same type and provider.
#[derive(Debug, Clone, PartialEq)]
pub struct ResourcesOfTypeAndProvider {
    /// An index into [`StackState::all_providers`]. `None` for components, or if the provider is
    /// missing.
    pub provider_index: Option<usize>,
    pub type_token: String,
    pub urns: Vec<String>,
}

impl StackState {
    /// The name by which other stacks refer to this one. As in Pulumi, a name derived from the
    /// stack's location in its backend takes precedence over the name in its URNs.
    pub fn qualified_name(&self) -> Option<QualifiedStackName> {
        let name = QualifiedStackName::parse(self.full_name.as_ref().or(self.name.as_ref())?);
        Some(QualifiedStackName {
            organization: name.organization.or_else(|| self.cloud_organization.clone()),
            project: name.project.or_else(|| self.project.clone()),
            stack: name.stack,
        })
    }

    /// Whether the stack or project name in the state's URNs differs from the one in `full_name`, a
    /// stack name as passed to `--stack`. If so, updating the stack `full_name` with this state
    /// would delete and recreate every resource.
    pub fn has_urns_of_other_stack(&self, full_name: &str) -> bool {
        let mut parts = full_name.rsplit('/');
        let differs = |part: Option<&str>, name_in_urns: &Option<String>| {
            part.zip(name_in_urns.as_deref()).is_some_and(|(a, b)| a != b)
        };
        self.resource_count > 0
            && (differs(parts.next(), &self.name) || differs(parts.next(), &self.project))
    }

    pub fn all_providers(&self) -> impl Iterator<Item = &StoredProvider> {
        self.providers.iter().chain(&self.implied_providers)
    }

    pub fn providers_of_package<'a>(
        &'a self,
        package: &'a str,
    ) -> impl Iterator<Item = &'a StoredProvider> {
        self.all_providers().filter(move |provider| provider.package == package)
    }

    pub fn providers_by_package(&self) -> BTreeMap<&str, Vec<&StoredProvider>> {
        let mut packages = BTreeMap::<_, Vec<_>>::new();
        self.all_providers().for_each(|it| packages.entry(&*it.package).or_default().push(it));
        packages
    }

    pub fn component_count(&self, package: &str) -> usize {
        let prefix = format!("{package}:");
        let from_prefix = self.component_counts_by_type.range(prefix.clone()..);
        from_prefix
            .take_while(|(token, _)| token.starts_with(&prefix))
            .map(|(_, count)| count)
            .sum()
    }

    /// Whether the new version of this plugin or package was tested against the stored resources,
    /// with a conclusive result for every resource.
    pub fn was_upgrade_conclusively_rehearsed(&self, name: &str) -> bool {
        let mut rehearsals = self
            .provider_upgrade_rehearsals
            .iter()
            .filter(|it| it.package == name || it.plugin_name == name)
            .peekable();
        rehearsals.peek().is_some()
            && rehearsals.all(ProviderRehearsalResult::is_conclusive_for_all_resources)
    }

    /// Whether the given tool (Pulumi or SST) can load this state from its backend. SST cannot load
    /// a state in the export format, even though `sst state edit` can save a state in that format.
    pub fn can_be_loaded_by(&self, deployment_tool: DeploymentTool) -> bool {
        deployment_tool.is_pulumi() || !self.is_export
    }

    /// Whether the state was read from the stack's own checkpoint file in a backend.
    pub fn is_checkpoint_in_backend(&self) -> bool {
        self.backend.is_some() && !self.is_exported_by_cli
    }

    pub fn is_locked(&self) -> bool {
        self.backend.as_ref().is_some_and(|backend| backend.lock_count > 0)
    }

    /// Records an integrity error that applies to the whole file rather than to one resource.
    pub fn add_integrity_error(&mut self, kind: IntegrityErrorKind) {
        self.integrity_errors.push(IntegrityError {
            kind,
            urn: None,
            target: None,
            target_comes_later: false,
            detail: IntegrityErrorDetail::Plain,
            live_provider_id: None,
            missing_provider_id: None,
            lacks_safe_substitute_provider: false,
        });
    }

    /// Records that a resource's values are too large or too deeply nested to check.
    pub fn add_resource_with_unchecked_values(&mut self, urn: &str) {
        self.unchecked_state_parts
            .insert(UncheckedStatePart::ValuesTooLargeOrDeep { urn: redact_urn(urn) });
    }

    /// The name to show for the stack: `project/stack`, or else the stack name, or else `source`.
    pub fn display_name(&self) -> String {
        match (&self.project, &self.name) {
            (Some(project), Some(name)) => format!("{project}/{name}"),
            (None, Some(name)) => name.clone(),
            _ => self.source.clone(),
        }
    }
}

/// A part of a state that stackscan could not check. When serialized, as by `stackscan snapshot`,
/// the value is reduced to its `Display` text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum UncheckedStatePart {
    /// The plugins required by the deployment's `snippets` list, in which Pulumi stores resource
    /// definitions as code.
    SnippetPlugins,
    /// A stack reference that cannot be followed, because the name of the referenced stack is a
    /// secret.
    SecretStackReference,
    /// The values of this resource are too large or too deeply nested to check.
    ValuesTooLargeOrDeep { urn: String },
    /// The property values of some resources could not be checked. `--mask-names` uses this variant
    /// in place of `ValuesTooLargeOrDeep`, which contains a URN, and `Stored`, whose message from a
    /// snapshot file may contain one.
    ValuesOfUnnamedResources,
    /// The `Display` text of one of the other variants, read back from a file written by `stackscan
    /// snapshot`.
    Stored(String),
}

impl fmt::Display for UncheckedStatePart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SnippetPlugins => f.write_str(
                "The state contains resource definitions stored as code (`snippets`). The plugins \
                 that they require were not checked.",
            ),
            Self::SecretStackReference => f.write_str(
                "A stack reference was not checked, because the name of the stack that it reads is \
                 a secret.",
            ),
            Self::ValuesTooLargeOrDeep { urn } => {
                write!(f, "The values of {urn} are too large or too deeply nested to be checked.")
            }
            Self::ValuesOfUnnamedResources => {
                f.write_str("The property values of some resources could not be checked.")
            }
            Self::Stored(message) => f.write_str(message),
        }
    }
}

impl From<String> for UncheckedStatePart {
    fn from(message: String) -> Self {
        Self::Stored(message)
    }
}

impl From<UncheckedStatePart> for String {
    fn from(part: UncheckedStatePart) -> Self {
        part.to_string()
    }
}

/// A provider resource, and the plugin that it needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredProvider {
    pub urn: String,
    pub id: String,
    pub package: String,
    /// The version of the package. It differs from `plugin_version` only for a parameterized
    /// package.
    pub package_version: Option<Version>,
    /// The name of the plugin, or `None` for the provider that is built into the engine.
    #[serde(rename = "plugin")]
    pub plugin_name: Option<String>,
    pub plugin_version: Option<Version>,
    /// The plugin's download URL, with credentials removed.
    #[serde(default, deserialize_with = "redact::deserialize_and_redact_url")]
    pub download_url: Option<RedactedText>,
    /// Credentials were removed from `download_url`, so downloading from that URL may fail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub url_is_masked: bool,
    #[serde(rename = "parameterized")]
    pub is_parameterized: bool,
    /// Whether the provider has an `__internal` input. If so, the plugin's name and download URL
    /// are read from that input.
    #[serde(rename = "has_internal")]
    pub has_engine_internal_input: bool,
    /// Whether the provider's inputs are invalid, so that Pulumi cannot tell which plugin to load.
    /// An [`IntegrityError`] records the reason.
    #[serde(rename = "malformed")]
    pub has_malformed_inputs: bool,
    #[serde(rename = "resources")]
    pub resource_count: usize,
}

impl StoredProvider {
    /// Whether this provider input is added by the engine rather than configured by the user.
    pub fn is_input_added_by_engine(key: &str) -> bool {
        matches!(
            key,
            "version" | "pluginDownloadURL" | "pluginChecksums" | "__internal" | "__defaults"
        )
    }

    /// Whether the provider's name starts with `default`, which is how Pulumi detects a default
    /// provider. An explicit provider named `default-eu` therefore matches too.
    pub fn is_default(&self) -> bool {
        Urn::parse(&self.urn).is_none_or(|urn| urn.name.starts_with("default"))
    }

    /// The package version in the provider's inputs. If the inputs have none, the version in the
    /// provider's name, such as `default_5_27_0`.
    pub fn version_from_inputs_or_name(&self) -> Option<Version> {
        self.package_version.clone().or_else(|| Urn::parse(&self.urn)?.version_from_provider_name())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingOperation {
    pub urn: String,
    pub operation: String,
}

/// An integrity error that makes Pulumi reject the state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IntegrityError {
    pub kind: IntegrityErrorKind,
    /// The resource that has the error. `None` if the error applies to the whole file.
    pub urn: Option<String>,
    /// The URN that the resource refers to.
    pub target: Option<String>,
    /// The referenced resource is in the state, but comes after the resource that refers to it.
    pub target_comes_later: bool,
    #[serde(default)]
    #[serde(rename = "circumstance")]
    pub detail: IntegrityErrorDetail,
    /// If the error is a missing provider: the id of another provider in the state that has the
    /// same URN and is not marked `delete`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live_provider_id: Option<String>,
    /// If the error is a missing provider: the provider id that the resource refers to.
    #[serde(skip)]
    pub missing_provider_id: Option<String>,
    /// Whether it is unsafe for `stackscan repair` to move a missing provider's resources to a
    /// substitute, such as the package's default provider. The move is safe only if the substitute
    /// is known to use the region, account and project of each resource. Always false for other
    /// kinds of error.
    #[serde(default, rename = "is_located_elsewhere", skip_serializing_if = "std::ops::Not::not")]
    pub lacks_safe_substitute_provider: bool,
}

impl IntegrityError {
    /// The URN of the missing provider, parent or dependency. `None` if that resource is in the
    /// state but out of order.
    pub fn missing_target_urn(&self) -> Option<&str> {
        self.target.as_deref().filter(|_| !self.target_comes_later)
    }
}

/// Extra information about an integrity error. It determines which CLI versions reject the state,
/// or how to fix the error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntegrityErrorDetail {
    /// There is no extra information.
    #[default]
    Plain,
    /// The invalid reference is in the resource's `propertyDependencies` or `deletedWith`.
    PropertyDependencyOrDeletedWith,
    ReplaceWith,
    PendingReplacement,
    /// Two entries with the same URN have different ids, locations or providers, so they may be two
    /// different cloud objects.
    #[serde(rename = "another_id")]
    MayBeDifferentCloudObjects,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntegrityErrorKind {
    UnknownProvider,
    UnknownParent,
    UnknownDependency,
    DuplicateUrn,
    /// A live entry comes after an entry that has the same URN and is marked `delete`. Only older
    /// CLI versions reject this order.
    LiveAfterDeleted,
    NoUrnOrType,
    IdOnComponent,
    BadProviderUrn,
    BadProviderReference,
    BadProviderInputs,
    /// A custom resource has no id. Pulumi's integrity check accepts the resource, but the engine
    /// can fail on it.
    CustomWithoutId,
    /// `manifest.magic` is not the hash of `manifest.version`.
    WrongMagic,
    UnversionedExport,
    /// An entry in the deployment's `snippets` list has no `uuid`, or has the same `uuid` as
    /// another entry.
    BadSnippet,
    /// The parent types in the URN do not match the resource's parent. Pulumi accepts such a state.
    /// The mismatch is recorded because `pulumi state repair` would rename the resource.
    UrnOfAnotherParent,
    /// The references between resources form a cycle, so no order of the resources is valid.
    Cycle,
}

/// A resource that matches, or may match, a query for a known bug or a breaking change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateQueryMatch {
    pub urn: String,
    /// The index of the resource's provider in the stack's providers. If the resource is itself a
    /// provider, this is its own index.
    #[serde(rename = "provider")]
    pub provider_index: Option<usize>,
    pub certainty: QueryMatchCertainty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueryMatchCertainty {
    /// The resource is affected only if it lists a particular input in `ignoreChanges`; all other
    /// conditions are met. The state cannot confirm this, because older CLIs do not record
    /// `ignoreChanges`.
    #[serde(rename = "if_ignored")]
    DependsOnUnrecordedIgnoreChanges,
    /// The state does not show whether the resource matches, for example because a value is
    /// encrypted.
    #[serde(rename = "hidden")]
    UnknownFromState,
    Yes,
}

/// A stored resource that does not match the target version's schema.
#[derive(Debug, Clone, PartialEq)]
pub struct SchemaMismatch {
    pub package: String,
    pub urn: String,
    pub type_token: String,
    pub kind: SchemaMismatchKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SchemaMismatchKind {
    TypeRemoved,
    TypeRenamed { to: String },
    TypeDeprecated,
    InputMismatch { property: String, problem: InputMismatchKind, is_in_ignore_changes: bool },
}

impl SchemaMismatchKind {
    pub fn is_deprecation(&self) -> bool {
        matches!(
            self,
            Self::TypeDeprecated
                | Self::InputMismatch { problem: InputMismatchKind::Deprecated, .. }
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub enum InputMismatchKind {
    Removed,
    RequiredButMissing,
    Deprecated,
    WrongValueShape { actual: ValueShape, expected: ValueShape },
}

/// The broad type of a property value. Providers convert between scalar types, such as a string and
/// a number, but not between these broad types.
#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub enum ValueShape {
    Scalar,
    List,
    Object,
    Asset,
}

impl fmt::Display for ValueShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "a scalar",
            Self::List => "a list",
            Self::Object => "an object",
            Self::Asset => "an asset",
        })
    }
}
