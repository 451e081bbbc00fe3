//! `stack-locked`: the backend holds a lock on a stack.

use super::Case;
use crate::base::{Code, Severity};
use crate::facts::{Sign, Stack};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let finding = |severity, name: &str, stack: Option<&Stack>| {
        Finding::new(
            Code::StackLocked,
            severity,
            format!("{name} is locked: an update is running, or was killed"),
        )
        .run(
            "Once you know that none is running, release the lock.",
            case.pulumi(&["cancel"], stack),
        )
    };
    let locked = case
        .named_stacks()
        .filter(|(_, stack)| stack.backend.as_ref().is_some_and(|backend| backend.locks > 0));
    let seen = case
        .paste
        .first(Sign::Locked)
        .map(|symptom| finding(Severity::Error, "The stack", None).quoting([symptom]));
    locked
        .map(|(name, stack)| finding(Severity::Note, name, Some(stack)).stacks([name]))
        .chain(seen)
        .collect()
}
