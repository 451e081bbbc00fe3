//! `stack-locked`: the backend holds a lock on a stack.

use crate::advice::{Command, StackAction};
use crate::base::{Code, Severity};
use crate::checks::CheckContext;
use crate::facts::log::Locked;
use crate::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let stored = (context.each_stack())
        .filter(|(_, stack)| stack.backend.as_ref().is_some_and(|backend| backend.locks > 0))
        .map(|(id, _)| finding(Severity::Note, context.name_of(id)).named_stack(id));
    let seen = (context.log.first::<Locked>())
        .map(|line| finding(Severity::Error, "The stack").quoting([line.quote]));
    stored.chain(seen).collect()
}

fn finding(severity: Severity, name: &str) -> Finding {
    let message = format!("{name} is locked: an update is running, or was killed");
    Finding::new(Code::StackLocked, severity, message).run(
        "Once you know that none is running, release the lock.",
        Command::OnStack(StackAction::Cancel),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::scenario::Scenario;
    use crate::facts::{Backend, Stack};

    fn with_locks(locks: usize) -> Scenario {
        let backend = Some(Backend { locks, ..Backend::default() });
        Scenario::new().stack(Stack { backend, ..Stack::default() })
    }

    #[test]
    fn a_lock_is_a_note_until_it_stops_a_run() {
        assert_eq!(with_locks(1).summary(check), "note stack-locked");
        let log = Scenario::of_log("the stack is currently locked by 1 lock(s)");
        assert_eq!(log.summary(check), "error stack-locked");
    }

    #[test]
    fn a_stack_without_one_is_fine() {
        assert_eq!(with_locks(0).summary(check), "");
    }
}
