//! `not-pulumi`: the error that ended the run comes from the cloud API, the user's program or a
//! package manager.

use crate::core::{Confidence, ErrorOrigin, Severity};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::FatalError;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.log.fatal_errors.iter().filter_map(finding_for_error_outside_pulumi).collect()
}

fn finding_for_error_outside_pulumi(error: &FatalError) -> Option<Finding> {
    let (message, fix) = match error.error_origin? {
        ErrorOrigin::Cloud => (
            "The error comes from the cloud API; Pulumi is only passing it on",
            "Fix the problem that the error describes. The cause is usually a missing permission, \
             a quota, or a wrong value in the program.",
        ),
        ErrorOrigin::Program if error.provider.as_deref() == Some("command") => (
            "The error comes from one of your `command` resources",
            "Check that resource's command and settings. Any output of the command follows the \
             error in the log. stackscan does not show it, because it may contain secrets.",
        ),
        ErrorOrigin::Program => (
            "The error was raised while your program ran or compiled",
            "Find the first line of the stack trace that points to your own code. If your code \
             runs a command, check that command.",
        ),
        ErrorOrigin::PackageManager => (
            "The error comes from the package manager, not from Pulumi",
            "Run the package manager's own install command in the project's directory, and fix \
             what it reports.",
        ),
        ErrorOrigin::Pulumi | ErrorOrigin::Provider => return None,
    };
    let is_from_cloud = error.error_origin == Some(ErrorOrigin::Cloud);
    let plugin = if is_from_cloud { error.provider.as_deref() } else { None };
    let finding = Finding::new(Code::NotPulumi, Severity::Note, message)
        .with_confidence(Confidence::Likely)
        .with_role(DeduplicationRole::FallbackExplanation)
        .with_plugin(plugin)
        .with_log_quotes([&error.to_log_quote()])
        .with_fix_step(fix);
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn an_exception_is_attributed_to_the_program() {
        let log =
            Scenario::from_log("Traceback (most recent call last):\nValueError: no such size");
        assert_eq!(log.finding_summary(check), "note not-pulumi");
    }

    #[test]
    fn pulumi_and_provider_errors_are_not_reported() {
        for log in ["$ pulumi up\nerror: it is odd", "acme:index:Queue (a):\n  error: it is odd"] {
            assert_eq!(Scenario::from_log(log).finding_summary(check), "");
        }
    }
}
