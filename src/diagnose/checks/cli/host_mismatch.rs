//! `language-host-mismatch`: the language host is from a different Pulumi version than the CLI.

use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Confidence, Severity, Source};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::plugin_steps::{self, REINSTALL_CLI_ADVICE};
use crate::diagnose::checks::shared::unknown_flag;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, ExpectedPulumiMessage, Finding};
use crate::logs::facts::{LanguageHostFrame, LogQuote, OnPath, Panic};
use crate::plugins::facts::{CliVersionSource, Kind};
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = context.check_each_selected_plugin_copy(check_language_host_version);
    for rejected in unknown_flag::find_rejected_flags(context) {
        let Some(confidence) = rejected.language_host_mismatch_confidence else { continue };
        let finding =
            language_host_mismatch_from_log(context, rejected.log_quote, rejected.runtime)
                .with_confidence(confidence)
                .with_role(DeduplicationRole::ExplainsLanguageHostExit)
                .with_evidence(format!(
                    "The language host rejects the flag `-{}` that the CLI passes. A language host \
                     with the same version as the CLI would accept the flag.",
                    rejected.flag
                ))
                .with_follow_up_question(rejected.question_to_find_cause());
        findings.push(finding);
    }
    if let Some((call, panic)) = context
        .log
        .first_event_of_type::<LanguageHostFrame>()
        .zip(context.log.first_event_of_type::<Panic>())
    {
        let runtime = if call.plugin == "node" { "nodejs" } else { &call.plugin };
        let finding = language_host_mismatch_from_log(context, panic.quote, Some(runtime))
            .with_log_quotes([call.quote])
            .with_confidence(Confidence::Likely)
            .with_evidence(
                "This panic happens when the CLI is older than the language host and does not \
                 send data that the host expects.",
            );
        findings.push(finding);
    }
    findings
}

fn check_language_host_version(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let name = &plugin.request.name;
    if plugin.request.kind != Kind::Language
        || !CLI_VERSION_HISTORY.runtimes.get(name)?.is_versioned_with_cli
    {
        return None;
    }
    let host = selected_copy.version()?;
    let cli = context.cli.known_version()?;
    // Do not report a version mismatch if the language host is about to be replaced, or was chosen
    // on purpose.
    //
    // The user may ask to check a CLI version other than the installed one. A host that is bundled
    // with the installed CLI then does not matter, because installing the other CLI version would
    // replace the host too.
    //
    // If the host comes from an entry in `Pulumi.yaml` (`Source::Project`), the user chose it on
    // purpose.
    let comes_with_cli = selected_copy.is_bundled_with_cli
        && context.cli.version_source == CliVersionSource::UserSpecified;
    if host.without_prerelease() == cli.without_prerelease()
        || comes_with_cli
        || selected_copy.search_location == Source::Project
    {
        return None;
    }
    let host_rejects_cli_flags = context.cli_has_behavior(CliBehavior::OptionsAreFlags)
        && CliBehavior::HostRefusesOldFlags.cli_version_range().contains(host);
    let severity = if host_rejects_cli_flags { Severity::Error } else { Severity::Warning };
    let message = format!("Pulumi {cli} will run the {name} language host from Pulumi {host}");
    let mut finding = context.finding_for_selected_plugin_copy(
        plugin,
        Code::LanguageHostMismatch,
        severity,
        message,
    );
    finding.predicted_pulumi_message = host_rejects_cli_flags
        .then(|| ExpectedPulumiMessage::Failure("flag provided but not defined: -root".into()));
    let steps = match context.scanned_machine.plugin_files_beside_cli.get() {
        // Advise reordering PATH instead of removing the mismatched language host, which may belong
        // to another Pulumi installation that is still in use.
        Some(cli_directory) if !selected_copy.is_bundled_with_cli => {
            steps_to_put_directory_first_on_path(context, cli_directory.path.as_str())
        }
        _ => plugin_steps::steps_to_replace_selected_plugin_copy(context, plugin, selected_copy),
    };
    Some(
        finding
            .mergeable_by_plugin()
            .with_search_steps(context.plugin_search_steps(plugin))
            .with_expected_version(cli)
            .with_fix_steps(steps),
    )
}

fn steps_to_put_directory_first_on_path(context: &CheckContext, directory: &str) -> Vec<Step> {
    [Step::text_only(format!(
        "Put {directory} first on PATH, or uninstall the other Pulumi installation."
    ))]
    .into_iter()
    .chain(plugin_steps::alternative_step_to_ignore_plugins_on_path(
        context,
        CliBehavior::CanIgnorePathForBundled,
    ))
    .collect()
}

fn language_host_mismatch_from_log(
    context: &CheckContext,
    quote: &LogQuote,
    runtime: Option<&str>,
) -> Finding {
    let on_path =
        context.log.events_of_type::<OnPath>().find(|line| line.file.kind == Kind::Language);
    let (path, host_line) = (on_path.map(|line| (line.file.path(), line.quote)))
        .or(unknown_flag::find_language_host_exit(context)
            .map(|died| (died.file.path(), died.quote)))
        .unzip();
    let message = format!(
        "The {} host is from a different Pulumi version than the CLI",
        runtime.unwrap_or("language")
    );
    Finding::from_log(Code::LanguageHostMismatch, quote, message)
        .with_plugin(runtime)
        .mergeable_by_plugin()
        .with_expected_version(context.cli.known_version())
        .with_paths(&path)
        .with_log_quotes(host_line)
        .with_fix_steps(steps_to_put_directory_first_on_path(
            context,
            "the directory of the CLI that you run",
        ))
        .with_fix_step(format!(
            "If you have just one Pulumi installation, that installation was only partly \
             upgraded. {REINSTALL_CLI_ADVICE}"
        ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    fn summary_for_versions(cli: &str, host: &str) -> String {
        Scenario::new()
            .runtime("go")
            .cli(cli)
            .plugin_on_path("language-go", host)
            .finding_summary(check)
    }

    #[test]
    fn mismatch_is_an_error_if_known_to_fail_and_otherwise_a_warning() {
        assert_eq!(summary_for_versions("3.200.0", "3.214.0"), "error language-host-mismatch");
        assert_eq!(summary_for_versions("3.200.0", "3.201.0"), "warning language-host-mismatch");
    }

    #[test]
    fn host_with_the_same_version_as_the_cli_is_not_reported() {
        assert_eq!(summary_for_versions("3.200.0", "3.200.0"), "");
    }
}
