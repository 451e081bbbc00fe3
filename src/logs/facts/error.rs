//! The error that ended a run.

use super::quote::{LogMessageKind, LogPosition, LogQuote};
use crate::core::ErrorOrigin;
use crate::core::redact::RedactedText;

#[derive(Debug, Clone)]
pub struct FatalError {
    pub position: LogPosition,
    pub message: RedactedText,
    /// The line of the last error in the same log, which may only say that a later run failed.
    pub last_error_line_number: usize,
    /// The outer errors that wrap `message`, outermost first.
    pub wrapping_errors: Vec<RedactedText>,
    /// Whether the error is only the effect of another failure, for example a lost connection.
    pub is_symptom_of_another_failure: bool,
    /// The component that the error came from, such as a provider or the program.
    pub error_origin: Option<ErrorOrigin>,
    /// The type of the resource that failed.
    pub resource_type: Option<String>,
    /// The name of the provider that the error mentions or that manages the failed resource.
    pub provider: Option<String>,
}

impl FatalError {
    /// Returns the whole error as a log excerpt, including the outer errors that wrap it.
    pub fn to_log_quote(&self) -> LogQuote {
        let text = RedactedText::join_error_chain(
            &[&self.wrapping_errors[..], std::slice::from_ref(&self.message)].concat(),
        );
        LogQuote {
            log_name: None,
            position: self.position,
            text,
            message_kind: LogMessageKind::FatalError,
        }
    }
}
