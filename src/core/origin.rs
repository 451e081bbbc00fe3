//! Where the facts about a machine come from.

use std::fmt;

/// Whose plugins a run is judged by.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum MachineOrigin {
    #[default]
    None,
    Local,
    /// A snapshot or a listing, with its file's name.
    File(String),
    /// What a log shows of it.
    Log,
}

impl fmt::Display for MachineOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no machine",
            Self::Local => "this machine",
            Self::File(name) => name,
            Self::Log => "the text",
        })
    }
}
