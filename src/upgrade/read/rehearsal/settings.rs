//! A provider's stored configuration, without any value that could let a plugin access a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use serde_json::Value;

use crate::core::text::compile_regex;
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::core::{Version, redact};
use crate::plugins::read::wire::{JsonObject, ProviderParameterization};
use crate::state::facts::StoredProvider;
use crate::state::facts::signature::SPECIAL_VALUE_KEY;
use crate::state::knowledge::health::{PROVIDER_SETTING_RULES, SettingValueKind, to_snake_case};
use crate::upgrade::knowledge::rehearsal::PLUGIN_REHEARSAL_RULES;
use crate::upgrade::read::schema::Schema;

/// The text that is sent to a plugin instead of a secret, a credential or a file's contents.
pub const PLACEHOLDER_TEXT: &str = "stand-in";
/// A sequence of at least this many letters and digits is treated as a possible access token,
/// unless it looks like an ordinary name.
const MIN_ACCESS_TOKEN_LENGTH: usize = 16;
/// How many levels of JSON nested inside JSON strings are parsed.
const MAX_JSON_IN_STRING_DEPTH: usize = 3;

/// The provider settings that can be sent to a plugin without giving it access to a cloud:
/// credentials are removed, and addresses are made unreachable. Providers with equal settings share
/// one plugin process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProviderSettings {
    pub package_parameter: Option<ProviderParameterization>,
    pub sanitized_values: BTreeMap<String, Value>,
    /// The keys of the stored settings that the plugin does not receive, or receives with an
    /// altered value.
    pub omitted_or_altered_keys: BTreeSet<String>,
    removed_credential_keys: BTreeSet<String>,
}

impl ProviderSettings {
    pub fn from_provider(type_token: &str, values: Option<Value>) -> Self {
        let package = type_token.strip_prefix(PROVIDER_TYPE_PREFIX).unwrap_or_default();
        let inputs = values.as_ref().map_or(&Value::Null, |values| &values["inputs"]);
        let mut settings =
            Self { package_parameter: read_package_parameter(package, inputs), ..Self::default() };
        for (key, value) in inputs.as_object().into_iter().flatten() {
            let is_parameter_input = settings.package_parameter.is_some()
                && inputs.get("__internal").is_none()
                && matches!(&**key, "name" | "parameterization");
            if key.starts_with("__")
                || StoredProvider::is_input_added_by_engine(key)
                || is_parameter_input
                || PLUGIN_REHEARSAL_RULES.must_withhold_setting_from_plugin(package, key)
            {
                continue;
            }
            let sanitized = remove_credentials(package, key, value, 0);
            if sanitized.as_ref() != Some(value) {
                settings.omitted_or_altered_keys.insert(key.clone());
            }
            if let Some(value) = sanitized {
                settings.sanitized_values.insert(key.clone(), value);
            } else if setting_needs_placeholder(package, key) {
                settings.removed_credential_keys.insert(key.clone());
            }
        }
        settings
    }

    /// Returns the configuration for the first attempt to configure a plugin.
    pub fn initial_provider_config(
        &self,
        package: &str,
        version: Option<&Version>,
        schema: Option<&Schema>,
    ) -> JsonObject {
        let token = format!("{PROVIDER_TYPE_PREFIX}{package}");
        let provider = schema.and_then(|schema| schema.find_resource(&token));
        let placeholders = PLUGIN_REHEARSAL_RULES
            .placeholder_config_for(package)
            .filter(|(key, _)| provider.is_none_or(|(_, it)| it.inputs.contains_key(*key)))
            .map(|(key, value)| (key.clone(), Value::from(&**value)));
        let package_version = self.package_parameter.as_ref().map(|it| it.version.clone());
        let version = package_version
            .or(version.map(Version::to_string))
            .map(|it| ("version".into(), it.into()));
        self.sanitized_values.clone().into_iter().chain(placeholders).chain(version).collect()
    }

    /// Returns `config` with a placeholder for each credential that `from_provider` removed from
    /// the stored settings, or `None` if there are none to add.
    pub fn with_placeholder_credentials(&self, config: &JsonObject) -> Option<JsonObject> {
        let absent = self.removed_credential_keys.iter().filter(|key| !config.contains_key(*key));
        let mut with_placeholders: JsonObject =
            absent.map(|key| (key.clone(), PLACEHOLDER_TEXT.into())).collect();
        (!with_placeholders.is_empty()).then(|| {
            with_placeholders.extend(config.clone());
            with_placeholders
        })
    }

    /// Returns a key for grouping providers. Providers with equal keys can share one plugin
    /// process.
    pub fn key_for_sharing_plugin_process(&self) -> (Option<&ProviderParameterization>, String) {
        (
            self.package_parameter.as_ref(),
            format!("{:?}", (&self.sanitized_values, &self.omitted_or_altered_keys)),
        )
    }
}

