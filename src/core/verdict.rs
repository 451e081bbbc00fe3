//! The outcome of a pre-upgrade check.

use serde::Serialize;

/// Whether a stack can make a move. A worse verdict is greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// No error or warning concerns it, as far as was checked.
    Safe,
    /// No error or warning concerns it, but too little could be compared to call it safe.
    Unchecked,
    /// A warning concerns it.
    NeedsEdits,
    /// An error concerns it.
    Blocked,
}
