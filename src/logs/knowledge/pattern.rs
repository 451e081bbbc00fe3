//! The syntax of log patterns, used by both the built-in rules and users' known-bad files.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::Hir;

use super::wrapping;

const VERSION_PATTERN: &str =
    r"[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]*[0-9A-Za-z])?(?:\+[0-9A-Za-z.-]*[0-9A-Za-z])?";

/// The regular expression that each `{name}` placeholder expands to. The match is captured under
/// the placeholder's name.
const PLACEHOLDER_PATTERNS: [(&str, &str); 9] = [
    ("plugin", "[A-Za-z0-9][A-Za-z0-9_.-]*?"),
    ("kind", "resource|language|analyzer|converter|tool"),
    ("wanted", VERSION_PATTERN),
    ("found", VERSION_PATTERN),
    ("type", r"[a-z][a-z0-9-]*:[\w./-]*:\w+"),
    ("name", r"[\w@][\w.@/:-]{0,120}?"),
    ("other", r"[\w@][\w.@/:-]{0,120}?"),
    ("bound", r"[0-9<>=!~^(\[][0-9<>=!~^,.|*x ()\[\]-]{0,60}?"),
    ("path", r#"(?:[A-Za-z]:)?[^"':]*?pulumi-[\w.%-]+?"#),
];

/// Parses a log pattern, which is an ASCII regular expression in which `.` matches any byte.
/// Placeholders such as `{plugin}` are first expanded as listed in `PLACEHOLDER_PATTERNS`.
pub fn parse_log_pattern(pattern: &str) -> Result<Hir, String> {
    let expanded = PLACEHOLDER_PATTERNS.iter().fold(pattern.to_owned(), |pattern, (name, body)| {
        pattern.replace(&format!("{{{name}}}"), &format!("(?<{name}>{body})"))
    });
    let mut parser =
        ParserBuilder::new().unicode(false).utf8(false).dot_matches_new_line(true).build();
    parser.parse(&expanded).map_err(|_| format!("`{pattern}` is not a valid pattern"))
}

/// Checks that a log pattern parses, and that its regex is not too large to compile.
pub fn validate_log_pattern(pattern: &str) -> Result<(), String> {
    match wrapping::compile_allowing_line_wraps(&parse_log_pattern(pattern)?) {
        Some(_) => Ok(()),
        None => Err(format!("`{pattern}` is too large to compile; lower its repeat counts")),
    }
}
