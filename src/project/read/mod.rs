//! Reads `Pulumi.yaml`, and what the program's SDKs ask for.

pub mod file_names;
mod keys;
mod modules;
mod plugins;
mod runtime;
mod sdk;
mod shared_locks;
mod source;
mod stack_settings;
mod surroundings;
pub mod tree;

#[cfg(any(test, fuzzing))]
pub use sdk::fuzz;
pub use shared_locks::SharedLocks;
pub use surroundings::Surroundings;

use super::facts::{Obstacle, Project};
use crate::core::sys::{self, Host, yaml};
use crate::core::{Failure, MachinePath};
use crate::state::facts::Stack;

pub const FILE_NAMES: [&str; 3] = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];

/// The nearest project file at or above a directory. A file stands for itself.
pub fn find(host: &Host, start: &MachinePath) -> Option<MachinePath> {
    let nearby =
        start.ancestors().flat_map(|directory| FILE_NAMES.map(|name| directory.join(name)));
    std::iter::once(start.clone()).chain(nearby).find(|file| host.is_file(file))
}

pub fn read(
    host: &Host,
    file: MachinePath,
    surroundings: &Surroundings,
    failures: &mut Vec<Failure>,
) -> Option<Project> {
    let root = parse(host, &file).map_err(|why| failures.push(Failure::new(&file, why))).ok()?;
    let runtime = root.text_at(&["runtime"]).or(root.text_at(&["runtime", "name"]));
    let mut project = Project {
        runtime: runtime.map(str::to_owned),
        options: keys::options(&root, runtime),
        keys: keys::in_use(host, &file, &root),
        required_cli: keys::required_cli(&root),
        backend_has_s3_endpoint: root
            .text_at(&["backend", "url"])
            .is_some_and(crate::input::facts::has_s3_endpoint),
        local_plugins: plugins::read(host, &file, surroundings.working_directory, &root, failures),
        ..Project::new(file, root.text_at(&["name"]).unwrap_or_default())
    };
    stack_settings::list(host, &root, &mut project);
    sdk::read(host, &root, surroundings, &mut project, failures);
    if !host.system.is_a_machine() {
        excuse_absences(&mut project);
    }
    Some(project)
}

/// Files in memory are those that someone chose to hand over, so one that is absent proves nothing.
fn excuse_absences(project: &mut Project) {
    project.obstacles.retain(|it| !matches!(it, Obstacle::NotInstalled { .. }));
    for plugin in project.local_plugins.extract_if(.., |it| !it.from_root.exists) {
        project.gaps.push(format!(
            "The plugin {}, which the project takes from a directory that is not among the files.",
            plugin.name
        ));
    }
}

/// Records in the project's stacks what only the project's files can show of them.
pub fn compare_with_stacks(host: &Host, project: &Project, stacks: &mut [Stack]) {
    for stack in stacks.iter_mut().filter(|stack| project.owns(stack)) {
        stack_settings::compare_salt(host, project, stack);
    }
    look_for_modules(host, project, stacks);
}

/// Finds the modules of the stacks' stored code that the project no longer has.
fn look_for_modules(host: &Host, project: &Project, stacks: &mut [Stack]) {
    let own = stacks.iter_mut().filter(|stack| project.owns(stack));
    let code = own.flat_map(|stack| &mut stack.health).flat_map(|health| &mut health.dynamic);
    // A snapshot has the result, and not the modules.
    let code: Vec<_> = code.filter(|code| !code.modules.is_empty()).collect();
    let awaits_install = |it: &Obstacle| matches!(it, Obstacle::NotInstalled { .. });
    if !code.is_empty()
        && host.system.is_a_machine()
        && !project.obstacles.iter().any(awaits_install)
        && let Ok(root) = parse(host, &project.file)
    {
        modules::look_for(host, &sdk::program_directory(host, &project.file, &root), code);
    }
}

fn parse(host: &Host, file: &MachinePath) -> Result<yaml::Node, String> {
    let text = host.read_text(file).map_err(|error| sys::describe(&error))?;
    let documents = yaml::documents(&text).map_err(|error| error.to_string())?;
    let root =
        documents.into_iter().next().ok_or("it is empty; a project needs at least `name`")?;
    match root.text_at(&["name"]) {
        Some(_) => Ok(root),
        None => Err(format!("the project that starts at line {} has no `name`", root.line)),
    }
}
