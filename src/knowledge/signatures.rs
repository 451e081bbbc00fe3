//! The messages that `explain` recognises.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;
use serde::Deserialize;

use crate::base::{Code, Confidence, Severity};
use crate::facts::Sign;

pub static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        signature: Vec<Signature>,
    }
    super::embedded::<File>(include_str!("data/signatures.toml")).signature
});

/// `docs/extending.md` describes each field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub id: String,
    pub shows: Sign,
    pub pattern: String,
    pub each: Option<String>,
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    #[serde(default)]
    pub quote_line: bool,
    #[serde(default, rename = "verdict")]
    pub verdicts: Vec<Verdict>,
    pub source: String,
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
    pub example: Example,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
pub struct Example {
    pub hit: String,
    pub miss: String,
    /// Other signatures that rightly match a part of `hit`.
    #[serde(default)]
    pub also: Vec<String>,
}

/// A finding for a message that needs no weighing. `{field}` in a text is replaced.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub code: Code,
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    pub message: String,
    pub fix: String,
    #[serde(default)]
    pub command: Vec<String>,
    pub ask: Option<String>,
}

const VERSION: &str =
    r"[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]*[0-9A-Za-z])?(?:\+[0-9A-Za-z.-]*[0-9A-Za-z])?";

/// What `{name}` stands for in a pattern. Each is captured under that name.
const PLACEHOLDERS: [(&str, &str); 6] = [
    ("plugin", "[A-Za-z0-9][A-Za-z0-9_.-]*?"),
    ("kind", "resource|language|analyzer|converter|tool"),
    ("wanted", VERSION),
    ("found", VERSION),
    ("type", r"[a-z][a-z0-9-]*:[\w./-]*:\w+"),
    ("path", r#"(?:[A-Za-z]:)?[^"':]*?pulumi-[\w.%-]+?"#),
];

/// Parses a pattern: an ASCII regular expression with placeholders, in which `.` is any byte.
pub fn parse_pattern(pattern: &str) -> Result<Hir, String> {
    let expanded = PLACEHOLDERS.iter().fold(pattern.to_owned(), |pattern, (name, body)| {
        pattern.replace(&format!("{{{name}}}"), &format!("(?<{name}>{body})"))
    });
    let mut parser =
        ParserBuilder::new().unicode(false).utf8(false).dot_matches_new_line(true).build();
    parser.parse(&expanded).map_err(|_| format!("`{pattern}` is not a valid pattern"))
}
