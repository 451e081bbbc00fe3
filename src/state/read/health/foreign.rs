//! Finds resources in a state that belong to a different stack or project than the root resource.

use crate::core::urn::{ROOT_STACK_TYPE, Urn};
use crate::state::facts::graph::{ResourceFlags, ResourceGraph};
use crate::state::facts::{ResourcesForeignToStack, StackState};

pub fn find_resources_foreign_to_stack(
    graph: &ResourceGraph,
    stack: &StackState,
) -> ResourcesForeignToStack {
    let mut foreign = ResourcesForeignToStack::default();
    let (Some(name), Some(project)) = (&stack.name, &stack.project) else { return foreign };
    let own_urn_prefix = format!("urn:pulumi:{name}::{project}::");
    let root_type = graph.type_tokens.find(ROOT_STACK_TYPE);
    let mut roots = Vec::new();
    for node in graph.nodes() {
        let text = &graph.urns[node.urn];
        if !text.starts_with(&own_urn_prefix) {
            // Skip an invalid URN here, because it is already reported as a load error.
            match Urn::parse(text) {
                Some(urn) if urn.stack != name => foreign.of_other_stacks.add(text),
                Some(_) => foreign.of_other_projects.add(text),
                None => {}
            }
        } else if Some(node.type_token) == root_type
            && !node.flags.contains(ResourceFlags::PENDING_DELETE)
        {
            roots.push(text);
        }
    }
    // Pulumi names the root resource `PROJECT-STACK`. If there are several roots, the one with that
    // name is the stack's own, even if it is not first.
    let standard_root_urn = format!("{own_urn_prefix}{ROOT_STACK_TYPE}::{project}-{name}");
    let own_root = roots.iter().find(|root| **root == standard_root_urn).or(roots.first());
    roots
        .iter()
        .filter(|root| Some(*root) != own_root)
        .for_each(|it| foreign.extra_root_resources.add(it));
    foreign
}
