//! What a repair is given.

use std::collections::BTreeMap;

use crate::input::facts::InHistory;
use crate::project::facts::Sdk;
use crate::state::facts::{RepairFlag, WholeState};

/// What is to be done, and what the edits may rely on.
pub struct Request<'a> {
    pub flags: &'a [RepairFlag],
    /// The state that `--restore-from` names.
    pub older: Option<&'a WholeState>,
    /// What the backend's history says of the entries that the state no longer has, by their URN.
    pub in_history: &'a BTreeMap<String, InHistory>,
    /// The copies in the history that have what the state needs.
    pub history: &'a [WholeState],
    /// Those of the stack's own program, where it was read.
    pub sdks: &'a [Sdk],
    /// The CLI refuses a live entry that follows its replaced copy.
    pub wants_live_twin_first: bool,
}
