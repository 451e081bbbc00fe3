//! Splits a log into the lines that the program printed, without the text that terminals, CI
//! systems and log services added.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::{LogLine, strip_colors};
use super::{json_events, powershell, prefix};
use crate::core::text::compile_bytes_regex;

static HTML_TAG_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_bytes_regex(r"</?(?:pre|code|span|div|font|p|b|br)(?: [^<>]*)?/?>"));

pub fn split_into_lines(raw: &[u8], first_number: usize) -> Vec<LogLine<'_>> {
    let ends = memchr::memchr_iter(b'\n', raw).chain([raw.len()]);
    let mut start = 0;
    let line = |(number, end): (usize, usize)| {
        let text = &raw[std::mem::replace(&mut start, end + 1)..end];
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        LogLine { text: text.into(), number, width_before_cleaning: bytecount::num_chars(text) }
    };
    let mut lines: Vec<_> = (first_number..).zip(ends).map(line).collect();
    strip_log_formatting(&mut lines);
    if lines.iter().any(json_events::is_json_event) {
        let rest;
        (lines, rest) = json_events::unpack_json_events(lines);
        strip_log_formatting(&mut lines);
        lines.extend(rest);
    }
    if memchr::memmem::find(raw, powershell::NATIVE_COMMAND_ERROR_ID).is_some() {
        lines = powershell::remove_powershell_error_records(lines);
    }
    lines
}

fn strip_log_formatting(lines: &mut [LogLine]) {
    for line in lines.iter_mut() {
        if let Cow::Owned(text) = strip_colors(&line.text) {
            line.text = text.into();
        }
        // Do not decode HTML in a JSON event, because turning `&quot;` into `"` would end the JSON
        // string early.
        if memchr::memchr2(b'&', b'<', &line.text).is_some() && !json_events::is_json_event(line) {
            remove_html(line);
        }
    }
    prefix::strip_line_prefixes(lines);
    lines.iter_mut().for_each(replace_sst_error_label);
}

/// Replaces the `Error` or `Locked` label at the start of a line of SST output with `✕`, the marker
/// that SST uses for its other errors.
///
/// This must happen before whitespace is collapsed, because only the spaces after the label
/// distinguish it from the first word of a sentence.
fn replace_sst_error_label(line: &mut LogLine) {
    let row = line.text.trim_ascii_start();
    let message = row.strip_prefix(b"Error    ").or_else(|| row.strip_prefix(b"Locked    "));
    if let Some(message) = message {
        line.text = ["✕ ".as_bytes(), message].concat().into();
    }
}

fn remove_html(line: &mut LogLine) {
    if let Cow::Owned(text) = HTML_TAG_PATTERN.replace_all(&line.text, &b""[..]) {
        line.text = text.into();
    }
    // Decode twice, because HTML that quotes other HTML is escaped twice.
    for _ in 0..2 {
        if let Ok(text) = str::from_utf8(&line.text)
            && let Cow::Owned(text) = html_escape::decode_html_entities(text)
        {
            line.text = text.into_bytes().into();
        }
    }
}
