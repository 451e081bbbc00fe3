//! Tells what is already at the path of an output file.

use std::io::{Cursor, Read};
use std::path::Path;

use super::place;
use crate::facts::Stack;
use crate::knowledge::known_bugs::KnownBugs;
use crate::read::state::{self, Buffers, Document, ReadPlan, StateError, Tuning};
use crate::sys::decode::decode;
use crate::sys::{System, archive};

/// What writing a file would replace.
pub enum Existing {
    /// Nothing, or a file that has no state in it.
    NoState,
    /// Any path in a backend's `.pulumi` directory, whether or not a file is there.
    InBackend,
    State(Box<Stack>),
    /// A damaged state, several states, or an archive.
    MayHoldStates,
}

pub fn inspect_output(system: &dyn System, path: &Path) -> Existing {
    if place::is_in_a_backend(system, path) {
        return Existing::InBackend;
    }
    if !system.is_file(path) {
        return Existing::NoState;
    }
    match read(system, path).map(<[Document; 1]>::try_from) {
        Ok(Ok([Document::Stack(stack)])) => Existing::State(stack),
        Ok(Ok([Document::Snapshot(_)])) => Existing::NoState,
        Ok(Err(_)) | Err(StateError::Archive | StateError::Terraform) => Existing::MayHoldStates,
        Err(error) if error.is_of_a_state() || error.is_fatal() => Existing::MayHoldStates,
        Err(_) => Existing::NoState,
    }
}

fn read(system: &dyn System, path: &Path) -> Result<Vec<Document>, StateError> {
    let (mut text, mut head) = (decode(system.open(path)?)?, Vec::new());
    text.by_ref().take(archive::HEAD).read_to_end(&mut head)?;
    if archive::format(&head).is_some() {
        return Err(StateError::Archive);
    }
    let bugs = KnownBugs::default();
    let plan = ReadPlan::for_pins(&bugs, |_| Vec::new());
    state::read(Cursor::new(head).chain(text), &plan, &mut Buffers::default(), Tuning::default())
}
