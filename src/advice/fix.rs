//! Writes the steps of one finding.

use super::command::Command;
use super::on_stack::Scope;
use super::step::{Purpose, Step, WrittenStep};
use super::terminal::Terminal;
use crate::base::drop_repeats;
use crate::knowledge::CliRule;

impl Terminal<'_> {
    /// The steps of one finding, with those that the rules add and without those that they forbid.
    pub fn advise(&self, steps: &[Step], scope: Scope) -> Vec<WrittenStep> {
        let ways = steps.chunk_by(|_, next| next.purpose != Purpose::Alternative);
        ways.flat_map(|way| self.write_way(way, scope)).collect()
    }

    fn write_way(&self, steps: &[Step], scope: Scope) -> Vec<WrittenStep> {
        let mut stacks = self.walk(scope);
        let mut written = Vec::new();
        for step in steps {
            match &step.command {
                _ if step.purpose == Purpose::Update && scope.is_blocked => {
                    written.push(WrittenStep::new(
                        "Do not update until the errors of this report are mended.",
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
