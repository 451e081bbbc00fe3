//! Whether a stack reference is up to date.

use serde::{Deserialize, Serialize};

/// The result of comparing a stack reference with the stack that it reads.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReferenceStatus {
    /// The referenced stack still has the outputs that were read. Secrets are not compared.
    Ok,
    /// The referenced stack is not among the inputs, could not be read, or belongs to another
    /// organization.
    #[default]
    NotRead,
    /// Some outputs of the referenced stack have changed since the stack reference read them.
    Stale,
    /// The referenced stack no longer has some of the outputs that were read.
    OutputsRemoved,
    /// The whole backend was read, and it has no such stack.
    Missing,
}
