//! Releases a stack's lock before the first command that would fail on it.

use std::collections::HashSet;

use super::ways;
use crate::diagnose::advice::{Command, Purpose, StackAction, Step};
use crate::diagnose::finding::Finding;
use crate::state::facts::{Stack, StackId};

const RELEASE: &str = "The stack is locked. Make sure that no update is running, then release it.";

pub fn release_first(findings: &mut [Finding], stacks: &[Stack], import: &mut Vec<Step>) {
    let ids = (0..).map(StackId).zip(stacks);
    let mut locked: HashSet<_> = ids.filter(|(_, it)| it.is_locked()).map(|(id, _)| id).collect();
    if locked.is_empty() {
        return;
    }
    for finding in findings {
        release_in_fix(&mut finding.fix, &finding.stacks, &mut locked);
    }
    release_in_fix(import, &[StackId(0)], &mut locked);
}

/// An alternative is followed in place of the first way, so it counts on nothing that this did.
fn release_in_fix(fix: &mut Vec<Step>, own: &[StackId], locked: &mut HashSet<StackId>) {
    let mut released_by_first = HashSet::new();
    ways::change_each(fix, |way, is_first| {
        let released = release_in_way(way, own, locked);
        if is_first {
            released_by_first = released;
        }
    });
    for id in released_by_first {
        locked.remove(&id);
    }
}

/// Returns the stacks that are unlocked by the end.
fn release_in_way(
    way: &mut Vec<Step>,
    own: &[StackId],
    locked: &HashSet<StackId>,
) -> HashSet<StackId> {
    let mut released = HashSet::new();
    let mut at = 0;
    while let Some(step) = way.get(at) {
        let ids = step.stacks.as_deref().unwrap_or(own);
        let is_cancel = step.action() == Some(&StackAction::Cancel);
        // `pulumi state upgrade` skips a locked stack, which then vanishes from the backend.
        let takes_lock = step.action().is_some_and(StackAction::takes_lock)
            || step.command == Some(Command::UpgradeBackend);
        if is_cancel {
            released.extend(ids);
        } else if takes_lock {
            let still_locked = ids.iter().filter(|id| locked.contains(id) && released.insert(**id));
            let still_locked: Vec<_> = still_locked.copied().collect();
            if !still_locked.is_empty() {
                let cancel = Step::on_stack(RELEASE, StackAction::Cancel).to(Purpose::Prepare);
                way.insert(
                    start_of_procedure(way, at),
                    Step { stacks: Some(still_locked), ..cancel },
                );
                at += 1;
            }
        }
        at += 1;
    }
    released
}

/// An export is worth importing only if no update ran after it, so the lock goes before that too.
fn start_of_procedure(way: &[Step], at: usize) -> usize {
    let is_part_of_it = |step: &Step| {
        step.action().is_some()
            && step.stacks == way[at].stacks
            && step.purpose != Purpose::Alternative
    };
    way[..at].iter().rposition(|step| !is_part_of_it(step)).map_or(0, |before| before + 1)
}
