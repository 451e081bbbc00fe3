//! Finds the risky settings in a provider's stored configuration, such as short-lived tokens and
//! unencrypted credentials. The settings' values are not kept.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::core::json::ObjectMembers;
use crate::core::redact;
use crate::core::sys::yaml;
use crate::core::text::compile_regex;
use crate::core::urn::UNKNOWN_VALUE_PLACEHOLDER;
use crate::state::facts::signature::{SECRET_SIGNATURE, SPECIAL_VALUE_KEY};
use crate::state::facts::{ProviderSettingRisk, StoredProvider, StoredProviderSetting};
use crate::state::knowledge::health::{PROVIDER_SETTING_RULES, SettingValueKind};
use crate::state::read::stored_values::parse_json_within_size_limit;
use crate::state::read::window::decode_utf8_lossy;

/// The maximum depth of documents embedded in strings, such as a kubeconfig in a secret's
/// plaintext.
const MAX_EMBEDDED_DOCUMENT_DEPTH: usize = 3;

/// Finds one provider's risky settings, such as short-lived tokens, unencrypted credentials and
/// machine-specific paths, and appends them to `stack_settings`. Returns whether every setting
/// could be read.
pub fn collect_provider_settings(
    provider_index: usize,
    package: &str,
    json: &[u8],
    inputs: &ObjectMembers,
    stack_settings: &mut Vec<StoredProviderSetting>,
) -> bool {
    let mut reader = ProviderSettingsReader {
        provider_index,
        package,
        risky_settings: BTreeSet::new(),
        was_fully_read: true,
    };
    reader.classify_top_level_settings(inputs);
    // If an input is a secret, check the provider's outputs too. The outputs are a copy of the
    // inputs, and may store the same value unencrypted.
    if inputs.0.iter().any(|(_, value)| value.contains(SPECIAL_VALUE_KEY)) {
        let json = decode_utf8_lossy(json);
        reader.classify_top_level_settings(&ObjectMembers::parse(&json).object_field("outputs"));
    }
    let has_session =
        reader.risky_settings.iter().any(|it| it.kind == ProviderSettingRisk::ShortLived);
    stack_settings.extend(
        reader
            .risky_settings
            .into_iter()
            .filter(|it| has_session || it.kind != ProviderSettingRisk::TiedToSessionToken),
    );
    reader.was_fully_read
}

struct ProviderSettingsReader<'a> {
    provider_index: usize,
    package: &'a str,
    risky_settings: BTreeSet<StoredProviderSetting>,
    was_fully_read: bool,
}

/// The position of a value within a provider's settings.
#[derive(Clone, Copy)]
struct PositionInProviderSettings<'a> {
    /// The name of the top-level setting that contains the value.
    top_level_setting_name: &'a str,
    /// The kind of value, such as a credential or a path, guessed from its key. For a nested value,
    /// the guess uses the innermost key.
    value_kind: Option<SettingValueKind>,
    is_nested_under_key: bool,
    /// The value is inside a secret's plaintext, which the backend stores encrypted.
    is_secret: bool,
    embedded_document_depth: usize,
}

