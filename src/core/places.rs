//! The files of a run, for formats that tie each finding to one.

use std::collections::BTreeMap;

use super::MachinePath;

/// Where a run's inputs lie. Streams and live stacks lie nowhere.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Places {
    /// The repository's root, or else the working directory.
    pub root: Option<MachinePath>,
    pub project_file: Option<MachinePath>,
    /// The states and snapshots, by the names that the report gives them.
    pub inputs: BTreeMap<String, MachinePath>,
    /// One for each text given to `explain`, in order.
    pub logs: Vec<Option<MachinePath>>,
}
