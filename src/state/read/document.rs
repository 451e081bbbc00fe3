//! A document read from a file: either a stack's state or the output of `stackscan snapshot`.

use crate::state::facts::StackState;

#[derive(Debug, PartialEq)]
pub enum StateOrStackscanSnapshot {
    State(Box<StackState>),
    StackscanSnapshot(serde_json::Value),
}
