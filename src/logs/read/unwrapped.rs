//! Rejoins the lines of a log that a terminal wrapped.

use std::ops::Range;

use super::clean::CleanedLogText;

/// The narrowest width at which a terminal is assumed to wrap.
const MIN_WRAP_WIDTH: usize = 20;
/// The maximum number of bytes read from one line.
const MAX_LINE_BYTES: usize = 4000;

/// A view of a log's text that rejoins the lines that a terminal wrapped. Colors, line prefixes and
/// escapes have already been removed from the text.
pub struct LogWithRejoinedLines<'a> {
    pub text_without_formatting: &'a CleanedLogText,
    /// The width at which the text was wrapped, if it was.
    wrap_width: Option<usize>,
}

pub struct UnwrappedLine {
    pub text: String,
    pub indent: usize,
    /// The indexes in `CleanedLogText::line_starts` of the wrapped pieces that make up this line.
    pub wrapped_line_indexes: Range<usize>,
}

impl<'a> LogWithRejoinedLines<'a> {
    pub fn new(cleaned: &'a CleanedLogText) -> Self {
        let widths = || cleaned.line_starts.iter().map(|line| line.previous_line_width);
        let widest = widths().max().filter(|widest| *widest >= MIN_WRAP_WIDTH);
        // A line that fills the terminal's width counts as wrapped only if the next line has text
        // and is not indented.
        let is_wrap = |index: &usize| {
            let line = cleaned.line_starts[*index];
            Some(line.previous_line_width) == widest
                && line.indent <= 1
                && !cleaned.line(*index).is_empty()
        };
        let mut continuations: Vec<_> = (0..cleaned.line_starts.len())
            .filter(is_wrap)
            .take(20)
            .map(|it| cleaned.line(it))
            .collect();
        continuations.dedup_by_key(|rest| rest.get(..4));
        // If only one line fills the terminal's width, that may be a coincidence. Treat the line as
        // wrapped only if it is incomplete JSON.
        let is_cut_json = |index: usize| {
            cleaned.text.trim_ascii_start().starts_with(b"{\"")
                && !cleaned.line(index - 1).trim_ascii().ends_with(b"}")
        };
        let is_wrapped = continuations.len() > 1
            || (1..cleaned.line_starts.len()).find(is_wrap).is_some_and(is_cut_json);
        Self {
            text_without_formatting: cleaned,
            wrap_width: if is_wrapped { widest } else { None },
        }
    }

    pub fn has_wrapped_lines(&self) -> bool {
        self.wrap_width.is_some()
    }

    fn continues_wrapped_line(&self, index: usize) -> bool {
        let line = self.text_without_formatting.line_starts.get(index);
        line.is_some_and(|it| Some(it.previous_line_width) == self.wrap_width)
    }

    /// Returns the log line at `index`. If the terminal wrapped a longer line and this is one piece
    /// of it, returns all the pieces joined together.
    pub fn line(&self, index: usize) -> UnwrappedLine {
        let start = (1..=index).rev().find(|it| !self.continues_wrapped_line(*it)).unwrap_or(0);
        let end = (index + 1..).find(|it| !self.continues_wrapped_line(*it)).unwrap_or(index);
        let pieces = (start..end).flat_map(|it| self.text_without_formatting.line(it));
        let bytes: Vec<_> =
            pieces.copied().filter(|byte| *byte != b'\n').take(MAX_LINE_BYTES).collect();
        let text = String::from_utf8_lossy(&bytes).trim().into();
        UnwrappedLine {
            text,
            indent: self.text_without_formatting.line_starts[start].indent,
            wrapped_line_indexes: start..end,
        }
    }

    pub fn lines_from(&self, index: usize) -> impl Iterator<Item = UnwrappedLine> {
        let at = |index| {
            (index < self.text_without_formatting.line_starts.len()).then(|| self.line(index))
        };
        std::iter::successors(at(index), move |line| at(line.wrapped_line_indexes.end))
    }
}
