//! Reads the file given with `--machine FILE`, which describes a machine's Pulumi CLI and plugins.
//! The file is the saved output of `stackscan snapshot`, `pulumi plugin ls` or `pulumi about`.

use std::path::Path;

use crate::core::sys::{self, System};
use crate::core::{InputFailure, MaybeKnown};
use crate::input::read::snapshot::Snapshot;
use crate::logs;
use crate::logs::facts::{AboutCliVersion, Event, Log, PluginLsHeader, PluginLsRow};
use crate::plugins::facts::Machine;

/// The machine description given with `--machine FILE`.
pub enum MachineDescription {
    StackscanSnapshot(Box<Snapshot>),
    CliOutput(Box<Machine>),
}

pub fn read_machine_description_file(
    system: &dyn System,
    path: &Path,
) -> Result<MachineDescription, InputFailure> {
    let failure = |why: String| InputFailure::new(path.display(), why);
    let text = system.read_text(path).map_err(|error| failure(sys::describe_io_error(&error)))?;
    if let Some(snapshot) = Snapshot::from_text(&text) {
        return snapshot
            .map(|snapshot| MachineDescription::StackscanSnapshot(Box::new(snapshot)))
            .map_err(failure);
    }
    let mut pasted = logs::read::parse_log_text(&text);
    // `pulumi plugin ls --json` prints `[]` or `null` when the cache is empty.
    let is_empty_listing = matches!(text.trim(), "[]" | "null");
    if !has_saved_pulumi_cli_output(&pasted) && !is_empty_listing {
        let why = "the file is not the output of `stackscan snapshot`, `pulumi plugin ls` or \
            `pulumi about`";
        return Err(failure(why.into()));
    }
    pasted.events.retain(|logged| !matches!(logged.event, Event::FailingPlatform(_)));
    let mut machine = logs::read::infer_machine_details_from_log(&pasted);
    if is_empty_listing {
        machine.cache = MaybeKnown::Is(Vec::new());
    }
    Ok(MachineDescription::CliOutput(Box::new(machine)))
}

pub fn has_saved_pulumi_cli_output(log: &Log) -> bool {
    log.has_event_of_type::<AboutCliVersion>()
        || log.has_event_of_type::<PluginLsHeader>()
        || log.has_event_of_type::<PluginLsRow>()
}
