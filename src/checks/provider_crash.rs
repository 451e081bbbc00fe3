//! `provider-crash`: a provider panics. This goes by the shape of the failure, so it needs no
//! record of the package.

use super::Case;
use crate::base::{Code, Confidence, text};
use crate::facts::{Kind, Sign, Symptom, urn};
use crate::report::Finding;

/// Repositories whose names look like a provider's, and whose frames appear in many.
const FRAMEWORKS: [&str; 4] = ["terraform-bridge", "go-provider", "kubernetes-operator", "pulumi"];

pub fn crashed(case: &Case, name: &str) -> bool {
    culprit(case).is_some_and(|(culprit, _)| culprit == Some(name)) && case.paste.has(Sign::Panic)
}

/// The provider that died, if the paste names it, and the line that shows a provider did.
fn culprit<'a>(case: &Case<'a>) -> Option<(Option<&'a str>, &'a Symptom)> {
    let paste = case.paste;
    let panic = paste.first(Sign::Panic);
    let of_provider = |sign| paste.all(sign).find(|symptom| symptom.kind() == Kind::Resource);
    let named = |symptom: &'a Symptom| (symptom.plugin(), symptom);
    let lost = paste
        .first(Sign::ConnectionLost)
        .map(|lost| (lost.plugin().or(lost.field("type").map(urn::package_of)), lost));
    let Some(panic) = panic else { return of_provider(Sign::DiedLater).map(named).or(lost) };
    // These traces are the CLI's or a language host's.
    let is_other = paste.has(Sign::HostCall) || paste.has(Sign::TargetAcrossChange);
    let frame = paste.all(Sign::ProviderFrame).find(|frame| {
        frame.position > panic.position
            && frame.plugin().is_some_and(|name| !FRAMEWORKS.contains(&name))
    });
    let by_trace = frame.map(named).filter(|_| !is_other);
    let at_start = paste.all(Sign::Panic).find(|panic| panic.field("at").is_some());
    let by_call = paste.first(Sign::ProviderCall).or(at_start).map(|call| (None, call));
    by_trace
        .or(of_provider(Sign::DiedLater).map(named))
        .or(of_provider(Sign::DiedAtStart).map(named))
        .or(lost.filter(|_| !is_other))
        .or(by_call)
}

pub fn check(case: &Case) -> Vec<Finding> {
    let Some((name, proof)) = culprit(case) else { return Vec::new() };
    let paste = case.paste;
    let panic = paste.first(Sign::Panic);
    let stored = || {
        case.stacks
            .iter()
            .flat_map(|stack| &stack.providers)
            .filter(|p| p.plugin.as_deref() == name)
            .filter_map(|p| p.plugin_version.clone())
            .max()
    };
    let version = name.and_then(|name| paste.versions_of(name).into_iter().next()).or_else(stored);
    let lost = paste
        .all(Sign::ConnectionLost)
        .find(|lost| lost.field("type").map(urn::package_of) == name);
    let subject = name.map_or("A provider".into(), |name| text::versioned(name, version.as_ref()));
    let call = paste
        .first(Sign::ProviderCall)
        .and_then(|call| call.field("method"))
        .map(|method| format!(" in {method}"));
    let on = lost.and_then(|lost| lost.field("type")).map(|token| format!(" on {token}"));
    let verb = if panic.is_some() { "crashes" } else { "stops" };
    let message = format!("{subject} {verb}{}{}", call.unwrap_or_default(), on.unwrap_or_default());
    let question = match (panic, &version) {
        (None, _) => Some(
            "Is there a `panic:` under pulumi:pulumi:Stack in the same output, or did the machine run out of memory?",
        ),
        (_, None) => Some(
            "Which provider versions does `pulumi about` list? Those in the trace are Go libraries'.",
        ),
        _ => None,
    };
    let finding = Finding::seen(Code::ProviderCrash, panic.unwrap_or(proof), message)
        .plugin(name)
        .found(version)
        .confidence(if panic.is_some() { Confidence::Certain } else { Confidence::Possible })
        .quoting([proof].into_iter().chain(lost))
        .fix("Move to the provider's newest release, or back to the last one that worked.")
        .fix("If the newest does it too, report the whole trace to the provider's maintainers.")
        .ask(question);
    vec![finding]
}
