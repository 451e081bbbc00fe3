//! The kinds of difference that `diff` reports.

use serde::Serialize;

/// What a [`Change`](crate::Change) is about. More may be added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The copy of a plugin that will run, and where it is.
    #[default]
    Resolution,
    /// The CLI's release.
    Cli,
    /// The machine's platform.
    Platform,
    /// The version of one of the program's SDKs.
    Sdk,
    /// The versions of a package in a stack.
    Provider,
    /// The severity of a finding.
    Finding,
    /// The release that wrote a state.
    WrittenBy,
    /// Whether a stack is there.
    Stack,
    /// Whether a resource is there, or has a new id.
    Resource,
}
