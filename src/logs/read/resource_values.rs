//! Blanks out resource inputs and outputs that appear in a log as JSON. A value can look like an
//! error, and must not be diagnosed or quoted.
//!
//! A JSON parser cannot be used, because the lines may have prefixes, be nested in JSON events, or
//! be cut off anywhere.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::core::text::compile_bytes_regex;

/// Whitespace, and the color codes that `jq` puts between tokens.
const JSON_WHITESPACE: &str = r"(?:\s|\x1b\[[0-9;]*m)*";
/// How many bytes of the previous chunk are searched again, to find an `inputs` or `outputs` key
/// that spans two chunks.
const KEY_LOOKBACK_BYTES: usize = 128;

/// Matches a JSON field that only a Pulumi resource has. Nothing is blanked out until such a field
/// is seen, because in JSON from another program, an `outputs` field can contain real errors.
static RESOURCE_FIELD_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    // The pattern omits each key's opening quote for speed. With that quote, the regex engine would
    // have to examine every quote in the log.
    compile_bytes_regex(&format!(
        r#"\burn\\*"{JSON_WHITESPACE}:{JSON_WHITESPACE}\\*"urn:pulumi:|\bcustom\\*"{JSON_WHITESPACE}:{JSON_WHITESPACE}(?:true|false)"#
    ))
});
static INPUTS_OR_OUTPUTS_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile_bytes_regex(&format!(r#""(?:in|out)puts\\*"{JSON_WHITESPACE}:{JSON_WHITESPACE}\{{"#))
});
/// Matches a line that looks like pretty-printed JSON: indentation followed by a string, number,
/// keyword or bracket. Other text, such as a timestamp, may come before the indentation. Blank
/// lines, and the `...` that marks omitted text, also match.
static JSON_LINE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let indented = r#"(?:  |\t|\\t)(?:\x1b\[[0-9;]*m)*(?:\\*"|[-\[\]{}\d]|true|false|null|\.\.\.)"#;
    compile_bytes_regex(&format!(
        r#"{indented}|^\s*(?:["\]}}]|\.\.\.|[\[{{]?$|(?:[-.\d]+|true|false|null),?$)"#
    ))
});

/// Overwrites resource inputs and outputs in one log with spaces. The log is passed in one chunk at
/// a time.
#[derive(Default)]
pub struct ResourceValueBlanker {
    has_seen_resource: bool,
    unclosed_object: Option<UnclosedJsonObjectParser>,
    has_blanked_values: bool,
    /// Whether the resource JSON in the log comes from Pulumi engine events, such as those of
    /// `pulumi up --json`, and not from a state.
    is_engine_event_log: bool,
}

/// The parser state for a resource's `inputs` or `outputs` JSON object whose closing brace has not
/// been read.
#[derive(Default)]
struct UnclosedJsonObjectParser {
    depth: usize,
    /// How many times this JSON has been escaped by being nested in a JSON string.
    json_escape_level: u32,
    backslash_count: usize,
    is_in_string: bool,
    /// In a JSON log, the resource's JSON can be split across the `message` strings of several
    /// events. This is true after one such string ends and before the next starts. Braces there
    /// belong to the log events, so they do not change `depth`.
    is_outside_message_string: bool,
}

impl ResourceValueBlanker {
    /// Whether the log quotes resources from a state.
    pub fn has_seen_state(&self) -> bool {
        self.has_blanked_values && !self.is_engine_event_log
    }

    /// Blanks the resource values in a chunk, which should end at the end of a line. The bytes
    /// before `new_bytes_start` repeat the end of the previous chunk.
    pub fn blank_values_in_chunk(&mut self, chunk: &mut [u8], new_bytes_start: usize) {
        let mut at = new_bytes_start;
        loop {
            if let Some(unclosed_object) = &mut self.unclosed_object {
                let Some(end) = unclosed_object.overwrite_strings_with_spaces(chunk, at) else {
                    return;
                };
                at = end;
            }
            self.unclosed_object = None;
            let Some((start, unclosed_object)) =
                self.find_next_inputs_or_outputs(chunk, at, new_bytes_start)
            else {
                return;
            };
            at = start;
            self.unclosed_object = Some(unclosed_object);
            self.has_blanked_values = true;
        }
    }

    /// Finds the next `"inputs": {` or `"outputs": {` whose opening brace is at offset `at` or
    /// later. Returns the offset just after the brace, and a parser for the JSON object that the
    /// brace opens.
    fn find_next_inputs_or_outputs(
        &mut self,
        chunk: &[u8],
        at: usize,
        new_bytes_start: usize,
    ) -> Option<(usize, UnclosedJsonObjectParser)> {
        let mut from =
            if at == new_bytes_start { at.saturating_sub(KEY_LOOKBACK_BYTES) } else { at };
        if !self.has_seen_resource {
            from = RESOURCE_FIELD_PATTERN.find_at(chunk, from)?.end();
            self.has_seen_resource = true;
            self.is_engine_event_log = memchr::memmem::find(chunk, b"resourcePreEvent").is_some();
        }
        let key =
            INPUTS_OR_OUTPUTS_KEY.find_iter(&chunk[from..]).find(|key| from + key.end() > at)?;
        let backslash_count = key.as_bytes().iter().filter(|byte| **byte == b'\\').count();
        let unclosed_object = UnclosedJsonObjectParser {
            depth: 1,
            json_escape_level: json_escape_depth(backslash_count),
            ..Default::default()
        };
        Some((from + key.end(), unclosed_object))
    }
}

