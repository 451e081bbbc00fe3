//! What a search for a plugin makes of one place or one copy.

use std::fmt;

use super::{Version, text};

/// Why a copy wins or loses, or why a place has none.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Outcome {
    Wins,
    /// It would be taken, had an earlier copy not been.
    NeverReached,
    /// Go refuses a hit in a relative PATH entry, and tries no later entry.
    RefusedAsRelative,
    PassedOver(PassedOver),
    Nothing(Absence),
    #[default]
    NotChecked,
}

/// Why the search goes on past a copy.
#[derive(Debug, Clone, PartialEq)]
pub enum PassedOver {
    NotExecutable,
    Directory,
    DanglingLink,
    PathIsIgnored,
    NotBundled,
    OtherProject,
    EntryUnknownToCli,
    EntryDeclares(Version),
    LinkedEntry,
    PartialEntry,
    OtherVersion,
    Outranked,
}

/// What a place lacks.
#[derive(Debug, Clone, PartialEq)]
pub enum Absence {
    ProjectEntry,
    OnPath,
    BesideCli,
    CacheEntry { plugin: String, version: Option<Version> },
    File,
    Directory,
    Program(String),
    Variable(&'static str),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wins => f.write_str("wins"),
            Self::NeverReached => f.write_str("never reached"),
            Self::RefusedAsRelative => {
                f.write_str("refused: it lies in a relative PATH entry, which ends the search")
            }
            Self::PassedOver(why) => write!(f, "passed over: {why}"),
            Self::Nothing(absence) => absence.fmt(f),
            Self::NotChecked => f.write_str("not checked"),
        }
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotExecutable => "no execute permission",
            Self::Directory => "it is a directory",
            Self::DanglingLink => "a link that leads nowhere",
            Self::PathIsIgnored => "PULUMI_IGNORE_AMBIENT_PLUGINS is set",
            Self::NotBundled => "this CLI does not look beside itself for it",
            Self::OtherProject => "the stack is of another project",
            Self::EntryUnknownToCli => "this CLI does not read such entries",
            Self::EntryDeclares(version) => return write!(f, "the entry declares {version}"),
            Self::LinkedEntry => "it is a link, not a directory",
            Self::PartialEntry => "a .partial marker says that its install did not finish",
            Self::OtherVersion => "another version",
            Self::Outranked => "another entry ranks higher",
        })
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ProjectEntry => f.write_str("no entry"),
            Self::OnPath => f.write_str("nothing of that name"),
            Self::BesideCli => f.write_str("not beside the CLI"),
            Self::CacheEntry { plugin, version } => {
                write!(f, "no entry for {}", text::versioned(plugin, version.as_ref()))
            }
            Self::File => f.write_str("no such file"),
            Self::Directory => f.write_str("no such directory"),
            Self::Program(name) => write!(f, "nothing named {name}"),
            Self::Variable(name) => write!(f, "{name} is not set"),
        }
    }
}
