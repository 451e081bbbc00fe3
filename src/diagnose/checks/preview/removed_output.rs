//! `stack-reference-broken`: the update removes an output of a stack that other stacks read.

use crate::core::text::{count_with_noun, join_in_backticks, join_with_and};
use crate::core::{Confidence, Severity};
use crate::diagnose::checks::shared::preview_context::PreviewContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{StackId, StackReference, StackState};

pub fn check(context: &PreviewContext) -> Vec<Finding> {
    let (Some((project, stack)), Some(removed)) =
        (&context.preview.project_and_stack, &context.preview.removed_outputs)
    else {
        return Vec::new();
    };
    let reads_this_stack = |reader: &StackState| {
        reader.stack_references.iter().any(|StackReference { referenced_stack, .. }| {
            // In a backend with the legacy layout, a stack reference has no project name.
            referenced_stack.stack == *stack
                && referenced_stack.project.as_ref().is_none_or(|it| it == project)
        })
    };
    let readers: Vec<_> =
        context.stacks.iter().enumerate().filter(|(_, it)| reads_this_stack(it)).collect();
    if removed.is_empty() || readers.is_empty() {
        return Vec::new();
    }
    let outputs = join_in_backticks(removed);
    let message = format!(
        "The update removes {outputs} from the outputs of the previewed stack, and that stack is \
         referenced by {}",
        count_with_noun(readers.len(), "other stack")
    );
    let finding = Finding::new(Code::StackReferenceBroken, Severity::Warning, message)
        .with_confidence(Confidence::Possible)
        .with_stacks(readers.iter().map(|(position, _)| StackId(*position)))
        .with_evidence(
            "A state does not show which outputs a program uses. A program that uses \
             a removed output will fail, or may replace the resources that depend on that \
             output.",
        )
        .with_fix_step(format!(
            "Keep exporting {outputs} until you have checked which outputs the programs of {} \
             use.",
            join_with_and(readers.iter().map(|(_, it)| it.display_name()))
        ));
    vec![finding]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::State;
    use crate::diagnose::checks::shared::preview_context::test_support::{
        run_on_preview_text, urn,
    };

    fn findings(referenced: &str, new_outputs: serde_json::Value) -> Vec<Finding> {
        let step = json!({
            "op": "same",
            "urn": urn("pulumi:pulumi:Stack", "shop-dev"),
            "old": {"outputs": {"vpcId": 1}},
            "new": {"outputs": new_outputs},
        });
        let events = json!({
            "resourcePreEvent": {"metadata": step},
            "resOutputsEvent": {"metadata": step},
            "summaryEvent": {},
        });
        run_on_preview_text(
            check,
            &events.to_string(),
            &[State::new("web").with_stack_reference(referenced, &json!({})).read()],
        )
    }

    #[test]
    fn a_removed_output_of_a_referenced_stack_is_reported() {
        assert!(findings("acme/shop/dev", json!({}))[0].message.contains("`vpcId`"));
    }

    #[test]
    fn kept_outputs_and_references_to_other_stacks_are_not_reported() {
        assert_eq!(findings("acme/shop/dev", json!({"vpcId": 2})), []);
        assert_eq!(findings("acme/shop/prod", json!({})), []);
    }
}