impl UnclosedJsonObjectParser {
    /// Overwrites the JSON object's strings with spaces. Returns the offset where the object ends
    /// or is cut off, or `None` if it continues past `text`.
    fn overwrite_strings_with_spaces(&mut self, text: &mut [u8], from: usize) -> Option<usize> {
        for at in from..text.len() {
            let byte = text[at];
            let starts_line = text[..at].last().is_some_and(is_line_break);
            let line = || text[at..].split(is_line_break).next().unwrap_or_default();
            if self.is_in_string && is_line_break(&byte)
                || starts_line && !JSON_LINE_PATTERN.is_match(line())
            {
                return Some(at);
            }
            let was_in_string = self.is_in_string;
            self.advance_parser(byte);
            if was_in_string && self.is_in_string {
                text[at] = b' ';
            }
            if self.depth == 0 {
                return Some(at + 1);
            }
        }
        None
    }

    fn advance_parser(&mut self, byte: u8) {
        let level = json_escape_depth(self.backslash_count);
        self.backslash_count = if byte == b'\\' { self.backslash_count + 1 } else { 0 };
        match byte {
            b'"' if level == self.json_escape_level => self.is_in_string ^= true,
            b'"' if level + 1 == self.json_escape_level => {
                self.is_outside_message_string ^= true;
                self.is_in_string = false;
            }
            _ if self.is_in_string || self.is_outside_message_string => {}
            b'{' => self.depth += 1,
            b'}' => self.depth -= 1,
            _ => {}
        }
    }
}

/// How many times a quote was JSON-escaped, given the number of backslashes before it. For example,
/// `"` gives 0, `\"` gives 1, and `\\\"` gives 2.
fn json_escape_depth(backslash_count: usize) -> u32 {
    backslash_count.trailing_ones()
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sample_resource() -> serde_json::Value {
        json!({
            "urn": "urn:pulumi:dev::shop::acme:a:B::b",
            "custom": true,
            "inputs": {"a": "hidden } \" hidden \\", "b": [1, -2.5, null, {"hidden": ["hidden"]}]},
            "outputs": {"a": {}, "b": "{ hidden\nhidden"},
            "parent": "kept",
        })
    }

    fn blank_in_two_chunks(text: &str, cut: usize) -> String {
        let mut bytes = text.as_bytes().to_vec();
        let mut values = ResourceValueBlanker::default();
        values.blank_values_in_chunk(&mut bytes[..cut], 0);
        values.blank_values_in_chunk(&mut bytes, cut);
        String::from_utf8(bytes).unwrap()
    }

    fn map_lines(text: &str, wrap: impl Fn(&str) -> String) -> String {
        text.lines().map(|line| wrap(line) + "\n").collect()
    }

    fn wrap_in_json_events(text: &str) -> String {
        map_lines(text, |line| json!({"log": format!("{line}\n"), "stream": "out"}).to_string())
    }

    #[test]
    fn only_values_are_blanked_in_every_log_format() {
        let pretty = format!("{:#}", sample_resource());
        for text in [
            pretty.clone(),
            pretty.replace('\n', "\r\n"),
            pretty.replace("  ", "\t"),
            pretty.replace("\": ", "\"\x1b[0m:\x1b[0m "),
            map_lines(&pretty, |line| line.trim().into()),
            map_lines(&pretty, |line| format!("[pod/a] 10:00:01 {line}")),
            wrap_in_json_events(&pretty),
            wrap_in_json_events(&wrap_in_json_events(&pretty)),
            json!({"msg": pretty}).to_string(),
        ] {
            let line_ends = text.match_indices('\n').map(|(at, _)| at + 1);
            for cut in line_ends.chain([0]) {
                let left = blank_in_two_chunks(&text, cut);
                assert!(!left.contains("hidden") && left.contains("kept"), "{left}");
                assert_eq!(left.lines().count(), text.lines().count());
            }
        }
    }

    #[test]
    fn a_chunk_can_end_anywhere_in_a_long_line() {
        for text in
            [sample_resource().to_string(), wrap_in_json_events(&sample_resource().to_string())]
        {
            let whole = blank_in_two_chunks(&text, 0);
            assert!(!whole.contains("hidden") && whole.contains("kept"), "{whole}");
            for cut in 1..text.len() {
                assert_eq!(blank_in_two_chunks(&text, cut), whole);
            }
        }
    }

    #[test]
    fn text_after_a_truncated_resource_is_kept() {
        let pretty = format!("{:#}", sample_resource());
        let error = "error: no provider \"kept\"";
        for end in 0..pretty.len() {
            for cut in [0, end + 1] {
                let left = blank_in_two_chunks(&format!("{}\n{error}", &pretty[..end]), cut);
                assert!(!left.contains("hidden") && left.ends_with(error), "{left}");
            }
        }
    }

    #[test]
    fn outputs_of_another_program_are_not_blanked() {
        let step = json!({"deploy": {"outputs": {"log": "error: it failed"}}}).to_string();
        assert_eq!(blank_in_two_chunks(&step, 0), step);
    }
}
