//! The result of `stackscan upgrade` for one stack: whether its providers or Pulumi CLI can safely
//! be upgraded.

use serde::Serialize;

/// Whether a stack can be upgraded. Worse verdicts compare as greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The checks that ran found no error or warning for the stack.
    Safe,
    /// No error or warning was found, but too little could be checked to call the upgrade safe.
    Unchecked,
    /// The stack has at least one warning but no error, so something may need to be edited before
    /// the upgrade.
    NeedsEdits,
    /// The stack has at least one error.
    Blocked,
}
