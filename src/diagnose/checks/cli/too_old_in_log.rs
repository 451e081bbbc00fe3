//! `cli-too-old`: the log contains an error that an outdated CLI prints.

use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Confidence, Severity, VersionRange};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::cli_too_old::{cli_too_old_finding, describe_cli};
use crate::diagnose::checks::shared::unknown_flag::{
    self, QUESTION_ABOUT_CLI_VERSION, QUESTION_ABOUT_OUTPUT_BEFORE_ERROR, RejectedFlag,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{EventWithLogQuote, NeedsNewerCli, NotFound, RuntimeOption, UnknownFlag};
use crate::plugins::facts::Kind;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for line in context.log.events_of_type() {
        findings.extend(check_logged_cli_requirement(context, line));
    }
    for flag in unknown_flag::find_rejected_flags(context) {
        findings.extend(check_rejected_runtime_option(context, &flag));
    }
    for line in context.log.events_of_type() {
        findings.extend(check_runtime_option_in_log(context, line));
    }
    for line in context.log.events_of_type() {
        findings.extend(check_runtime_newer_than_cli(context, line));
    }
    if findings.is_empty() {
        findings.extend(guess_cause_of_language_host_exit(context));
    }
    findings
}

/// Checks a log line that says a newer CLI is needed. If the CLI is already new enough, the message
/// is probably misleading. Either the program has two copies of the core Pulumi SDK (such as
/// `@pulumi/pulumi`), or the command ran a different `pulumi` binary.
fn check_logged_cli_requirement(
    context: &CheckContext,
    line: EventWithLogQuote<NeedsNewerCli>,
) -> Vec<Finding> {
    let features = line.features.as_deref().unwrap_or_default().split([',', ' ']);
    let by_feature = features
        .filter_map(|name| CLI_VERSION_HISTORY.state_format.first_cli_version_by_feature.get(name))
        .max();
    let by_key = (line.key.as_ref()).and_then(|key| {
        CLI_VERSION_HISTORY.project_file_keys.entries.iter().find(|entry| entry.key.ends_with(key))
    });
    let by_range =
        || VersionRange::parse(line.range.as_ref()?)?.next_allowed_version(line.found.as_ref()?);
    let named_version = line
        .wanted
        .as_ref()
        .or(by_feature)
        .or(by_key.map(|entry| &entry.first_supporting_cli_version));
    let needed = named_version.cloned().or_else(by_range);
    let cli = line.found.as_ref().or(context.cli.known_version());
    let message = format!("{} is too old for {}", describe_cli(context), line.means);
    let finding = cli_too_old_finding(context, Severity::Error, needed.as_ref(), message)
        .with_role(DeduplicationRole::ExplainsLanguageHostExit)
        .with_actual_version(cli)
        .with_log_quotes([line.quote]);
    let finding = if needed.is_some() { finding } else { finding.with_cause_id(line.rule_id) };
    match cli.zip(needed.as_ref()).map(|(cli, needed)| !cli.is_older_than_release(needed)) {
        Some(true) if line.by_sdk => vec![duplicate_core_sdk_finding(line, Confidence::Likely)],
        Some(true) => {
            let question = "The CLI version in the log is new enough. Could the failing command be \
                running a different `pulumi` executable?";
            vec![
                finding
                    .with_confidence(Confidence::Possible)
                    .with_follow_up_question(Some(question)),
            ]
        }
        None if line.by_sdk && cli.is_none() => {
            vec![
                finding
                    .with_confidence(Confidence::Likely)
                    .with_follow_up_question(Some(QUESTION_ABOUT_CLI_VERSION)),
                duplicate_core_sdk_finding(line, Confidence::Possible),
            ]
        }
        _ => vec![finding],
    }
}

/// Reports that the program has two copies of the core SDK. The second copy never connects to the
/// CLI, so that copy assumes that the CLI supports no features.
fn duplicate_core_sdk_finding(
    line: EventWithLogQuote<NeedsNewerCli>,
    confidence: Confidence,
) -> Finding {
    let message = "The program has two copies of the core Pulumi SDK, and the second copy wrongly \
        reports that the CLI is too old";
    Finding::from_log(Code::CoreSdkMismatch, line.quote, message)
        .with_confidence(confidence)
        .mergeable_by_plugin()
        .with_fix_command(
            "Find the package that has its own copy of `@pulumi/pulumi` (often a generated SDK), \
             and make it use the same version as the program.",
            Command::ListCoreSdks,
        )
}

