//! `stack-reference-broken` and `stack-reference-stale`: a `StackReference` refers to a stack or an
//! output that no longer exists, or to an output whose value has changed.

use crate::core::{Confidence, ReferenceStatus, Severity};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::listing;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackReference;

/// The maximum number of output names in one sentence.
const MAX_LISTED_OUTPUTS: usize = 8;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.stacks_with_ids() {
        for reference in &stack.stack_references {
            let finding = match reference.status {
                ReferenceStatus::Missing => missing_stack_finding(reference),
                ReferenceStatus::OutputsRemoved => removed_outputs_finding(reference),
                ReferenceStatus::Stale => changed_outputs_finding(reference),
                ReferenceStatus::Ok | ReferenceStatus::NotRead => continue,
            };
            let cause = (reference.referenced_stack.to_string(), &reference.affected_outputs);
            findings.push(
                finding.with_cause_id(cause).with_stacks([id]).with_resources([&reference.urn]),
            );
        }
    }
    findings
}

fn missing_stack_finding(StackReference { referenced_stack, .. }: &StackReference) -> Finding {
    let message =
        format!("A stack reference reads {referenced_stack}, which does not exist in the backend");
    Finding::new(Code::StackReferenceBroken, Severity::Error, message)
        .with_evidence("`pulumi up` and `pulumi preview` fail with \"unknown stack\".")
        .with_fix_step(format!(
            "If {referenced_stack} was renamed or moved, change the name in the program's \
             `StackReference`. If that stack is no longer needed, remove the `StackReference`. \
             Do not create an empty stack named {referenced_stack}, because Pulumi may then \
             replace the resources that use its outputs."
        ))
        .with_fix_steps([step_to_run_preview()])
}

fn removed_outputs_finding(reference: &StackReference) -> Finding {
    let (producer, outputs) = (&reference.referenced_stack, describe_affected_outputs(reference));
    let message =
        format!("A stack reference previously read {outputs}, which {producer} no longer exports");
    Finding::new(Code::StackReferenceBroken, Severity::Warning, message)
        .with_confidence(Confidence::Possible)
        .with_evidence(
            "A state does not show which outputs a program uses. A program that uses a removed \
             output will fail, or may replace the resources that depend on that output.",
        )
        .with_fix_step(format!(
            "Search the program for {outputs}. If the program uses a removed output, either change \
             the program, or export the output from {producer} again and update {producer} first."
        ))
        .with_fix_steps([step_to_run_preview()])
}

fn changed_outputs_finding(reference: &StackReference) -> Finding {
    let (producer, outputs) = (&reference.referenced_stack, describe_affected_outputs(reference));
    let message =
        format!("{producer} changed {outputs} after a stack reference last read that stack");
    Finding::new(Code::StackReferenceStale, Severity::Note, message)
        .with_evidence(
            "The stack that contains the `StackReference` will use the new output values in its \
             next update.",
        )
        .with_fix_steps([step_to_run_preview()])
}

fn step_to_run_preview() -> Step {
    let text = "Preview, and check that nothing is replaced or deleted unexpectedly.";
    Step::with_stack_action(text, StackAction::Preview)
}

/// Returns text such as "the outputs `vpcId` and `zone`".
fn describe_affected_outputs(
    StackReference { affected_outputs: names, .. }: &StackReference,
) -> String {
    let list = listing::format_names_with_limit(names, MAX_LISTED_OUTPUTS, "other");
    format!("the output{} {list}", if names.len() == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, encrypted_secret};
    use crate::state::facts::StackState;

    fn consumer() -> StackState {
        State::new("dev")
            .with_stack_reference("core", &json!({"zone": "a", "token": encrypted_secret()}))
            .read()
    }

    fn summary_with_producer(outputs: Value) -> String {
        let producer = State::new("core").with_outputs(&outputs);
        Scenario::new().stack(consumer()).stack(producer).finding_summary(check)
    }

    #[test]
    fn removed_and_changed_outputs_are_reported() {
        let removed = summary_with_producer(json!({"token": encrypted_secret()}));
        assert_eq!(removed, "warning stack-reference-broken");
        let changed = summary_with_producer(json!({"zone": "b", "token": encrypted_secret()}));
        assert_eq!(changed, "note stack-reference-stale");
    }

    #[test]
    fn new_outputs_and_secrets_are_not_reported() {
        assert_eq!(summary_with_producer(json!({"zone": "a", "token": "plain", "new": 1})), "");
    }

    #[test]
    fn a_stack_is_missing_only_if_the_whole_backend_was_listed() {
        assert_eq!(Scenario::new().stack(consumer()).finding_summary(check), "");
        let all_stacks_in_backend = Some(Arc::new(BTreeSet::from(["shop/dev".to_owned()])));
        let listed = Scenario::new().stack(StackState { all_stacks_in_backend, ..consumer() });
        assert_eq!(listed.finding_summary(check), "error stack-reference-broken");
    }
}
