//! Node programs: what is installed, and the lock file for what is not.

mod installed;
mod locked;
mod locks;
mod manager;
mod manifest;
mod npm;
mod yarn;

use std::collections::{BTreeMap, HashSet};

use super::program::{Program, is_named_for_pulumi};
use crate::core::{MachinePath, Range, Version};
use crate::project::facts::Obstacle;
use locked::Locked;
use manifest::{CORE, Manifest, SCOPE};

const NOT_INSTALLED: &str = "it is not installed, and a name does not show a plugin";

pub fn read(program: &mut Program) {
    let file = program.nearest(&["package.json"]);
    let manifest: Manifest = file.as_ref().and_then(|file| program.json(file)).unwrap_or_default();
    let root = file.as_ref().map_or(program.directory.clone(), MachinePath::parent);
    program.project.package_manager = manager::choose(program, &manifest);
    let direct = installed::read(program, &root, &manifest);
    let nothing_installed = program.project.sdks.is_empty() && program.project.core_sdks.is_empty();
    let mut absent = manifest.requirements(true);
    absent.retain(|name, _| !direct.contains_key(name));
    let needs_lock = nothing_installed || absent.keys().any(|name| is_named_for_pulumi(name));

    let lock = manager::lock_file(program);
    let locked = lock.as_ref().and_then(|lock| {
        let member = root.names().skip(lock.parent().names().count()).collect::<Vec<_>>().join("/");
        let manifest = file.is_some().then_some(&manifest);
        let parse = |text: &str| locks::Lock::parse(lock.file_name(), text);
        Some(program.parse_lock(lock, needs_lock, parse)?.needed_by(&member, manifest))
    });
    let locked = locked.unwrap_or_default();
    note_absent(program, &manifest, &absent, nothing_installed && !locked.is_empty());

    // A generated SDK lies in the repository, so its record can be read before any install.
    let mut settled: HashSet<_> = direct.keys().copied().collect();
    for (name, range) in &absent {
        if let Some(path) = locked::directory_of(range) {
            let directory = root.resolve(path, &program.host.platform);
            installed::read_directory(program, name, &directory);
            settled.insert(name);
        }
    }
    if let Some(lock) = &lock {
        compare(program, &direct, &locked, lock);
        if needs_lock {
            let rest = locked.iter().filter(|package| !settled.contains(&*package.name));
            rest.for_each(|package| add_locked(program, package, lock));
            settled.extend(locked.iter().map(|package| &*package.name));
        }
    }
    let Some(file) = file else {
        if nothing_installed && locked.is_empty() {
            program.unknown("no package.json was found");
        }
        return;
    };
    note_out_of_range(program, &manifest, &direct, &locked, &file);
    for (name, range) in absent.into_iter().filter(|(name, _)| !settled.contains(name)) {
        if let Some(plugin) = name.strip_prefix(SCOPE) {
            program.guess(plugin, Version::strict(range), &file);
        } else if nothing_installed || is_named_for_pulumi(name) {
            program.name_unread(name, NOT_INSTALLED);
        }
    }
}

fn add_locked(program: &mut Program, package: &Locked, lock: &MachinePath) {
    let Locked { name, version, directory, uses_core } = package;
    let version = Version::tolerant(version);
    if name == CORE {
        program.project.core_sdks.extend(version);
    } else if let Some(directory) = directory {
        let directory = lock.parent().resolve(directory, &program.host.platform);
        installed::read_directory(program, name, &directory);
    } else if let Some(plugin) = name.strip_prefix(SCOPE) {
        program.guess(plugin, version, lock);
    } else if *uses_core || is_named_for_pulumi(name) {
        program.name_unread(name, NOT_INSTALLED);
    }
}

/// Only `dependencies` count, as an install may leave out the other kinds on purpose.
fn note_absent(
    program: &mut Program,
    manifest: &Manifest,
    absent: &BTreeMap<&str, &str>,
    is_fresh_checkout: bool,
) {
    let is_needed = |name: &&&str| is_named_for_pulumi(name) && manifest.depends_on(name);
    let packages: Vec<_> = absent.keys().filter(is_needed).map(|name| name.to_string()).collect();
    // Yarn's Plug'n'Play installs without a node_modules.
    let is_plug_and_play = program.nearest(&[".pnp.cjs", ".pnp.js"]).is_some();
    if !packages.is_empty() && !is_plug_and_play && program.has_read_all() {
        program.project.obstacles.push(Obstacle::NotInstalled { packages, is_fresh_checkout });
    }
}

/// A range that cannot be read, such as a tag or an address, is passed over.
fn note_out_of_range(
    program: &mut Program,
    manifest: &Manifest,
    direct: &installed::Direct,
    locked: &[Locked],
    file: &MachinePath,
) {
    for (name, range) in manifest.requirements(true) {
        let of_alias = range.strip_prefix("npm:").and_then(|alias| alias.rsplit_once('@'));
        let range = of_alias.map_or(range, |(_, range)| range);
        let Some(allowed) = Range::parse_loosely(range) else { continue };
        let of_name = locked.iter().filter(|it| it.name == name && it.directory.is_none());
        let is_sdk = direct.get(name).is_some_and(Option::is_some) || is_named_for_pulumi(name);
        let locked: Vec<_> = of_name.filter_map(|it| Version::tolerant(&it.version)).collect();
        let installed = Vec::from_iter(direct.get(name).cloned().flatten());
        // Where the lock file has moved with the manifest, `compare` reports the stale install.
        let versions = if locked.is_empty() { installed } else { locked };
        if is_sdk {
            program.note_range(name, (range, &allowed), &versions, file);
        }
    }
}

fn compare(
    program: &mut Program,
    direct: &installed::Direct,
    locked: &[Locked],
    lock: &MachinePath,
) {
    let mut versions = BTreeMap::<&str, Vec<Version>>::new();
    for package in locked.iter().filter(|package| package.directory.is_none()) {
        versions.entry(&package.name).or_default().extend(Version::tolerant(&package.version));
    }
    for (name, installed) in direct {
        if let (Some(installed), Some(versions)) = (installed, versions.get(name))
            && !versions.contains(installed)
            && let Some(locked) = versions.iter().max()
        {
            program.project.obstacles.push(Obstacle::NotAsLocked {
                package: name.to_string(),
                installed: installed.clone(),
                locked: locked.clone(),
                lock: lock.clone(),
            });
        }
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    let manifest =
        serde_json::from_str(r#"{"dependencies": {"@pulumi/eks": "^2.0.0"}}"#).unwrap_or_default();
    for name in locks::FILES {
        if let Ok(lock) = locks::Lock::parse(name, text) {
            lock.needed_by("infra", Some(&manifest));
            lock.needed_by("", None);
        }
    }
}
