//! What `repair` changed.

use serde::Serialize;

use crate::state::repair::EditKind;

/// One change to a state.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edit {
    /// What it does.
    pub kind: EditKind,
    /// The change in words, with no value and no id.
    pub text: String,
    /// The URNs of the entries that it changed.
    pub resources: Vec<String>,
    /// What it bypasses, or takes on trust.
    pub cautions: Vec<String>,
}
