//! A stored resource, and the `Check` and `Diff` requests that the Pulumi engine would send for it.

use std::collections::HashSet;

use bytes::Bytes;
use prost::Message;
use serde_json::Value;

use super::path::{self, PropertyPath};
use super::placeholders::{PluginValueEncoder, SecretPlaceholder, ValueEncodingOptions};
use super::raw_state;
use crate::core::urn::Urn;
use crate::plugins::read::wire::{self, JsonObject, json_to_protobuf_struct};
use crate::state::facts::signature::{
    ARCHIVE_SIGNATURE, ASSET_SIGNATURE, DEFAULTS_KEY, SPECIAL_VALUE_KEY,
    keys_set_by_provider_defaults,
};
use crate::state::read::StoredResourceEntry;
use crate::upgrade::facts::InconclusiveReason;

/// A fixed random seed, so a provider that auto-names a resource generates the same name every
/// time.
const RANDOM_SEED: [u8; 32] = [7; 32];

/// A resource as it is stored in the state.
pub struct StoredResource {
    pub urn: String,
    pub type_token: String,
    pub id: String,
    pub properties_and_options: Value,
    pub is_tainted: bool,
    /// The URNs of the resources whose replacement would also change this resource.
    pub dependency_urns: Vec<String>,
}

impl StoredResource {
    pub fn from_entry(entry: &StoredResourceEntry) -> Option<Self> {
        Some(Self {
            urn: entry.urn.into(),
            type_token: entry.type_token.into(),
            id: entry.id.into(),
            properties_and_options: entry.parse_values()?,
            is_tainted: entry.is_tainted(),
            dependency_urns: entry.dependency_urns(),
        })
    }

    pub fn ignore_changes_paths(&self) -> Vec<&str> {
        self.property_paths_in_resource_option("ignoreChanges")
    }

    pub fn property_paths_in_resource_option(&self, option: &str) -> Vec<&str> {
        self.properties_and_options[option]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }
}

/// A resource encoded for one plugin, with placeholder values for its secrets and files.
pub struct ResourceEncodedForPlugin<'a> {
    pub stored_resource: &'a StoredResource,
    /// The resource's type token in this plugin version. It differs from the token in the state if
    /// the plugin has renamed the type.
    pub type_token: String,
    /// The stored inputs, which are the result of the last `Check` call.
    pub inputs: JsonObject,
    /// The inputs that the Pulumi program would send if it has not been edited since the last
    /// update. They are the stored inputs without the defaults that the provider added.
    pub program_inputs: JsonObject,
    pub outputs: JsonObject,
    /// The path of each value that was replaced with a placeholder.
    pub paths_replaced_by_placeholders: Vec<(PropertyPath, InconclusiveReason)>,
}

impl<'a> ResourceEncodedForPlugin<'a> {
    pub fn new(
        stored: &'a StoredResource,
        encoding: ValueEncodingOptions,
        placeholder: SecretPlaceholder,
    ) -> Self {
        let resource_schema =
            encoding.schema.and_then(|schema| schema.find_resource(&stored.type_token));
        let (input_types, output_types) =
            resource_schema.map(|(_, it)| (&it.inputs, &it.outputs)).unzip();
        let stored_inputs = &stored.properties_and_options["inputs"];
        let stored_outputs = &raw_state::unwrap_secrets_of_unset_attributes(
            &stored.properties_and_options["outputs"],
        );
        let mut encoder = PluginValueEncoder::new(encoding, placeholder);
        let inputs =
            encoder.encode_properties(stored_inputs, stored_outputs, [input_types, output_types]);
        let outputs =
            encoder.encode_properties(stored_outputs, stored_inputs, [output_types, input_types]);
        let ignored: Vec<_> = stored.ignore_changes_paths().into_iter().map(path::parse).collect();
        let mut program_inputs = inputs.clone();
        remove_inputs_defaulted_by_provider(
            &mut program_inputs,
            &mut PropertyPath::new(),
            &ignored,
        );
        let type_token = resource_schema.map_or(&*stored.type_token, |(token, _)| token).into();
        Self {
            stored_resource: stored,
            type_token,
            inputs,
            program_inputs,
            outputs,
            paths_replaced_by_placeholders: encoder.paths_replaced_by_placeholders,
        }
    }

    pub fn has_placeholder_for(&self, reason: InconclusiveReason) -> bool {
        self.paths_replaced_by_placeholders
            .iter()
            .any(|(_, placeholder_reason)| *placeholder_reason == reason)
    }

