//! A state with its full text, used only by `repair`. Unlike `StackState`, it includes property
//! values.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::graph::ResourceGraph;
use super::stack::StackState;

pub struct StateWithText {
    /// The decoded contents of the file, including any text before or after the state's JSON.
    pub text: String,
    /// The file was compressed, or had a byte-order mark.
    pub was_compressed_or_had_bom: bool,
    pub had_invalid_utf8: bool,
    pub stack: StackState,
    pub graph_and_byte_ranges: StateGraphAndByteRanges,
}

/// A state's resource graph, and the positions of the state and its `resources` list in the file.
#[derive(Debug, Default)]
pub struct StateGraphAndByteRanges {
    pub state_json_byte_range: Range<usize>,
    /// The range of the `resources` list, including its brackets.
    pub resources_range: Option<Range<usize>>,
    pub is_export: bool,
    pub graph: ResourceGraph,
}

/// The `manifest.magic` that Pulumi expects for this `manifest.version`.
pub fn compute_manifest_magic(version: &str) -> String {
    if version.is_empty() { String::new() } else { format!("{:x}", Sha256::digest(version)) }
}
