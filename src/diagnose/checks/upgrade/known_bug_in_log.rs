//! Reports known bugs whose symptoms appear in a log. An affected version is not reported unless
//! the log also shows a symptom.

use crate::core::{Confidence, Version, urn};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::known_bugs::{self, known_bug_finding};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{ConnectionLost, Log, LogQuote, Panic, Replacement};
use crate::upgrade::knowledge::known_bugs::{KnownBug, LogMatchConfidence, PackageVersionInUse};

/// The log lines that match a known bug, and the affected version if it is known.
struct KnownBugLogMatch<'a> {
    lines: Vec<&'a LogQuote>,
    affected_version: Option<Version>,
    confidence: Confidence,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    if context.log.events.is_empty() {
        return Vec::new();
    }
    let finding = |bug: &KnownBug| {
        let KnownBugLogMatch { lines, affected_version: version, confidence } =
            find_bug_in_log(context, bug)?;
        let finding = known_bug_finding(bug, version.as_ref(), bug.severity())
            .with_confidence(confidence)
            .with_role(DeduplicationRole::KnownBugInLog {
                causes_false_crash_reports: bug.unless_panic,
            })
            .with_log_quotes(lines)
            .with_fix_steps(known_bugs::steps_to_avoid_bug(context, bug))
            .with_fix_steps(warn_if_fix_version_has_other_bug(context, bug))
            .with_follow_up_question(question_to_confirm_bug(bug, version.is_some()));
        Some(finding)
    };
    known_bugs::bugs_on_this_platform(context, |_| true).filter_map(finding).collect()
}

fn find_bug_in_log<'a>(context: &CheckContext<'a>, bug: &KnownBug) -> Option<KnownBugLogMatch<'a>> {
    let log = context.log;
    if bug.unless_panic && log.has_event_of_type::<Panic>() {
        return None;
    }
    let versions: Vec<_> = if bug.is_cli_bug() {
        Vec::from_iter(context.cli.known_version().cloned())
    } else {
        let stored =
            context.providers_of_package(&bug.package).filter_map(|it| it.package_version.clone());
        log.versions_of_plugin(&bug.package).into_iter().chain(stored).collect()
    };
    let Some(lines) = find_log_lines_matching_bug_patterns(log, bug) else {
        let line = line_showing_bug_symptom(log, bug)?;
        let version = versions
            .into_iter()
            .find(|version| bug.affects_version(PackageVersionInUse::new(version)))?;
        return Some(KnownBugLogMatch {
            lines: vec![line],
            affected_version: Some(version),
            confidence: Confidence::Likely,
        });
    };
    let confidence = match (versions.is_empty(), bug.without_version) {
        (false, _) => Confidence::Certain,
        (true, LogMatchConfidence::Likely) => Confidence::Likely,
        (true, LogMatchConfidence::Possible) => Confidence::Possible,
        (true, LogMatchConfidence::Never) => return None,
    };
    let has_bug = |it: &&Version| {
        bug.affects_version(PackageVersionInUse {
            log_shows_bug: true,
            ..PackageVersionInUse::new(it)
        })
    };
    let version = versions.iter().find(has_bug).cloned();
    (version.is_some() || versions.is_empty()).then_some(KnownBugLogMatch {
        lines,
        affected_version: version,
        confidence,
    })
}

/// Returns one log line for each of the bug's patterns, or `None` if the bug has no patterns or any
/// pattern does not match.
fn find_log_lines_matching_bug_patterns<'a>(
    log: &'a Log,
    bug: &KnownBug,
) -> Option<Vec<&'a LogQuote>> {
    let lines = bug.log_rule_ids().iter().map(|id| log.first_match_of_rule(id).map(|it| &it.quote));
    lines.collect::<Option<Vec<_>>>().filter(|lines| !lines.is_empty())
}

/// Finds a log line that shows the bug's effect (a replacement or a crash) on an affected resource
/// type.
fn line_showing_bug_symptom<'a>(log: &'a Log, bug: &KnownBug) -> Option<&'a LogQuote> {
    let state = bug.state.as_ref()?;
    let is_affected_type = |token: &str| {
        state.matches_type(token)
            || state.types.iter().any(|full| urn::short_type_token(full) == token)
            || state.names_users && urn::package_of_type(token) == bug.package
    };
    if bug.replaces {
        log.events_of_type::<Replacement>()
            .find(|it| is_affected_type(&it.type_token))
            .map(|it| it.quote)
    } else if bug.code() == Code::ProviderCrash
        && bug.log_rule_ids().is_empty()
        && log.has_event_of_type::<Panic>()
    {
        let mut lost = log.events_of_type::<ConnectionLost>();
        lost.find(|it| it.type_token.as_deref().is_some_and(is_affected_type)).map(|it| it.quote)
    } else {
        None
    }
}

fn question_to_confirm_bug(bug: &KnownBug, knows_version: bool) -> Option<String> {
    if knows_version {
        let is_confirmed_by_log = !bug.log_rule_ids().is_empty() && bug.os.is_none();
        if is_confirmed_by_log { None } else { bug.follow_up_question.clone() }
    } else if bug.is_cli_bug() {
        Some("What does `pulumi version` print on the machine where the failure happens?".into())
    } else {
        Some(format!("Which version of {} does `pulumi about` list?", bug.package))
    }
}

/// The version that fixes `bug` may have a different bug in the same resource types. If it does,
/// returns a step that tells the user to check the stack before upgrading.
///
/// Returns `None` if any state was scanned, because the state already shows whether the other bug
/// applies.
fn warn_if_fix_version_has_other_bug(context: &CheckContext, bug: &KnownBug) -> Option<Step> {
    if !context.stacks.is_empty() {
        return None;
    }
    let (fixed, types) = (bug.fixed.as_ref()?, &bug.state.as_ref()?.types);
    let other_bug =
        known_bugs::bugs_on_this_platform(context, |it| it == bug.package).find(|other| {
            other.affects_version(PackageVersionInUse::new(fixed))
                && other.state.as_ref().is_some_and(|it| it.types == *types)
        })?;
    let fixed_in_note =
        other_bug.fixed.as_ref().map(|fixed| format!(" (fixed in {fixed})")).unwrap_or_default();
    Some(Step::with_stack_action(
        format!(
            "Check the stack before you upgrade, because version {fixed} {}{fixed_in_note}.",
            other_bug.effect
        ),
        StackAction::CheckUpgrade { package: bug.package.clone(), version: fixed.clone() },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    const SYMPTOM: &str = "panic: Failed to read schema-embed.json\n";

    #[test]
    fn a_matching_version_raises_confidence_to_certain() {
        let confidence = |log: &str| Scenario::from_log(log).expect_one_finding(check).confidence;
        assert_eq!(confidence(SYMPTOM), Confidence::Likely);
        assert_eq!(confidence(&format!("{SYMPTOM}@pulumi/aws 6.62.0")), Confidence::Certain);
    }

    #[test]
    fn an_unaffected_version_or_a_version_without_symptoms_is_not_reported() {
        assert_eq!(
            Scenario::from_log(&format!("{SYMPTOM}@pulumi/aws 6.70.0")).finding_summary(check),
            ""
        );
        assert_eq!(Scenario::from_log("@pulumi/aws 6.62.0").finding_summary(check), "");
    }
}
