//! Builds a stack and its resource graph from a deployment's entries, in file order.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::callback::{StateReadEvent, StoredResourceEntry};
use super::entry::ResourceEntry;
use super::health::{self, StateHealthCollector};
use super::loading::collector::LoadErrorCollector;
use super::loading::layout::{RESOURCE_FIELDS, ResourceField};
use super::plan::StateReadPlan;
use super::values::ResourceValueChecker;
use super::window::decode_utf8_lossy;
use super::{groups, outputs, provider};
use crate::core::json::ObjectMembers;
use crate::core::sys::parallel;
use crate::core::urn::{
    self, PROVIDER_TYPE_PREFIX, ROOT_STACK_TYPE, UNKNOWN_VALUE_PLACEHOLDER, Urn,
};
use crate::core::{DeploymentTool, Version};
use crate::state::facts::graph::{
    IdHash, InternedName, ResourceFlags, ResourceGraph, ResourceNode,
};
use crate::state::facts::{StackOutputs, StackState, StoredProvider, UncheckedStatePart};

/// The number of resources to reserve space for in a new graph. Reserving space avoids
/// reallocation, which is a large share of the time when scanning many small stacks.
const INITIAL_GRAPH_CAPACITY: usize = 100;

/// Above this number of resources, the health and integrity checks run in parallel.
const MAX_RESOURCES_FOR_SEQUENTIAL_CHECKS: usize = 5000;

/// Builds a `StackState` and its `ResourceGraph`, one resource at a time.
pub struct StackBuilder<'p> {
    read_plan: &'p StateReadPlan<'p>,
    stack: StackState,
    graph: ResourceGraph,
    has_seen_root_stack_resource: bool,
    /// Maps each provider reference (`<URN>::<id>`) to that provider's index in the stack's
    /// provider list.
    provider_index_by_reference: HashMap<InternedName, usize>,
    /// The provider references that were seen before their provider. Each of these providers either
    /// comes later in the file or is missing.
    references_seen_before_provider: Vec<InternedName>,
    /// The number of custom resources with no `provider` field, by package.
    providerless_resource_counts: BTreeMap<String, usize>,
    /// The number of resources that set each field, indexed like `RESOURCE_FIELDS`.
    field_use_counts: [usize; RESOURCE_FIELDS.len()],
    resource_value_checker: ResourceValueChecker<'p>,
    /// Collects load errors, including those in parts of the deployment other than `resources`.
    pub load_errors: LoadErrorCollector,
    pub state_health_collector: StateHealthCollector,
}

impl<'p> StackBuilder<'p> {
    pub fn new(plan: &'p StateReadPlan) -> Self {
        Self {
            read_plan: plan,
            stack: StackState { outputs: Some(StackOutputs::default()), ..StackState::default() },
            graph: ResourceGraph::default(),
            has_seen_root_stack_resource: false,
            provider_index_by_reference: HashMap::default(),
            references_seen_before_provider: Vec::new(),
            providerless_resource_counts: BTreeMap::new(),
            field_use_counts: [0; RESOURCE_FIELDS.len()],
            resource_value_checker: ResourceValueChecker::new(plan),
            load_errors: LoadErrorCollector::default(),
            state_health_collector: StateHealthCollector::default(),
        }
    }

    pub fn resource_count(&self) -> usize {
        self.stack.resource_count
    }

    /// Discards the resources read so far. If the JSON has two `resources` keys, Pulumi uses only
    /// the second list.
    pub fn discard_resources(&mut self) {
        self.load_errors.discard_resource_errors();
        let health =
            std::mem::take(&mut self.state_health_collector).reset_keeping_secrets_summary();
        *self = Self {
            load_errors: std::mem::take(&mut self.load_errors),
            state_health_collector: health,
            ..Self::new(self.read_plan)
        };
        self.graph.reserve(INITIAL_GRAPH_CAPACITY);
    }

    /// Records an item of `resources` that is not a JSON object.
    pub fn add_non_object_entry(&mut self) {
        self.load_errors.add_non_object_entry_error(self.stack.resource_count);
        self.stack.resource_count += 1;
    }

