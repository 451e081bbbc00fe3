//! Reads the states in one file, one stream, or the output of one `pulumi stack export`.

use std::path::Path;

use bytes::{Buf, Bytes};

use super::file_name_hint::StateFileNameHint;
use super::file_type::{FileType, detect_file_type};
use super::in_backend;
use super::live::PulumiCli;
use super::reread::SourceForSecondRead;
use super::state_source::StateSource;
use crate::core::sys::System;
use crate::core::sys::archive::{self, Archive};
use crate::core::sys::decode::{MAX_DECOMPRESSED_BYTES, Stream, read_up_to};
use crate::state;
use crate::state::read::{ReadBuffers, StateError, StateOrStackscanSnapshot, StateReadPlan};

/// One file, stream or live stack to read.
pub struct ReadJob {
    /// Which of the command's inputs this job came from, as an index.
    pub input_index: usize,
    pub display_name: String,
    pub state_source: StateSource,
}

pub enum ReadJobOutput {
    States(Vec<StateOrStackscanSnapshot>, Option<SourceForSecondRead>),
    Archive(Box<Archive>),
}

pub fn read_states_from_source(
    system: &dyn System,
    name: &str,
    state_source: StateSource,
    plan: &StateReadPlan,
    pulumi: &PulumiCli,
    buffers: &mut ReadBuffers,
) -> Result<ReadJobOutput, StateError> {
    if let StateSource::Archive(archive) = state_source {
        return Ok(ReadJobOutput::Archive(archive));
    }
    let is_named_as_non_state = match &state_source {
        StateSource::PossibleStateFile(path) => {
            StateFileNameHint::from_path(path) == StateFileNameHint::NotState
        }
        _ => false,
    };
    let was_found_in_directory = matches!(state_source, StateSource::PossibleStateFile(_));
    let is_explicit_input =
        matches!(state_source, StateSource::StateFile(_, None) | StateSource::Stream(_));
    let identity = state_source.find_stack_identity(system);
    let file = state_source
        .path()
        .filter(|path| plan.will_reread_states && system.is_real_machine() && system.is_file(path));
    let mut reread_source = file.map(|path| SourceForSecondRead::FileOnDisk(path.into()));
    // Keep the `--show-secrets` export separately, and run the checks on the normal export.
    // Otherwise the checks would report the decrypted secrets as stored in plaintext.
    if let (StateSource::PulumiStackExport(name), true) =
        (&state_source, plan.exports_secrets_for_rehearsal)
    {
        reread_source = Some(SourceForSecondRead::BufferedStream(
            pulumi.export_with_secrets(name).map_err(StateError::Io)?.into(),
        ));
    }
    let parse = |mut source: Stream| {
        if plan.will_reread_states && reread_source.is_none() {
            let bytes = Bytes::from(read_up_to(source, MAX_DECOMPRESSED_BYTES)?);
            source = Box::new(bytes.clone().reader());
            reread_source = Some(SourceForSecondRead::BufferedStream(bytes));
        }
        let (file_type, decoded) = detect_file_type(source)?;
        match file_type {
            FileType::Archive(format) if is_explicit_input => {
                return Ok(ReadJobOutput::Archive(
                    archive::read_archive(decoded, format, Path::new(name)).into(),
                ));
            }
            FileType::Archive(_) => return Err(StateError::FileIsArchive),
            FileType::Image => return Err(StateError::FileIsImage),
            // A state embedded in source code, for example in a test, is not a real stack.
            FileType::Binary | FileType::Text { starts_with_brace: false }
                if is_named_as_non_state =>
            {
                return Err(StateError::FileIsPlainText);
            }
            _ => {}
        }
        let is_other_json = was_found_in_directory && matches!(file_type, FileType::OtherJson);
        let is_checkpoint = identity.backend.is_some();
        let documents =
            state::read::read_file(decoded, plan, buffers, is_checkpoint).map_err(|error| {
                let is_unrelated_json =
                    is_other_json && !error.is_damaged_state() && !error.is_fatal();
                if is_unrelated_json { StateError::FileIsUnrelatedJson } else { error }
            })?;
        Ok(ReadJobOutput::States(documents, reread_source))
    };
    let mut output = state_source.open(system, pulumi, parse)?;
    if let ReadJobOutput::States(documents, _) = &mut output {
        for document in documents {
            if let StateOrStackscanSnapshot::State(stack) = document {
                identity.apply_to(stack, pulumi);
                if identity.backend.is_some() && !stack.can_be_loaded_by(stack.deployment_tool) {
                    return Err(StateError::NotACheckpoint);
                }
                in_backend::add_backend_details(system, pulumi, plan, stack);
            }
        }
    }
    Ok(output)
}
