//! Classifies each line of a log as an error, a warning, a header or plain text.

use std::sync::LazyLock;

use regex::Regex;

use crate::core::text::compile_regex;

const RESOURCE_TYPE_PATTERN: &str = r"[a-z][\w-]*:[\w./-]*(?::[\w./-]+)+";

/// The format of an error, which suggests what kind of program printed it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ErrorMessageFormat {
    /// An error that starts with `error: `, which Pulumi uses for its own errors and for providers'
    /// errors.
    PulumiDiagnostic,
    /// An error that starts with `Error: ` or `ERROR: `, which any program may print.
    GenericErrorPrefix,
    Exception,
    Compiler,
    PackageManager,
    Panic,
}

#[derive(PartialEq, Debug)]
pub enum LineKind<'a> {
    /// The first line of an error. `resource` is the resource type, if the line is a row of the
    /// progress display.
    Error {
        message_format: ErrorMessageFormat,
        message: &'a str,
        resource: Option<&'a str>,
    },
    Warning,
    /// The header above a resource's diagnostics, with the resource type.
    ResourceHeader(&'a str),
    /// A code fence, or a heading of Pulumi's output.
    SectionBoundary,
    /// The start of a Python traceback, or one of its frames.
    PythonTraceback,
    PlainText,
}

pub fn classify_line(line: &str) -> LineKind<'_> {
    static RESOURCE_HEADER_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(&format!(r"^({RESOURCE_TYPE_PATTERN}) \(.*\):?$")));
    static SECTION_BOUNDARY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"^(?:```|(?:Resources|Outputs|Diagnostics):$|Duration: |#+ |CLI$)")
    });
    static PROGRESS_ROW_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(&format!(r"(?:^\W*|: )({RESOURCE_TYPE_PATTERN}):? \S")));
    static WARNING_LINE_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^\W*(?:warning|debug): |^[IW]\d{4} "));
    if let Some(found) = RESOURCE_HEADER_PATTERN.captures(line) {
        return LineKind::ResourceHeader(found.get(1).map_or("", |it| it.as_str()));
    }
    // Matches the row in which SST names a failed resource: `✕ NAME TYPE`, or
    // `✕ COMPONENT → NAME TYPE` for a resource in a component. The error message is on the next
    // line.
    static SST_ERROR_ROW_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(&format!(r"^✕ (?:.* → )?\S+ ({RESOURCE_TYPE_PATTERN})$")));
    if let Some(found) = SST_ERROR_ROW_PATTERN.captures(line) {
        let resource = found.get(1).map(|it| it.as_str());
        return LineKind::Error {
            message_format: ErrorMessageFormat::PulumiDiagnostic,
            message: "",
            resource,
        };
    }
    let row = |before: &'_ str| {
        PROGRESS_ROW_PATTERN.captures(before).and_then(|it| it.get(1)).map(|it| it.range())
    };
    match find_first_error_marker(line) {
        _ if WARNING_LINE_PATTERN.is_match(line) => LineKind::Warning,
        Some((at, style, message)) if !line[..at].contains("warning: ") => {
            let resource = row(&line[..at]).map(|range| &line[range]);
            if resource.is_some()
                || style == ErrorMessageFormat::Compiler
                || can_precede_error_marker(&line[..at])
            {
                let message = truncate_at_closing_quote(&line[..at], message);
                // Pulumi prints the program's exceptions after its own `error:` marker.
                let inner_exception = find_first_error_marker(message).filter(|it| {
                    (style, it.0, it.1)
                        == (ErrorMessageFormat::PulumiDiagnostic, 0, ErrorMessageFormat::Exception)
                });
                LineKind::Error {
                    message_format: inner_exception.map_or(style, |it| it.1),
                    message,
                    resource,
                }
            } else {
                LineKind::PlainText
            }
        }
        _ if line.contains("warning: ") && row(line).is_some() => LineKind::Warning,
        _ if SECTION_BOUNDARY_PATTERN.is_match(line) => LineKind::SectionBoundary,
        _ if line.ends_with("Traceback (most recent call last):")
            || line.starts_with("File \"") =>
        {
            LineKind::PythonTraceback
        }
        _ => LineKind::PlainText,
    }
}

