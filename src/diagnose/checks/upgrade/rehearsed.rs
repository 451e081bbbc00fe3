//! Creates findings from the results of `--rehearse`, which tests a new provider version against
//! the resources in the state. If the provider version in the state has the same problem, the
//! finding is only a note, because the upgrade is not the cause.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::urn::{PROVIDER_TYPE_PREFIX, Urn};
use crate::core::{Confidence, Severity, VersionRange, text};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{cli_too_old, components};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Finding, FindingRole};
use crate::upgrade::facts::{
    BaselineComparison, InconclusiveReason, ProviderRehearsal, ReportedChange, ResponseKind,
    SkipReason,
};

const MAX_QUOTED_PROVIDER_MESSAGES: usize = 3;

/// A problem that `--rehearse` found. Resources with the same problem share one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct RehearsalProblem<'a> {
    kind: ResponseKind,
    type_token: &'a str,
    properties: Vec<&'a str>,
    result_with_pinned_version: BaselineComparison,
    uncertainty: Option<InconclusiveReason>,
    /// Whether the resource uses `ignoreChanges`.
    ///
    /// A rehearsal passes the inputs from the state to the provider's `Check` method, whereas a
    /// real update passes the program's inputs. Ignored inputs come from the state in both cases,
    /// so a crash or rejection in `Check` may then occur in a real update too.
    uses_ignore_changes: bool,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.stacks_with_ids() {
        let mut program_findings = Vec::new();
        let mut provider_findings = Vec::new();
        for rehearsal in &stack.upgrade_rehearsals {
            provider_findings.extend(check_cli_supports_rehearsed_plugin(context, rehearsal));
            for (problem, changes) in group_changes_by_problem(rehearsal) {
                let finding = finding_for_rehearsal_problem(rehearsal, &problem, &changes);
                let needs_program_edit =
                    matches!(problem.kind, ResponseKind::Rejects | ResponseKind::UnknownType);
                if needs_program_edit { &mut program_findings } else { &mut provider_findings }
                    .push(finding);
            }
        }
        provider_findings.extend(components::split_findings_by_component(stack, program_findings));
        findings.extend(provider_findings.into_iter().map(|it| it.with_stacks([id])));
    }
    findings
}

fn group_changes_by_problem(
    rehearsal: &ProviderRehearsal,
) -> BTreeMap<RehearsalProblem<'_>, Vec<&ReportedChange>> {
    let mut by_resource = BTreeMap::<_, Vec<&ReportedChange>>::new();
    for change in &rehearsal.reported_changes {
        by_resource
            .entry((
                &change.urn,
                change.response.kind,
                change.baseline_comparison,
                change.inconclusive_reason,
            ))
            .or_default()
            .push(change);
    }
    let mut problems = BTreeMap::<_, Vec<_>>::new();
    for ((urn, kind, baseline_comparison, uncertainty), changes) in by_resource {
        let mut properties: Vec<_> =
            changes.iter().filter_map(|it| it.response.property.as_deref()).collect();
        properties.dedup();
        let problem = RehearsalProblem {
            kind,
            type_token: Urn::parse(urn).map_or("a resource", |urn| urn.type_without_parents()),
            properties,
            result_with_pinned_version: baseline_comparison,
            uncertainty,
            uses_ignore_changes: matches!(
                kind,
                ResponseKind::CrashesInCheck | ResponseKind::Rejects
            ) && changes[0].has_ignore_changes_option,
        };
        problems.entry(problem).or_default().extend(changes);
    }
    problems
}

