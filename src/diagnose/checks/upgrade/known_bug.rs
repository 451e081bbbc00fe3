//! Reports known bugs in the versions in use, or in an upgrade's target versions. A finding's code
//! is `known-bad-release`, unless the bug has a more specific code such as `provider-crash`.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::core::{Confidence, Severity};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::checks::shared::known_bugs::{self, known_bug_finding};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{HttpError, InstallFailed, LogQuote, NotFound};
use crate::plugins::facts::Kind;
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};
use crate::state::facts::{QueryMatchCertainty, StackId, StackState, StoredProvider};
use crate::upgrade::knowledge::known_bugs::{
    BackendOrSecretsProvider, CLI_PACKAGE, KnownBug, PackageVersionInUse,
};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let targets =
        context.upgrade_plan.iter().flat_map(|plan| plan.target_versions_by_package.keys());
    let packages_in_use: HashSet<_> = context
        .all_providers()
        .map(|provider| &*provider.package)
        .chain(context.resolved_plugins.iter().map(|plugin| &*plugin.request.name))
        .chain(targets.map(String::as_str))
        .chain(context.cli.known_version().and(Some(CLI_PACKAGE)))
        .collect();
    let bugs =
        known_bugs::bugs_on_this_platform(context, |package| packages_in_use.contains(package));
    let mut findings = Vec::new();
    for bug in bugs.filter(|bug| !bug.log_only) {
        if bug.is_cli_bug() {
            findings.extend(check_cli_bug(context, bug));
        } else if bug.affects_every_stack() {
            findings.extend(check_requested_plugins_for_bug(context, bug));
        } else {
            findings.extend(check_affected_resources(context, bug));
        }
    }
    findings.into_iter().map(|finding| finding.with_role(DeduplicationRole::KnownBug)).collect()
}

/// Returns the severity and confidence to report for a bug. Some bugs cannot be confirmed from the
/// state, and have a `follow_up_question` that helps the user decide whether they are affected.
/// Such a bug is reported as at most a warning.
fn choose_severity_and_confidence(bug: &KnownBug) -> (Severity, Confidence) {
    match bug.follow_up_question {
        Some(_) => (bug.severity().min(Severity::Warning), Confidence::Possible),
        None => (bug.severity(), Confidence::Certain),
    }
}

fn check_requested_plugins_for_bug(context: &CheckContext, bug: &KnownBug) -> Vec<Finding> {
    let check_plugin = |plugin| check_plugin_for_bug(context, bug, plugin);
    let stacks_using_package = context
        .stacks_with_ids()
        .filter(|(_, it)| it.providers_of_package(&bug.package).next().is_some());
    if !bug.affects_only_upgrades_from_older_versions
        || stacks_using_package.clone().next().is_none()
    {
        return context.resolved_plugins.iter().filter_map(check_plugin).collect();
    }
    let is_older_than_bug =
        |it: &StoredProvider| bug.affects_upgrade_from(it.version_from_inputs_or_name().as_ref());
    let stacks_on_older_version: BTreeSet<_> = stacks_using_package
        .filter(|(_, stack)| stack.providers_of_package(&bug.package).any(is_older_than_bug))
        .map(|(id, _)| id)
        .collect();
    let keep_affected_stacks = |mut finding: Finding| {
        // Without an explicit upgrade to check, the affected version is the one that the program's
        // SDK requires. The project's stacks will move to that version on their next update, so the
        // bug can affect them too.
        if context.upgrade_plan.is_none() {
            finding.stacks.extend(context.project_stack_ids());
        }
        finding.stacks.retain(|id| stacks_on_older_version.contains(id));
        (!finding.stacks.is_empty()).then_some(finding)
    };
    // This bug occurs only while upgrading to an affected version, so report only versions that the
    // program or the user requests. A stack whose state pins that version has already been
    // upgraded.
    (context.resolved_plugins.iter())
        .filter(|plugin| plugin.request.is_needed_regardless_of_state)
        .filter_map(check_plugin)
        .filter_map(keep_affected_stacks)
        .collect()
}

