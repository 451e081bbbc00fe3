//! Inserts a fix step that unlocks a locked stack, before the first command that would fail because
//! of the lock.

use std::collections::HashSet;

use super::branches;
use crate::diagnose::advice::{Command, FixStepPurpose, StackAction, Step};
use crate::diagnose::finding::Finding;
use crate::state::facts::{StackId, StackState};

const RELEASE_LOCK_TEXT: &str =
    "The stack is locked. Make sure that no update is running, then release the lock.";

pub fn insert_unlock_steps(
    findings: &mut [Finding],
    stacks: &[StackState],
    import_steps: &mut Vec<Step>,
) {
    let ids = (0..).map(StackId).zip(stacks);
    let mut locked: HashSet<_> = ids.filter(|(_, it)| it.is_locked()).map(|(id, _)| id).collect();
    if locked.is_empty() {
        return;
    }
    for finding in findings {
        add_unlock_steps_to_fix_and_alternatives(&mut finding.fix, &finding.stacks, &mut locked);
    }
    add_unlock_steps_to_fix_and_alternatives(import_steps, &[StackId(0)], &mut locked);
}

/// Adds steps to `fix` that unlock the locked stacks. Each alternative fix needs its own unlock
/// steps, because a user who chooses the alternative skips the main fix.
fn add_unlock_steps_to_fix_and_alternatives(
    fix: &mut Vec<Step>,
    finding_stacks: &[StackId],
    locked: &mut HashSet<StackId>,
) {
    let mut released_by_main_fix = HashSet::new();
    branches::for_each_fix_option_mut(fix, |steps, is_main_fix| {
        let released = insert_unlock_steps_into_fix(steps, finding_stacks, locked);
        if is_main_fix {
            released_by_main_fix = released;
        }
    });
    for id in released_by_main_fix {
        locked.remove(&id);
    }
}

/// Inserts steps that release stack locks into `steps`, which is a finding's main fix or one of its
/// alternatives. Returns the stacks that the fix unlocks.
fn insert_unlock_steps_into_fix(
    steps: &mut Vec<Step>,
    finding_stacks: &[StackId],
    locked: &HashSet<StackId>,
) -> HashSet<StackId> {
    let mut released = HashSet::new();
    let mut at = 0;
    while let Some(step) = steps.get(at) {
        let ids = step.stacks.as_deref().unwrap_or(finding_stacks);
        let is_cancel = step.stack_action() == Some(&StackAction::Cancel);
        // Also unlock before `pulumi state upgrade`. That command skips a locked stack, which then
        // disappears from the backend.
        let takes_lock = step.stack_action().is_some_and(StackAction::takes_stack_lock)
            || step.command == Some(Command::UpgradeBackend);
        if is_cancel {
            released.extend(ids);
        } else if takes_lock {
            let still_locked = ids.iter().filter(|id| locked.contains(id) && released.insert(**id));
            let still_locked: Vec<_> = still_locked.copied().collect();
            if !still_locked.is_empty() {
                let cancel = Step::with_stack_action(RELEASE_LOCK_TEXT, StackAction::Cancel)
                    .with_purpose(FixStepPurpose::PrepareForFix);
                steps.insert(
                    start_of_consecutive_stack_commands(steps, at),
                    Step { stacks: Some(still_locked), ..cancel },
                );
                at += 1;
            }
        }
        at += 1;
    }
    released
}

/// Returns the index of the first step in the run of consecutive stack commands that ends at
/// `steps[at]`, for example the export in "export, edit, import".
///
/// The stack must be unlocked before that first step. Otherwise the export could be taken during a
/// running update, and would be out of date by the time it is imported.
fn start_of_consecutive_stack_commands(steps: &[Step], at: usize) -> usize {
    let is_in_sequence = |step: &Step| {
        step.stack_action().is_some()
            && step.stacks == steps[at].stacks
            && step.purpose != FixStepPurpose::Alternative
    };
    steps[..at].iter().rposition(|step| !is_in_sequence(step)).map_or(0, |before| before + 1)
}
