//! `backend-layout-refused`: the CLI rejects a self-managed backend that uses the legacy layout.

use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Severity, remove_duplicates};
use crate::diagnose::advice::{Command, EnvVariable, FixStepPurpose, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::LegacyBackendRejected;
use crate::state::facts::StackId;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let is_rejected = context.cli_has_behavior(CliBehavior::RefusesLegacyBackend);
    let stacks: Vec<_> = (context.stacks_with_ids())
        .filter(|(_, stack)| {
            is_rejected && stack.backend.as_ref().is_some_and(|it| it.uses_legacy_layout)
        })
        .map(|(id, _)| id)
        .collect();
    let rejection =
        context.log.first_event_of_type::<LegacyBackendRejected>().map(|line| line.quote);
    let is_support_removed = fix_steps::cli_no_longer_supports_legacy_backend(context);
    let severity = if rejection.is_some() {
        Severity::Error
    } else if stacks.is_empty() {
        return Vec::new();
    } else if !is_support_removed
        && context.scanned_machine.is_setting_enabled(|settings| settings.allow_legacy_backend)
    {
        Severity::Note
    } else if context.cli.known_version().is_none_or(|cli| *cli > CLI_VERSION_HISTORY.newest) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let rejecting_versions = CliBehavior::RefusesLegacyBackend.cli_version_range();
    let from = rejecting_versions.from.as_ref().map(ToString::to_string).unwrap_or_default();
    let message = format!("Pulumi {from} and later reject a backend that uses the legacy layout");
    let mut state_directories: Vec<_> = (stacks.iter())
        .filter_map(|StackId(index)| {
            context.stacks[*index].backend.as_ref()?.state_directory.clone()
        })
        .collect();
    remove_duplicates(&mut state_directories);
    let text = "Make a backup of the backend's `.pulumi` directory.";
    let mut backup_steps: Vec<_> = state_directories
        .into_iter()
        .map(|directory| Step::with_command(text, Command::CopyBackend(directory)))
        .collect();
    if backup_steps.is_empty() {
        backup_steps.push(Step::text_only(text));
    }
    let postpone = Step::with_command(
        "Or postpone converting the backend, for as long as the CLI still allows the legacy \
         layout.",
        Command::SetEnvVariable(EnvVariable::AllowLegacyBackend),
    );
    let finding = Finding::new(Code::BackendLayoutRefused, severity, message)
        .with_stacks(stacks)
        .with_log_quotes(rejection)
        .with_fix_steps(
            backup_steps.into_iter().map(|step| step.with_purpose(FixStepPurpose::PrepareForFix)),
        )
        .with_fix_steps([fix_steps::step_to_convert_legacy_backend(
            context,
            "Log in to the backend, and convert it to the current layout. Pulumi runs the \
             conversion only if the environment variable in the command below is set. Versions \
             before 3.61.0 cannot read the converted backend.",
        )])
        .with_fix_steps(
            (!is_support_removed).then(|| postpone.with_purpose(FixStepPurpose::Alternative)),
        )
        .with_reference_url(rejecting_versions.source.as_deref());
    vec![finding]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::input::facts::StackBackendInfo;

    fn legacy_backend(cli: &str) -> Scenario {
        Scenario::with_backend(StackBackendInfo {
            uses_legacy_layout: true,
            ..StackBackendInfo::default()
        })
        .cli(cli)
    }

    #[test]
    fn new_cli_rejects_the_legacy_layout() {
        assert_eq!(
            legacy_backend("3.257.0").finding_summary(check),
            "error backend-layout-refused"
        );
        assert_eq!(
            legacy_backend("9.0.0").finding_summary(check),
            "warning backend-layout-refused"
        );
    }

    #[test]
    fn older_cli_accepts_the_legacy_layout() {
        assert_eq!(legacy_backend("3.256.0").finding_summary(check), "");
    }

    #[test]
    fn no_commands_are_suggested_if_the_cli_dropped_the_legacy_layout() {
        let finding = legacy_backend("3.275.0").expect_one_finding(check);
        assert!(finding.fix.iter().all(|step| step.command.is_none()));
        assert!(finding.fix.last().unwrap().text.contains("older Pulumi"));
    }
}
