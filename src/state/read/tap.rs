//! Hands each entry of a state to a rehearsal, as it streams by.

use serde_json::Value;

use super::entry::{Entry, Members, VIEW_MARKER};
use super::stored_values::values;
use super::window::lossy;
use crate::core::urn::PROVIDER_PREFIX;
use crate::state::facts::graph::Flags;

pub type Tap<'a> = &'a (dyn Fn(Tapped) + Sync);

pub enum Tapped<'a> {
    Entry(StoredEntry<'a>),
    EndOfState,
}

pub struct StoredEntry<'a> {
    pub urn: &'a str,
    pub id: &'a str,
    pub type_token: &'a str,
    /// An index into the stack's providers: the entry's own, or the entry itself.
    pub provider: Option<usize>,
    pub names_no_provider: bool,
    pub is_provider: bool,
    /// An update has its provider check and compare it.
    pub is_compared: bool,
    json: &'a [u8],
}

impl<'a> StoredEntry<'a> {
    pub(super) fn new(entry: &'a Entry, json: &'a [u8], provider: Option<usize>) -> Self {
        let flags = Flags::CUSTOM | Flags::EXTERNAL | Flags::DELETE | Flags::PENDING_REPLACEMENT;
        let is_provider = entry.type_token.starts_with(PROVIDER_PREFIX);
        let is_view = entry.markers & VIEW_MARKER != 0;
        Self {
            urn: &entry.urn,
            id: &entry.id,
            type_token: &entry.type_token,
            provider,
            names_no_provider: entry.provider.is_empty(),
            is_provider,
            is_compared: entry.flags & flags == Flags::CUSTOM && !is_view && !is_provider,
            json,
        }
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }

    /// Its inputs, outputs and options on changes. `None` if they are too large to hold.
    pub fn values(&self) -> Option<Value> {
        values(self.json)
    }

    pub fn is_tainted(&self) -> bool {
        let may_be = memchr::memmem::find(self.json, b"\"taint\"").is_some();
        may_be && Members::of(&lossy(self.json)).field("taint") == Some("true")
    }

    /// The URNs of the resources that it takes inputs from, or is replaced or deleted with.
    pub fn follows(&self) -> Vec<String> {
        let json = lossy(self.json);
        let entry = Members::of(&json);
        let by_property = Members::of(entry.field("propertyDependencies").unwrap_or_default());
        let lists =
            by_property.0.iter().map(|(_, list)| list.get()).chain(entry.field("replaceWith"));
        let listed =
            lists.flat_map(|list| serde_json::from_str::<Vec<String>>(list).unwrap_or_default());
        listed.chain(entry.text_field("deletedWith")).collect()
    }
}
