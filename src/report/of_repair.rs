//! Adds the plan of a repair to the report on its result.

use super::edit::Edit;
use super::finding::Fix;
use super::whole::{Ending, Report};
use crate::advice::{Purpose, RepairRun, Scope, StackAction, Step, Terminal};
use crate::base::drop_repeats;
use crate::facts::{RepairFlag, Stack, StackId};
use crate::repair;

pub struct Plan<'a> {
    pub run: RepairRun<'a>,
    pub edits: Vec<repair::Edit>,
    pub ending: Ending,
}

impl Report {
    pub(super) fn with_plan(self, plan: &Plan, terminal: &Terminal) -> Self {
        let edit = |repair::Edit { kind, text, mut resources, cautions }| {
            drop_repeats(&mut resources);
            Edit { kind, text, resources, cautions }
        };
        let steps =
            terminal.advise(&steps(plan), Scope { stacks: &[StackId(0)], is_blocked: false });
        let has_file = matches!(plan.ending, Ending::Written | Ending::HandedOver);
        Self {
            edits: plan.edits.iter().cloned().map(edit).collect(),
            import_drops: terminal.stacks.iter().flat_map(import_drops).collect(),
            next_steps: steps.into_iter().map(Fix::of).collect(),
            written: plan.run.output.filter(|_| has_file).map(String::from),
            ending: Some(plan.ending),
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

fn steps(plan: &Plan) -> Vec<Step> {
    let mut steps = Vec::new();
    if plan.ending == Ending::Withheld || plan.ending == Ending::Planned && plan.edits.is_empty() {
        return steps;
    }
    for flag in plan.run.flags {
        if let RepairFlag::Repin { package, to, .. } = flag
            && let Ok(version) = to.parse()
        {
            let check = StackAction::CheckMove { package: package.clone(), version };
            let text = format!("See what is known of the move to {package} {to}.");
            steps.push(Step::on_stack(text, check).to(Purpose::Prepare));
        }
    }
    if plan.ending == Ending::Planned {
        steps.push(Step::on_stack("Write the repaired state.", StackAction::Repair(Vec::new())));
    }
    steps.extend([
        Step::on_stack("Import it while no update runs. That needs the stack's passphrase or key.", StackAction::ImportRepaired),
        Step::on_stack(
            "See that a preview creates, replaces and deletes nothing new. If it does, import the copy.",
            StackAction::Preview,
        ),
    ]);
    steps
}
