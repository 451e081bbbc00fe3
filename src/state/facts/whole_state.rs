//! One state with all its text, which only `repair` holds. Unlike any other fact it has the values.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::graph::ResourceGraph;
use super::stack::Stack;

pub struct WholeState {
    /// The decoded file, with any text around the state.
    pub text: String,
    /// The file was compressed, or had a byte-order mark.
    pub was_encoded: bool,
    pub had_invalid_utf8: bool,
    pub stack: Stack,
    pub outline: Outline,
}

/// Where the parts of a state lie in its text.
#[derive(Debug, Default)]
pub struct Outline {
    pub whole: Range<usize>,
    /// The list, with its brackets.
    pub resources: Option<Range<usize>>,
    pub is_export: bool,
    pub graph: ResourceGraph,
}

/// The `magic` that Pulumi wants beside a manifest's `version`.
pub fn magic_of(version: &str) -> String {
    if version.is_empty() { String::new() } else { format!("{:x}", Sha256::digest(version)) }
}
