//! Excerpts from a log that findings show as evidence.

use std::fmt;

use crate::core::redact::RedactedText;

/// The text that a log rule matched, and its position in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct LogQuote {
    /// The log's file name. It is only set when there are several input logs.
    pub log_name: Option<String>,
    pub position: LogPosition,
    pub text: RedactedText,
    pub message_kind: LogMessageKind,
}

/// The kind of message that a `LogQuote` was taken from: the fatal error, a warning, or neither.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogMessageKind {
    /// The quoted text is part of the error that ended the run. If the log prints that error more
    /// than once, the quote's position may be that of an earlier occurrence.
    FatalError,
    Warning,
    /// The text is in neither the fatal error nor a warning.
    OtherOutput,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogPosition {
    /// The index of the input log.
    pub log_index: usize,
    pub line_number: usize,
    /// The byte offset, used to order the matches within one line.
    pub byte_offset: usize,
}

impl LogPosition {
    pub fn is_on_same_line(self, other: Self) -> bool {
        (self.log_index, self.line_number) == (other.log_index, other.line_number)
    }
}

impl fmt::Display for LogQuote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.log_name {
            write!(f, "{file} ")?;
        }
        write!(f, "line {}: {}", self.position.line_number, self.text)
    }
}
