//! Writes the steps of one finding.

use super::command::Command;
use super::on_stack::{Scope, StackWalk};
use super::step::{Purpose, Step, WrittenStep};
use super::terminal::Terminal;
use crate::core::drop_repeats;
use crate::core::knowledge::CliRule;
use crate::state::facts::StackId;

impl Terminal<'_> {
    /// The steps of one finding, with those that the rules add and without those that they forbid.
    pub fn advise(&self, steps: &[Step], scope: Scope) -> Vec<WrittenStep> {
        let ways = steps.chunk_by(|_, next| next.purpose != Purpose::Alternative);
        ways.flat_map(|way| self.write_way(way, scope)).collect()
    }

    fn write_way(&self, steps: &[Step], scope: Scope) -> Vec<WrittenStep> {
        let mut own = self.walk(scope.stacks);
        let mut other: Option<(&[StackId], StackWalk)> = None;
        let mut written = Vec::new();
        for step in steps {
            let stacks = match step.stacks.as_deref().filter(|it| *it != scope.stacks) {
                Some(ids) => {
                    other.take_if(|(last, _)| *last != ids);
                    &mut other.get_or_insert_with(|| (ids, self.walk(ids))).1
                }
                None => &mut own,
            };
            match &step.command {
                _ if step.purpose == Purpose::Update && scope.is_blocked => {
                    written.push(WrittenStep::new(
                        "Do not update until the errors of this report are fixed.",
                        None,
                    ));
                }
                Some(Command::OnStack(action)) => written.extend(stacks.write(&step.text, action)),
                Some(command) => written.push(self.write_step(&step.text, command)),
                None => written.push(WrittenStep::new(&step.text, None)),
            }
        }
        drop_repeats(&mut written);
        if let Some((first, step)) = written.first_mut().zip(steps.first()) {
            first.begins_alternative = step.purpose == Purpose::Alternative;
        }
        written
    }

    fn write_step(&self, text: &str, command: &Command) -> WrittenStep {
        let mut step = WrittenStep::new(text, self.write(command));
        let remark = match command {
            Command::InstallPlugin(install) => self.remark_on_install(install),
            Command::SaveSchema { .. } if !self.rules.has(CliRule::SavesSchemas) => Some(
                "This CLI cannot save one, so take schema.json from the provider's repository, at \
                 that release's tag."
                    .into(),
            ),
            _ => None,
        };
        remark.iter().for_each(|sentence| step.remark(sentence));
        step
    }
}
