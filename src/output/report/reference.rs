//! The report's list of stack references.

use std::collections::HashMap;

use crate::core::ReferenceStatus;
use crate::state::facts::{StackReference, StackState};

super::report_part! {
    /// A stack reference, by which one stack reads the outputs of another.
    #[derive(Eq, Hash)]
    pub struct Reference {
        /// The stack that contains the reference.
        pub from: String,
        /// The stack that the reference reads, as `project/stack`. If the stack is in another
        /// Pulumi Cloud organization, the form is `organization/project/stack`.
        pub to: String,
        /// Whether the referenced stack still has the outputs that were read.
        pub status: ReferenceStatus,
        /// The names of the outputs that were removed or changed, depending on `status`.
        pub outputs: Vec<String>,
    }
}

pub(super) fn list_stack_references(
    stacks: &[StackState],
    stack_names: &[String],
) -> Vec<Reference> {
    let names_by_source: HashMap<_, _> = (stacks.iter().zip(stack_names))
        .map(|(stack, name)| {
            ((&stack.source, stack.qualified_name().map(|it| it.to_string())), name)
        })
        .collect();
    let producer_name = |consumer: &StackState, reference: &StackReference| {
        let name = reference.referenced_stack.to_string();
        let source = reference.referenced_stack_input_name.as_ref();
        if let Some(unique) = source.and_then(|it| names_by_source.get(&(it, Some(name.clone())))) {
            return (*unique).clone();
        }
        let own = consumer.qualified_name().and_then(|it| it.organization);
        match reference.referenced_stack.organization.as_ref().zip(own) {
            Some((other, own)) if !other.eq_ignore_ascii_case(&own) => format!("{other}/{name}"),
            _ => name,
        }
    };
    let mut references = Vec::new();
    for (stack, name) in stacks.iter().zip(stack_names) {
        references.extend(stack.stack_references.iter().map(|reference| Reference {
            from: name.clone(),
            to: producer_name(stack, reference),
            status: reference.status,
            outputs: reference.affected_outputs.clone(),
        }));
    }
    crate::core::remove_duplicates(&mut references);
    references
}
