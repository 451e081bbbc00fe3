//! `bundled-plugin-missing`: a language host or dynamic provider is missing from the CLI's
//! directory.

use crate::core::Severity;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::plugin_steps::REINSTALL_CLI_ADVICE;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{HttpError, InstallFailed, LogQuote, NotFound};
use crate::plugins::facts::Kind;
use crate::plugins::lookup::PluginRequestWithResult;

const SHIPS_WITH_CLI_NOTE: &str = "The missing file ships with the Pulumi CLI. Installing the file \
    as a plugin will not work, even if Pulumi suggests it.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    let failures = (log
        .events_of_type::<NotFound>()
        .map(|it| (it.kind, &it.event.plugin, it.quote)))
    .chain(log.events_of_type::<InstallFailed>().map(|it| (it.kind, &it.event.plugin, it.quote)))
    .chain(log.events_of_type::<HttpError>().map(|it| (it.kind, &it.event.plugin, it.quote)));
    (context
        .resolved_plugins
        .iter()
        .filter_map(|plugin| check_bundled_plugin_on_machine(context, plugin)))
    .chain(
        failures.filter_map(|(kind, name, quote)| {
            check_bundled_plugin_in_log(context, kind, name, quote)
        }),
    )
    .collect()
}

/// Whether the plugin should ship with this CLI. A runtime that was added in a later CLI version is
/// expected to be missing.
fn should_be_bundled_with_cli(context: &CheckContext, kind: Kind, name: &str) -> bool {
    let ships_with_cli = context.plugin_ships_only_with_cli(kind, name)
        || context.cli.known_version().is_none()
            && CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(kind, name);
    ships_with_cli
        && !CLI_VERSION_HISTORY.is_runtime_newer_than_cli(&context.cli.version, kind, name)
}

fn check_bundled_plugin_on_machine(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
) -> Option<Finding> {
    let PluginRequestWithResult { request, lookup } = plugin;
    if !lookup.is_missing || !should_be_bundled_with_cli(context, request.kind, &request.name) {
        return None;
    }
    let directory = &context.scanned_machine.plugin_files_beside_cli.get()?.path;
    let message =
        format!("Pulumi cannot find {}, which should be in {directory}", request.executable_name());
    // A newer CLI may download the missing plugin itself, because Pulumi is gradually moving
    // language hosts out of the CLI archive.
    let may_download = *context.cli.known_version().unwrap_or(&CLI_VERSION_HISTORY.newest)
        > CLI_VERSION_HISTORY.newest
        || !context.plugin_ships_only_with_cli(request.kind, &request.name);
    let severity = if may_download { Severity::Warning } else { Severity::Error };
    let mut finding =
        (context.new_plugin_finding(plugin, Code::BundledPluginMissing, severity, message))
            .with_evidence_sentences(may_download.then_some(
                "This CLI version might download the plugin on demand, as recent Pulumi versions \
                 do.",
            ))
            .mergeable_by_plugin()
            .with_search_steps(context.plugin_search_steps(plugin));
    if !context.plugin_lookup_context.cli_behaviors.is_bundled_plugin(request.kind, &request.name) {
        finding = finding.with_fix_step(format!(
            "Add {directory} to PATH. This CLI version does not look for the plugin in the CLI's \
             own directory."
        ));
    }
    Some(
        finding
            .with_paths([directory])
            .with_evidence(SHIPS_WITH_CLI_NOTE)
            .with_fix_step(REINSTALL_CLI_ADVICE),
    )
}

fn check_bundled_plugin_in_log(
    context: &CheckContext,
    kind: Kind,
    name: &str,
    quote: &LogQuote,
) -> Option<Finding> {
    // `kind` may be wrong, because a download error from GitHub's API does not say what kind of
    // plugin was being fetched. Also try `name` as a language host, since those ship with the CLI.
    let kind = [kind, Kind::Language]
        .into_iter()
        .find(|&it| should_be_bundled_with_cli(context, it, name))?;
    let message = format!(
        "Pulumi cannot find pulumi-{kind}-{name}, which should be in the same directory as the CLI"
    );
    let finding = Finding::from_log(Code::BundledPluginMissing, quote, message)
        .with_plugin(name)
        .mergeable_by_plugin()
        .with_evidence(SHIPS_WITH_CLI_NOTE)
        .with_fix_step(REINSTALL_CLI_ADVICE)
        .with_fix_step("Add the CLI's directory itself to PATH, not just a symlink to `pulumi`.");
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn a_missing_language_host_is_an_error() {
        assert_eq!(
            Scenario::new().runtime("go").finding_summary(check),
            "error bundled-plugin-missing"
        );
    }

    #[test]
    fn a_language_host_newer_than_the_cli_is_not_reported() {
        assert_eq!(Scenario::new().runtime("bun").cli("3.200.0").finding_summary(check), "");
    }

    #[test]
    fn a_language_host_that_the_cli_may_download_is_not_an_error() {
        let summary =
            |runtime, cli| Scenario::new().runtime(runtime).cli(cli).finding_summary(check);
        assert_eq!(summary("java", "3.268.0"), "error bundled-plugin-missing");
        assert_eq!(summary("java", "3.269.0"), "");
        assert_eq!(summary("go", "3.999.0"), "warning bundled-plugin-missing");
    }
}
