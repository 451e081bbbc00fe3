//! Built-in data used to check a state for problems. The data says what kind of value each provider
//! setting holds (such as a credential or a path), which resource ids do not identify a cloud
//! object, and which modules are built into Node.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::core::knowledge::embedded::{self, ListWithSourceUrl};
use crate::core::redact::CREDENTIAL_NAMES;
use crate::core::text::matches_wildcards;
use crate::state::facts::graph::IdHash;

pub static PROVIDER_SETTING_RULES: LazyLock<ProviderSettingRules> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/settings.toml")));
pub static RESOURCE_ID_RULES: LazyLock<ResourceIdUniquenessRules> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/ids.toml")));
/// Data extracted from provider SDKs, one row per package. The file's header describes the columns.
const PROVIDER_SDK_DATA_TSV: &str = include_str!("data/providers.tsv");
static NODE_BUILT_IN_MODULES: LazyLock<ListWithSourceUrl<String>> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/node_modules.toml")));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderSettingRules {
    /// Placeholder values, such as `dummy`, that are not real credentials.
    #[serde(rename = "stand_ins")]
    pub placeholder_values: Vec<String>,
    #[serde(rename = "short_lived_prefixes")]
    pub short_lived_token_prefixes: ListWithSourceUrl<String>,
    /// Inputs that providers add to a resource, and that programs do not set.
    #[serde(rename = "added_inputs")]
    pub inputs_added_by_providers: ListWithSourceUrl<String>,
    #[serde(rename = "keys")]
    rules: Vec<SettingClassificationRule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the tests read the source and the example"))]
struct SettingClassificationRule {
    /// What kind of value the matching settings contain, such as a credential or a path.
    #[serde(rename = "are")]
    value_kind: SettingValueKind,
    /// The packages that this rule applies to. Empty means all packages.
    #[serde(default)]
    packages: Vec<String>,
    /// The rule matches a key that ends with one of these suffixes. Keys are converted to snake
    /// case and only whole words match, so `token` matches `sessionToken` but not `mytoken`.
    #[serde(rename = "endings")]
    key_suffixes: Vec<String>,
    source: String,
    example: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SettingValueKind {
    /// A map of labels, which contains no credentials regardless of its key names.
    Labels,
    ShortLived,
    /// An identifier, such as an AWS access key id, that is temporary if the provider also has a
    /// session token.
    SessionId,
    /// A secret, such as an AWS secret key, that is temporary if the provider also has a session
    /// token.
    SessionSecret,
    Credential,
    /// A credential, or the path of a credentials file.
    CredentialOrPath,
    /// A JSON or YAML document that may contain credentials, such as a kubeconfig, or the path of
    /// such a document.
    Document,
    Profile,
    Path,
    Address,
}

impl ProviderSettingRules {
    /// Classifies a provider setting by the first rule that matches its key. If no rule matches,
    /// the setting is a credential if it has a typical credential name or the provider marks it
    /// secret.
    ///
    /// A key that ends in `Id` is not a credential even if it is marked secret, because the azure
    /// provider marks keys such as `tenantId` as secret.
    pub fn classify_setting(&self, package: &str, key: &str) -> Option<SettingValueKind> {
        let snake_case_key = to_snake_case(key);
        let ends_with_words = |ending: &str| {
            snake_case_key
                .strip_suffix(ending)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
        };
        let applies = |rule: &&SettingClassificationRule| {
            rule.packages.is_empty() || rule.packages.iter().any(|it| it == package)
        };
        let mut rules = self.rules.iter().filter(applies);
        let is_secret = || {
            let is_id = snake_case_key.ends_with("_id") || snake_case_key.ends_with("_ids");
            !is_id
                && provider_sdk_data_entries(package, ProviderTableColumn::SecretSettings)
                    .any(|it| it == key)
        };
        let matching_rule =
            rules.find(|rule| rule.key_suffixes.iter().any(|it| ends_with_words(it)));
        matching_rule.map(|rule| rule.value_kind).or_else(|| {
            (CREDENTIAL_NAMES.into_iter().any(ends_with_words) || is_secret())
                .then_some(SettingValueKind::Credential)
        })
    }

