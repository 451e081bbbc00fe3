//! What the reading of a project depends on, besides its files.

use super::shared_locks::SharedLocks;
use crate::core::{MachinePath, Version};

pub struct Surroundings<'a> {
    /// Where Pulumi would run.
    pub working_directory: &'a MachinePath,
    /// The names that the stacks use, which give .NET package names their hyphens back.
    pub packages: &'a [&'a str],
    pub cli: &'a Version,
    /// This machine is the one being judged, so its runtimes count.
    pub is_this_machine: bool,
    pub locks: &'a SharedLocks,
}