    pub fn add_entry(&mut self, entry: &ResourceEntry, json: &[u8]) {
        let provider_json =
            entry.type_token.starts_with(PROVIDER_TYPE_PREFIX).then(|| decode_utf8_lossy(json));
        let inputs = (provider_json.as_deref())
            .map(|json| ObjectMembers::parse(json).object_field("inputs"));
        self.load_errors.check_resource(self.stack.resource_count, entry, json, inputs.as_ref());
        self.stack.resource_count += 1;
        // Take the stack name from the root resource, because the first entry in the file may
        // belong to another stack.
        let is_first_root =
            !self.has_seen_root_stack_resource && entry.type_token == ROOT_STACK_TYPE;
        self.has_seen_root_stack_resource |= is_first_root;
        if (self.stack.name.is_none() || is_first_root)
            && let Some(urn) = Urn::parse(&entry.urn)
        {
            self.stack.name = Some(urn.stack.into());
            self.stack.project = Some(urn.project.into());
        }
        if is_first_root {
            self.stack.outputs = outputs::read_stack_outputs(&decode_utf8_lossy(json));
        } else if entry.type_token == outputs::STACK_REFERENCE_TYPE {
            self.add_stack_reference(entry, json);
        }
        let mut bits = entry.used_fields_bitmask;
        while bits != 0 {
            self.field_use_counts[bits.trailing_zeros() as usize] += 1;
            bits &= bits - 1;
        }
        if !entry.flags.contains(ResourceFlags::CUSTOM) {
            // Try `get_mut` first, because `BTreeMap::entry` would allocate a key for every
            // component.
            match self.stack.component_counts_by_type.get_mut(&*entry.type_token) {
                Some(count) => *count += 1,
                None => drop(
                    self.stack.component_counts_by_type.insert(entry.type_token.to_string(), 1),
                ),
            }
            if entry.type_token.starts_with("sst:") {
                self.stack.deployment_tool = DeploymentTool::Sst;
            }
        }
        let mut node = self.build_node(entry, json);
        let provider = self.count_provider_use(entry, node.provider);
        let own_provider_index = inputs.and_then(|inputs| {
            let index = self.add_provider(entry, &inputs, &mut node)?;
            self.state_health_collector.read_provider(json, &inputs, &mut self.stack);
            Some(index)
        });
        self.state_health_collector.read_resource(entry, json);
        self.graph.add_node(node);
        self.resource_value_checker.check_resource(
            entry,
            json,
            own_provider_index.or(provider),
            &mut self.stack,
        );
        if let Some(on_event) = self.read_plan.on_event {
            on_event(StateReadEvent::ResourceParsed(StoredResourceEntry::new(
                entry,
                json,
                own_provider_index.or(provider),
            )));
        }
    }

    fn add_stack_reference(&mut self, entry: &ResourceEntry, json: &[u8]) {
        if entry.flags.contains(ResourceFlags::PENDING_DELETE) {
            return;
        }
        match outputs::read_stack_reference(&entry.urn, &decode_utf8_lossy(json)) {
            Some(reference) => self.stack.stack_references.push(reference),
            None => drop(
                self.stack.unchecked_state_parts.insert(UncheckedStatePart::SecretStackReference),
            ),
        }
    }

    fn build_node(&mut self, entry: &ResourceEntry, json: &[u8]) -> ResourceNode {
        let graph = &mut self.graph;
        let is_set = |text: &str| !text.is_empty();
        let mut flags = entry.flags;
        flags.set(ResourceFlags::RETAIN_ON_DELETE, entry.uses_field(ResourceField::RetainOnDelete));
        flags.set(ResourceFlags::VIEW, entry.uses_field(ResourceField::ViewOf));
        flags.set(ResourceFlags::ID_IS_TIMESTAMP, health::starts_with_timestamp(&entry.id));
        let mut location = entry.cloud_location;
        location.record_location_from_id(&entry.id);
        ResourceNode {
            urn: graph.urns.intern(&entry.urn),
            type_token: graph.type_tokens.intern(&entry.type_token),
            id_hash: is_set(&entry.id).then(|| IdHash::new(&entry.id)),
            cloud_location: location,
            flags,
            parent: is_set(&entry.parent).then(|| graph.urns.intern(&entry.parent)),
            provider: is_set(&entry.provider)
                .then(|| graph.provider_references.intern(&entry.provider)),
            reference_to_this_provider: None,
            json_length: json.len() as u32,
            edge_range: graph
                .add_edges(entry.dependencies.iter().map(|(urn, fields)| (&**urn, *fields))),
        }
    }

    /// Adds one to the resource count of the entry's provider, and returns that provider's index.
    fn count_provider_use(
        &mut self,
        entry: &ResourceEntry,
        reference: Option<InternedName>,
    ) -> Option<usize> {
        let Some(reference) = reference else {
            let package = urn::package_of_type(&entry.type_token);
            let needs_provider = package != provider::BUILT_IN_PACKAGE && !package.is_empty();
            if needs_provider && entry.flags.contains(ResourceFlags::CUSTOM) {
                *self.providerless_resource_counts.entry(package.into()).or_default() += 1;
            }
            return None;
        };
        let index = self.provider_index_by_reference.get(&reference).copied();
        if let Some(index) = index {
            self.stack.providers[index].resource_count += 1;
        } else if !entry.flags.contains(ResourceFlags::PENDING_REPLACEMENT) {
            self.references_seen_before_provider.push(reference);
        }
        index
    }