fn read_package_parameter(package: &str, inputs: &Value) -> Option<ProviderParameterization> {
    let encoded = inputs.get("__internal").unwrap_or(inputs)["parameterization"].as_str()?;
    Some(ProviderParameterization {
        name: package.into(),
        version: inputs["version"].as_str().unwrap_or_default().into(),
        value: BASE64_STANDARD.decode(encoded).unwrap_or_default(),
    })
}

/// Whether to send the plugin a placeholder for a provider setting that stackscan removed as a
/// possible credential. A file path, profile name or kubeconfig gets no placeholder, because the
/// plugin would try to load it.
fn setting_needs_placeholder(package: &str, key: &str) -> bool {
    !matches!(
        PROVIDER_SETTING_RULES.classify_setting(package, key),
        Some(SettingValueKind::Document | SettingValueKind::Path | SettingValueKind::Profile)
    )
}

fn setting_may_grant_cloud_access(package: &str, key: &str) -> bool {
    let is_withheld = |word: &str| {
        redact::may_precede_secret(word)
            || PLUGIN_REHEARSAL_RULES.words_marking_credentials.contains(word)
    };
    let is_sensitive_kind = !matches!(
        PROVIDER_SETTING_RULES.classify_setting(package, key),
        None | Some(SettingValueKind::Labels | SettingValueKind::Address)
    );
    is_sensitive_kind || to_snake_case(key).split('_').any(is_withheld)
}

/// Removes anything that may be a credential from a value. Returns `None` if nothing is left.
fn remove_credentials(package: &str, key: &str, value: &Value, json_depth: usize) -> Option<Value> {
    let is_boolean = value.is_boolean() || value == "true" || value == "false";
    if !is_boolean && setting_may_grant_cloud_access(package, key)
        || value.get(SPECIAL_VALUE_KEY).is_some()
    {
        return None;
    }
    Some(match value {
        Value::Bool(true) if setting_enables_ambient_credentials(key) => false.into(),
        Value::String(text) if text == "true" && setting_enables_ambient_credentials(key) => {
            "false".into()
        }
        Value::Array(items) => {
            items.iter().filter_map(|it| remove_credentials(package, key, it, json_depth)).collect()
        }
        Value::Object(members) => {
            // The keys of a tags or labels map are chosen by the user, so do not treat them as
            // setting names. Removing a tag would change the resources' diffs.
            let are_labels = PROVIDER_SETTING_RULES.classify_setting(package, key)
                == Some(SettingValueKind::Labels);
            let member = |(inner, value): (&String, &Value)| {
                let effective_key = if are_labels { key } else { inner };
                Some((
                    inner.clone(),
                    remove_credentials(package, effective_key, value, json_depth)?,
                ))
            };
            Value::Object(members.iter().filter_map(member).collect())
        }
        // Providers store a nested setting as JSON text.
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            if json_depth >= MAX_JSON_IN_STRING_DEPTH {
                return None;
            }
            let stored: Value = serde_json::from_str(text).ok()?;
            let sanitized_values = remove_credentials(package, key, &stored, json_depth + 1)?;
            if sanitized_values == stored {
                value.clone()
            } else {
                sanitized_values.to_string().into()
            }
        }
        Value::String(text) if looks_secret(package, key, text) => return None,
        Value::String(text) if !is_boolean => replace_with_unreachable_address(package, key, text)
            .map_or_else(|| value.clone(), Value::from),
        _ => value.clone(),
    })
}

/// Whether a boolean setting such as `useMsi` lets the plugin sign in as the machine that it runs
/// on.
fn setting_enables_ambient_credentials(key: &str) -> bool {
    let words = to_snake_case(key);
    let is_negative = words.starts_with("skip_") || words.starts_with("disable_");
    !is_negative
        && words
            .split('_')
            .any(|word| PLUGIN_REHEARSAL_RULES.words_marking_machine_identity.contains(word))
}

/// If `text` is an address, returns an unreachable address in the same format.
///
/// A real address must not reach the plugin: a proxy blocks the plugin's HTTP requests, but not its
/// `ssh`, socket or database connections. The address is replaced instead of removed, because a
/// plugin with no address would connect to localhost.
fn replace_with_unreachable_address(package: &str, key: &str, text: &str) -> Option<String> {
    static HOST_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"^(?:localhost|[\d.]+\.\d+\.\d+\.\d+|(?:[\w.-]*[a-z.][\w.-]*|\[[\w:]+\]):\d+)(?:[/,]|$)",
        )
    });
    let meaning = PROVIDER_SETTING_RULES.classify_setting(package, key);
    let has_addresses = ["endpoints", "hosts", "servers", "brokers", "addresses", "urls"]
        .iter()
        .any(|ending| to_snake_case(key).ends_with(ending));
    if text.is_empty() || meaning == Some(SettingValueKind::Labels) && !has_addresses {
        return None;
    }
    Some(match text.split_once("://") {
        Some(("ssh" | "unix" | "npipe", _)) => "tcp://127.0.0.1:0".into(),
        Some((scheme, _)) => format!("{scheme}://127.0.0.1:0"),
        None if HOST_PATTERN.is_match(text) && text.contains(':') => "127.0.0.1:0".into(),
        None if HOST_PATTERN.is_match(text)
            || has_addresses
            || meaning == Some(SettingValueKind::Address) =>
        {
            "stand-in.invalid".into()
        }
        None => return None,
    })
}

