//! Classifies files, so that a caller such as the web page can choose the right command for them.

use std::path::Path;

use super::options::Options;
use crate::diagnose::checks::integrity_rules;
use crate::input::read::role::{self, FileRole};
use crate::state::read::StateReadPlan;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// Detects what kind of input a file is, from its name and content. If [`Options::use_files`] was
/// called, the file is read from memory. A file that cannot be read is classified by its name
/// alone.
pub fn role_of(file: impl AsRef<Path>, options: &Options) -> FileRole {
    let bugs = KnownBugs::default();
    role::detect_file_role(
        &*options.system_for_run(),
        file.as_ref(),
        &StateReadPlan::for_checking_pinned_versions(&bugs, integrity_rules::find_integrity_errors),
    )
}