fn finding_for_rehearsal_problem(
    rehearsal: &ProviderRehearsal,
    problem: &RehearsalProblem,
    changes: &[&ReportedChange],
) -> Finding {
    let (code, severity) = choose_code_and_severity(problem);
    let plugin = text::name_with_version(&rehearsal.plugin_name, rehearsal.version.as_ref());
    let quotes: BTreeSet<_> =
        changes.iter().filter_map(|it| it.response.plugin_message.as_ref()).collect();
    let urns: BTreeSet<_> = changes.iter().map(|it| &it.urn).collect();
    let confidence = match problem.uncertainty {
        Some(_) => Confidence::Possible,
        None if problem.result_with_pinned_version == BaselineComparison::Unavailable
            || severity == Severity::Warning =>
        {
            Confidence::Likely
        }
        None => Confidence::Certain,
    };
    let finding = Finding::new(code, severity, format!("{plugin} {}", describe_problem(problem)))
        .with_plugin(&*rehearsal.plugin_name)
        .with_wanted_version(rehearsal.version.as_ref())
        .with_confidence(confidence)
        .with_cause_id((problem, rehearsal.version.as_ref().map(ToString::to_string)))
        .with_resources(urns)
        .with_evidence_sentences(
            quotes
                .into_iter()
                .take(MAX_QUOTED_PROVIDER_MESSAGES)
                .map(|quote| format!("The provider reports: {quote}")),
        )
        .with_evidence_sentences(describe_result_with_pinned_version(
            rehearsal,
            problem.result_with_pinned_version,
        ));
    let finding = match problem.uncertainty {
        None => finding,
        Some(uncertainty) => {
            finding.with_role(FindingRole::Inconclusive).with_evidence(uncertainty.explanation())
        }
    };
    if severity == Severity::Note {
        finding
    } else {
        finding.with_fix_steps(steps_to_fix_rehearsal_problem(rehearsal, problem))
    }
}

fn check_cli_supports_rehearsed_plugin(
    context: &CheckContext,
    rehearsal: &ProviderRehearsal,
) -> Option<Finding> {
    let range = rehearsal.skipped_resources.iter().find_map(|it| match &it.reason {
        SkipReason::UnsupportedCliVersion(range) => Some(range),
        _ => None,
    })?;
    let cli = &context.cli.version;
    let plugin = text::name_with_version(&rehearsal.plugin_name, rehearsal.version.as_ref());
    let severity =
        if context.cli.known_version().is_some() { Severity::Error } else { Severity::Warning };
    let needed = VersionRange::parse(range)?.next_allowed_version(cli);
    let message = format!("{plugin} requires Pulumi {range}, and will not start with Pulumi {cli}");
    Some(
        cli_too_old::cli_too_old_finding(context, severity, needed.as_ref(), message)
            .with_plugin(&*rehearsal.plugin_name),
    )
}

fn choose_code_and_severity(problem: &RehearsalProblem) -> (Code, Severity) {
    let (code, severity) = match problem.kind {
        ResponseKind::CrashesInCheck if !problem.uses_ignore_changes => {
            (Code::ProviderCrash, Severity::Warning)
        }
        ResponseKind::CrashesInCheck
        | ResponseKind::CrashesInDiff
        | ResponseKind::ConfigurationFailed => (Code::ProviderCrash, Severity::Error),
        ResponseKind::DiffFailed => (Code::StateMigrationFailed, Severity::Error),
        ResponseKind::UnknownType => (Code::ResourceTypeRemoved, Severity::Error),
        ResponseKind::Replaces => (Code::ResourceWillBeReplaced, Severity::Error),
        ResponseKind::Rejects => (Code::InputIncompatible, Severity::Warning),
        ResponseKind::IsTainted => (Code::ResourceWillBeReplaced, Severity::Note),
        ResponseKind::Updates | ResponseKind::DependsOnReplaced => {
            (Code::ResourceWillChange, Severity::Note)
        }
    };
    let max_severity = match problem {
        RehearsalProblem { result_with_pinned_version: BaselineComparison::Agrees, .. } => {
            Severity::Note
        }
        RehearsalProblem { uncertainty: Some(_), .. } => Severity::Warning,
        _ => Severity::Error,
    };
    (code, severity.min(max_severity))
}

