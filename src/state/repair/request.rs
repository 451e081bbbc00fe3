//! The inputs to a repair.

use std::collections::BTreeMap;

use crate::input::facts::ResourceFoundInHistory;
use crate::project::facts::Sdk;
use crate::state::facts::{RepairFlag, StateWithText};

/// The flags passed to `repair`, and the other data that the edits need, such as older states.
pub struct RepairRequest<'a> {
    pub flags: &'a [RepairFlag],
    /// The state passed to `--restore-from`.
    pub restore_from_state: Option<&'a StateWithText>,
    /// What the backend's history records about entries missing from the state, keyed by URN.
    pub resources_found_in_history: &'a BTreeMap<String, ResourceFoundInHistory>,
    /// Older states from the backend's history that contain resources missing from the state being
    /// repaired.
    pub states_from_history: &'a [StateWithText],
    /// The SDKs that the stack's program uses. Empty if the program was not read.
    pub sdks: &'a [Sdk],
    /// Whether the Pulumi CLI version in use requires an entry marked `delete` to come after the
    /// current entry with the same URN.
    pub cli_needs_pending_deletes_last: bool,
}
