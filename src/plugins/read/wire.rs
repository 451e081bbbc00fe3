//! The messages of Pulumi's plugin protocol, with only the fields that stackscan uses. The field
//! numbers come from `proto/pulumi/provider.proto` and `plugin.proto` in pulumi/pulumi.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct};
use serde_json::{Map, Value};

pub type JsonObject = Map<String, Value>;

#[derive(Message)]
pub struct PluginInfo {
    #[prost(string, tag = "1")]
    pub version: String,
}

#[derive(Message)]
pub struct HandshakeRequest {
    #[prost(string, tag = "1")]
    pub engine_address: String,
    #[prost(bool, tag = "4")]
    pub configure_with_urn: bool,
    #[prost(bool, tag = "5")]
    pub supports_views: bool,
    #[prost(bool, tag = "6")]
    pub supports_refresh_before_update: bool,
    #[prost(bool, tag = "7")]
    pub invoke_with_preview: bool,
}

#[derive(Message)]
pub struct HandshakeResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "2")]
    pub accept_resources: bool,
}

#[derive(Message)]
pub struct ParameterizeRequest {
    #[prost(message, tag = "2")]
    pub value: Option<ProviderParameterization>,
}

/// The parameter that turns a generic plugin, such as `terraform-provider`, into the provider of
/// one package.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct ProviderParameterization {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
    #[prost(bytes, tag = "3")]
    pub value: Vec<u8>,
}

#[derive(Message)]
pub struct SchemaRequest {
    #[prost(string, tag = "2")]
    pub subpackage_name: String,
    #[prost(string, tag = "3")]
    pub subpackage_version: String,
}

#[derive(Message)]
pub struct SchemaResponse {
    #[prost(bytes = "bytes", tag = "1")]
    pub schema: Bytes,
}

#[derive(Message)]
pub struct ConfigureRequest {
    #[prost(btree_map = "string, string", tag = "1")]
    pub variables: BTreeMap<String, String>,
    #[prost(message, tag = "2")]
    pub args: Option<Struct>,
    #[prost(bool, tag = "3")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "4")]
    pub accept_resources: bool,
    #[prost(bool, tag = "5")]
    pub sends_old_inputs: bool,
    #[prost(bool, tag = "6")]
    pub sends_old_inputs_to_delete: bool,
    #[prost(string, tag = "7")]
    pub id: String,
    #[prost(string, tag = "8")]
    pub urn: String,
    #[prost(string, tag = "9")]
    pub name: String,
    #[prost(string, tag = "10")]
    pub type_token: String,
}

#[derive(Message)]
pub struct ConfigureResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "3")]
    pub accept_resources: bool,
}

#[derive(Message)]
pub struct CheckRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(message, tag = "2")]
    pub olds: Option<Struct>,
    #[prost(message, tag = "3")]
    pub news: Option<Struct>,
    #[prost(bytes, tag = "5")]
    pub random_seed: Vec<u8>,
    #[prost(string, tag = "6")]
    pub name: String,
    #[prost(string, tag = "7")]
    pub type_token: String,
}

#[derive(Message)]
pub struct CheckResponse {
    #[prost(message, tag = "1")]
    pub inputs: Option<Struct>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}

#[derive(Message)]
pub struct CheckFailure {
    #[prost(string, tag = "1")]
    pub property: String,
    #[prost(string, tag = "2")]
    pub reason: String,
}

#[derive(Message)]
pub struct DiffRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(message, tag = "3")]
    pub olds: Option<Struct>,
    #[prost(message, tag = "4")]
    pub news: Option<Struct>,
    #[prost(string, repeated, tag = "5")]
    pub ignore_changes: Vec<String>,
    #[prost(message, tag = "6")]
    pub old_inputs: Option<Struct>,
    #[prost(string, tag = "7")]
    pub name: String,
    #[prost(string, tag = "8")]
    pub type_token: String,
}

#[derive(Message)]
pub struct DiffResponse {
    #[prost(string, repeated, tag = "1")]
    pub replaces: Vec<String>,
    #[prost(int32, tag = "4")]
    pub changes: i32,
    #[prost(string, repeated, tag = "5")]
    pub diffs: Vec<String>,
    #[prost(btree_map = "string, message", tag = "6")]
    pub detailed_diff: BTreeMap<String, PropertyDiff>,
}

impl DiffResponse {
    /// The `changes` value that means the provider did not compute a diff, so the Pulumi engine
    /// compares the inputs itself.
    pub const CHANGES_UNKNOWN: i32 = 0;
    /// The `changes` value that means the resource has no changes.
    pub const NO_CHANGES: i32 = 1;
}

#[derive(PartialEq, Message)]
pub struct PropertyDiff {
    #[prost(int32, tag = "1")]
    pub kind: i32,
}

impl PropertyDiff {
    /// Whether the change requires a replacement. In Pulumi's protocol, those kinds of change have
    /// the odd numbers: `ADD_REPLACE`, `DELETE_REPLACE` and `UPDATE_REPLACE`.
    pub fn requires_replacement(&self) -> bool {
        self.kind % 2 == 1
    }
}

pub fn json_to_protobuf_struct(object: &JsonObject) -> Option<Struct> {
    let fields = object.iter().map(|(key, value)| (key.clone(), json_to_protobuf_value(value)));
    Some(Struct { fields: fields.collect() })
}

fn json_to_protobuf_value(value: &Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Some(Kind::NullValue(0)),
        Value::Bool(flag) => Some(Kind::BoolValue(*flag)),
        Value::Number(number) => number.as_f64().map(Kind::NumberValue),
        Value::String(text) => Some(Kind::StringValue(text.clone())),
        Value::Array(items) => Some(Kind::ListValue(ListValue {
            values: items.iter().map(json_to_protobuf_value).collect(),
        })),
        Value::Object(object) => json_to_protobuf_struct(object).map(Kind::StructValue),
    };
    prost_types::Value { kind }
}

pub fn protobuf_struct_to_json(object: Struct) -> JsonObject {
    object.fields.into_iter().map(|(key, value)| (key, protobuf_value_to_json(value))).collect()
}

fn protobuf_value_to_json(value: prost_types::Value) -> Value {
    match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => flag.into(),
        Some(Kind::NumberValue(number)) => number.into(),
        Some(Kind::StringValue(text)) => text.into(),
        Some(Kind::ListValue(list)) => {
            list.values.into_iter().map(protobuf_value_to_json).collect()
        }
        Some(Kind::StructValue(object)) => protobuf_struct_to_json(object).into(),
    }
}
