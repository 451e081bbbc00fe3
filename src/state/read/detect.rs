//! Detects whether a `{` starts a state or a fragment of a state.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::error::StateError;
use crate::core::text::compile_bytes_regex;

/// The number of bytes examined to classify the start of a JSON object.
pub const LOOKAHEAD_BYTES: usize = 1024;

/// A regular expression that finds the start of an export or a checkpoint anywhere in a text.
pub const STATE_START_PATTERN: &str =
    r#"\{\s*(?:"(?:version|features)"\s*:[^{}]*)?"(?:deployment|checkpoint)"\s*:\s*\{"#;

/// The bytes that a state file written by Pulumi can start with. Matching ignores white space, and
/// `0` matches any digit.
const PULUMI_STATE_PREFIXES: [&[u8]; 3] = [
    br#"{"version":0,"deployment":"#,
    br#"{"version":0,"checkpoint":"#,
    br#"{"version":0,"features":["#,
];
/// Prefixes that suggest a state but do not prove it, because unrelated JSON can start the same
/// way. They match three kinds of file: a state whose keys were sorted after Pulumi wrote it, a
/// checkpoint with no `version`, and a file written by `stackscan snapshot`.
const POSSIBLE_STATE_PREFIXES: [&[u8]; 5] = [
    br#"{"deployment":"#,
    br#"{"checkpoint":"#,
    br#"{"stack":"#,
    br#"{"version":0"#,
    br#"{"stackscan_snapshot":"#,
];

#[derive(Clone, Copy, PartialEq)]
pub enum DetectedJsonKind {
    PulumiState,
    /// The text ends partway through one of the `PULUMI_STATE_PREFIXES`.
    Truncated,
    PossibleState,
    Other,
}

impl DetectedJsonKind {
    pub fn classify(text: &[u8]) -> Self {
        // Skip zero bytes as well as white space, so that UTF-16 text without a byte-order mark is
        // recognized.
        let non_space = text.iter().filter(|&&byte| !byte.is_ascii_whitespace() && byte != 0);
        let start: Vec<u8> = non_space
            .take(32)
            .map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte })
            .collect();
        if PULUMI_STATE_PREFIXES.iter().any(|prefix| start.starts_with(prefix)) {
            Self::PulumiState
        } else if text.len() < LOOKAHEAD_BYTES
            && PULUMI_STATE_PREFIXES.iter().any(|prefix| prefix.starts_with(&start))
        {
            Self::Truncated
        } else if POSSIBLE_STATE_PREFIXES.iter().any(|prefix| start.starts_with(prefix)) {
            Self::PossibleState
        } else {
            Self::Other
        }
    }
}

pub fn starts_like_state_file(file_start: &[u8]) -> bool {
    static STARTS_WITH_STATE_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_bytes_regex(&format!(r"^\s*{STATE_START_PATTERN}")));
    STARTS_WITH_STATE_PATTERN.is_match(file_start)
}

/// Whether the text starts like JSON (possibly with comments, as in `tsconfig.json`) but not like a
/// state.
pub fn is_json_but_not_state(file_start: &[u8]) -> bool {
    static STARTS_LIKE_JSON_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_bytes_regex(r#"^\s*(?:/[/*]|\{\s*["/]|\[\s*(?:[\[\]{"/]|-?[\d.]+\s*[,\]]))"#)
    });
    STARTS_LIKE_JSON_PATTERN.is_match(file_start)
        && DetectedJsonKind::classify(file_start) == DetectedJsonKind::Other
}

/// Returns an error if the text is only part of a state: a bare deployment or a single resource.
pub fn error_if_partial_state_json(text: &[u8], starts_line: bool) -> Option<StateError> {
    static DEPLOYMENT_START_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_bytes_regex(r#"^\{([^{}]*)"manifest":\s*\{[^{}]*"magic":"#));
    static RESOURCE_START_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_bytes_regex(r#"^\{\s*"urn":\s*"urn:pulumi:[^"]*",\s*"custom":"#));
    if let Some(found) = DEPLOYMENT_START_PATTERN.captures(text) {
        let next_line = found[1].split(|&byte| byte == b'\n').nth(1).unwrap_or_default();
        let has_prefix = next_line.trim_ascii().first().is_some_and(|&byte| byte != b'"');
        return Some(if has_prefix {
            StateError::StateHasLinePrefixes
        } else {
            StateError::StartOfStateMissing
        });
    }
    (starts_line && RESOURCE_START_PATTERN.is_match(text))
        .then_some(StateError::StartOfStateMissing)
}
