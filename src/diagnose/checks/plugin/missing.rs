//! `plugin-missing`: a plugin is not installed.

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::{CliBehavior, catalogue};
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, plugin_steps};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{InstallFailed, LogQuote, NotFound};
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{self, PluginRequestWithResult};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let not_found_in_log = context.log.events_of_type::<NotFound>().filter_map(|error| {
        let version = error.wanted.clone().or(error.found.clone());
        let finding = missing_plugin_finding_from_log(
            context,
            &PluginLookupRequest::new_needed_regardless_of_state(
                error.kind,
                &error.plugin,
                version,
            ),
            error.quote,
        )?;
        // If the provider is not a known published package, the real problem may be a misspelled
        // name.
        let is_certain = error.kind != Kind::Resource || catalogue::is_known_package(&error.plugin);
        Some(finding.with_confidence(if is_certain {
            Confidence::Certain
        } else {
            Confidence::Likely
        }))
    });
    let failed_installs_in_log = context.log.events_of_type::<InstallFailed>().filter_map(|error| {
        let request =
            PluginLookupRequest::new_needed_regardless_of_state(error.kind, &error.plugin, error.wanted.clone());
        let question =
            "What does the install command print? The log does not show why the download failed.";
        Some(
            missing_plugin_finding_from_log(context, &request, error.quote)?
                .with_confidence(Confidence::Likely)
                .with_follow_up_question(Some(question)),
        )
    });
    let missing_on_machine = context
        .resolved_plugins
        .iter()
        .filter_map(|plugin| check_plugin_is_installed(context, plugin));
    missing_on_machine.chain(not_found_in_log).chain(failed_installs_in_log).collect()
}

fn check_plugin_is_installed(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
) -> Option<Finding> {
    let request = &plugin.request;
    let PluginLookupRequest { kind, name, .. } = request;
    // A plugin that ships with this CLI, or with a newer CLI, cannot be installed separately.
    let comes_with_cli = context.plugin_ships_only_with_cli(*kind, name)
        || CLI_VERSION_HISTORY.is_runtime_newer_than_cli(&context.cli.version, *kind, name);
    if !plugin.lookup.is_missing || comes_with_cli {
        return None;
    }
    let downloads_off = context
        .scanned_machine
        .is_setting_enabled(|settings| settings.automatic_downloads_disabled)
        && context.cli_has_behavior(CliBehavior::CanDisableDownloads);
    let (severity, consequence) = if downloads_off {
        (
            Severity::Error,
            "and `PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION` stops Pulumi from downloading it",
        )
    } else if *kind == Kind::Language && !CLI_VERSION_HISTORY.runtimes.contains_key(name) {
        (Severity::Error, "and Pulumi does not download the language host for this runtime")
    } else if *kind == Kind::Resource
        && request.download_url.is_none()
        && !context.plugin_lookup_context.cli_behaviors.can_download_without_url(name)
    {
        (
            Severity::Note,
            "and has no download URL, so the download will work only if Pulumi publishes the \
             plugin",
        )
    } else {
        (Severity::Note, "so Pulumi will download it")
    };
    let unfinished_install_note =
        lookup::find_cache_entry_ignored_by_pulumi(request, context.plugin_lookup_context).map(
            |entry| {
                format!("The cache contains {}, but its installation did not finish.", entry.name)
            },
        );
    let message = format!("{request} is not installed, {consequence}");
    let finding = (context.new_plugin_finding(plugin, Code::PluginMissing, severity, message))
        .with_cause_id(&request.version)
        .with_evidence_sentences(unfinished_install_note)
        .with_fix_command("Install the plugin now.", Command::install_plugin(request))
        .with_fix_steps(plugin_steps::alternative_step_to_install_from_file(request));
    Some(finding)
}

fn missing_plugin_finding_from_log(
    context: &CheckContext,
    request: &PluginLookupRequest,
    quote: &LogQuote,
) -> Option<Finding> {
    if context.plugin_ships_only_with_cli(request.kind, &request.name) {
        return None;
    }
    let (message, fix) = match request.version {
        Some(_) => (
            format!("{request} is not installed, and Pulumi did not download it"),
            "Install the plugin. Pulumi accepts only the exact version that was requested.",
        ),
        None => (
            format!("Pulumi cannot find a usable version of {request}"),
            "Install the plugin. If the state pins a version, install that version.",
        ),
    };
    let finding = Finding::from_log(Code::PluginMissing, quote, message)
        .with_plugin(&*request.name)
        .with_expected_version(request.version.as_ref())
        .with_cause_id(&request.version)
        .with_evidence_sentences(fix_steps::version_pinned_in_state_note(context, request))
        .with_fix_command(fix, Command::install_plugin(request))
        .with_fix_steps(plugin_steps::alternative_step_to_install_from_file(request));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn a_missing_plugin_is_an_error_only_if_downloads_are_disabled() {
        assert_eq!(
            Scenario::with_pinned_version("2.4.0").finding_summary(check),
            "note plugin-missing"
        );
        let offline = Scenario::with_pinned_version("2.4.0")
            .environment(|it| it.automatic_downloads_disabled = true);
        assert_eq!(offline.finding_summary(check), "error plugin-missing");
    }

    #[test]
    fn installed_and_bundled_plugins_are_not_reported() {
        assert_eq!(Scenario::with_installed_plugin().runtime("go").finding_summary(check), "");
    }
}
