//! One step of a fix.

use super::command::Command;

/// A sentence, and maybe a command that does what it says.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub text: String,
    pub command: Option<Command>,
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None }
    }

    pub fn run(text: impl Into<String>, command: Command) -> Self {
        Self { text: text.into(), command: Some(command) }
    }
}
