//! One resource in a state that is being repaired: its JSON and its references to other resources.

use std::borrow::Cow;

use super::json::{self, PathSegment};
use crate::core::urn::{ROOT_STACK_TYPE, Urn};
use crate::state::facts::graph::{
    CloudLocation, IdHash, ProviderAccount, ResourceFlags, ResourceGraph, ResourceNode,
};

/// The fields in which a resource lists the URNs of the resources that it depends on, not counting
/// `parent`. Those resources must come earlier in the state.
pub const DEPENDENCY_FIELDS: [&[PathSegment]; 4] = [
    &[PathSegment::Field("dependencies"), PathSegment::EveryChild],
    &[PathSegment::Field("propertyDependencies"), PathSegment::EveryChild, PathSegment::EveryChild],
    &[PathSegment::Field("deletedWith")],
    &[PathSegment::Field("replaceWith"), PathSegment::EveryChild],
];

#[derive(Clone)]
pub struct ResourceUnderRepair<'t> {
    /// The entry's JSON, borrowed from the input until it is edited.
    pub json: Cow<'t, str>,
    /// The byte offset of the resource's JSON in the text of the original state file. `None` if the
    /// repair added the resource, for example by copying it from an older state.
    pub offset_in_original_text: Option<usize>,
    pub urn: Cow<'t, str>,
    pub type_token: Cow<'t, str>,
    pub id_hash: Option<IdHash>,
    pub cloud_location: CloudLocation,
    pub flags: ResourceFlags,
    pub parent: Option<Cow<'t, str>>,
    pub dependencies: Vec<Cow<'t, str>>,
    /// The provider reference, `<URN>::<id>`. Changing it does not update the entry's JSON until
    /// the state is written out. This avoids copying most entries of a large state.
    pub provider: Option<Cow<'t, str>>,
    /// For a provider, the reference that other entries use to refer to it.
    pub reference_to_this_provider: Option<Cow<'t, str>>,
    /// If the entry is a provider, the cloud account that it uses.
    pub provider_account: Option<ProviderAccount>,
}

impl<'t> ResourceUnderRepair<'t> {
    pub fn from_node(
        graph: &'t ResourceGraph,
        node: &ResourceNode,
        json: &'t str,
        start: usize,
    ) -> Self {
        let urn = |name| Cow::Borrowed(&graph.urns[name]);
        let reference = |name| Cow::Borrowed(&graph.provider_references[name]);
        Self {
            json: json.into(),
            offset_in_original_text: Some(start),
            urn: urn(node.urn),
            type_token: graph.type_tokens[node.type_token].into(),
            id_hash: node.id_hash,
            cloud_location: node.cloud_location,
            flags: node.flags,
            parent: node.parent.map(urn),
            dependencies: graph.edges_of(node).iter().map(|edge| urn(edge.target)).collect(),
            provider: node.provider.map(reference),
            reference_to_this_provider: node.reference_to_this_provider.map(reference),
            provider_account: node
                .reference_to_this_provider
                .and_then(|it| graph.provider_accounts.get(&it))
                .copied(),
        }
    }

    /// Creates a component with only a URN, a type and a parent.
    pub fn new_component(urn: &str, type_token: &str, parent: Option<&str>) -> Self {
        let quoted_urn = json::encode_string(urn);
        let quoted_type = json::encode_string(type_token);
        let parent_member = parent
            .map(|it| format!(r#", "parent": {}"#, json::encode_string(it)))
            .unwrap_or_default();
        Self {
            json: format!(
                r#"{{"urn": {quoted_urn}, "custom": false, "type": {quoted_type}{parent_member}}}"#
            )
            .into(),
            offset_in_original_text: None,
            urn: urn.to_owned().into(),
            type_token: type_token.to_owned().into(),
            id_hash: None,
            cloud_location: CloudLocation::default(),
            flags: ResourceFlags::empty(),
            parent: parent.map(|parent| parent.to_owned().into()),
            dependencies: Vec::new(),
            provider: None,
            reference_to_this_provider: None,
            provider_account: None,
        }
    }

    pub fn is_provider(&self) -> bool {
        self.reference_to_this_provider.is_some()
    }

    pub fn is_live(&self) -> bool {
        !self.flags.contains(ResourceFlags::PENDING_DELETE)
    }

    /// Whether the entry represents an object that a provider creates and deletes.
    pub fn manages_cloud_object(&self) -> bool {
        !self.is_provider()
            && self.flags & (ResourceFlags::CUSTOM | ResourceFlags::EXTERNAL)
                == ResourceFlags::CUSTOM
    }

    pub fn is_root_stack(&self) -> bool {
        self.type_token == ROOT_STACK_TYPE && self.parent.is_none()
    }

    /// The package that this provider is for. `None` if the entry is not a provider.
    pub fn provider_package(&self) -> Option<&str> {
        self.reference_to_this_provider.as_ref().and(Urn::parse(&self.urn)?.provider_package())
    }

    /// Whether this is a default provider. Default providers have no parent, whereas explicit
    /// providers have at least the root stack as parent.
    pub fn is_default_provider(&self) -> bool {
        self.parent.is_none() && Urn::parse(&self.urn).is_some_and(|urn| urn.is_default_provider())
    }

    /// Sets the value at a path in the entry's JSON to a string.
    pub fn set_string(&mut self, path: &[PathSegment], text: &str) {
        self.json = json::set(&self.json, path, &json::encode_string(text)).into();
    }

    /// Replaces the JSON if `change` returns new text, and returns whether it did.
    pub fn edit_json(&mut self, change: impl FnOnce(&str) -> Option<String>) -> bool {
        change(&self.json).map(|json| self.json = json.into()).is_some()
    }
}

/// The URN in `<URN>::<id>`.
pub fn urn_of_provider_reference(reference: &str) -> &str {
    reference.rsplit_once("::").map_or(reference, |(urn, _)| urn)
}
