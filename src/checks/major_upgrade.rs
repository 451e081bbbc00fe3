//! `major-upgrade`, and the removals and renames that are known without a schema.

use super::Case;
use super::case::version_or_hint;
use crate::base::{Code, Severity, Version};
use crate::facts::{Certainty, Stack};
use crate::knowledge::majors::{Change, MAJORS, Major};
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        let moves = case.moves(stack);
        for package in case.targets.iter().map(|target| &*target.name) {
            let oldest = stack.providers_of(package).filter_map(version_or_hint).min();
            let Some((from, to)) = oldest.zip(case.target_of(stack, package)) else { continue };
            let crossed: Vec<_> = MAJORS
                .iter()
                .filter(|major| major.package == package && major.is_crossed(&from, to))
                .collect();
            let changes = crossed.iter().flat_map(|major| {
                major.changes.iter().filter_map(|change| changed(stack, major, change))
            });
            let changes: Vec<_> = changes.map(|finding| finding.wanted(Some(to))).collect();
            // A stack that has the target already hears of the move only if some resource is hit.
            let is_moving = moves.iter().any(|(provider, ..)| provider.package == package);
            if from.major() < to.major() && (is_moving || !changes.is_empty()) {
                let clis = crossed.iter().filter_map(|major| needs_cli(case, major));
                let all = [overview(case, package, &from, to, &crossed)]
                    .into_iter()
                    .chain(changes)
                    .chain(clis);
                findings.extend(all.map(|finding| finding.plugin(package).stacks([name])));
            }
        }
    }
    findings
}

fn overview(
    case: &Case,
    package: &str,
    from: &Version,
    to: &Version,
    crossed: &[&Major],
) -> Finding {
    let message = format!("{package} moves from major version {} to {}", from.major(), to.major());
    let mut finding = Finding::new(Code::MajorUpgrade, Severity::Warning, message)
        .wanted(Some(to))
        .found(Some(from));
    if to.major() - from.major() > 1 {
        finding = finding
            .fix(format!("Move {package} one major version at a time, with an update after each."));
    }
    let steps = crossed.iter().flat_map(|major| &major.before).map(Fix::say);
    finding.closing_steps = crossed.iter().flat_map(|major| major.during.clone()).collect();
    let closing: Vec<_> = finding.closing_steps.iter().map(Fix::say).collect();
    finding = finding
        .fixes(steps)
        .fix(format!(
            "Read {package}'s migration guide, and run `pulumi preview` before the update."
        ))
        .fixes(closing);
    if !case.schemas.contains(package) {
        let command = case.shell().redirect(
            &["pulumi", "package", "get-schema", &format!("{package}@{to}")],
            "schema.json",
        );
        finding = finding.run(format!("To check every stored input, get the schema and add `--schema {package}=schema.json`."), command);
    }
    Finding { reference: crossed.last().map(|major| major.source.clone()), ..finding }
}

fn needs_cli(case: &Case, major: &Major) -> Option<Finding> {
    let (cli, needed) =
        case.cli.known().zip(major.needs_cli.as_ref()).filter(|(cli, needed)| cli < needed)?;
    let message = format!(
        "The first update with {} {} needs Pulumi {needed}, not {cli}",
        major.package, major.to
    );
    let finding = Finding::new(Code::CliTooOld, Severity::Warning, message)
        .wanted(Some(needed))
        .found(Some(cli));
    Some(finding.fixes([case.upgrade_cli(Some(needed))]).reference(&major.source))
}

fn changed(stack: &Stack, major: &Major, change: &Change) -> Option<Finding> {
    let is_before = |index: usize| {
        let provider =
            stack.providers.get(index).filter(|provider| provider.package == major.package);
        provider.and_then(version_or_hint).is_none_or(|version| version.major() < major.to)
    };
    let answers = stack.answers.get(&change.id)?.iter();
    let answers: Vec<_> = answers
        .filter(|answer| {
            answer.certainty == Certainty::Yes && answer.provider.is_none_or(is_before)
        })
        .collect();
    let only_type = change
        .state
        .types
        .first()
        .filter(|only| change.code == Code::InputIncompatible && !only.contains('*'));
    let says = only_type.map_or(change.says.clone(), |token| format!("{} in {token}", change.says));
    let (severity, fix) = match change.code {
        Code::ResourceTypeRemoved => (
            Severity::Error,
            format!(
                "Before the move, replace those resources or take them out of the state: {says}."
            ),
        ),
        _ => (Severity::Warning, format!("Edit the program: {says}.")),
    };
    let message = format!("With {} {}, {says}", major.package, major.to);
    let finding = Finding::new(change.code, change.severity.unwrap_or(severity), message)
        .fix(fix)
        .reference(&major.source);
    (!answers.is_empty()).then(|| finding.resources(answers.iter().map(|answer| &answer.urn)))
}