fn check_rejected_runtime_option(
    context: &CheckContext,
    rejected: &RejectedFlag,
) -> Option<Finding> {
    let flag = rejected.flag;
    let confidence = rejected.confidence_that_cli_is_too_old?;
    let cli = if confidence == Confidence::Possible {
        "The CLI that produced this log".into()
    } else {
        describe_cli(context)
    };
    let message = format!("{cli} does not support the runtime option `{flag}`");
    let unknown_option_note = "No known Pulumi version supports this runtime option, so check its \
        spelling and capitalization.";
    let finding =
        cli_too_old_finding(context, Severity::Error, rejected.minimum_cli_version, message)
            .with_confidence(confidence)
            .with_role(DeduplicationRole::ExplainsLanguageHostExit)
            .with_log_quotes([rejected.log_quote])
            .with_log_quotes(unknown_flag::find_language_host_exit(context).map(|died| died.quote))
            .with_evidence(
                "The CLI passes each runtime option to the language host as a flag, and the host \
                 exits on an unknown flag. The exit does not mean that the language host's \
                 executable is damaged.",
            )
            .with_evidence_sentences(
                rejected.minimum_cli_version.is_none().then_some(unknown_option_note),
            )
            .with_alternative_fix(format!(
                "Or remove `{flag}` from `runtime.options` in `Pulumi.yaml`."
            ))
            .with_follow_up_question(rejected.question_to_find_cause());
    Some(finding)
}

/// Checks a runtime option from a `Pulumi.yaml` that was pasted into the log.
fn check_runtime_option_in_log(
    context: &CheckContext,
    line: EventWithLogQuote<RuntimeOption>,
) -> Option<Finding> {
    let RuntimeOption { option, value } = line.event;
    let needed = [format!("{option}={value}"), option.clone()].iter().find_map(|key| {
        CLI_VERSION_HISTORY
            .runtimes
            .values()
            .find_map(|runtime| runtime.first_cli_version_by_option.get(key))
    })?;
    let exited_host = unknown_flag::find_language_host_exit(context).map(|died| died.quote);
    let confidence = match context.cli.known_version() {
        Some(cli) if cli.is_older_than_release(needed) => Confidence::Certain,
        None if exited_host.is_some() && !context.log.has_event_of_type::<UnknownFlag>() => {
            Confidence::Likely
        }
        _ => return None,
    };
    let message = format!(
        "{} does not support the runtime option `{option}: {value}`",
        describe_cli(context)
    );
    let finding = cli_too_old_finding(context, Severity::Error, Some(needed), message);
    Some(
        finding
            .with_confidence(confidence)
            .with_log_quotes([line.quote])
            .with_log_quotes(exited_host),
    )
}

fn check_runtime_newer_than_cli(
    context: &CheckContext,
    line: EventWithLogQuote<NotFound>,
) -> Option<Finding> {
    if line.kind != Kind::Language {
        return None;
    }
    let needed = CLI_VERSION_HISTORY.runtimes.get(&line.plugin)?.first_cli_version.as_ref()?;
    let message = format!("{} is too old for the runtime `{}`", describe_cli(context), line.plugin);
    let finding = cli_too_old_finding(context, Severity::Error, Some(needed), message)
        .with_log_quotes([line.quote]);
    match context.cli.known_version() {
        Some(cli) => cli.is_older_than_release(needed).then_some(finding),
        None => Some(
            finding
                .with_confidence(Confidence::Possible)
                .with_follow_up_question(Some("What does `pulumi version` print?")),
        ),
    }
}

fn guess_cause_of_language_host_exit(context: &CheckContext) -> Option<Finding> {
    let died = unknown_flag::find_language_host_exit(context)?;
    let may_pass_flags = context.cli.known_version().is_none()
        || context.cli_has_behavior(CliBehavior::OptionsAreFlags);
    let has_no_options = context.project.is_some_and(|project| project.options.is_empty());
    if !may_pass_flags || has_no_options {
        return None;
    }
    let message = format!(
        "{} may not support an option under `runtime.options` in `Pulumi.yaml`",
        describe_cli(context)
    );
    let finding = cli_too_old_finding(context, Severity::Error, None, message)
        .with_confidence(Confidence::Possible)
        .with_role(DeduplicationRole::GuessesWhyLanguageHostExited)
        .with_log_quotes([died.quote])
        .with_follow_up_question(Some(QUESTION_ABOUT_OUTPUT_BEFORE_ERROR));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, version};

    #[test]
    fn rejected_option_reports_the_first_version_that_supports_it() {
        let log =
            Scenario::from_log("flag provided but not defined: -packagemanager").cli("3.109.0");
        assert_eq!(log.expect_one_finding(check).expected_version, Some(version("3.121.0")));
    }

    #[test]
    fn flag_error_from_another_program_is_ignored() {
        assert_eq!(
            Scenario::from_log("flag provided but not defined: -port").finding_summary(check),
            ""
        );
    }
}
