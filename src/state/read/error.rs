//! Errors from reading a state. Unlike serde's messages, these never quote the file's contents.

use std::io;

use crate::core::json::JsonProblem;
use crate::core::sys;

const EXPORT_COMMAND: &str = "`pulumi stack export --file out.json`";

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum StateError {
    #[error("{0}")]
    Io(String),
    /// The compressed data is corrupt.
    #[error("{0}")]
    Damaged(String),
    #[error(
        "it is empty, possibly because an export failed; make a new export with {EXPORT_COMMAND}"
    )]
    Empty,
    #[error(
        "it is text, not a Pulumi state; make an export with {EXPORT_COMMAND}, or if it is a log, \
         pass it to `stackscan explain`"
    )]
    FileIsPlainText,
    #[error(
        "it is JSON, but not a Pulumi state (it may be stack outputs); make an export with \
         {EXPORT_COMMAND}"
    )]
    FileIsUnrelatedJson,
    #[error("it is a Terraform state, not a Pulumi state; make an export with {EXPORT_COMMAND}")]
    FileIsTerraformState,
    #[error(
        "it is the output of a preview or an update, not a Pulumi state; check it with `stackscan preview`"
    )]
    FileIsPreviewOutput,
    #[error(
        "it is an image, and stackscan reads only text; copy the text from the image into a text \
         file"
    )]
    FileIsImage,
    #[error(
        "it contains a state with a prefix on each line, such as `> ` or a timestamp; remove the \
         prefix, or make an export with {EXPORT_COMMAND}"
    )]
    StateHasLinePrefixes,
    #[error(
        "it contains only part of a state: the start is missing or damaged; make an export with \
         {EXPORT_COMMAND}"
    )]
    StartOfStateMissing,
    #[error("it is an export, but SST can only load a checkpoint")]
    NotACheckpoint,
    #[error("it is an archive; unpack it and specify one state file")]
    FileIsArchive,
    /// The file has too many resources, operations or states. The string describes the limit.
    #[error("it exceeds the limit of {0}")]
    ItemCountLimitExceeded(&'static str),
    #[error("{problem} at line {line}, column {column}; {}", advice_for_malformed_json(*.in_checkpoint))]
    Malformed {
        problem: JsonProblem,
        line: u64,
        column: u64,
        occurred_in_state_json: bool,
        in_checkpoint: bool,
    },
}

/// The advice for malformed JSON. A new export is not suggested for a checkpoint, because Pulumi
/// cannot export a stack whose checkpoint does not parse.
fn advice_for_malformed_json(in_checkpoint: bool) -> String {
    if in_checkpoint {
        "fix that line, or run stackscan on the backend's directory to find an intact copy".into()
    } else {
        format!("make a new export with {EXPORT_COMMAND}")
    }
}

impl StateError {
    /// Whether reading must stop at this error, instead of searching the rest of the file for a
    /// state.
    pub fn is_fatal(&self) -> bool {
        matches!(
            self,
            Self::Io(_)
                | Self::Damaged(_)
                | Self::ItemCountLimitExceeded(_)
                | Self::Malformed {
                    problem: JsonProblem::TooDeep
                        | JsonProblem::TooLarge
                        | JsonProblem::TooManyItems,
                    ..
                }
        )
    }

    pub fn mark_occurred_in_state_json(mut self) -> Self {
        if let Self::Malformed { occurred_in_state_json: in_state, .. } = &mut self {
            *in_state = true;
        }
        self
    }

    pub fn with_occurred_in_checkpoint(mut self, is_checkpoint: bool) -> Self {
        if let Self::Malformed { in_checkpoint, .. } = &mut self {
            *in_checkpoint = is_checkpoint;
        }
        self
    }

    /// Whether the file was recognized as a state before the error occurred.
    pub fn is_damaged_state(&self) -> bool {
        matches!(
            self,
            Self::Malformed { occurred_in_state_json: true, .. }
                | Self::StateHasLinePrefixes
                | Self::StartOfStateMissing
                | Self::ItemCountLimitExceeded(_)
        )
    }
}

impl From<io::Error> for StateError {
    fn from(error: io::Error) -> Self {
        let why = sys::describe_io_error(&error);
        if error.kind() == io::ErrorKind::InvalidData { Self::Damaged(why) } else { Self::Io(why) }
    }
}
