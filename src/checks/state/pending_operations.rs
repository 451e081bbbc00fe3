//! `pending-operations`: an operation was started and has no result.

use std::collections::BTreeSet;

use crate::advice::{Command, StackAction};
use crate::base::{Code, Severity, text};
use crate::checks::CheckContext;
use crate::facts::log::Pending;
use crate::facts::{Stack, StackId};
use crate::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let pending = context.each_stack().filter(|(_, stack)| !stack.pending.is_empty());
    let mut findings: Vec<_> = pending.map(|(id, stack)| stored(context, id, stack)).collect();
    if findings.is_empty() && context.log.has::<Pending>() {
        findings.push(finding(context, "The stack has pending operations".into(), None));
    }
    findings
}

fn stored(context: &CheckContext, id: StackId, stack: &Stack) -> Finding {
    let kinds: BTreeSet<_> = stack.pending.iter().map(|pending| &pending.operation).collect();
    let count = text::count(stack.pending.len(), "pending operation");
    let message = format!("{} has {count} ({})", context.name_of(id), text::list(kinds));
    finding(context, message, Some(id))
        .named_stack(id)
        .resources(stack.pending.iter().map(|pending| &pending.urn))
}

fn finding(context: &CheckContext, message: String, stack: Option<StackId>) -> Finding {
    Finding::new(Code::PendingOperations, Severity::Warning, message)
        .quoting(context.log.first::<Pending>().map(|line| line.quote))
        .because(
            "An update is running or was interrupted, so the cloud may hold what the state does \
             not.",
        )
        .run(
            "Once no update is running, let a refresh settle them.",
            Command::OnStack(StackAction::Refresh, stack),
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::scenario::{Scenario, State};

    #[test]
    fn a_pending_operation_is_a_warning() {
        let stack = Scenario::new().stack(State::using("acme", "2.4.0").pending("updating"));
        assert_eq!(stack.summary(check), "warning pending-operations");
    }

    #[test]
    fn a_settled_stack_is_fine() {
        assert_eq!(Scenario::healthy().summary(check), "");
    }
}
