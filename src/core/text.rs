//! Small helpers for formatting messages.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;

/// Matches text that CI runners interpret as a command anywhere in a line: `##[` on GitHub, and
/// `##vso[` on Azure Pipelines. The capture group is the word between `##` and `[`.
static CI_RUNNER_COMMAND_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"##([A-Za-z]*)\["));

/// Formats a count with its noun: `1 stack`, `2 stacks`.
pub fn count_with_noun(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Joins items as an English list: `a`, `a and b`, `a, b and c`.
pub fn join_with_and<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Joins the first `limit` items as an English list. If there are more, the list ends with the
/// words that `describe_rest` gives for their number.
pub fn join_with_limit<T: Display>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    describe_rest: impl FnOnce(usize) -> String,
) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    let rest = items.count();
    shown.extend((rest > 0).then(|| describe_rest(rest)));
    join_with_and(shown)
}

/// Joins names as an English list, with each name in backticks.
pub fn join_in_backticks<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    join_with_and(names.into_iter().map(|name| format!("`{name}`")))
}

/// Formats a name with an optional version: `aws 5.27.0`, or just `aws`.
pub fn name_with_version(name: &str, version: Option<impl Display>) -> String {
    version.map_or_else(|| name.to_owned(), |version| format!("{name} {version}"))
}

/// Truncates the text to `limit` characters, and appends `...` if anything was removed.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((at, _)) => format!("{}...", &text[..at]),
        None => text.to_owned(),
    }
}

/// The number of the line that contains a byte offset, starting at 1.
pub fn line_number_at(text: &str, offset: usize) -> usize {
    text.get(..offset).unwrap_or_default().matches('\n').count() + 1
}

/// Whether a terminal would treat the character as a control code, or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Compiles a pattern that is hard-coded in the source. Panics if the pattern is invalid.
pub fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is tested")
}

/// Like `compile_regex`, but matches bytes that may not be UTF-8.
pub fn compile_bytes_regex(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(&format!("(?-u){pattern}")).expect("the pattern is tested")
}

pub fn contains_ci_logging_command(text: &str) -> bool {
    text.contains("##") && CI_RUNNER_COMMAND_PATTERN.is_match(text)
}

/// Rewrites the start of each CI logging command in the text, such as `##[` (GitHub Actions) or
/// `##vso[` (Azure Pipelines), as `replacement`. In `replacement`, `${1}` stands for the word after
/// `##`, such as `vso`.
pub fn replace_ci_logging_commands(text: String, replacement: &str) -> String {
    if contains_ci_logging_command(&text) {
        CI_RUNNER_COMMAND_PATTERN.replace_all(&text, replacement).into()
    } else {
        text
    }
}

/// The text with unprintable characters written as escapes.
pub fn escape_unprintable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let escape = |c: char| if is_unprintable(c) { c.escape_default().collect() } else { c.into() };
    text.chars().map::<String, _>(escape).collect::<String>().into()
}

/// Converts text for use in a file name. The result needs no shell quoting and cannot be mistaken
/// for a flag.
pub fn safe_file_stem(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let stem = text.replace('/', ".").replace(|c| !is_plain(c), "_");
    stem.trim_start_matches(['-', '.']).into()
}

/// Whether the whole text matches a pattern in which `*` stands for any text.
pub fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let skip_past = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    between.is_some_and(|text| {
        middle
            .split('*')
            .try_fold(text, |text, part| Some(&text[skip_past(text, part)?..]))
            .is_some()
    })
}
