//! Information that a self-managed backend has about a stack, other than its state.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::core::MachinePath;

/// Whether the URL is an `s3://` backend with a custom endpoint, such as a MinIO server.
pub fn has_s3_endpoint(backend_url: &str) -> bool {
    backend_url.starts_with("s3://") && backend_url.contains("endpoint=")
}

/// The self-managed backend that stores a stack.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StackBackendInfo {
    /// Whether the backend stores stacks by name alone, without a directory for each project.
    #[serde(rename = "legacy_layout")]
    pub uses_legacy_layout: bool,
    /// The number of lock files that the stack has.
    #[serde(rename = "locks")]
    pub lock_count: usize,
    /// The most recent lock on the stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_lock: Option<StackLock>,
    /// Whether the backend's `meta.yaml` has a `version` other than 0 or 1.
    #[serde(default, rename = "unknown_version", skip_serializing_if = "std::ops::Not::not")]
    pub has_unknown_meta_yaml_version: bool,
    /// The absolute path of the backend's `.pulumi` directory, or of SST's state directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "store")]
    pub state_directory: Option<MachinePath>,
    /// The path of the stack's current checkpoint file. `None` if a shell command cannot access it,
    /// for example inside an archive.
    #[serde(skip)]
    pub stack_checkpoint_path: Option<MachinePath>,
    /// Whether the user's `pulumi` is logged in to a different backend. If so, the scanned
    /// directory may be an outdated copy that is no longer in use.
    #[serde(skip)]
    pub is_cli_using_other_backend: bool,
}

/// The contents of a stack's lock file. The file may be empty, so every field is optional.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackLock {
    pub user: Option<String>,
    pub host: Option<String>,
    /// When the lock was taken, in RFC 3339 format.
    pub taken_at: Option<String>,
    /// The age of the lock when stackscan read it. `None` if the current time is unavailable, as in
    /// a browser.
    pub age_in_seconds: Option<u64>,
}

/// The newest checkpoint in a stack's history that contains a resource missing from the current
/// state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResourceFoundInHistory {
    pub file: MachinePath,
    /// The number of checkpoints in the history that are newer than `file`.
    #[serde(rename = "newer_copies")]
    pub newer_checkpoint_count: usize,
    /// Whether the missing resource may have been deleted from the cloud. If false, the resource
    /// was only removed from the state by mistake.
    ///
    /// The resource disappeared after `file` was saved, so the next update decides this value. It
    /// is true if that update deleted any resource, or if the update's record or checkpoint is
    /// unavailable. For example, `pulumi state move` leaves no record in the history.
    #[serde(rename = "may_have_been_deleted")]
    pub possibly_deleted_from_cloud: bool,
}

/// A file that contains a newer state of a stack than the state that stackscan was given.
#[derive(Debug, Clone, PartialEq)]
pub struct FileWithNewerState {
    pub file: MachinePath,
    pub written_at: SystemTime,
}
