//! The stacks, snapshots and errors that result from reading the inputs of a command.

use super::reread::{RereadableInput, SourceForSecondRead};
use super::snapshot::Snapshot;
use super::stack_location::StackLocation;
use crate::core::{InputFailure, NotCheckedItem};
use crate::input::facts::LostCheckpoint;
use crate::state::facts::{StackId, StackState};
use crate::state::read::StateOrStackscanSnapshot;

/// Everything that was read from the inputs, in input order.
#[derive(Default)]
pub struct LoadedInputs {
    pub stacks: Vec<StackState>,
    /// Stacks that were read only because a stack in `stacks` refers to their outputs.
    pub referenced_stacks: Vec<StackState>,
    pub snapshots: Vec<(String, Snapshot)>,
    pub failures: Vec<InputFailure>,
    pub not_checked_items: Vec<NotCheckedItem>,
    pub lost_checkpoints: Vec<LostCheckpoint>,
    /// Inputs that can be read a second time. Empty unless `StateReadPlan::will_reread_states` is
    /// set.
    pub rereadable_inputs: Vec<RereadableInput>,
    /// Whether the user passed `--all-stacks`.
    pub used_all_stacks_flag: bool,
    /// Stacks whose checkpoint file is missing. Each is later converted to an entry in
    /// `lost_checkpoints`.
    pub(super) missing_checkpoints: Vec<StackLocation>,
}

impl LoadedInputs {
    pub fn from_stack(stack: StackState) -> Self {
        Self { stacks: vec![stack], ..Self::default() }
    }

    pub(super) fn add_states_and_snapshots(
        &mut self,
        source: &str,
        documents: Vec<StateOrStackscanSnapshot>,
        reread_source: Option<SourceForSecondRead>,
    ) {
        let mut stack_ids = Vec::new();
        for document in documents {
            if reread_source.is_some() && matches!(document, StateOrStackscanSnapshot::State(_)) {
                stack_ids.push(Some(StackId(self.stacks.len())));
            }
            self.add_state_or_snapshot(source, document);
        }
        self.rereadable_inputs
            .extend(reread_source.map(|source| RereadableInput { source, stack_ids }));
    }

    fn add_state_or_snapshot(&mut self, source: &str, document: StateOrStackscanSnapshot) {
        match document {
            StateOrStackscanSnapshot::State(stack) => {
                self.stacks.push(StackState { source: source.into(), ..*stack })
            }
            StateOrStackscanSnapshot::StackscanSnapshot(value) => match Snapshot::from_value(value)
            {
                Ok(mut snapshot) => {
                    if !snapshot.not_checked_messages.is_empty() {
                        let why = "some inputs could not be read when `stackscan snapshot` \
                            created this file; they are listed as not checked";
                        self.failures.push(InputFailure::new(source, why));
                    }
                    self.stacks.append(&mut snapshot.stacks);
                    self.lost_checkpoints.append(&mut snapshot.lost);
                    self.snapshots.push((source.into(), snapshot));
                }
                Err(why) => self.failures.push(InputFailure::new(source, why)),
            },
        }
    }
}
