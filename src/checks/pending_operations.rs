//! `pending-operations`: an operation was started and has no result.

use super::Case;
use crate::base::{Code, Severity, text};
use crate::facts::{Sign, Stack};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let symptom = case.paste.first(Sign::Pending);
    let finding = |message, stack: Option<&Stack>| {
        Finding::new(Code::PendingOperations, Severity::Warning, message)
            .quoting(symptom)
            .because("An update is running or was interrupted, so the cloud may hold what the state does not.")
            .run("Once no update is running, let a refresh settle them.", case.pulumi(&["refresh"], stack))
    };
    let stored = |(name, stack): (&str, &Stack)| {
        let mut kinds: Vec<_> = stack.pending.iter().map(|pending| &pending.operation).collect();
        kinds.sort();
        kinds.dedup();
        let message = format!(
            "{name} has {} ({})",
            text::count(stack.pending.len(), "pending operation"),
            text::list(kinds)
        );
        finding(message, Some(stack))
            .stacks([name])
            .resources(stack.pending.iter().map(|pending| &pending.urn))
    };
    let mut findings: Vec<_> =
        case.named_stacks().filter(|(_, stack)| !stack.pending.is_empty()).map(stored).collect();
    if findings.is_empty() && symptom.is_some() {
        findings.push(finding("The stack has pending operations".into(), None));
    }
    findings
}
