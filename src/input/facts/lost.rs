//! A stack whose checkpoint in a self-managed backend is missing or damaged.

use serde::{Deserialize, Serialize};

use crate::core::{DeploymentTool, MachinePath};

/// A missing or damaged checkpoint, and the copies that it could be restored from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LostCheckpoint {
    /// The stack name to pass to `--stack`.
    pub stack: String,
    /// The tool that manages the stack: Pulumi or SST.
    #[serde(default, rename = "front_end", skip_serializing_if = "DeploymentTool::is_pulumi")]
    pub deployment_tool: DeploymentTool,
    /// The backend's `.pulumi` directory, or SST's state directory. `None` if the backend is inside
    /// an archive, or if the stack was read from a stackscan snapshot with masked names.
    #[serde(rename = "store")]
    pub state_directory: Option<MachinePath>,
    /// How the checkpoint is damaged, or that it is missing.
    #[serde(rename = "loss")]
    pub damage: CheckpointDamage,
    /// The damaged checkpoint file, if it still exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<MachinePath>,
    /// The newest intact copy of the checkpoint.
    #[serde(rename = "copy")]
    pub newest_intact_copy: Option<CheckpointCopy>,
    /// A copy of the checkpoint that was saved after `newest_intact_copy` but contains an older
    /// state. Importing an old export creates such a copy.
    #[serde(default, rename = "saved_later", skip_serializing_if = "Option::is_none")]
    pub rolled_back_copy: Option<CheckpointCopy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointDamage {
    Empty,
    /// The file is truncated.
    CutShort,
    Damaged,
    /// The JSON is invalid at this position, for example after a manual edit.
    Invalid {
        line: u64,
        column: u64,
    },
    /// The file is a stack export instead of a checkpoint. SST reports no error when it saves an
    /// export as its state, but then cannot load that state.
    Export,
    /// The file does not exist.
    Gone,
    /// The file is valid but has no resources, although the stack had resources after its last
    /// update. This happens when `pulumi stack init` is run after a checkpoint was lost.
    NoResources,
}

/// An intact copy of a checkpoint: a `.bak` file, a backup, or a file in the history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckpointCopy {
    pub file: MachinePath,
    /// The path to copy `file` to in order to restore the checkpoint. Its extension matches the
    /// compression of `file`.
    #[serde(rename = "checkpoint")]
    pub restore_destination: MachinePath,
    /// When the copy was written, in RFC 3339 format.
    pub written_at: Option<String>,
    /// The number of resources in the copy.
    #[serde(rename = "resources")]
    pub resource_count: usize,
    /// The `project/stack` in the copy's URNs, if the stack has been renamed since the copy was
    /// saved. `pulumi stack rename` does not rewrite the URNs in the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_stack_name: Option<String>,
}
