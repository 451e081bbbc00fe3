//! The stack that a command is rendered for, and the stack and file names to use in the command.

use crate::core::bucket::StorageService;
use crate::core::text;
use crate::state::facts::StackState;

/// The text printed in place of an unknown stack name. A command pasted with this placeholder
/// matches no stack.
const STACK_NAME_PLACEHOLDER: &str = "STACK";

/// A stack to run commands on. Contains `None` if nothing is known about the stack.
#[derive(Clone, Copy)]
pub(super) struct TargetStack<'a>(pub Option<&'a StackState>);

impl<'a> TargetStack<'a> {
    /// Returns the stack if its state was read, or `None` if it was only mentioned in a log.
    pub fn state_if_read(self) -> Option<&'a StackState> {
        self.0.filter(|stack| !stack.source.is_empty())
    }

    pub fn name_if_known(self) -> Option<&'a str> {
        let name = self.0.and_then(|stack| stack.full_name.as_deref().or(stack.name.as_deref()));
        name.filter(|name| !name.is_empty() && !name.starts_with('-'))
    }

    pub fn name(self) -> &'a str {
        self.name_if_known().unwrap_or(STACK_NAME_PLACEHOLDER)
    }

    /// The path of the stack's state file, for use in a suggested `stackscan` command. Returns
    /// `None` if the state has no file of its own, for example because it was exported by the
    /// `pulumi` CLI or read from an archive.
    pub fn state_file(self) -> Option<&'a str> {
        let source = &*self
            .state_if_read()
            .filter(|stack| !stack.is_exported_by_cli && !stack.is_in_archive)?
            .source;
        (!source.starts_with('-')).then_some(source)
    }

    /// The path of the state file, if that file is the backend's current checkpoint. Returns `None`
    /// for a copy, which may be outdated.
    pub fn current_checkpoint_file(self) -> Option<&'a str> {
        let may_be_copy = self.0?.backend.as_ref().is_some_and(|it| it.is_cli_using_other_backend);
        // A bucket URL identifies the checkpoint file only if it contains `.json`. A suggested
        // `stackscan` command would treat any other bucket URL as a whole backend.
        let is_file =
            |file: &&str| StorageService::from_url(file).is_none() || file.contains(".json");
        if may_be_copy || self.0?.full_name.is_none() {
            None
        } else {
            self.state_file().filter(is_file)
        }
    }

    /// The prefix for the names of files that commands write for this stack.
    pub fn output_file_name_prefix(self) -> String {
        match self.0 {
            Some(stack) if self.name_if_known().is_some() => {
                text::safe_file_stem(&stack.display_name())
            }
            _ => "stack".into(),
        }
    }

    pub fn edited_state_file_name(self) -> String {
        format!("{}.edited.json", self.output_file_name_prefix())
    }

    pub fn repaired_state_file_name(self) -> String {
        format!("{}.repaired.json", self.output_file_name_prefix())
    }

    /// The name of the project whose directory the user must run commands in. `None` if the stack
    /// name is fully qualified, because the directory then does not matter.
    pub fn project_to_run_commands_in(self) -> Option<&'a str> {
        self.0.filter(|stack| stack.full_name.is_none())?.project.as_deref()
    }

    pub fn project_directory_reminder(self) -> Option<String> {
        self.project_to_run_commands_in()
            .map(|project| format!("Run this command in the directory of project {project}."))
    }

    /// A sentence that says where to run commands so that the stack name refers to the right stack.
    pub fn where_to_run_note(self) -> Option<String> {
        let (Some(stack), Some(_)) = (self.0, self.name_if_known()) else {
            return Some(format!(
                "Work in the project directory and replace {STACK_NAME_PLACEHOLDER} with the stack \
                 name."
            ));
        };
        if stack.is_exported_by_cli {
            return None;
        }
        Some(match (&stack.project, self.state_if_read().is_some() && stack.full_name.is_some()) {
            (_, true) => {
                format!("You must be logged in to the backend that contains {}.", stack.source)
            }
            (Some(project), false) => format!(
                "Work in the directory of project {project}. Pulumi will use your default \
                 organization."
            ),
            (None, false) => {
                "Work in the stack's project directory. Pulumi will use your default organization."
                    .into()
            }
        })
    }
}

/// The output file of a suggested `stackscan repair` command, unless the user chose another file.
pub fn repaired_file_name(stack: &StackState) -> String {
    TargetStack(Some(stack)).repaired_state_file_name()
}
