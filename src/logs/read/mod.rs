//! Reads pasted logs and bug reports. Each chunk of a log is cleaned, matched against the log
//! rules, and searched for the error that ended the run.

pub mod classify_inputs;
mod clean;
mod collector;
mod commands;
pub mod embedded_state;
mod errors;
mod fields;
mod json_events;
mod limits;
mod line;
mod lines;
mod machine;
mod matcher;
mod patterns;
mod powershell;
mod prefix;
mod quote;
mod resource_values;
#[cfg(test)]
mod tests;
mod unwrapped;
mod versions;

use std::io;

pub use machine::{infer_machine_details_from_log, kubernetes_operator_version};

use super::facts::Log;
use crate::core::sys::{self, InMemorySystem, System};
use crate::core::{InputFailure, NotCheckedItem, NotCheckedTopic};
use crate::input::read::Input;
use crate::upgrade::knowledge::known_bugs::KnownBugs;
use classify_inputs::LogOrStateClassifier;
use collector::EventCollector;
use embedded_state::EmbeddedState;

/// The events found in the input logs, and which inputs could be read.
#[derive(Default)]
pub struct LoadedLog {
    pub log: Log,
    /// The name of each input log, in order.
    pub log_names: Vec<String>,
    /// The names of the input logs that stackscan is expected to explain. An input is left out if
    /// it contains the output of `stackscan snapshot`, or if it is a stack export with no error
    /// text around it.
    pub logs_to_diagnose: Vec<String>,
    /// The inputs that contain Pulumi states: stack exports, backends and files written by
    /// `stackscan snapshot`.
    pub inputs_containing_states: Vec<Input>,
    pub has_stackscan_snapshot: bool,
    pub failures: Vec<InputFailure>,
    /// Messages about the parts of the logs that were not checked.
    pub not_checked_items: Vec<NotCheckedItem>,
}

pub fn read_logs(system: &dyn System, inputs: Vec<Input>, bugs: &KnownBugs) -> LoadedLog {
    let mut collector = EventCollector::new(bugs);
    let mut loaded = LoadedLog::default();
    let mut classified = LogOrStateClassifier::default();
    for input in inputs {
        classified.add_as_log_or_state(system, input, &mut |name, text| {
            let log_index = loaded.log_names.len();
            loaded.log_names.push(name.clone());
            let embedded = text.and_then(|(log, embedded)| {
                let quotes_state = collector.read_log(log, log_index)?;
                Ok(match embedded {
                    EmbeddedState::Nothing if quotes_state => EmbeddedState::StateInsideLog,
                    embedded => embedded,
                })
            });
            loaded.has_stackscan_snapshot |=
                matches!(embedded, Ok(EmbeddedState::StackscanSnapshot(_)));
            match embedded {
                Ok(EmbeddedState::Nothing) => loaded.logs_to_diagnose.push(name),
                Ok(EmbeddedState::StackscanSnapshot(json)) => {
                    loaded
                        .inputs_containing_states
                        .push(Input::reader(name, io::Cursor::new(json)));
                }
                Ok(EmbeddedState::Export(json)) => {
                    loaded
                        .logs_to_diagnose
                        .extend(collector.log_shows_any_problem(log_index).then(|| name.clone()));
                    loaded
                        .inputs_containing_states
                        .push(Input::reader(name, io::Cursor::new(json)));
                }
                Ok(EmbeddedState::ExportFollowedByText) => {
                    loaded
                        .logs_to_diagnose
                        .extend(collector.log_shows_any_problem(log_index).then_some(name));
                }
                Ok(EmbeddedState::StateInsideLog) => {
                    loaded.not_checked_items.push(NotCheckedTopic::Log.with_message(format!(
                        "The state quoted in {name} was not checked, because it may be \
                         incomplete. To check it, pass the export as a separate file."
                    )));
                    loaded.logs_to_diagnose.push(name);
                }
                Err(error) => {
                    loaded.failures.push(InputFailure::new(name, sys::describe_io_error(&error)))
                }
            }
        });
    }
    loaded.inputs_containing_states.append(&mut classified.inputs_containing_states);
    loaded.failures.append(&mut classified.input_failures);
    for limit in collector.reached_match_limit_values() {
        let message = format!(
            "The log has many similar messages, and only the first {limit} distinct ones \
                of each kind were checked."
        );
        loaded.not_checked_items.push(NotCheckedTopic::Log.with_message(message));
    }
    let mut log = collector.into_log();
    if loaded.log_names.len() > 1 {
        for quote in log.events.iter_mut().map(|event| &mut event.quote) {
            quote.log_name = Some(loaded.log_names[quote.position.log_index].clone());
        }
    }
    LoadedLog { log, ..loaded }
}

pub fn parse_log_text(text: &str) -> Log {
    read_logs(
        &InMemorySystem::new([]),
        vec![Input::reader("", io::Cursor::new(text.to_owned()))],
        &KnownBugs::default(),
    )
    .log
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    let mut collector = EventCollector::new(&KnownBugs::default());
    collector.read_log(bytes, 0).expect("reading from memory should not fail");
    infer_machine_details_from_log(&collector.into_log());
}
