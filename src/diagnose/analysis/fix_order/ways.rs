//! A fix is a first way, which is what gets pasted, and then alternatives that start with "Or".

use crate::diagnose::advice::{Purpose, Step};

/// Where the first alternative starts.
pub fn first_len(fix: &[Step]) -> usize {
    fix.iter().position(|step| step.purpose == Purpose::Alternative).unwrap_or(fix.len())
}

pub fn first(fix: &[Step]) -> &[Step] {
    &fix[..first_len(fix)]
}

pub fn first_mut(fix: &mut [Step]) -> &mut [Step] {
    let length = first_len(fix);
    &mut fix[..length]
}

/// Rewrites each way. `change` is told whether it has the first.
pub fn change_each(fix: &mut Vec<Step>, mut change: impl FnMut(&mut Vec<Step>, bool)) {
    let old = std::mem::take(fix);
    for way in old.chunk_by(|_, next| next.purpose != Purpose::Alternative) {
        let is_first = way[0].purpose != Purpose::Alternative;
        let mut way = way.to_vec();
        change(&mut way, is_first);
        fix.append(&mut way);
    }
}
