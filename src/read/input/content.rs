//! Where one state may be, once directories and backends have been searched.

use std::path::PathBuf;

use crate::facts::Backend;
use crate::sys::decode::Stream;

pub enum Content {
    /// Named by the user or by a backend, so it must be a state.
    State(PathBuf, Option<Filed>),
    /// Met in a directory, so it may be anything.
    Candidate(PathBuf),
    Stream(Stream<'static>),
    Live(String),
}

/// How a self-managed backend holds a checkpoint.
pub struct Filed {
    pub backend: Backend,
    /// The stack's name for `--stack`.
    pub full_name: String,
}
