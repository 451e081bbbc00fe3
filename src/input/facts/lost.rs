//! A stack whose checkpoint a self-managed backend no longer has whole.

use serde::{Deserialize, Serialize};

use crate::core::MachinePath;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LostCheckpoint {
    /// The name for `--stack`.
    pub stack: String,
    /// The backend's `.pulumi` directory. `None` in an archive, and in a snapshot whose names are masked.
    pub store: Option<MachinePath>,
    pub loss: Loss,
    /// What is left of the checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<MachinePath>,
    /// The newest that is whole.
    pub copy: Option<CheckpointCopy>,
    /// A copy with older content whose file is newer, as after the import of an old export.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_later: Option<CheckpointCopy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    Empty,
    CutShort,
    Damaged,
    /// It stops being valid here, as after an edit by hand.
    Invalid {
        line: u64,
        column: u64,
    },
    Gone,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckpointCopy {
    pub file: MachinePath,
    /// Where it belongs, under the suffix of its own compression.
    pub checkpoint: MachinePath,
    /// In the form of RFC 3339.
    pub written_at: Option<String>,
    pub resources: usize,
}
