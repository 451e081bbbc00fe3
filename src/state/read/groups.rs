//! Groups the entries of a state by provider and type.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::core::urn::{package_of_type, redact_urn};
use crate::state::facts::graph::{InternedName, ResourceFlags, ResourceGraph, ResourceNode};
use crate::state::facts::{ResourcesOfTypeAndProvider, StackState};

/// Groups resources by provider and type. `providers` maps a provider reference to an index into
/// the stack's providers.
pub fn group_resources(
    graph: &ResourceGraph,
    providers: &HashMap<InternedName, usize>,
    stack: &StackState,
) -> Vec<ResourcesOfTypeAndProvider> {
    let implied_packages = stack.implied_providers.iter().map(|provider| &*provider.package);
    let implied_index_by_package: HashMap<_, _> =
        implied_packages.zip(stack.providers.len()..).collect();
    let provider_of = |node: &ResourceNode, type_token| match node.provider {
        Some(reference) => providers.get(&reference),
        None if node.flags.contains(ResourceFlags::CUSTOM) => {
            implied_index_by_package.get(package_of_type(type_token))
        }
        None => None,
    };
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in graph.nodes().iter().filter(|node| node.reference_to_this_provider.is_none()) {
        let type_token = &graph.type_tokens[node.type_token];
        let group = groups.entry((provider_of(node, type_token).copied(), type_token));
        group.or_default().push(redact_urn(&graph.urns[node.urn]));
    }
    let group = |((provider_index, type_token), urns): ((_, &str), _)| ResourcesOfTypeAndProvider {
        provider_index,
        type_token: type_token.into(),
        urns,
    };
    groups.into_iter().map(group).collect()
}
