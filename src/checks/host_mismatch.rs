//! `language-host-mismatch`: the language host is from another release than the CLI.

use super::remedies::REINSTALL_CLI;
use super::{Case, CliBasis, Resolved, unknown_flag};
use crate::base::{Code, Confidence, Severity, Source};
use crate::facts::{Kind, Sign, Symptom};
use crate::knowledge::Rule;
use crate::knowledge::cli::CLI;
use crate::lookup::Found;
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings: Vec<_> =
        case.winners().filter_map(|(plugin, winner)| predicted(case, plugin, winner)).collect();
    for suspects in unknown_flag::weigh(case) {
        if let Some(confidence) = suspects.foreign_host {
            let why =
                format!("The CLI passes `-{}`, which its own host would know.", suspects.flag);
            let finding = seen(case, suspects.symptom, suspects.runtime).confidence(confidence);
            findings.push(finding.because(why).ask(suspects.question()));
        }
    }
    if let Some((call, panic)) = case.paste.first(Sign::HostCall).zip(case.paste.first(Sign::Panic))
    {
        let runtime = call.plugin().map(|name| if name == "node" { "nodejs" } else { name });
        let why = "A newer host panics there when an older CLI leaves out what it expects.";
        findings.push(
            seen(case, panic, runtime).quoting([call]).confidence(Confidence::Likely).because(why),
        );
    }
    findings
}

fn predicted(case: &Case, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let name = &plugin.request.name;
    CLI.runtimes
        .get(name)
        .filter(|runtime| runtime.own_release && plugin.request.kind == Kind::Language)?;
    let (host, cli) = (winner.version()?, case.cli.known()?);
    // Another CLI release would bring its own host, and a project's own host is meant to differ.
    let comes_with_cli = winner.is_bundled && case.cli.basis == CliBasis::Named;
    if host.release() == cli.release() || comes_with_cli || winner.source == Source::Project {
        return None;
    }
    let fails = case.has(Rule::OptionsAreFlags) && Rule::HostRefusesOldFlags.span().contains(host);
    let severity = if fails { Severity::Error } else { Severity::Warning };
    let message = format!("Pulumi {cli} will run the {name} host of {host}");
    let mut finding =
        case.about_winner(plugin, Code::LanguageHostMismatch, severity, message).cause("");
    finding.predicted = fails.then(|| "flag provided but not defined: -root".into());
    finding.search = plugin.search();
    let directory = case
        .setup
        .machine
        .beside_cli
        .get()
        .filter(|_| !winner.is_bundled)
        .map(|beside| &beside.path);
    let fixes = match directory {
        // The other host may belong to an installation that is still wanted.
        Some(directory) => put_first(case, &directory.to_string()),
        None => case.replace(plugin, winner),
    };
    Some(finding.wanted(Some(cli)).fixes(fixes))
}

fn put_first(case: &Case, directory: &str) -> Vec<Fix> {
    [Fix::say(format!("Put {directory} first on PATH, or uninstall the other Pulumi."))]
        .into_iter()
        .chain(case.pass_over_path(Rule::CanIgnorePathForBundled))
        .collect()
}

fn seen(case: &Case, symptom: &Symptom, runtime: Option<&str>) -> Finding {
    let on_path = case.paste.all(Sign::OnPath).find(|hit| hit.kind() == Kind::Language);
    let host = on_path.or(unknown_flag::dead_host(case));
    let message =
        format!("The {} host is from another release than the CLI", runtime.unwrap_or("language"));
    Finding::seen(Code::LanguageHostMismatch, symptom, message)
        .plugin(runtime)
        .cause("")
        .wanted(case.cli.known())
        .paths(host.and_then(Symptom::path))
        .quoting(host)
        .fixes(put_first(case, "the directory of the CLI that runs"))
        .fix(format!("If there is only one Pulumi, it is half upgraded. {REINSTALL_CLI}"))
}