impl ProviderSettingsReader<'_> {
    fn classify_top_level_settings(&mut self, settings: &ObjectMembers) {
        for (key, value) in &settings.0 {
            if StoredProvider::is_input_added_by_engine(key)
                || is_blank_or_boolean(value.trim_matches('"'))
            {
                continue;
            }
            let meaning = PROVIDER_SETTING_RULES.classify_setting(self.package, key);
            if meaning == Some(SettingValueKind::Labels) {
                continue;
            }
            let context = PositionInProviderSettings {
                top_level_setting_name: key,
                value_kind: meaning,
                is_nested_under_key: false,
                is_secret: false,
                embedded_document_depth: 0,
            };
            match parse_json_within_size_limit(value) {
                Some(value) => self.record_risks_in_value(&value, context),
                None => self.was_fully_read &= value.starts_with('"'),
            }
        }
    }

    fn record_risks_in_value(&mut self, value: &Value, context: PositionInProviderSettings) {
        match value {
            _ if context.value_kind == Some(SettingValueKind::Labels) => {}
            Value::String(text) => self.record_risks_in_string(text.trim(), context),
            Value::Array(items) => {
                items.iter().for_each(|item| self.record_risks_in_value(item, context))
            }
            Value::Object(_) if value[SPECIAL_VALUE_KEY] == SECRET_SIGNATURE => {
                self.classify_secret(value, context)
            }
            Value::Object(members) => {
                for (key, inner) in members {
                    // For a `{"name": ..., "value": ...}` pair, use the name as the key of the
                    // value. A kubeconfig stores environment variables in this form.
                    let key = value["name"].as_str().filter(|_| key == "value").unwrap_or(key);
                    let meaning = PROVIDER_SETTING_RULES.classify_setting(self.package, key);
                    self.record_risks_in_value(
                        inner,
                        PositionInProviderSettings {
                            value_kind: meaning,
                            is_nested_under_key: true,
                            ..context
                        },
                    );
                }
            }
            _ => {}
        }
    }

    fn classify_secret(&mut self, secret: &Value, context: PositionInProviderSettings) {
        if let Some(plaintext) = secret["plaintext"].as_str() {
            if context.embedded_document_depth < MAX_EMBEDDED_DOCUMENT_DEPTH
                && let Some(value) = parse_json_within_size_limit(plaintext)
            {
                let embedded_document_depth = context.embedded_document_depth + 1;
                self.record_risks_in_value(
                    &value,
                    PositionInProviderSettings {
                        is_secret: true,
                        embedded_document_depth,
                        ..context
                    },
                );
            }
            return;
        }
        // When a setting is stored as a JSON string, a secret inside that string holds its contents
        // unencrypted, under the key `value`. Check those contents for risks like any other value.
        if let Some(value) = secret.get("value") {
            return self.record_risks_in_value(value, context);
        }
        match context.value_kind {
            Some(SettingValueKind::ShortLived) => {
                self.record_setting(ProviderSettingRisk::ShortLived, context)
            }
            Some(SettingValueKind::SessionId | SettingValueKind::SessionSecret) => {
                self.record_setting(ProviderSettingRisk::TiedToSessionToken, context);
            }
            Some(SettingValueKind::Document) => {
                self.record_setting(ProviderSettingRisk::EncryptedDocumentMayHoldToken, context)
            }
            _ => {}
        }
    }

    fn record_risks_in_string(&mut self, text: &str, context: PositionInProviderSettings) {
        use SettingValueKind::*;
        let is_placeholder = PROVIDER_SETTING_RULES
            .placeholder_values
            .iter()
            .any(|it| it.eq_ignore_ascii_case(text));
        if is_blank_or_boolean(text) || is_placeholder || is_variable_reference(text) {
            return;
        }
        if let Some(document) = parse_embedded_json_or_yaml(text, context) {
            return self.record_risks_in_value(
                &document,
                PositionInProviderSettings {
                    embedded_document_depth: context.embedded_document_depth + 1,
                    ..context
                },
            );
        }
        let prefixes = &PROVIDER_SETTING_RULES.short_lived_token_prefixes.entries;
        let is_credential = match context.value_kind {
            Some(ShortLived | SessionSecret | Credential) => true,
            Some(CredentialOrPath) => !is_absolute_path(text) && !is_relative_path(text),
            _ => false,
        };
        if context.value_kind == Some(ShortLived)
            || is_credential && prefixes.iter().any(|it| text.starts_with(it))
        {
            self.record_setting(ProviderSettingRisk::ShortLived, context);
        }
        if matches!(context.value_kind, Some(SessionId | SessionSecret)) {
            self.record_setting(ProviderSettingRisk::TiedToSessionToken, context);
        }
        if !context.is_secret
            && (is_credential || text.contains("PRIVATE KEY-----") || url_has_password(text))
        {
            self.record_setting(ProviderSettingRisk::UnencryptedCredential, context);
        }
        let is_machine_specific = match context.value_kind {
            Some(Profile) => text != "default",
            Some(Path | Document | CredentialOrPath) => is_absolute_path(text),
            Some(Address) => is_loopback_address(text),
            _ => false,
        };
        if is_machine_specific {
            self.record_setting(ProviderSettingRisk::MachineSpecific, context);
        }
    }

    fn record_setting(
        &mut self,
        kind: ProviderSettingRisk,
        PositionInProviderSettings {
            top_level_setting_name: key,
            is_nested_under_key: is_nested,
            ..
        }: PositionInProviderSettings,
    ) {
        let key = redact::redact_property_name(key.as_bytes()).into();
        self.risky_settings.insert(StoredProviderSetting {
            provider_index: self.provider_index,
            kind,
            key,
            is_nested_under_key: is_nested,
        });
    }
}

