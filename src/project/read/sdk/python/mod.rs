//! Reads a Python program's SDKs from the installed packages, and from the lock or requirements
//! file for packages that are not installed.

mod installed;
mod listed_package;
mod lock;
mod ranges;
mod requirements;
mod toolchain;
mod version;

use super::program::{NOT_INSTALLED_REASON, ProgramReader, has_pulumi_in_name};
use super::versions::PackageVersions;
use crate::core::MachinePath;
use crate::project::facts::DependencyProblem;
use crate::project::read::context::ProjectReadContext;
use listed_package::PackageInDependencyFile;
use toolchain::{PythonPackageManager, Toolchain};
use version::{CORE_SDK_PACKAGE, PULUMI_PACKAGE_PREFIX};

/// Adds the Python program's SDKs to the project.
///
/// Returns the names of the executables that can run the program, such as `python3` and `python`,
/// so that the caller can check that at least one is installed.
pub fn read_python_sdks(program: &mut ProgramReader, context: &ProjectReadContext) -> Vec<String> {
    let toolchain = Toolchain::detect(program, context.cli_version);
    program.project.package_manager = Some(toolchain.package_manager());
    let is_broken = context.pulumi_runs_on_this_machine
        && toolchain.detect_and_report_broken_virtualenv(program);
    let site_packages = toolchain.find_site_packages_directory(program);
    let installed = site_packages
        .as_ref()
        .map(|site_packages| installed::read_installed_packages(program, site_packages))
        .unwrap_or_default();
    let nothing_installed =
        program.project.sdks.is_empty() && program.project.core_sdk_versions.is_empty();

    let own_file = program.find_nearest_file(&[toolchain.install_tool.dependency_file_name()]);
    let any_file = || program.find_nearest_file(&["uv.lock", "poetry.lock", "requirements.txt"]);
    let Some(file) = own_file.clone().or_else(any_file) else {
        if nothing_installed {
            program.report_incomplete_sdk_list(
                "no installed packages, lock file or `requirements.txt` were found",
            );
        }
        if let Some(manifest) = program.find_nearest_file(&["pyproject.toml"]) {
            ranges::check_version_ranges(program, &PackageVersions::new(&installed, []), &manifest);
        }
        return toolchain.required_executables(program);
    };
    let listed = if file.file_name() == PythonPackageManager::Pip.dependency_file_name() {
        requirements::read_requirements(program, &file)
    } else {
        lock::read_locked_packages(program, &file, nothing_installed)
    };
    let not_installed: Vec<_> =
        listed.iter().filter(|it| !installed.contains_key(&it.name)).collect();
    // Add the SDKs that are in the lock or requirements file but are not installed. A package that
    // is needed only on some platforms or in some dependency groups may be absent on purpose. Such
    // a package is added only if no Pulumi package is installed at all, or if the package manager
    // is uv, which installs it automatically.
    for package in not_installed.iter().filter(|it| {
        nothing_installed
            || it.is_unconditional_dependency
            || toolchain.install_tool == PythonPackageManager::Uv
    }) {
        add_package_from_dependency_file(program, package, &file, nothing_installed);
    }
    if own_file.is_some() && !is_broken && program.were_all_files_readable() {
        let published = listed.iter().filter(|it| it.local_source_directory.is_none());
        let versions = PackageVersions::new(
            &installed,
            published.filter_map(|it| Some((&*it.name, it.version.clone()?))),
        );
        program.project.dependency_problems.extend(versions.differences_from_lock(&file));
        ranges::check_version_ranges(program, &versions, &file);
        let needed = not_installed
            .iter()
            .filter(|it| it.is_unconditional_dependency && has_pulumi_in_name(&it.name));
        let packages: Vec<_> = needed.map(|it| it.name.clone()).collect();
        // Report missing packages only if the virtual environment is known. Otherwise they may be
        // installed system-wide or in an environment that Poetry manages.
        let is_known = toolchain.is_virtual_environment_known
            && (site_packages.is_some() || toolchain.install_tool != PythonPackageManager::Poetry);
        if is_known && !packages.is_empty() {
            let is_fresh_checkout =
                site_packages.is_none() || toolchain.install_tool == PythonPackageManager::Uv;
            program
                .project
                .dependency_problems
                .push(DependencyProblem::NotInstalled { packages, is_fresh_checkout });
        }
    }
    toolchain.required_executables(program)
}

fn add_package_from_dependency_file(
    program: &mut ProgramReader,
    package: &PackageInDependencyFile,
    file: &MachinePath,
    nothing_installed: bool,
) {
    let PackageInDependencyFile { name, version, .. } = package;
    if let Some(directory) = &package.local_source_directory {
        installed::read_local_package(program, package, directory);
    } else if name == CORE_SDK_PACKAGE {
        program.project.core_sdk_versions.extend(version.clone());
    } else if let Some(plugin) = name.strip_prefix(PULUMI_PACKAGE_PREFIX) {
        program.add_guessed_sdk(plugin, version.clone(), file);
    } else if has_pulumi_in_name(name) || nothing_installed && package.may_depend_on_core_sdk {
        program.record_skipped_package(name, NOT_INSTALLED_REASON);
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz_version_parsers(text: &str) {
    let _ = (version::parse_pep_440(text), version::min_core_sdk_version(text));
}
