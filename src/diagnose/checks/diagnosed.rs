//! Messages that say what is wrong, whose causes are in the knowledge.

use std::cmp::Reverse;

use crate::core::{Confidence, Severity};
use crate::diagnose::advice::{Command, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::finding::{Finding, Role};
use crate::logs::facts::{Diagnosed, Seen};
use crate::logs::knowledge::causes::{Action, Advice, CAUSES, Cause, CausePlugin};
use crate::plugins::facts::Request;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    if !log.has::<Diagnosed>() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for cause in CAUSES.causes.iter().filter(|cause| holds(cause, context)) {
        let lines = log.all::<Diagnosed>().filter(|seen| seen.signature == cause.id);
        findings.extend(lines.map(|seen| finding(context, cause, seen)));
    }
    // Of the causes that share a code, the surest speaks, and then the one that is listed first.
    findings.sort_by_key(|it| (it.role == Role::LastResort, Reverse(it.confidence)));
    findings
}

fn holds(cause: &Cause, context: &CheckContext) -> bool {
    let log = context.log;
    let fits_cli =
        cause.cli_has.is_none_or(|rule| context.cli.known().is_some() && context.has(rule));
    let has_any = |ids: &String| ids.split('|').any(|id| log.has_matched(id));
    fits_cli && cause.with.iter().all(has_any) && !cause.unless.iter().any(has_any)
}

fn finding(context: &CheckContext, cause: &'static Cause, seen: Seen<Diagnosed>) -> Finding {
    let plugin = seen.event.plugin.as_deref().or(match &cause.plugin {
        Some(CausePlugin::Failing) => context.log.failing_plugin(seen.quote),
        Some(CausePlugin::Named(name)) => Some(name),
        None => None,
    });
    let fields = [
        ("{file}", seen.file.as_deref()),
        ("{object}", seen.object.as_deref()),
        ("{plugin}", plugin.or(Some("the provider"))),
    ];
    let fill = |template: &str| {
        let known = fields.iter().filter_map(|(name, value)| Some((name, (*value)?)));
        known.fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    };
    let request = plugin.map(|name| Request::direct(cause.kind, name, None));
    let steps = cause.fix.iter().flat_map(|advice| match advice {
        Advice::Say(text) => vec![Step::say(fill(text))],
        Advice::Run(action, text) => steps(context, *action, fill(text), request.as_ref()),
    });
    let finding = Finding::seen(cause.code, seen.quote, fill(&cause.message))
        .severity(cause.severity.unwrap_or(Severity::Error))
        .confidence(cause.confidence)
        .role(if cause.last_resort { Role::LastResort } else { Role::Diagnosed })
        .cause(&seen.object)
        .plugin(plugin)
        .steps(steps)
        .ask(cause.ask.as_deref().filter(|_| cause.confidence != Confidence::Certain).map(fill))
        .reference(&*cause.source);
    Finding { outranks: &cause.outranks, ..finding }
}

fn steps(
    context: &CheckContext,
    action: Action,
    text: String,
    request: Option<&Request>,
) -> Vec<Step> {
    let command = match action {
        Action::Alternative => return vec![Step::alternative(text)],
        Action::Edit => return remedies::edit_state(&text),
        Action::Repair => return remedies::repair(text, Vec::new()),
        Action::Reconfigure => return vec![Step::say(text), remedies::reconfigure(context)],
        Action::Install => match request {
            Some(request) => Command::install(request),
            None => return vec![Step::say(text)],
        },
        Action::Copy => Command::OnStack(StackAction::Copy),
        Action::Preview => Command::OnStack(StackAction::Preview),
        Action::Refresh => Command::OnStack(StackAction::Refresh),
        Action::Scan => Command::OnStack(StackAction::Scan),
        Action::InstallPackages => Command::InstallPackages,
        Action::ListCoreSdks => Command::ListCoreSdks,
        Action::UpgradeCoreSdk => Command::UpgradeCoreSdk(None),
        Action::UpgradeBackend => return vec![remedies::convert_backend(context, &text)],
        Action::ScanKustomization => {
            let text = format!(
                "{text} This names the object and the line; run it in the directory that you build, \
                 with the flags that you build with."
            );
            return vec![Step::run(text, Command::ScanKustomization)];
        }
    };
    vec![Step::run(text, command)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::logs::knowledge::{pattern, phrase};
    use crate::logs::read::of_sample;

    #[test]
    fn a_capture_fills_the_message() {
        let log = Scenario::of_log("parsing plugin options for 'acme': no folder at path 'x'");
        assert!(log.only(check).message.starts_with("The project takes acme from"));
    }

    #[test]
    fn every_example_gives_its_cause_with_safe_advice_even_when_wrapped() {
        let mut wrong = Vec::new();
        for cause in &CAUSES.causes {
            for example in &cause.examples {
                let pieces = example.lines().flat_map(|line| line.as_bytes().chunks(37));
                let wrapped = pieces.map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n");
                let scenario = Scenario::of_log(example);
                scenario.audit(check);
                let found = scenario.analysed();
                let is_there = match cause.confidence {
                    Confidence::Possible => found.contains(cause.code.name()),
                    _ => found.split(", ").next().is_some_and(|it| it.ends_with(cause.code.name())),
                };
                if !is_there || example.is_ascii() && !of_sample(&wrapped).has_matched(&cause.id) {
                    wrong.push((&cause.id, example, found));
                }
            }
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn every_phrase_finds_its_own_words_and_every_pattern_an_example() {
        let of_causes = CAUSES.causes.iter().map(|it| (&it.id, &it.phrases));
        for (id, phrases) in of_causes.chain(CAUSES.clues.iter().map(|it| (&it.id, &it.phrases))) {
            for text in phrases {
                assert!(phrase::anchor(text).len() >= 4 && !text.ends_with('}'), "{text}");
                let filled = text.replace("...", "x").replace("{plugin}", "acme");
                assert!(of_sample(format!("a {filled} z")).has_matched(id), "{text}");
            }
        }
        for cause in &CAUSES.causes {
            for source in &cause.patterns {
                let regex =
                    crate::logs::knowledge::wrapping::compile(&pattern::parse(source).unwrap())
                        .unwrap();
                assert!(cause.examples.iter().any(|it| regex.is_match(it.as_bytes())), "{source}");
            }
        }
    }
}
