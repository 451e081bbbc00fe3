//! Detects whether a file is a state, a log, a preview or another kind of input, when the user has
//! not said which.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::file_name_hint::StateFileNameHint;
use super::file_type::{FileType, detect_file_type};
use super::{Input, snapshot};
use crate::core::sys::System;
use crate::core::sys::decode::{Stream, read_up_to};
use crate::core::text::compile_regex;
use crate::logs::facts::Log;
use crate::logs::read::classify_inputs::LogOrStateClassifier;
use crate::logs::read::embedded_state::{self, EmbeddedState};
use crate::project::read::file_names;
use crate::state::read::{StateOrStackscanSnapshot, StateReadPlan};
use crate::{logs, plugins, project, state};

/// How many bytes from the start of a text file are parsed to detect what kind of input it is.
const BYTES_READ_TO_CLASSIFY_FILE: u64 = 1 << 20;

/// How stackscan uses a file. More variants may be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileRole {
    /// A stack export, a checkpoint, or an archive of exports or checkpoints. A file that stackscan
    /// cannot use is also classified as a state, so that [`scan`](crate::scan) can report what is
    /// wrong with it.
    State,
    /// A file written by `stackscan snapshot`. It is read like a state, and also records the Pulumi
    /// CLI and plugins of the machine where it was created.
    Snapshot,
    /// The output of `pulumi plugin ls` or `pulumi about`. To use it, set
    /// [`Options::machine`](crate::Options::machine) to
    /// [`MachineSource::File`](crate::MachineSource::File).
    Listing,
    /// A log, other text such as a bug report, or an archive of such files. Pass it to
    /// [`explain`](crate::explain).
    Text,
    /// The output of `pulumi preview --json` or its event log, for [`preview`](crate::preview()).
    Preview,
    /// A text file or an archive that contains both a log and a state.
    Mixed,
    /// The project file, `Pulumi.yaml`. Pass it as [`Options::project`](crate::Options::project).
    Project,
    /// One of a program's files, such as a lock file or source code. It is read only as part of the
    /// project in the same directory.
    Program,
    /// `stackscan.toml`, or a TOML file that lists provider versions with known bugs.
    Settings,
}

pub fn detect_file_role(system: &dyn System, path: &Path, plan: &StateReadPlan) -> FileRole {
    let content = system.open(path).and_then(|file| detect_file_type(file));
    match (content, classify_file_by_name(path)) {
        (Ok((FileType::State, text)), _) => {
            let log = embedded_state::read_log_after_state_json(text)
                .and_then(|(log, _)| read_text_sample(log).ok());
            let has_log =
                log.is_some_and(|it| log_shows_problems(&logs::read::parse_log_text(&it)));
            if has_log { FileRole::Mixed } else { FileRole::State }
        }
        (_, Some(role)) => role,
        (Ok((FileType::Archive(_), _)), None) => classify_archive_by_contents(system, path),
        (Ok((FileType::OtherJson | FileType::Text { .. }, text)), None) => read_text_sample(text)
            .map_or(FileRole::State, |it| detect_text_file_role(&it, path, plan)),
        _ => FileRole::State,
    }
}

fn classify_file_by_name(path: &Path) -> Option<FileRole> {
    let name = path.file_name()?.to_str()?;
    if project::read::PROJECT_FILE_NAMES.contains(&name) {
        Some(FileRole::Project)
    } else if file_names::is_program_file(name) {
        Some(FileRole::Program)
    } else {
        name.ends_with(".toml").then_some(FileRole::Settings)
    }
}

fn detect_text_file_role(text: &str, path: &Path, plan: &StateReadPlan) -> FileRole {
    let log = logs::read::parse_log_text(text);
    static PREVIEW_STEPS_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r#""steps"\s*:\s*\[\s*\{\s*"op""#));
    // Treat an event log as a preview only if it shows no problems. A failed run's log goes to
    // `explain`.
    if PREVIEW_STEPS_PATTERN.is_match(text)
        || text.contains("\"resourcePreEvent\"") && !log_shows_problems(&log)
    {
        return FileRole::Preview;
    }
    let read = state::read::read(text.as_bytes(), plan);
    let has_state = match read.as_deref() {
        Ok(documents) => {
            documents.iter().any(|it| matches!(it, StateOrStackscanSnapshot::State(_)))
        }
        Err(error) => error.is_damaged_state(),
    };
    let has_stackscan_snapshot = has_stackscan_snapshot(text);
    match (has_state || has_stackscan_snapshot, log_shows_problems(&log)) {
        (true, true) => FileRole::Mixed,
        (true, false) if has_stackscan_snapshot => FileRole::Snapshot,
        (true, false) => FileRole::State,
        (false, false) if plugins::read::has_saved_pulumi_cli_output(&log) => FileRole::Listing,
        (false, false) if StateFileNameHint::from_path(path) == StateFileNameHint::LikelyState => {
            FileRole::State
        }
        (false, _) => FileRole::Text,
    }
}

/// Detects what kind of input an archive is from the files inside it.
///
/// A stackscan snapshot inside an archive can only be read by `explain`, the command for logs. Such
/// a snapshot is therefore counted as a log, so that the archive is passed to that command.
fn classify_archive_by_contents(system: &dyn System, path: &Path) -> FileRole {
    let mut classified = LogOrStateClassifier::default();
    let mut has_text = false;
    let mut has_log = false;
    classified.add_as_log_or_state(system, Input::path(path), &mut |name, text| {
        if classify_file_by_name(Path::new(&name)).is_none() {
            has_text = true;
            has_log = has_log
                || text.is_ok_and(|(log, attached)| {
                    matches!(attached, EmbeddedState::StackscanSnapshot(_))
                        || read_text_sample(log)
                            .is_ok_and(|it| log_shows_problems(&logs::read::parse_log_text(&it)))
                });
        }
    });
    match classified.inputs_containing_states.is_empty() {
        true if has_text => FileRole::Text,
        false if has_log => FileRole::Mixed,
        _ => FileRole::State,
    }
}

fn read_text_sample(text: Stream) -> io::Result<String> {
    let bytes = read_up_to(text, BYTES_READ_TO_CLASSIFY_FILE)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn has_stackscan_snapshot(text: &str) -> bool {
    text.contains(&format!("\"{}\"", snapshot::SNAPSHOT_JSON_KEY))
}

fn log_shows_problems(log: &Log) -> bool {
    !log.fatal_errors.is_empty()
        || log.events.iter().any(|logged| !logged.event.is_only_informational())
}
