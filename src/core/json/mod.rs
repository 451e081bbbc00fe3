//! JSON helpers for cases that serde_json does not cover: input too large to keep in memory, and
//! input that must be read the way Go reads it.
//!
//! `extent` finds the end of a value that has not been validated. `tokens` walks valid JSON, and
//! `members` uses it to take an object or a list apart without parsing the values.

mod extent;
pub mod lexing;
mod members;
pub mod tokens;

pub use extent::{JsonItemCounts, JsonProblem, JsonValueScanner, MAX_VALUE_SIZE, fits_size_limit};
pub use members::{
    JsonMemberSpan, LossyString, ObjectMembers, decode_string, decode_string_token, list_items,
    split_object_or_list,
};

/// Describes a JSON error without quoting the invalid value. serde's own message quotes the value,
/// which may be a secret.
pub fn describe_json_error(error: &serde_json::Error) -> String {
    let problem = match error.classify() {
        serde_json::error::Category::Data => "a field is missing or has the wrong type",
        serde_json::error::Category::Eof => "the JSON is truncated",
        _ => "the JSON is invalid",
    };
    format!("{problem} at line {}, column {}", error.line(), error.column())
}

/// Returns `json` unchanged if it is valid JSON.
pub fn validate_json(json: &str) -> serde_json::Result<&str> {
    serde_json::from_str(json).map(|serde::de::IgnoredAny| json)
}
