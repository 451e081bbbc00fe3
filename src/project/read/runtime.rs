//! Checks whether this machine has the executable that the language host runs.

use crate::core::sys::HostSystem;
use crate::core::{MachinePath, PluginSearchOutcome};
use crate::project::facts::Project;

/// Returns the first of `programs` if none of them is installed, so that it can be reported as
/// missing.
pub fn find_missing_runtime_executable(
    host: &HostSystem,
    project: &Project,
    programs: &[String],
) -> Option<String> {
    if programs.iter().any(|program| executable_may_be_installed(host, project, program)) {
        return None;
    }
    programs.first().cloned()
}

fn executable_may_be_installed(host: &HostSystem, project: &Project, program: &str) -> bool {
    if program.contains(['/', '\\']) {
        return host.is_file(&project.file.parent().resolve(program, &host.platform));
    }
    let search_path = host.list_files_on_search_path(program);
    let (hits, unread) = search_path.find_program(program, &host.platform, true);
    let contains_program = |directory: MachinePath| {
        [program.to_owned(), format!("{program}.exe")]
            .iter()
            .any(|name| host.is_file(&directory.join(name)))
    };
    // The Go language host also looks under GOPATH, and Java's build tools look under JAVA_HOME.
    let home = match program {
        "go" => host.path_in_env_var("GOPATH"),
        "java" => host.path_in_env_var("JAVA_HOME"),
        _ => None,
    };
    hits.iter().any(|hit| hit.outcome == PluginSearchOutcome::Selected)
        || !unread.is_empty()
        || home.is_some_and(|home| contains_program(home.join("bin")))
}
