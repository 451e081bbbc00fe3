//! Removes values stored in the state from a plugin's messages.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::literals::mask_quoted_and_bracketed_text;
use super::redacted::RedactedText;
use super::shape::normalize_property_name;
use super::{MASK, words};
use crate::core::text::{self, compile_regex};

const MAX_MESSAGE_LENGTH_TO_REDACT: usize = 16 << 10;
const MAX_REDACTED_MESSAGE_LENGTH: usize = 300;
/// The minimum length, in bytes, at which a word from a resource value is masked even when it
/// appears inside a longer word.
const MIN_SUBSTRING_MATCH_LENGTH: usize = 5;

/// Remembers the resource values that were sent to a plugin, and masks them in the plugin's
/// messages.
#[derive(Default)]
pub struct ResourceValueRedactor {
    /// Every word in the resource values that were sent to the plugin, in lowercase.
    resource_value_words: HashSet<String>,
    /// Property names, in lowercase and without underscores. Quoted text in a plugin's message is
    /// masked unless it is one of these names.
    property_names_to_show: HashSet<String>,
}

impl ResourceValueRedactor {
    pub fn with_text_to_mask(mut self, value: &str) -> Self {
        self.resource_value_words.extend(alphanumeric_words(value).map(str::to_lowercase));
        self
    }

    pub fn with_object_to_mask(self, object: &Map<String, Value>) -> Self {
        let redactor = self.with_property_names_to_show(object.keys().map(String::as_str));
        object.values().fold(redactor, Self::with_value_to_mask)
    }

    pub fn with_property_names_to_show<'a>(
        mut self,
        properties: impl Iterator<Item = &'a str>,
    ) -> Self {
        self.property_names_to_show.extend(properties.map(normalize_property_name));
        self
    }

    pub fn with_value_to_mask(self, value: &Value) -> Self {
        match value {
            Value::String(text) => self.with_text_to_mask(text),
            Value::Number(number) => self.with_text_to_mask(&number.to_string()),
            Value::Array(items) => items.iter().fold(self, Self::with_value_to_mask),
            // An object with a `plaintext` key is a Pulumi secret. The keys inside a secret are
            // secret too, so do not add them to `property_names_to_show`.
            Value::Object(object) if object.contains_key("plaintext") => {
                object.values().filter_map(Value::as_str).fold(self, Self::with_text_to_mask)
            }
            Value::Object(object) => self.with_object_to_mask(object),
            Value::Null | Value::Bool(_) => self,
        }
    }

    pub fn redact(&self, message: &str) -> RedactedText {
        // Go runtime errors mention types but never values, so they are safe to keep.
        static GO_RUNTIME_ERROR: LazyLock<Regex> = LazyLock::new(|| {
            let go_type = r"(?:\*|\[\]|map\[string\])*(?:interface \{\}|[\w.]+)";
            let pattern = format!(
                "interface conversion: {go_type} is {go_type}, not {go_type}|runtime error: (?:invalid \
                 memory address or nil pointer dereference|(?:index|slice bounds) out of range)"
            );
            compile_regex(&format!("^[a-z :]*?({pattern})"))
        });
        let message = text::shorten(message, MAX_MESSAGE_LENGTH_TO_REDACT);
        if let Some(found) = GO_RUNTIME_ERROR.captures(&message) {
            return RedactedText(found[1].into());
        }
        let is_name = |quoted: &str, _: &str| {
            quoted
                .split('.')
                .all(|it| self.property_names_to_show.contains(&normalize_property_name(it)))
        };
        let masked = mask_quoted_and_bracketed_text(
            message.strip_prefix("panic: ").unwrap_or(&message),
            is_name,
        );
        let line =
            masked.split_whitespace().map(|it| self.mask_if_resource_value(it)).collect::<Vec<_>>();
        words::redact_text(&line.join(" ")).shortened(MAX_REDACTED_MESSAGE_LENGTH)
    }

    fn mask_if_resource_value(&self, token: &str) -> String {
        let is_from_resource_value = |word: &str| {
            let word = word.to_lowercase();
            let partly_matches = |value_word: &String| {
                value_word.len() >= MIN_SUBSTRING_MATCH_LENGTH && word.contains(&**value_word)
                    || token.contains("...") && value_word.starts_with(&word)
            };
            self.resource_value_words.contains(&word)
                || !self.property_names_to_show.contains(&word)
                    && self.resource_value_words.iter().any(partly_matches)
        };
        if alphanumeric_words(token).any(is_from_resource_value) {
            MASK.into()
        } else {
            token.into()
        }
    }
}

fn alphanumeric_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn redact_with_values(values: &Value, message: &str) -> String {
        ResourceValueRedactor::default()
            .with_object_to_mask(values.as_object().unwrap())
            .redact(message)
            .to_string()
    }

    #[test]
    fn names_are_kept_and_values_are_masked() {
        let values =
            json!({"rules": [{"headers": {"kind": "rewrite"}}], "port": 5432, "owner": "Dana Fox"});
        for (message, expected) in [
            (
                r#"encoder failed on property "headers": element 0 ({map[kind:{rewrite}]}) isn't a list"#,
                r#"encoder failed on property "headers": element 0 (***) isn't a list"#,
            ),
            ("port 5432 is closed to dana fox", "port *** is closed to *** ***"),
            (r#"cannot use 'x\'y' or "unknown"#, "cannot use *** or ***"),
        ] {
            assert_eq!(redact_with_values(&values, message), expected);
        }
    }

    #[test]
    fn go_runtime_errors_are_kept_unchanged() {
        let panic = "interface conversion: interface {} is string, not *asset.Asset";
        assert_eq!(
            redact_with_values(
                &json!({"text": "this is not a string"}),
                &format!("panic: {panic} [recovered]")
            ),
            panic
        );
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(200))]

        #[test]
        fn a_value_is_masked_however_it_is_formatted(around in r#"[ a{}\[\]"'`\\\n]{0,6}"#, layout in 0..4) {
            let value = format!("{around}hunter{around}");
            let message = match layout {
                0 => format!("bad value {value:?} here"),
                1 => format!("bad value map[key:{{{value}}}] here"),
                2 => format!("bad value {}", value.to_uppercase()),
                _ => format!("bad value {value}"),
            };
            let redacted = redact_with_values(&json!({"key": value}), &message);
            prop_assert!(!redacted.to_lowercase().contains("hunter"));
        }
    }
}