fn describe_problem(
    RehearsalProblem { kind, type_token, properties, .. }: &RehearsalProblem,
) -> String {
    let names = text::join_in_backticks(properties);
    let because = if names.is_empty() { String::new() } else { format!(" because of {names}") };
    match (kind, type_token.starts_with(PROVIDER_TYPE_PREFIX)) {
        (ResponseKind::Replaces, true) => {
            format!("would replace the provider and all of its resources{because}")
        }
        (ResponseKind::Rejects, true) => format!("rejects {names} in its stored configuration"),

        (ResponseKind::Rejects, _) => format!("rejects the stored inputs of {type_token}{because}"),
        (ResponseKind::CrashesInCheck, _) => {
            format!("crashes when it checks the stored inputs of {type_token}")
        }
        (ResponseKind::CrashesInDiff, _) => format!("crashes when it diffs a stored {type_token}"),
        (ResponseKind::DiffFailed, _) => format!("cannot read the stored state of {type_token}"),
        (ResponseKind::UnknownType, _) => format!("does not have the resource type {type_token}"),
        (ResponseKind::Replaces, _) => format!("would replace {type_token}{because}"),
        (ResponseKind::Updates, _) => format!("would update {type_token} in place{because}"),
        (ResponseKind::ConfigurationFailed, _) => {
            "fails when it is given the provider's stored configuration".into()
        }
        (ResponseKind::IsTainted, _) => {
            format!("would replace a {type_token} that is marked as tainted")
        }
        (ResponseKind::DependsOnReplaced, _) => {
            format!("may update or replace a {type_token} that depends on a replaced resource")
        }
    }
}

fn describe_result_with_pinned_version(
    rehearsal: &ProviderRehearsal,
    baseline_comparison: BaselineComparison,
) -> Option<String> {
    let pinned = text::name_with_version(&rehearsal.plugin_name, rehearsal.pinned_version.as_ref());
    Some(match (baseline_comparison, &rehearsal.pinned_version) {
        (BaselineComparison::NoUpgrade, _) => return None,
        (BaselineComparison::Agrees, _) => {
            format!("The pinned {pinned} gives the same result, so the upgrade is not the cause.")
        }
        (BaselineComparison::Differs, _) => format!(
            "The pinned {pinned} does not give this result; \
             only the target version does."
        ),
        (BaselineComparison::Unavailable, Some(_)) => format!(
            "The pinned {pinned} could not be checked, so the problem may also occur without the \
             upgrade. To compare the two versions, install both in the plugin cache and rehearse \
             again."
        ),
        (BaselineComparison::Unavailable, None) => {
            "The state does not pin a version to compare with, so the problem may also occur \
             without the upgrade."
                .into()
        }
    })
}

