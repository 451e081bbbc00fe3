//! Combines the fixes for all errors in one stack's state into a single import. Pulumi rejects a
//! file that still has any of the errors, so separate imports would fail at the first one.

use std::collections::{BTreeMap, HashSet};

use super::branches;
use crate::core::Severity;
use crate::diagnose::advice::{Command, RepairCommand, StackAction, Step};
use crate::diagnose::code::{BlockedCommands, Code};
use crate::diagnose::finding::Finding;
use crate::state::facts::{RepairFlag, StackId};

pub fn merge_state_imports_per_stack(findings: &mut [Finding]) {
    let mut by_stack = BTreeMap::<StackId, Vec<usize>>::new();
    let mut stacks_with_other_errors = HashSet::<StackId>::new();
    let mut all_stacks_have_other_errors = false;
    for (position, finding) in findings.iter().enumerate() {
        match finding.stacks[..] {
            _ if finding.severity != Severity::Error => {}
            [stack] if has_state_import_step(finding) => {
                by_stack.entry(stack).or_default().push(position)
            }
            // An error that is not tied to a stack appears in the `stackscan repair` report of
            // every stack. The exceptions are a lost checkpoint and an error found in a log, which
            // `repair` would not report.
            [] => {
                all_stacks_have_other_errors |=
                    finding.code != Code::CheckpointLost && !finding.is_from_log()
            }
            _ => stacks_with_other_errors.extend(&finding.stacks),
        }
    }
    for (stack, positions) in by_stack {
        if positions.len() > 1 {
            merge_into_one_import(findings, &positions);
        }
        if all_stacks_have_other_errors || stacks_with_other_errors.contains(&stack) {
            positions
                .iter()
                .for_each(|position| add_fail_on_never_flag(&mut findings[*position].fix));
        }
    }
}

pub fn has_state_import_step(finding: &Finding) -> bool {
    branches::main_fix_steps(&finding.fix).iter().any(is_import_step)
}

fn is_import_step(step: &Step) -> bool {
    matches!(
        step.stack_action(),
        Some(StackAction::ImportEditedFile | StackAction::ImportRepairedFile)
    )
}

/// Adds `--fail-on never` to the fix's `stackscan repair` commands. Otherwise an unrelated error
/// would stop a pasted script before its import step.
pub fn add_fail_on_never_flag(fix: &mut [Step]) {
    for step in branches::main_fix_steps_mut(fix) {
        if let Some(Command::ForEachStack(StackAction::Repair(repair))) = &mut step.command {
            repair.exits_zero_despite_errors = true;
        }
    }
}

/// Merges the fixes of the findings at `positions` into one sequence: export the state, make all
/// the manual edits, run `stackscan repair` for the remaining errors, and import the result.
fn merge_into_one_import(findings: &mut [Finding], positions: &[usize]) {
    let main_steps = |position: &usize| branches::main_fix_steps(&findings[*position].fix);
    let is_manual_edit = |position: &&usize| {
        main_steps(position)
            .iter()
            .any(|step| step.stack_action() == Some(&StackAction::ExportStateForEditing))
    };
    let exporter = positions.iter().find(is_manual_edit).copied();
    let importer = positions.iter().rfind(is_manual_edit).copied().unwrap_or(positions[0]);
    let repair = combined_repair_command(positions.iter().flat_map(main_steps), exporter.is_some());
    let code = findings[importer].code;
    for &position in positions {
        let side = if position < importer { "below" } else { "above" };
        let finding = &mut findings[position];
        let mut steps = Vec::new();
        let mut old = branches::main_fix_steps(&finding.fix).iter().cloned().peekable();
        while let Some(step) = old.next() {
            match step.stack_action() {
                Some(StackAction::ExportStateForEditing) if Some(position) != exporter => {}
                Some(StackAction::Repair(_)) if position == importer => {
                    steps.extend(repair.clone().map(|it| Step::with_stack_action(&step.text, it)));
                }
                Some(StackAction::Repair(_)) => steps.push(Step::text_only(format!(
                    "{} No separate command is needed: the fix for `{code}` {side} runs \
                     `stackscan repair`, which also makes this change.",
                    step.text
                ))),
                Some(StackAction::ImportEditedFile) if position == importer && repair.is_some() => {
                    let text = "Run `stackscan repair` to fix the other errors in the edited file.";
                    steps.extend(repair.clone().map(|it| Step::with_stack_action(text, it)));
                    steps.push(Step::with_stack_action(
                        "Import the repaired state.",
                        StackAction::ImportRepairedFile,
                    ));
                }
                _ if position != importer && is_import_step(&step) => {
                    if step.stack_action() == Some(&StackAction::ImportEditedFile) {
                        steps.push(Step::text_only(format!(
                            "Do not import the file yet: the `{code}` fix below edits the same \
                             file."
                        )));
                    }
                    old.next_if(|next| next.stack_action() == Some(&StackAction::Preview));
                }
                _ => steps.push(step),
            }
        }
        finding.fix.splice(..branches::main_fix_step_count(&finding.fix), steps);
    }
    // The state edits of all the merged fixes take effect only when the state is imported, which
    // happens in the fix of `findings[importer]`. Mark that finding as blocking, so that commands
    // that load the state are ordered after the import.
    findings[importer].blocked_commands = Some(BlockedCommands::CommandsThatLoadState);
}

fn combined_repair_command<'a>(
    steps: impl Iterator<Item = &'a Step>,
    reads_edited_file: bool,
) -> Option<StackAction> {
    let mut combined = None;
    for step in steps {
        let Some(StackAction::Repair(repair)) = step.stack_action() else { continue };
        let flags: &mut Vec<_> = combined.get_or_insert_default();
        for flag in &repair.flags {
            if !flags.contains(flag) {
                flags.push(flag.clone());
            }
        }
    }
    let mut flags = combined?;
    // `stackscan repair` accepts `--restore-from` only once. If one fix needs the user to supply a
    // copy of the state (the `OLDER` placeholder), keep that flag and drop those that name a copy
    // in the backend's history. `repair` finds those copies by itself.
    if flags.contains(&RepairFlag::restore_from_placeholder_file()) {
        flags.retain(|flag| !matches!(flag, RepairFlag::RestoreFrom(_)));
        flags.push(RepairFlag::restore_from_placeholder_file());
    }
    Some(StackAction::Repair(RepairCommand {
        flags,
        reads_hand_edited_state: reads_edited_file,
        exits_zero_despite_errors: false,
    }))
}
