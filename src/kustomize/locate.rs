//! Finds the executable of a kustomize plugin, by searching the same places that kustomize does.

use super::facts::{ExecutableProblem, KustomizeFunction, KustomizePluginConfig, PluginSearch};
use crate::core::redact;
use crate::core::search::ExecutableStatus;
use crate::core::sys::HostSystem;
use crate::core::{MachinePath, PluginNotFoundReason, PluginSearchOutcome, Source};
use crate::diagnose::finding::PluginSearchRow;

/// Searches for the executable of the plugin that `object` configures.
///
/// If `exec.path` has several words and is not an existing file, it is probably a command with
/// arguments. The arguments may contain secrets, so they are masked in `object`.
pub fn locate_executable_and_mask_arguments(
    host: &HostSystem,
    object: &mut KustomizePluginConfig,
) -> PluginSearch {
    let search = locate_executable(host, object);
    if let KustomizeFunction::Exec(path) = &mut object.function
        && search.problem == Some(ExecutableProblem::NotFound)
        && let Some(masked) = redact::yaml::hide_command_arguments(path)
    {
        *path = masked;
        let problem = Some(ExecutableProblem::PathContainsArguments);
        return PluginSearch { plugin_source: Source::None, problem, ..PluginSearch::default() };
    }
    search
}

fn locate_executable(host: &HostSystem, object: &KustomizePluginConfig) -> PluginSearch {
    if object.is_builtin() {
        return PluginSearch { plugin_source: Source::Bundled, ..PluginSearch::default() };
    }
    match &object.function {
        KustomizeFunction::AnnotationRejectedByKustomize(_) | KustomizeFunction::NothingToRun => {
            PluginSearch { plugin_source: Source::None, ..PluginSearch::default() }
        }
        KustomizeFunction::Container { .. } => search_on_path(host, object, "docker"),
        KustomizeFunction::Exec(path)
            if path.contains('/') || host.platform.is_windows() && path.contains('\\') =>
        {
            check_exec_path(host, object, path)
        }
        KustomizeFunction::Exec(name) => search_on_path(host, object, name),
        KustomizeFunction::None | KustomizeFunction::AnnotationIgnoredByKustomize(_) => {
            search_plugin_roots(host, object)
        }
    }
}

fn new_search_step(
    source: Source,
    path: Option<&MachinePath>,
    outcome: PluginSearchOutcome,
) -> PluginSearchRow {
    PluginSearchRow {
        search_location: source,
        outcome,
        is_copy_of_plugin: path.is_some(),
        path: path.cloned(),
        ..PluginSearchRow::default()
    }
}

fn find_executable_problem(host: &HostSystem, path: &MachinePath) -> Option<ExecutableProblem> {
    match host.file_info(path).map(|file| file.state) {
        None | Some(ExecutableStatus::DanglingLink) => return Some(ExecutableProblem::NotFound),
        Some(ExecutableStatus::Directory) => return Some(ExecutableProblem::IsDirectory),
        Some(ExecutableStatus::NotExecutable) => return Some(ExecutableProblem::NotExecutable),
        Some(ExecutableStatus::Executable) => {}
    }
    if host.platform.is_windows() {
        return None;
    }
    let head = host.read_first_bytes(path, 512).ok()?;
    if head.starts_with(b"#!") {
        return host.find_missing_interpreter(&head).map(ExecutableProblem::MissingInterpreter);
    }
    // Every binary executable format has a zero byte in its header, so a file without one is a
    // script.
    (!head.contains(&0)).then_some(ExecutableProblem::NoShebang)
}

fn search_outcome_for_problem(problem: Option<&ExecutableProblem>) -> PluginSearchOutcome {
    match problem {
        Some(ExecutableProblem::NotFound | ExecutableProblem::ExistsOnlyAsGoPlugin) => {
            PluginSearchOutcome::NotFound(PluginNotFoundReason::NoSuchFile)
        }
        _ => PluginSearchOutcome::Selected,
    }
}

fn check_exec_path(
    host: &HostSystem,
    object: &KustomizePluginConfig,
    exec_path: &str,
) -> PluginSearch {
    let path = object.kustomization_file.parent().resolve(exec_path, &host.platform);
    let problem = find_executable_problem(host, &path);
    let beside_config = object.file.parent().resolve(exec_path, &host.platform);
    PluginSearch {
        plugin_source: if problem == Some(ExecutableProblem::NotFound) {
            Source::None
        } else {
            Source::Project
        },
        search_steps: vec![new_search_step(
            Source::Project,
            Some(&path),
            search_outcome_for_problem(problem.as_ref()),
        )],
        misplaced_file: host.is_file(&beside_config).then_some(beside_config),
        executable_path: Some(path),
        problem,
    }
}

