//! The resources of one state and the references between them, without any property values.
//!
//! A graph is dropped as soon as its stack has been checked, so memory use does not grow with the
//! number of stacks. The graph's URNs are not redacted: pass them through `redact_urn` before
//! storing them in `StackState`.

mod identity;
mod interner;
mod location;

use std::hash::BuildHasher;
use std::ops::Range;

use bitflags::bitflags;
use foldhash::HashMap;
pub use identity::{
    ProviderAccount, ProviderAccountOrReference, ProviderCloudLocations, is_same_cloud_object,
};
pub use interner::{InternedName, Interner};
pub use location::CloudLocation;

/// The entries of a state in file order, and the references between them.
#[derive(Debug, Default)]
pub struct ResourceGraph {
    /// The URN of every resource, and every URN that a resource refers to.
    pub urns: Interner,
    pub type_tokens: Interner,
    /// Every provider reference (`<URN>::<id>`) in the state, including references to missing
    /// providers.
    pub provider_references: Interner,
    /// Hashes that identify the cloud account or cluster that each provider in the state targets,
    /// keyed by provider reference.
    pub provider_accounts: HashMap<InternedName, ProviderAccount>,
    nodes: Vec<ResourceNode>,
    edges: Vec<DependencyEdge>,
}

/// One entry of the state's `resources` list, without its property values.
#[derive(Debug, Clone, PartialEq)]
pub struct ResourceNode {
    pub urn: InternedName,
    pub type_token: InternedName,
    /// A hash of the resource's id. `None` if the resource has no id.
    pub id_hash: Option<IdHash>,
    pub cloud_location: CloudLocation,
    pub flags: ResourceFlags,
    pub parent: Option<InternedName>,
    /// The entry's `provider` field, interned in [`ResourceGraph::provider_references`].
    pub provider: Option<InternedName>,
    /// For a provider, the `<URN>::<id>` that other entries use to refer to it.
    pub reference_to_this_provider: Option<InternedName>,
    /// The length of the entry's JSON.
    pub json_length: u32,
    /// The indexes of this resource's dependencies in the graph's `edges` list.
    pub edge_range: Range<u32>,
}

/// A hash of a resource id, used to compare ids without storing them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IdHash(u64);

impl IdHash {
    pub fn new(id: &str) -> Self {
        Self(foldhash::quality::FixedState::default().hash_one(id))
    }

    /// The hash as a `usize`, for indexing a hash table.
    pub fn as_usize(self) -> usize {
        self.0 as usize
    }
}

/// A resource's dependency on another resource, which must come earlier in the state.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DependencyEdge {
    pub target: InternedName,
    pub declared_in_fields: DependencyFieldFlags,
}

bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct ResourceFlags: u16 {
        const CUSTOM = 1;
        const PENDING_DELETE = 1 << 1;
        const EXTERNAL = 1 << 2;
        const PENDING_REPLACEMENT = 1 << 3;
        /// The entry is a provider whose inputs do not say which plugin to load.
        const MALFORMED_INPUTS = 1 << 4;
        /// The entry has `retainOnDelete` set.
        const RETAIN_ON_DELETE = 1 << 5;
        /// The entry is a view (`viewOf`), which represents part of another resource.
        const VIEW = 1 << 6;
        /// The resource's `id` is a timestamp, so it does not identify a cloud object.
        const ID_IS_TIMESTAMP = 1 << 7;
        /// The entry has `initErrors`.
        const INIT_FAILED = 1 << 8;
        /// The entry's values contain an encrypted secret.
        const HAS_ENCRYPTED_SECRET = 1 << 9;
        /// The resource's property values contain a secret in decrypted (`plaintext`) form.
        const HAS_DECRYPTED_SECRET = 1 << 10;
    }

    /// The fields of a resource that can declare a dependency.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct DependencyFieldFlags: u8 {
        const DEPENDENCIES = 1;
        const PROPERTY_DEPENDENCIES = 1 << 1;
        const DELETED_WITH = 1 << 2;
        const REPLACE_WITH = 1 << 3;
    }
}

impl ResourceGraph {
    pub fn reserve(&mut self, resources: usize) {
        self.urns.reserve(resources);
        self.type_tokens.reserve(resources / 4);
        self.provider_references.reserve(resources / 16);
        self.nodes.reserve(resources);
        self.edges.reserve(2 * resources);
    }

    /// Adds the dependency edges of a node that is about to be added, and returns their indexes.
    pub fn add_edges<'a>(
        &mut self,
        targets: impl Iterator<Item = (&'a str, DependencyFieldFlags)>,
    ) -> Range<u32> {
        let start = self.edges.len() as u32;
        let urns = &mut self.urns;
        self.edges.extend(targets.map(|(urn, fields)| DependencyEdge {
            target: urns.intern(urn),
            declared_in_fields: fields,
        }));
        start..self.edges.len() as u32
    }

    pub fn add_node(&mut self, node: ResourceNode) {
        self.nodes.push(node);
    }

    pub fn nodes(&self) -> &[ResourceNode] {
        &self.nodes
    }

    pub fn provider_identity_of(&self, node: &ResourceNode) -> ProviderAccountOrReference<'_> {
        match node.provider.and_then(|reference| self.provider_accounts.get(&reference)) {
            Some(account) => ProviderAccountOrReference::KnownAccount(*account),
            None => ProviderAccountOrReference::Unknown(
                node.provider.map(|it| &self.provider_references[it]),
            ),
        }
    }

    pub fn edges_of(&self, node: &ResourceNode) -> &[DependencyEdge] {
        &self.edges[node.edge_range.start as usize..node.edge_range.end as usize]
    }
}
