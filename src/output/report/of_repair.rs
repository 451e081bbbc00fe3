//! Adds the plan of a repair to the report on its result.

use super::edit::Edit;
use super::finding::Fix;
use super::whole::{Ending, NoImport, Report};
use crate::core::drop_repeats;
use crate::diagnose::advice::{Purpose, RepairRun, Scope, StackAction, Step, Terminal};
use crate::state::facts::{RepairFlag, Stack, StackId};
use crate::state::repair;

pub struct Plan<'a> {
    pub run: RepairRun<'a>,
    pub edits: Vec<repair::Edit>,
    pub ending: Ending,
    pub no_import: Option<NoImport>,
    /// Pulumi would take the input as it was, and so a backup of it too.
    pub was_loadable: bool,
}

impl Report {
    pub(super) fn with_plan(self, plan: &Plan, steps: &[Step], terminal: &Terminal) -> Self {
        let edit = |repair::Edit { kind, text, mut resources, cautions }| {
            drop_repeats(&mut resources);
            Edit { kind, text, resources, cautions }
        };
        let steps = terminal.advise(steps, Scope { stacks: &[StackId(0)], is_blocked: false });
        let has_file = matches!(plan.ending, Ending::Written | Ending::HandedOver);
        Self {
            edits: plan.edits.iter().cloned().map(edit).collect(),
            import_drops: terminal.stacks.iter().flat_map(import_drops).collect(),
            next_steps: steps.into_iter().map(Fix::of).collect(),
            written: plan.run.output.filter(|_| has_file).map(String::from),
            ending: Some(plan.ending),
            no_import: plan.no_import.clone(),
            ..self
        }
    }
}

fn import_drops(stack: &Stack) -> Vec<String> {
    let pending = stack
        .pending
        .iter()
        .map(|it| format!("The pending operation ({}) on {}.", it.operation, it.urn));
    let always =
        "Any key that Pulumi does not know, and the last digits of any integer above 2^53.";
    pending.chain([always.into()]).collect()
}

impl Plan<'_> {
    /// The steps that import the result, if that is advised.
    pub(super) fn steps(&self, stacks: &[Stack]) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.ending == Ending::Withheld || self.no_import.is_some() {
            return steps;
        }
        for flag in self.run.flags {
            if let RepairFlag::Repin { package, to, .. } = flag
                && let Ok(version) = to.parse()
            {
                let check = StackAction::CheckMove { package: package.clone(), version };
                let text = format!("See what is known of the move to {package} {to}.");
                steps.push(Step::on_stack(text, check).to(Purpose::Prepare));
            }
        }
        if self.ending == Ending::Planned {
            steps
                .push(Step::on_stack("Write the repaired state.", StackAction::repair(Vec::new())));
        }
        let backend = stacks.first().and_then(|stack| stack.backend.as_ref());
        let has_checkpoint = backend.is_some_and(|it| it.checkpoint.is_some())
            && self.run.checkpoint_saved_at.is_some();
        if has_checkpoint {
            let text = "Back up the checkpoint file, so that the import can be undone.";
            steps.push(Step::on_stack(text, StackAction::CopyCheckpoint).to(Purpose::Prepare));
        }
        steps.extend([
            Step::on_stack(
                "Import the repaired state while no update runs. That needs the stack's passphrase or key.",
                StackAction::ImportRepaired,
            ),
            Step::on_stack(
                "Check that a preview creates, replaces and deletes nothing new. If it does, run no update.",
                StackAction::Preview,
            ),
        ]);
        // Pulumi refuses to import a backup that has the faults which were just repaired.
        if has_checkpoint {
            let text = "Or, to undo the import, copy the checkpoint back before any update.";
            steps.push(
                Step::on_stack(text, StackAction::RestoreCheckpoint).to(Purpose::Alternative),
            );
        } else if self.was_loadable {
            steps.push(Step::alternative(
                "Or, to undo the import, give the backup to `pulumi stack import` before any update.",
            ));
        }
        steps
    }
}
