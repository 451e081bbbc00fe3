//! `stack-locked`: a stack is locked in its backend.

use crate::core::{Severity, text};
use crate::diagnose::advice::StackAction;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::input::facts::StackLock;
use crate::logs::facts::{Log, LogQuote, StackLockedError};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let locked = context.stacks_with_ids().filter(|(_, stack)| stack.is_locked());
    let from_state = locked.map(|(id, stack)| {
        let lock = stack.backend.as_ref().and_then(|backend| backend.newest_lock.as_ref());
        // Do not mark the lock as blocking any commands. Otherwise the report would postpone the
        // steps of other fixes until after this fix. That is unnecessary, because each fix that
        // needs an unlocked stack gets its own step to release the lock.
        let finding = locked_stack_finding(Severity::Warning, context.stack_name(id))
            .with_blocked_commands(None);
        finding.with_stack_named_in_message(id).with_evidence_sentences(lock.map(describe_lock))
    });
    let from_log = (context.log.first_event_of_type::<StackLockedError>())
        .map(|line| check_logged_lock(context.log, line.quote));
    from_state.chain(from_log).collect()
}

fn check_logged_lock(log: &Log, quote: &LogQuote) -> Finding {
    let Some(update) = log.find_finished_update_after(quote) else {
        return locked_stack_finding(Severity::Error, "The stack").with_log_quotes([quote]);
    };
    let message = "The stack was locked, but a later update ran, so that lock is gone";
    let mut finding =
        Finding::new(Code::StackLocked, Severity::Note, message).with_log_quotes([quote]);
    // If the later update failed too, the lock does not explain that failure.
    let last_error_line = log.fatal_error_in_same_log(quote).map(|it| it.last_error_line_number);
    finding.explains_fatal_error &= last_error_line < Some(update.line_number);
    finding
}

fn locked_stack_finding(severity: Severity, stack_name: &str) -> Finding {
    let message = format!("{stack_name} is locked: an update is running, or was killed");
    Finding::new(Code::StackLocked, severity, message).with_fix_stack_action(
        "Make sure that no update is running, then release the lock.",
        StackAction::Cancel,
    )
}

fn describe_lock(StackLock { user, host, taken_at, age_in_seconds }: &StackLock) -> String {
    let parts = [
        user.as_ref().map(|user| format!(" by {user}")),
        host.as_ref().map(|host| format!(" on {host}")),
        age_in_seconds.map(|seconds| format!(" {} ago", format_duration(seconds))),
        taken_at.as_ref().map(|time| format!(" ({time})")),
    ];
    match parts.into_iter().flatten().collect::<String>() {
        details if details.is_empty() => "The lock file does not say who locked the stack, or \
             when."
            .into(),
        details => format!("The lock was taken{details}."),
    }
}

fn format_duration(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1, "second"));
    text::count_with_noun((seconds / size) as usize, unit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::input::facts::StackBackendInfo;

    fn scenario_with_locks(lock_count: usize) -> Scenario {
        Scenario::with_backend(StackBackendInfo { lock_count, ..StackBackendInfo::default() })
    }

    #[test]
    fn lock_is_a_warning_unless_the_log_shows_it_stopped_a_run() {
        assert_eq!(scenario_with_locks(1).finding_summary(check), "warning stack-locked");
        let log = Scenario::from_log("the stack is currently locked by 1 lock(s)");
        assert_eq!(log.finding_summary(check), "error stack-locked");
    }

    #[test]
    fn lock_is_not_released_after_a_later_update_of_the_same_stack() {
        let locked = "error: the stack is currently locked by 1 lock(s).\n  \
            file:///state/.pulumi/locks/organization/shop/dev/1a.json: created by ci@runner\n";
        let conflict = "error: [409] Conflict: Another update is currently in progress.\n";
        let finished = |header: &str| format!("{header}:\n\nDuration: 2s\n");
        let update = finished("Updating (dev)");
        for (log, is_lock_gone) in [
            (format!("{locked}{update}"), true),
            (format!("Updating (dev)\n{conflict}{update}"), true),
            (format!("{update}{locked}"), false),
            (format!("{locked}{update}{locked}"), false),
            (format!("{locked}{}", finished("Updating (prod)")), false),
            (format!("{locked}{}", finished("Previewing update (dev)")), false),
            // Nothing says which stack was locked.
            (format!("{conflict}{update}"), false),
            // The Automation API prints standard error before standard output.
            (format!("Updating (dev)\n{conflict}Updating (dev)\n"), false),
        ] {
            let finding = Scenario::from_log(&log).expect_one_finding(check);
            assert_eq!(finding.fix.is_empty(), is_lock_gone, "{log}");
        }
    }

    #[test]
    fn unlocked_stack_is_not_reported() {
        assert_eq!(scenario_with_locks(0).finding_summary(check), "");
    }
}
