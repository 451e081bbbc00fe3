//! Finds installed packages as Node does, by searching parent directories and following symlinks.
//! This also finds hoisted and pnpm packages that the program loads. The Pulumi CLI does not find
//! those packages, because it only searches subdirectories.

use super::manifest::{CORE_SDK_PACKAGE, PULUMI_NPM_SCOPE, PackageJson};
use crate::core::sys::system::{FileKind, WalkAction};
use crate::core::{MachinePath, Version, sys};
use crate::project::facts::{PulumiSdkVersionRequirement, SdkFiles};
use crate::project::read::sdk::program::{PackageInfo, ProgramReader, has_pulumi_in_name};
use crate::project::read::sdk::traverse::walk_dependencies;
use crate::project::read::sdk::versions::InstalledPackages;

/// Reads the installed packages, and returns those that are direct dependencies of the program.
pub fn read_installed_packages(
    program: &mut ProgramReader,
    root: &MachinePath,
    manifest: &PackageJson,
) -> InstalledPackages {
    let real_root = program.host.real_path(root).unwrap_or(root.clone());
    let mut start = list_node_modules(program, &program.directory.clone());
    let mut direct = InstalledPackages::new();
    for name in manifest.dependency_ranges(true).into_keys() {
        let Some(directory) = resolve_package(program, &real_root, name) else { continue };
        let package = read_package_json(program, &directory).filter(|package| {
            package.name.as_deref() == Some(name)
                && (name == CORE_SDK_PACKAGE || package.pulumi.is_some())
        });
        direct.insert(name.into(), package.as_ref().and_then(package_version));
        start.push(directory);
    }
    walk_dependencies(start, |directory| read_package_and_list_dependencies(program, directory));
    read_nested_node_modules(program);
    direct
}

/// Reads a local package that is in the repository but is not installed.
pub fn read_local_package(program: &mut ProgramReader, name: &str, directory: &MachinePath) {
    match read_package_json(program, directory) {
        Some(manifest) => add_sdk_from_manifest(program, &manifest, directory, None),
        None => program.record_skipped_package(
            name,
            "the package is not installed, and its directory has no `package.json`",
        ),
    }
}

fn package_version(manifest: &PackageJson) -> Option<Version> {
    Version::parse_tolerant(manifest.version.as_deref()?)
}

fn add_sdk_from_manifest(
    program: &mut ProgramReader,
    manifest: &PackageJson,
    directory: &MachinePath,
    core: Option<PulumiSdkVersionRequirement>,
) {
    let Some(metadata) = &manifest.pulumi else { return };
    let name = manifest.name.as_deref().unwrap_or(directory.file_name());
    let files = Some(SdkFiles::with_no_missing_modules(directory.clone()));
    let info = PackageInfo {
        name: name.strip_prefix(PULUMI_NPM_SCOPE),
        version: package_version(manifest),
        core_sdk_requirement: core,
        sdk_files: files,
    };
    program.add_sdk(name, metadata, info, &directory.join("package.json"));
}

fn read_package_and_list_dependencies(
    program: &mut ProgramReader,
    directory: &MachinePath,
) -> Vec<MachinePath> {
    let Some(manifest) = read_package_json(program, directory) else { return Vec::new() };
    if manifest.name.as_deref() == Some(CORE_SDK_PACKAGE) {
        program.project.core_sdk_versions.extend(package_version(&manifest));
        return Vec::new();
    }
    let requirements = manifest.dependency_ranges(false);
    // Skip packages that are unrelated to Pulumi. Following their dependencies would read thousands
    // of files without finding a provider SDK.
    let is_workspace = !directory.components().any(|name| name == "node_modules");
    if manifest.pulumi.is_none()
        && !is_workspace
        && !requirements.keys().any(|name| has_pulumi_in_name(name))
    {
        return Vec::new();
    }
    let core = resolve_package(program, directory, CORE_SDK_PACKAGE).and_then(|core| {
        let found = package_version(&read_package_json(program, &core)?)?;
        let at_least =
            requirements.get(CORE_SDK_PACKAGE).and_then(|range| lowest_allowed_version(range));
        Some(PulumiSdkVersionRequirement {
            min_version: at_least.unwrap_or(Version::new(0, 0, 0)),
            found,
        })
    });
    add_sdk_from_manifest(program, &manifest, directory, core);
    let mut next = list_node_modules(program, directory);
    next.extend(requirements.keys().filter_map(|name| resolve_package(program, directory, name)));
    next
}

