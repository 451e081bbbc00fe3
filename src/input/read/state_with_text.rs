//! Reads one state and keeps its full JSON text, which `repair` needs in order to edit it.

use std::io::{self, Read};

use super::input_source::Input;
use super::job::ReadJob;
use super::live::PulumiCli;
use super::loaded::LoadedInputs;
use super::state_source::StateSource;
use super::{load, lost};
use crate::core::sys::decode::{self, Stream};
use crate::core::sys::{archive, parallel};
use crate::core::{InputFailure, text};
use crate::state;
use crate::state::facts::StateWithText;
use crate::state::read::{StateError, StateOrStackscanSnapshot, StateReadPlan};

/// Reads the only state in the input. On failure, the returned `LoadedInputs` contains the reason.
pub fn load_state_with_text(
    input: Input,
    plan: &StateReadPlan,
    pulumi: &PulumiCli,
) -> Result<StateWithText, Box<LoadedInputs>> {
    let mut loaded = LoadedInputs::default();
    let name = input.name();
    let (jobs, _) =
        load::build_read_jobs(pulumi.system, vec![input], pulumi, &mut loaded, &mut Vec::new());
    let failure = match <[ReadJob; 1]>::try_from(jobs) {
        Ok([job]) => {
            match read_state_with_text(
                job.state_source,
                &job.display_name,
                plan,
                pulumi,
                &mut loaded,
            ) {
                Ok(state) => return Ok(state),
                Err(why) => InputFailure::new(job.display_name, why),
            }
        }
        Err(jobs) if jobs.is_empty() && !loaded.failures.is_empty() => return Err(loaded.into()),
        Err(jobs) => InputFailure::new(name, not_exactly_one_state_message(jobs.len(), "file")),
    };
    loaded.failures.push(failure);
    Err(loaded.into())
}

fn not_exactly_one_state_message(count: usize, noun: &str) -> String {
    format!(
        "the input contains {}, but `repair` needs exactly one state",
        text::count_with_noun(count, noun)
    )
}

fn read_state_with_text(
    state_source: StateSource,
    name: &str,
    plan: &StateReadPlan,
    pulumi: &PulumiCli,
    loaded: &mut LoadedInputs,
) -> Result<StateWithText, String> {
    let system = pulumi.system;
    let path = state_source.path().map(ToOwned::to_owned);
    let identity = state_source.find_stack_identity(system);
    let size = path.as_ref().and_then(|path| system.metadata(path).ok()).map(|file| file.size);
    let parse = |source: Stream| {
        let (text, was_encoded, had_invalid_utf8) = read_text(source, size)?;
        Ok((
            state::read::read_with_graph_and_byte_ranges(&text, plan)?,
            text,
            was_encoded,
            had_invalid_utf8,
        ))
    };
    let ((documents, outline), text, was_encoded, had_invalid_utf8) =
        state_source.open(system, pulumi, parse).map_err(|error| {
            loaded.lost_checkpoints.extend(lost::diagnose_failed_state_read(
                system,
                pulumi,
                plan,
                path.as_deref(),
                identity.full_name.as_deref(),
                &error,
            ));
            if loaded.lost_checkpoints.is_empty() {
                error.to_string()
            } else {
                lost::UNREADABLE_CHECKPOINT_MESSAGE.into()
            }
        })?;
    let mut stack = match <[StateOrStackscanSnapshot; 1]>::try_from(documents) {
        Ok([StateOrStackscanSnapshot::State(stack)]) => *stack,
        Ok([StateOrStackscanSnapshot::StackscanSnapshot(_)]) => {
            return Err("the input is a stackscan snapshot, which has no values to repair; use a \
                        state from `pulumi stack export`"
                .into());
        }
        Err(documents) => return Err(not_exactly_one_state_message(documents.len(), "state")),
    };
    identity.apply_to(&mut stack, pulumi);
    stack.source = name.into();
    Ok(StateWithText {
        text,
        was_compressed_or_had_bom: was_encoded,
        had_invalid_utf8,
        stack,
        graph_and_byte_ranges: outline,
    })
}

/// Returns the text, whether decoding changed it, and whether it contained invalid UTF-8.
fn read_text(mut source: Stream, size: Option<u64>) -> Result<(String, bool, bool), StateError> {
    let head = decode::read_up_to(&mut source, 4)?;
    let bytes = read_all(decode::decompress_and_decode(head.chain(source))?, size.unwrap_or(0))?;
    if archive::detect_archive_format(&bytes).is_some() {
        return Err(StateError::FileIsArchive);
    }
    let was_encoded = !bytes.starts_with(&head);
    Ok(match String::from_utf8(bytes) {
        Ok(text) => (text, was_encoded, false),
        Err(error) => (String::from_utf8_lossy(error.as_bytes()).into(), was_encoded, true),
    })
}

/// Reads the whole source into memory.
fn read_all(mut source: impl Read, expected_size: u64) -> io::Result<Vec<u8>> {
    const PAGE_SIZE: usize = 4096;
    const MAX_PREALLOCATED_BYTES: u64 = 1 << 30;
    let mut bytes = vec![0; expected_size.min(MAX_PREALLOCATED_BYTES) as usize];
    // Write to every page from several threads before reading. Otherwise the page faults would all
    // happen on one thread, and take longer than the read itself.
    parallel::map(bytes.chunks_mut(1024 * PAGE_SIZE), |part| {
        part.iter_mut().step_by(PAGE_SIZE).for_each(|first| *first = b' ');
    });
    let mut filled = 0;
    while filled < bytes.len() {
        match source.read(&mut bytes[filled..])? {
            0 => bytes.truncate(filled),
            count => filled += count,
        }
    }
    source.read_to_end(&mut bytes)?;
    Ok(bytes)
}
