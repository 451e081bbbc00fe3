//! Reads exports and checkpoints as a stream.
//!
//! `envelope` walks the outer JSON through a `window`. Each resource becomes an `entry`, by the
//! `scanner` where it can and by serde_json where it declines. `pieces` runs that step in parallel,
//! and the `builder` folds the entries, in order, into a stack and a graph.

mod builder;
mod document;
mod entry;
mod envelope;
mod error;
mod pieces;
mod plan;
mod predicate;
mod provider;
mod scanner;
mod schema_fit;
#[cfg(test)]
mod tests;
mod tuning;
mod values;
mod window;

use std::io::Read;

pub use document::Document;
pub use error::StateError;
pub use plan::ReadPlan;
pub use tuning::Tuning;
pub use window::Buffers;

use envelope::Envelope;
use window::Window;

/// Text before the first state, such as log lines, is searched this far.
const MAX_PREAMBLE: u64 = 1 << 20;

/// Every state in decoded text. Lines around a state, such as a log or a fence, are passed over.
pub fn read(
    source: impl Read + Send,
    plan: &ReadPlan,
    buffers: &mut Buffers,
    tuning: Tuning,
) -> Result<Vec<Document>, StateError> {
    let mut window = Window::new(source, buffers, tuning.window);
    let mut documents = Vec::new();
    // Why the text is no state, should none follow.
    let mut refusal = None;
    while let Some(first) = window.peek()? {
        if first == b'{' {
            let mut envelope = Envelope::new(plan, tuning);
            match envelope.read(&mut window) {
                Ok(document) => {
                    documents.push(document);
                    continue;
                }
                Err(error) if envelope.is_state() || error.is_fatal() => return Err(error),
                Err(error @ (StateError::Foreign | StateError::Terraform)) => {
                    refusal = Some(error);
                    continue;
                }
                Err(error) => refusal = refusal.filter(|r| *r != StateError::Text).or(Some(error)),
            }
        }
        refusal.get_or_insert(StateError::Text);
        window.skip_line()?;
        if documents.is_empty() && window.offset() > MAX_PREAMBLE {
            break;
        }
    }
    if documents.is_empty() { Err(refusal.unwrap_or(StateError::Empty)) } else { Ok(documents) }
}

/// Also holds the fast path to the plain one.
#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8], plan: &ReadPlan) {
    let read = |tuning| read(bytes, plan, &mut Buffers::default(), tuning);
    let fast =
        Tuning { use_scanner: true, window: 16 + bytes.len() % 997, piece: 1 + bytes.len() % 61 };
    assert_eq!(read(fast), read(Tuning { use_scanner: false, window: 1 << 14, ..fast }));
}
