//! One step of a fix.

use super::command::{Command, StackAction};
use crate::core::DeploymentTool;
use crate::state::facts::StackId;

/// An instruction, with an optional command that carries it out.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub text: String,
    pub command: Option<Command>,
    pub purpose: FixStepPurpose,
    /// The stacks that the step applies to, if they differ from the finding's stacks.
    pub stacks: Option<Vec<StackId>>,
    /// If set, the step applies only to Pulumi CLI users or only to SST users, and is hidden from
    /// the others.
    pub only_for_deployment_tool: Option<DeploymentTool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FixStepPurpose {
    /// A preparatory step, such as a backup. It makes later steps safe but does not fix the
    /// problem.
    PrepareForFix,
    Fix,
    /// The step updates a stack, as `pulumi up` does. If the report has an error that blocks the
    /// update, the step is replaced by a warning not to update yet.
    UpdateStack,
    /// The step starts another way to fix the same problem, and its text starts with "Or". The user
    /// follows only one of the ways, so each needs its own steps to back up the state and preview
    /// the update.
    Alternative,
}

/// A fix step whose command has been rendered as shell text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RenderedFixStep {
    pub text: String,
    pub command: Option<String>,
    pub starts_alternative_fix: bool,
}

/// Splits the steps of a finding into the main fix and each alternative fix that starts with "Or".
pub fn split_into_alternative_fixes(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|_, next| next.purpose != FixStepPurpose::Alternative)
}

impl Step {
    pub fn text_only(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            command: None,
            purpose: FixStepPurpose::Fix,
            stacks: None,
            only_for_deployment_tool: None,
        }
    }

    pub fn with_command(text: impl Into<String>, command: Command) -> Self {
        let is_update = command == Command::ForEachStack(StackAction::Update);
        let purpose = if is_update { FixStepPurpose::UpdateStack } else { FixStepPurpose::Fix };
        Self { command: Some(command), purpose, ..Self::text_only(text) }
    }

    /// Creates the step "Or, {condition}:", which starts an alternative fix.
    pub fn start_alternative_fix_if(condition: &str) -> Self {
        Self::alternative(format!("Or, {condition}:"))
    }

    pub fn alternative(text: impl Into<String>) -> Self {
        Self::text_only(text).with_purpose(FixStepPurpose::Alternative)
    }

    /// Creates a text-only step that tells the user what to do, or avoid, so that the later steps
    /// are safe.
    pub fn precaution(text: impl Into<String>) -> Self {
        Self::text_only(text).with_purpose(FixStepPurpose::PrepareForFix)
    }

    pub fn with_stack_action(text: impl Into<String>, action: StackAction) -> Self {
        Self::with_command(text, Command::ForEachStack(action))
    }

    pub fn stack_action(&self) -> Option<&StackAction> {
        if let Some(Command::ForEachStack(action)) = &self.command { Some(action) } else { None }
    }

    /// Whether the step is safe only after a backup of the state.
    pub fn needs_backup(&self) -> bool {
        self.stack_action().is_some_and(StackAction::needs_backup)
    }

    pub fn only_for(self, deployment_tool: DeploymentTool) -> Self {
        Self { only_for_deployment_tool: Some(deployment_tool), ..self }
    }

    pub fn with_purpose(self, purpose: FixStepPurpose) -> Self {
        Self { purpose, ..self }
    }
}

impl RenderedFixStep {
    pub(super) fn new(text: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { text: text.into(), command: command.into(), starts_alternative_fix: false }
    }

    pub(super) fn append_sentence(&mut self, sentence: &str) {
        self.text = format!("{} {sentence}", self.text);
    }
}