/// If an error message is inside quotation marks, returns the part before the closing quotation
/// mark. Bug reports and dumps of exception fields quote errors in this way.
fn truncate_at_closing_quote<'a>(before: &str, message: &'a str) -> &'a str {
    let open = ['`', '"', '\'']
        .into_iter()
        .find(|it| before.trim_end().ends_with(*it) && before.matches(*it).count() % 2 == 1);
    let end = open.and_then(|quote| message.rfind(quote)).unwrap_or(message.len());
    message[..end].trim_end_matches("\\n").trim()
}

/// Finds the first error marker in a line, such as `error:` or `panic:`. Returns the marker's
/// offset, the style of the error, and the error message.
fn find_first_error_marker(line: &str) -> Option<(usize, ErrorMessageFormat, &str)> {
    // The message normally starts after the marker. If the pattern has a capture group, the message
    // starts at that group, which keeps text such as an error code.
    static ERROR_MARKERS: LazyLock<[(ErrorMessageFormat, Regex); 6]> = LazyLock::new(|| {
        [
            (ErrorMessageFormat::PackageManager, r"\bnpm (?:error|ERR!)(?: |$)|\[?(ERR_PNPM_\w+)|\b(?:error |error: )(NU\d{4}):|^error ([A-Z][a-z']+ )|^× |^go: (\S+[: ].*(?::|requires|imports$))|^(So, because .* version solving failed)"),
            (ErrorMessageFormat::Compiler, r"\berror ((?:TS|CS|FS|MSB|NETSDK)\d+): |^\S+\.(?:go:\d+:\d+|java:\d+: error): "),
            (ErrorMessageFormat::Panic, r"\b(panic: |Panic: |fatal error: )"),
            (ErrorMessageFormat::PulumiDiagnostic, r"\berror:(?: |$)|^(We failed to locate the entry point|The Pulumi runtime detected that)"),
            (ErrorMessageFormat::GenericErrorPrefix, r"\b(?:Error|(?:FATAL )?ERROR)(?: \[\w+\])?:(?: |$)|^✕ +(?:Failed *$)?|##\[error\]|::error::"),
            (ErrorMessageFormat::Exception, r"\b((?:\w+\.)*(?:[A-Z]\w*Error|(?:[A-Z]\w*)?Exception)(?: \[\w+\])?(?::(?: |$)|$))"),
        ]
        .map(|(style, pattern)| (style, compile_regex(pattern)))
    });
    let found =
        ERROR_MARKERS.iter().filter_map(|(style, mark)| Some((*style, mark.captures(line)?)));
    let (style, found) = found.min_by_key(|(_, it)| it.get_match().start())?;
    let kept = found.iter().skip(1).flatten().next();
    let start = kept.map_or(found.get_match().end(), |it| it.start());
    Some((found.get_match().start(), style, &line[start..]))
}

/// Whether an error can start after the text `before`. An error can follow a label or punctuation,
/// but "error:" in the middle of a sentence does not start one.
fn can_precede_error_marker(before: &str) -> bool {
    static TEXT_ALLOWED_BEFORE_ERROR_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r#"^[^A-Za-z]*$|(?:[:;\]"'`]|\.\.|<ref \*\d>|[Uu]nhandled exception\.|Uncaught) *$"#,
        )
    });
    TEXT_ALLOWED_BEFORE_ERROR_PATTERN.is_match(before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_that_mentions_an_error_is_not_an_error() {
        for (line, expected) in [
            (
                "error: no stack named 'qa' found",
                Some((ErrorMessageFormat::PulumiDiagnostic, "no stack named 'qa' found")),
            ),
            ("stderr: error: it broke", Some((ErrorMessageFormat::PulumiDiagnostic, "it broke"))),
            (
                "+ aws:s3:Bucket logs creating (0s) error: it broke",
                Some((ErrorMessageFormat::PulumiDiagnostic, "it broke")),
            ),
            ("KeyError: 'vpc'", Some((ErrorMessageFormat::Exception, "KeyError: 'vpc'"))),
            (
                "a.ts(1,2): error TS2322: wrong",
                Some((ErrorMessageFormat::Compiler, "TS2322: wrong")),
            ),
            ("npm error code E404", Some((ErrorMessageFormat::PackageManager, "code E404"))),
            ("I get this error: nothing works", None),
            ("warning: retrying: error: it broke", None),
            ("go: downloading example.com/a v1.0.0", None),
        ] {
            let found = match classify_line(line) {
                LineKind::Error { message_format: style, message, .. } => Some((style, message)),
                _ => None,
            };
            assert_eq!(found, expected, "{line}");
        }
    }
}
