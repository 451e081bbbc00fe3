//! The stack that a command is written for, and the names that reach it.

use crate::core::text;
use crate::state::facts::Stack;

/// Stands for a name that is not known. Pasted as it is, it reaches no stack.
const PLACEHOLDER: &str = "STACK";

/// A stack to run commands on. `None` when nothing is known of it.
#[derive(Clone, Copy)]
pub(super) struct Target<'a>(pub Option<&'a Stack>);

impl<'a> Target<'a> {
    /// The stack, if its state was read, and not only named in a log.
    pub fn read(self) -> Option<&'a Stack> {
        self.0.filter(|stack| !stack.source.is_empty())
    }

    fn known_name(self) -> Option<&'a str> {
        let name = self.0.and_then(|stack| stack.full_name.as_deref().or(stack.name.as_deref()));
        name.filter(|name| !name.is_empty() && !name.starts_with('-'))
    }

    pub fn name(self) -> &'a str {
        self.known_name().unwrap_or(PLACEHOLDER)
    }

    /// The file that stackscan can read again.
    pub fn file(self) -> Option<&'a str> {
        let source = &*self.read().filter(|stack| !stack.is_live && !stack.is_in_archive)?.source;
        (!source.starts_with('-')).then_some(source)
    }

    /// The file, if it is the stack's present checkpoint and not a copy of unknown age.
    pub fn checkpoint(self) -> Option<&'a str> {
        let may_be_copy = self.0?.backend.as_ref().is_some_and(|it| it.is_logged_in_elsewhere);
        self.0?.full_name.as_ref().filter(|_| !may_be_copy).and(self.file())
    }

    /// The start of the names of files that are written for it.
    pub fn stem(self) -> String {
        let stack = self.0.filter(|_| self.known_name().is_some());
        stack.map_or("stack".into(), |stack| text::file_stem(&stack.title()))
    }

    pub fn edited_file(self) -> String {
        format!("{}.edited.json", self.stem())
    }

    pub fn repaired_file(self) -> String {
        format!("{}.repaired.json", self.stem())
    }

    /// The project whose directory completes the name, if the name needs that.
    pub fn project(self) -> Option<&'a str> {
        self.0.filter(|stack| stack.full_name.is_none())?.project.as_deref()
    }

    pub fn reminder_of_place(self) -> Option<String> {
        self.project().map(|project| format!("Run it in the directory of the project {project}."))
    }

    /// What else decides which stack the name reaches.
    pub fn place(self) -> Option<String> {
        let Some(stack) = self.0.filter(|_| self.known_name().is_some()) else {
            return Some(format!(
                "Work in the project's directory, and put the stack's name in place of {PLACEHOLDER}."
            ));
        };
        if stack.is_live {
            return None;
        }
        Some(match (&stack.project, self.read().is_some() && stack.full_name.is_some()) {
            (_, true) => format!("Be logged in to the backend that holds {}.", stack.source),
            (Some(project), false) => format!(
                "Work in the directory of the project {project}, as Pulumi completes the stack's \
                 name from there and from your default organisation."
            ),
            (None, false) => {
                "Work in the directory of the stack's project, as Pulumi completes the \
                 stack's name from there and from your default organisation."
                    .into()
            }
        })
    }
}

/// Where a printed `stackscan repair` writes, unless the user has chosen a file.
pub fn repaired_file_name(stack: &Stack) -> String {
    Target(Some(stack)).repaired_file()
}
