//! `plugin-missing`: a plugin is not installed.

use super::{Case, Resolved, download, known_bad};
use crate::base::{Code, Confidence, Severity};
use crate::facts::{Kind, Request, Sign, Symptom};
use crate::knowledge::Rule;
use crate::knowledge::cli::CLI;
use crate::lookup;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let predicted = case
        .plugins
        .iter()
        .filter(|plugin| plugin.lookup.is_missing)
        .filter_map(|p| predicted(case, p));
    let failures = case.paste.all(Sign::NotFound).chain(case.paste.all(Sign::InstallFailed));
    predicted.chain(failures.filter_map(|symptom| seen(case, symptom))).collect()
}

fn predicted(case: &Case, plugin: &Resolved) -> Option<Finding> {
    let request = &plugin.request;
    let hidden = lookup::hidden_entry(request, case.setup);
    let runtime = CLI.runtimes.get(&request.name).filter(|_| request.kind == Kind::Language);
    let has_own_code = CLI.ships(request.kind, &request.name)
        || runtime
            .and_then(|runtime| runtime.from.as_ref())
            .is_some_and(|from| case.cli.version < *from)
        || hidden.is_some_and(|entry| entry.linked)
        || known_bad::is_withdrawn(case, request)
        || download::lacks_build(case, request).is_some()
        || download::has_failed(case, &request.name);
    if has_own_code {
        return None;
    }
    let downloads_off = case.setup.machine.has(|settings| settings.downloads_off)
        && case.has(Rule::CanDisableDownloads);
    let (severity, outcome) = if downloads_off {
        (
            Severity::Error,
            "and PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION stops Pulumi from downloading it",
        )
    } else if request.kind == Kind::Language && runtime.is_none() {
        (Severity::Error, "and Pulumi does not download that language host")
    } else {
        (Severity::Note, "so Pulumi will download it")
    };
    let finding = case.about(
        plugin,
        Code::PluginMissing,
        severity,
        format!("{request} is not installed, {outcome}"),
    );
    let unfinished =
        hidden.map(|entry| format!("{} is there, but its install did not finish.", entry.name));
    Some(finding.cause(request).evidence(unfinished).fixes([case.install(
        "Install it now.",
        request,
        None,
    )]))
}

fn seen(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let name = symptom.plugin()?;
    if CLI.ships(symptom.kind(), name) || download::has_failed(case, name) {
        return None;
    }
    let request = Request::direct(symptom.kind(), name, symptom.wanted().or(symptom.found()));
    if known_bad::is_withdrawn(case, &request) || download::lacks_build(case, &request).is_some() {
        return None;
    }
    let (message, fix) = match request.version {
        Some(_) => (
            format!("{request} is not installed, and Pulumi did not get it"),
            "Install it; only that exact version counts.",
        ),
        None => (
            format!("Pulumi finds no version of {name} that it can use"),
            "Install it, at the state's version if that pins one.",
        ),
    };
    let is_unexplained = symptom.sign == Sign::InstallFailed;
    let finding = Finding::seen(Code::PluginMissing, symptom, message)
        .confidence(if is_unexplained { Confidence::Likely } else { Confidence::Certain })
        .wanted(request.version.as_ref())
        .cause(&request)
        .evidence(download::pinned_in_state(case, name, request.version.as_ref()))
        .fixes([case.install(fix, &request, None)])
        .ask(is_unexplained.then_some(
            "What does that command print? The reason for the failed download is not in the text.",
        ));
    Some(finding)
}
