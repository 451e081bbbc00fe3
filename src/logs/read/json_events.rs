//! Unpacks logs that have one JSON event for each line, as Docker and log services write them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::line::LogLine;
use crate::core::text::compile_bytes_regex;
use crate::core::urn::{ROOT_STACK_TYPE, Urn};

/// Matches the start of the message field in a JSON log event.
static MESSAGE_FIELD_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_bytes_regex(
        r#"[{,] ?"[@_]?(?i:log|message|msg|text|textPayload|line|body|content|output|raw)": ?""#,
    )
});

pub fn is_json_event(line: &LogLine) -> bool {
    let text = line.text.trim_ascii();
    text.starts_with(b"{\"") && (text.ends_with(b"}") || text.ends_with(b"},"))
}

/// Splits JSON log events into two lists of lines. The first list has the events' messages. The
/// second has the events' other fields, which can also contain an error.
pub fn unpack_json_events(lines: Vec<LogLine>) -> (Vec<LogLine>, Vec<LogLine>) {
    let mut messages = Vec::with_capacity(lines.len());
    let mut others = Vec::new();
    for line in lines {
        let number = line.number;
        let to_line = |text: &str| LogLine {
            text: text.as_bytes().to_vec().into(),
            number,
            width_before_cleaning: 0,
        };
        if let Some(diagnostic) = engine_diagnostic_as_text(&line) {
            messages.extend(diagnostic.lines().map(to_line));
            continue;
        }
        let Some((span, message)) = extract_event_message(&line) else {
            messages.push(line);
            continue;
        };
        messages.extend(message.lines().map(to_line));
        if message.is_empty() {
            messages.push(LogLine { number, ..LogLine::default() });
        }
        let rest = [&line.text[..span.start], &line.text[span.end..]].concat();
        others.push(LogLine { text: rest.into(), number, width_before_cleaning: 0 });
    }
    (messages, others)
}

/// Formats a diagnostic from `pulumi up --json` or an event log as Pulumi would print it. The event
/// has the resource and the `error: ` prefix in fields of their own.
fn engine_diagnostic_as_text(line: &LogLine) -> Option<String> {
    memchr::memmem::find(&line.text, b"\"diagnosticEvent\"")?;
    let event: Value = serde_json::from_slice(&line.text).ok()?;
    let field = |name: &str| event["diagnosticEvent"][name].as_str();
    let prefix = field("prefix").unwrap_or_default();
    let message = field("message")?.trim_end();
    if prefix.is_empty() {
        return Some(message.into());
    }
    // If the diagnostic has no resource URN, show it under the root stack resource, as Pulumi does.
    let (type_token, name) = (field("urn").and_then(Urn::parse))
        .map_or((ROOT_STACK_TYPE, "stack"), |urn| (urn.type_without_parents(), urn.name));
    Some(format!("{type_token} ({name}):\n{prefix}{message}"))
}

fn extract_event_message(line: &LogLine) -> Option<(Range<usize>, String)> {
    if !is_json_event(line) {
        return None;
    }
    let start = MESSAGE_FIELD_PATTERN.find(&line.text)?.end() - 1;
    let mut strings = serde_json::Deserializer::from_slice(&line.text[start..]).into_iter();
    let message: String = strings.next()?.ok()?;
    Some((start..start + strings.byte_offset(), message))
}
