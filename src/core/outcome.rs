//! What the plugin search concluded about each location that it checked and each copy of the plugin
//! that it found.

use std::fmt;

use super::{Version, text};

/// The result of searching one location, such as a PATH directory or the cache, for a plugin. It
/// says whether the plugin was found there and whether Pulumi will run that copy, and if not, why.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum PluginSearchOutcome {
    /// Pulumi will run this copy of the plugin.
    Selected,
    /// This copy of the plugin is usable, but another copy comes earlier in the search order.
    ShadowedByEarlierCopy,
    /// This copy of the plugin is in a relative PATH entry. Go's PATH search rejects such a copy
    /// and does not try later entries.
    RejectedInRelativePathEntry,
    Skipped(PluginSkipReason),
    NotFound(PluginNotFoundReason),
    #[default]
    NotChecked,
}

/// Why the search skips a copy of a plugin.
#[derive(Debug, Clone, PartialEq)]
pub enum PluginSkipReason {
    NotExecutable,
    IsDirectory,
    DanglingLink,
    AmbientPluginsAreIgnored,
    /// The plugin is in the same directory as the `pulumi` executable, but this CLI version does
    /// not look for it there.
    NotBundled,
    /// The project's `Pulumi.yaml` points to this copy of the plugin, but the stack belongs to a
    /// different project.
    StackBelongsToOtherProject,
    UnsupportedPulumiYamlEntry,
    /// `Pulumi.yaml` declares a version for this copy that is not the requested version. Contains
    /// the declared version.
    ProjectDeclaresOtherVersion(Version),
    CacheEntryIsLink,
    IncompleteInstall,
    /// The cached copy is not the requested version.
    NotRequestedVersion,
    OtherCacheEntryPreferred,
}

/// Why a searched location has no copy of the plugin. Each variant names the thing that is missing.
#[derive(Debug, Clone, PartialEq)]
pub enum PluginNotFoundReason {
    /// `Pulumi.yaml` does not give a path for the plugin.
    NoPulumiYamlEntry,
    NotOnPath,
    /// The plugin is not in the directory of the `pulumi` executable.
    NotInCliDirectory,
    NoCacheEntry {
        plugin: String,
        version: Option<Version>,
    },
    NoSuchFile,
    NoSuchDirectory,
    /// No program with this name was found.
    NoSuchProgram(String),
    /// The directory to search is given by this environment variable, which is not set.
    EnvVarNotSet(&'static str),
}

impl fmt::Display for PluginSearchOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Selected => f.write_str("wins"),
            Self::ShadowedByEarlierCopy => f.write_str("never reached"),
            Self::RejectedInRelativePathEntry => f.write_str(
                "rejected: this copy is in a relative PATH entry, so Pulumi ignores it and the \
                 rest of PATH",
            ),
            Self::Skipped(reason) => write!(f, "skipped: {reason}"),
            Self::NotFound(reason) => reason.fmt(f),
            Self::NotChecked => f.write_str("not checked"),
        }
    }
}

impl fmt::Display for PluginSkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotExecutable => "no execute permission",
            Self::IsDirectory => "it is a directory",
            Self::DanglingLink => "it is a broken link",
            Self::AmbientPluginsAreIgnored => "`PULUMI_IGNORE_AMBIENT_PLUGINS` is set",
            Self::NotBundled => "this CLI does not look for the plugin in the CLI's own directory",
            Self::StackBelongsToOtherProject => "the stack belongs to another project",
            Self::UnsupportedPulumiYamlEntry => {
                "this CLI does not support this kind of `Pulumi.yaml` entry"
            }
            Self::ProjectDeclaresOtherVersion(version) => {
                return write!(f, "the entry declares {version}");
            }
            Self::CacheEntryIsLink => "it is a link, not a directory",
            Self::IncompleteInstall => {
                "a `.partial` marker shows that its installation did not finish"
            }
            Self::NotRequestedVersion => "another version",
            Self::OtherCacheEntryPreferred => "Pulumi prefers another cached copy",
        })
    }
}

impl fmt::Display for PluginNotFoundReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPulumiYamlEntry => f.write_str("no entry"),
            Self::NotOnPath => f.write_str("no file with that name"),
            Self::NotInCliDirectory => f.write_str("not in the CLI's directory"),
            Self::NoCacheEntry { plugin, version } => {
                write!(f, "no entry for {}", text::name_with_version(plugin, version.as_ref()))
            }
            Self::NoSuchFile => f.write_str("no such file"),
            Self::NoSuchDirectory => f.write_str("no such directory"),
            Self::NoSuchProgram(name) => write!(f, "nothing named {name}"),
            Self::EnvVarNotSet(name) => write!(f, "`{name}` is not set"),
        }
    }
}
