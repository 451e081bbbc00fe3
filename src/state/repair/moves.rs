//! Updates all references to a provider when it is renamed or merged, or when its resources are
//! moved to another provider.

use std::borrow::Cow;

use foldhash::HashMap;

use super::draft::StateUnderRepair;
use super::envelope::DEPLOYMENT_KEY;
use super::json::PathSegment::{self, EveryChild, Field, Property};
use super::json::{self, JsonValueChange};
use super::resource::{DEPENDENCY_FIELDS, ResourceUnderRepair};
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::state::facts::signature::{RESOURCE_REFERENCE_SIGNATURE, SPECIAL_VALUE_KEY};

/// The maximum depth at which resource values are searched for references. The limit bounds the
/// work, because the JSON is parsed again at each level.
const MAX_REFERENCE_SEARCH_DEPTH: usize = 64;
const NON_DEPENDENCY_URN_FIELDS: [&[PathSegment]; 3] =
    [&[Field("parent")], &[Field("viewOf")], &[Field("aliases"), EveryChild]];

/// The provider references and provider URNs to replace throughout a state.
#[derive(Default)]
pub struct ProviderReferenceRewrites {
    /// Maps each old provider reference (`<URN>::<id>`) to the new reference.
    pub new_reference_by_old: HashMap<String, String>,
    /// Maps the old URN of each renamed or merged provider to the new URN.
    pub new_urn_by_old: HashMap<String, String>,
}

/// For each provider reference or provider URN that the repair rewrote, the URNs of the resources
/// that contained it.
pub type ResourceUrnsByProvider = HashMap<String, Vec<String>>;

impl ProviderReferenceRewrites {
    pub fn apply(&self, draft: &mut StateUnderRepair) -> ResourceUrnsByProvider {
        let mut urns_by_provider = ResourceUrnsByProvider::default();
        if self.new_reference_by_old.is_empty() {
            return urns_by_provider;
        }
        for resource in &mut draft.resources {
            if !self.new_urn_by_old.is_empty() {
                for old in self.update_resource_urns(resource) {
                    urns_by_provider.entry(old.clone()).or_default().push(resource.urn.to_string());
                }
            }
            let moved = resource
                .provider
                .as_deref()
                .and_then(|it| self.new_reference_by_old.get_key_value(it));
            if let Some((old, new)) = moved {
                urns_by_provider.entry(old.clone()).or_default().push(resource.urn.to_string());
                resource.provider = Some(new.clone().into());
            }
        }
        let pending = [DEPLOYMENT_KEY, Field("pending_operations"), EveryChild, Field("resource")];
        let snippets =
            [DEPLOYMENT_KEY, Field("snippets"), EveryChild, Field("references"), EveryChild];
        let envelope = &mut draft.state_json_without_resources;
        let mut update = |path: &[PathSegment], change: &mut dyn FnMut(&str) -> JsonValueChange| {
            if let Some(json) = json::update(envelope, path, change) {
                *envelope = json;
            }
        };
        update(&pending, &mut |json| {
            self.json_with_updated_urns(json)
                .map_or(JsonValueChange::Keep, JsonValueChange::Replace)
        });
        update(&[&pending[..], &[Field("provider")]].concat(), &mut |it| {
            replace_json_string_if_mapped(&self.new_reference_by_old, it)
        });
        update(&snippets, &mut |urn| replace_json_string_if_mapped(&self.new_urn_by_old, urn));
        urns_by_provider
    }

    /// Updates the provider URNs in a resource, and returns the old URNs that were found.
    fn update_resource_urns(&self, resource: &mut ResourceUnderRepair) -> Vec<&String> {
        let mut old_urns = Vec::new();
        for urn in resource.parent.iter_mut().chain(&mut resource.dependencies) {
            if let Some((old, new)) = self.new_urn_by_old.get_key_value(&**urn) {
                *urn = new.clone().into();
                old_urns.push(old);
            }
        }
        // Parse the resource's JSON only if it may contain a provider URN outside its `provider`
        // field. Most resources mention a provider only in that field, which is updated separately.
        let mentions = resource.json.matches(PROVIDER_TYPE_PREFIX).count();
        if (!old_urns.is_empty() || mentions > usize::from(resource.provider.is_some()))
            && let Some(json) = self.json_with_updated_urns(&resource.json)
        {
            if old_urns.is_empty() {
                old_urns.extend(
                    self.new_urn_by_old
                        .keys()
                        .filter(|old| resource.json.contains(&json::encode_string(old))),
                );
            }
            resource.json = json.into();
        }
        old_urns
    }

    /// Returns a resource's JSON with the old provider URNs replaced by the new ones wherever the
    /// resource refers to a provider, or `None` if nothing changed. The `provider` field is left
    /// for the caller to update.
    fn json_with_updated_urns(&self, entry: &str) -> Option<String> {
        let mut json = Cow::Borrowed(entry);
        for field in DEPENDENCY_FIELDS.into_iter().chain(NON_DEPENDENCY_URN_FIELDS) {
            json = json::update(&json, field, &mut |urn| {
                replace_json_string_if_mapped(&self.new_urn_by_old, urn)
            })
            .map_or(json, Cow::Owned);
        }
        for values in ["inputs", "outputs"] {
            json = json::update(&json, &[Field(values)], &mut |it| {
                self.update_references_in_value(it, 0)
            })
            .map_or(json, Cow::Owned);
        }
        (json != entry).then(|| json.into_owned())
    }

    /// Updates resource references in a value. A plain string that contains a URN is user data and
    /// is not changed.
    fn update_references_in_value(&self, value: &str, depth: usize) -> JsonValueChange {
        if depth > MAX_REFERENCE_SEARCH_DEPTH || !value.contains(RESOURCE_REFERENCE_SIGNATURE) {
            return JsonValueChange::Keep;
        }
        let text = |key| json::get_decoded_string(value, &[Property(key)]);
        if text(SPECIAL_VALUE_KEY).is_none_or(|signature| signature != RESOURCE_REFERENCE_SIGNATURE)
        {
            let inner = json::update(value, &[EveryChild], &mut |it| {
                self.update_references_in_value(it, depth + 1)
            });
            return inner.map_or(JsonValueChange::Keep, JsonValueChange::Replace);
        }
        let reference = text("urn").zip(text("id")).map(|(urn, id)| format!("{urn}::{id}"));
        let new = reference.and_then(|it| self.new_reference_by_old.get(&it)?.rsplit_once("::"));
        new.map_or(JsonValueChange::Keep, |(urn, id)| {
            let value = json::set(value, &[Property("urn")], &json::encode_string(urn));
            JsonValueChange::Replace(json::set(&value, &[Property("id")], &json::encode_string(id)))
        })
    }
}

fn replace_json_string_if_mapped(
    new_by_old: &HashMap<String, String>,
    json: &str,
) -> JsonValueChange {
    let new = json::decode_string(json).and_then(|old| new_by_old.get(&*old));
    new.map_or(JsonValueChange::Keep, |new| JsonValueChange::Replace(json::encode_string(new)))
}