    /// Whether the whole key is a common name for a credential.
    pub fn is_credential_name(&self, key: &str) -> bool {
        let snake_case_key = to_snake_case(key);
        let is_credential_rule = |rule: &&SettingClassificationRule| {
            matches!(
                rule.value_kind,
                SettingValueKind::Credential
                    | SettingValueKind::CredentialOrPath
                    | SettingValueKind::ShortLived
            )
        };
        CREDENTIAL_NAMES.contains(&&*snake_case_key)
            || self
                .rules
                .iter()
                .filter(is_credential_rule)
                .any(|rule| rule.key_suffixes.contains(&snake_case_key))
    }
}

/// Converts a key to snake case: `clientKey`, `client-key` and `CLIENT_KEY` become `client_key`.
pub fn to_snake_case(key: &str) -> String {
    let mut snake_case = String::with_capacity(key.len() + 4);
    let mut follows_lower = false;
    for c in key.chars() {
        if follows_lower && c.is_ascii_uppercase() {
            snake_case.push('_');
        }
        follows_lower = c.is_ascii_lowercase() || c.is_ascii_digit();
        snake_case.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    }
    snake_case
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResourceIdUniquenessRules {
    /// Placeholder ids that providers use when a resource has no real id.
    #[serde(rename = "constants")]
    placeholder_ids: ListWithSourceUrl<String>,
    #[serde(rename = "no_object")]
    types_without_cloud_object: Vec<TypesWithoutCloudObject>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the tests read the source and the example"))]
struct TypesWithoutCloudObject {
    types: Vec<String>,
    source: String,
    example: String,
}

impl ResourceIdUniquenessRules {
    pub fn is_placeholder_id(&self, id: Option<IdHash>) -> bool {
        self.placeholder_ids.entries.iter().any(|it| Some(IdHash::new(it)) == id)
    }

    /// Whether the id of a resource of this type identifies a cloud object that the resource
    /// manages. This is false for types such as `random:*`, whose id is only a generated value.
    pub fn id_identifies_cloud_object(&self, type_token: &str) -> bool {
        let mut patterns = self.types_without_cloud_object.iter().flat_map(|entry| &entry.types);
        !patterns.any(|pattern| matches_wildcards(pattern, type_token))
    }
}

/// Returns true if resources of this type cannot be imported by id. The id of such a resource may
/// not be unique, so equal ids do not prove that two resources are the same cloud object. For
/// example, the notifications of two scaling groups both use their topic's id.
pub fn is_unimportable_type(type_token: &str) -> bool {
    let (package, module_and_name) = type_token.split_once(':').unwrap_or_default();
    provider_sdk_data_entries(package, ProviderTableColumn::UnimportableTypes)
        .any(|it| it == module_and_name)
}

enum ProviderTableColumn {
    SecretSettings = 2,
    UnimportableTypes = 3,
}

fn provider_sdk_data_entries(
    package: &str,
    column: ProviderTableColumn,
) -> impl Iterator<Item = &'static str> {
    static SDK_DATA_ROWS_BY_PACKAGE: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let rows = PROVIDER_SDK_DATA_TSV.lines().map(|row| row.split('\t').collect::<Vec<_>>());
        rows.map(|row| (row[0], row)).collect()
    });
    let cell = SDK_DATA_ROWS_BY_PACKAGE.get(package).and_then(|row| row.get(column as usize));
    cell.into_iter().flat_map(|cell| cell.split_whitespace())
}

pub fn is_built_into_node(module: &str) -> bool {
    module.starts_with("node:")
        || module.starts_with("bun:")
        || NODE_BUILT_IN_MODULES.contains(module.split('/').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_key_matches_its_own_rule() {
        for rule in &PROVIDER_SETTING_RULES.rules {
            let package = rule.packages.first().map_or("acme", String::as_str);
            assert_eq!(
                PROVIDER_SETTING_RULES.classify_setting(package, &rule.example),
                Some(rule.value_kind),
                "{rule:?}"
            );
            assert!(rule.source.starts_with("https://"));
        }
    }

    #[test]
    fn a_key_is_matched_by_whole_words_and_by_package() {
        assert_eq!(
            PROVIDER_SETTING_RULES.classify_setting("aws", "token"),
            Some(SettingValueKind::ShortLived)
        );
        assert_eq!(
            PROVIDER_SETTING_RULES.classify_setting("github", "token"),
            Some(SettingValueKind::Credential)
        );
        assert_eq!(
            PROVIDER_SETTING_RULES.classify_setting("acme", "AWS_SESSION_TOKEN"),
            Some(SettingValueKind::ShortLived)
        );
        for key in ["tokenName", "secretId", "publicKey", "clientId", "betoken", "region"] {
            assert_eq!(PROVIDER_SETTING_RULES.classify_setting("acme", key), None, "{key}");
        }
    }

    #[test]
    fn each_example_type_matches_its_own_type_patterns() {
        for entry in &RESOURCE_ID_RULES.types_without_cloud_object {
            assert!(entry.types.iter().any(|it| matches_wildcards(it, &entry.example)));
            assert!(entry.source.starts_with("https://"));
        }
        assert!(RESOURCE_ID_RULES.id_identifies_cloud_object("aws:s3/bucket:Bucket"));
        assert!(RESOURCE_ID_RULES.id_identifies_cloud_object("kubernetes:core/v1:ConfigMap"));
    }

    #[test]
    fn node_builtins_are_recognized_with_a_prefix_or_subpath() {
        assert!(["fs/promises", "node:sqlite", "https"].into_iter().all(is_built_into_node));
        assert!(!is_built_into_node("fs-extra"));
    }

    #[test]
    fn a_secret_setting_is_a_credential_unless_it_is_an_id_or_a_path() {
        for (package, key, meaning) in [
            ("azure", "clientCertificate", Some(SettingValueKind::Credential)),
            ("newrelic", "insightsInsertKey", Some(SettingValueKind::Credential)),
            ("azure", "clientCertificatePath", Some(SettingValueKind::Path)),
            ("azure", "tenantId", None),
            ("kubernetes", "clientCertificate", None),
        ] {
            assert_eq!(PROVIDER_SETTING_RULES.classify_setting(package, key), meaning, "{key}");
        }
    }
}
