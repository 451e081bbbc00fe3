//! The steps of a fix. Checks choose typed commands, and only [`Terminal`] turns them into text.

mod command;
mod step;
mod terminal;

pub use command::{Command, KustomizeFlag, StackAction, Variable};
pub use step::Step;
pub use terminal::Terminal;
