//! Replaces a resource's secrets, and the files in its assets and archives, with placeholder
//! values.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::path::PropertyPath;
use super::raw_state::RAW_STATE_DELTA_KEY;
use super::settings::PLACEHOLDER_TEXT;
use crate::plugins::read::wire::JsonObject;
use crate::state::facts::signature::{
    ARCHIVE_SIGNATURE, ASSET_SIGNATURE, RESOURCE_REFERENCE_SIGNATURE, SECRET_SIGNATURE,
    SPECIAL_VALUE_KEY,
};
use crate::state::read::unwrap_secret;
use crate::upgrade::facts::InconclusiveReason;
use crate::upgrade::read::schema::{ExpectedType, Property, Schema};

/// The placeholder text that is sent instead of a secret.
#[derive(Clone, Copy, PartialEq)]
pub struct SecretPlaceholder(&'static str);

impl SecretPlaceholder {
    pub const DEFAULT_TEXT: Self = Self(PLACEHOLDER_TEXT);
    /// An empty string. It is a realistic placeholder, because real secret outputs are often empty.
    pub const EMPTY: Self = Self("");
    /// Placeholders for providers that validate the format of a secret. In order: a strong
    /// password, text that is valid as both hex and base64, JSON, and PEM.
    pub const FALLBACK_PLACEHOLDERS: [Self; 4] = [
        Self("Stand-in_0f-24-letters!x"),
        Self("12341234123412341234123412341234"),
        Self("{}"),
        Self("-----BEGIN STAND-IN-----\nc3RhbmQtaW4=\n-----END STAND-IN-----\n"),
    ];
}

/// The plugin's schema and capabilities, which determine how values are encoded for it.
#[derive(Clone, Copy, Default)]
pub struct ValueEncodingOptions<'s> {
    pub schema: Option<&'s Schema>,
    pub accepts_secrets: bool,
    pub accepts_resource_references: bool,
    /// Whether the user allowed the plugin to receive decrypted secrets.
    pub may_receive_secrets: bool,
}

/// Converts stored values to the form that a plugin expects, and replaces secrets and files with
/// placeholders.
pub struct PluginValueEncoder<'s> {
    encoding: ValueEncodingOptions<'s>,
    placeholder: SecretPlaceholder,
    current_path: PropertyPath,
    /// The path of each value that was replaced with a placeholder, and whether it was a secret or
    /// a file.
    pub paths_replaced_by_placeholders: Vec<(PropertyPath, InconclusiveReason)>,
}

impl<'s> PluginValueEncoder<'s> {
    pub fn new(encoding: ValueEncodingOptions<'s>, placeholder: SecretPlaceholder) -> Self {
        Self {
            encoding,
            placeholder,
            current_path: PropertyPath::new(),
            paths_replaced_by_placeholders: Vec::new(),
        }
    }

