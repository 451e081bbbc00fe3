//! Hashes a resource's property values, so that the rest of stackscan never sees the values.

use std::hash::{BuildHasher, Hash, Hasher};

use serde_json::{Map, Value};

use crate::core::urn::UNKNOWN_VALUE_PLACEHOLDER;
use crate::preview::facts::{HashedInput, InputValueKind};
use crate::state::facts::signature::{DEFAULTS_KEY, keys_set_by_provider_defaults};

/// Inputs that programs often fill with the resource's name, and that can be updated in place.
const TAG_AND_DESCRIPTION_INPUTS: [&str; 5] =
    ["tags", "tagsAll", "labels", "description", "comment"];
/// Outputs shorter than this, such as "1" or "none", are ignored because they are too common to
/// identify a resource.
const MIN_HASHED_OUTPUT_LENGTH: usize = 5;
/// The text that a preview shows instead of a secret's value.
const HIDDEN_SECRET_TEXT: &str = "[secret]";

pub fn hash_inputs(inputs: &Map<String, Value>, resource_name: &str) -> Vec<HashedInput> {
    let hash_input = |(name, value): (&String, &Value)| {
        let mut hasher = ValueHasher { resource_name, ..ValueHasher::default() };
        let hash = hasher.hash(value);
        let nested_string_hashes = std::mem::take(&mut hasher.nested_string_hashes);
        hasher.ignores_resource_name = TAG_AND_DESCRIPTION_INPUTS.contains(&&**name);
        let hash_without_resource_name =
            if hasher.ignores_resource_name { hasher.hash(value) } else { hash };
        HashedInput {
            name: name.clone(),
            hash,
            hash_without_resource_name,
            nested_string_hashes,
            kind: hasher.kind,
            dependencies: Vec::new(),
        }
    };
    members_set_by_program(inputs).into_iter().map(hash_input).collect()
}

/// Hashes a resource's id and string outputs in the same way as inputs, so that they can be matched
/// with the inputs of other resources.
pub fn hash_outputs(id: &str, outputs: &Map<String, Value>) -> Vec<u64> {
    let texts = outputs.values().filter_map(Value::as_str).chain([id]);
    let identifying =
        texts.filter(|text| text.len() >= MIN_HASHED_OUTPUT_LENGTH && *text != HIDDEN_SECRET_TEXT);
    let mut hasher = ValueHasher::default();
    identifying.map(|text| hasher.hash(&text.into())).collect()
}

/// The object's members sorted by name, excluding internal keys and provider defaults.
fn members_set_by_program(object: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let is_default = |name: &str| keys_set_by_provider_defaults(object).any(|key| key == name);
    let is_internal = |name: &str| matches!(name, DEFAULTS_KEY | "__internal" | "__meta");
    let mut members: Vec<_> = object
        .iter()
        .filter(|(name, value)| !value.is_null() && !is_internal(name) && !is_default(name))
        .collect();
    members.sort_by_key(|(name, _)| *name);
    members
}

#[derive(Default)]
struct ValueHasher<'a> {
    resource_name: &'a str,
    ignores_resource_name: bool,
    kind: InputValueKind,
    nested_string_hashes: Vec<u64>,
}

impl ValueHasher<'_> {
    fn hash(&mut self, value: &Value) -> u64 {
        let mut state = foldhash::quality::FixedState::default().build_hasher();
        std::mem::discriminant(value).hash(&mut state);
        match value {
            Value::String(text) if is_auto_generated_name(text, self.resource_name) => {
                self.kind = self.kind.max(InputValueKind::AutoName);
            }
            Value::String(text) if self.ignores_resource_name => {
                text.split(self.resource_name).for_each(|part| part.hash(&mut state));
            }
            Value::String(text) => {
                self.kind = self.kind.max(match &**text {
                    UNKNOWN_VALUE_PLACEHOLDER => InputValueKind::Unknown,
                    HIDDEN_SECRET_TEXT => InputValueKind::Secret,
                    _ => InputValueKind::OrdinaryValue,
                });
                text.hash(&mut state);
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.hash_collection_element(item).hash(&mut state))
            }
            Value::Object(object) => {
                for (name, value) in members_set_by_program(object) {
                    (name, self.hash_collection_element(value)).hash(&mut state);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => value.hash(&mut state),
        }
        state.finish()
    }

    fn hash_collection_element(&mut self, value: &Value) -> u64 {
        let hash = self.hash(value);
        self.nested_string_hashes.extend(value.is_string().then_some(hash));
        hash
    }
}

/// Whether the text is an auto-generated name: the resource's name plus 7 or 8 hexadecimal digits.
fn is_auto_generated_name(text: &str, resource_name: &str) -> bool {
    let Some((start, rest)) = text.split_at_checked(resource_name.len()) else { return false };
    let suffix = rest.trim_start_matches(['-', '_']).trim_end_matches(".fifo");
    !resource_name.is_empty()
        && start.eq_ignore_ascii_case(resource_name)
        && matches!(suffix.len(), 7 | 8)
        && suffix.bytes().all(|byte| byte.is_ascii_hexdigit())
}
