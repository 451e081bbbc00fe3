//! Orders the fix steps of a `repair` report relative to the step that imports the repaired state.
//! The findings describe the repaired file, so their commands must not run on the stack until that
//! file is imported.

use super::{blocked_steps, branches, state_edits};
use crate::core::Severity;
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::finding::Finding;

const RESCAN_AFTER_IMPORT_TEXT: &str = "These steps must wait until the repaired state is \
    imported (see below). After the import, scan the stack again to get the commands to run.";

pub fn order_fixes_around_state_import(findings: &mut [Finding], import_steps: &mut Vec<Step>) {
    let mut edits = Vec::new();
    for finding in findings.iter_mut() {
        if finding.severity == Severity::Error && state_edits::has_state_import_step(finding) {
            edits.extend(extract_manual_edit_steps(finding));
        }
        branches::for_each_fix_option_mut(&mut finding.fix, |steps, _| {
            remove_commands_blocked_until_import(steps)
        });
    }
    // `steps_to_import_repaired_state` backs up the stack's state and then imports the repaired
    // file. Put the manual edits of that file before the backup, so that the import directly
    // follows the backup and nothing changes the stack in between.
    let stays_before_edits = |step: &Step| {
        matches!(
            step.stack_action(),
            Some(StackAction::CheckUpgrade { .. } | StackAction::Repair(_))
        )
    };
    let at = import_steps.iter().take_while(|step| stays_before_edits(step)).count();
    import_steps.splice(at..at, edits);
    if findings.iter().any(|finding| finding.severity == Severity::Error) {
        state_edits::add_fail_on_never_flag(import_steps);
    }
}

/// Removes from `finding` the steps that edit the state file by hand, and returns them so that the
/// caller can place them before the import. `stackscan repair` did not fix this finding's error, so
/// the user must correct its output file before importing it.
fn extract_manual_edit_steps(finding: &mut Finding) -> Vec<Step> {
    let is_edit = |step: &&Step| step.stack_action() == Some(&StackAction::EditExportedFile);
    let mut edits: Vec<_> =
        branches::main_fix_steps(&finding.fix).iter().filter(is_edit).cloned().collect();
    if edits.is_empty() {
        return edits;
    }
    let code = finding.code;
    let text = format!(
        "The repaired state still has the `{code}` error shown above. Open the repaired file to \
         edit it."
    );
    edits.insert(0, Step::text_only(text));
    let start =
        finding.fix.iter().position(|step| step.stack_action().is_some()).unwrap_or_default();
    let see_below = Step::text_only(
        "Edit the repaired state before you import it, as described in the steps below.",
    );
    finding.fix.splice(start..branches::main_fix_step_count(&finding.fix), [see_below]);
    edits
}

/// Removes the commands that cannot run on the stack until the repaired state is imported, but
/// keeps the text of their steps. If they ran earlier, they would either fail or be undone by the
/// import.
fn remove_commands_blocked_until_import(steps: &mut Vec<Step>) {
    let must_wait = |step: &Step| {
        let needs_stack = blocked_steps::command_category_of_step(step, Severity::Note).is_some();
        needs_stack && step.stack_action() != Some(&StackAction::Cancel)
    };
    let Some(first) = steps.iter().position(must_wait) else { return };
    for step in steps[first..].iter_mut().filter(|step| step.stack_action().is_some()) {
        step.command = None;
    }
    steps.push(Step::text_only(RESCAN_AFTER_IMPORT_TEXT));
}
