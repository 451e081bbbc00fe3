//! Lists this machine: every place where Pulumi looks, whatever the plugin.

mod build_info;
mod cli;
mod executable;
mod inspect;
mod probe;
mod settings;
mod shim;

pub use inspect::inspect;
pub use probe::probe;

use std::collections::BTreeMap;
use std::path::Path;

use super::snapshot::Snapshot;
use super::{Failure, paste};
use crate::base::search::Folder;
use crate::base::{Known, MachinePath};
use crate::facts::{CacheEntry, Machine, PluginFolder, Script, Sign};
use crate::sys::{self, Disk, yaml};

/// Binaries are not inspected yet. With `ask_cli`, this runs `pulumi version`.
pub fn local(disk: &Disk, ask_cli: bool) -> Machine {
    let mut search_path = disk.search_path("pulumi");
    search_path.entries.retain(|entry| entry.folder.files.get().is_none_or(|f| !f.is_empty()));
    let (cli_version, beside_cli) = cli::find(disk, &search_path, ask_cli);
    let mut gaps = Vec::new();
    let home = home(disk, &mut gaps);
    let cache = match &home {
        Some(home) => cache(disk, &home.join("plugins")),
        None => Known::unknown("The plugin cache: no home directory was found. Set PULUMI_HOME."),
    };
    Machine {
        platform: Some(disk.platform.clone()),
        cli_version,
        beside_cli,
        settings: Known::Is(settings::read(disk)),
        search_path: Known::Is(search_path),
        home,
        cache,
        binaries: BTreeMap::new(),
        gaps,
    }
}

/// A machine from `--machine FILE`.
pub enum Saved {
    Snapshot(Box<Snapshot>),
    Listing(Box<Machine>),
}

pub fn saved(path: &Path) -> Result<Saved, Failure> {
    let failure = |why: String| Failure::new(path.display(), why);
    let text = sys::decode::read_text(path).map_err(|error| failure(sys::describe(&error)))?;
    if let Some(snapshot) = Snapshot::from_text(&text) {
        return snapshot.map(|snapshot| Saved::Snapshot(Box::new(snapshot))).map_err(failure);
    }
    let mut pasted = paste::from_text(&text);
    // `plugin ls --json` of an empty cache.
    let is_empty_listing = matches!(text.trim(), "[]" | "null");
    if ![Sign::About, Sign::CacheListing, Sign::Cached].iter().any(|&sign| pasted.has(sign))
        && !is_empty_listing
    {
        let why = "it is no snapshot, nor the output of `pulumi plugin ls` or `pulumi about`";
        return Err(failure(why.into()));
    }
    pasted.symptoms.retain(|symptom| symptom.sign != Sign::FailingPlatform);
    let mut machine = paste::machine(&pasted);
    if is_empty_listing {
        machine.cache = Known::Is(Vec::new());
    }
    Ok(Saved::Listing(Box::new(machine)))
}

fn home(disk: &Disk, gaps: &mut Vec<String>) -> Option<MachinePath> {
    if let Some(home) = disk.set_variable("PULUMI_HOME") {
        return Some(disk.absolute(home));
    }
    let home = disk.account_home()?.join(".pulumi");
    let expected = disk.home_variable().map(|home| home.join(".pulumi"));
    if let Some(other) = expected.filter(|other| disk.real_path(other) != disk.real_path(&home))
        && disk.is_directory(&other.join("plugins"))
    {
        gaps.push(format!(
            "{other} was not read: Pulumi takes the account's home, {home}, and not $HOME. Set \
             PULUMI_HOME to use it."
        ));
    }
    Some(home)
}

fn cache(disk: &Disk, directory: &MachinePath) -> Known<Vec<CacheEntry>> {
    let names = match disk.names(directory) {
        Ok(names) => names,
        Err(error) => {
            return Known::Unknown(format!(
                "{directory} could not be listed: {}.",
                sys::describe(&error)
            ));
        }
    };
    let entry = |name: &String| {
        let path = directory.join(name);
        disk.is_directory(&path).then(|| CacheEntry {
            name: name.clone(),
            linked: disk.host_path(&path).is_symlink(),
            partial: names.binary_search(&format!("{name}.partial")).is_ok(),
            contents: Some(plugin_folder(disk, path)),
            bytes: None,
        })
    };
    Known::Is(names.iter().filter_map(entry).collect())
}

/// Adds the size of each cache entry, which takes a walk over all their files.
pub fn measure_cache(disk: &Disk, machine: &mut Machine) {
    if let Known::Is(entries) = &mut machine.cache {
        for entry in entries {
            entry.bytes = entry.contents.as_ref().map(|contents| disk.size(&contents.folder.path));
        }
    }
}

pub fn plugin_folder(disk: &Disk, path: MachinePath) -> PluginFolder {
    let script = disk.read_text(&path.join("PulumiPlugin.yaml")).ok().map(|text| {
        let documents = yaml::documents(&text).unwrap_or_default();
        let first = |keys: [&[&str]; 2]| {
            keys.iter().find_map(|keys| documents.first()?.text_at(keys)).map(str::to_owned)
        };
        Script {
            runtime: first([&["runtime"], &["runtime", "name"]]),
            required_cli: first([&["requiredPulumiVersion"], &["pulumiVersionRange"]]),
        }
    });
    PluginFolder { folder: plugins_in(disk, path), script }
}

fn plugins_in(disk: &Disk, path: MachinePath) -> Folder {
    disk.folder(path, "pulumi-")
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    let _ = (executable::read(bytes), build_info::stamp(bytes, true));
    let _ = (shim::chocolatey_target(bytes), probe::version_in(bytes));
}
