//! `state-large`: the state is large enough to slow down updates.

use humansize::{DECIMAL, format_size};

use crate::core::{Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::listing;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::ResourceTypeSize;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, _, health| {
        let state_size = health.state_size.as_ref()?;
        let message = format!("The state of {stack_name} is {}", format_bytes(state_size.bytes));
        let finding = Finding::new(Code::StateLarge, Severity::Note, message)
            .with_evidence("Pulumi saves the whole state at each step of an update.")
            .with_evidence_sentences(
                state_size.largest_types.iter().map(describe_size_of_resource_type),
            )
            .with_fix_step(
                "Store less data in the largest properties, or split the stack. Do not disable \
                 checkpoints: without them, an interrupted update leaves no record of what it \
                 created.",
            );
        Some(finding)
    })
}

fn format_bytes(bytes: u64) -> String {
    format_size(bytes, DECIMAL.decimal_places(1))
}

fn describe_size_of_resource_type(
    ResourceTypeSize { type_token, entry_count, bytes, largest_properties }: &ResourceTypeSize,
) -> String {
    let largest = match &largest_properties[..] {
        [] => String::new(),
        _ => format!(", largest properties: {}", listing::format_key_list(largest_properties)),
    };
    format!(
        "{type_token}: {} in {}{largest}.",
        format_bytes(*bytes),
        text::count_with_noun(*entry_count, "resource")
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    fn state_with_large_outputs(entries: usize, bytes: usize) -> State {
        let fields = json!({"outputs": {"log": "x".repeat(bytes), "status": "done"}});
        let add = |state: State, n: usize| state.named_queue(&n.to_string(), &fields);
        (0..entries).fold(State::empty().provider("acme", "1.0.0"), add)
    }

    #[test]
    fn largest_type_and_property_are_shown_even_if_each_entry_is_small() {
        let stack = state_with_large_outputs(400, 40_000).read();
        let state_size = stack.health.clone().unwrap().state_size.unwrap();
        assert_eq!(
            state_size.largest_types.iter().map(describe_size_of_resource_type).collect::<Vec<_>>(),
            ["acme:index:Queue: 16.1 MB in 400 resources, largest properties: `log`."]
        );
        assert_eq!(Scenario::new().stack(stack).finding_summary(check), "note state-large");
    }

    #[test]
    fn a_megabyte_is_fine() {
        assert_eq!(
            Scenario::new().stack(state_with_large_outputs(1, 1_000_000)).finding_summary(check),
            ""
        );
    }
}
