//! Checks a JSON value against a Go type, as `encoding/json` does: `null` matches any type, keys
//! are case-insensitive, and unknown keys are ignored. Recursion is limited to the depth of the
//! type.

use super::{special_values, string_formats};
use crate::core::Version;
use crate::core::json::decode_string_token;
use crate::core::json::tokens::{self, JsonTokens};
use crate::state::facts::graph::ResourceFlags;
use crate::state::facts::{FieldFormat, LoadErrorKind};

/// A field's JSON key and its type.
pub type FieldDefinition = (&'static str, ExpectedGoType);

/// The type that Pulumi decodes a JSON value into.
pub enum ExpectedGoType {
    Text,
    Bool,
    Number,
    Time,
    Bytes,
    PropertyPath,
    /// A version string. Pulumi's decoder accepts any string, but a non-empty string must parse as
    /// a version when the state is loaded.
    Version,
    StrictSemver,
    /// One input or output value of a resource.
    PropertyValue,
    /// An object of property values, such as a resource's `inputs`.
    PropertyMap,
    List(&'static ExpectedGoType),
    Map(&'static ExpectedGoType),
    Struct(&'static [FieldDefinition]),
}

#[derive(Debug, Clone, PartialEq)]
pub struct FieldError {
    pub field: String,
    pub kind: LoadErrorKind,
}

/// The errors that stop Pulumi from loading one entry of a state, such as a resource. Each kind of
/// error is stored once per field, and the set of known fields is fixed, so the list stays small
/// for any input.
#[derive(Debug, Default, PartialEq)]
pub struct FieldErrors(pub Vec<FieldError>);

impl FieldErrors {
    pub fn add(&mut self, field: &str, kind: LoadErrorKind) {
        if !self.0.iter().any(|error| error.field == field && error.kind == kind) {
            self.0.push(FieldError { field: field.into(), kind });
        }
    }

    /// Checks one field and records its errors. Returns `HAS_ENCRYPTED_SECRET` or
    /// `HAS_DECRYPTED_SECRET` flags if the field contains secrets.
    pub fn check_field_and_find_secrets(
        &mut self,
        (name, shape): &FieldDefinition,
        json: &[u8],
    ) -> ResourceFlags {
        let path = FieldPath { name, format: shape.field_format(), parent: None };
        match shape {
            // Property values are large, so pass them on as raw JSON instead of tokenizing them
            // here.
            ExpectedGoType::PropertyValue | ExpectedGoType::PropertyMap => {
                return self.check_values_and_find_secrets(shape, json, &path);
            }
            // Accept valid strings and timestamps without tokenizing them. Nearly every resource
            // has these fields, so this shortcut saves time.
            ExpectedGoType::Text | ExpectedGoType::Time
                if shape.scalar_has_valid_format(json) == Some(true) => {}
            _ => {
                let mut tokens = JsonTokens::new(json);
                let first_token = tokens.next().unwrap_or_default();
                self.check_value(shape, first_token, &mut tokens, &path);
            }
        }
        ResourceFlags::empty()
    }

    fn check_value(
        &mut self,
        shape: &ExpectedGoType,
        first_token: &[u8],
        tokens: &mut JsonTokens,
        path: &FieldPath,
    ) {
        match (shape, first_token) {
            (_, b"null") => {}
            (ExpectedGoType::PropertyValue | ExpectedGoType::PropertyMap, _) => {
                _ = self.check_values_and_find_secrets(
                    shape,
                    tokens.consume_value(first_token),
                    path,
                )
            }
            (ExpectedGoType::List(item), b"[") => {
                while let Some(first_token) = tokens.next_token_in_container() {
                    self.check_value(item, first_token, tokens, path);
                }
            }
            (ExpectedGoType::Map(item), b"{") => {
                while let Some((_, first_token)) = tokens.next_member() {
                    self.check_value(item, first_token, tokens, path);
                }
            }
            (ExpectedGoType::Struct(fields), b"{") => {
                while let Some((key, first_token)) = tokens.next_member() {
                    if let Some((name, shape)) =
                        decode_string_token(key).and_then(|it| find_field(fields, &it))
                    {
                        let path =
                            FieldPath { name, format: shape.field_format(), parent: Some(path) };
                        self.check_value(shape, first_token, tokens, &path);
                    } else {
                        tokens.consume_value(first_token);
                    }
                }
            }
            _ => match shape.scalar_has_valid_format(tokens.consume_value(first_token)) {
                Some(true) => {}
                Some(false) if matches!(shape, ExpectedGoType::Version) => {
                    self.add(&path.dotted_path(), LoadErrorKind::Unusable(path.format));
                }
                _ => self.add(&path.dotted_path(), LoadErrorKind::Undecodable(path.format)),
            },
        }
    }

    fn check_values_and_find_secrets(
        &mut self,
        shape: &ExpectedGoType,
        json: &[u8],
        path: &FieldPath,
    ) -> ResourceFlags {
        let is_property_map = matches!(shape, ExpectedGoType::PropertyMap);
        let mut secrets = ResourceFlags::empty();
        let mut errors = special_values::validate_pulumi_special_values(
            json,
            is_property_map,
            &mut |kind, _| secrets |= kind,
        );
        if is_property_map && !matches!(json, [b'{' | b'n', ..]) {
            errors = [LoadErrorKind::Undecodable(FieldFormat::Object)].into();
        }
        errors.into_iter().for_each(|it| self.add(&path.dotted_path(), it));
        secrets
    }
}

pub fn find_field(
    fields: &'static [FieldDefinition],
    key: &str,
) -> Option<&'static FieldDefinition> {
    fields.iter().find(|(name, _)| key.eq_ignore_ascii_case(name))
}

/// The path to a field. It is formatted as a string only when there is an error.
struct FieldPath<'a> {
    name: &'a str,
    format: FieldFormat,
    parent: Option<&'a FieldPath<'a>>,
}

impl FieldPath<'_> {
    fn dotted_path(&self) -> String {
        match self.parent.filter(|parent| !parent.name.is_empty()) {
            Some(parent) => format!("{}.{}", parent.dotted_path(), self.name),
            None => self.name.into(),
        }
    }
}

impl ExpectedGoType {
    /// Whether a scalar has the right format. `None` if it has the wrong JSON type.
    fn scalar_has_valid_format(&self, json: &[u8]) -> Option<bool> {
        let text = || decode_string_token(json);
        Some(match self {
            Self::Text => json.starts_with(b"\""),
            Self::Bool => matches!(json, b"true" | b"false"),
            Self::Number => string_formats::parse_from_bytes(json).is_some_and(f64::is_finite),
            // Check the raw string, because Go does not unescape a time before parsing it.
            Self::Time => string_formats::is_rfc3339_time(tokens::strip_string_quotes(json)?),
            Self::Bytes => {
                serde_json::from_slice::<Vec<Option<u8>>>(json).is_ok()
                    || string_formats::is_base64(text()?.as_bytes())
            }
            Self::PropertyPath => string_formats::is_property_path(text()?.as_bytes()),
            Self::Version => json == b"\"\"" || Version::parse_tolerant(&text()?).is_some(),
            Self::StrictSemver => Version::parse_strict(&text()?).is_some(),
            Self::PropertyValue
            | Self::PropertyMap
            | Self::List(_)
            | Self::Map(_)
            | Self::Struct(_) => false,
        })
    }

    fn field_format(&self) -> FieldFormat {
        match self {
            Self::Text => FieldFormat::Text,
            Self::Bool => FieldFormat::Flag,
            Self::Number => FieldFormat::Number,
            Self::Time => FieldFormat::Time,
            Self::Bytes => FieldFormat::Base64,
            Self::Version => FieldFormat::Version,
            Self::StrictSemver => FieldFormat::FullVersion,
            Self::PropertyPath | Self::List(Self::PropertyPath) => FieldFormat::PropertyPath,
            Self::PropertyValue | Self::PropertyMap | Self::Struct(_) => FieldFormat::Object,
            Self::List(Self::Text) => FieldFormat::ListOfTexts,
            Self::List(_) => FieldFormat::ListOfObjects,
            Self::Map(Self::Text) => FieldFormat::MapOfTexts,
            Self::Map(Self::List(_)) => FieldFormat::MapOfLists,
            Self::Map(_) => FieldFormat::MapOfObjects,
        }
    }
}