fn check_plugin_for_bug(
    context: &CheckContext,
    bug: &KnownBug,
    plugin: &PluginRequestWithResult,
) -> Option<Finding> {
    let PluginRequestWithResult { request, lookup } = plugin;
    if request.kind != Kind::Resource || request.name != bug.package {
        return None;
    }
    // Ignore bugs in the version being upgraded from, unless the bug is that this version cannot be
    // downloaded and it is not installed. Pulumi still needs the old plugin to refresh, delete or
    // replace the resources that use it.
    if request.is_version_before_upgrade
        && !(lookup.is_missing && bug.code() == Code::VersionNotPublished)
    {
        return None;
    }
    let has_bug = |version| bug.affects_version(PackageVersionInUse::new(version));
    let version = request.version.as_ref()?;
    if !has_bug(version)
        || !lookup.selected_copy.as_ref().and_then(PluginCopy::version).is_none_or(has_bug)
    {
        return None;
    }
    let (mut severity, confidence) = choose_severity_and_confidence(bug);
    let mut failure_line = None;
    if bug.code() == Code::VersionNotPublished {
        failure_line = failed_download_log_line(context, &request.name);
        let is_pinned = context
            .providers_of_package(&bug.package)
            .any(|it| it.plugin_version == request.version);
        let must_download = lookup.is_missing || context.upgrade_plan.is_some() && !is_pinned;
        if failure_line.is_none() && !must_download {
            severity =
                if lookup.selected_copy.is_some() { Severity::Note } else { Severity::Warning };
        }
    }
    let message = known_bugs::known_bug_message(bug, Some(version));
    let finding = (context.new_plugin_finding(plugin, bug.code(), severity, message))
        .with_confidence(confidence)
        .with_actual_version(version)
        .with_cause_id(&bug.id)
        .with_reference_url(&*bug.source)
        .with_log_quotes(failure_line)
        .with_evidence_sentences(
            failure_line.and_then(|_| fix_steps::version_pinned_in_state_note(context, request)),
        );
    let mut steps = known_bugs::steps_to_avoid_bug(context, bug);
    if bug.code() == Code::VersionNotPublished && severity > Severity::Note {
        let safe = known_bugs::find_nearest_safe_version(context, bug).map(|(safe, _)| safe);
        steps.extend(fix_steps::alternative_steps_to_change_pinned_version(context, request, safe));
    }
    Some(finding.with_fix_steps(steps).with_follow_up_question(bug.follow_up_question.as_ref()))
}

fn failed_download_log_line<'a>(context: &CheckContext<'a>, plugin: &str) -> Option<&'a LogQuote> {
    let log = context.log;
    (log.first_event_for_plugin::<HttpError>(plugin).map(|it| it.quote))
        .or(log.first_event_for_plugin::<InstallFailed>(plugin).map(|it| it.quote))
        .or(log.first_event_for_plugin::<NotFound>(plugin).map(|it| it.quote))
}

fn check_affected_resources(context: &CheckContext, bug: &KnownBug) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut steps = None;
    for (id, stack) in context.stacks_with_ids() {
        for affected in known_bugs::find_affected_resources(
            bug,
            stack,
            context.target_version(stack, &bug.package),
        ) {
            let question = match affected.certainty {
                QueryMatchCertainty::DependsOnUnrecordedIgnoreChanges => Some(
                    "Does the program ignore changes to the affected input? The state was written \
                     by a CLI that is too old to record `ignoreChanges`.",
                ),
                QueryMatchCertainty::UnknownFromState => Some(
                    "Does the bug apply to these resources? The state does not show the value or \
                     version needed to confirm the bug.",
                ),
                QueryMatchCertainty::Yes => None,
            };
            let (severity, confidence) = if question.is_some() {
                (Severity::Warning, Confidence::Possible)
            } else {
                choose_severity_and_confidence(bug)
            };
            let finding = known_bug_finding(bug, Some(&affected.provider_version), severity)
                .with_expected_version(&affected.provider_version)
                .with_confidence(confidence)
                .with_stacks([id])
                .with_resources([affected.urn])
                .with_fix_steps(
                    steps
                        .get_or_insert_with(|| known_bugs::steps_to_avoid_bug(context, bug))
                        .clone(),
                );
            findings.push(
                finding.with_follow_up_question(bug.follow_up_question.as_deref().or(question)),
            );
        }
    }
    findings
}