fn steps_to_fix_rehearsal_problem(
    rehearsal: &ProviderRehearsal,
    problem: &RehearsalProblem,
) -> Vec<Step> {
    if let Some(uncertainty) = problem.uncertainty {
        let secrets = (uncertainty == InconclusiveReason::Secret)
            .then(|| Step::text_only(uncertainty.suggested_fix()));
        let text = "Before any update, run a preview with the provider version that `--rehearse` \
             tested. A preview runs your program, so it has the information that the rehearsal was \
             missing.";
        return secrets
            .into_iter()
            .chain([Step::with_stack_action(text, StackAction::Preview)])
            .collect();
    }
    let plugin = &rehearsal.plugin_name;
    let is_upgrade = problem.result_with_pinned_version != BaselineComparison::NoUpgrade;
    let keep_version_advice = if is_upgrade {
        format!(
            "Stay on {}",
            rehearsal
                .pinned_version
                .as_ref()
                .map_or("the current version".into(), |it| format!("{plugin} {it}"))
        )
    } else {
        "Do not run an update with this version".into()
    };
    let try_another_version =
        format!("{keep_version_advice}. Test another version with `stackscan upgrade --rehearse`.");
    let preview = |text| Step::with_stack_action(text, StackAction::Preview);
    let ignore_changes_step = problem.uses_ignore_changes.then(|| {
        Step::text_only(
            "If the property is in `ignoreChanges`, remove it from that list for this update. \
             Otherwise the plugin receives the old value from the state.",
        )
    });
    let steps = match problem.kind {
        ResponseKind::CrashesInCheck if !problem.uses_ignore_changes => vec![preview(
            "Run a preview with the rehearsed version. The provider might not crash if the \
             program sends different inputs from the stored ones.",
        )],
        ResponseKind::ConfigurationFailed
        | ResponseKind::CrashesInCheck
        | ResponseKind::CrashesInDiff
        | ResponseKind::DiffFailed => vec![
            Step::text_only(try_another_version),
            Step::text_only(format!(
                "Report the problem to the publisher of {plugin}. The resources themselves are not \
                 damaged."
            )),
        ],
        ResponseKind::UnknownType => vec![Step::text_only(format!(
            "{keep_version_advice} until each {} has been migrated to its replacement type, using \
             an alias or an import.",
            problem.type_token
        ))],
        ResponseKind::Replaces => vec![
            Step::text_only(format!(
                "{keep_version_advice} until a preview shows no replacement. Setting the property \
                 in the program may prevent the replacement. `ignoreChanges` may also prevent it, \
                 but Pulumi then also ignores any later change that you make to that property."
            )),
            preview(
                "After you change the program, run a preview. It shows the old and new values.",
            ),
        ],
        ResponseKind::Rejects if problem.type_token.starts_with(PROVIDER_TYPE_PREFIX) => {
            vec![Step::text_only(
                "Change the rejected setting in the stack's configuration, or where the program \
                 creates the provider.",
            )]
        }
        ResponseKind::Rejects => vec![
            Step::text_only(format!(
                "In the program, change the rejected inputs of each {}.",
                problem.type_token
            )),
            preview(
                "Run a preview with the provider version that `--rehearse` tested. The preview \
                 shows the full error, and whether the new SDK already sends different inputs.",
            ),
        ],
        ResponseKind::Updates | ResponseKind::IsTainted | ResponseKind::DependsOnReplaced => {
            Vec::new()
        }
    };
    steps.into_iter().chain(ignore_changes_step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn, version};
    use crate::upgrade::facts::{PluginResponse, ResourceRehearsalResult};

    fn scenario_with_rehearsal(
        kind: ResponseKind,
        baseline_comparison: BaselineComparison,
        ignores_changes: bool,
    ) -> Scenario {
        let response = PluginResponse { kind, property: Some("size".into()), plugin_message: None };
        let changes = vec![ReportedChange {
            urn: urn("queue"),
            response,
            baseline_comparison,
            inconclusive_reason: None,
            has_ignore_changes_option: ignores_changes,
        }];
        let mut stack = State::with_pinned_provider("acme", "1.0.0").read();
        let mut rehearsal = ProviderRehearsal::default();
        rehearsal.plugin_name = "acme".into();
        rehearsal.pinned_version = Some(version("1.0.0"));
        rehearsal
            .record_result_for_resource(urn("queue"), ResourceRehearsalResult::Changed(changes));
        stack.upgrade_rehearsals.push(rehearsal);
        Scenario::new().stack(stack)
    }

    #[test]
    fn each_result_has_its_own_severity_unless_the_pinned_version_agrees() {
        for (kind, ignores_changes, expected) in [
            (ResponseKind::CrashesInDiff, false, "error provider-crash"),
            (ResponseKind::CrashesInCheck, true, "error provider-crash"),
            (ResponseKind::CrashesInCheck, false, "warning provider-crash"),
            (ResponseKind::DiffFailed, false, "error state-migration-failed"),
            (ResponseKind::UnknownType, false, "error resource-type-removed"),
            (ResponseKind::Replaces, false, "error resource-will-be-replaced"),
            (ResponseKind::Rejects, true, "warning input-incompatible"),
            (ResponseKind::Updates, false, "note resource-will-change"),
        ] {
            for baseline_comparison in [
                BaselineComparison::NoUpgrade,
                BaselineComparison::Unavailable,
                BaselineComparison::Differs,
            ] {
                assert_eq!(
                    scenario_with_rehearsal(kind, baseline_comparison, ignores_changes)
                        .finding_summary(check),
                    expected
                );
            }
            assert!(
                scenario_with_rehearsal(kind, BaselineComparison::Agrees, ignores_changes)
                    .finding_summary(check)
                    .starts_with("note")
            );
        }
    }

    #[test]
    fn a_result_is_only_likely_without_the_pinned_version() {
        let confidence = |baseline_comparison| {
            scenario_with_rehearsal(ResponseKind::Replaces, baseline_comparison, false)
                .expect_one_finding(check)
                .confidence
        };
        assert_eq!(confidence(BaselineComparison::Differs), Confidence::Certain);
        assert_eq!(confidence(BaselineComparison::Unavailable), Confidence::Likely);
    }
}
