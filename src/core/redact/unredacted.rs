//! External text that has not been redacted yet.

use super::redacted::RedactedText;
use super::words;

/// A program's output or reply, which may contain secrets.
#[derive(Clone)]
pub struct UnredactedText(String);

impl From<String> for UnredactedText {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl UnredactedText {
    /// Returns the raw text for parsing. The caller must store only [`RedactedText`] parts of it.
    pub fn into_raw_text(self) -> String {
        self.0
    }

    /// Redacts the standard error of `pulumi`, starting at the first `error:`, and joins it into
    /// one line.
    pub fn redacted_cli_error(&self) -> RedactedText {
        let from_error = &self.0[self.0.find("error:").unwrap_or(0)..];
        let kept = from_error.split_whitespace().filter(|word| !word.starts_with("===="));
        words::redact_text(&kept.collect::<Vec<_>>().join(" "))
    }

    pub fn redacted(&self) -> RedactedText {
        words::redact_text(&self.0)
    }
}
