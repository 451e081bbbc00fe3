//! Finds the errors in one chunk of a log, each with the lines that belong to it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::markers::{self, ErrorMessageFormat, LineKind};
use super::wrappers::{self, ErrorSpecificity};
use crate::core::text::compile_bytes_regex;
use crate::logs::read::clean::CleanedLogText;
use crate::logs::read::commands;
use crate::logs::read::unwrapped::{LogWithRejoinedLines, UnwrappedLine};

/// How many lines before the last error are searched for other errors. A long log is read in
/// chunks, and this limit applies to each chunk.
const LINES_SEARCHED_BEFORE_LAST_ERROR: usize = 1500;
/// How many lines are read past the first line of the last error, so that all of that error is
/// included.
const LINES_READ_AFTER_LAST_ERROR: usize = 150;
/// The maximum number of errors that `find_errors` returns. If there are more, the earliest are
/// dropped.
const MAX_ERRORS_KEPT: usize = 40;
/// The maximum number of log lines that one error can span, including its stack trace.
const MAX_LINES_PER_ERROR: usize = 400;
const MAX_MESSAGE_LINES: usize = 12;

/// An error as it appears in the log. The text may contain secrets, so this type must not be used
/// outside `logs::read`.
pub struct UnredactedError {
    pub line_number: usize,
    /// The first line of the log section (one Pulumi run, or one Markdown code block) that contains
    /// the error.
    pub log_section_start_line: usize,
    pub message_format: ErrorMessageFormat,
    pub specificity: ErrorSpecificity,
    pub message: String,
    pub resource_type: Option<String>,
    /// The error's text, with its stack trace and the other diagnostics for its resource. Warnings
    /// are left out.
    pub text: CleanedLogText,
}

pub fn find_errors(unwrapped: &LogWithRejoinedLines) -> Vec<UnredactedError> {
    let Some(last) = find_last_error_line(unwrapped) else { return Vec::new() };
    let first = last.saturating_sub(LINES_SEARCHED_BEFORE_LAST_ERROR);
    let lines = unwrapped
        .lines_from(first)
        .take_while(|it| it.wrapped_line_indexes.start <= last + LINES_READ_AFTER_LAST_ERROR);
    let lines: Vec<_> = lines.collect();
    let line_kinds: Vec<_> = lines.iter().map(|line| markers::classify_line(&line.text)).collect();
    let is_error_line = |at: &usize| matches!(line_kinds[*at], LineKind::Error { .. });
    let first_kept_line =
        (0..lines.len()).rev().filter(is_error_line).take(MAX_ERRORS_KEPT).last().unwrap_or(0);
    let reader = ErrorReader {
        cleaned_log_text: unwrapped.text_without_formatting,
        lines: &lines,
        line_kinds: &line_kinds,
    };
    reader.read_errors_starting_at_line(first_kept_line)
}

/// Returns the index of the last line that has an error. Only lines that match a quick regex are
/// classified, because classifying every line of a long log would be slow.
fn find_last_error_line(unwrapped: &LogWithRejoinedLines) -> Option<usize> {
    static ERROR_HINT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_bytes_regex(
            r"rror|RROR|ERR|xception|anic: |\xc3\x97 |go: |\.go:\d+:\d|We failed to|runtime detected|solving failed|\xe2\x9c\x95 ",
        )
    });
    let cleaned = unwrapped.text_without_formatting;
    if unwrapped.has_wrapped_lines() {
        return cleaned.line_starts.len().checked_sub(1);
    }
    let hints: Vec<_> = ERROR_HINT_PATTERN.find_iter(&cleaned.text).map(|it| it.start()).collect();
    let mut indexes: Vec<_> =
        hints.into_iter().map(|at| cleaned.line_index_at_offset(at)).collect();
    indexes.dedup();
    indexes.into_iter().rfind(|it| {
        matches!(markers::classify_line(&unwrapped.line(*it).text), LineKind::Error { .. })
    })
}

