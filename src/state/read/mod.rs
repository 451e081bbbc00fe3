//! Reads exports and checkpoints as a stream.
//!
//! `envelope` parses the JSON around the resources, and `window` buffers the file for it. The fast
//! parser in `scanner` turns each resource into a `ResourceEntry`. serde_json reads any resource
//! that the fast parser cannot handle. `pieces` parses resources in parallel, and `builder`
//! combines the entries, in file order, into a stack and a graph.

mod builder;
mod callback;
pub mod detect;
mod document;
mod entry;
mod envelope;
mod error;
mod groups;
mod health;
mod limits;
mod loading;
mod outputs;
mod pieces;
mod plan;
mod predicate;
mod provider;
mod scanner;
pub mod schema_check;
mod stored_values;
#[cfg(test)]
mod tests;
mod tuning;
mod values;
mod window;

use std::io::Read;

pub use callback::{StateReadEvent, StoredResourceEntry};
pub use document::StateOrStackscanSnapshot;
pub use error::StateError;
pub use plan::{IntegrityCheck, StateReadPlan};
pub use predicate::unwrap_secret;
pub use window::ReadBuffers;

use detect::DetectedJsonKind;
use envelope::TopLevelObjectParser;
use tuning::ReadPerformanceSettings;
use window::JsonWindow;

use super::facts::{DeploymentPart, LoadError, LoadErrorKind, StateGraphAndByteRanges};

/// The maximum number of bytes of other text, such as log lines, before the first state.
const MAX_BYTES_BEFORE_FIRST_STATE: u64 = 1 << 20;

/// Reads every state in `source`, which must already be decompressed and converted to UTF-8.
/// Surrounding text, such as a log or a label, is skipped.
pub fn read(
    source: impl Read + Send,
    plan: &StateReadPlan,
) -> Result<Vec<StateOrStackscanSnapshot>, StateError> {
    read_file(source, plan, &mut ReadBuffers::default(), false)
}

/// Like [`read`], but reuses `buffers` across files. If `is_checkpoint` is set, any text around the
/// state is a load error, because Pulumi requires a checkpoint file to contain exactly one state.
pub fn read_file(
    source: impl Read + Send,
    plan: &StateReadPlan,
    buffers: &mut ReadBuffers,
    is_checkpoint: bool,
) -> Result<Vec<StateOrStackscanSnapshot>, StateError> {
    let StateFileContents { mut documents, has_text_outside_documents } =
        read_documents(source, plan, buffers, ReadPerformanceSettings::default(), &mut drop)?;
    let has_only_one_document = documents.len() == 1 && !has_text_outside_documents;
    if is_checkpoint
        && !has_only_one_document
        && let Some(StateOrStackscanSnapshot::State(stack)) = documents.first_mut()
    {
        stack.load_errors.push(LoadError {
            location_in_deployment: DeploymentPart::Deployment,
            urn: None,
            field: "checkpoint".into(),
            kind: LoadErrorKind::ExtraTextAroundState,
            makes_stack_export_fail: true,
        });
    }
    Ok(documents)
}

/// Like [`read`], but also returns the state's resource graph, and the positions in `text` of the
/// state's JSON and its `resources` list. If `text` contains several states, these describe the
/// last one.
pub fn read_with_graph_and_byte_ranges(
    text: &str,
    plan: &StateReadPlan,
) -> Result<(Vec<StateOrStackscanSnapshot>, StateGraphAndByteRanges), StateError> {
    let mut last_outline = StateGraphAndByteRanges::default();
    let keep_outline = &mut |outline| last_outline = outline;
    let contents = read_documents(
        text.as_bytes(),
        plan,
        &mut ReadBuffers::default(),
        ReadPerformanceSettings::default(),
        keep_outline,
    )?;
    Ok((contents.documents, last_outline))
}

struct StateFileContents {
    documents: Vec<StateOrStackscanSnapshot>,
    has_text_outside_documents: bool,
}

