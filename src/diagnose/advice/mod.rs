//! The steps of a fix. Checks choose [`Command`] values, and only [`ShellCommandWriter`] turns them
//! into text, so that every fix follows the same rules:
//!
//! 1. A command exists in the user's CLI version, and uses the project's package manager.
//! 2. A command that acts on a stack specifies the stack.
//! 3. No command turns off a safety check or deletes a file that might be needed.
//! 4. A backup comes before a state change, and a preview comes before an update. No command
//!    updates a stack whose upgrade is blocked.
//! 5. A stack that belongs to SST gets `sst` commands, never `pulumi` commands.

#[cfg(test)]
pub mod audit;
mod command;
mod command_writer;
mod copy;
mod download;
mod fix;
mod install;
mod on_stack;
mod packages;
mod sst_commands;
mod sst_wording;
mod step;
mod target;
#[cfg(test)]
mod tests;

pub use command::{Command, EnvVariable, KustomizeFlag, RepairCommand, StackAction};
pub use command_writer::{CurrentRepairInvocation, ShellCommandWriter};
pub use download::PluginArchive;
pub use on_stack::StacksToFix;
pub use sst_wording::{adapt_steps_to_deployment_tool, reword_for_deployment_tool};
pub use step::{FixStepPurpose, RenderedFixStep, Step, split_into_alternative_fixes};
pub use target::repaired_file_name;
