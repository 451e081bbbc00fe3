//! The steps that put an older copy of a checkpoint back in place.

use crate::core::bucket::StorageService;
use crate::core::{DeploymentTool, MachinePath};
use crate::diagnose::advice::{Command, FixStepPurpose, Step};

pub const PREVIEW_AFTER_RESTORE_TEXT: &str = "Any resources that the preview would create may \
    already exist, because the restored copy may be out of date. Check in the cloud, and import \
    any that exist. Do not update if the preview would delete or replace anything unexpected.";

pub const MOVE_SETTINGS_BEFORE_RENAME_TEXT: &str = "Before the rename, move the old name's \
    `Pulumi.STACK.yaml` out of the project, if there is one. Otherwise Pulumi overwrites the new \
    name's settings with it.";

pub fn back_up_backend_step(
    state_directory: &MachinePath,
    deployment_tool: DeploymentTool,
) -> Step {
    let directory = match deployment_tool {
        DeploymentTool::Pulumi => state_directory.clone(),
        // Back up only `app`, because the rest of SST's state directory contains secrets.
        DeploymentTool::Sst => state_directory.join("app"),
    };
    Step::with_command("Keep a copy of the backend.", Command::CopyBackend(directory))
        .with_purpose(FixStepPurpose::PrepareForFix)
}

pub fn step_to_preview_restored_stack(stack_name: &str, deployment_tool: DeploymentTool) -> Step {
    let preview_instruction = match deployment_tool {
        DeploymentTool::Pulumi => {
            "Log in to the backend that has the restored checkpoint, and run a preview."
        }
        DeploymentTool::Sst => "Run a preview in the SST app's directory.",
    };
    Step::with_command(
        format!("{preview_instruction} {PREVIEW_AFTER_RESTORE_TEXT}"),
        Command::PreviewStackByName(stack_name.into(), deployment_tool),
    )
}

/// Steps that overwrite `checkpoint` with `copy`. `stack_name` is the name to pass to `--stack`.
/// `state_directory` is `None` if the backend is inside an archive.
pub fn restore_checkpoint_steps(
    stack_name: &str,
    deployment_tool: DeploymentTool,
    state_directory: Option<&MachinePath>,
    copy: &MachinePath,
    checkpoint: &MachinePath,
) -> Vec<Step> {
    let Some(state_directory) = state_directory else {
        return vec![Step::text_only(
            "Extract the backend from the archive, and run stackscan on the extracted directory to \
             get the commands that restore the checkpoint.",
        )];
    };
    let caution = match StorageService::from_url(state_directory.as_str()) {
        Some(_) => "",
        None => {
            " If the scanned directory is a local copy of a bucket, scan the bucket's URL instead."
        }
    };
    vec![
        back_up_backend_step(state_directory, deployment_tool),
        Step::with_command(
            format!("Copy {} over the checkpoint.{caution}", copy.file_name()),
            Command::CopyFile { from: copy.clone(), to: checkpoint.clone() },
        ),
        // A preview cannot show this problem: the moved resource is unchanged in both stacks.
        Step::text_only(
            "If a resource was moved to another stack after that copy was saved, remove it from \
             the restored state with `pulumi state delete`. Otherwise both stacks manage it, and \
             either can destroy it.",
        )
        .only_for(DeploymentTool::Pulumi),
        step_to_preview_restored_stack(stack_name, deployment_tool),
    ]
}
