//! `checkpoint-lost`: a stack's checkpoint file is empty, truncated, corrupt or missing.

use crate::core::bucket::StorageService;
use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::{Command, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::restore::{
    MOVE_SETTINGS_BEFORE_RENAME_TEXT, PREVIEW_AFTER_RESTORE_TEXT, back_up_backend_step,
    restore_checkpoint_steps, step_to_preview_restored_stack,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::input::facts::{CheckpointCopy, CheckpointDamage, LostCheckpoint};
use crate::state::facts::StackState;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let to_finding = |lost: &LostCheckpoint| {
        let finding = lost_checkpoint_finding(lost);
        // A checkpoint that has merely lost its resources can still be read, so it also appears in
        // `context.stacks`. Checkpoints with any other damage do not.
        let is_lost_stack = |stack: &StackState| {
            lost.damage == CheckpointDamage::NoResources
                && stack.resource_count == 0
                && stack.full_name.as_ref() == Some(&lost.stack)
        };
        match context.stacks_with_ids().find(|(_, stack)| is_lost_stack(stack)) {
            Some((id, _)) => finding.with_stack_named_in_message(id),
            None => finding,
        }
    };
    context.lost_checkpoints.iter().map(to_finding).collect()
}

fn lost_checkpoint_finding(lost: &LostCheckpoint) -> Finding {
    let problem = match lost.damage {
        CheckpointDamage::Empty => "is empty",
        CheckpointDamage::CutShort => "is truncated",
        CheckpointDamage::Damaged => "is damaged",
        CheckpointDamage::Invalid { .. } => "cannot be parsed",
        CheckpointDamage::Export => "is in export format, which SST cannot load",
        CheckpointDamage::Gone => "is missing, but its history still exists",
        CheckpointDamage::NoResources => "has no resources, although its last update left some",
    };
    let message = format!("The checkpoint of {} {problem}", lost.stack);
    let caution = "Do not run an update or create the stack again: without the state, Pulumi \
         would create every resource again. Make sure that no update is still running.";
    let finding = Finding::new(Code::CheckpointLost, Severity::Error, message)
        .with_fix_steps([Step::precaution(caution)]);
    let finding = match lost.damage {
        // `pulumi state delete` and `pulumi stack import` can empty a stack on purpose.
        CheckpointDamage::NoResources => finding
            .with_severity(Severity::Warning)
            .with_confidence(Confidence::Likely)
            .with_follow_up_question(Some("Was the stack emptied on purpose? If so, ignore this.")),
        _ => finding,
    };
    if let CheckpointDamage::Invalid { line, column } = lost.damage {
        return with_advice_to_fix_syntax_error(finding, lost, line, column);
    }
    if lost.damage == CheckpointDamage::Export {
        return with_advice_to_convert_export(finding, lost);
    }
    let Some(copy) = &lost.newest_intact_copy else {
        return finding.with_fix_step(
            "Restore the newest complete copy of the state. Look for a `.bak` file, a file in the \
             backend's `history`, `backups` or `snapshot` directory, an earlier version in the \
             bucket, or an export.",
        );
    };
    let later_copy_step = lost.rolled_back_copy.as_ref().map(|later| {
        let condition = match later.resource_count {
            0 => {
                "If someone deliberately emptied the stack, or deliberately removed and recreated \
                 it"
            }
            _ => "That copy contains an older state. If someone deliberately rolled the stack back",
        };
        let text = format!(
            "The most recently saved copy is {}. {condition}, restore that copy instead of the one \
             in the steps below.",
            describe_checkpoint_copy(later)
        );
        Step::precaution(text)
    });
    finding
        .with_evidence(format!(
            "The newest complete copy of the state is {}.",
            describe_checkpoint_copy(copy)
        ))
        .with_evidence(
            "That copy may lack later changes, including `pulumi state` edits such as `protect`.",
        )
        .with_fix_steps(later_copy_step)
        .with_fix_steps(steps_to_restore_lost_checkpoint(lost, copy))
}

/// Advises fixing a syntax error by hand. The file is complete and may be newer than any backup, so
/// correcting it loses no data.
fn with_advice_to_fix_syntax_error(
    finding: Finding,
    lost: &LostCheckpoint,
    line: u64,
    column: u64,
) -> Finding {
    let name = lost.file.as_ref().map_or("the checkpoint", |file| file.file_name());
    let mut finding = finding
        .with_evidence(format!(
            "The first syntax error in {name} is at line {line}, column {column}."
        ))
        .with_fix_steps(backup_step(lost))
        .with_fix_step(format!(
            "Open {name} and correct line {line}. If the file is compressed, decompress it first \
             and compress it again under the same name. Then scan the backend again."
        ));
    if let Some(file) = &lost.file {
        finding = finding.with_file_location(file, line as usize);
    }
    with_restore_as_alternative(finding, lost)
}

/// Advises converting an export that was stored as SST's state. The export is complete, and may
/// have resources that no other copy has.
fn with_advice_to_convert_export(finding: Finding, lost: &LostCheckpoint) -> Finding {
    let file = lost.file.as_ref().map_or("the checkpoint", |file| file.as_str());
    let backup = backup_step(lost);
    let finding = finding
        .with_fix_steps(backup)
        .with_fix_step(format!(
            "Convert the export to a checkpoint, so that no resource is lost. Pass {file} to \
             `stackscan repair` with `-o repaired.json`, and then copy `repaired.json` over \
             that file."
        ))
        .with_fix_steps([step_to_preview_restored_stack(&lost.stack, lost.deployment_tool)]);
    with_restore_as_alternative(finding, lost)
}

fn backup_step(lost: &LostCheckpoint) -> Option<Step> {
    Some(back_up_backend_step(lost.state_directory.as_ref()?, lost.deployment_tool))
}

fn with_restore_as_alternative(finding: Finding, lost: &LostCheckpoint) -> Finding {
    match &lost.newest_intact_copy {
        Some(copy) => finding
            .with_alternative_fix(format!(
                "Or restore the newest complete copy, {}:",
                describe_checkpoint_copy(copy)
            ))
            .with_fix_steps(steps_to_restore_lost_checkpoint(lost, copy)),
        None => finding,
    }
}

fn describe_checkpoint_copy(
    CheckpointCopy { file, written_at, resource_count, .. }: &CheckpointCopy,
) -> String {
    let time = written_at.as_ref().map(|time| format!(", from {time}")).unwrap_or_default();
    format!("{file}{time}, with {}", text::count_with_noun(*resource_count, "resource"))
}

fn steps_to_restore_lost_checkpoint(lost: &LostCheckpoint, copy: &CheckpointCopy) -> Vec<Step> {
    let backup = backup_step(lost);
    if let Some(old_name) = &copy.old_stack_name {
        let text = format!(
            "Do not copy this file over the checkpoint: its URNs belong to {old_name}, so the \
             next update would delete and recreate every resource. Continue only if {old_name} \
             is this stack's old name and no stack has that name now. First, restore the file \
             as the checkpoint of {old_name}. Next, move any checkpoint of {stack} out of the \
             backend. Then run `pulumi stack rename` to rename the restored stack to {stack}, \
             which rewrites the URNs. {MOVE_SETTINGS_BEFORE_RENAME_TEXT} Finally, run a \
             preview. {PREVIEW_AFTER_RESTORE_TEXT}",
            stack = lost.stack
        );
        return backup.into_iter().chain([Step::text_only(text)]).collect();
    }
    // The intact copy may already be in place next to the damaged file, with a different
    // compression (such as `.json.gz` instead of `.json`). Pulumi reads whichever of the two is
    // newer, so renaming the damaged file is enough.
    if let (Some(backup), Some(damaged)) = (backup, &lost.file)
        && copy.file == copy.restore_destination
    {
        let text = format!(
            "Rename {}, so that Pulumi reads {} instead.",
            damaged.file_name(),
            copy.file.file_name()
        );
        let rename = match StorageService::from_url(damaged.as_str()) {
            Some(_) => Step::text_only(text),
            None => Step::with_command(text, Command::DisableFileByRenaming(damaged.clone())),
        };
        return vec![
            backup,
            rename,
            step_to_preview_restored_stack(&lost.stack, lost.deployment_tool),
        ];
    }
    restore_checkpoint_steps(
        &lost.stack,
        lost.deployment_tool,
        lost.state_directory.as_ref(),
        &copy.file,
        &copy.restore_destination,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::MachinePath;
    use crate::diagnose::checks::scenario::Scenario;

    fn suggested_commands(newest_intact_copy: Option<CheckpointCopy>) -> Vec<Command> {
        let store = Some(MachinePath::parse("/state/.pulumi"));
        let lost = LostCheckpoint {
            stack: "dev".into(),
            deployment_tool: Default::default(),
            state_directory: store,
            damage: CheckpointDamage::Gone,
            file: None,
            newest_intact_copy,
            rolled_back_copy: None,
        };
        Scenario::new()
            .lost_checkpoint(lost)
            .expect_one_finding(check)
            .fix
            .into_iter()
            .filter_map(|it| it.command)
            .collect()
    }

    #[test]
    fn backend_is_backed_up_before_the_checkpoint_is_restored() {
        let [file, restore_destination] = ["/dev.json.bak", "/dev.json"].map(MachinePath::parse);
        let copy = CheckpointCopy {
            file,
            restore_destination,
            written_at: None,
            resource_count: 3,
            old_stack_name: None,
        };
        assert!(matches!(
            suggested_commands(Some(copy))[..],
            [Command::CopyBackend(_), Command::CopyFile { .. }, Command::PreviewStackByName(..)]
        ));
    }

    #[test]
    fn a_restore_warns_about_resources_that_were_moved_to_another_stack() {
        let [store, copy, checkpoint] = ["/.pulumi", "/a.bak", "/a"].map(MachinePath::parse);
        let steps =
            restore_checkpoint_steps("dev", Default::default(), Some(&store), &copy, &checkpoint);
        assert!(steps.iter().any(|step| step.text.contains("moved to another stack")));
    }

    #[test]
    fn no_commands_are_suggested_without_a_copy() {
        assert_eq!(suggested_commands(None), []);
    }
}
