//! The outcome of a pre-upgrade check.

use std::cmp::Ordering;

use serde::Serialize;

/// Whether a stack can make a move. The order is `Safe`, `Unchecked`, `NeedsEdits`, `Blocked`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// No error or warning concerns it, as far as was checked.
    Safe,
    /// A warning concerns it.
    NeedsEdits,
    /// An error concerns it.
    Blocked,
    /// No error or warning concerns it, but too little could be compared to call it safe.
    Unchecked,
}

// Not derived, as the variants' positions are their released numeric values.
impl Ord for Verdict {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |verdict: &Self| match verdict {
            Self::Safe => 0,
            Self::Unchecked => 1,
            Self::NeedsEdits => 2,
            Self::Blocked => 3,
        };
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Verdict {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
