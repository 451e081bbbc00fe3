//! Lists a stack's updates, and reads the state as it was after each update.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::history_search::{HistoryLocation, StackHistory};
use super::live::PulumiCli;
use super::stack_location::{StackLocation, format_stack_path, to_machine_path};
use super::update_files::{HistoryFilesOfUpdate, PulumiHistoryEntry, list_update_files};
use crate::core::sys::decode::{Stream, decompress_and_decode};
use crate::core::sys::{self, System};
use crate::core::{DeploymentTool, InputFailure};
use crate::input::facts::{SavedStateLocation, UpdateRecord};
use crate::state;
use crate::state::facts::StackState;
use crate::state::read::{ReadBuffers, StateError, StateOrStackscanSnapshot, StateReadPlan};

/// An update whose files have not been read yet.
#[derive(Default)]
pub struct UnreadUpdate {
    /// The details that are known from listing the history, before the update's record file and
    /// checkpoint are read. For a self-managed backend, only the time and the location of the saved
    /// state are set.
    details_from_history_listing: UpdateRecord,
    files: HistoryFilesOfUpdate,
    /// Whether to skip reading the state after this update, because exporting each state is slow.
    pub should_skip_reading_state: bool,
}

/// The newest updates of a stack, oldest first.
#[derive(Default)]
pub struct UpdateList {
    pub updates: Vec<UnreadUpdate>,
    /// The number of older updates that are not included in `updates`.
    pub omitted_older_update_count: usize,
}

/// The result of reading a stack's state as it was after an update.
pub enum StateAfterUpdate {
    Loaded(Box<StackState>),
    /// The backend has no state for this update, or `should_skip_reading_state` was set to avoid a
    /// slow export.
    Unavailable,
    /// The file is not a state, for example because it is truncated.
    Damaged,
    ReadFailed(InputFailure),
}

impl UnreadUpdate {
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [&self.files.update_record_path, &self.files.checkpoint_path].into_iter().flatten().cloned()
    }
}

impl StackHistory {
    /// The stack's name, for use when its current state cannot be read.
    pub fn name(&self) -> String {
        match &self.location {
            HistoryLocation::Backend(location, _) => {
                format_stack_path(&location.relative_stack_path)
            }
            HistoryLocation::ReadThroughPulumiCli(name) => name.clone(),
        }
    }

    /// The directories that contain the history. Empty if the history can only be read by running
    /// `pulumi`.
    pub fn directories(&self) -> Vec<PathBuf> {
        let HistoryLocation::Backend(location, _) = &self.location else { return Vec::new() };
        vec![location.history_directory(), location.directory_of_update_records()]
    }

    fn file_system<'a>(&'a self, pulumi: &PulumiCli<'a>) -> &'a dyn System {
        match &self.location {
            HistoryLocation::Backend(_, Some(archive)) => &archive.files,
            _ => pulumi.system,
        }
    }

    pub fn list_updates(
        &self,
        pulumi: &PulumiCli,
        limit: Option<NonZeroUsize>,
    ) -> Result<UpdateList, InputFailure> {
        match &self.location {
            HistoryLocation::Backend(location, _) => {
                let mut updates = list_updates_in_backend(self.file_system(pulumi), location)?;
                let omitted_older_update_count =
                    limit.map_or(0, |it| updates.len().saturating_sub(it.get()));
                updates.drain(..omitted_older_update_count);
                Ok(UpdateList { updates, omitted_older_update_count })
            }
            HistoryLocation::ReadThroughPulumiCli(name) => {
                list_updates_with_cli(pulumi, name, limit)
            }
        }
    }

