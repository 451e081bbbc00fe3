//! Tests one resource's property values against a `StateQuery`, which describes the resources
//! affected by a known bug or a breaking change.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::stored_values::parse_json_within_size_limit;
use crate::core::urn::UNKNOWN_VALUE_PLACEHOLDER;
use crate::state::facts::QueryMatchCertainty;
use crate::state::facts::signature::{
    SECRET_SIGNATURE, SPECIAL_VALUE_KEY, keys_set_by_provider_defaults,
};
use crate::state::knowledge::{QueryCondition, StateQuery, ValueTest};

/// Tests whether a resource meets the conditions of `query`, which selects the resources affected
/// by a known bug or breaking change. Returns `None` if it does not. `parse_values` is called only
/// if the query needs the resource's values.
pub fn evaluate_query<'v>(
    query: &StateQuery,
    parse_values: impl FnOnce() -> Option<&'v Value>,
) -> Option<QueryMatchCertainty> {
    if !query.needs_property_values() {
        return Some(QueryMatchCertainty::Yes);
    }
    let resource = parse_values()?;
    let evaluate = |condition: &QueryCondition| {
        let path: Vec<&str> = condition.path.split('.').collect();
        evaluate_condition(condition, resource, &path)
    };
    let any = (!query.any_of_conditions.is_empty())
        .then(|| query.any_of_conditions.iter().map(evaluate).max().flatten());
    let ignored = query.input_required_in_ignore_changes.as_deref().map(|input| {
        match resource.get("ignoreChanges") {
            None => Some(QueryMatchCertainty::DependsOnUnrecordedIgnoreChanges),
            Some(_) => IgnoreChangesPaths::new(resource)
                .is_ignored(input)
                .then_some(QueryMatchCertainty::Yes),
        }
    });
    query.when.iter().map(evaluate).chain(any).chain(ignored).min().flatten()
}

/// The paths in a resource's `ignoreChanges`.
pub struct IgnoreChangesPaths<'a>(BTreeSet<&'a str>);

impl<'a> IgnoreChangesPaths<'a> {
    pub fn new(resource: &'a Value) -> Self {
        let paths = resource.get("ignoreChanges").and_then(Value::as_array).into_iter().flatten();
        Self(paths.filter_map(Value::as_str).map(|it| it.trim_matches(['[', ']', '"'])).collect())
    }

    pub fn is_ignored(&self, top_level_input: &str) -> bool {
        self.0.contains(top_level_input) || self.0.contains("*")
    }
}

/// The value inside any secret wrappers. `None` if it is encrypted or too large to parse.
pub fn unwrap_secret(value: &Value) -> Option<Cow<'_, Value>> {
    if value.get(SPECIAL_VALUE_KEY).is_none_or(|signature| signature != SECRET_SIGNATURE) {
        return Some(Cow::Borrowed(value));
    }
    let inner = parse_json_within_size_limit(value.get("plaintext")?.as_str()?)?;
    Some(Cow::Owned(unwrap_secret(&inner)?.into_owned()))
}

/// Whether the value is empty or is Pulumi's placeholder for an unknown value. Queries treat both
/// as not set, and the schema check accepts both for a property of any type.
pub fn is_empty_or_unknown(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || text == UNKNOWN_VALUE_PLACEHOLDER,
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.keys().all(|key| key.starts_with("__")),
        _ => false,
    }
}

fn evaluate_condition(
    condition: &QueryCondition,
    object: &Value,
    path: &[&str],
) -> Option<QueryMatchCertainty> {
    let match_if = |is_match: bool| is_match.then_some(QueryMatchCertainty::Yes);
    let (segment, remaining_path) = path.split_first()?;
    let key = segment.strip_suffix("[]").unwrap_or(segment);
    let Some(stored) = object.get(key) else {
        return match_if(matches!(condition.is, None | Some(ValueTest::Absent | ValueTest::Unset)));
    };
    if keys_set_by_provider_defaults(object.as_object()?).any(|name| name == key)
        && matches!(condition.is, Some(ValueTest::Set | ValueTest::Unset | ValueTest::Scalar))
    {
        return match_if(condition.is == Some(ValueTest::Unset));
    }
    let Some(value) = unwrap_secret(stored) else {
        return match (condition.is, remaining_path) {
            (Some(ValueTest::Set), []) => match_if(true),
            (Some(ValueTest::Absent | ValueTest::Unset), []) => None,
            _ => Some(QueryMatchCertainty::UnknownFromState),
        };
    };
    if key != *segment {
        let evaluate_item = |item| {
            unwrap_secret(item).map_or(Some(QueryMatchCertainty::UnknownFromState), |v| {
                evaluate_condition(condition, &v, remaining_path)
            })
        };
        return value.as_array()?.iter().map(evaluate_item).max().flatten();
    }
    if !remaining_path.is_empty() {
        return evaluate_condition(condition, &value, remaining_path);
    }
    match_if(match condition.is {
        Some(ValueTest::Set) => !is_empty_or_unknown(&value),
        Some(ValueTest::Unset) => is_empty_or_unknown(&value),
        Some(ValueTest::Absent) => false,
        Some(ValueTest::List) => value.is_array(),
        Some(ValueTest::NonEmptyList) => value.is_array() && !is_empty_or_unknown(&value),
        Some(ValueTest::Map) => value.is_object() && !is_empty_or_unknown(&value),
        Some(ValueTest::Scalar) => {
            !value.is_array() && !value.is_object() && !is_empty_or_unknown(&value)
        }
        Some(ValueTest::Number) => value.is_number(),
        Some(ValueTest::String) => value.is_string(),
        Some(ValueTest::True) => *value == true,
        None => condition
            .lacks
            .as_ref()
            .is_some_and(|part| !value.as_str().unwrap_or("").contains(part)),
    })
}
