//! Errors that stop Pulumi from decoding or loading a state, other than integrity errors.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A field that Pulumi cannot load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadError {
    #[serde(rename = "place")]
    pub location_in_deployment: DeploymentPart,
    pub urn: Option<String>,
    /// The field's path, such as `customTimeouts.create`, using only field names defined by Pulumi.
    /// Empty if the whole entry is invalid.
    pub field: String,
    /// Why Pulumi rejects the field.
    #[serde(rename = "objection")]
    pub kind: LoadErrorKind,
    /// Whether the error also makes `pulumi stack export` fail. This can be true only for an error
    /// in a backend's checkpoint file.
    #[serde(rename = "stops_export")]
    pub makes_stack_export_fail: bool,
}

/// The part of the deployment that contains a field. Indexes start at 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeploymentPart {
    Deployment,
    Resource(usize),
    PendingOperation(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoadErrorKind {
    /// The JSON decoder rejects the field.
    Undecodable(FieldFormat),
    /// The field decodes, but Pulumi rejects its value later, when loading or using the state.
    Unusable(FieldFormat),
    /// The field contains a malformed special value, such as a secret or an asset, at any depth.
    Malformed(PulumiSpecialValueKind),
    Missing,
    IdOnComponent,
    ProviderWithoutId,
    UnknownExtension,
    /// A backend's file has text before or after the state.
    #[serde(rename = "not_alone")]
    ExtraTextAroundState,
}

/// The format that a field must have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldFormat {
    Text,
    Name,
    Flag,
    Number,
    NumbersInRange,
    Time,
    Base64,
    Version,
    FullVersion,
    Urn,
    PropertyPath,
    Object,
    ListOfTexts,
    ListOfObjects,
    MapOfTexts,
    MapOfLists,
    MapOfObjects,
    MapOfChecksums,
}

/// The special values, such as secrets and assets, that Pulumi marks with a signature key in a
/// state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PulumiSpecialValueKind {
    Secret,
    Asset,
    Archive,
    Reference,
    Bytes,
    Float,
    Unknown,
}

impl LoadError {
    /// The field's path within the deployment, such as `resources[2].protect`.
    pub fn json_path(&self) -> String {
        let dot = if self.field.is_empty() { "" } else { "." };
        match self.location_in_deployment {
            DeploymentPart::Deployment => self.field.clone(),
            DeploymentPart::Resource(index) => format!("resources[{index}]{dot}{}", self.field),
            DeploymentPart::PendingOperation(index) => {
                format!("pending_operations[{index}]{dot}{}", self.field)
            }
        }
    }
}

impl fmt::Display for FieldFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "a string",
            Self::Name => "a non-empty string",
            Self::Flag => "true or false, with no quotes",
            Self::Number => "a number",
            Self::NumbersInRange => "free of numbers too large for a 64-bit float",
            Self::Time => "a time such as \"2024-01-31T09:00:00Z\"",
            Self::Base64 => "a base64 string",
            Self::Version => "a version string",
            Self::FullVersion => "a string with a three-part version and no `v` prefix",
            Self::Urn => "of the form urn:pulumi:STACK::PROJECT::TYPE::NAME",
            Self::PropertyPath => "a list of property path strings",
            Self::Object => "an object",
            Self::ListOfTexts => "a list of strings",
            Self::ListOfObjects => "a list of objects",
            Self::MapOfTexts => "an object whose values are strings",
            Self::MapOfLists => "an object whose values are lists of strings",
            Self::MapOfObjects => "an object whose values are objects",
            Self::MapOfChecksums => "an object whose values are hexadecimal strings",
        })
    }
}
