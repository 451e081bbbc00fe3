//! What a backend records about each update of a stack.

use std::time::SystemTime;

use crate::core::MachinePath;

/// One update, refresh or destroy. The backend also records the stack's configuration, the commit
/// message and e-mail addresses, but stackscan does not keep them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UpdateRecord {
    /// When the update ended, or when it started if it has not ended.
    pub end_or_start_time: Option<SystemTime>,
    /// Pulumi's name for the operation, such as `update` or `refresh`.
    pub kind: Option<String>,
    /// Pulumi's name for the outcome, such as `succeeded` or `failed`.
    pub result: Option<String>,
    /// The author of the Git commit that was deployed. Someone else may have run the update.
    pub author: Option<String>,
    pub commit: Option<String>,
    pub cli_version: Option<String>,
    /// Whether the backend has a record of this update, but the record could not be read.
    pub is_damaged: bool,
    /// Whether the update is known not to have deleted any cloud resource.
    pub deleted_nothing: bool,
    /// Where the backend stores the state as it was after the update.
    pub saved_state_location: Option<SavedStateLocation>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SavedStateLocation {
    /// A copy of the checkpoint in a self-managed backend.
    File {
        path: MachinePath,
        /// The checkpoint path to copy the file to when restoring it. The extension matches the
        /// file's compression format.
        restore_destination: MachinePath,
    },
    /// The number to pass to `pulumi stack export --version`, in Pulumi Cloud.
    VersionInPulumiCloud(u64),
}
