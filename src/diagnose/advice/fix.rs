//! Renders the fix steps of one finding.

use super::command::Command;
use super::command_writer::ShellCommandWriter;
use super::on_stack::{StackActionWriter, StacksToFix};
use super::step::{FixStepPurpose, RenderedFixStep, Step, split_into_alternative_fixes};
use crate::core::remove_duplicates;
use crate::state::facts::StackId;

impl ShellCommandWriter<'_> {
    /// Renders the steps of one finding. Adds backup and preview steps where they are required. If
    /// an error blocks the update, replaces each update step with a warning.
    pub fn write_steps(&self, steps: &[Step], scope: StacksToFix) -> Vec<RenderedFixStep> {
        split_into_alternative_fixes(steps)
            .flat_map(|it| self.write_steps_of_one_fix(it, scope))
            .collect()
    }

    /// Renders either the main fix or one of its alternatives.
    fn write_steps_of_one_fix(&self, steps: &[Step], scope: StacksToFix) -> Vec<RenderedFixStep> {
        let mut default_writer = self.action_writer_for_stacks(scope.stacks);
        let mut other_stacks_writer: Option<(&[StackId], StackActionWriter)> = None;
        let mut written = Vec::new();
        for step in steps {
            let writer = match step.stacks.as_deref().filter(|it| *it != scope.stacks) {
                Some(ids) => {
                    other_stacks_writer.take_if(|(last, _)| *last != ids);
                    &mut other_stacks_writer
                        .get_or_insert_with(|| (ids, self.action_writer_for_stacks(ids)))
                        .1
                }
                None => &mut default_writer,
            };
            match &step.command {
                _ if step.purpose == FixStepPurpose::UpdateStack && scope.is_update_blocked => {
                    written.push(RenderedFixStep::new(
                        "Do not update the stack until the errors in this report are fixed.",
                        None,
                    ));
                }
                Some(Command::ForEachStack(action)) => {
                    written.extend(writer.render_steps_for_action(&step.text, action))
                }
                Some(command) => written.push(self.write_step(&step.text, command)),
                None => written.push(RenderedFixStep::new(&step.text, None)),
            }
        }
        remove_duplicates(&mut written);
        if let Some((first, step)) = written.first_mut().zip(steps.first()) {
            first.starts_alternative_fix = step.purpose == FixStepPurpose::Alternative;
        }
        written
    }

    fn write_step(&self, text: &str, command: &Command) -> RenderedFixStep {
        let mut step = RenderedFixStep::new(text, self.write_command(command));
        let note = match command {
            Command::InstallPlugin(install) => self.note_for_install_command(install),
            Command::SaveProviderSchema { .. } if step.command.is_none() => Some(
                "This version of the Pulumi CLI cannot save a provider's schema. Download \
                 `schema.json` from the provider's repository, at the tag for that provider \
                 version."
                    .into(),
            ),
            _ => None,
        };
        note.iter().for_each(|sentence| step.append_sentence(sentence));
        step
    }
}
