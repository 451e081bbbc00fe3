//! Extracts stackscan snapshots and stack states that are embedded in the logs given to `explain`.
//! The JSON is removed from the log, so that a state's values are never quoted as log lines.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::core::sys::decode::{self, Stream};
use crate::core::text::compile_bytes_regex;
use crate::input::read::snapshot::SNAPSHOT_JSON_KEY;
use crate::state::read::detect::STATE_START_PATTERN;

/// How many bytes at the start of a log are searched for embedded JSON: either a stack's state, or
/// the output of `stackscan snapshot`.
const MAX_BYTES_SEARCHED_FOR_STATE: u64 = 64 << 10;
/// The maximum number of extra lines, such as a prompt or a code fence, that may surround a
/// complete stack export. If there are more, the file is treated as a log that quotes a possibly
/// incomplete state.
const MAX_TEXT_LINES_AROUND_STACK_EXPORT: usize = 5;

/// The stack state or stackscan snapshot, if any, that was found in the text of a log.
pub enum EmbeddedState {
    Nothing,
    StackscanSnapshot(Vec<u8>),
    /// The input is a stack export with a few other lines around it.
    Export(Vec<u8>),
    /// The input is a stack export followed by a few lines of text. Only those lines are read as a
    /// log, and the export is read separately.
    ExportFollowedByText,
    /// The input is a log that includes all or part of a state's JSON.
    StateInsideLog,
}

/// Splits decoded text into the log and any stackscan snapshot or stack state embedded in it.
pub fn split_log_and_embedded_state(
    mut source: Stream<'_>,
) -> io::Result<(Stream<'_>, EmbeddedState)> {
    static EMBEDDED_JSON_START: LazyLock<Regex> = LazyLock::new(|| {
        compile_bytes_regex(&format!(r#"(\{{\s*"{SNAPSHOT_JSON_KEY}"\s*:)|{STATE_START_PATTERN}"#))
    });
    let mut head = Vec::new();
    source.by_ref().take(MAX_BYTES_SEARCHED_FOR_STATE).read_to_end(&mut head)?;
    let has_embedded_json = EMBEDDED_JSON_START.is_match(&head);
    let whole = Cursor::new(head).chain(source);
    if !has_embedded_json {
        return Ok((Box::new(whole), EmbeddedState::Nothing));
    }
    let text = decode::read_text(whole)?.into_bytes();
    let mut log = Vec::new();
    let mut snapshot = None;
    let mut rest = &text[..];
    while let Some(found) = EMBEDDED_JSON_START.captures(rest) {
        let (before, json) = rest.split_at(found.get_match().start());
        let is_snapshot = found.get(1).is_some();
        // If a stackscan snapshot is invalid JSON, keep all of its text, so that the state reader
        // can report what is wrong.
        let length = json_value_length(json)
            .unwrap_or_else(|valid| if is_snapshot { json.len() } else { valid });
        let value;
        (value, rest) = json.split_at(length);
        // Replace the JSON with blank lines to preserve the line numbers after it.
        log.extend(before.iter().chain(value.iter().filter(|byte| **byte == b'\n')));
        if is_snapshot {
            snapshot.get_or_insert(value.to_vec());
        }
    }
    log.extend(rest);
    let embedded = match snapshot {
        Some(json) => EmbeddedState::StackscanSnapshot(json),
        None if count_non_blank_lines(&log) <= MAX_TEXT_LINES_AROUND_STACK_EXPORT => {
            EmbeddedState::Export(text)
        }
        None => EmbeddedState::StateInsideLog,
    };
    Ok((Box::new(Cursor::new(log)), embedded))
}

/// Returns the log, if any, that follows the state at the start of `text`. The state is never
/// loaded into memory.
pub fn read_log_after_state_json(text: Stream<'_>) -> Option<(Stream<'static>, EmbeddedState)> {
    let mut text = LineCounter { inner: BufReader::new(text), lines: 0 };
    IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut text)).ok()?;
    let log = decode::read_text(split_log_and_embedded_state(Box::new(text.inner)).ok()?.0).ok()?;
    let embedded = match count_non_blank_lines(log.as_bytes()) {
        0 => return None,
        1..=MAX_TEXT_LINES_AROUND_STACK_EXPORT => EmbeddedState::ExportFollowedByText,
        _ => EmbeddedState::Nothing,
    };
    Some((Box::new(io::repeat(b'\n').take(text.lines).chain(Cursor::new(log))), embedded))
}

struct LineCounter<R> {
    inner: R,
    lines: u64,
}

impl<R: Read> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.lines += buffer[..count].iter().filter(|byte| **byte == b'\n').count() as u64;
        Ok(count)
    }
}

fn count_non_blank_lines(text: &[u8]) -> usize {
    text.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).count()
}

/// Returns the length of the JSON value at the start of `json`. If the value is invalid, returns
/// `Err` with the length of the part before the invalid line.
fn json_value_length(json: &[u8]) -> Result<usize, usize> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Err(error)) if !error.is_eof() => {
            let lines = json.split_inclusive(|byte| *byte == b'\n');
            Err(lines.take(error.line().max(2) - 1).map(<[u8]>::len).sum())
        }
        Some(Ok(_)) => Ok(values.byte_offset()),
        _ => Err(json.len()),
    }
}
