//! Converts the regex captures from a log rule's match into the fields of an `Event`. This joins
//! wrapped lines, masks secrets, and computes some fields from others, such as a plugin's path from
//! its directory.

use std::ops::Range;

use serde::Deserialize;

use super::clean::CleanedLogText;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{MachinePath, Version, redact};
use crate::logs::facts::NamedCaptures;
use crate::plugins::facts::CacheEntryName;

/// The names of the regex captures that may run past their real end. When one of them is the last
/// part of a log rule's pattern, no delimiter stops it from matching text on the next line.
const CAPTURES_THAT_MAY_OVERRUN_LINE: [&str; 5] = ["wanted", "found", "flag", "features", "value"];

/// The name and byte range of each regex capture in one match.
pub type CaptureSpans<'a> = [(&'a str, Range<usize>)];

/// Converts the regex captures from a log rule's match into the fields of an `Event`.
///
/// Patterns match across line breaks, because a terminal may have wrapped the message. The first or
/// last capture can therefore pick up unrelated text from a neighboring line. This function trims
/// that text from the capture, and shrinks `whole` (the range of the whole match) by the same
/// amount.
pub fn extract_event_fields(
    cleaned: &CleanedLogText,
    spans: &CaptureSpans,
    whole: &mut Range<usize>,
) -> NamedCaptures {
    let mut fields = NamedCaptures::new();
    let (start, end) = (whole.start, whole.end);
    for (name, span) in spans {
        let mut span = span.clone();
        if span.start == start && *name == "type" {
            span.start = start_of_captured_resource_type(cleaned, &span);
            whole.start = span.start;
        }
        if span.end == end && CAPTURES_THAT_MAY_OVERRUN_LINE.contains(name) {
            span.end =
                span.start + capture_length_within_message(name, &cleaned.text[span.clone()]);
            whole.end = span.end;
        }
        let value = join_lines(&cleaned.text[span]);
        let value = match *name {
            "row" => {
                fields.extend(parse_plugin_ls_row(&value).into_iter().flatten());
                continue;
            }
            // These captures are not redacted. They can only hold identifiers such as resource
            // types, property names and versions, and the checks need their exact values.
            "type" | "found" | "object" | "property" | "method" | "spelt" | "bound" => value,
            "name" | "other" if redact::looks_like_human_chosen_name(&value) => value,
            "analyzer" => {
                fields.insert("plugin".into(), format!("policy-{value}"));
                continue;
            }
            "url" => redact::redact_url(&value).to_string(),
            // One CLI version put npm package names such as `acme%2Fpulumi` into download URLs. The
            // plugin's name is the part before `%2F`, which is an encoded `/`.
            "plugin" => value.to_lowercase().split("%2f").next().unwrap_or_default().into(),
            "wanted" => value.replace('_', "."),
            _ => redact::redact_text(&value).to_string(),
        };
        let is_version = matches!(*name, "wanted" | "found");
        if !is_version || Version::parse_tolerant(&value).is_some() {
            fields.insert((*name).into(), value);
        }
    }
    if let Some(directory) = fields.remove("directory") {
        let named = fields.remove("kind").zip(fields.remove("plugin"));
        fields.extend(plugin_executable_path(&directory, named).map(|path| ("path".into(), path)));
    }
    fields
}

fn join_lines(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\n', "")
}

/// Returns the offset at which a captured resource type really starts.
///
/// Patterns match across line breaks, so the last word of one line can be mistaken for the start of
/// a type on the next line. If the capture begins in the middle of a line and has a line break
/// before its first `:`, the text before that break is skipped.
fn start_of_captured_resource_type(cleaned: &CleanedLogText, span: &Range<usize>) -> usize {
    let starts_line =
        span.start == 0 || cleaned.next_line_start_offset(span.start - 1) == span.start;
    let first_word =
        cleaned.text[span.clone()].split(|&byte| byte == b':').next().unwrap_or_default();
    match memchr::memchr(b'\n', first_word) {
        Some(at) if at == 0 || !starts_line => span.start + at + 1,
        _ => span.start,
    }
}

/// Returns how many bytes of `value`, the capture at the end of a match, belong to the matched
/// message. Patterns match across line breaks because a message may be wrapped, so the capture may
/// also include lines that come after the message.
fn capture_length_within_message(name: &str, value: &[u8]) -> usize {
    let breaks = || memchr::memchr_iter(b'\n', value).filter(|&at| at > 0);
    if matches!(name, "wanted" | "found") {
        // The captured version may span lines. A line break within the `1.2.3` part must be a wrap,
        // because that part cannot match a word. The prerelease suffix could match an unrelated
        // word on the next line, so cut the version at the first line break in the suffix.
        let suffix = memchr::memchr2(b'-', b'+', value).unwrap_or(value.len());
        return breaks().find(|&at| at + 1 >= suffix).unwrap_or(value.len());
    }
    let ends_in_known_word = |&end: &usize| {
        is_known_option_or_feature(join_lines(&value[..end]).rsplit(' ').next().unwrap_or(""))
    };
    let known = breaks().chain([value.len()]).rfind(ends_in_known_word);
    known.or(breaks().next()).unwrap_or(value.len())
}

fn is_known_option_or_feature(word: &str) -> bool {
    let runtime_words = CLI_VERSION_HISTORY.runtimes.values().flat_map(|r| {
        r.first_cli_version_by_option.keys().chain(r.allowed_values_by_option.values().flatten())
    });
    word == "root"
        || runtime_words
            .chain(CLI_VERSION_HISTORY.state_format.first_cli_version_by_feature.keys())
            .any(|known| known == word)
}

/// Returns the path of a plugin's executable in `directory`. The plugin's kind and name come from
/// `named`, or else from the cache directory's name.
fn plugin_executable_path(directory: &str, named: Option<(String, String)>) -> Option<String> {
    let from_cache_entry = || {
        CacheEntryName::from_path_inside_entry(directory).map(|it| (it.kind.to_string(), it.name))
    };
    let (kind, plugin) = named.or_else(from_cache_entry)?;
    let directory = MachinePath::parse(directory);
    let extension = if directory.is_windows_style() { ".exe" } else { "" };
    Some(directory.join(&format!("pulumi-{kind}-{plugin}{extension}")).to_string())
}

/// Parses one object from `plugin ls --json`, whose fields can be in any order.
fn parse_plugin_ls_row(json: &str) -> Option<[(String, String); 4]> {
    #[derive(Deserialize)]
    struct PluginLsJsonRow {
        name: String,
        kind: String,
        version: Version,
        size: u64,
    }
    let PluginLsJsonRow { name, kind, version, size } = serde_json::from_str(json).ok()?;
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return None;
    }
    let members = [
        ("plugin", name.to_lowercase()),
        ("kind", kind),
        ("found", version.to_string()),
        ("size", size.to_string()),
    ];
    Some(members.map(|(name, value)| (name.into(), value)))
}
