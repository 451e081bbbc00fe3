//! Reads and edits a provider's stored configuration, in the layout of Pulumi's
//! `providers/registry.go`.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::json;
use super::json::PathSegment::{self, Field, Property};
use super::resource::ResourceUnderRepair;
use crate::core::{Version, text};

pub const INPUTS_KEY: PathSegment = Field("inputs");
pub const OUTPUTS_KEY: PathSegment = Field("outputs");
pub const INTERNAL_KEY: PathSegment = Property("__internal");
/// The inputs that select the plugin. All other inputs are configuration.
pub const PLUGIN_SELECTION_KEYS: [&str; 5] =
    ["version", "__internal", "pluginDownloadURL", "pluginChecksums", "parameterization"];

pub fn has_internal_key_in_inputs(provider: &ResourceUnderRepair) -> bool {
    json::get(&provider.json, &[INPUTS_KEY, INTERNAL_KEY]).is_some()
}

/// The JSON path of a provider input that the engine sets, such as `pluginDownloadURL`. It is under
/// `inputs.__internal`, or directly under `inputs` in states from before Pulumi 3.128.0.
pub fn json_path_of_internal_input<'k>(
    provider: &ResourceUnderRepair,
    key: &'k str,
) -> Vec<PathSegment<'k>> {
    [INPUTS_KEY]
        .into_iter()
        .chain(has_internal_key_in_inputs(provider).then_some(INTERNAL_KEY))
        .chain([Property(key)])
        .collect()
}

pub fn is_parameterized(provider: &ResourceUnderRepair) -> bool {
    json::get(&provider.json, &json_path_of_internal_input(provider, "parameterization")).is_some()
}

/// The name of the plugin that a parameterized package is built on.
pub fn parameterization_base_plugin_name(provider: &ResourceUnderRepair) -> Option<String> {
    let name =
        json::get_decoded_string(&provider.json, &json_path_of_internal_input(provider, "name"));
    name.filter(|_| is_parameterized(provider)).map(Into::into)
}

pub fn read_version_at_path(
    provider: &ResourceUnderRepair,
    path: &[PathSegment],
) -> Option<Version> {
    Version::parse_tolerant(&json::get_decoded_string(&provider.json, path)?)
}

pub fn package_version(provider: &ResourceUnderRepair) -> Option<Version> {
    read_version_at_path(provider, &[INPUTS_KEY, Property("version")])
}

/// Sets a provider input and the output of the same name. Pulumi's next diff uses the output as the
/// old value.
pub fn set_input_and_output(provider: &mut ResourceUnderRepair, key: &str, text: &str) {
    provider.set_string(&[INPUTS_KEY, Property(key)], text);
    if json::get(&provider.json, &[OUTPUTS_KEY]).is_some() {
        provider.set_string(&[OUTPUTS_KEY, Property(key)], text);
    }
}

/// Removes `key` from the provider's inputs and outputs. Returns whether it was in either.
pub fn remove_input_and_output(provider: &mut ResourceUnderRepair, key: &str) -> bool {
    [INPUTS_KEY, OUTPUTS_KEY]
        .map(|side| provider.edit_json(|json| json::remove(json, &[side, Property(key)])))
        .contains(&true)
}

/// Whether the JSON may contain an encrypted secret. False positives are possible.
pub fn may_contain_ciphertext(json: &str) -> bool {
    json.contains("\"ciphertext\"")
}

/// The result of comparing two providers' configurations.
pub enum ProviderConfigComparison {
    Equal,
    /// The configurations differ. The string lists the keys that differ.
    Differs(String),
    /// Some values are encrypted and cannot be compared. The string lists their keys.
    UnknownDueToEncryption(String),
    TooDeeplyNested,
}

pub fn compare_configuration(
    first: &ResourceUnderRepair,
    second: &ResourceUnderRepair,
) -> ProviderConfigComparison {
    let Some((first, second)) = configuration_inputs(first).zip(configuration_inputs(second))
    else {
        return ProviderConfigComparison::TooDeeplyNested;
    };
    let keys: BTreeSet<_> = first.keys().chain(second.keys()).collect();
    let is_encrypted = |key: &str| {
        let values = first.get(key).zip(second.get(key));
        values.is_some_and(|(a, b)| {
            may_contain_ciphertext(&a.to_string()) || may_contain_ciphertext(&b.to_string())
        })
    };
    let (encrypted, plain): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| is_encrypted(key));
    let differing: Vec<_> =
        plain.into_iter().filter(|key| first.get(*key) != second.get(*key)).collect();
    match (differing.is_empty(), encrypted.is_empty()) {
        (true, true) => ProviderConfigComparison::Equal,
        (true, false) => {
            ProviderConfigComparison::UnknownDueToEncryption(text::join_in_backticks(encrypted))
        }
        (false, _) => ProviderConfigComparison::Differs(text::join_in_backticks(differing)),
    }
}

/// The provider's inputs without the plugin's version, download URL and checksums.
fn configuration_inputs(provider: &ResourceUnderRepair) -> Option<Map<String, Value>> {
    let inputs = json::get(&provider.json, &[INPUTS_KEY]).unwrap_or("{}");
    let mut inputs: Map<String, Value> = serde_json::from_str(inputs).ok()?;
    let is_compared =
        |key: &str| key == "parameterization" || !PLUGIN_SELECTION_KEYS.contains(&key);
    if let Some(Value::Object(internal)) = inputs.remove("__internal") {
        let settings = internal.into_iter().filter(|(key, _)| is_compared(key));
        inputs.extend(settings.map(|(key, value)| (format!("__internal.{key}"), value)));
    }
    inputs.retain(|key, _| is_compared(key));
    Some(inputs)
}