    /// Converts a resource's inputs or outputs (`values`) to the form that the plugin expects. Each
    /// property's type comes from the first map in `properties` that contains the property.
    ///
    /// `counterparts` holds the outputs if `values` holds the inputs, and vice versa. If a value is
    /// secret in `values` but plain in `counterparts`, the plain value is sent instead of a
    /// placeholder.
    pub fn encode_properties(
        &mut self,
        values: &Value,
        counterparts: &Value,
        properties: [Option<&'s BTreeMap<String, Property>>; 2],
    ) -> JsonObject {
        let member = |(key, value): (&String, _)| {
            let property = properties.iter().flatten().find_map(|it| it.get(key));
            (
                key.clone(),
                self.encode_member_or_item(key.clone(), value, counterparts.get(key), property),
            )
        };
        values.as_object().into_iter().flatten().map(member).collect()
    }

    /// Encodes a nested value. `counterpart` is the output at the same path if `value` is an input,
    /// and the input at the same path if `value` is an output.
    fn encode_member_or_item(
        &mut self,
        path_segment: String,
        value: &Value,
        counterpart: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        self.current_path.push(path_segment);
        let sent = self.encode_value_for_plugin(value, counterpart, property);
        self.current_path.pop();
        sent
    }

    fn encode_value_for_plugin(
        &mut self,
        value: &Value,
        counterpart: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        let expected = self.expected_type(property);
        match (value, value.get(SPECIAL_VALUE_KEY).and_then(Value::as_str)) {
            (_, Some(ASSET_SIGNATURE)) if value.get("text").is_some() => value.clone(),
            (_, Some(kind @ (ASSET_SIGNATURE | ARCHIVE_SIGNATURE))) => {
                self.paths_replaced_by_placeholders
                    .push((self.current_path.clone(), InconclusiveReason::FileUnavailable));
                build_placeholder_asset_or_archive(kind, &value["hash"])
            }
            (_, Some(RESOURCE_REFERENCE_SIGNATURE))
                if !self.encoding.accepts_resource_references =>
            {
                value.get("id").unwrap_or(&value["urn"]).clone()
            }
            (_, Some(SECRET_SIGNATURE)) if self.encoding.accepts_secrets => {
                json!({SPECIAL_VALUE_KEY: SECRET_SIGNATURE, "value": self.encode_secret(value, counterpart, property)})
            }
            (_, Some(RESOURCE_REFERENCE_SIGNATURE)) => value.clone(),
            // Replace a secret with a placeholder. The other specially encoded values, which are
            // numbers and strings that JSON cannot represent, also get a placeholder.
            (_, Some(_)) => self.encode_secret(value, counterpart, property),
            (Value::Array(items), _) => {
                let item_type = if let Some(ExpectedType::List(it)) = expected { it } else { None };
                let item = |(index, item): (usize, _)| {
                    self.encode_member_or_item(
                        index.to_string(),
                        item,
                        counterpart.and_then(|it| it.get(index)),
                        item_type,
                    )
                };
                items.iter().enumerate().map(item).collect()
            }
            (Value::Object(members), _) => {
                let member = |(key, member): (&String, _)| {
                    let property = match expected {
                        Some(ExpectedType::Object(properties)) => properties.get(key),
                        Some(ExpectedType::Map(values)) => values,
                        _ => None,
                    };
                    let counterpart = counterpart.and_then(|it| it.get(key));
                    (
                        key.clone(),
                        self.encode_member_or_item(key.clone(), member, counterpart, property),
                    )
                };
                Value::Object(members.iter().map(member).collect())
            }
            _ => value.clone(),
        }
    }

    fn encode_secret(
        &mut self,
        secret: &Value,
        counterpart: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        let decrypted = if secret[SPECIAL_VALUE_KEY] == SECRET_SIGNATURE {
            unwrap_secret(secret)
        } else {
            None
        };
        if self.encoding.may_receive_secrets
            && let Some(value) = &decrypted
        {
            return self.encode_value_for_plugin(value, None, property);
        }
        self.paths_replaced_by_placeholders
            .push((self.current_path.clone(), InconclusiveReason::SecretUnavailable));
        match (
            counterpart.filter(|counterpart| counterpart.get(SPECIAL_VALUE_KEY).is_none()),
            decrypted,
        ) {
            (Some(plain_value), _) => self.encode_value_for_plugin(plain_value, None, property),
            // The `__pulumi_raw_state_delta` output tells the Terraform bridge how the Terraform
            // state differs from the resource's other outputs. Replace a secret in it with `{}`,
            // which means that there is no difference for that attribute.
            _ if self.current_path.first().is_some_and(|it| it == RAW_STATE_DELTA_KEY) => json!({}),
            (None, Some(decrypted)) => self.placeholder_of_same_type(&decrypted),
            (None, None) => self.placeholder_of_expected_type(property),
        }
    }

    fn expected_type(&self, property: Option<&'s Property>) -> Option<ExpectedType<'s>> {
        self.encoding.schema.zip(property).map(|(schema, it)| schema.expected_type(it))
    }

    fn placeholder_of_same_type(&self, value: &Value) -> Value {
        match (value, value.get(SPECIAL_VALUE_KEY).and_then(Value::as_str)) {
            (_, Some(kind @ (ASSET_SIGNATURE | ARCHIVE_SIGNATURE))) => {
                build_placeholder_asset_or_archive(kind, &Value::Null)
            }
            (Value::Array(_), _) => json!([]),
            (Value::Object(_), None) => json!({}),
            (Value::Bool(_), _) => false.into(),
            (Value::Number(_), _) => 1.into(),
            _ => self.placeholder.0.into(),
        }
    }

    /// Returns a placeholder of the type that the schema expects. The placeholder for an asset is a
    /// string, because providers often store an asset as its text.
    fn placeholder_of_expected_type(&self, property: Option<&'s Property>) -> Value {
        match (self.expected_type(property), property.and_then(Property::type_name)) {
            (Some(ExpectedType::List(_)), _) => json!([]),
            (Some(ExpectedType::Map(_) | ExpectedType::Object(_)), _) => json!({}),
            (_, Some("boolean")) => false.into(),
            (_, Some("integer" | "number")) => 1.into(),
            _ => self.placeholder.0.into(),
        }
    }
}

fn build_placeholder_asset_or_archive(kind: &str, hash: &Value) -> Value {
    let hash = hash.as_str().unwrap_or_default();
    let asset = json!({SPECIAL_VALUE_KEY: ASSET_SIGNATURE, "hash": hash, "text": PLACEHOLDER_TEXT});
    if kind == ASSET_SIGNATURE {
        asset
    } else {
        json!({SPECIAL_VALUE_KEY: ARCHIVE_SIGNATURE, "hash": hash, "assets": {PLACEHOLDER_TEXT: asset}})
    }
}
