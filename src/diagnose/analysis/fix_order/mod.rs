//! Orders the fix steps in a report so that the user can run their commands from top to bottom.
//!
//! Each check writes its fix as if its problem were the only one, but one problem can prevent the
//! commands that fix another. This module reorders the steps of every report before its commands
//! are rendered. The order of the findings does not change.

mod blocked_steps;
mod branches;
mod import;
mod locks;
mod state_edits;

use crate::diagnose::advice::Step;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackState;

/// Reorders the fix steps so that each command comes after the steps that it depends on.
///
/// `import_steps` contains the final steps of a `repair` report, which import the repaired state.
/// It is empty for other reports.
pub fn reorder_fix_steps(
    findings: &mut [Finding],
    stacks: &[StackState],
    import_steps: &mut Vec<Step>,
) {
    if !import_steps.is_empty() {
        import::order_fixes_around_state_import(findings, import_steps);
    }
    state_edits::merge_state_imports_per_stack(findings);
    blocked_steps::defer_blocked_steps(findings);
    locks::insert_unlock_steps(findings, stacks, import_steps);
    remove_repeated_one_time_commands(findings);
}

/// Removes duplicates of commands that fail when run twice. For example, two findings may both
/// suggest renaming the same file.
fn remove_repeated_one_time_commands(findings: &mut [Finding]) {
    let mut done = Vec::new();
    for finding in findings {
        for step in branches::main_fix_steps_mut(&mut finding.fix) {
            let Some(command) = step.command.take_if(|it| it.fails_if_run_twice()) else {
                continue;
            };
            if done.contains(&command) {
                step.text += " A command above already does this, so do not run it again.";
            } else {
                done.push(command.clone());
                step.command = Some(command);
            }
        }
    }
}
