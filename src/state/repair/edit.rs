//! The edits that `repair` makes to a state, and the errors that `repair` can return.

use std::fmt;

use serde::Serialize;

use crate::core::text;
use crate::core::urn::{Urn, redact_urn, short_type_token};
use crate::state::facts::RepairFlag;

/// What an edit does to a state. More kinds may be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EditKind {
    /// Converts the state file to the format of `pulumi stack export`, in plain UTF-8. An SST state
    /// is converted to a checkpoint instead, because SST can load only that format.
    Form,
    /// Corrects the state's `manifest.magic` field, which is a hash of `manifest.version`.
    Magic,
    /// Reorders resources so that each comes before the resources that depend on it.
    Reorder,
    /// Removes references to a missing URN.
    DropReference,
    /// Moves resources to another provider.
    Repoint,
    /// Restores a resource that is missing from the state.
    Restore,
    /// Removes an entry that duplicates another entry for the same resource.
    DropDuplicate,
    /// Changes a provider's version.
    Repin,
    /// Changes where a provider's plugin comes from.
    DownloadUrl,
    /// Removes a key from a provider's configuration.
    DropConfig,
    /// Removes the pending operations that create a resource.
    ClearPendingCreates,
}

/// A description of one change that `repair` made. It never contains a property value or a resource
/// id.
#[derive(Debug, Clone, PartialEq)]
pub struct RepairEdit {
    pub kind: EditKind,
    pub description: String,
    /// The URNs of the changed entries.
    pub changed_urns: Vec<String>,
    /// Warnings for the user about the edit's risks, such as an assumption that the edit makes.
    /// Editing the state bypasses the safety checks of a Pulumi update, so the warnings also say
    /// what is not checked.
    pub risk_warnings: Vec<String>,
}

impl RepairEdit {
    pub(super) fn new(kind: EditKind, description: impl Into<String>) -> Self {
        Self {
            kind,
            description: description.into(),
            changed_urns: Vec::new(),
            risk_warnings: Vec::new(),
        }
    }

    pub(super) fn with_resources(
        mut self,
        urns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.changed_urns.extend(urns.into_iter().map(|urn| redact_urn(urn.as_ref())));
        self
    }

    pub(super) fn with_risk_warnings(
        mut self,
        texts: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.risk_warnings.extend(texts.into_iter().map(Into::into));
        self
    }
}

/// An error for a requested edit that matches nothing or cannot be made safely.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RepairError(pub(super) String);

impl RepairError {
    /// The error for a name in a flag that matches several resources.
    pub(super) fn ambiguous_name<'a>(urns: impl IntoIterator<Item = &'a str>) -> Self {
        let urns = text::join_with_and(urns.into_iter().map(redact_urn));
        Self(format!("the name matches {urns}; specify one of these URNs"))
    }

    pub(super) fn prefixed_with_flag(self, flag: &RepairFlag) -> Self {
        Self(format!("{flag}: {self}"))
    }
}

/// Formats a URN for use in a message: `the aws provider eu`, or `logs (aws:s3:Bucket)`.
pub(super) struct DisplayName<'a>(pub &'a str);

impl fmt::Display for DisplayName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let redacted = redact_urn(self.0);
        let Some(urn) = Urn::parse(&redacted) else { return f.write_str(&redacted) };
        match urn.provider_package() {
            Some(package) => write!(f, "the {package} provider {}", urn.name),
            None => write!(f, "{} ({})", urn.name, short_type_token(urn.type_without_parents())),
        }
    }
}
