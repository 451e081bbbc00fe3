//! Messages that a CLI gives when it is too old.

use super::{needs, this_cli};
use crate::base::{Confidence, Range, Severity, Version};
use crate::checks::{Case, unknown_flag};
use crate::facts::{Kind, Sign, Symptom};
use crate::knowledge::Rule;
use crate::knowledge::cli::CLI;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings: Vec<_> =
        case.paste.all(Sign::NeedsCli).map(|symptom| stated(case, symptom)).collect();
    let dead_host = unknown_flag::dead_host(case);
    for suspects in unknown_flag::weigh(case) {
        let Some(confidence) = suspects.old_cli else { continue };
        let flag = suspects.flag;
        let cli = if confidence == Confidence::Possible {
            "The CLI that ran".into()
        } else {
            this_cli(case)
        };
        let finding = needs(case, Severity::Error, suspects.needed, format!("{cli} does not know the runtime option `{flag}`"))
            .confidence(confidence)
            .quoting([suspects.symptom].into_iter().chain(dead_host))
            .because("It passes each option to the language host as a flag, and the host exits. No file is damaged.")
            .evidence(suspects.needed.is_none().then_some("No release knows that option, so check its spelling and letter case."))
            .fix(format!("Or take `{flag}` out of `runtime.options` in Pulumi.yaml."));
        findings.push(finding.ask(suspects.question()));
    }
    findings.extend(
        case.paste.all(Sign::RuntimeOption).filter_map(|option| pasted_option(case, option)),
    );
    findings
        .extend(case.paste.all(Sign::NotFound).filter_map(|symptom| new_runtime(case, symptom)));
    let as_flags = case.cli.known().is_none() || case.has(Rule::OptionsAreFlags);
    if let Some(host) = dead_host
        .filter(|_| findings.is_empty() && as_flags && !unknown_flag::explains_a_dead_host(case))
    {
        let message = format!(
            "{} may not know an option under `runtime.options` in Pulumi.yaml",
            this_cli(case)
        );
        let finding = needs(case, Severity::Error, None, message)
            .confidence(Confidence::Possible)
            .quoting([host]);
        let has_no_options = case.project.is_some_and(|project| project.options.is_empty());
        findings
            .extend((!has_no_options).then(|| finding.ask(Some(unknown_flag::WHAT_CAME_BEFORE))));
    }
    findings
}

fn stated(case: &Case, symptom: &Symptom) -> Finding {
    let features = symptom.field("features").unwrap_or_default().split([',', ' ']);
    let by_feature = features.filter_map(|name| CLI.state.features.get(name)).max().cloned();
    let by_key = symptom
        .field("key")
        .and_then(|key| CLI.project.entries.iter().find(|entry| entry.key.ends_with(key)));
    let by_range = || Range::parse(symptom.field("range")?)?.next_allowed(&symptom.found()?);
    let needed = symptom
        .wanted()
        .or(by_feature)
        .or(by_key.map(|entry| entry.from.clone()))
        .or_else(by_range);
    let finding = needs(
        case,
        Severity::Error,
        needed.as_ref(),
        format!("{} is too old for {}", this_cli(case), symptom.means()),
    );
    finding.found(symptom.found().as_ref().or(case.cli.known())).quoting([symptom])
}

/// An option in a pasted Pulumi.yaml.
fn pasted_option(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let (option, value) = (symptom.field("option")?, symptom.field("value")?);
    let needed = [format!("{option}={value}"), option.into()]
        .into_iter()
        .find_map(|key| CLI.runtimes.values().find_map(|runtime| runtime.options.get(&key)))?;
    let dead_host = unknown_flag::dead_host(case);
    let confidence = match case.cli.known() {
        Some(cli) if cli < needed => Confidence::Certain,
        None if dead_host.is_some() && !case.paste.has(Sign::UnknownFlag) => Confidence::Likely,
        _ => return None,
    };
    let message =
        format!("{} does not know the runtime option `{option}: {value}`", this_cli(case));
    Some(
        needs(case, Severity::Error, Some(needed), message)
            .confidence(confidence)
            .quoting([symptom].into_iter().chain(dead_host)),
    )
}

fn new_runtime(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let name = symptom.plugin().filter(|_| symptom.kind() == Kind::Language)?;
    let needed: &Version = CLI.runtimes.get(name)?.from.as_ref()?;
    let confidence = match case.cli.known() {
        Some(cli) => (cli < needed).then_some(Confidence::Certain)?,
        None => Confidence::Possible,
    };
    let finding = needs(
        case,
        Severity::Error,
        Some(needed),
        format!("{} predates the runtime `{name}`", this_cli(case)),
    );
    let question = case.cli.known().is_none().then_some("What does `pulumi version` print?");
    Some(finding.confidence(confidence).quoting([symptom]).ask(question))
}
