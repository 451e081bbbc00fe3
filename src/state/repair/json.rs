//! Edits parts of valid JSON while preserving the rest of the text exactly.

use std::borrow::Cow;
use std::ops::Range;

pub use crate::core::json::decode_string;
use crate::core::json::{JsonMemberSpan, split_object_or_list};

/// One segment of a path into a JSON value.
#[derive(Clone, Copy)]
pub enum PathSegment<'a> {
    /// A field of the state format. Its key is matched case-insensitively, as in Pulumi.
    Field(&'a str),
    /// A key inside a resource's inputs or outputs. It is matched case-sensitively.
    Property(&'a str),
    /// Every member of an object, or item of a list.
    EveryChild,
}

pub enum JsonValueChange {
    Keep,
    Replace(String),
    Remove,
}

impl PathSegment<'_> {
    fn matches(self, part: &JsonMemberSpan, json: &str) -> bool {
        let name = || decode_string(&json[part.key_range.clone()]);
        match self {
            PathSegment::Field(field) => {
                name().is_some_and(|name| name.eq_ignore_ascii_case(field))
            }
            PathSegment::Property(property) => name().is_some_and(|name| name == property),
            PathSegment::EveryChild => true,
        }
    }
}

/// Finds the value at a path. If a key is repeated, the last non-null value wins, as in Pulumi.
pub fn find(json: &str, path: &[PathSegment]) -> Option<JsonMemberSpan> {
    let (segment, remaining_path) = path.split_first()?;
    let is_match = |part: &JsonMemberSpan| {
        segment.matches(part, json) && &json[part.value_range.clone()] != "null"
    };
    let part = split_object_or_list(json).into_iter().rfind(is_match)?;
    if remaining_path.is_empty() {
        return Some(part);
    }
    let shift =
        |span: Range<usize>| span.start + part.value_range.start..span.end + part.value_range.start;
    let inner = find(&json[part.value_range.clone()], remaining_path)?;
    Some(JsonMemberSpan {
        key_range: shift(inner.key_range),
        value_range: shift(inner.value_range),
    })
}

pub fn get<'a>(json: &'a str, path: &[PathSegment]) -> Option<&'a str> {
    find(json, path).map(|part| &json[part.value_range])
}

pub fn get_decoded_string<'a>(json: &'a str, path: &[PathSegment]) -> Option<Cow<'a, str>> {
    decode_string(get(json, path)?)
}

pub fn encode_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Applies `change` to every value at the path. Returns `None` if nothing changed.
pub fn update(
    json: &str,
    path: &[PathSegment],
    change: &mut dyn FnMut(&str) -> JsonValueChange,
) -> Option<String> {
    let (segment, remaining_path) = path.split_first()?;
    let parts = split_object_or_list(json);
    let mut change_for_member = |part: &JsonMemberSpan| {
        let value = &json[part.value_range.clone()];
        if !segment.matches(part, json) {
            JsonValueChange::Keep
        } else if remaining_path.is_empty() {
            change(value)
        } else {
            update(value, remaining_path, change)
                .map_or(JsonValueChange::Keep, JsonValueChange::Replace)
        }
    };
    let changes: Vec<_> = parts.iter().map(&mut change_for_member).collect();
    let is_changed = changes.iter().any(|change| !matches!(change, JsonValueChange::Keep));
    is_changed.then(|| rebuild_object_or_array(json, &parts, &changes))
}

/// Rebuilds the JSON object or array `json`, applying each of `changes` to the member or item at
/// the same index in `parts`. A member or item that is not removed keeps the comma and white space
/// that precede it.
fn rebuild_object_or_array(
    json: &str,
    parts: &[JsonMemberSpan],
    changes: &[JsonValueChange],
) -> String {
    let (opening, closing) =
        (&json[..parts[0].key_range.start], &json[parts[parts.len() - 1].value_range.end..]);
    let mut body = String::new();
    for (index, (part, change)) in parts.iter().zip(changes).enumerate() {
        let value = match change {
            JsonValueChange::Keep => &json[part.value_range.clone()],
            JsonValueChange::Replace(value) => value,
            JsonValueChange::Remove => continue,
        };
        let start =
            if body.is_empty() { part.key_range.start } else { parts[index - 1].value_range.end };
        body += &json[start..part.value_range.start];
        body += value;
    }
    if body.is_empty() {
        [opening.trim_end(), closing.trim_start()].concat()
    } else {
        [opening, &body, closing].concat()
    }
}

/// Removes the values at the path. Returns `None` if there are none.
pub fn remove(json: &str, path: &[PathSegment]) -> Option<String> {
    update(json, path, &mut |_| JsonValueChange::Remove)
}

/// Replaces or adds a member of an object, creating any missing parent objects.
pub fn set(object: &str, path: &[PathSegment], value: &str) -> String {
    let Some((segment @ (PathSegment::Field(name) | PathSegment::Property(name)), remaining_path)) =
        path.split_first()
    else {
        return value.into();
    };
    let object = if object.trim_start().starts_with('{') { object } else { "{}" };
    update(object, &[*segment], &mut |old| {
        JsonValueChange::Replace(set(old, remaining_path, value))
    })
    .unwrap_or_else(|| {
        let member = format!("{}: {}", encode_string(name), set("{}", remaining_path, value));
        let parts = split_object_or_list(object);
        let Some((first, last)) = parts.first().zip(parts.last()) else {
            return format!("{{{member}}}");
        };
        let indent = object[..first.key_range.start].rsplit('{').next().unwrap_or_default();
        let (before, after) = object.split_at(last.value_range.end);
        format!("{before},{indent}{member}{after}")
    })
}

#[cfg(test)]
mod tests {
    use super::PathSegment::{EveryChild, Field, Property};
    use super::*;

    #[test]
    fn a_removal_leaves_valid_json_in_the_same_layout() {
        let list = "{\"A\": [\n  1,\n  2.50,\n  3\n]}";
        let without = |removed: &[&str]| {
            let mut change = |it: &str| {
                if removed.contains(&it) { JsonValueChange::Remove } else { JsonValueChange::Keep }
            };
            update(list, &[Field("a"), EveryChild], &mut change)
        };
        assert_eq!(without(&["1"]).unwrap(), "{\"A\": [\n  2.50,\n  3\n]}");
        assert_eq!(without(&["2.50", "3"]).unwrap(), "{\"A\": [\n  1\n]}");
        assert_eq!(without(&["1", "2.50", "3"]).unwrap(), "{\"A\": []}");
        assert_eq!(without(&[]), None);
    }

    #[test]
    fn set_replaces_a_member_or_creates_its_path() {
        let path = [Field("inputs"), Property("version")];
        for (before, after) in [
            (r#"{"inputs":{"vers\u0069on":1,"z":2}}"#, r#"{"inputs":{"vers\u0069on":0,"z":2}}"#),
            (
                r#"{ "inputs": { "Version": 1 } }"#,
                r#"{ "inputs": { "Version": 1, "version": 0 } }"#,
            ),
            (r#"{"inputs":null}"#, r#"{"inputs":{"version": 0}}"#),
            (r#"{"a":1}"#, r#"{"a":1,"inputs": {"version": 0}}"#),
        ] {
            assert_eq!(set(before, &path, "0"), after);
        }
    }
}