/// Parses a document embedded in a string. Providers store nested settings as JSON text, and a
/// kubeconfig may be YAML.
fn parse_embedded_json_or_yaml(text: &str, context: PositionInProviderSettings) -> Option<Value> {
    if context.embedded_document_depth >= MAX_EMBEDDED_DOCUMENT_DEPTH {
        return None;
    }
    text.starts_with(['{', '[']).then(|| parse_json_within_size_limit(text)).flatten().or_else(
        || {
            let is_yaml =
                context.value_kind == Some(SettingValueKind::Document) && text.contains('\n');
            Some(yaml_to_json(is_yaml.then(|| yaml::parse_documents(text).ok())??.first()?))
        },
    )
}

fn yaml_to_json(node: &yaml::YamlNode) -> Value {
    match node.text() {
        Some(text) => text.into(),
        None if node.is_list() => node.items().iter().map(yaml_to_json).collect(),
        None => node.entries().map(|(key, _, value)| (key, yaml_to_json(value))).collect(),
    }
}

/// Whether the text is empty, unknown, null or a boolean. Providers store booleans as strings too.
fn is_blank_or_boolean(text: &str) -> bool {
    matches!(text, "" | "true" | "false" | "null" | UNKNOWN_VALUE_PLACEHOLDER)
}

/// Whether the text is a reference to a variable or an external secret, such as `${API_KEY}`, or a
/// placeholder such as `<your-key>`.
fn is_variable_reference(text: &str) -> bool {
    static VARIABLE_REFERENCE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:\$\{[\w.:/-]+\}|\$?\{\{[^{}]+\}\}|\$\([\w.]+\)|\$[A-Z][A-Z_]+|%[A-Z][A-Z_]+%|<[\w -]+>)$";
        compile_regex(pattern)
    });
    text.starts_with(['$', '{', '%', '<']) && VARIABLE_REFERENCE_PATTERN.is_match(text)
}

fn is_absolute_path(text: &str) -> bool {
    !text.contains('\n') && matches!(text.as_bytes(), [b'/', ..] | [_, b':', b'\\' | b'/', ..])
}

fn is_relative_path(text: &str) -> bool {
    let extension = text.rsplit_once('.').map(|(_, extension)| extension);
    text.starts_with(['.', '~', '$']) || matches!(extension, Some("json" | "pem" | "key" | "p8"))
}

/// The part of an address between its scheme and its path.
fn url_authority(text: &str) -> &str {
    let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
    rest.split(['/', '?', ' ', '\n']).next().unwrap_or_default()
}

fn url_has_password(text: &str) -> bool {
    let login = text.contains("://").then(|| url_authority(text).rsplit_once('@')).flatten();
    login.and_then(|(login, _)| login.split_once(':')).is_some_and(|(_, it)| !it.is_empty())
}

fn is_loopback_address(text: &str) -> bool {
    let host = url_authority(text).rsplit('@').next().unwrap_or_default();
    host.starts_with("[::1]") || matches!(host.split(':').next(), Some("localhost" | "127.0.0.1"))
}
