//! Answers a question about one resource's values.

use std::borrow::Cow;

use serde_json::Value;

use crate::facts::Certainty;
use crate::facts::urn::UNKNOWN;
use crate::knowledge::{Condition, Question, Shape};

/// The key that marks a typed value.
pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

/// `None` is "no".
pub fn answer(question: &Question, resource: &Value) -> Option<Certainty> {
    let holds = |condition: &Condition| {
        let path: Vec<&str> = condition.path.split('.').collect();
        holds(condition, resource, &path)
    };
    let any = (!question.any.is_empty()).then(|| question.any.iter().map(holds).max().flatten());
    let ignored = question.ignores.as_deref().map(|input| match resource.get("ignoreChanges") {
        None => Some(Certainty::IfIgnored),
        Some(_) => is_ignored(resource, input).then_some(Certainty::Yes),
    });
    question.when.iter().map(holds).chain(any).chain(ignored).min().flatten()
}

/// Whether `ignoreChanges` covers a top-level input.
pub fn is_ignored(resource: &Value, input: &str) -> bool {
    let paths = resource.get("ignoreChanges").and_then(Value::as_array).into_iter().flatten();
    let bare = |path: &str| path.trim_matches(['[', ']', '"']).to_owned();
    paths.filter_map(Value::as_str).map(bare).any(|path| path == input || path == "*")
}

/// The value inside any secret wrappers. `None` if it is encrypted.
pub fn reveal(value: &Value) -> Option<Cow<'_, Value>> {
    if value.get(SIGNATURE).is_none_or(|signature| signature != SECRET) {
        return Some(Cow::Borrowed(value));
    }
    let inner = serde_json::from_str(value.get("plaintext")?.as_str()?).ok()?;
    Some(Cow::Owned(reveal(&inner)?.into_owned()))
}

/// Values that fit any type, and do not count as using a property.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || text == UNKNOWN,
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.keys().all(|key| key.starts_with("__")),
        _ => false,
    }
}

/// Whether the provider filled in this key of the object, so that the user never wrote it.
pub fn is_defaulted(object: &Value, key: &str) -> bool {
    let defaults = object.get("__defaults").and_then(Value::as_array);
    defaults.is_some_and(|keys| keys.iter().any(|name| name == key))
}

fn holds(condition: &Condition, object: &Value, path: &[&str]) -> Option<Certainty> {
    let yes = |holds: bool| holds.then_some(Certainty::Yes);
    let (step, rest) = path.split_first()?;
    let key = step.strip_suffix("[]").unwrap_or(step);
    let Some(stored) = object.get(key) else {
        return yes(matches!(condition.is, None | Some(Shape::Absent | Shape::Unset)));
    };
    if is_defaulted(object, key) && matches!(condition.is, Some(Shape::Set | Shape::Unset)) {
        return yes(condition.is == Some(Shape::Unset));
    }
    let Some(value) = reveal(stored) else {
        return match (condition.is, rest) {
            (Some(Shape::Set), []) => yes(true),
            (Some(Shape::Absent | Shape::Unset), []) => None,
            _ => Some(Certainty::Hidden),
        };
    };
    if key != *step {
        let element =
            |item| reveal(item).map_or(Some(Certainty::Hidden), |v| holds(condition, &v, rest));
        return value.as_array()?.iter().map(element).max().flatten();
    }
    if !rest.is_empty() {
        return holds(condition, &value, rest);
    }
    yes(match condition.is {
        Some(Shape::Set) => !is_blank(&value),
        Some(Shape::Unset) => is_blank(&value),
        Some(Shape::Absent) => false,
        Some(Shape::List) => value.is_array(),
        Some(Shape::FilledList) => value.is_array() && !is_blank(&value),
        Some(Shape::Map) => value.is_object() && !is_blank(&value),
        Some(Shape::Number) => value.is_number(),
        Some(Shape::String) => value.is_string(),
        Some(Shape::True) => *value == true,
        None => condition
            .lacks
            .as_ref()
            .is_some_and(|part| !value.as_str().unwrap_or("").contains(part)),
    })
}
