//! Decides how to report a file that was found in a directory and could not be read as a state.

use super::file_name_hint::StateFileNameHint;
use crate::core::json::JsonProblem;
use crate::state::read::StateError;

pub enum UnreadableFileOutcome {
    /// The file is not a state, and is not reported.
    NotAState,
    /// The file may be a state, and is listed as skipped with this reason.
    Skipped(String),
    /// The file is a broken state, and is reported as an error.
    BrokenState,
}

impl UnreadableFileOutcome {
    pub fn from_error(error: &StateError, name_hint: StateFileNameHint) -> Self {
        let skipped = |why: &str| Self::Skipped(why.into());
        let is_truncated =
            matches!(error, StateError::Malformed { problem: JsonProblem::Truncated, .. });
        if error.is_damaged_state() {
            // Notes and logs often quote part of a state, so report an error only if the file is
            // truncated or is named like a state.
            let is_certainly_a_state = is_truncated || name_hint == StateFileNameHint::LikelyState;
            return if is_certainly_a_state {
                Self::BrokenState
            } else {
                skipped("part of a state")
            };
        }
        match (error, name_hint) {
            (
                StateError::FileIsUnrelatedJson
                | StateError::FileIsTerraformState
                | StateError::FileIsPreviewOutput
                | StateError::FileIsImage,
                _,
            )
            | (_, StateFileNameHint::NotState) => Self::NotAState,
            (StateError::FileIsArchive, _) => {
                skipped("an archive; to read it, pass it to stackscan as an argument")
            }
            (StateError::Io(_) | StateError::Damaged(_), StateFileNameHint::LikelyState) => {
                Self::BrokenState
            }
            (StateError::Io(why) | StateError::Damaged(why), _) => skipped(why),
            (StateError::Empty, StateFileNameHint::NoExtension) => skipped("empty"),
            (_, StateFileNameHint::LikelyState) => {
                skipped(if error.is_fatal() { "too large" } else { "empty, or not JSON" })
            }
            _ => Self::NotAState,
        }
    }
}
