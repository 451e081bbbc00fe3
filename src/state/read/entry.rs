//! The structural fields of one resource, and the plain way to read them.
//!
//! The visitors are written by hand because Pulumi matches keys in any letter case and accepts
//! repeated ones, which derived visitors do not.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::loading::layout;
use super::loading::shape::{self, Flaws, Shape};
use super::loading::tokens::{self, Tokens};
use super::secrets;
use crate::state::facts::graph::{EdgeFields, Flags, Place};

/// Fields whose mere use matters, as older CLIs drop them.
pub const MARKERS: [&str; 17] = [
    "created",
    "modified",
    "sourcePosition",
    "stackTrace",
    "ignoreChanges",
    "retainOnDelete",
    "deletedWith",
    "replaceWith",
    "replaceOnChanges",
    "replacementTrigger",
    "refreshBeforeUpdate",
    "resourceHooks",
    "viewOf",
    "taint",
    "hideDiff",
    "snippetID",
    "extensionRef",
];
pub const RETAIN_MARKER: u32 = 1 << 5;
pub const VIEW_MARKER: u32 = 1 << 12;
pub const CREATED_MARKER: u32 = 1;
pub const MODIFIED_MARKER: u32 = 1 << 1;
pub const EXTENSION_MARKER: u32 = 1 << 16;

/// Borrows from the window when the scanner made it.
#[derive(Debug, Default, PartialEq)]
pub struct Entry<'a> {
    pub urn: Cow<'a, str>,
    pub type_token: Cow<'a, str>,
    pub id: Cow<'a, str>,
    pub parent: Cow<'a, str>,
    pub provider: Cow<'a, str>,
    /// Every other URN that must come earlier in the file, with the fields that name it.
    pub dependencies: SmallVec<[(Cow<'a, str>, EdgeFields); 3]>,
    pub flags: Flags,
    pub place: Place,
    /// A bit for each of [`MARKERS`] that is in use.
    pub markers: u32,
    /// What Pulumi would refuse in its fields, each taken alone.
    pub flaws: Flaws,
}

#[derive(Clone, Copy)]
pub enum Key {
    Text(TextField),
    Flag(Flags),
    Dependencies,
    PropertyDependencies,
    DeletedWith,
    ReplaceWith,
    Marker(u32),
    Values { are_inputs: bool },
    Other,
}

#[derive(Clone, Copy)]
pub enum TextField {
    Urn,
    Type,
    Id,
    Parent,
    Provider,
}

impl Key {
    #[inline(always)]
    pub fn of(key: &[u8]) -> Self {
        Self::as_written(key).unwrap_or_else(|| Self::in_any_case(key))
    }

    #[inline(always)]
    fn as_written(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"urn" => Self::Text(TextField::Urn),
            b"type" => Self::Text(TextField::Type),
            b"id" => Self::Text(TextField::Id),
            b"parent" => Self::Text(TextField::Parent),
            b"provider" => Self::Text(TextField::Provider),
            b"custom" => Self::Flag(Flags::CUSTOM),
            b"delete" => Self::Flag(Flags::DELETE),
            b"external" => Self::Flag(Flags::EXTERNAL),
            b"pendingReplacement" | b"pendingreplacement" => Self::Flag(Flags::PENDING_REPLACEMENT),
            b"dependencies" => Self::Dependencies,
            b"propertyDependencies" | b"propertydependencies" => Self::PropertyDependencies,
            b"deletedwith" => Self::DeletedWith,
            b"replacewith" => Self::ReplaceWith,
            b"inputs" => Self::Values { are_inputs: true },
            b"outputs" => Self::Values { are_inputs: false },
            b"created" => Self::Marker(CREATED_MARKER),
            b"modified" => Self::Marker(MODIFIED_MARKER),
            b"sourcePosition" => Self::Marker(1 << 2),
            b"protect" | b"aliases" | b"additionalSecretOutputs" => Self::Other,
            _ => return None,
        })
    }

    #[inline(never)]
    fn in_any_case(key: &[u8]) -> Self {
        let mut lower = SmallVec::<[u8; 32]>::from_slice(key);
        lower.make_ascii_lowercase();
        Self::as_written(&lower).unwrap_or_else(|| match marker(key) {
            0 => Self::Other,
            bit => Self::Marker(bit),
        })
    }
}

fn marker(key: &[u8]) -> u32 {
    let index = MARKERS.iter().position(|name| key.eq_ignore_ascii_case(name.as_bytes()));
    index.map_or(0, |index| 1 << index)
}

