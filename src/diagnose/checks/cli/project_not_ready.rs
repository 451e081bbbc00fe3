//! `project-not-ready`: the program cannot start here, or would not run what is locked.

use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Finding, Role};
use crate::project::facts::Obstacle;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(project) = context.project else { return Vec::new() };
    let has_machine = context.machine.search_path.get().is_some();
    let mut findings = Vec::new();
    if has_machine && let Some(program) = &project.absent_runtime {
        findings.push(absent_runtime(program));
    }
    findings.extend(project.obstacles.iter().map(|obstacle| finding(obstacle, has_machine)));
    let stacks = || context.project_stacks().map(|(id, _)| id);
    findings.into_iter().map(|finding| finding.stacks(stacks())).collect()
}

fn warning(message: String) -> Finding {
    Finding::new(Code::ProjectNotReady, Severity::Warning, message)
}

fn absent_runtime(program: &str) -> Finding {
    warning(format!("The program needs `{program}`, which is not on PATH"))
        .because("Without it, `up` and `preview` stop before the program starts.")
        .fix(format!("Install {program}, or add its directory to the PATH that Pulumi runs with."))
}

fn finding(obstacle: &Obstacle, has_machine: bool) -> Finding {
    let install = "Install the program's packages, in the project's directory.";
    match obstacle {
        Obstacle::DeadEnvironment { directory, is_replaced } => {
            let message = format!("The Python of the virtual environment {directory} is gone");
            let finding = warning(message).paths([directory]);
            if *is_replaced {
                return finding
                    .severity(Severity::Note)
                    .because("uv makes the environment anew when Pulumi next runs.")
                    .run(install, Command::InstallPackages);
            }
            finding
                .fix(format!(
                    "Move {directory} aside, and make a new virtual environment in its place with \
                     a Python that is installed."
                ))
                .run(install, Command::InstallPackages)
        }
        Obstacle::NotInstalled { packages, is_fresh_checkout } => {
            // Checking a project before its install is a normal use, and no fault of it.
            let is_expected = *is_fresh_checkout || !has_machine;
            let verb = if packages.len() == 1 { "is" } else { "are" };
            warning(format!(
                "The program needs {}, which {verb} not installed",
                text::list(packages)
            ))
            .severity(if is_expected { Severity::Note } else { Severity::Warning })
            .confidence(Confidence::Likely)
            .run(install, Command::InstallPackages)
        }
        Obstacle::NotAsLocked { package, installed, locked, lock } => warning(format!(
            "{package} {installed} is installed, but {} has {locked}",
            lock.file_name()
        ))
        .because("This report goes by what is installed. A fresh install runs the other.")
        .wanted(locked)
        .found(installed)
        .paths([lock])
        .role(Role::Inconclusive)
        .run(install, Command::InstallPackages)
        .alternative(format!("Or, if the stacks are to stay on {installed}, lock that version.")),
        Obstacle::OutOfRange { package, range, manifest, found } => {
            let file = manifest.file_name();
            warning(format!("{file} asks for {package} {range}, but the program has {found}"))
                .because(format!("This report goes by {found}. The next install brings another version."))
                .found(found)
                .paths([manifest])
                .role(Role::Inconclusive)
                .fix(format!("Have your package manager install what {file} asks for, which also updates its lock file."))
                .fix("Then run this check again.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::Known;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn the_runtime_is_judged_only_with_a_machine() {
        let lacking = || Scenario::healthy().project(|it| it.absent_runtime = Some("node".into()));
        assert_eq!(lacking().summary(check), "warning project-not-ready");
        let unread = lacking().machine(|it| it.search_path = Known::unknown("No machine."));
        assert_eq!(unread.summary(check), "");
    }

    #[test]
    fn a_ready_project_is_fine() {
        assert_eq!(Scenario::healthy().runtime("nodejs").summary(check), "");
    }
}
