//! Defines `ResourceEntry`, which holds a resource's URN, type, id, flags and references.
//! `ResourceEntry::parse` is the slower parser that is used when the fast `scanner` cannot handle a
//! resource.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::loading::layout::{RESOURCE_FIELDS, ResourceField as Field};
use super::loading::shape::FieldErrors;
use crate::core::json::tokens::{self, JsonTokens};
use crate::core::json::{self, ObjectMembers};
use crate::state::facts::graph::{CloudLocation, DependencyFieldFlags, ResourceFlags};

/// A resource's URN, type, id, flags and references, without its property values. When
/// `scan_resource` parses the resource, the strings are borrowed from the read buffer.
#[derive(Debug, Default, PartialEq)]
pub struct ResourceEntry<'a> {
    pub urn: Cow<'a, str>,
    pub type_token: Cow<'a, str>,
    pub id: Cow<'a, str>,
    pub parent: Cow<'a, str>,
    pub provider: Cow<'a, str>,
    /// The URNs that this resource depends on, each with the fields that refer to it. Those
    /// resources must come earlier in the file.
    pub dependencies: SmallVec<[(Cow<'a, str>, DependencyFieldFlags); 3]>,
    pub flags: ResourceFlags,
    pub cloud_location: CloudLocation,
    /// One bit for each field that the resource sets. Only fields for which `is_usage_counted` is
    /// true are recorded.
    pub used_fields_bitmask: u64,
    /// The load errors that can be found by checking one field at a time, such as a wrong JSON
    /// type.
    pub field_errors: FieldErrors,
}

impl<'a> ResourceEntry<'a> {
    /// Parses an entry from valid JSON. Anything other than an object gives an empty entry.
    pub fn parse(json: &str) -> Self {
        let mut entry = Self::default();
        for (key, value) in ObjectMembers::parse(json).0 {
            if let Some(field) = Field::from_key(key.as_bytes()) {
                entry.check_field_type_and_set_flags(field, value.as_bytes());
                entry.set_field(field, value);
            }
        }
        entry
    }

    #[inline(always)]
    pub fn text_field_mut(&mut self, field: Field) -> Option<&mut Cow<'a, str>> {
        Some(match field {
            Field::Urn => &mut self.urn,
            Field::Type => &mut self.type_token,
            Field::Id => &mut self.id,
            Field::Parent => &mut self.parent,
            Field::Provider => &mut self.provider,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn flag_for_field(field: Field) -> Option<ResourceFlags> {
        Some(match field {
            Field::Custom => ResourceFlags::CUSTOM,
            Field::Delete => ResourceFlags::PENDING_DELETE,
            Field::External => ResourceFlags::EXTERNAL,
            Field::PendingReplacement => ResourceFlags::PENDING_REPLACEMENT,
            _ => return None,
        })
    }

    pub fn uses_field(&self, field: Field) -> bool {
        self.used_fields_bitmask & 1 << field as u8 != 0
    }

    /// Records in `used_fields_bitmask` that the resource sets this field. `null`, `false` and
    /// empty values do not count as set.
    #[inline(always)]
    pub fn record_if_field_is_set(&mut self, field: Field, json: &[u8]) {
        if field.is_usage_counted() && !matches!(json, b"null" | b"false" | b"\"\"" | b"[]" | b"{}")
        {
            self.used_fields_bitmask |= 1 << field as u8;
        }
    }

    /// Adds a dependency on `urn`, declared by the resource field `field`. A URN usually appears in
    /// both `dependencies` and `propertyDependencies`. So if `urn` is among the last eight
    /// dependencies added, that dependency is marked as also declared by `field`, and no duplicate
    /// is added.
    #[inline(always)]
    pub fn add_dependency(&mut self, urn: Cow<'a, str>, field: DependencyFieldFlags) {
        let mut recent = self.dependencies.iter_mut().rev().take(8);
        if let Some((_, fields)) = recent.find(|(existing_urn, _)| *existing_urn == urn) {
            *fields |= field;
        } else if !urn.is_empty() {
            self.dependencies.push((urn, field));
        }
    }

    /// Checks a value against the type of its field. Also sets the entry's flags if the value
    /// contains secrets or `initErrors`.
    pub fn check_field_type_and_set_flags(&mut self, field: Field, json: &[u8]) {
        self.flags |=
            self.field_errors.check_field_and_find_secrets(&RESOURCE_FIELDS[field as usize], json);
        if field == Field::InitErrors {
            let mut tokens = JsonTokens::new(json);
            let has_any =
                matches!(tokens.next(), Some(b"[")) && tokens.next_token_in_container().is_some();
            self.flags.set(ResourceFlags::INIT_FAILED, has_any);
        }
    }

    /// Sets a field. A value of the wrong type is still interpreted where possible, for example
    /// `"true"` as `true`, so that one type error does not lead to other, misleading findings.
    fn set_field(&mut self, field: Field, json: &str) {
        // If a key is repeated, `null` does not overwrite the earlier value.
        if json == "null" {
            return;
        }
        let number = || (field == Field::Id && json.parse::<f64>().is_ok()).then(|| json.into());
        if let Some(text_field) = self.text_field_mut(field)
            && let Some(text) = json::decode_string(json).or_else(number)
        {
            *text_field = text.into_owned().into();
        }
        if let Some(flag) = Self::flag_for_field(field) {
            let word = json.trim_matches('"');
            self.flags
                .set(flag, ["true", "yes", "1"].iter().any(|it| word.eq_ignore_ascii_case(it)));
        }
        match field {
            Field::Dependencies => self.add_dependencies(json, DependencyFieldFlags::DEPENDENCIES),
            Field::PropertyDependencies => {
                for (_, urns) in ObjectMembers::parse(json).0 {
                    self.add_dependencies(urns, DependencyFieldFlags::PROPERTY_DEPENDENCIES);
                }
            }
            Field::DeletedWith => {
                let urn = json::decode_string(json).unwrap_or_default().into_owned();
                self.add_dependency(urn.into(), DependencyFieldFlags::DELETED_WITH);
            }
            Field::ReplaceWith if parse_urn_list(json).all(|urn| urn.is_empty()) => return,
            Field::ReplaceWith => self.add_dependencies(json, DependencyFieldFlags::REPLACE_WITH),
            Field::Inputs | Field::Outputs if json.starts_with('{') => {
                let mut tokens = JsonTokens::new(&json.as_bytes()[1..]);
                while let Some((key, first)) = tokens.next_member() {
                    let key = tokens::strip_string_quotes(key).unwrap_or_default();
                    self.cloud_location.record_property(
                        field == Field::Inputs,
                        key,
                        tokens.consume_value(first),
                    );
                }
            }
            _ => {}
        }
        self.record_if_field_is_set(field, json.as_bytes());
    }

    fn add_dependencies(&mut self, list: &str, field: DependencyFieldFlags) {
        parse_urn_list(list).for_each(|urn| self.add_dependency(urn.into(), field));
    }
}

pub fn parse_urn_list(list: &str) -> impl Iterator<Item = String> {
    json::list_items(list).filter_map(json::decode_string).map(Into::into)
}