/// Checks whether a known bug affects the Pulumi CLI in use. Most CLI bugs occur only under certain
/// conditions, so they are reported as notes unless the input shows that those conditions are met.
fn check_cli_bug(context: &CheckContext, bug: &KnownBug) -> Vec<Finding> {
    let Some(cli) = context
        .cli
        .known_version()
        .filter(|cli| bug.affects_version(PackageVersionInUse::new(cli)))
    else {
        return Vec::new();
    };
    let candidate_stacks: Vec<_> = (context.stacks_with_ids())
        .filter(|(_, stack)| bug.affects_upgrade_from(stack.written_by.as_ref()))
        .collect();
    let is_affected = |(_, stack): &&(StackId, &StackState)| {
        stack.affected_resources_by_query_id.contains_key(&bug.id)
            || stack.uses_key_vault
                && bug.only_with == Some(BackendOrSecretsProvider::AzureKeyVault)
    };
    let stack_finding = |(id, stack): &(StackId, &StackState)| {
        let query_matches = stack.affected_resources_by_query_id.get(&bug.id).into_iter().flatten();
        known_bug_finding(bug, Some(cli), bug.severity())
            .with_confidence(Confidence::Likely)
            .with_stacks([*id])
            .with_resources(query_matches.map(|it| &it.urn))
    };
    let mut findings: Vec<_> =
        candidate_stacks.iter().filter(is_affected).map(stack_finding).collect();
    if findings.is_empty()
        && (!candidate_stacks.is_empty() || context.stacks.is_empty())
        && let Some(severity) = severity_if_no_stack_is_affected(context, bug)
    {
        let mut finding = known_bug_finding(bug, Some(cli), severity)
            .with_confidence(choose_severity_and_confidence(bug).1);
        if bug.affects_only_upgrades_from_older_versions {
            finding = finding.with_stacks(candidate_stacks.iter().map(|(id, _)| *id));
        }
        findings.push(finding.with_follow_up_question(bug.follow_up_question.as_ref()));
    }
    let steps = known_bugs::steps_to_avoid_bug(context, bug);
    findings.into_iter().map(|finding| finding.with_fix_steps(steps.clone())).collect()
}

/// Returns the severity with which to report a CLI bug when no stack is known to be affected.
///
/// Returns `None` if the bug should not be reported. That is the case for a bug that can be
/// detected from a stack's state, because this function is called only when no scanned state shows
/// the bug.
fn severity_if_no_stack_is_affected(context: &CheckContext, bug: &KnownBug) -> Option<Severity> {
    let has_endpoint = context.project.is_some_and(|project| project.backend_has_s3_endpoint)
        || context.scanned_machine.is_setting_enabled(|settings| settings.backend_has_s3_endpoint);
    if has_endpoint && bug.only_with == Some(BackendOrSecretsProvider::S3Endpoint) {
        Some(Severity::Warning)
    } else if bug.state.is_some() || bug.only_with == Some(BackendOrSecretsProvider::AzureKeyVault)
    {
        None
    } else if bug.follow_up_question.is_some() {
        Some(Severity::Note)
    } else {
        Some(bug.severity())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    fn summary_for_disk_upgrade(target: &str, outputs: &serde_json::Value) -> String {
        let disk = json!({"type": "gcp:compute/disk:Disk", "outputs": outputs});
        let state = State::empty().provider("gcp", "9.10.0").named_queue("disk", &disk);
        Scenario::new().stack(state).upgrade_to(target).finding_summary(check)
    }

    #[test]
    fn a_bug_is_reported_for_matching_resources() {
        assert_eq!(summary_for_disk_upgrade("gcp@9.20.0", &json!({})), "error known-bad-release");
    }

    #[test]
    fn the_fix_names_later_versions_that_would_affect_the_stack() {
        let fix_for_types = |types: &[&str]| {
            let add = |state: State, type_token: &&str| state.resource(type_token, &json!({}));
            let state = types.iter().fold(State::empty().provider("gcp", "7.0.0"), add);
            let scenario = Scenario::new().stack(state).upgrade_to("gcp@7.38.0");
            scenario.expect_one_finding(check).fix[0].text.clone()
        };
        let nat = "gcp:compute/routerNat:RouterNat";
        assert_eq!(fix_for_types(&[nat]), "Use gcp 8.27.1 or later.");
        assert!(fix_for_types(&[nat, "gcp:compute/disk:Disk"]).contains("Avoid 9.15.0 to 9.31.0"));
    }

    #[test]
    fn other_resources_and_other_versions_are_fine() {
        assert_eq!(
            summary_for_disk_upgrade("gcp@9.20.0", &json!({"eraseWindowsVssSignature": false})),
            ""
        );
        assert_eq!(summary_for_disk_upgrade("gcp@9.32.0", &json!({})), "");
    }
}
