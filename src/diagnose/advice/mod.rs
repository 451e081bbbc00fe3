//! The steps of a fix. Checks choose typed commands, and only [`Terminal`] turns them into text,
//! so that every fix keeps the same rules:
//!
//! 1. A command exists in the CLI release in use, and uses the project's package manager.
//! 2. It names its stack.
//! 3. It turns off no safety check, and deletes no file that might be needed.
//! 4. A copy comes before a change of state, a preview before an update, and nothing updates a
//!    stack whose move is blocked.

#[cfg(test)]
pub mod audit;
mod command;
mod download;
mod fix;
mod install;
mod on_stack;
mod packages;
mod step;
mod target;
mod terminal;
#[cfg(test)]
mod tests;

pub use command::{Command, KustomizeFlag, RepairCommand, StackAction, Variable};
pub use download::Archive;
pub use on_stack::Scope;
pub use step::{Purpose, Step, WrittenStep};
pub use target::repaired_file_name;
pub use terminal::{RepairRun, Terminal};