    fn add_provider(
        &mut self,
        entry: &ResourceEntry,
        inputs: &ObjectMembers,
        node: &mut ResourceNode,
    ) -> Option<usize> {
        let package = Urn::parse(&entry.urn)?.provider_package()?;
        let provider = provider::read_provider(entry, package, inputs);
        for (field, used) in [
            ("__internal.pluginDownloadURL", provider.download_url.is_some()),
            ("__internal.parameterization", provider.is_parameterized),
        ] {
            if used && provider.has_engine_internal_input {
                *self.stack.version_dependent_field_counts.entry(field.into()).or_default() += 1;
            }
        }
        let id = if entry.id.is_empty() { UNKNOWN_VALUE_PLACEHOLDER } else { &entry.id };
        let reference = self.graph.provider_references.intern(&format!("{}::{id}", entry.urn));
        node.reference_to_this_provider = Some(reference);
        self.graph
            .provider_accounts
            .insert(reference, health::hash_provider_account(&provider, inputs));
        if let Some(account) = health::configured_account_id(inputs) {
            node.cloud_location.record_account(&account);
        }
        node.flags.set(ResourceFlags::MALFORMED_INPUTS, provider.has_malformed_inputs);
        let index = self.stack.providers.len();
        self.provider_index_by_reference.insert(reference, index);
        self.resource_value_checker.add_known_bug_queries_for(&provider);
        self.stack.providers.push(provider);
        Some(index)
    }

    /// Runs the health and integrity checks, and returns the finished stack. `manifest_plugins`
    /// supplies plugin versions for resources that have no `provider` field.
    pub fn finish(
        mut self,
        manifest_plugins: &[(String, Version)],
        is_checkpoint: bool,
        state_bytes: u64,
    ) -> (StackState, ResourceGraph) {
        self.read_plan.on_event.inspect(|on_event| on_event(StateReadEvent::EndOfState));
        let check_integrity = self.read_plan.check_integrity;
        let find_health =
            || Some(self.state_health_collector.finish(&self.graph, &self.stack, state_bytes));
        let find_integrity_errors = || check_integrity(&self.graph);
        (self.stack.health, self.stack.integrity_errors) =
            if self.stack.resource_count > MAX_RESOURCES_FOR_SEQUENTIAL_CHECKS {
                parallel::join(find_health, find_integrity_errors)
            } else {
                (find_health(), find_integrity_errors())
            };
        self.stack.current_urns_and_id_hashes =
            self.read_plan.collects_current_urns_and_ids.then(|| {
                let live = self
                    .graph
                    .nodes()
                    .iter()
                    .filter(|it| !it.flags.contains(ResourceFlags::PENDING_DELETE));
                live.map(|node| (self.graph.urns[node.urn].to_owned(), node.id_hash)).collect()
            });
        self.stack.load_errors = self.load_errors.finish(is_checkpoint);
        for index in self
            .references_seen_before_provider
            .iter()
            .filter_map(|it| self.provider_index_by_reference.get(it))
        {
            self.stack.providers[*index].resource_count += 1;
        }
        let mut packages_with_provider: BTreeSet<_> =
            self.stack.providers.iter().map(|it| &*it.package).collect();
        packages_with_provider.remove(provider::BUILT_IN_PACKAGE);
        self.stack
            .component_counts_by_type
            .retain(|token, _| packages_with_provider.contains(urn::package_of_type(token)));
        let used =
            RESOURCE_FIELDS.iter().zip(self.field_use_counts).filter(|(_, count)| *count > 0);
        self.stack
            .version_dependent_field_counts
            .extend(used.map(|((name, _), count)| ((*name).to_owned(), count)));
        for (package, resource_count) in self.providerless_resource_counts {
            let manifest_plugin = manifest_plugins.iter().find(|(name, _)| *name == package);
            let version = manifest_plugin.map(|(_, version)| version.clone());
            self.stack.implied_providers.push(StoredProvider {
                plugin_name: Some(package.clone()),
                package,
                package_version: version.clone(),
                plugin_version: version,
                resource_count,
                ..StoredProvider::default()
            });
        }
        if self.read_plan.collects_resources_by_type {
            let groups = groups::group_resources(
                &self.graph,
                &self.provider_index_by_reference,
                &self.stack,
            );
            self.stack.resources_by_type_and_provider = Some(groups);
        }
        (self.stack, self.graph)
    }
}
