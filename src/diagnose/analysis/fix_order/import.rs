//! Fits the findings of a `repair` report around the import that closes it. The findings are about
//! the repaired file, while their commands would act on the stack as it is before that import.

use super::{state_edits, waiting, ways};
use crate::core::Severity;
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::finding::Finding;

const AFTER_IMPORT: &str = "After the import below, scan the stack again for the commands.";

pub fn put_first(findings: &mut [Finding], import: &mut Vec<Step>) {
    let mut edits = Vec::new();
    for finding in findings.iter_mut() {
        if finding.severity == Severity::Error && state_edits::imports_state(finding) {
            edits.extend(take_edits_by_hand(finding));
        }
        ways::change_each(&mut finding.fix, |way, _| postpone(way));
    }
    // They go before the backup, so that nothing changes the stack between that and the import.
    let is_before = |step: &Step| {
        matches!(step.action(), Some(StackAction::CheckMove { .. } | StackAction::Repair(_)))
    };
    let at = import.iter().take_while(|step| is_before(step)).count();
    import.splice(at..at, edits);
    if findings.iter().any(|finding| finding.severity == Severity::Error) {
        state_edits::expect_errors(import);
    }
}

/// The repaired file still has this error, so it is edited before it is imported.
fn take_edits_by_hand(finding: &mut Finding) -> Vec<Step> {
    let is_edit = |step: &&Step| step.action() == Some(&StackAction::Edit);
    let mut edits: Vec<_> = ways::first(&finding.fix).iter().filter(is_edit).cloned().collect();
    if edits.is_empty() {
        return edits;
    }
    let code = finding.code;
    let text = format!("The repaired state still has the `{code}` error above. Open its file.");
    edits.insert(0, Step::say(text));
    let start = finding.fix.iter().position(|step| step.action().is_some()).unwrap_or_default();
    let pointer =
        Step::say("Edit the repaired state before you import it, as the steps below say.");
    finding.fix.splice(start..ways::first_len(&finding.fix), [pointer]);
    edits
}

/// Run before the import, a command on the stack would fail, or be undone by it. What each step
/// says is kept.
fn postpone(way: &mut Vec<Step>) {
    let must_wait = |step: &Step| {
        let is_stopped = waiting::stopped_by(step, Severity::Note).is_some();
        is_stopped && step.action() != Some(&StackAction::Cancel)
    };
    let Some(first) = way.iter().position(must_wait) else { return };
    for step in way[first..].iter_mut().filter(|step| step.action().is_some()) {
        step.command = None;
    }
    way.push(Step::say(AFTER_IMPORT));
}