/// Reads the `node_modules` directories in the program's subdirectories, because the language host
/// also installs the plugins of those packages. Policy packs are skipped.
fn read_nested_node_modules(program: &mut ProgramReader) {
    let host = program.host;
    let mut owners = Vec::new();
    program.walk_program_directory(|path, kind| {
        if path.file_name() == "node_modules" {
            owners.push(path.parent());
            WalkAction::SkipContents
        } else if kind == FileKind::Directory && host.is_file(&path.join("PulumiPolicy.yaml")) {
            WalkAction::SkipContents
        } else {
            WalkAction::Continue
        }
    });
    owners.retain(|owner| *owner != program.directory);
    let start = owners.iter().flat_map(|owner| list_node_modules(program, owner)).collect();
    // The program does not load packages from a subdirectory's `node_modules`. Remember the lengths
    // of `sdks` and `core_sdk_versions` before the walk below appends to them. Afterwards, the new
    // SDKs are moved to `sdks_not_loaded_by_program`, and the new core SDK versions are discarded.
    let loaded = program.project.sdks.len();
    let cores = program.project.core_sdk_versions.len();
    walk_dependencies(start, |directory| read_package_and_list_dependencies(program, directory));
    let project = &mut *program.project;
    project.sdks_not_loaded_by_program.extend(project.sdks.drain(loaded..));
    project.core_sdk_versions.truncate(cores);
}

/// Reads a package's package.json. A malformed file is reported only if the package may be a Pulumi
/// SDK, because unrelated packages can contain anything.
fn read_package_json(program: &mut ProgramReader, directory: &MachinePath) -> Option<PackageJson> {
    let file = directory.join("package.json");
    if !file_exists(program, &file) {
        return None;
    }
    let text =
        program.read_text(&file).map_err(|why| program.report_unreadable_file(&file, &why)).ok()?;
    let manifest = serde_json::from_str(&text).ok();
    let name = directory.as_str().rsplit("node_modules").next().unwrap_or_default();
    if manifest.is_none() && (has_pulumi_in_name(name) || text.contains("\"pulumi\"")) {
        program.record_skipped_package(
            name.trim_start_matches(['/', '\\']),
            "the package has a malformed `package.json`",
        );
    }
    manifest
}

/// Whether the file exists. An error such as "permission denied" is recorded as a read failure, so
/// that an unreadable package is not reported as missing.
fn file_exists(program: &mut ProgramReader, file: &MachinePath) -> bool {
    let Err(error) = program.host.file_size(file) else { return true };
    if !sys::is_not_found(&error) {
        program.report_read_error(file, &error);
    }
    false
}

fn resolve_package(
    program: &mut ProgramReader,
    from: &MachinePath,
    name: &str,
) -> Option<MachinePath> {
    let host = program.host;
    let mut candidates =
        from.ancestors().map(|dir| dir.join("node_modules").resolve(name, &host.platform));
    host.real_path(
        &candidates.find(|candidate| file_exists(program, &candidate.join("package.json")))?,
    )
}

/// Lists the packages in a directory's `node_modules`. The Pulumi CLI installs their plugins even
/// if the program does not use them.
fn list_node_modules(program: &mut ProgramReader, directory: &MachinePath) -> Vec<MachinePath> {
    let mut packages = Vec::new();
    for path in program.list_directory(&directory.join("node_modules")) {
        if path.file_name().starts_with('@') {
            packages.extend(program.list_directory(&path));
        } else if !path.file_name().starts_with('.') {
            packages.push(path);
        }
    }
    packages.iter().filter_map(|path| program.host.real_path(path)).collect()
}

/// The lowest version that an npm range such as `^3.142.0 || >=4` allows.
fn lowest_allowed_version(range: &str) -> Option<Version> {
    let start = |alternative: &str| {
        let version =
            alternative.trim_start_matches([' ', '^', '~', '>', '=']).split(' ').next()?;
        Version::parse_tolerant(version.trim_end_matches(".x"))
    };
    range.split("||").map(start).min().flatten()
}
