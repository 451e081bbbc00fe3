//! One step of a fix.

use super::command::{Command, StackAction};
use crate::state::facts::StackId;

/// A sentence, and maybe a command that does what it says.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub text: String,
    pub command: Option<Command>,
    pub purpose: Purpose,
    /// The stacks that it is for, if those are not its finding's.
    pub stacks: Option<Vec<StackId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Makes the steps after it safe, and cures nothing alone.
    Prepare,
    Cure,
    /// Has the user update a stack, which is left out while a move is blocked.
    Update,
    /// Opens another way, which needs its own copy and preview. Its text starts with "Or".
    Alternative,
}

/// A step as the user reads it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WrittenStep {
    pub text: String,
    pub command: Option<String>,
    pub begins_alternative: bool,
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None, purpose: Purpose::Cure, stacks: None }
    }

    pub fn run(text: impl Into<String>, command: Command) -> Self {
        let is_update = command == Command::OnStack(StackAction::Update);
        let purpose = if is_update { Purpose::Update } else { Purpose::Cure };
        Self { text: text.into(), command: Some(command), purpose, stacks: None }
    }

    /// `condition` goes on from "Or, ".
    pub fn or(condition: &str) -> Self {
        Self::alternative(format!("Or, {condition}:"))
    }

    pub fn alternative(text: impl Into<String>) -> Self {
        Self::say(text).to(Purpose::Alternative)
    }

    pub fn on_stack(text: impl Into<String>, action: StackAction) -> Self {
        Self::run(text, Command::OnStack(action))
    }

    pub fn action(&self) -> Option<&StackAction> {
        if let Some(Command::OnStack(action)) = &self.command { Some(action) } else { None }
    }

    /// Whether it is safe only after a copy of the state.
    pub fn needs_copy(&self) -> bool {
        self.action().is_some_and(StackAction::needs_copy)
    }

    pub fn to(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }
}

impl WrittenStep {
    pub(super) fn new(text: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { text: text.into(), command: command.into(), begins_alternative: false }
    }

    pub(super) fn remark(&mut self, sentence: &str) {
        self.text = format!("{} {sentence}", self.text);
    }
}