fn looks_secret(package: &str, key: &str, text: &str) -> bool {
    let may_contain_login = text.contains("://") && (text.contains('@') || text.contains('?'));
    let is_token = |run: &str| {
        run.len() >= MIN_ACCESS_TOKEN_LENGTH && !redact::looks_like_human_chosen_name(run)
    };
    let is_label_or_id = PROVIDER_SETTING_RULES.classify_setting(package, key)
        == Some(SettingValueKind::Labels)
        || to_snake_case(key).ends_with("_id");
    may_contain_login
        || text.contains("-----BEGIN")
        || !is_label_or_id && text.contains(['\n', '='])
        || !is_label_or_id && text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_token)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::secret;

    fn config_sent_for(package: &str, inputs: &Value) -> Value {
        let settings = ProviderSettings::from_provider(
            &format!("pulumi:providers:{package}"),
            Some(json!({"inputs": inputs})),
        );
        settings.initial_provider_config(package, None, None).into()
    }

    #[test]
    fn settings_that_may_grant_access_are_removed() {
        for (key, value) in [
            ("apiToken", json!("plain")),
            ("accessKeyId", json!("plain")),
            ("kubeconfig", json!("apiVersion: v1")),
            ("profile", json!("prod")),
            ("renderYamlToDirectory", json!("/srv/out")),
            ("label", secret("plaintext", "\"decrypted\"")),
            ("endpoint", json!("https://admin:pw@db.example.com")),
            ("magic", json!("xK9fQ2mZp7Lw4Rt8Vb3N")),
            ("options", json!("host=db password=pw")),
        ] {
            assert_eq!(
                config_sent_for("acme", &json!({key: value, "region": "east"})),
                json!({"region": "east"}),
                "{key}"
            );
        }
    }

    #[test]
    fn only_credentials_are_removed_from_nested_settings() {
        let stored = json!({"vault": r#"{"mount":"kv","password":"pw"}"#, "peers": [{"secret": "s", "zone": "a"}]});
        assert_eq!(
            config_sent_for("acme", &stored),
            json!({"vault": r#"{"mount":"kv"}"#, "peers": [{"zone": "a"}]})
        );
    }

    #[test]
    fn settings_that_affect_diffs_are_kept() {
        let stored = json!({
            "accountId": "0f9c2b7e4a1d48c3b6e5f7a8d9c0b1a2", "skipCredentialsValidation": "false",
            "defaultTags": r#"{"tags": {"user": "ops", "cost-key": "a=b"}}"#,
        });
        assert_eq!(config_sent_for("acme", &stored), stored);
    }

    #[test]
    fn a_provider_that_needs_a_token_gets_a_placeholder() {
        assert_eq!(
            config_sent_for("pulumiservice", &json!({"accessToken": "pul-1"})),
            json!({"accessToken": PLACEHOLDER_TEXT})
        );
    }

    #[test]
    fn addresses_become_unreachable_and_machine_identity_is_disabled() {
        for (key, stored, sent) in [
            ("host", json!("ssh://build-box"), json!("tcp://127.0.0.1:0")),
            ("daemon", json!("unix:///run/docker.sock"), json!("tcp://127.0.0.1:0")),
            ("baseUrl", json!("http://localhost:4566"), json!("http://127.0.0.1:0")),
            ("host", json!("db.example.com"), json!("stand-in.invalid")),
            (
                "peers",
                json!(["kafka:9092", "10.0.0.1"]),
                json!(["127.0.0.1:0", "stand-in.invalid"]),
            ),
            ("endpoints", json!([{"s3": "http://[::1]"}]), json!([{"s3": "http://127.0.0.1:0"}])),
            ("useMsi", json!("true"), json!("false")),
            ("awsRdsIamAuth", json!(true), json!(false)),
            ("skipMetadataApiCheck", json!(true), json!(true)),
            (
                "labels",
                json!({"source": "https://example.com"}),
                json!({"source": "https://example.com"}),
            ),
        ] {
            assert_eq!(config_sent_for("acme", &json!({key: stored})), json!({key: sent}), "{key}");
        }
        assert!(
            config_sent_for("aws", &json!({"allowedAccountIds": "[\"1\"]"}))
                .get("allowedAccountIds")
                .is_none()
        );
    }
}
