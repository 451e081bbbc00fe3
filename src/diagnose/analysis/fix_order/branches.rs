//! Separates a finding's main fix from the alternative fixes that follow it, each of which starts
//! with "Or".

use crate::diagnose::advice::{FixStepPurpose, Step, split_into_alternative_fixes};

/// The number of steps in the main fix, which ends where the first alternative fix starts.
pub fn main_fix_step_count(fix: &[Step]) -> usize {
    fix.iter().position(|step| step.purpose == FixStepPurpose::Alternative).unwrap_or(fix.len())
}

pub fn main_fix_steps(fix: &[Step]) -> &[Step] {
    &fix[..main_fix_step_count(fix)]
}

pub fn main_fix_steps_mut(fix: &mut [Step]) -> &mut [Step] {
    let length = main_fix_step_count(fix);
    &mut fix[..length]
}

/// Calls `change` on the steps of the main fix, and then on the steps of each alternative. The
/// second argument of `change` is true for the main fix.
pub fn for_each_fix_option_mut(fix: &mut Vec<Step>, mut change: impl FnMut(&mut Vec<Step>, bool)) {
    let old = std::mem::take(fix);
    for steps in split_into_alternative_fixes(&old) {
        let is_main_fix = steps[0].purpose != FixStepPurpose::Alternative;
        let mut steps = steps.to_vec();
        change(&mut steps, is_main_fix);
        fix.append(&mut steps);
    }
}