impl<'a> Entry<'a> {
    pub fn text(&mut self, field: TextField) -> &mut Cow<'a, str> {
        match field {
            TextField::Urn => &mut self.urn,
            TextField::Type => &mut self.type_token,
            TextField::Id => &mut self.id,
            TextField::Parent => &mut self.parent,
            TextField::Provider => &mut self.provider,
        }
    }

    /// Records a marker field, unless its JSON text is one of Go's zero values.
    pub fn mark(&mut self, bit: u32, json: &[u8]) {
        if !matches!(json, b"null" | b"false" | b"\"\"" | b"[]" | b"{}") {
            self.markers |= bit;
        }
    }

    /// The same URN tends to come once in `dependencies` and again for each property.
    #[inline(always)]
    pub fn depend_on(&mut self, urn: Cow<'a, str>, field: EdgeFields) {
        let mut recent = self.dependencies.iter_mut().rev().take(8);
        if let Some((_, fields)) = recent.find(|(known, _)| *known == urn) {
            *fields |= field;
        } else if !urn.is_empty() {
            self.dependencies.push((urn, field));
        }
    }

    /// Holds a member's value to the type of its field, and notes secrets and `initErrors`.
    pub fn check(&mut self, key: &[u8], json: &[u8]) {
        let Some(field) = shape::find(layout::RESOURCE, key) else { return };
        self.flaws.check(field, json);
        match field {
            (_, Shape::Values) => self.flags |= secrets::kinds(json, true),
            (_, Shape::Value) => self.flags |= secrets::kinds(json, false),
            ("initErrors", _) => {
                let mut tokens = Tokens::new(json);
                let has_any = matches!(tokens.next(), Some(b"[")) && tokens.inside().is_some();
                self.flags.set(Flags::INIT_FAILED, has_any);
            }
            _ => {}
        }
    }

    /// Takes what was plainly meant from a mistyped field, so that one slip is one finding.
    fn set(&mut self, key: &[u8], json: &str) {
        match Key::of(key) {
            // A later `null` leaves an earlier value alone.
            _ if json == "null" => {}
            Key::Text(field) => {
                let is_id = matches!(field, TextField::Id);
                let number = || (is_id && json.parse::<f64>().is_ok()).then(|| json.into());
                if let Some(text) = text_of(json).or_else(number) {
                    *self.text(field) = text.into();
                }
            }
            Key::Flag(field) => {
                let word = tokens::written(json.as_bytes()).unwrap_or(json.as_bytes());
                let is_set =
                    ["true", "yes", "1"].iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
                self.flags.set(field, is_set);
            }
            Key::Dependencies => self.depend_on_all(json, EdgeFields::DEPENDENCIES),
            Key::PropertyDependencies => {
                for (_, urns) in Members::of(json).0 {
                    self.depend_on_all(urns.get(), EdgeFields::PROPERTY_DEPENDENCIES);
                }
            }
            Key::DeletedWith => {
                self.mark(marker(key), json.as_bytes());
                self.depend_on(text_of(json).unwrap_or_default().into(), EdgeFields::DELETED_WITH);
            }
            Key::ReplaceWith => {
                if urns(json).any(|urn| !urn.is_empty()) {
                    self.markers |= marker(key);
                }
                self.depend_on_all(json, EdgeFields::REPLACE_WITH);
            }
            Key::Marker(bit) => self.mark(bit, json.as_bytes()),
            Key::Values { are_inputs } if json.starts_with('{') => {
                let mut tokens = Tokens::new(&json.as_bytes()[1..]);
                while let Some((key, first)) = tokens.member() {
                    let key = tokens::written(key).unwrap_or_default();
                    self.place.note(are_inputs, key, tokens.finish(first));
                }
            }
            Key::Values { .. } | Key::Other => {}
        }
    }

    fn depend_on_all(&mut self, list: &str, field: EdgeFields) {
        urns(list).for_each(|urn| self.depend_on(urn.into(), field));
    }
}

fn urns(list: &str) -> impl Iterator<Item = String> {
    let urns: Vec<Option<Text>> = serde_json::from_str(list).unwrap_or_default();
    urns.into_iter().flatten().map(|urn| urn.0)
}

impl<'de> Deserialize<'de> for Entry<'_> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Entry::default())
    }
}

impl<'de> Visitor<'de> for Entry<'_> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entry = self;
        while let Some(Text(key)) = map.next_key()? {
            let json = map.next_value::<&RawValue>()?.get();
            entry.check(key.as_bytes(), json.as_bytes());
            entry.set(key.as_bytes(), json);
        }
        Ok(entry)
    }
}

/// A JSON string in which a lone surrogate becomes U+FFFD instead of an error.
#[derive(Debug, Default, Clone)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct TextVisitor;
        impl Visitor<'_> for TextVisitor {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        from.deserialize_bytes(TextVisitor)
    }
}

/// An object's members in their order, repeated keys included.
pub struct Members<T>(pub Vec<(String, T)>);

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a> Members<&'a RawValue> {
    /// The members of an object. Anything else has none.
    pub fn of(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    /// The last value of a key in a property map, unless it is `null`.
    pub fn property(&self, key: &str) -> Option<&'a str> {
        let last = self.0.iter().rfind(|(name, _)| name == key);
        last.map(|(_, value)| value.get()).filter(|json| *json != "null")
    }

    /// The same for a structural key, whose letter case does not matter.
    pub fn field(&self, key: &str) -> Option<&'a str> {
        let named = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
        named.map(|(_, value)| value.get()).rfind(|json| *json != "null")
    }

    pub fn text_field(&self, key: &str) -> Option<String> {
        text_of(self.field(key)?)
    }
}

pub fn text_of(json: &str) -> Option<String> {
    serde_json::from_str::<Text>(json).ok().map(|text| text.0)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct MembersVisitor<T>(Members<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for MembersVisitor<T> {
            type Value = Members<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
                while let Some((Text(key), value)) = map.next_entry()? {
                    self.0.0.push((key, value));
                }
                Ok(self.0)
            }
        }
        from.deserialize_map(MembersVisitor(Members::default()))
    }
}
