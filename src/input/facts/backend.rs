//! What a self-managed backend shows of a stack, besides its state.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::core::MachinePath;

pub fn has_s3_endpoint(backend_url: &str) -> bool {
    backend_url.starts_with("s3://") && backend_url.contains("endpoint=")
}

/// The self-managed backend that holds a stack.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub legacy_layout: bool,
    pub locks: usize,
    /// Who took the newest of those locks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_lock: Option<Lock>,
    /// Its meta.yaml has a `version` other than 0 or 1.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown_version: bool,
    /// The absolute path of its `.pulumi` directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<MachinePath>,
    /// The stack's current checkpoint, where a command can reach it.
    #[serde(skip)]
    pub checkpoint: Option<MachinePath>,
    /// The user's `pulumi` works on another backend, so this directory may be an old copy of that.
    #[serde(skip)]
    pub is_logged_in_elsewhere: bool,
}

/// A lock file may be empty, so every part is optional.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    pub user: Option<String>,
    pub host: Option<String>,
    /// In the form of RFC 3339.
    pub taken_at: Option<String>,
    /// When the lock was read. `None` without a clock.
    pub age_in_seconds: Option<u64>,
}

/// The newest copy in a stack's history that has an entry which the state has lost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InHistory {
    pub file: MachinePath,
    /// How many copies in the history are newer.
    pub newer_copies: usize,
    /// The next update deleted something, or left no record. Otherwise the entry was removed from
    /// the state only, and its object still exists.
    pub may_have_been_deleted: bool,
}

/// A state of the same stack that is newer than the one that was read.
#[derive(Debug, Clone, PartialEq)]
pub struct NewerState {
    pub file: MachinePath,
    pub written_at: SystemTime,
}
