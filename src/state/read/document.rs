//! A document read from a file: a stack's state or a stackscan snapshot.

use crate::state::facts::StackState;

#[derive(Debug, PartialEq)]
pub enum StateOrStackscanSnapshot {
    State(Box<StackState>),
    StackscanSnapshot(serde_json::Value),
}
