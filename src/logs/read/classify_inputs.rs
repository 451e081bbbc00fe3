//! Sorts the files given to `explain` into logs and states, based on their content.

use std::io::{self, Read};
use std::path::Path;

use bytes::{Buf, Bytes};

use super::embedded_state::{self, EmbeddedState};
use crate::core::InputFailure;
use crate::core::sys::archive::{self, Archive};
use crate::core::sys::decode::Stream;
use crate::core::sys::system::{FileKind, WalkAction, WalkOptions};
use crate::core::sys::{self, System};
use crate::input::read::file_type::{FileType, detect_file_type};
use crate::input::read::{Input, InputSource};
use crate::input::read::{is_in_sst_secrets_directory, is_sst_state_directory};
use crate::state::read::StateError;

/// A log's decoded text, and any stackscan snapshot or stack state that was embedded in it.
pub type LogWithEmbeddedState = io::Result<(Stream<'static>, EmbeddedState)>;
/// A callback that receives each log with its name.
pub type OnLogFound<'a> = dyn FnMut(String, LogWithEmbeddedState) + 'a;

#[derive(Default)]
pub struct LogOrStateClassifier {
    pub inputs_containing_states: Vec<Input>,
    pub input_failures: Vec<InputFailure>,
}

impl LogOrStateClassifier {
    pub fn add_as_log_or_state(
        &mut self,
        system: &dyn System,
        Input(origin): Input,
        on_log: &mut OnLogFound,
    ) {
        let (name, source, file) = match origin {
            // Never read a file in SST's secrets directories as a log. Pass the path to the state
            // reader instead, which rejects it with an error.
            InputSource::Path(path) if is_in_sst_secrets_directory(system, &path) => {
                return self.inputs_containing_states.push(Input(InputSource::Path(path)));
            }
            InputSource::Path(path) if system.is_directory(&path) => {
                let has_states = visit_logs_in_directory(system, &path, on_log);
                return self
                    .inputs_containing_states
                    .extend(has_states.then_some(Input(InputSource::Path(path))));
            }
            InputSource::Path(path) => {
                let source = system.open(&path).map(|it| it as Stream);
                (path.display().to_string(), source, system.is_file(&path).then_some(path))
            }
            InputSource::Reader(name, reader) => (name, Ok(reader), None),
            other => return self.inputs_containing_states.push(Input(other)),
        };
        match source.and_then(detect_file_type) {
            Ok((FileType::State, text)) => match file {
                Some(file) => {
                    visit_log_appended_to_state(name, text, on_log);
                    self.inputs_containing_states.push(Input(InputSource::Path(file)));
                }
                None => self.add_piped_state(name, text, on_log),
            },
            Ok((FileType::Image, _)) => {
                self.input_failures.push(InputFailure::new(name, StateError::FileIsImage))
            }
            Ok((FileType::Archive(format), text)) => {
                self.add_archive(archive::read_archive(text, format, Path::new(&name)), on_log);
            }
            other => on_log(
                name,
                other.and_then(|(_, text)| embedded_state::split_log_and_embedded_state(text)),
            ),
        }
    }

    /// Adds a state that came from a pipe. The state's text is kept in memory, because a pipe can
    /// be read only once.
    fn add_piped_state(&mut self, name: String, mut text: Stream, on_log: &mut OnLogFound) {
        let mut bytes = Vec::new();
        if let Err(error) = text.read_to_end(&mut bytes) {
            return self
                .input_failures
                .push(InputFailure::new(name, sys::describe_io_error(&error)));
        }
        let bytes = Bytes::from(bytes);
        visit_log_appended_to_state(name.clone(), Box::new(bytes.clone().reader()), on_log);
        self.inputs_containing_states.push(Input::reader(name, bytes.reader()));
    }

    fn add_archive(&mut self, archive: Archive, on_log: &mut OnLogFound) {
        let mut logs = 0;
        let mut count = |name, text: LogWithEmbeddedState| {
            logs += 1;
            on_log(name, text);
        };
        if visit_logs_in_directory(&archive.files, &archive.root, &mut count) {
            self.inputs_containing_states.push(Input(InputSource::Archive(archive.into())));
        } else if let Some(why) =
            archive.error.or((logs == 0).then(|| "it does not contain a log or a state".into()))
        {
            self.input_failures.push(InputFailure::new(archive.root.display(), why));
        }
    }
}

fn visit_log_appended_to_state(name: String, state: Stream, on_log: &mut OnLogFound) {
    if let Some(log) = embedded_state::read_log_after_state_json(state) {
        on_log(name, Ok(log));
    }
}

/// Passes each log under `root` to `on_log`. Returns whether the directory also contains states.
fn visit_logs_in_directory(system: &dyn System, root: &Path, on_log: &mut OnLogFound) -> bool {
    let mut has_states = false;
    system.walk(root, WalkOptions::WHOLE_TREE, &mut |entry| {
        let Ok(entry) = entry else { return WalkAction::Continue };
        let is_backend = entry.depth > 0
            && entry.path.ends_with(".pulumi")
            && system.is_directory(&entry.path.join("stacks"))
            || entry.kind == FileKind::Directory && is_sst_state_directory(system, &entry.path);
        has_states |= is_backend;
        if is_backend || entry.is_dependency_or_git_directory() {
            return WalkAction::SkipContents;
        }
        if entry.kind == FileKind::File {
            let name = entry.path.display().to_string();
            match system.open(&entry.path).and_then(|file| detect_file_type(file)) {
                Ok((FileType::State, text)) => {
                    has_states = true;
                    visit_log_appended_to_state(name, text, on_log);
                }
                Ok((FileType::Binary | FileType::Image, _)) => {}
                Ok((FileType::Archive(_), _)) => on_log(
                    name,
                    Err(io::Error::other(
                        "it is an archive; to read it, pass its path as an argument",
                    )),
                ),
                other => on_log(
                    name,
                    other.and_then(|(_, text)| embedded_state::split_log_and_embedded_state(text)),
                ),
            }
        }
        WalkAction::Continue
    });
    has_states
}
