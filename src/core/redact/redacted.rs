//! Text from a user or another program, with secrets and resource values removed.

use std::fmt;
use std::ops::Deref;

use serde::Serialize;

use crate::core::text;

/// Text that is safe to show because secrets and resource property values have been removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RedactedText(pub(super) String);

impl RedactedText {
    pub fn shortened(&self, limit: usize) -> Self {
        Self(text::shorten(self, limit))
    }

    /// Joins wrapped errors with `: `, the way Go prints them.
    pub fn join_error_chain(errors: &[Self]) -> Self {
        Self(errors.iter().map(|it| &**it).collect::<Vec<_>>().join(": "))
    }

    /// Like `shortened`, but truncates at a word boundary.
    pub fn shortened_at_word_boundary(self, limit: usize) -> Self {
        let Some((end, _)) = self.char_indices().nth(limit) else { return self };
        Self(format!("{} ...", &self[..self[..end].rfind(' ').unwrap_or(end)]))
    }
}

/// String literals and built-in data contain no secrets, so they need no redaction.
impl From<&'static str> for RedactedText {
    fn from(text: &'static str) -> Self {
        Self(text.into())
    }
}

impl Deref for RedactedText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RedactedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
