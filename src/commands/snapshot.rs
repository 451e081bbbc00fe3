//! `stackscan snapshot`.

use std::collections::BTreeMap;

use super::evidence::{Depth, Evidence};
use super::judge::{self, Brief};
use super::options::{Error, Options, Settings};
use super::requests;
use crate::base::MachinePath;
use crate::base::search::{FileState, Folder};
use crate::checks::CliBasis;
use crate::facts::Machine;
use crate::read::input::Input;
use crate::read::machine;
use crate::read::snapshot::Snapshot;
use crate::report::View;

/// The facts of this machine, the project and these stacks, to be judged somewhere else.
///
/// With `mask_names`, user, project, stack and resource names are replaced too.
pub fn snapshot(
    inputs: Vec<Input>,
    mask_names: bool,
    options: &Options,
) -> Result<Snapshot, Error> {
    Settings::run(options, |settings| {
        let mut evidence = Evidence::gather(inputs, settings, Depth::AnyTarget(BTreeMap::new()))?;
        inspect_all(&mut evidence);
        if options.probe {
            let requests = requests::of(&evidence, &Brief::default());
            judge::judge(View::Scan, &mut evidence, requests, &Brief::default());
        }
        let unread = evidence
            .failures
            .iter()
            .map(|failure| format!("{}: {}.", failure.source, failure.message));
        let host = evidence.host;
        let mut users: Vec<_> = ["USER", "USERNAME"]
            .iter()
            .filter_map(|name| host.non_empty_variable(name))
            .map(str::to_owned)
            .collect();
        users.extend(
            [host.home_variable(), host.account_home()]
                .iter()
                .flatten()
                .map(|home| home.file_name().to_owned()),
        );
        let snapshot = Snapshot {
            gaps: unread.chain(evidence.gaps).collect(),
            cli_version: (evidence.cli.basis == CliBasis::Named).then_some(evidence.cli.version),
            machine: Machine {
                platform: options.platform.clone().or(evidence.machine.platform.clone()),
                ..evidence.machine
            },
            project: evidence.project,
            stacks: evidence.stacks,
            asked: evidence.asked,
        };
        Ok(if mask_names { snapshot.masked(&users) } else { snapshot })
    })
}

/// A snapshot must answer for any plugin, and not only for those asked for now.
fn inspect_all(evidence: &mut Evidence) {
    let mut paths = Vec::new();
    if evidence.machine_is_local {
        machine::measure_cache(evidence.host, &mut evidence.machine);
        let machine = &evidence.machine;
        let cached = machine.cache.known_items().iter().filter_map(|entry| entry.contents.as_ref());
        paths.extend(
            cached
                .map(|contents| &contents.folder)
                .chain(machine.beside_cli.get())
                .flat_map(plugins_in),
        );
        paths.extend(on_path(machine));
    }
    let entries = evidence
        .project
        .iter()
        .filter(|_| evidence.project_is_local)
        .flat_map(|project| &project.local_plugins);
    let folders = entries
        .flat_map(|entry| [&entry.from_root].into_iter().chain(&entry.from_working_directory));
    paths.extend(folders.flat_map(|local| plugins_in(&local.contents.folder)));
    evidence.inspect(paths);
}

pub fn on_path(machine: &Machine) -> Vec<MachinePath> {
    machine
        .search_path
        .get()
        .into_iter()
        .flat_map(|path| &path.entries)
        .flat_map(|entry| plugins_in(&entry.folder))
        .collect()
}

fn plugins_in(folder: &Folder) -> impl Iterator<Item = MachinePath> {
    let files =
        folder.files.known_items().iter().filter(|file| file.state == FileState::Executable);
    files
        .filter(|file| {
            file.name.to_lowercase().starts_with("pulumi-") && !file.name.ends_with(".shim")
        })
        .map(|file| folder.path.join(&file.name))
}
