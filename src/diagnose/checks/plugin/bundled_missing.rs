//! `bundled-plugin-missing`: a language host or dynamic provider is not beside the CLI.

use crate::core::Severity;
use crate::core::knowledge::cli::CLI;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies::REINSTALL_CLI;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{HttpError, InstallFailed, NotFound, Quote};
use crate::plugins::facts::Kind;
use crate::plugins::lookup::Resolved;

const WRONG_HINT: &str = "It comes in the CLI's own archive. Pulumi may suggest installing it as \
    a plugin, which cannot work.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    let failures = (log.all::<NotFound>().map(|it| (it.kind, &it.event.plugin, it.quote)))
        .chain(log.all::<InstallFailed>().map(|it| (it.kind, &it.event.plugin, it.quote)))
        .chain(log.all::<HttpError>().map(|it| (it.kind, &it.event.plugin, it.quote)));
    (context.plugins.iter().filter_map(|plugin| predicted(context, plugin)))
        .chain(failures.filter_map(|(kind, name, quote)| seen(context, kind, name, quote)))
        .collect()
}

/// A runtime that is newer than the CLI is missing for that reason.
fn should_be_there(context: &CheckContext, kind: Kind, name: &str) -> bool {
    let ships = context.setup.rules.ships(kind, name)
        || context.cli.known().is_none() && CLI.ships(kind, name);
    ships && !CLI.predates(&context.cli.version, kind, name)
}

fn predicted(context: &CheckContext, plugin: &Resolved) -> Option<Finding> {
    let Resolved { request, lookup } = plugin;
    if !lookup.is_missing || !should_be_there(context, request.kind, &request.name) {
        return None;
    }
    let directory = &context.machine.beside_cli.get()?.path;
    let message =
        format!("Pulumi cannot find {}, which belongs in {directory}", request.file_name());
    // Pulumi is moving its language hosts out of the archive, one after another.
    let may_download = *context.cli.known().unwrap_or(&CLI.newest) > CLI.newest
        || !context.setup.rules.ships(request.kind, &request.name);
    let severity = if may_download { Severity::Warning } else { Severity::Error };
    let mut finding = (context.about(plugin, Code::BundledPluginMissing, severity, message))
        .evidence(
            may_download
                .then_some("This CLI may download it when it is needed, as new releases do."),
        )
        .once_per_plugin()
        .search(context.search(plugin));
    if !context.setup.rules.is_bundled(request.kind, &request.name) {
        finding = finding.fix(format!(
            "Put {directory} on PATH: this CLI does not look beside itself for that plugin."
        ));
    }
    Some(finding.paths([directory]).because(WRONG_HINT).fix(REINSTALL_CLI))
}

fn seen(context: &CheckContext, kind: Kind, name: &str, quote: &Quote) -> Option<Finding> {
    // A download names no kind when it fails at GitHub's API.
    let kind = [kind, Kind::Language].into_iter().find(|&it| should_be_there(context, it, name))?;
    let message = format!("Pulumi cannot find pulumi-{kind}-{name}, which belongs beside the CLI");
    let finding = Finding::seen(Code::BundledPluginMissing, quote, message)
        .plugin(name)
        .once_per_plugin()
        .because(WRONG_HINT)
        .fix(REINSTALL_CLI)
        .fix("Put that directory itself on PATH, not a link to `pulumi` alone.");
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn a_host_that_is_nowhere_is_missing() {
        assert_eq!(Scenario::new().runtime("go").summary(check), "error bundled-plugin-missing");
    }

    #[test]
    fn a_host_that_is_newer_than_the_cli_is_not() {
        assert_eq!(Scenario::new().runtime("bun").cli("3.200.0").summary(check), "");
    }

    #[test]
    fn a_host_that_the_cli_downloads_or_may_download_is_no_error() {
        let summary = |runtime, cli| Scenario::new().runtime(runtime).cli(cli).summary(check);
        assert_eq!(summary("java", "3.268.0"), "error bundled-plugin-missing");
        assert_eq!(summary("java", "3.269.0"), "");
        assert_eq!(summary("go", "3.999.0"), "warning bundled-plugin-missing");
    }
}