    pub fn read_update(
        &self,
        pulumi: &PulumiCli,
        update: &UnreadUpdate,
        plan: &StateReadPlan,
        buffers: &mut ReadBuffers,
    ) -> (UpdateRecord, StateAfterUpdate) {
        let system = self.file_system(pulumi);
        let deployment_tool = match &self.location {
            HistoryLocation::Backend(location, _) => location.deployment_tool,
            HistoryLocation::ReadThroughPulumiCli(_) => DeploymentTool::Pulumi,
        };
        let mut record =
            update.files.read_record(system, deployment_tool).unwrap_or_else(|| UpdateRecord {
                is_damaged: update.files.update_record_path.is_some(),
                ..update.details_from_history_listing.clone()
            });
        record.end_or_start_time =
            record.end_or_start_time.or(update.details_from_history_listing.end_or_start_time);
        record
            .saved_state_location
            .clone_from(&update.details_from_history_listing.saved_state_location);
        let mut parse = |source: Stream, is_checkpoint| {
            state::read::read_file(decompress_and_decode(source)?, plan, buffers, is_checkpoint)
        };
        let (source, read) =
            match (&update.files.checkpoint_path, &record.saved_state_location, &self.location) {
                _ if update.should_skip_reading_state => {
                    return (record, StateAfterUpdate::Unavailable);
                }
                (Some(file), ..) if system.is_file(file) => {
                    let opened = system.open(file).map_err(|error| sys::describe_io_error(&error));
                    (file.display().to_string(), opened.map(|file| parse(file, true)))
                }
                (
                    _,
                    Some(SavedStateLocation::VersionInPulumiCloud(version)),
                    HistoryLocation::ReadThroughPulumiCli(name),
                ) => (
                    format!("version {version} of {name}"),
                    pulumi.export_stack_version(name, *version, |output| parse(output, false)),
                ),
                _ => return (record, StateAfterUpdate::Unavailable),
            };
        let state = match read.map(|documents| documents.map(|all| all.into_iter().next())) {
            Err(why) => StateAfterUpdate::ReadFailed(InputFailure::new(source, why)),
            Ok(Err(error @ StateError::ItemCountLimitExceeded(_))) => {
                StateAfterUpdate::ReadFailed(InputFailure::new(source, error))
            }
            Ok(Ok(Some(StateOrStackscanSnapshot::State(stack))))
                if stack.can_be_loaded_by(deployment_tool) =>
            {
                StateAfterUpdate::Loaded(stack)
            }
            Ok(_) => StateAfterUpdate::Damaged,
        };
        (record, state)
    }
}

fn list_updates_in_backend(
    system: &dyn System,
    location: &StackLocation,
) -> Result<Vec<UnreadUpdate>, InputFailure> {
    for directory in [location.history_directory(), location.directory_of_update_records()] {
        if let Err(error) = system.list_directory(&directory)
            && !sys::is_not_found(&error)
        {
            return Err(InputFailure::new(directory.display(), sys::describe_io_error(&error)));
        }
    }
    let listed = |files: HistoryFilesOfUpdate| {
        let saved_state_location =
            files.checkpoint_path.as_ref().map(|file| SavedStateLocation::File {
                path: to_machine_path(file),
                restore_destination: to_machine_path(
                    &location.checkpoint_path(files.checkpoint_suffix),
                ),
            });
        let record = UpdateRecord {
            end_or_start_time: files.update_time,
            saved_state_location,
            ..UpdateRecord::default()
        };
        UnreadUpdate {
            details_from_history_listing: record,
            files,
            should_skip_reading_state: false,
        }
    };
    Ok(list_update_files(system, location).into_iter().map(listed).collect())
}

fn list_updates_with_cli(
    pulumi: &PulumiCli,
    name: &str,
    limit: Option<NonZeroUsize>,
) -> Result<UpdateList, InputFailure> {
    let newest_first: Vec<PulumiHistoryEntry> = (pulumi.stack_history(name, limit))
        .map_err(|error| InputFailure::new(format!("--stack {name}"), error))?;
    // Pulumi Cloud numbers a stack's updates from 1. Other backends give every update the number 0.
    let omitted_older_update_count =
        newest_first.last().map_or(0, |oldest| oldest.update_number.saturating_sub(1));
    let listed = |stored: PulumiHistoryEntry| UnreadUpdate {
        details_from_history_listing: stored.into_record(),
        ..Default::default()
    };
    Ok(UpdateList {
        updates: newest_first.into_iter().rev().map(listed).collect(),
        omitted_older_update_count: omitted_older_update_count as usize,
    })
}
