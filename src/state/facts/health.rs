//! The data that the state health checks use. It contains URNs, keys and counts, but never a
//! property value or a resource id.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::graph::IdHash;
use crate::core::MachinePath;
use crate::core::urn::{ResourceTypeAndNameHash, redact_urn};

/// The maximum number of URNs or property keys stored in any one list in [`StateHealth`]. URNs
/// beyond this limit are counted but not listed.
pub const MAX_LISTED_ITEMS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StateHealth {
    #[serde(skip_serializing_if = "is_default")]
    pub settings: Vec<StoredProviderSetting>,
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: SecretsSummary,
    #[serde(rename = "deletes", skip_serializing_if = "is_default")]
    pub pending_deletes: PendingDeletes,
    /// Resources that have `initErrors`.
    #[serde(skip_serializing_if = "is_default")]
    pub init_failed: UrnList,
    /// Cloud objects that more than one live resource manages.
    #[serde(rename = "shared", skip_serializing_if = "is_default")]
    pub shared_cloud_objects: CloudObjectsWithMultipleOwners,
    /// Resources that belong to another stack or project, and extra root resources.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "strays")]
    pub resources_foreign_to_stack: ResourcesForeignToStack,
    /// A breakdown of what takes up space in the state. It is computed only for large states.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "weight")]
    pub state_size: Option<StateSize>,
    /// Dynamic resources, grouped by the modules that their serialized provider code requires.
    #[serde(rename = "dynamic", skip_serializing_if = "is_default")]
    pub dynamic_resources_by_modules: Vec<DynamicResourceGroup>,
    /// The number of dynamic resources whose provider code could not be read, because it is
    /// encrypted or is a Python pickle.
    #[serde(rename = "unread_code", skip_serializing_if = "is_default")]
    pub unreadable_dynamic_resource_count: usize,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A count of resources, with the URNs of the first [`MAX_LISTED_ITEMS`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UrnList {
    pub count: usize,
    pub listed: Vec<String>,
    /// A hash of the type and name of each resource that did not fit in `listed`. `stackscan diff`
    /// uses these hashes to detect resources that have a problem in the newer state but did not
    /// have it in the older one.
    #[serde(skip)]
    pub keys_of_omitted_resources: Vec<ResourceTypeAndNameHash>,
}

impl UrnList {
    pub fn add(&mut self, urn: &str) {
        self.count += 1;
        if self.listed.len() < MAX_LISTED_ITEMS {
            self.listed.push(redact_urn(urn));
        } else {
            self.keys_of_omitted_resources.push(ResourceTypeAndNameHash::from_urn(urn));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

/// A key in a provider's stored configuration whose value may cause a problem, such as a token that
/// expires or a credential that is not encrypted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StoredProviderSetting {
    /// The provider that has this setting, as an index into `StackState::providers`.
    #[serde(rename = "provider")]
    pub provider_index: usize,
    pub kind: ProviderSettingRisk,
    pub key: String,
    /// Whether the setting is nested inside the value of `key`, such as the token in a kubeconfig.
    #[serde(rename = "is_nested")]
    pub is_nested_under_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderSettingRisk {
    /// A token that expires soon, such as a session token.
    ShortLived,
    /// A value that works only with its session token, such as a temporary AWS access key.
    #[serde(rename = "of_session")]
    TiedToSessionToken,
    /// A credential that is stored unencrypted.
    #[serde(rename = "in_clear")]
    UnencryptedCredential,
    /// A setting that works only on one machine: a profile name, an absolute path or a loopback
    /// address.
    #[serde(rename = "of_one_machine")]
    MachineSpecific,
    /// An encrypted document, such as a kubeconfig, that may contain a short-lived token.
    #[serde(rename = "sealed")]
    EncryptedDocumentMayHoldToken,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretsSummary {
    pub manager: SecretsManager,
    pub has_ciphertext: bool,
    /// The entries that contain a decrypted (`plaintext`) secret.
    #[serde(rename = "decrypted", skip_serializing_if = "is_default")]
    pub entries_with_plaintext_secrets: UrnList,
    /// The property paths of the decrypted secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub decrypted_keys: BTreeSet<String>,
    /// A hash of the passphrase's salt. The salt itself is never stored or shown.
    #[serde(skip)]
    pub salt_hash: Option<IdHash>,
    /// A hash of the URL of the key that encrypts the secrets, such as `awskms://alias/pulumi`.
    #[serde(skip)]
    pub key_url_hash: Option<IdHash>,
    #[serde(skip_serializing_if = "is_default")]
    pub salt_check: PassphraseSaltComparison,
    /// The path of the `Pulumi.STACK.yaml` whose salt differs from the salt in the state.
    #[serde(skip)]
    pub settings_file_with_conflicting_salt: Option<MachinePath>,
}

/// The result of comparing the passphrase salt in `Pulumi.STACK.yaml` with the salt in the state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PassphraseSaltComparison {
    /// The salts are equal, or one of them is missing.
    #[default]
    NoConflict,
    Differs,
    /// `Pulumi.STACK.yaml` could not be read.
    Unreadable,
}

/// The secrets manager that the state's `secrets_providers` specifies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretsManager {
    #[default]
    Absent,
    /// `secrets_providers` has the wrong JSON type. The error is recorded in
    /// `StackState::load_errors`.
    #[serde(rename = "mistyped")]
    ConfigHasWrongJsonType,
    /// `secrets_providers.type` is not a type that Pulumi supports.
    Unknown,
    /// The `b64` secrets provider, which is meant for tests and does not encrypt.
    #[serde(rename = "for_tests")]
    UnencryptedForTests,
    /// A required field of `secrets_providers.state` is missing or malformed. The string is the
    /// field's name.
    #[serde(rename = "lacks")]
    ConfigLacksRequiredField(String),
    /// Pulumi Cloud manages the key that encrypts the stack's secrets.
    Service,
    /// The user supplies the key, as a passphrase or through a key management service.
    #[serde(rename = "own_key")]
    UserSuppliedKey,
}

/// The resources that Pulumi still has to delete or replace.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingDeletes {
    /// Every entry marked `delete`.
    pub old_copies: UrnList,
    /// The entries marked `delete` that refer to the same cloud object as a live entry.
    #[serde(rename = "of_live_objects")]
    pub old_copies_still_in_use: UrnList,
    /// The entries marked `delete` that may refer to the same cloud object as a resource that is
    /// still in use. The two have the same type and id, but differ in their provider or in where
    /// they are in the cloud, such as the region.
    #[serde(rename = "of_like_objects")]
    pub old_copies_possibly_in_use: UrnList,
    /// Entries marked `pendingReplacement`.
    #[serde(rename = "unreplaced")]
    pub pending_replacements: UrnList,
}

/// Cloud objects that are each managed by more than one live resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudObjectsWithMultipleOwners {
    pub count: usize,
    /// For each shared cloud object, the URNs of the resources that manage it. Only the first few
    /// objects are included.
    #[serde(rename = "owners")]
    pub owner_urns_per_cloud_object: Vec<UrnList>,
}

/// Resources that the stack's program cannot have created, because they belong to another stack or
/// project or are extra root resources.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourcesForeignToStack {
    pub of_other_stacks: UrnList,
    pub of_other_projects: UrnList,
    /// Root stack resources other than the stack's own.
    #[serde(rename = "further_roots")]
    pub extra_root_resources: UrnList,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StateSize {
    /// The uncompressed size of the state.
    pub bytes: u64,
    /// The resource types that take the most space, largest first.
    #[serde(rename = "types")]
    pub largest_types: Vec<ResourceTypeSize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceTypeSize {
    pub type_token: String,
    #[serde(rename = "entries")]
    pub entry_count: usize,
    pub bytes: u64,
    /// The properties that take the most space, largest first, estimated from a sample of entries.
    #[serde(rename = "properties")]
    pub largest_properties: Vec<String>,
}

/// A group of dynamic resources whose serialized provider code requires the same set of modules.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DynamicResourceGroup {
    pub resources: UrnList,
    /// The modules that the provider code passes to `require`. The names come from the user's code,
    /// so they are never serialized or shown.
    #[serde(skip)]
    pub required_modules: BTreeSet<String>,
    /// The required modules that are not installed. `None` until the project's packages are
    /// checked.
    #[serde(rename = "absent")]
    pub missing_modules: Option<BTreeSet<MissingModule>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissingModule {
    /// The module belongs to the npm package with this name.
    #[serde(rename = "of_package")]
    InNpmPackage(String),
    /// The module is a local file.
    File,
}

/// A check whose data in [`StateHealth`] is missing from the files that older versions of
/// `stackscan snapshot` wrote. If a snapshot file does not list the check's id, the report says
/// that the check was not run.
pub struct CheckAbsentFromOldSnapshots {
    pub check_id: &'static str,
    /// The name of the field that holds the data for this check. The field is in [`StateHealth`] or
    /// in a struct inside it.
    #[cfg_attr(not(test), expect(dead_code, reason = "only a test reads this field"))]
    state_health_field_name: &'static str,
    /// The text for the report's "Not checked" section, if a snapshot was written by a stackscan
    /// version that did not have this check.
    pub not_checked_text: &'static str,
}

pub const CHECKS_ABSENT_FROM_OLD_SNAPSHOTS: [CheckAbsentFromOldSnapshots; 2] = [
    CheckAbsentFromOldSnapshots {
        check_id: "health/stack-salt",
        state_health_field_name: "salt_check",
        not_checked_text: "Whether the salt in each `Pulumi.STACK.yaml` matches the state",
    },
    CheckAbsentFromOldSnapshots {
        check_id: "health/sdk-secrets",
        state_health_field_name: "settings",
        not_checked_text: "Provider settings that only the provider's SDK marks as secret",
    },
];

impl StateHealth {
    /// Iterates over every URN in the health data, so that `--mask-names` can mask them. The
    /// structs are destructured without `..`, so a new field causes a compile error here.
    pub fn urns_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self {
            settings: _,
            secrets,
            pending_deletes,
            init_failed,
            shared_cloud_objects,
            resources_foreign_to_stack,
            state_size: _,
            dynamic_resources_by_modules: dynamic,
            unreadable_dynamic_resource_count: _,
        } = self;
        let SecretsSummary {
            manager: _,
            has_ciphertext: _,
            entries_with_plaintext_secrets: decrypted,
            decrypted_keys: _,
            salt_hash: _,
            key_url_hash: _,
            salt_check: _,
            settings_file_with_conflicting_salt: _,
        } = secrets;
        let PendingDeletes {
            old_copies,
            old_copies_still_in_use,
            old_copies_possibly_in_use,
            pending_replacements,
        } = pending_deletes;
        let CloudObjectsWithMultipleOwners { count: _, owner_urns_per_cloud_object: owners } =
            shared_cloud_objects;
        let ResourcesForeignToStack { of_other_stacks, of_other_projects, extra_root_resources } =
            resources_foreign_to_stack;
        let dynamic_urns = dynamic.iter_mut().map(
            |DynamicResourceGroup { resources, required_modules: _, missing_modules: _ }| resources,
        );
        [
            old_copies,
            old_copies_still_in_use,
            old_copies_possibly_in_use,
            pending_replacements,
            decrypted,
            init_failed,
        ]
        .into_iter()
        .chain([of_other_stacks, of_other_projects, extra_root_resources])
        .chain(owners)
        .chain(dynamic_urns)
        .flat_map(|UrnList { count: _, listed, keys_of_omitted_resources: _ }| listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fields that need no entry in `CHECKS_ABSENT_FROM_OLD_SNAPSHOTS`, because they are either
    /// in every stackscan snapshot or never serialized. Never add a new serialized field to this
    /// list.
    const FIELDS_WITHOUT_NEWER_CHECK: &str = "secrets manager has_ciphertext \
        entries_with_plaintext_secrets count listed keys_of_omitted_resources decrypted_keys \
        salt_hash key_url_hash settings_file_with_conflicting_salt pending_deletes old_copies \
        old_copies_still_in_use old_copies_possibly_in_use pending_replacements init_failed \
        shared_cloud_objects owner_urns_per_cloud_object resources_foreign_to_stack \
        of_other_stacks of_other_projects extra_root_resources state_size \
        dynamic_resources_by_modules unreadable_dynamic_resource_count";

    #[test]
    fn every_new_field_is_listed_in_newer_health_checks() {
        let fields = format!("{:#?}", StateHealth::default());
        for (field, _) in fields.lines().filter_map(|line| line.trim().split_once(':')) {
            let is_old = FIELDS_WITHOUT_NEWER_CHECK.split(' ').any(|it| it == field);
            assert!(
                is_old
                    || CHECKS_ABSENT_FROM_OLD_SNAPSHOTS
                        .iter()
                        .any(|it| it.state_health_field_name == field),
                "{field}"
            );
        }
    }
}
