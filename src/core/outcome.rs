//! What the plugin search concluded about each location that it checked and each copy of the plugin
//! that it found.

use std::fmt;

use super::{Version, text};

/// Why a copy of a plugin is or is not used, or why a location has no copy.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum SearchOutcome {
    /// Pulumi will run this copy of the plugin.
    Selected,
    /// This copy of the plugin is usable, but another copy comes earlier in the search order.
    NeverReached,
    /// This copy of the plugin is in a relative PATH entry. Go's PATH search rejects such a copy
    /// and does not try later entries.
    RejectedAsRelative,
    Skipped(PluginSkipReason),
    NotFound(NotFoundReason),
    #[default]
    NotChecked,
}

/// Why the search skips a copy of a plugin.
#[derive(Debug, Clone, PartialEq)]
pub enum PluginSkipReason {
    NotExecutable,
    Directory,
    DanglingLink,
    PathIsIgnored,
    /// The plugin is in the same directory as the `pulumi` executable, but this CLI version does
    /// not look for it there.
    NotBundled,
    /// The project's `Pulumi.yaml` points to this copy of the plugin, but the stack belongs to a
    /// different project.
    OtherProject,
    UnsupportedProjectEntry,
    /// `Pulumi.yaml` declares a version for this copy that is not the requested version. Contains
    /// the declared version.
    ProjectDeclaresOtherVersion(Version),
    CacheEntryIsLink,
    IncompleteInstall,
    /// The cached copy is not the requested version.
    OtherVersion,
    OtherCopyPreferred,
}

/// Why a searched location has no copy of the plugin. Each variant names the thing that is missing.
#[derive(Debug, Clone, PartialEq)]
pub enum NotFoundReason {
    /// `Pulumi.yaml` does not give a path for the plugin.
    ProjectEntry,
    OnPath,
    /// The plugin is not in the directory of the `pulumi` executable.
    InCliDirectory,
    CacheEntry {
        plugin: String,
        version: Option<Version>,
    },
    File,
    Directory,
    /// No program with this name was found.
    Program(String),
    /// The directory to search is given by this environment variable, which is not set.
    Variable(&'static str),
}

impl fmt::Display for SearchOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Selected => f.write_str("wins"),
            Self::NeverReached => f.write_str("never reached"),
            Self::RejectedAsRelative => f.write_str(
                "rejected: its PATH entry is a relative path, so later entries are not \
                    searched",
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
            Self::Directory => "it is a directory",
            Self::DanglingLink => "it is a broken link",
            Self::PathIsIgnored => "`PULUMI_IGNORE_AMBIENT_PLUGINS` is set",
            Self::NotBundled => "this CLI does not look for the plugin in its own directory",
            Self::OtherProject => "the stack belongs to another project",
            Self::UnsupportedProjectEntry => {
                "this CLI does not support this kind of `Pulumi.yaml` entry"
            }
            Self::ProjectDeclaresOtherVersion(version) => {
                return write!(f, "the entry declares {version}");
            }
            Self::CacheEntryIsLink => "it is a link, not a directory",
            Self::IncompleteInstall => {
                "a `.partial` marker shows that its installation did not finish"
            }
            Self::OtherVersion => "another version",
            Self::OtherCopyPreferred => "Pulumi prefers another cached copy",
        })
    }
}

impl fmt::Display for NotFoundReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ProjectEntry => f.write_str("no entry"),
            Self::OnPath => f.write_str("no file with that name"),
            Self::InCliDirectory => f.write_str("not in the CLI's directory"),
            Self::CacheEntry { plugin, version } => {
                write!(f, "no entry for {}", text::name_with_version(plugin, version.as_ref()))
            }
            Self::File => f.write_str("no such file"),
            Self::Directory => f.write_str("no such directory"),
            Self::Program(name) => write!(f, "nothing named {name}"),
            Self::Variable(name) => write!(f, "`{name}` is not set"),
        }
    }
}
