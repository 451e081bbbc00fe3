//! The `stackscan snapshot` command.

use std::io;
use std::path::Path;

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::sys::{OpenedFiles, RealSystem, System};
use crate::core::time;
use crate::input::read::snapshot::Snapshot;
use crate::input::read::{Input, OutputPathContents};
use crate::plugins::facts::{CliVersionSource, Machine, plugin_executables_in};
use crate::{input, plugins};

/// Records information about this machine, the project and these stacks, so that they can be
/// checked on another machine.
///
/// With `mask_names`, user, project, stack and resource names are replaced with placeholders.
pub fn snapshot(
    inputs: Vec<Input>,
    mask_names: bool,
    options: &Options,
) -> Result<Snapshot, Error> {
    RunConfig::load_config_and_run(options, |config| {
        let mut collected =
            CollectedInputs::gather(inputs, config, StateReadMode::ForUpgradeToAnyVersion)?;
        inspect_all_installed_plugins(&mut collected);
        if options.probe {
            collected.inspect_candidate_binaries(&collected.plugin_requests());
        }
        let unread = collected
            .input_failures
            .iter()
            .map(|failure| format!("{}: {}.", failure.input_name, failure.message));
        let host = &config.host;
        let mut users: Vec<_> = ["USER", "USERNAME"]
            .iter()
            .filter_map(|name| host.non_empty_env_var(name))
            .map(str::to_owned)
            .collect();
        users.extend(
            [host.home_from_environment(), host.account_home_directory()]
                .iter()
                .flatten()
                .map(|home| home.file_name().to_owned()),
        );
        let now = if collected.machine_is_local() {
            host.system.now().and_then(time::format_rfc3339)
        } else {
            None
        };
        let snapshot = Snapshot {
            not_checked_messages: unread
                .chain(collected.not_checked_items.into_iter().map(|item| item.text))
                .collect(),
            cli_version: (collected.pulumi_cli.version_source == CliVersionSource::UserSpecified)
                .then_some(collected.pulumi_cli.version),
            machine: Machine {
                platform: options.platform.clone().or(collected.machine.platform.clone()),
                recorded_at: now.or(collected.machine.recorded_at.clone()),
                ..collected.machine
            },
            project: collected.project,
            stacks: collected.stacks,
            evaluated_resource_query_ids: collected.evaluated_state_query_ids,
            lost: collected.lost_checkpoints,
            has_all_stacks: collected.has_all_stacks_flag,
            files_not_to_overwrite: OpenedFiles::default(),
        };
        let snapshot = if mask_names { snapshot.with_names_masked(&users) } else { snapshot };
        // Set `files_not_to_overwrite` last. Masking names rebuilds the snapshot from its
        // serialized fields, and `files_not_to_overwrite` is not serialized.
        Ok(Snapshot { files_not_to_overwrite: host.system.opened_files(), ..snapshot })
    })
}

impl Snapshot {
    /// Writes the snapshot atomically. If writing fails, an existing file is left unchanged.
    ///
    /// Fails with [`io::ErrorKind::InvalidInput`] if `path` is inside a backend, was read for this
    /// snapshot, contains a state, or is not a regular file.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let disk = RealSystem::refusing_to_overwrite(self.files_not_to_overwrite.clone());
        // Inspect the output path with a separate `RealSystem`. If `disk` read the file, it would
        // treat the file as an input and refuse to overwrite it.
        let why = match input::read::inspect_output_path(&RealSystem::default(), path) {
            OutputPathContents::NoState => return disk.write(path, &mut self.to_json().as_bytes()),
            OutputPathContents::ProjectFile => "it is a Pulumi project or stack settings file",
            OutputPathContents::PartOfBackend => "it is inside a backend's `.pulumi` directory",
            OutputPathContents::State(_) | OutputPathContents::MayContainStates => {
                "it contains a Pulumi state"
            }
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, why))
    }
}

/// Inspects every installed plugin, because a snapshot may later be checked for plugins that are
/// not requested now.
fn inspect_all_installed_plugins(collected: &mut CollectedInputs) {
    let mut paths = Vec::new();
    if collected.machine_is_local() {
        plugins::read::measure_cache_entry_sizes(&collected.config.host, &mut collected.machine);
        let machine = &collected.machine;
        let cached = machine.cache.known_items().iter().filter_map(|entry| entry.contents.as_ref());
        paths.extend(
            cached
                .map(|contents| &contents.listing)
                .chain(machine.plugin_files_beside_cli.get())
                .flat_map(plugin_executables_in),
        );
        paths.extend(machine.plugins_on_path());
    }
    if let Some(project) = &collected.project
        && collected.project_was_read_from_disk
    {
        let folders = (project.local_plugins.iter()).flat_map(|entry| {
            [&entry.folder_relative_to_project_root]
                .into_iter()
                .chain(&entry.folder_relative_to_working_directory)
        });
        paths.extend(folders.flat_map(|local| plugin_executables_in(&local.contents.listing)));
    }
    collected.inspect_binaries(paths);
}
