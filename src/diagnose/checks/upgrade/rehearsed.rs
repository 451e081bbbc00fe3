//! Creates findings from the results of `--rehearse`, which tests a new provider version against
//! the resources in the state. If the provider version in the state has the same problem, the
//! finding is only a note, because the upgrade is not the cause.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::urn::{PROVIDER_TYPE_PREFIX, Urn};
use crate::core::{Confidence, Severity, VersionRange, text};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps::STOP_IGNORING_CHANGES_ADVICE;
use crate::diagnose::checks::shared::{cli_too_old, components};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::upgrade::facts::{
    InconclusiveReason, OldPluginComparison, PluginReportedChange, PluginResponseKind,
    ProviderRehearsalResult, RehearsalSkipReason,
};

const MAX_QUOTED_PROVIDER_MESSAGES: usize = 3;

/// A problem that `--rehearse` found. Resources with the same problem share one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ProblemFoundByRehearsal<'a> {
    kind: PluginResponseKind,
    type_token: &'a str,
    affected_properties: Vec<&'a str>,
    result_with_pinned_version: OldPluginComparison,
    inconclusive_reason: Option<InconclusiveReason>,
    /// Whether the resource uses `ignoreChanges`, which makes a crash or rejection in the
    /// provider's `Check` method more likely to occur in a real update too.
    ///
    /// `--rehearse` calls `Check` with the inputs from the state, whereas a real update calls it
    /// with the program's inputs. Ignored inputs are the exception: they come from the state in
    /// both cases.
    uses_ignore_changes: bool,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.stacks_with_ids() {
        let mut program_findings = Vec::new();
        let mut provider_findings = Vec::new();
        for rehearsal in &stack.provider_upgrade_rehearsals {
            provider_findings.extend(check_plugin_accepts_cli_version(context, rehearsal));
            for (problem, changes) in group_changes_by_problem(rehearsal) {
                let finding = finding_for_rehearsal_problem(rehearsal, &problem, &changes);
                let needs_program_edit = matches!(
                    problem.kind,
                    PluginResponseKind::RejectsInput | PluginResponseKind::UnknownType
                );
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
    rehearsal: &ProviderRehearsalResult,
) -> BTreeMap<ProblemFoundByRehearsal<'_>, Vec<&PluginReportedChange>> {
    let mut by_resource = BTreeMap::<_, Vec<&PluginReportedChange>>::new();
    for change in &rehearsal.changes_reported_by_plugin {
        by_resource
            .entry((
                &change.urn,
                change.response.kind,
                change.old_plugin_comparison,
                change.inconclusive_reason,
            ))
            .or_default()
            .push(change);
    }
    let mut problems = BTreeMap::<_, Vec<_>>::new();
    for ((urn, kind, old_plugin_comparison, inconclusive_reason), changes) in by_resource {
        let mut affected_properties: Vec<_> =
            changes.iter().filter_map(|it| it.response.affected_property.as_deref()).collect();
        affected_properties.dedup();
        let problem = ProblemFoundByRehearsal {
            kind,
            type_token: Urn::parse(urn).map_or("a resource", |urn| urn.type_without_parents()),
            affected_properties,
            result_with_pinned_version: old_plugin_comparison,
            inconclusive_reason,
            uses_ignore_changes: matches!(
                kind,
                PluginResponseKind::CrashesInCheck | PluginResponseKind::RejectsInput
            ) && changes[0].has_ignore_changes_option,
        };
        problems.entry(problem).or_default().extend(changes);
    }
    problems
}

fn finding_for_rehearsal_problem(
    rehearsal: &ProviderRehearsalResult,
    problem: &ProblemFoundByRehearsal,
    changes: &[&PluginReportedChange],
) -> Finding {
    let (code, severity) = choose_code_and_severity(problem);
    let plugin = text::name_with_version(&rehearsal.plugin_name, rehearsal.tested_version.as_ref());
    let quotes: BTreeSet<_> =
        changes.iter().filter_map(|it| it.response.plugin_message.as_ref()).collect();
    let urns: BTreeSet<_> = changes.iter().map(|it| &it.urn).collect();
    let confidence = match problem.inconclusive_reason {
        Some(_) => Confidence::Possible,
        None if problem.result_with_pinned_version == OldPluginComparison::Unavailable
            || severity == Severity::Warning =>
        {
            Confidence::Likely
        }
        None => Confidence::Certain,
    };
    let finding = Finding::new(code, severity, format!("{plugin} {}", describe_problem(problem)))
        .with_plugin(&*rehearsal.plugin_name)
        .with_expected_version(rehearsal.tested_version.as_ref())
        .with_confidence(confidence)
        .with_cause_id((problem, rehearsal.tested_version.as_ref().map(ToString::to_string)))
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
    let finding = match problem.inconclusive_reason {
        None => finding,
        Some(uncertainty) => finding
            .with_role(DeduplicationRole::Inconclusive)
            .with_evidence(uncertainty.explanation()),
    };
    if severity == Severity::Note {
        finding
    } else {
        finding.with_fix_steps(steps_to_fix_rehearsal_problem(rehearsal, problem))
    }
}

fn check_plugin_accepts_cli_version(
    context: &CheckContext,
    rehearsal: &ProviderRehearsalResult,
) -> Option<Finding> {
    let range = rehearsal.skipped_resources.iter().find_map(|it| match &it.reason {
        RehearsalSkipReason::UnsupportedCliVersion(range) => Some(range),
        _ => None,
    })?;
    let cli = &context.cli.version;
    let plugin = text::name_with_version(&rehearsal.plugin_name, rehearsal.tested_version.as_ref());
    let severity =
        if context.cli.known_version().is_some() { Severity::Error } else { Severity::Warning };
    let needed = VersionRange::parse(range)?.next_allowed_version(cli);
    let message = format!("{plugin} requires Pulumi {range}, and will not start with Pulumi {cli}");
    Some(
        cli_too_old::cli_too_old_finding(context, severity, needed.as_ref(), message)
            .with_plugin(&*rehearsal.plugin_name),
    )
}

fn choose_code_and_severity(problem: &ProblemFoundByRehearsal) -> (Code, Severity) {
    let (code, severity) = match problem.kind {
        PluginResponseKind::CrashesInCheck if !problem.uses_ignore_changes => {
            (Code::ProviderCrash, Severity::Warning)
        }
        PluginResponseKind::CrashesInCheck
        | PluginResponseKind::CrashesInDiff
        | PluginResponseKind::ConfigurationFailed => (Code::ProviderCrash, Severity::Error),
        PluginResponseKind::DiffFailed => (Code::StateMigrationFailed, Severity::Error),
        PluginResponseKind::UnknownType => (Code::ResourceTypeRemoved, Severity::Error),
        PluginResponseKind::ReplacesResource => (Code::ResourceWillBeReplaced, Severity::Error),
        PluginResponseKind::RejectsInput => (Code::InputIncompatible, Severity::Warning),
        PluginResponseKind::ReplacedBecauseTainted => {
            (Code::ResourceWillBeReplaced, Severity::Note)
        }
        PluginResponseKind::UpdatesInPlace | PluginResponseKind::DependsOnReplacedResource => {
            (Code::ResourceWillChange, Severity::Note)
        }
    };
    let max_severity = match problem {
        ProblemFoundByRehearsal {
            result_with_pinned_version: OldPluginComparison::SameResponse,
            ..
        } => Severity::Note,
        ProblemFoundByRehearsal { inconclusive_reason: Some(_), .. } => Severity::Warning,
        _ => Severity::Error,
    };
    (code, severity.min(max_severity))
}

fn describe_problem(
    ProblemFoundByRehearsal { kind, type_token, affected_properties, .. }: &ProblemFoundByRehearsal,
) -> String {
    let names = text::join_in_backticks(affected_properties);
    let because = if names.is_empty() { String::new() } else { format!(" because of {names}") };
    match (kind, type_token.starts_with(PROVIDER_TYPE_PREFIX)) {
        (PluginResponseKind::ReplacesResource, true) => {
            format!("would replace the provider and all of its resources{because}")
        }
        (PluginResponseKind::RejectsInput, true) => {
            format!("rejects {names} in its stored configuration")
        }
        (PluginResponseKind::RejectsInput, _) => {
            format!("rejects the stored inputs of {type_token}{because}")
        }
        (PluginResponseKind::CrashesInCheck, _) => {
            format!("crashes when it checks the stored inputs of {type_token}")
        }
        (PluginResponseKind::CrashesInDiff, _) => {
            format!("crashes when it diffs a stored {type_token}")
        }
        (PluginResponseKind::DiffFailed, _) => {
            format!("cannot read the stored state of {type_token}")
        }
        (PluginResponseKind::UnknownType, _) => {
            format!("does not have the resource type {type_token}")
        }
        (PluginResponseKind::ReplacesResource, _) => format!("would replace {type_token}{because}"),
        (PluginResponseKind::UpdatesInPlace, _) => {
            format!("would update {type_token} in place{because}")
        }
        (PluginResponseKind::ConfigurationFailed, _) => {
            "fails when it is given the provider's stored configuration".into()
        }
        (PluginResponseKind::ReplacedBecauseTainted, _) => {
            format!("would replace a {type_token} that is marked as tainted")
        }
        (PluginResponseKind::DependsOnReplacedResource, _) => {
            format!("may update or replace a {type_token} that depends on a replaced resource")
        }
    }
}

fn describe_result_with_pinned_version(
    rehearsal: &ProviderRehearsalResult,
    old_plugin_comparison: OldPluginComparison,
) -> Option<String> {
    let pinned = text::name_with_version(&rehearsal.plugin_name, rehearsal.pinned_version.as_ref());
    Some(match (old_plugin_comparison, &rehearsal.pinned_version) {
        (OldPluginComparison::NotUpgrading, _) => return None,
        (OldPluginComparison::SameResponse, _) => {
            format!(
                "The problem also occurs with {pinned}, which the state pins, so the upgrade is \
                 not the cause."
            )
        }
        (OldPluginComparison::DifferentResponse, _) => format!(
            "The problem occurs only with the target version, not with {pinned}, which the state \
             pins."
        ),
        (OldPluginComparison::Unavailable, Some(_)) => format!(
            "The state pins {pinned}, which could not be tested, so it is not known whether the \
             upgrade causes the problem. To compare the two versions, install both in the plugin \
             cache and run `--rehearse` again."
        ),
        (OldPluginComparison::Unavailable, None) => {
            "The state pins no provider version to compare the target version with, so it is not \
             known whether the upgrade causes the problem."
                .into()
        }
    })
}

fn steps_to_fix_rehearsal_problem(
    rehearsal: &ProviderRehearsalResult,
    problem: &ProblemFoundByRehearsal,
) -> Vec<Step> {
    if let Some(uncertainty) = problem.inconclusive_reason {
        let secrets = (uncertainty == InconclusiveReason::SecretUnavailable)
            .then(|| Step::text_only(uncertainty.suggested_fix()));
        let text = "Before any update, run a preview with the provider version that `--rehearse` \
            tested. A preview runs your program, so it has the information that `--rehearse` \
            could not get from the state.";
        return secrets
            .into_iter()
            .chain([Step::with_stack_action(text, StackAction::Preview)])
            .collect();
    }
    let plugin = &rehearsal.plugin_name;
    let is_upgrade = problem.result_with_pinned_version != OldPluginComparison::NotUpgrading;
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
        Step::text_only(format!(
            "If the property is in `ignoreChanges`, {STOP_IGNORING_CHANGES_ADVICE}"
        ))
    });
    let steps = match problem.kind {
        PluginResponseKind::CrashesInCheck if !problem.uses_ignore_changes => vec![preview(
            "Run a preview with the provider version that `--rehearse` tested. The provider might \
             not crash if the program's inputs differ from those in the state.",
        )],
        PluginResponseKind::ConfigurationFailed
        | PluginResponseKind::CrashesInCheck
        | PluginResponseKind::CrashesInDiff
        | PluginResponseKind::DiffFailed => vec![
            Step::text_only(try_another_version),
            Step::text_only(format!(
                "Report the problem to the publisher of {plugin}. The resources themselves are not \
                 damaged."
            )),
        ],
        PluginResponseKind::UnknownType => vec![Step::text_only(format!(
            "{keep_version_advice} until each {} has been migrated to its replacement type, using \
             an alias or an import.",
            problem.type_token
        ))],
        PluginResponseKind::ReplacesResource => vec![
            Step::text_only(format!(
                "{keep_version_advice} until a preview shows no replacement. Setting the property \
                 in the program may prevent the replacement. `ignoreChanges` may also prevent it, \
                 but Pulumi then also ignores any later change that you make to that property."
            )),
            preview(
                "After you change the program, run a preview. It shows the old and new values.",
            ),
        ],
        PluginResponseKind::RejectsInput
            if problem.type_token.starts_with(PROVIDER_TYPE_PREFIX) =>
        {
            vec![Step::text_only(
                "Change the rejected setting in the stack's configuration, or where the program \
                 creates the provider.",
            )]
        }
        PluginResponseKind::RejectsInput => vec![
            Step::text_only(format!(
                "In the program, change the rejected inputs of each {}.",
                problem.type_token
            )),
            preview(
                "Run a preview with the provider version that `--rehearse` tested. The preview \
                 shows the full error. It also shows whether that version's SDK already sends \
                 different inputs from those in the state.",
            ),
        ],
        PluginResponseKind::UpdatesInPlace
        | PluginResponseKind::ReplacedBecauseTainted
        | PluginResponseKind::DependsOnReplacedResource => Vec::new(),
    };
    steps.into_iter().chain(ignore_changes_step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn, version};
    use crate::upgrade::facts::{PluginResponse, ResourceRehearsalResult};

    fn scenario_with_rehearsal(
        kind: PluginResponseKind,
        old_plugin_comparison: OldPluginComparison,
        ignores_changes: bool,
    ) -> Scenario {
        let response =
            PluginResponse { kind, affected_property: Some("size".into()), plugin_message: None };
        let changes = vec![PluginReportedChange {
            urn: urn("queue"),
            response,
            old_plugin_comparison,
            inconclusive_reason: None,
            has_ignore_changes_option: ignores_changes,
        }];
        let mut stack = State::with_pinned_provider("acme", "1.0.0").read();
        let mut rehearsal = ProviderRehearsalResult::default();
        rehearsal.plugin_name = "acme".into();
        rehearsal.pinned_version = Some(version("1.0.0"));
        rehearsal
            .record_result_for_resource(urn("queue"), ResourceRehearsalResult::Changed(changes));
        stack.provider_upgrade_rehearsals.push(rehearsal);
        Scenario::new().stack(stack)
    }

    #[test]
    fn each_result_has_its_own_severity_unless_the_pinned_version_agrees() {
        for (kind, ignores_changes, expected) in [
            (PluginResponseKind::CrashesInDiff, false, "error provider-crash"),
            (PluginResponseKind::CrashesInCheck, true, "error provider-crash"),
            (PluginResponseKind::CrashesInCheck, false, "warning provider-crash"),
            (PluginResponseKind::DiffFailed, false, "error state-migration-failed"),
            (PluginResponseKind::UnknownType, false, "error resource-type-removed"),
            (PluginResponseKind::ReplacesResource, false, "error resource-will-be-replaced"),
            (PluginResponseKind::RejectsInput, true, "warning input-incompatible"),
            (PluginResponseKind::UpdatesInPlace, false, "note resource-will-change"),
        ] {
            for old_plugin_comparison in [
                OldPluginComparison::NotUpgrading,
                OldPluginComparison::Unavailable,
                OldPluginComparison::DifferentResponse,
            ] {
                assert_eq!(
                    scenario_with_rehearsal(kind, old_plugin_comparison, ignores_changes)
                        .finding_summary(check),
                    expected
                );
            }
            assert!(
                scenario_with_rehearsal(kind, OldPluginComparison::SameResponse, ignores_changes)
                    .finding_summary(check)
                    .starts_with("note")
            );
        }
    }

    #[test]
    fn a_result_is_only_likely_without_the_pinned_version() {
        let confidence = |old_plugin_comparison| {
            scenario_with_rehearsal(
                PluginResponseKind::ReplacesResource,
                old_plugin_comparison,
                false,
            )
            .expect_one_finding(check)
            .confidence
        };
        assert_eq!(confidence(OldPluginComparison::DifferentResponse), Confidence::Certain);
        assert_eq!(confidence(OldPluginComparison::Unavailable), Confidence::Likely);
    }
}
