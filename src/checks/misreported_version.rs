//! `plugin-misreports-version`: a cache entry's binary is not what the entry's name says.

use super::version_warning::{self, Suspects};
use super::{Case, Resolved};
use crate::base::{Code, Severity, Version};
use crate::facts::{Kind, Request};
use crate::lookup::Found;
use crate::report::{Finding, Fix};

const HARMLESS: &str = "A release that was built without its version does this. The right code runs, so the warning is harmless.";

pub fn check(case: &Case) -> Vec<Finding> {
    let predicted = case.winners().filter_map(|(plugin, winner)| predicted(case, plugin, winner));
    predicted
        .chain(version_warning::unexplained(case).iter().filter_map(|s| warned(case, s)))
        .collect()
}

fn predicted(case: &Case, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let (request, (_, named)) = (&plugin.request, winner.entry.as_ref()?);
    let reported = winner.binary.version.get()?.as_ref();
    if reported == Some(named) || !winner.starts_on(case.setup.platform) || request.is_from_git() {
        return None;
    }
    let real = reported.filter(|version| !version.is_placeholder());
    let is_older = real.zip(request.version.as_ref()).is_some_and(|(found, wanted)| found < wanted);
    let severity = if is_older { Severity::Error } else { Severity::Warning };
    let message = message(&request.name, named, reported);
    let finding = case.about_winner(plugin, Code::PluginMisreportsVersion, severity, message);
    Some(
        finding
            .quoting(version_warning::observed(case, plugin, winner))
            .evidence(real.is_none().then_some(HARMLESS))
            .fixes(fixes(case, request, named, real.is_none())),
    )
}

fn warned(case: &Case, suspects: &Suspects) -> Option<Finding> {
    let (warning, wanted) = (suspects.warning, suspects.warning.wanted()?);
    let message = message(suspects.plugin, &wanted, warning.found().as_ref());
    let finding = Finding::seen(Code::PluginMisreportsVersion, warning, message)
        .confidence(suspects.misreported?)
        .wanted(Some(&wanted))
        .found(warning.field("found").or(Some("")))
        .evidence(suspects.is_placeholder.then_some(HARMLESS))
        .fixes(fixes(
            case,
            &Request::direct(Kind::Resource, suspects.plugin, None),
            &wanted,
            suspects.is_placeholder,
        ))
        .ask(suspects.question(case));
    Some(Finding {
        severity: if suspects.is_placeholder { Severity::Warning } else { Severity::Error },
        ..finding
    })
}

fn message(name: &str, named: &Version, reported: Option<&Version>) -> String {
    match reported {
        Some(reported) => format!("The binary cached as {name} {named} reports {reported}"),
        None => format!("The binary cached as {name} {named} reports no version"),
    }
}

fn fixes(case: &Case, request: &Request, named: &Version, is_placeholder: bool) -> [Fix; 2] {
    let reinstall = case.reinstall(request, Some(named.clone()));
    if is_placeholder {
        [
            Fix::say("Move to a release that reports its version, or leave it."),
            Fix {
                text: "If you built or copied the binary yourself, install the release.".into(),
                ..reinstall
            },
        ]
    } else {
        [
            reinstall,
            Fix::say(
                "If that changes nothing, the release or your mirror is mislabelled: use another.",
            ),
        ]
    }
}
