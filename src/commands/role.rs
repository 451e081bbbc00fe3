//! What a front end needs to choose a command for files that it was simply handed.

use std::path::Path;

use super::options::Options;
use crate::diagnose::checks::integrity_rules;
use crate::input::read::role::{self, FileRole};
use crate::state::read::ReadPlan;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// What the file is for, by its name and its content. It follows [`Options::use_files`].
/// A file that cannot be read is told by its name alone.
pub fn role_of(file: impl AsRef<Path>, options: &Options) -> FileRole {
    let bugs = KnownBugs::default();
    role::of(&*options.system(), file.as_ref(), &ReadPlan::for_pins(&bugs, integrity_rules::faults))
}