    pub fn build_check_request(&self) -> Bytes {
        let (urn, name) = self.urn_and_name();
        let olds = json_to_protobuf_struct(&self.inputs);
        let news = json_to_protobuf_struct(&self.program_inputs);
        let type_token = self.type_token.clone();
        wire::CheckRequest { urn, olds, news, random_seed: RANDOM_SEED.into(), name, type_token }
            .encode_to_vec()
            .into()
    }

    pub fn build_diff_request(&self, news: &JsonObject) -> Bytes {
        let (urn, name) = self.urn_and_name();
        let encode_with_asset_hashes = |object: &JsonObject| {
            json_to_protobuf_struct(&map_nested_objects(object, &keep_only_asset_hash))
        };
        let request = wire::DiffRequest {
            id: self.stored_resource.id.clone(),
            urn,
            olds: encode_with_asset_hashes(&self.outputs),
            news: encode_with_asset_hashes(news),
            ignore_changes: self
                .stored_resource
                .ignore_changes_paths()
                .into_iter()
                .map(Into::into)
                .collect(),
            old_inputs: encode_with_asset_hashes(&self.inputs),
            name,
            type_token: self.type_token.clone(),
        };
        request.encode_to_vec().into()
    }

    fn urn_and_name(&self) -> (String, String) {
        let StoredResource { urn, type_token, .. } = self.stored_resource;
        let Some(parsed) = Urn::parse(urn) else { return (urn.clone(), String::new()) };
        let ancestors = parsed.qualified_type.strip_suffix(&**type_token).unwrap_or_default();
        let qualified_type = &format!("{ancestors}{}", self.type_token);
        (Urn { qualified_type, ..parsed }.to_string(), parsed.name.into())
    }
}

fn keep_only_asset_hash(object: &mut JsonObject) {
    if object
        .get(SPECIAL_VALUE_KEY)
        .is_some_and(|it| it == ASSET_SIGNATURE || it == ARCHIVE_SIGNATURE)
    {
        object.retain(|key, _| key == SPECIAL_VALUE_KEY || key == "hash");
    }
}

/// Returns a copy of a JSON object, with `change` applied to the object and to every object nested
/// in it.
pub fn map_nested_objects(object: &JsonObject, change: &dyn Fn(&mut JsonObject)) -> JsonObject {
    fn visit(value: &mut Value, change: &dyn Fn(&mut JsonObject)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
            Value::Object(object) => {
                change(object);
                object.values_mut().for_each(|member| visit(member, change));
            }
            _ => {}
        }
    }
    let mut copy = object.clone();
    change(&mut copy);
    copy.values_mut().for_each(|member| visit(member, change));
    copy
}

/// Removes the inputs that the provider set to defaults. Defaults under an `ignoreChanges` path are
/// kept, because the Pulumi engine restores the stored value there.
fn remove_inputs_defaulted_by_provider(
    object: &mut JsonObject,
    path: &mut PropertyPath,
    ignored: &[PropertyPath],
) {
    let is_ignored =
        |path: &PropertyPath| ignored.iter().any(|outer| path::is_within_path(path, outer));
    let defaults: HashSet<_> = keys_set_by_provider_defaults(object).map(str::to_owned).collect();
    object.remove(DEFAULTS_KEY);
    // A secret's value is nested in a wrapper object, which does not add a path segment.
    let is_wrapper = object.contains_key(SPECIAL_VALUE_KEY);
    object.retain(|key, value| {
        path.extend((!is_wrapper).then(|| key.clone()));
        let stays = is_ignored(path) || !defaults.contains(key);
        if !is_ignored(path) {
            remove_defaults_from_nested_value(value, path, ignored);
        }
        path.truncate(path.len() - usize::from(!is_wrapper));
        stays
    });
}

