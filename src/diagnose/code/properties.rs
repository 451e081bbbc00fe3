//! The columns of the catalogue of codes.

use std::fmt;

/// Which command can raise a code without a pasted log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Scan,
    Upgrade,
    Rehearsal,
    Kustomize,
    LogOnly,
}

/// What a fix changes. The steps before an upgrade are listed in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Cli,
    State,
    /// A part of the state that no move depends on. Only an error there stands in a move's way.
    Upkeep,
    /// The choice of a provider's release.
    Release,
    Machine,
    /// The provider's own steps for a major release.
    Migration,
    Program,
}

/// The commands that fail, or do harm, until a problem is fixed. Each kind also stops the commands
/// of the kinds below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stops {
    /// Pulumi cannot even export the stack.
    Everything,
    /// Whatever loads the state and checks it.
    Loading,
    /// Whatever starts plugins or the program.
    Running,
    Updating,
}

impl Stops {
    pub const ALL: [Self; 4] = [Self::Everything, Self::Loading, Self::Running, Self::Updating];
}

/// How a plugin fares. Of two equally severe findings, the later status here is shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PluginStatus {
    #[default]
    NotChecked,
    Ok,
    Broken,
    KnownBad,
    Mismatched,
    Misreports,
    Missing,
    Shadowed,
    Unavailable,
    WrongPlatform,
}

impl fmt::Display for PluginStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotChecked => "not checked",
            Self::Ok => "ok",
            Self::Broken => "broken",
            Self::KnownBad => "known bad",
            Self::Mismatched => "mismatched",
            Self::Misreports => "misreports",
            Self::Missing => "missing",
            Self::Shadowed => "shadowed",
            Self::Unavailable => "unavailable",
            Self::WrongPlatform => "wrong platform",
        })
    }
}