fn read_documents(
    source: impl Read + Send,
    plan: &StateReadPlan,
    buffers: &mut ReadBuffers,
    tuning: ReadPerformanceSettings,
    on_outline: &mut dyn FnMut(StateGraphAndByteRanges),
) -> Result<StateFileContents, StateError> {
    let mut window = JsonWindow::new(source, buffers, tuning.bytes_per_read);
    let mut documents = Vec::new();
    // The error to return if no state is found.
    let mut not_state_error = None;
    let mut starts_line = true;
    while let Some(first) = window.peek()? {
        if first == b'{' {
            let lookahead = window.peek_bytes(detect::LOOKAHEAD_BYTES)?;
            let start_kind = DetectedJsonKind::classify(lookahead);
            if start_kind == DetectedJsonKind::Other
                && let Some(error) = detect::error_if_partial_state_json(lookahead, starts_line)
            {
                return Err(error);
            }
            let looks_like_state = matches!(
                start_kind,
                DetectedJsonKind::PulumiState | DetectedJsonKind::PossibleState
            ) || start_kind == DetectedJsonKind::Truncated
                && !documents.is_empty();
            if starts_line || looks_like_state {
                let mut envelope = TopLevelObjectParser::new(plan, tuning);
                let start = window.offset() as usize;
                match envelope.read(&mut window) {
                    Ok(document) => {
                        documents.push(document);
                        on_outline(StateGraphAndByteRanges {
                            state_json_byte_range: start..window.offset() as usize,
                            ..envelope.graph_and_byte_ranges
                        });
                        limits::MAX_STATES_PER_FILE.check(documents.len())?;
                        starts_line = true;
                        continue;
                    }
                    Err(
                        error @ (StateError::FileIsUnrelatedJson
                        | StateError::FileIsTerraformState
                        | StateError::FileIsPreviewOutput),
                    ) => {
                        if starts_line && not_state_error != Some(StateError::FileIsPreviewOutput) {
                            not_state_error = Some(error);
                        }
                        continue;
                    }
                    Err(error) => {
                        let error = error.with_occurred_in_checkpoint(envelope.is_checkpoint());
                        // A lone `{` at the end of the file may be a truncated state, or only the
                        // last character of a log. Assume a truncated state only if the `{` is the
                        // first thing in the file, or if the file has already yielded a state.
                        let expects_state = not_state_error.is_none() || !documents.is_empty();
                        if start_kind == DetectedJsonKind::PulumiState
                            || start_kind == DetectedJsonKind::Truncated && expects_state
                        {
                            return Err(error.mark_occurred_in_state_json());
                        } else if envelope.input_is_pulumi_state() || error.is_fatal() {
                            return Err(error);
                        } else if starts_line
                            && matches!(not_state_error, None | Some(StateError::FileIsPlainText))
                        {
                            not_state_error = Some(error);
                        }
                    }
                }
            } else {
                window.expect_one_of(b"{")?;
            }
        }
        not_state_error.get_or_insert(StateError::FileIsPlainText);
        let limit = if documents.is_empty() { MAX_BYTES_BEFORE_FIRST_STATE } else { u64::MAX };
        starts_line = window.skip_to_brace_or_next_line(limit)?;
        if window.offset() > limit {
            break;
        }
    }
    if documents.is_empty() {
        return Err(not_state_error.unwrap_or(StateError::Empty));
    }
    Ok(StateFileContents { documents, has_text_outside_documents: not_state_error.is_some() })
}

#[cfg(any(test, fuzzing))]
fn read_with_performance_settings(
    bytes: &[u8],
    plan: &StateReadPlan,
    tuning: ReadPerformanceSettings,
) -> Result<Vec<StateOrStackscanSnapshot>, StateError> {
    Ok(read_documents(bytes, plan, &mut ReadBuffers::default(), tuning, &mut drop)?.documents)
}

/// Reads arbitrary bytes for the fuzzer, and asserts that the fast parser and the fallback parser
/// give the same result.
#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8], plan: &StateReadPlan) {
    let read = |tuning| read_with_performance_settings(bytes, plan, tuning);
    let fast = ReadPerformanceSettings {
        use_fast_parser: true,
        bytes_per_read: 16 + bytes.len() % 997,
        bytes_per_parallel_task: 1 + bytes.len() % 61,
    };
    assert_eq!(
        read(fast),
        read(ReadPerformanceSettings { use_fast_parser: false, bytes_per_read: 1 << 14, ..fast })
    );
}
