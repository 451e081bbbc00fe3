//! `state-integrity`: Pulumi refuses the state for another reason than a missing provider.

use std::collections::BTreeMap;

use super::Case;
use crate::base::{Code, Severity};
use crate::facts::{Fault, FaultKind, Sign, Stack};
use crate::knowledge::Rule;
use crate::report::{Finding, Fix};

/// How many missing targets are spelt out.
const MAX_EVIDENCE: usize = 5;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        stack.faults.iter().for_each(|fault| by_kind.entry(fault.kind).or_default().push(fault));
        findings.extend(
            by_kind
                .into_iter()
                .filter_map(|(kind, faults)| stored(case, name, stack, kind, &faults)),
        );
    }
    if let Some(symptom) = case.paste.first(Sign::Integrity) {
        match findings.first_mut() {
            Some(finding) => finding.quote(symptom),
            None => findings.push(
                Finding::seen(Code::StateIntegrity, symptom, "Pulumi refuses the state, whose entries do not fit together")
                    .fixes(repair(case, None))
                    .fix("Give an export of it to `stackscan`, which lists every fault and not only the first."),
            ),
        }
    }
    findings
}

fn stored(
    case: &Case,
    name: &str,
    stack: &Stack,
    kind: FaultKind,
    faults: &[&Fault],
) -> Option<Finding> {
    let (problem, edit) = match kind {
        FaultKind::UnknownProvider => return None,
        FaultKind::LiveAfterDeleted if case.has(Rule::AnyOrderOfTwins) => return None,
        FaultKind::LiveAfterDeleted => (
            "a live entry follows its replaced copy",
            "move the live entry ahead of the one marked `delete`",
        ),
        FaultKind::UnknownParent => {
            ("a parent is missing or comes too late", "restore the parent, or correct `parent`")
        }
        FaultKind::UnknownDependency => (
            "a dependency is missing or comes too late",
            "take the reference out, or move its target ahead",
        ),
        FaultKind::DuplicateUrn => {
            ("a URN is there twice", "remove the extra entry, or mark it `\"delete\": true`")
        }
        FaultKind::NoUrnOrType => {
            ("an entry has no `urn` or no `type`", "complete or remove that entry")
        }
        FaultKind::IdOnComponent => {
            ("an entry has an `id` but is not `custom`", "remove the `id`, or set `custom`")
        }
        FaultKind::BadProviderUrn => {
            ("a provider's URN does not name a provider type", "correct the URN")
        }
        FaultKind::BadProviderReference => (
            "a `provider` field is no provider reference",
            "write it as the provider's URN, `::` and its id",
        ),
        FaultKind::BadProviderInputs => (
            "a provider's `version` or `__internal` is malformed",
            "write the version as a plain string such as \"5.27.0\"",
        ),
        FaultKind::CustomWithoutId => {
            ("a custom resource has no `id`", "give it its id, or remove the entry")
        }
        FaultKind::WrongMagic => (
            "`manifest.magic` does not match `manifest.version`",
            "set `magic` to the SHA-256 of `version`, or empty both",
        ),
        FaultKind::UnversionedExport => ("the export has no `version`", "add `\"version\": 3`"),
        FaultKind::BadSnippet => {
            ("a snippet's `uuid` is empty or used twice", "give each snippet its own `uuid`")
        }
    };
    let (severity, verb) = match kind {
        FaultKind::CustomWithoutId => (Severity::Warning, "may stop on"),
        _ => (Severity::Error, "refuses"),
    };
    let target = |fault: &&Fault| {
        let place = if fault.target_comes_later {
            "comes later in the file"
        } else {
            "is not in the state"
        };
        fault.target.as_ref().map(|target| format!("{target} {place}."))
    };
    let is_repairable = matches!(kind, FaultKind::UnknownParent | FaultKind::UnknownDependency);
    let fixes = repair(case, Some(stack))
        .filter(|_| is_repairable)
        .map_or_else(|| case.edit_state(edit, Some(stack)).to_vec(), |fix| vec![fix]);
    let finding =
        Finding::new(Code::StateIntegrity, severity, format!("Pulumi {verb} {name}: {problem}"))
            .stacks([name])
            .resources(faults.iter().flat_map(|fault| &fault.urn))
            .evidence(faults.iter().filter_map(target).take(MAX_EVIDENCE));
    Some(finding.fixes(fixes))
}

fn repair(case: &Case, stack: Option<&Stack>) -> Option<Fix> {
    let text = "Let Pulumi reorder the entries and drop the references that lead nowhere.";
    case.has(Rule::RepairsState).then(|| Fix::run(text, case.pulumi(&["state", "repair"], stack)))
}
