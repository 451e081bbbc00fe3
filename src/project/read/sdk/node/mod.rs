//! Reads a Node program's SDKs from the installed packages, and from the lock file for packages
//! that are not installed.

mod installed;
mod locked_package;
mod locks;
mod manager;
mod manifest;
mod npm;
pub mod sst;
mod yarn;

use std::collections::{BTreeMap, HashSet};

use super::program::{NOT_INSTALLED_REASON, ProgramReader, has_pulumi_in_name};
use super::versions::{InstalledPackages, PackageVersions};
use crate::core::{MachinePath, Version, VersionRange};
use crate::project::facts::DependencyProblem;
use locked_package::LockedPackage;
use manifest::{CORE_SDK_PACKAGE, PULUMI_NPM_SCOPE, PackageJson};

pub fn read_node_sdks(program: &mut ProgramReader) {
    let file = program.find_nearest_file(&["package.json"]);
    let manifest: PackageJson =
        file.as_ref().and_then(|file| program.read_json(file)).unwrap_or_default();
    let root = file.as_ref().map_or(program.directory.clone(), MachinePath::parent);
    program.project.package_manager = manager::detect_package_manager(program, &manifest);
    let direct_dependencies = installed::read_installed_packages(program, &root, &manifest);
    let nothing_installed =
        program.project.sdks.is_empty() && program.project.core_sdk_versions.is_empty();
    let mut not_installed = manifest.dependency_ranges(true);
    not_installed.retain(|name, _| !direct_dependencies.contains_key(*name));
    let needs_lock = nothing_installed || not_installed.keys().any(|name| has_pulumi_in_name(name));

    let lock = manager::find_lock_file(program);
    let locked = lock.as_ref().and_then(|lock| {
        let member = root
            .components()
            .skip(lock.parent().components().count())
            .collect::<Vec<_>>()
            .join("/");
        let manifest = file.is_some().then_some(&manifest);
        let parse = |text: &str| locks::NodeLockFile::parse(lock.file_name(), text);
        Some(
            program
                .parse_lock_file(lock, needs_lock, parse)?
                .packages_needed_by_project(&member, manifest),
        )
    });
    let locked = locked.unwrap_or_default();
    report_missing_packages(
        program,
        &manifest,
        &not_installed,
        nothing_installed && !locked.is_empty(),
    );

    // A generated SDK is in the repository, so its plugin metadata can be read before it is
    // installed.
    let mut resolved: HashSet<_> = direct_dependencies.keys().map(String::as_str).collect();
    for (name, range) in &not_installed {
        if let Some(path) = locked_package::parse_local_dependency_directory(range) {
            let directory = root.resolve(path, &program.host.platform);
            installed::read_local_package(program, name, &directory);
            resolved.insert(name);
        }
    }
    let published = locked.iter().filter(|it| it.directory.is_none());
    let versions = PackageVersions::new(
        &direct_dependencies,
        published.filter_map(|it| Some((&*it.name, Version::parse_tolerant(&it.version)?))),
    );
    if let Some(lock) = &lock {
        program.project.dependency_problems.extend(versions.differences_from_lock(lock));
        if needs_lock {
            let rest = locked.iter().filter(|package| !resolved.contains(&*package.name));
            rest.for_each(|package| add_locked_package(program, package, lock));
            resolved.extend(locked.iter().map(|package| &*package.name));
        }
    }
    let Some(file) = file else {
        if nothing_installed && locked.is_empty() {
            program.report_incomplete_sdk_list("no `package.json` was found");
        }
        return;
    };
    report_sdk_versions_out_of_range(program, &manifest, &direct_dependencies, &versions, &file);
    for (name, range) in not_installed.into_iter().filter(|(name, _)| !resolved.contains(name)) {
        if let Some(plugin) = name.strip_prefix(PULUMI_NPM_SCOPE) {
            program.add_guessed_sdk(plugin, Version::parse_strict(range), &file);
        } else if nothing_installed || has_pulumi_in_name(name) {
            program.record_skipped_package(name, NOT_INSTALLED_REASON);
        }
    }
}

fn add_locked_package(program: &mut ProgramReader, package: &LockedPackage, lock: &MachinePath) {
    let LockedPackage { name, version, directory, depends_on_core_sdk } = package;
    let version = Version::parse_tolerant(version);
    if name == CORE_SDK_PACKAGE {
        program.project.core_sdk_versions.extend(version);
    } else if let Some(directory) = directory {
        let directory = lock.parent().resolve(directory, &program.host.platform);
        installed::read_local_package(program, name, &directory);
    } else if let Some(plugin) = name.strip_prefix(PULUMI_NPM_SCOPE) {
        program.add_guessed_sdk(plugin, version, lock);
    } else if *depends_on_core_sdk || has_pulumi_in_name(name) {
        program.record_skipped_package(name, NOT_INSTALLED_REASON);
    }
}

/// Reports Pulumi packages that are not installed. Only `dependencies` are checked, because an
/// install may deliberately omit development, optional and peer dependencies.
fn report_missing_packages(
    program: &mut ProgramReader,
    manifest: &PackageJson,
    not_installed: &BTreeMap<&str, &str>,
    is_fresh_checkout: bool,
) {
    let is_needed = |name: &&&str| has_pulumi_in_name(name) && manifest.depends_on(name);
    let packages: Vec<_> =
        not_installed.keys().filter(is_needed).map(|name| name.to_string()).collect();
    // Report nothing for Yarn's Plug'n'Play, which installs packages without a `node_modules`
    // directory.
    let is_plug_and_play = program.find_nearest_file(&[".pnp.cjs", ".pnp.js"]).is_some();
    if !packages.is_empty() && !is_plug_and_play && program.were_all_files_readable() {
        program
            .project
            .dependency_problems
            .push(DependencyProblem::NotInstalled { packages, is_fresh_checkout });
    }
}

/// Reports SDKs whose version is outside the range in package.json. Ranges that cannot be parsed,
/// such as tags and URLs, are skipped.
fn report_sdk_versions_out_of_range(
    program: &mut ProgramReader,
    manifest: &PackageJson,
    direct_dependencies: &InstalledPackages,
    versions: &PackageVersions,
    file: &MachinePath,
) {
    for (name, range) in manifest.dependency_ranges(true) {
        let alias_parts = range.strip_prefix("npm:").and_then(|alias| alias.rsplit_once('@'));
        let range = alias_parts.map_or(range, |(_, range)| range);
        let Some(allowed) = VersionRange::parse_loosely(range) else { continue };
        let is_sdk =
            direct_dependencies.get(name).is_some_and(Option::is_some) || has_pulumi_in_name(name);
        if is_sdk {
            let problem = versions.check_range(name, (range, &allowed), file);
            program.project.dependency_problems.extend(problem);
        }
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    let manifest =
        serde_json::from_str(r#"{"dependencies": {"@pulumi/eks": "^2.0.0"}}"#).unwrap_or_default();
    for name in locks::LOCK_FILE_NAMES {
        if let Ok(lock) = locks::NodeLockFile::parse(name, text) {
            lock.packages_needed_by_project("infra", Some(&manifest));
            lock.packages_needed_by_project("", None);
        }
    }
}
