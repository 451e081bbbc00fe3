//! What is needed to read a project besides its own files: the working directory, the CLI version,
//! the packages that the stacks use, and a cache of lock files.

use super::shared_locks::LockFileCache;
use crate::core::{MachinePath, Version};

pub struct ProjectReadContext<'a> {
    /// The directory that Pulumi would run in.
    pub working_directory: &'a MachinePath,
    /// The names of the packages in the stacks' states. They help to map a .NET package ID such as
    /// `Pulumi.AzureNative` to its plugin name, `azure-native`.
    pub packages_used_by_stacks: &'a [&'a str],
    pub cli_version: &'a Version,
    /// Whether Pulumi runs on this machine. If so, the scan also checks that the language runtime
    /// is installed.
    pub pulumi_runs_on_this_machine: bool,
    pub lock_file_cache: &'a LockFileCache,
}
