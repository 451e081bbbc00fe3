//! Reads a state a second time to get its resource values. Two passes are needed because the first
//! one determines which plugins the values must be sent to.

use std::path::PathBuf;
use std::sync::Mutex;

use bytes::{Buf, Bytes};

use crate::core::sys::decode::{Stream, decompress_and_decode};
use crate::core::sys::{System, parallel};
use crate::state;
use crate::state::facts::StackId;
use crate::state::read::{StateError, StateReadEvent, StateReadPlan, StoredResourceEntry};

pub struct RereadableInput {
    pub(super) source: SourceForSecondRead,
    /// The stack ID for each state in the input, in order. `None` for a stack that is not being
    /// checked.
    pub stack_ids: Vec<Option<StackId>>,
}

pub(super) enum SourceForSecondRead {
    FileOnDisk(PathBuf),
    /// The bytes of a pipe or of `pulumi stack export`, kept in memory because those streams can be
    /// read only once.
    BufferedStream(Bytes),
}

impl RereadableInput {
    pub fn for_each_resource_entry(
        &self,
        system: &dyn System,
        visit: impl FnMut(StackId, StoredResourceEntry) + Send,
    ) -> Result<(), StateError> {
        let source: Stream = match &self.source {
            SourceForSecondRead::FileOnDisk(path) => system.open(path)?,
            SourceForSecondRead::BufferedStream(bytes) => Box::new(bytes.clone().reader()),
        };
        let visitor = Mutex::new((0, visit));
        let on_event = |event: StateReadEvent| {
            let (position, visit) = &mut *parallel::lock(&visitor);
            match (event, self.stack_ids.get(*position).and_then(Option::as_ref)) {
                (StateReadEvent::ResourceParsed(entry), Some(stack)) => visit(*stack, entry),
                (StateReadEvent::ResourceParsed(_), None) => {}
                (StateReadEvent::EndOfState, _) => *position += 1,
            }
        };
        let mut plan = StateReadPlan::without_integrity_checks();
        plan.on_event = Some(&on_event);
        state::read::read(decompress_and_decode(source)?, &plan).map(drop)
    }
}
