//! Adds the results of `repair` to a report: the edits that were made, and the steps that the user
//! follows to import the repaired state.

use super::edit::Edit;
use super::finding::Fix;
use super::root::{ReasonNotToImportState, RepairResult, Report};
use crate::core::{DeploymentTool, remove_duplicates};
use crate::diagnose::advice::{
    CurrentRepairInvocation, FixStepPurpose, ShellCommandWriter, StackAction, StacksToFix, Step,
};
use crate::diagnose::advice::{adapt_steps_to_deployment_tool, reword_for_deployment_tool};
use crate::state::facts::{RepairFlag, StackId, StackState};
use crate::state::repair;

/// The edits that `repair` made, and its outcome. The report uses them to tell the user how to
/// import the repaired state.
pub struct RepairPlan<'a> {
    pub repair_invocation: CurrentRepairInvocation<'a>,
    pub edits: Vec<repair::RepairEdit>,
    pub result: RepairResult,
    pub import_obstacle: Option<ReasonNotToImportState>,
    /// Whether the state was valid before the repair. Pulumi refuses to import an invalid state, so
    /// if this is false, the user cannot undo the repair by importing the backup.
    pub was_original_state_valid: bool,
}

impl Report {
    pub(super) fn with_repair_plan(
        self,
        plan: &RepairPlan,
        steps: &[Step],
        command_writer: &ShellCommandWriter,
    ) -> Self {
        let edit = |repair::RepairEdit {
                        kind,
                        description: text,
                        changed_urns: mut resources,
                        risk_warnings: cautions,
                    }| {
            remove_duplicates(&mut resources);
            let reword =
                |it: &String| reword_for_deployment_tool(it, command_writer.deployment_tool);
            Edit { kind, text, resources, cautions: cautions.iter().map(reword).collect() }
        };
        let steps = command_writer
            .write_steps(steps, StacksToFix { stacks: &[StackId(0)], is_update_blocked: false });
        let has_file =
            matches!(plan.result, RepairResult::Written | RepairResult::ReturnedToLibraryCaller);
        Self {
            edits: plan.edits.iter().cloned().map(edit).collect(),
            import_drops: command_writer
                .stacks
                .iter()
                .filter(|it| it.deployment_tool.is_pulumi())
                .flat_map(data_lost_on_import)
                .collect(),
            next_steps: steps.into_iter().map(Fix::from_step).collect(),
            written: plan.repair_invocation.output_file.filter(|_| has_file).map(String::from),
            repair_result: Some(plan.result),
            import_obstacle: plan.import_obstacle.clone(),
            ..self
        }
    }
}

fn data_lost_on_import(stack: &StackState) -> Vec<String> {
    let pending = stack
        .pending_operations
        .iter()
        .map(|it| format!("The pending operation ({}) on {}.", it.operation, it.urn));
    let always =
        "Any field that Pulumi does not recognize, and the last digits of any integer above 2^53.";
    pending.chain([always.into()]).collect()
}

impl RepairPlan<'_> {
    /// The steps that import the repaired state. Empty if that state should not be imported.
    pub(super) fn steps_to_import_repaired_state(&self, stacks: &[StackState]) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.result == RepairResult::StillInvalid || self.import_obstacle.is_some() {
            return steps;
        }
        for flag in self.repair_invocation.flags {
            if let RepairFlag::Repin { package, to, .. } = flag
                && let Ok(version) = to.parse()
            {
                let check = StackAction::CheckUpgrade { package: package.clone(), version };
                let text = format!("Check for known problems with the upgrade to {package} {to}.");
                steps.push(
                    Step::with_stack_action(text, check)
                        .with_purpose(FixStepPurpose::PrepareForFix),
                );
            }
        }
        if self.result == RepairResult::NotWritten {
            steps.push(Step::with_stack_action(
                "Write the repaired state.",
                StackAction::repair(Vec::new()),
            ));
        }
        let backend = stacks.first().and_then(|stack| stack.backend.as_ref());
        let has_checkpoint = backend.is_some_and(|it| it.stack_checkpoint_path.is_some())
            && self.repair_invocation.checkpoint_saved_at.is_some();
        if has_checkpoint {
            let text = "Back up the checkpoint file, so that the import can be undone.";
            steps.push(
                Step::with_stack_action(text, StackAction::CopyCheckpoint)
                    .with_purpose(FixStepPurpose::PrepareForFix),
            );
        }
        steps.extend([
            Step::with_stack_action(
                "Make sure that no update is running, and import the repaired state. This needs the stack's passphrase or key.",
                StackAction::ImportRepairedFile,
            ).only_for(DeploymentTool::Pulumi),
            Step::with_stack_action("Make sure that no update is running, and import the repaired state.", StackAction::ImportRepairedFile)
                .only_for(DeploymentTool::Sst),
            Step::with_stack_action(
                "Run a preview. If it shows an unexpected create, replace or delete, do not run an update.",
                StackAction::Preview,
            ),
        ]);
        // If the checkpoint file was backed up above, undo the import by copying that backup over
        // the checkpoint file. Running `pulumi stack import` on the backup is only a fallback,
        // because Pulumi refuses to import a state that still has the original errors.
        if has_checkpoint {
            let text = "Or, to undo the import, restore the checkpoint file from your backup \
                before you run an update.";
            steps.push(
                Step::with_stack_action(text, StackAction::RestoreCheckpoint)
                    .with_purpose(FixStepPurpose::Alternative),
            );
        } else if self.was_original_state_valid {
            steps.push(Step::alternative(
                "Or, to undo the import, import the backup with `pulumi stack import` before you run an update.",
            ).only_for(DeploymentTool::Pulumi));
            steps.push(Step::alternative(
                "Or, to undo the import, run `stackscan repair` on the backup to convert it to a \
                 file that SST can load. Then import that file in the same way as the repaired \
                 state.",
            ).only_for(DeploymentTool::Sst));
        }
        adapt_steps_to_deployment_tool(
            steps,
            stacks.first().map(|stack| stack.deployment_tool).unwrap_or_default(),
        )
    }
}
