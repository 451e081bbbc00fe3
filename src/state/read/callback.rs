//! Passes each resource to a callback while the state is read. This is how resource values reach
//! the code that tests an upgrade with the new provider plugin.

use serde_json::Value;

use super::entry::{ResourceEntry, parse_urn_list};
use super::loading::layout::ResourceField;
use super::stored_values::parse_resource_values;
use super::window::decode_utf8_lossy;
use crate::core::json::ObjectMembers;
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::state::facts::graph::ResourceFlags;

pub type ReadCallback<'a> = &'a (dyn Fn(StateReadEvent) + Sync);

pub enum StateReadEvent<'a> {
    ResourceParsed(StoredResourceEntry<'a>),
    EndOfState,
}

/// One resource of the state, as passed to a [`ReadCallback`].
pub struct StoredResourceEntry<'a> {
    pub urn: &'a str,
    pub id: &'a str,
    pub type_token: &'a str,
    /// The index of the entry's provider in the stack's providers. If the entry is itself a
    /// provider, this is its own index.
    pub provider_index: Option<usize>,
    pub has_no_provider: bool,
    pub is_provider: bool,
    /// Whether `pulumi up` would ask the provider to check and diff this resource.
    pub is_diffed_on_update: bool,
    json: &'a [u8],
}

impl<'a> StoredResourceEntry<'a> {
    pub(super) fn new(
        entry: &'a ResourceEntry,
        json: &'a [u8],
        provider_index: Option<usize>,
    ) -> Self {
        let relevant_flags = ResourceFlags::CUSTOM
            | ResourceFlags::EXTERNAL
            | ResourceFlags::PENDING_DELETE
            | ResourceFlags::PENDING_REPLACEMENT;
        let is_provider = entry.type_token.starts_with(PROVIDER_TYPE_PREFIX);
        let is_view = entry.uses_field(ResourceField::ViewOf);
        Self {
            urn: &entry.urn,
            id: &entry.id,
            type_token: &entry.type_token,
            provider_index,
            has_no_provider: entry.provider.is_empty(),
            is_provider,
            is_diffed_on_update: entry.flags & relevant_flags == ResourceFlags::CUSTOM
                && !is_view
                && !is_provider,
            json,
        }
    }

    pub fn json_len(&self) -> usize {
        self.json.len()
    }

    /// Parses the entry's inputs, outputs, `ignoreChanges` and `replaceOnChanges`. Returns `None`
    /// if the entry is too large.
    pub fn parse_values(&self) -> Option<Value> {
        parse_resource_values(self.json)
    }

    pub fn is_tainted(&self) -> bool {
        let has_taint_key = memchr::memmem::find(self.json, b"\"taint\"").is_some();
        has_taint_key
            && ObjectMembers::parse(&decode_utf8_lossy(self.json)).get_ignoring_case("taint")
                == Some("true")
    }

    /// Pairs of an input name and the URN of a resource that the input depends on.
    pub fn property_dependencies(&self) -> Vec<(String, String)> {
        property_dependencies(&ObjectMembers::parse(&decode_utf8_lossy(self.json)))
    }

    /// The URNs in the entry's `propertyDependencies`, `replaceWith` and `deletedWith`.
    pub fn dependency_urns(&self) -> Vec<String> {
        let json = decode_utf8_lossy(self.json);
        let entry = ObjectMembers::parse(&json);
        (property_dependencies(&entry).into_iter().map(|(_, urn)| urn))
            .chain(parse_urn_list(entry.get_ignoring_case("replaceWith").unwrap_or_default()))
            .chain(entry.text_field("deletedWith"))
            .collect()
    }
}

fn property_dependencies(entry: &ObjectMembers) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (property, list) in entry.object_field("propertyDependencies").0 {
        pairs.extend(parse_urn_list(list).map(|urn| (property.to_string(), urn)));
    }
    pairs
}