fn search_on_path(host: &HostSystem, object: &KustomizePluginConfig, name: &str) -> PluginSearch {
    let search_path = host.list_files_on_search_path(name);
    let (hits, _) = search_path.find_program(name, &host.platform, false);
    let path = hits
        .iter()
        .find(|hit| hit.outcome == PluginSearchOutcome::Selected)
        .map(|hit| hit.path.clone());
    let mut steps: Vec<_> = hits
        .iter()
        .map(|hit| new_search_step(Source::Path, Some(&hit.path), hit.outcome.clone()))
        .collect();
    if steps.is_empty() {
        steps.push(new_search_step(
            Source::Path,
            None,
            PluginSearchOutcome::NotFound(PluginNotFoundReason::NoSuchProgram(name.into())),
        ));
    }
    let nearby = [object.kustomization_file.parent().join(name), object.file.parent().join(name)];
    PluginSearch {
        plugin_source: if path.is_some() { Source::Path } else { Source::None },
        problem: path
            .as_ref()
            .map_or(Some(ExecutableProblem::NotFound), |path| find_executable_problem(host, path)),
        misplaced_file: nearby.into_iter().find(|file| host.is_file(file)),
        executable_path: path,
        search_steps: steps,
    }
}

/// Searches the plugin roots, the directories in which kustomize looks for legacy plugins.
/// kustomize uses only the first root that exists, even if that root is empty.
fn search_plugin_roots(host: &HostSystem, object: &KustomizePluginConfig) -> PluginSearch {
    let home = if host.platform.is_windows() { "USERPROFILE" } else { "HOME" };
    let roots = [
        ("KUSTOMIZE_PLUGIN_HOME", "."),
        ("XDG_CONFIG_HOME", "kustomize/plugin"),
        (home, ".config/kustomize/plugin"),
        (home, "kustomize/plugin"),
    ];
    let path_in_root = format!("./{}", object.path_in_plugin_root());
    let mut search = PluginSearch {
        plugin_source: Source::None,
        problem: Some(ExecutableProblem::NoPluginRoot),
        ..PluginSearch::default()
    };
    for (variable, subdirectory) in roots {
        let Some(value) = host.non_empty_env_var(variable) else {
            search.search_steps.push(new_search_step(
                Source::Root,
                None,
                PluginSearchOutcome::NotFound(PluginNotFoundReason::EnvVarNotSet(variable)),
            ));
            continue;
        };
        let written = format!("{value}/{subdirectory}");
        let root = host.absolute_path(&written);
        let path = root.resolve(&path_in_root, &host.platform);
        let in_plural_directory =
            host.absolute_path(&format!("{written}s")).resolve(&path_in_root, &host.platform);
        let with_extension = host
            .list_files_with_prefix(path.parent(), path.file_name())
            .files
            .known_items()
            .first()
            .map(|it| path.parent().join(&it.name));
        search.misplaced_file = search
            .misplaced_file
            .or(with_extension)
            .or(host.is_file(&in_plural_directory).then_some(in_plural_directory));
        if host.real_path(&root).is_none() {
            search.search_steps.push(new_search_step(
                Source::Root,
                Some(&root),
                PluginSearchOutcome::NotFound(PluginNotFoundReason::NoSuchDirectory),
            ));
        } else if search.executable_path.is_some() {
            search.search_steps.push(new_search_step(
                Source::Root,
                Some(&path),
                PluginSearchOutcome::ShadowedByEarlierCopy,
            ));
        } else {
            let path_at_run_time = object
                .kustomization_file
                .parent()
                .resolve(&written, &host.platform)
                .resolve(&path_in_root, &host.platform);
            search.problem = match find_executable_problem(host, &path) {
                Some(ExecutableProblem::NotFound)
                    if host.is_file(&host.absolute_path(&format!("{path}.so"))) =>
                {
                    Some(ExecutableProblem::ExistsOnlyAsGoPlugin)
                }
                None if !host.is_file(&path_at_run_time) => {
                    Some(ExecutableProblem::RelativePluginRoot)
                }
                other => other,
            };
            let outcome = search_outcome_for_problem(search.problem.as_ref());
            search.plugin_source =
                if outcome == PluginSearchOutcome::Selected { Source::Root } else { Source::None };
            search.search_steps.push(new_search_step(Source::Root, Some(&path), outcome));
            search.executable_path = Some(path);
        }
    }
    search
}
