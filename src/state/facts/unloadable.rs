//! What keeps Pulumi from decoding or loading a state, apart from how its entries fit together.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One field that Pulumi cannot take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unloadable {
    pub place: Place,
    pub urn: Option<String>,
    /// Made of Pulumi's own names, such as `customTimeouts.create`. Empty for a whole entry.
    pub field: String,
    pub objection: Objection,
    /// It is in a checkpoint that `pulumi stack export` cannot decode either.
    pub stops_export: bool,
}

/// Positions count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Deployment,
    Resource(usize),
    PendingOperation(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    /// The JSON decoder refuses the field.
    Undecodable(Form),
    /// The field decodes, and is refused when it is used.
    Unusable(Form),
    /// The field holds a malformed value of this kind, at any depth.
    Malformed(SignedValue),
    Missing,
    IdOnComponent,
    ProviderWithoutId,
    UnknownExtension,
    /// A backend's file has text before or after the state.
    NotAlone,
}

/// What a field has to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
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

/// The kinds of value that a state marks with a signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignedValue {
    Secret,
    Asset,
    Archive,
    Reference,
    Bytes,
    Float,
    Unknown,
}

impl Unloadable {
    /// Where the field is within the deployment: `resources[2].protect`.
    pub fn path(&self) -> String {
        let dot = if self.field.is_empty() { "" } else { "." };
        match self.place {
            Place::Deployment => self.field.clone(),
            Place::Resource(index) => format!("resources[{index}]{dot}{}", self.field),
            Place::PendingOperation(index) => {
                format!("pending_operations[{index}]{dot}{}", self.field)
            }
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "a string",
            Self::Name => "a string that is not empty",
            Self::Flag => "true or false, with no quotes",
            Self::Number => "a number",
            Self::NumbersInRange => "free of numbers too large for a 64-bit float",
            Self::Time => "a time such as \"2024-01-31T09:00:00Z\"",
            Self::Base64 => "a string in base64",
            Self::Version => "a version in a string",
            Self::FullVersion => "a version of three numbers with no `v`, in a string",
            Self::Urn => "of the form urn:pulumi:STACK::PROJECT::TYPE::NAME",
            Self::PropertyPath => "a list of property paths, each in a string",
            Self::Object => "an object",
            Self::ListOfTexts => "a list of strings",
            Self::ListOfObjects => "a list of objects",
            Self::MapOfTexts => "an object of strings",
            Self::MapOfLists => "an object of lists of strings",
            Self::MapOfObjects => "an object of objects",
            Self::MapOfChecksums => "an object of hexadecimal strings",
        })
    }
}
