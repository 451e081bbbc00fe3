//! What a file holds.

use crate::state::facts::Stack;

#[derive(Debug, PartialEq)]
pub enum Document {
    Stack(Box<Stack>),
    Snapshot(serde_json::Value),
}
