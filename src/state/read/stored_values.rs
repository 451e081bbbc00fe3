//! Parses one resource's inputs, outputs, `ignoreChanges` and `replaceOnChanges` into a JSON value.

use serde_json::Value;

use super::limits;
use super::window::decode_utf8_lossy;
use crate::core::json::{self, ObjectMembers};

/// Parses a resource's `inputs`, `outputs`, `ignoreChanges` and `replaceOnChanges`. Returns `None`
/// if they are too large or too deeply nested. The values may contain secrets, so they must never
/// be stored or reported.
pub fn parse_resource_values(json: &[u8]) -> Option<Value> {
    if !json::fits_size_limit(json, limits::MAX_RESOURCE_VALUES_SIZE) {
        return None;
    }
    let json = decode_utf8_lossy(json);
    let resource = ObjectMembers::parse(&json);
    let parts =
        ["inputs", "outputs", "ignoreChanges", "replaceOnChanges"].into_iter().filter_map(|key| {
            Some(
                serde_json::from_str(resource.get_ignoring_case(key)?)
                    .map(|value| (key.to_owned(), value)),
            )
        });
    parts.collect::<Result<_, _>>().ok().map(Value::Object)
}

/// Parses JSON from inside a resource. Returns `None` if it is invalid or too large.
pub fn parse_json_within_size_limit(text: &str) -> Option<Value> {
    json::fits_size_limit(text.as_bytes(), limits::MAX_RESOURCE_VALUES_SIZE)
        .then(|| serde_json::from_str(text).ok())?
}
