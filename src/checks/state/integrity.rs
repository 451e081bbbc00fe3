//! `state-integrity`: Pulumi refuses the state for another reason than a missing provider.

use std::collections::BTreeMap;

use crate::advice::{Command, StackAction, Step};
use crate::base::{Code, Severity};
use crate::checks::CheckContext;
use crate::checks::shared::remedies;
use crate::facts::log::Integrity;
use crate::facts::{Fault, FaultKind, StackId};
use crate::finding::Finding;
use crate::knowledge::CliRule;

/// How many missing targets are spelt out.
const MAX_EVIDENCE: usize = 5;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.each_stack() {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        stack.faults.iter().for_each(|fault| by_kind.entry(fault.kind).or_default().push(fault));
        findings.extend(by_kind.iter().filter_map(|(kind, all)| stored(context, id, *kind, all)));
    }
    if let Some(line) = context.log.first::<Integrity>() {
        let message = "Pulumi refuses the state, whose entries do not fit together";
        let scan = "Give an export of it to `stackscan`, which lists every fault and not only the \
                    first.";
        match findings.first_mut() {
            Some(finding) => finding.add_quote(line.quote),
            None => findings.push(
                Finding::seen(Code::StateIntegrity, line.quote, message)
                    .steps(repair(context, None))
                    .fix(scan),
            ),
        }
    }
    findings
}

fn stored(
    context: &CheckContext,
    id: StackId,
    kind: FaultKind,
    faults: &[&Fault],
) -> Option<Finding> {
    if kind == FaultKind::LiveAfterDeleted && context.has(CliRule::AnyOrderOfTwins) {
        return None;
    }
    let (problem, edit) = problem_and_edit(kind)?;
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
    let steps = match repair(context, Some(id)) {
        Some(repair) if is_repairable => vec![repair],
        _ => remedies::edit_state(edit, Some(id)),
    };
    let message = format!("Pulumi {verb} {}: {problem}", context.name_of(id));
    let finding = Finding::new(Code::StateIntegrity, severity, message)
        .named_stack(id)
        .resources(faults.iter().flat_map(|fault| &fault.urn))
        .evidence(faults.iter().filter_map(target).take(MAX_EVIDENCE));
    Some(finding.steps(steps))
}

/// `None` for the fault that has a code of its own.
fn problem_and_edit(kind: FaultKind) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        FaultKind::UnknownProvider => return None,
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
    })
}

fn repair(context: &CheckContext, stack: Option<StackId>) -> Option<Step> {
    let text = "Let Pulumi reorder the entries and drop the references that lead nowhere.";
    let command = Command::OnStack(StackAction::RepairState, stack);
    context.has(CliRule::RepairsState).then(|| Step::run(text, command))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::checks::scenario::{Scenario, State};

    fn live_after_deleted_on(cli: &str) -> String {
        let state = State::using("acme", "2.4.0").named("a", &json!({"delete": true}));
        Scenario::new().stack(state.named("a", &json!({}))).cli(cli).summary(check)
    }

    #[test]
    fn an_old_cli_refuses_a_live_entry_after_its_twin() {
        assert_eq!(live_after_deleted_on("3.188.0"), "error state-integrity");
    }

    #[test]
    fn a_newer_cli_takes_twins_in_any_order() {
        assert_eq!(live_after_deleted_on("3.189.0"), "");
    }
}
