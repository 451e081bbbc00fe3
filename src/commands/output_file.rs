//! The output file of `repair -o`.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use super::error::{CommandError, Error};
use crate::core::InputFailure;
use crate::core::sys::{self, RealSystem, System};
use crate::diagnose::advice;
use crate::input;
use crate::input::read::OutputPathContents;
use crate::state::facts::StackState;

/// The stack that is being repaired.
pub enum StackBeingRepaired<'a> {
    StateLoaded(&'a StackState),
    /// The stack's state could not be read.
    StateUnreadable {
        /// The stack's name as given to `--stack`, if known.
        name: Option<&'a str>,
        file: Option<&'a Path>,
    },
}

/// A path that `repair` may write to.
pub struct OutputFile<'a> {
    file_system: &'a dyn System,
    path: &'a Path,
    /// Whether the file already contains a state of the same stack, such as an earlier repair.
    contains_stack_being_repaired: bool,
}

impl<'a> OutputFile<'a> {
    pub fn validate(
        disk: &'a dyn System,
        path: &'a Path,
        stack_being_repaired: StackBeingRepaired,
    ) -> Result<Self, Error> {
        // Inspect the output path with a separate `RealSystem`. If `file_system` read the file, it
        // would treat the file as an input and refuse to overwrite it.
        let separate_system = &RealSystem::default();
        let contains_stack_being_repaired = match (
            input::read::inspect_output_path(separate_system, path),
            stack_being_repaired,
        ) {
            (OutputPathContents::PartOfBackend, _) => {
                let why =
                    "it is inside a backend's `.pulumi` directory, which only Pulumi may change";
                return Err(rejected_output_error(path, why));
            }
            (OutputPathContents::ProjectFile, _) => {
                return Err(rejected_output_error(
                    path,
                    "it is a Pulumi project or stack settings file",
                ));
            }
            (OutputPathContents::NoState, _) => false,
            (OutputPathContents::State(old), StackBeingRepaired::StateLoaded(stack)) => {
                if (&old.project, &old.name) != (&stack.project, &stack.name) {
                    let stack_name =
                        StackState { source: "another stack".into(), ..*old }.display_name();
                    return Err(rejected_output_error(
                        path,
                        format!("it contains the state of {stack_name}"),
                    ));
                }
                true
            }
            (OutputPathContents::MayContainStates, StackBeingRepaired::StateLoaded(_)) => {
                return Err(rejected_output_error(
                    path,
                    "it may contain the state of another stack",
                ));
            }
            (
                OutputPathContents::State(old),
                StackBeingRepaired::StateUnreadable { name, file },
            ) => {
                name.is_some_and(|it| stack_has_name(&old, it))
                    || file.is_some_and(|it| {
                        input::read::file_contains_stack_urn(separate_system, it, &old)
                    })
                    || path.ends_with(advice::repaired_file_name(&old))
            }
            (OutputPathContents::MayContainStates, StackBeingRepaired::StateUnreadable { .. }) => {
                false
            }
        };
        Ok(Self { file_system: disk, path, contains_stack_being_repaired })
    }

    /// Writes the state to the output file. Returns `Err` if writing to the user's path is not
    /// allowed, and `Ok(Err(..))` if the write fails with an I/O error.
    pub fn write(&self, mut state: impl Read) -> Result<Result<(), InputFailure>, Error> {
        match self.file_system.write(self.path, &mut state) {
            Ok(()) => Ok(Ok(())),
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                Err(rejected_output_error(self.path, error))
            }
            Err(error) => {
                let why = format!("could not write the file: {}", sys::describe_io_error(&error));
                Ok(Err(InputFailure::new(self.path.display(), why)))
            }
        }
    }

    /// Removes the output file of an earlier repair. Call this when the current repair wrote
    /// nothing, because the user's next command would otherwise import the old file. Returns a
    /// message that says what happened to the file.
    pub fn remove_stale_output(&self) -> Option<String> {
        if !self.contains_stack_being_repaired {
            return None;
        }
        let path = self.path.display();
        match self.file_system.remove(self.path) {
            Ok(false) => None,
            Ok(true) => Some(format!(
                "The file {path} from an earlier run was removed, so that you do not \
                    import it by mistake."
            )),
            Err(error) => Some(format!(
                "Do not import {path}. It is from an earlier run, and could not be removed: {}.",
                sys::describe_io_error(&error)
            )),
        }
    }
}

fn stack_has_name(stack: &StackState, name: &str) -> bool {
    let parts: Vec<_> = name.split('/').collect();
    let is_same_project = match parts[..] {
        [_, project, _] => stack.project.as_deref() == Some(project),
        _ => true,
    };
    is_same_project && stack.name.as_deref() == parts.last().copied()
}

fn rejected_output_error(path: &Path, why: impl Display) -> Error {
    CommandError::OutputPathNotAllowed { path: path.into(), why: why.to_string() }.into()
}
