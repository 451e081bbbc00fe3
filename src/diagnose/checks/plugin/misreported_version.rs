//! `plugin-misreports-version`: a cache entry's binary is not what the entry's name says.

use crate::core::{Severity, Version};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::checks::shared::version_warning::{self, WeighedWarning};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::VersionWarning;
use crate::plugins::facts::{Kind, Request};
use crate::plugins::lookup::{Found, Resolved};

const HARMLESS: &str = "A release that was built without its version does this. The right code \
    runs, so the warning is harmless.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let warnings = version_warning::unexplained(context);
    (context.winners().filter_map(|(plugin, winner)| predicted(context, plugin, winner)))
        .chain(warnings.iter().filter_map(|weighed| warned(context, weighed)))
        .collect()
}

fn predicted(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let (request, (_, named)) = (&plugin.request, winner.entry.as_ref()?);
    let reported = winner.binary.version.get()?.as_ref();
    if reported == Some(named) || !winner.starts_on(context.setup.platform) || request.is_from_git()
    {
        return None;
    }
    let real = reported.filter(|version| !version.is_placeholder());
    let is_older = real.zip(request.version.as_ref()).is_some_and(|(found, wanted)| found < wanted);
    let severity = if is_older { Severity::Error } else { Severity::Warning };
    let message = message(&request.name, named, reported);
    let finding = (context.about_winner(plugin, Code::PluginMisreportsVersion, severity, message))
        .quoting(version_warning::predicted_by(context, plugin, winner))
        .evidence(real.is_none().then_some(HARMLESS))
        .steps(steps(request, named, real.is_none()));
    Some(finding)
}

fn warned(context: &CheckContext, weighed: &WeighedWarning) -> Option<Finding> {
    let VersionWarning { plugin, wanted, found } = weighed.warning.event;
    let message = message(plugin, wanted, found.as_ref());
    let request = Request::direct(Kind::Resource, plugin, None);
    let finding = Finding::seen(Code::PluginMisreportsVersion, weighed.warning.quote, message)
        .severity(if weighed.is_placeholder { Severity::Warning } else { Severity::Error })
        .confidence(weighed.misreported?)
        .plugin(&**plugin)
        .wanted(wanted)
        .reports(found.as_ref())
        .evidence(weighed.is_placeholder.then_some(HARMLESS))
        .steps(steps(&request, wanted, weighed.is_placeholder))
        .ask(weighed.question(context));
    Some(finding)
}

fn message(name: &str, named: &Version, reported: Option<&Version>) -> String {
    match reported {
        Some(reported) => format!("The binary cached as {name} {named} reports {reported}"),
        None => format!("The binary cached as {name} {named} reports no version"),
    }
}

fn steps(request: &Request, named: &Version, is_placeholder: bool) -> [Step; 2] {
    let reinstall = remedies::reinstall(request, Some(named.clone()));
    if is_placeholder {
        let text = "If you built or copied the binary yourself, install the release.".into();
        [
            Step::say("Move to a release that reports its version, or leave it."),
            Step { text, ..reinstall },
        ]
    } else {
        let text =
            "If that changes nothing, the release or your mirror is mislabelled: use another.";
        [reinstall, Step::say(text)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, reporting};

    fn when_it_reports(version: &str) -> String {
        Scenario::using("2.4.0").cached("2.4.0", reporting(version)).summary(check)
    }

    #[test]
    fn an_older_binary_is_an_error_and_a_placeholder_a_warning() {
        assert_eq!(when_it_reports("2.1.0"), "error plugin-misreports-version");
        assert_eq!(when_it_reports("0.0.1"), "warning plugin-misreports-version");
    }

    #[test]
    fn the_named_version_is_fine() {
        assert_eq!(when_it_reports("2.4.0"), "");
    }
}
