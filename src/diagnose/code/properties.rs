//! The types that classify a finding code: which checks report it, what its fix changes, which
//! Pulumi commands it prevents, and which status it gives to a plugin.

use std::fmt;

/// Which kind of stackscan run can report a finding code, such as a scan or an upgrade check.
///
/// `stackscan explain` has no category of its own, because it can report codes from every category.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckCategory {
    Scan,
    Upgrade,
    UpgradeRehearsal,
    Preview,
    Kustomize,
    /// The problem can be seen only in a log, so only `explain` reports it.
    DetectedOnlyInLogs,
}

/// What the user has to change to fix a finding, such as the CLI, the state or the program. The
/// steps to take before an upgrade are listed in the order of these variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixCategory {
    Cli,
    State,
    /// The fix is routine upkeep of the state, such as releasing a lock. A finding in this category
    /// blocks an upgrade only if its severity is `Error`.
    StateMaintenance,
    /// The fix is to use a different version of a provider.
    ProviderVersion,
    MachineSetup,
    /// The finding is about a new major version of a provider, and is fixed by following that
    /// version's migration steps.
    MajorVersionMigration,
    Program,
}

/// The Pulumi commands that fail, or cause damage, until a problem is fixed. Each variant also
/// includes the commands of the variants below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BlockedCommands {
    /// Pulumi cannot even export the stack.
    Everything,
    /// Every command that loads and validates the state.
    CommandsThatLoadState,
    /// Every command that starts plugins or the program.
    CommandsThatStartPlugins,
    /// Only commands that update the stack.
    CommandsThatUpdateStack,
}

impl BlockedCommands {
    pub const ALL: [Self; 4] = [
        Self::Everything,
        Self::CommandsThatLoadState,
        Self::CommandsThatStartPlugins,
        Self::CommandsThatUpdateStack,
    ];
}

/// A plugin's status in the report. If two equally severe findings give a plugin different
/// statuses, the status listed later in this enum wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PluginStatus {
    #[default]
    NotChecked,
    Ok,
    Broken,
    HasKnownBug,
    VersionDiffersFromCli,
    MisreportsVersion,
    Missing,
    ShadowedByAnotherCopy,
    Unavailable,
    WrongPlatform,
}

impl fmt::Display for PluginStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotChecked => "not checked",
            Self::Ok => "ok",
            Self::Broken => "broken",
            Self::HasKnownBug => "known bad",
            Self::VersionDiffersFromCli => "mismatched",
            Self::MisreportsVersion => "misreports",
            Self::Missing => "missing",
            Self::ShadowedByAnotherCopy => "shadowed",
            Self::Unavailable => "unavailable",
            Self::WrongPlatform => "wrong platform",
        })
    }
}