/// Whether npm prints this line between an error's code and its message.
fn is_npm_detail_line(line: &str) -> bool {
    ["errno ", "syscall ", "path ", "command failed", "engine Unsupported"]
        .iter()
        .any(|it| line.starts_with(it))
}

struct ErrorReader<'a> {
    cleaned_log_text: &'a CleanedLogText,
    lines: &'a [UnwrappedLine],
    line_kinds: &'a [LineKind<'a>],
}

impl ErrorReader<'_> {
    fn read_errors_starting_at_line(&self, first_kept_line: usize) -> Vec<UnredactedError> {
        let mut errors = Vec::<UnredactedError>::new();
        let mut section_start = 0;
        // `header` is the index of the resource header above the current line. `first_line` is the
        // index of the line where the next error's text starts, which can be a header or a
        // traceback above the error message itself.
        let mut header = None::<usize>;
        let mut first_line = None::<usize>;
        let mut resume_at = 0;
        for (at, line) in self.lines.iter().enumerate() {
            let is_outdented =
                |header: usize| line.indent < self.lines[header].indent && !line.text.is_empty();
            if header.is_some_and(is_outdented) {
                header = None;
                first_line = None;
            }
            match self.line_kinds[at] {
                LineKind::ResourceHeader(_) => {
                    header = Some(at);
                    first_line = Some(at);
                }
                LineKind::PythonTraceback => first_line = first_line.or(Some(at)),
                LineKind::Error { message_format: style, resource, .. } if at >= resume_at => {
                    let start = first_line.unwrap_or(at);
                    let end = self.error_end_index(at, style);
                    let message = self.read_message(at, end);
                    let rank = match wrappers::rank_error_message(&message) {
                        _ if style == ErrorMessageFormat::Panic => ErrorSpecificity::Panic,
                        // An error that ends with a colon only introduces the error on the next
                        // line.
                        _ if message.ends_with(':') && self.is_error_line(at + 1) => {
                            ErrorSpecificity::OnlyReportsFailure
                        }
                        rank => rank,
                    };
                    first_line =
                        (header.is_some() || rank < ErrorSpecificity::GivesCause).then_some(start);
                    resume_at = end;
                    let header_resource = header.and_then(|header| match self.line_kinds[header] {
                        LineKind::ResourceHeader(type_token) => Some(type_token),
                        _ => None,
                    });
                    let resource = resource.or(header_resource).map(Into::into);
                    if at >= first_kept_line {
                        errors.push(UnredactedError {
                            line_number: self.line_number(at),
                            log_section_start_line: section_start,
                            message_format: style,
                            specificity: rank,
                            message,
                            resource_type: resource,
                            text: self.excerpt_without_warnings(start, end),
                        });
                    }
                }
                _ if self.is_command_or_code_fence(at) => {
                    header = None;
                    first_line = None;
                    section_start = self.line_number(at);
                }
                LineKind::SectionBoundary => {
                    header = None;
                    first_line = None;
                }
                LineKind::Error { .. } | LineKind::Warning | LineKind::PlainText => {}
            }
        }
        errors
    }

    fn line_number(&self, at: usize) -> usize {
        self.cleaned_log_text.line_starts[self.lines[at].wrapped_line_indexes.start].line_number
    }

    fn is_error_line(&self, at: usize) -> bool {
        matches!(self.line_kinds.get(at), Some(LineKind::Error { .. }))
    }

    fn is_command_or_code_fence(&self, at: usize) -> bool {
        let text = &self.lines[at].text;
        text.starts_with("```")
            || text.starts_with("$ ")
            || self.line_kinds[at] == LineKind::PlainText
                && commands::find_pulumi_command_in_line(text).is_some()
    }

    /// Returns the index of the first line after the error that begins at `start`.
    fn error_end_index(&self, start: usize, style: ErrorMessageFormat) -> usize {
        // Package managers, compilers and panics print one failure as several lines, and repeat the
        // error prefix on each line.
        let repeats_marker = matches!(
            style,
            ErrorMessageFormat::PackageManager
                | ErrorMessageFormat::Compiler
                | ErrorMessageFormat::Panic
        );
        let ends_error = |at: &usize| match self.line_kinds[*at] {
            LineKind::Error { message_format: next, .. } => !repeats_marker || next != style,
            LineKind::PlainText if self.is_command_or_code_fence(*at) => true,
            // After a blank line, an error continues only if it is a panic, the next line is
            // indented, or the text above ends with a colon or is SST's `✕ Failed` heading.
            LineKind::PlainText
                if self.lines[at - 1].text.is_empty() && !self.lines[*at].text.is_empty() =>
            {
                let above = self.lines[..*at].iter().rfind(|it| !it.text.is_empty());
                let expects_more =
                    above.is_some_and(|it| it.text.ends_with(':') || it.text == "✕ Failed");
                style != ErrorMessageFormat::Panic && self.lines[*at].indent == 0 && !expects_more
            }
            LineKind::PlainText => false,
            LineKind::Warning
            | LineKind::ResourceHeader(_)
            | LineKind::SectionBoundary
            | LineKind::PythonTraceback => true,
        };
        let limit = self.lines.len().min(start + MAX_LINES_PER_ERROR);
        (start + 1..limit).find(ends_error).unwrap_or(limit)
    }

    /// Returns the error's first line, joined with any following lines that continue its sentence.
    fn read_message(&self, start: usize, end: usize) -> String {
        let LineKind::Error { message_format: style, message, .. } = self.line_kinds[start] else {
            return String::new();
        };
        // A quoted message ends at its closing quote, and does not continue on the next line.
        let mut is_unfinished = self.lines[start].text.ends_with(message);
        let mut message = message.to_owned();
        for at in (start + 1..end).take(MAX_MESSAGE_LINES) {
            let next = match self.line_kinds[at] {
                LineKind::Error { message: next, .. } => next,
                _ => &self.lines[at].text,
            };
            if style == ErrorMessageFormat::PackageManager && is_npm_detail_line(next) {
                continue;
            }
            // If the message ends in `":`, it quotes a command. The text that follows is that
            // command's output, not part of the message.
            let expects_more = message.is_empty() && !next.starts_with('<')
                || message.ends_with(':') && !message.ends_with("\":")
                || message.ends_with(" imports");
            let is_npm_code = style == ErrorMessageFormat::PackageManager
                && message.starts_with("code ")
                && !message.contains(':');
            is_unfinished &=
                !next.is_empty() && !self.is_error_line(at) && !message.ends_with(['.', '!', ':']);
            let is_frame =
                ["at ", "goroutine ", "- ", "* ", "[signal"].iter().any(|it| next.starts_with(it));
            // Do not append a line that repeats the end of the message. The CLI prints some errors
            // twice, and omits the beginning the second time.
            let is_repeat = message.ends_with(next) || next == "context canceled";
            let continues_sentence = is_unfinished
                && !is_frame
                && !is_repeat
                && next.starts_with(|c: char| !c.is_uppercase() && !"+~-".contains(c))
                && style != ErrorMessageFormat::PackageManager
                && self.lines[at].indent <= self.lines[start].indent
                && self.lines[at - 1].text.len() >= 30;
            if is_npm_code {
                message = format!("{message}: {next}");
            } else if expects_more || continues_sentence {
                message = format!("{message} {next}").trim().into();
                is_unfinished = !next.is_empty();
            } else {
                break;
            }
        }
        message
    }

    fn excerpt_without_warnings(&self, start: usize, end: usize) -> CleanedLogText {
        let start = start.max(end.saturating_sub(2 * MAX_LINES_PER_ERROR));
        let kept = (start..end).filter(|at| self.line_kinds[*at] != LineKind::Warning);
        self.cleaned_log_text.copy_selected_lines(
            kept.flat_map(|at| self.lines[at].wrapped_line_indexes.clone())
                .take(8 * MAX_LINES_PER_ERROR),
        )
    }
}
