//! Reads exports and checkpoints as a stream.
//!
//! `envelope` walks the outer JSON through a `window`. Each resource becomes an `entry`, by the
//! `scanner` where it can and by serde_json where it declines. `pieces` runs that step in parallel,
//! and the `ledger` folds the entries, in order, into a [`Stack`].

mod entry;
mod envelope;
mod error;
mod ledger;
mod pieces;
mod predicate;
mod provider;
mod scanner;
mod schema_fit;
#[cfg(test)]
mod tests;
mod urn_set;
mod watch;
mod window;

use std::io::Read;

pub use error::StateError;
pub use watch::{SchemaPair, Watch};
pub use window::Buffers;

use crate::facts::Stack;
use envelope::Envelope;
use window::Window;

/// Text before the first state, such as log lines, is searched this far.
const MAX_PREAMBLE: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Document {
    Stack(Box<Stack>),
    Snapshot(serde_json::Value),
}

/// How a reader works. No choice here changes its result.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    pub use_scanner: bool,
    /// The bytes read at a time.
    pub window: usize,
    /// The bytes that one task scans.
    pub piece: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { use_scanner: true, window: 1 << 20, piece: 128 << 10 }
    }
}

/// Every state in decoded text. Lines around a state, such as a log or a fence, are passed over.
pub fn read(
    source: impl Read + Send,
    watch: &Watch,
    buffers: &mut Buffers,
    tuning: Tuning,
) -> Result<Vec<Document>, StateError> {
    let mut window = Window::new(source, buffers, tuning.window);
    let mut documents = Vec::new();
    // Why the text is no state, should none follow.
    let mut refusal = None;
    while let Some(first) = window.peek()? {
        if first == b'{' {
            let mut envelope = Envelope::new(watch, tuning);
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
pub fn fuzz(bytes: &[u8]) {
    let watch = Watch::for_any_target(&crate::knowledge::known_bad::BUILT_IN);
    let read = |tuning| read(bytes, &watch, &mut Buffers::default(), tuning);
    let fast =
        Tuning { use_scanner: true, window: 16 + bytes.len() % 997, piece: 1 + bytes.len() % 61 };
    assert_eq!(read(fast), read(Tuning { use_scanner: false, window: 1 << 14, ..fast }));
}
