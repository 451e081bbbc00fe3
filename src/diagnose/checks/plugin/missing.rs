//! `plugin-missing`: a plugin is not installed.

use crate::core::knowledge::cli::CLI;
use crate::core::knowledge::{CliRule, catalogue};
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{InstallFailed, NotFound, Quote};
use crate::plugins::facts::{Kind, Request};
use crate::plugins::lookup::{self, Resolved};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let not_found = context.log.all::<NotFound>().filter_map(|it| {
        let version = it.wanted.clone().or(it.found.clone());
        let finding = seen(context, &Request::direct(it.kind, &it.plugin, version), it.quote)?;
        // Of a name that is not known to be published, it may be the name that is wrong.
        let is_sure = it.kind != Kind::Resource || catalogue::has_package(&it.plugin);
        Some(finding.confidence(if is_sure { Confidence::Certain } else { Confidence::Likely }))
    });
    let not_installed = context.log.all::<InstallFailed>().filter_map(|it| {
        let request = Request::direct(it.kind, &it.plugin, it.wanted.clone());
        let question =
            "What does that command print? The reason for the failed download is not in the text.";
        Some(seen(context, &request, it.quote)?.confidence(Confidence::Likely).ask(Some(question)))
    });
    let predicted = context.plugins.iter().filter_map(|plugin| predicted(context, plugin));
    predicted.chain(not_found).chain(not_installed).collect()
}

fn predicted(context: &CheckContext, plugin: &Resolved) -> Option<Finding> {
    let request = &plugin.request;
    let Request { kind, name, .. } = request;
    // No install can bring a plugin that comes with the CLI, or with a newer one.
    let comes_with_cli =
        context.setup.rules.ships(*kind, name) || CLI.predates(&context.cli.version, *kind, name);
    if !plugin.lookup.is_missing || comes_with_cli {
        return None;
    }
    let downloads_off = context.machine.has(|settings| settings.downloads_off)
        && context.has(CliRule::CanDisableDownloads);
    let (severity, outcome) = if downloads_off {
        (
            Severity::Error,
            "and PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION stops Pulumi from downloading it",
        )
    } else if *kind == Kind::Language && !CLI.runtimes.contains_key(name) {
        (Severity::Error, "and Pulumi does not download that language host")
    } else if *kind == Kind::Resource
        && request.download_url.is_none()
        && !context.setup.rules.finds_publisher_of(name)
    {
        (
            Severity::Note,
            "and has no download URL, so Pulumi can fetch it only if it is Pulumi's own",
        )
    } else {
        (Severity::Note, "so Pulumi will download it")
    };
    let unfinished = lookup::hidden_entry(request, context.setup)
        .map(|entry| format!("{} is there, but its install did not finish.", entry.name));
    let message = format!("{request} is not installed, {outcome}");
    let finding = (context.about(plugin, Code::PluginMissing, severity, message))
        .cause(&request.version)
        .evidence(unfinished)
        .run("Install it now.", Command::install(request))
        .steps(remedies::or_install_from_file(request));
    Some(finding)
}

fn seen(context: &CheckContext, request: &Request, quote: &Quote) -> Option<Finding> {
    if context.setup.rules.ships(request.kind, &request.name) {
        return None;
    }
    let (message, fix) = match request.version {
        Some(_) => (
            format!("{request} is not installed, and Pulumi did not get it"),
            "Install it; only that exact version counts.",
        ),
        None => (
            format!("Pulumi finds no version of {request} that it can use"),
            "Install it, at the state's version if that pins one.",
        ),
    };
    let finding = Finding::seen(Code::PluginMissing, quote, message)
        .plugin(&*request.name)
        .wanted(request.version.as_ref())
        .cause(&request.version)
        .evidence(remedies::pinned_in_state(context, request))
        .run(fix, Command::install(request))
        .steps(remedies::or_install_from_file(request));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn it_is_a_note_until_downloads_are_off() {
        assert_eq!(Scenario::using("2.4.0").summary(check), "note plugin-missing");
        let offline = Scenario::using("2.4.0").environment(|it| it.downloads_off = true);
        assert_eq!(offline.summary(check), "error plugin-missing");
    }

    #[test]
    fn an_installed_plugin_is_fine_and_a_bundled_one_is_not_this_checks() {
        assert_eq!(Scenario::healthy().runtime("go").summary(check), "");
    }
}
