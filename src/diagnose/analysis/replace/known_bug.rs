//! When a known bug caused a failure in a log, such as a crash, merges the failure's finding with
//! the bug's finding.

use crate::core::Confidence;
use crate::diagnose::advice::Step;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Evidence, Finding};

/// The codes of plugin failures that a `known-bad-release` finding can explain.
const PLUGIN_FAILURE_CODES: [Code; 3] =
    [Code::ProviderCrash, Code::StateMigrationFailed, Code::PluginBroken];

/// Merges each known-bug finding into the finding for the failure that the bug caused. A bug with
/// no matching failure stays a separate finding, and is placed first.
pub fn merge_bug_and_failure_findings(findings: Vec<Finding>) -> Vec<Finding> {
    let (bugs, mut findings): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|it| matches!(it.deduplication_role, DeduplicationRole::KnownBugInLog { .. }));
    for bug in bugs {
        match findings.iter_mut().find(|failure| bug_explains_failure(&bug, failure)) {
            Some(failure) => merge_bug_into_failure_finding(failure, bug),
            None => findings.insert(0, bug),
        }
    }
    findings
}

fn bug_explains_failure(bug: &Finding, failure: &Finding) -> bool {
    let has_no_known_bug_yet = failure.is_from_log() && failure.reference_url.is_none();
    if is_cli_bug(bug) {
        return has_no_known_bug_yet && failure.code == bug.code;
    }
    let fits_code = failure.code == bug.code
        || bug.code == Code::KnownBadRelease && PLUGIN_FAILURE_CODES.contains(&failure.code);
    has_no_known_bug_yet && fits_code && (failure.plugin.is_none() || failure.plugin == bug.plugin)
}

fn is_cli_bug(bug: &Finding) -> bool {
    bug.plugin.is_none()
}

fn merge_bug_into_failure_finding(failure: &mut Finding, bug: Finding) {
    failure.explains_fatal_error |= bug.explains_fatal_error;
    let quoted: Vec<_> =
        failure.evidence.iter().filter_map(Evidence::as_log_quote).map(|it| it.position).collect();
    for quote in bug.evidence.iter().filter_map(Evidence::as_log_quote) {
        if !quoted.iter().any(|line| line.is_on_same_line(quote.position)) {
            failure.add_log_quote(quote);
        }
    }
    if bug.confidence == Confidence::Possible {
        let remark = format!("This may be a known bug: {}.", bug.message);
        failure.evidence.push(Evidence::Sentence(remark));
        let make_conditional =
            |step: Step| Step { text: format!("If that bug is the cause: {}", step.text), ..step };
        failure.fix.extend(bug.fix.into_iter().map(make_conditional));
        return;
    }
    if is_cli_bug(&bug) {
        // Keep the message and fix of `failure`. Add the known CLI bug's message as evidence of the
        // cause, and add its fix steps.
        failure.evidence.push(Evidence::Sentence(format!("{}.", bug.message)));
        let at = if failure.code == Code::WrongDownloadSource { 0 } else { failure.fix.len() };
        failure.fix.splice(at..at, bug.fix);
    } else {
        failure.message = bug.message;
        failure.fix = bug.fix;
        failure.follow_up_question = bug.follow_up_question;
        failure.plugin = bug.plugin;
        // Report the plugin version that has the known bug as the failure's `actual_version`. The
        // exception is a `PluginMisreportsVersion` finding, whose `actual_version` is the incorrect
        // version that the plugin reports. Showing that version is the point of the finding, so it
        // must not be overwritten.
        if failure.code != Code::PluginMisreportsVersion || failure.actual_version.is_none() {
            failure.actual_version = bug.actual_version;
        }
    }
    failure.confidence = failure.confidence.max(bug.confidence);
    failure.reference_url = bug.reference_url;
    failure.cause_id = bug.cause_id;
}