fn remove_defaults_from_nested_value(
    value: &mut Value,
    path: &mut PropertyPath,
    ignored: &[PropertyPath],
) {
    match value {
        Value::Object(object) => remove_inputs_defaulted_by_provider(object, path, ignored),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                path.push(index.to_string());
                remove_defaults_from_nested_value(item, path, ignored);
                path.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{encrypted_secret, secret, urn};
    use crate::state::facts::signature::SECRET_SIGNATURE;
    use crate::upgrade::read::schema::Schema;

    fn stored_resource(properties_and_options: Value) -> StoredResource {
        let type_token = "acme:index:Queue".into();
        let id = "a".into();
        StoredResource {
            urn: urn("a"),
            type_token,
            id,
            properties_and_options,
            is_tainted: false,
            dependency_urns: Vec::new(),
        }
    }

    fn schema(resources: &Value) -> Schema {
        Schema::parse(json!({"resources": resources}).to_string().as_bytes(), "acme").unwrap()
    }

    #[test]
    fn a_secret_is_replaced_by_its_plain_counterpart_or_a_placeholder_of_the_same_type() {
        let schema = schema(&json!({"acme:index:Queue": {
            "inputProperties": {"port": {"type": "integer"}}, "properties": {"keys": {"type": "array"}},
        }}));
        let stored = stored_resource(json!({
            "inputs": {"port": secret("plaintext", "5432"), "user": "ops", "deep": [{"pw": encrypted_secret()}]},
            "outputs": {"port": encrypted_secret(), "user": encrypted_secret(), "deep": encrypted_secret(), "keys": encrypted_secret()},
        }));
        let encoding =
            ValueEncodingOptions { schema: Some(&schema), ..ValueEncodingOptions::default() };
        let sent =
            ResourceEncodedForPlugin::new(&stored, encoding, SecretPlaceholder::DEFAULT_TEXT);
        let mut both = json!({"port": 1, "user": "ops", "deep": [{"pw": "stand-in"}]});
        assert_eq!(Value::from(sent.inputs), both);
        both["keys"] = json!([]);
        assert_eq!(Value::from(sent.outputs), both);
        assert!(
            sent.paths_replaced_by_placeholders
                .contains(&(path::parse("deep[0].pw"), InconclusiveReason::SecretUnavailable))
        );
    }

    #[test]
    fn a_decrypted_secret_is_sent_only_if_allowed_and_marked_secret_if_supported() {
        let stored = stored_resource(json!({"inputs": {"pin": secret("plaintext", "1234")}}));
        let sent = |may_receive_secrets, accepts_secrets| {
            let encoding = ValueEncodingOptions {
                may_receive_secrets,
                accepts_secrets,
                ..ValueEncodingOptions::default()
            };
            let sent =
                ResourceEncodedForPlugin::new(&stored, encoding, SecretPlaceholder::DEFAULT_TEXT);
            (sent.inputs["pin"].clone(), sent.paths_replaced_by_placeholders.len())
        };
        assert_eq!(sent(false, false), (json!(1), 1));
        assert_eq!(sent(true, false), (json!(1234), 0));
        assert_eq!(
            sent(true, true),
            (json!({SPECIAL_VALUE_KEY: SECRET_SIGNATURE, "value": 1234}), 0)
        );
    }

    #[test]
    fn the_program_sends_no_defaults_except_under_ignore_changes() {
        let rule = json!({"__defaults": ["port", "mode"], "port": 80, "mode": "a", "name": "web"});
        let stored = stored_resource(json!({
            "inputs": {"__defaults": ["tier", "size"], "tier": "basic", "size": 1, "rules": [rule]},
            "ignoreChanges": ["size", "rules[*].mode"],
        }));
        let sent = ResourceEncodedForPlugin::new(
            &stored,
            ValueEncodingOptions::default(),
            SecretPlaceholder::DEFAULT_TEXT,
        );
        assert_eq!(
            Value::from(sent.program_inputs),
            json!({"size": 1, "rules": [{"mode": "a", "name": "web"}]})
        );
    }

    #[test]
    fn asset_paths_and_urls_are_not_sent() {
        let code = json!({SPECIAL_VALUE_KEY: ARCHIVE_SIGNATURE, "hash": "1", "assets": {"a": {SPECIAL_VALUE_KEY: ASSET_SIGNATURE, "path": "/etc/key"}}});
        let page = json!({SPECIAL_VALUE_KEY: ASSET_SIGNATURE, "uri": "file:///etc/key"});
        let stored = stored_resource(
            json!({"inputs": {"code": code, "page": secret("plaintext", &page.to_string())}}),
        );
        let encoding =
            ValueEncodingOptions { may_receive_secrets: true, ..ValueEncodingOptions::default() };
        let sent =
            ResourceEncodedForPlugin::new(&stored, encoding, SecretPlaceholder::DEFAULT_TEXT);
        assert!(!Value::from(sent.inputs).to_string().contains("/etc"));
        assert_eq!(sent.paths_replaced_by_placeholders.len(), 2);
    }

    #[test]
    fn a_renamed_type_is_sent_under_its_new_name() {
        let schema = schema(&json!({"acme:mq:Queue": {"aliases": [{"type": "acme:index:Queue"}]}}));
        let encoding =
            ValueEncodingOptions { schema: Some(&schema), ..ValueEncodingOptions::default() };
        let (urn, _) = ResourceEncodedForPlugin::new(
            &stored_resource(json!({})),
            encoding,
            SecretPlaceholder::DEFAULT_TEXT,
        )
        .urn_and_name();
        assert_eq!(urn, "urn:pulumi:dev::shop::acme:mq:Queue::a");
    }
}
