//! Checks what already exists at the path of an output file.

use std::path::Path;

use super::file_type::{FileType, detect_file_type};
use super::stack_location;
use crate::core::sys::System;
use crate::state;
use crate::state::facts::StackState;
use crate::state::read::{StateError, StateOrStackscanSnapshot, StateReadPlan};

/// What is already at an output path, and would be overwritten.
pub enum OutputPathContents {
    /// The path does not exist, or is a file that contains no state.
    NoState,
    /// Any path in a backend's `.pulumi` directory, whether or not a file is there.
    PartOfBackend,
    /// `Pulumi.yaml`, or a `Pulumi.<stack>.yaml` file, which contains the stack's encryption salt.
    ProjectFile,
    State(Box<StackState>),
    /// The existing file may hold state, but cannot be read as one stack. For example, it is a
    /// damaged state, a file with several states, or an archive.
    MayContainStates,
}

pub fn inspect_output_path(system: &dyn System, path: &Path) -> OutputPathContents {
    if stack_location::is_in_a_backend(system, path) {
        return OutputPathContents::PartOfBackend;
    }
    if !system.is_file(path) {
        return OutputPathContents::NoState;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with("Pulumi.") && [".yaml", ".yml", ".json"].iter().any(|it| name.ends_with(it))
    {
        return OutputPathContents::ProjectFile;
    }
    match read_states_or_snapshots(system, path).map(<[StateOrStackscanSnapshot; 1]>::try_from) {
        Ok(Ok([StateOrStackscanSnapshot::State(stack)])) => OutputPathContents::State(stack),
        Ok(Ok([StateOrStackscanSnapshot::StackscanSnapshot(_)])) => OutputPathContents::NoState,
        Ok(Err(_)) | Err(StateError::FileIsArchive | StateError::FileIsTerraformState) => {
            OutputPathContents::MayContainStates
        }
        Err(error) if error.is_damaged_state() || error.is_fatal() => {
            OutputPathContents::MayContainStates
        }
        Err(_) => OutputPathContents::NoState,
    }
}

/// Whether the file contains the URN of the stack's root resource. This shows which stack a file
/// belongs to even if the file cannot be parsed, for example after a bad manual edit.
pub fn file_contains_stack_urn(system: &dyn System, file: &Path, stack: &StackState) -> bool {
    let (Some(project), Some(name)) = (&stack.project, &stack.name) else { return false };
    let prefix = format!("urn:pulumi:{name}::{project}::pulumi:pulumi:Stack::");
    system.is_file(file) && system.read_text(file).is_ok_and(|text| text.contains(&prefix))
}

fn read_states_or_snapshots(
    system: &dyn System,
    path: &Path,
) -> Result<Vec<StateOrStackscanSnapshot>, StateError> {
    match detect_file_type(system.open(path)?)? {
        (FileType::Archive(_), _) => Err(StateError::FileIsArchive),
        (_, text) => state::read::read(text, &StateReadPlan::without_integrity_checks()),
    }
}
