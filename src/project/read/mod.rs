//! Reads `Pulumi.yaml` or `sst.config.ts`, and finds the plugins that the program's SDKs require.

mod context;
pub mod file_names;
mod keys;
mod modules;
mod plugins;
mod runtime;
mod sdk;
mod shared_locks;
mod source;
mod sst;
mod sst_config;
mod stack_settings;
pub mod tree;

pub use context::ProjectReadContext;
pub use file_names::{PROJECT_FILE_NAMES, is_project_file};
#[cfg(any(test, fuzzing))]
pub use sdk::fuzz;
pub use shared_locks::LockFileCache;
pub use sst::find_sst_installation;
pub use sst_config::{SST_CONFIG_FILE_NAME, SstConfig};

use super::facts::{DependencyProblem, Project};
use crate::core::sys::{HostSystem, yaml};
use crate::core::{InputFailure, MachinePath};
use crate::state::facts::StackState;

/// Finds the nearest project file in `start` or a parent directory. If `start` is a file, it is
/// returned.
pub fn find_project_file(host: &HostSystem, start: &MachinePath) -> Option<MachinePath> {
    let nearby =
        start.ancestors().flat_map(|directory| PROJECT_FILE_NAMES.map(|name| directory.join(name)));
    std::iter::once(start.clone())
        .chain(nearby)
        .find(|file| is_project_file(&*host.system, &host.path_to_open(file)))
}

pub fn read_project(
    host: &HostSystem,
    file: MachinePath,
    context: &ProjectReadContext,
    failures: &mut Vec<InputFailure>,
) -> Option<Project> {
    if file.file_name() == SST_CONFIG_FILE_NAME {
        return sst::read_sst_app(host, file, context, failures);
    }
    let root = parse_project_file(host, &file)
        .map_err(|why| failures.push(InputFailure::new(&file, why)))
        .ok()?;
    let runtime = root.text_at(&["runtime"]).or(root.text_at(&["runtime", "name"]));
    let mut project = Project {
        runtime: runtime.map(str::to_owned),
        options: keys::read_runtime_options(&root, runtime),
        cli_version_dependent_keys: keys::find_version_dependent_project_keys(host, &file, &root),
        required_cli: keys::read_required_cli_range(&root),
        backend_has_s3_endpoint: root
            .text_at(&["backend", "url"])
            .is_some_and(crate::input::facts::has_s3_endpoint),
        local_plugins: plugins::read_local_plugins(
            host,
            &file,
            context.working_directory,
            &root,
            failures,
        ),
        ..Project::new(file, root.text_at(&["name"]).unwrap_or_default())
    };
    stack_settings::record_stack_names(host, &root, &mut project);
    sdk::read_sdks(host, &root, context, &mut project, failures);
    if !host.system.is_real_machine() {
        remove_problems_about_missing_files(&mut project);
    }
    Some(project)
}

/// Removes the problems that are about missing files. This is used for in-memory input, where the
/// user may have left out files that do exist.
fn remove_problems_about_missing_files(project: &mut Project) {
    project.dependency_problems.retain(|it| !matches!(it, DependencyProblem::NotInstalled { .. }));
    for plugin in
        project.local_plugins.extract_if(.., |it| !it.folder_relative_to_project_root.exists)
    {
        project.not_checked_messages.push(format!(
            "The local plugin {} was not checked, because its directory is not among the provided \
             files.",
            plugin.name
        ));
    }
}

/// Checks the state of each of the project's stacks against the project's files. Records in the
/// stack's `health` whether the encryption salt in `Pulumi.STACK.yaml` differs from the state's,
/// and which modules required by dynamic providers are missing.
pub fn compare_project_files_with_stacks(
    host: &HostSystem,
    project: &Project,
    stacks: &mut [StackState],
) {
    for stack in stacks.iter_mut().filter(|stack| project.owns_stack(stack)) {
        stack_settings::compare_encryption_salt(host, project, stack);
    }
    find_missing_dynamic_provider_modules(host, project, stacks);
}

/// Finds modules that the stacks' dynamic providers require but that the project no longer has.
fn find_missing_dynamic_provider_modules(
    host: &HostSystem,
    project: &Project,
    stacks: &mut [StackState],
) {
    let own_stacks = stacks.iter_mut().filter(|stack| project.owns_stack(stack));
    let dynamic_providers = own_stacks
        .flat_map(|stack| &mut stack.health)
        .flat_map(|health| &mut health.dynamic_resources_by_modules);
    // Skip dynamic providers that list no required modules. They may have been loaded from a file
    // written by `stackscan snapshot`. Such a file omits the list of required modules, but already
    // records which ones were missing.
    let dynamic_providers: Vec<_> =
        dynamic_providers.filter(|it| !it.required_modules.is_empty()).collect();
    let is_not_installed =
        |it: &DependencyProblem| matches!(it, DependencyProblem::NotInstalled { .. });
    if !dynamic_providers.is_empty()
        && host.system.is_real_machine()
        && !project.dependency_problems.iter().any(is_not_installed)
        && let Ok(root) = parse_project_file(host, &project.file)
    {
        modules::record_missing_modules(
            host,
            &sdk::program_directory(host, &project.file, &root),
            dynamic_providers,
        );
    }
}

fn parse_project_file(host: &HostSystem, file: &MachinePath) -> Result<yaml::YamlNode, String> {
    let first = host.read_yaml(file)?.into_iter().next();
    let root = first.ok_or("the file is empty; a project needs at least `name`")?;
    match root.text_at(&["name"]) {
        Some(_) => Ok(root),
        None => Err(format!("the project that starts at line {} has no `name`", root.line)),
    }
}
