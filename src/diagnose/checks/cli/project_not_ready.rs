//! `project-not-ready`: the program cannot start on this machine, or its installed packages do not
//! match its lock file or manifest.

use crate::core::{Confidence, DeploymentTool, Severity, text};
use crate::diagnose::advice::{Command, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::project::facts::DependencyProblem;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(project) = context.project else { return Vec::new() };
    let was_machine_inspected = context.scanned_machine.search_path.get().is_some();
    let mut findings = Vec::new();
    if was_machine_inspected && let Some(program) = &project.absent_runtime {
        findings.push(missing_runtime_finding(program));
    }
    findings.extend(
        project
            .dependency_problems
            .iter()
            .map(|problem| dependency_problem_finding(problem, was_machine_inspected)),
    );

    findings.into_iter().map(|finding| finding.with_stacks(context.project_stack_ids())).collect()
}

fn project_cannot_run_finding(message: String) -> Finding {
    Finding::new(Code::ProjectNotReady, Severity::Warning, message)
}

fn missing_runtime_finding(program: &str) -> Finding {
    project_cannot_run_finding(format!("The program needs `{program}`, which is not on PATH"))
        .with_evidence(
            "Without the program's runtime, `up` and `preview` fail before the program starts.",
        )
        .with_fix_step(format!(
            "Install {program}, or add its directory to the PATH that Pulumi runs with."
        ))
}

fn dependency_problem_finding(problem: &DependencyProblem, was_machine_inspected: bool) -> Finding {
    let install_text = "Install the program's packages from the project directory.";
    match problem {
        DependencyProblem::BrokenVirtualEnvironment {
            directory,
            is_recreated_automatically: is_replaced,
        } => {
            let message = format!(
                "The Python interpreter of the virtual environment {directory} no longer exists"
            );
            let finding = project_cannot_run_finding(message).with_paths([directory]);
            if *is_replaced {
                return finding
                    .with_severity(Severity::Note)
                    .with_evidence("uv recreates the environment the next time Pulumi runs.")
                    .with_fix_command(install_text, Command::InstallPackages);
            }
            finding
                .with_fix_step(format!(
                    "Rename {directory}, and create a new virtual environment in its place using \
                     an installed Python."
                ))
                .with_fix_command(install_text, Command::InstallPackages)
        }
        DependencyProblem::NotInstalled { packages, is_fresh_checkout } => {
            // Report missing packages as a note instead of a warning if this is a fresh checkout or
            // no machine was inspected. Projects are often scanned before their packages are
            // installed.
            let is_expected = *is_fresh_checkout || !was_machine_inspected;
            let verb = if packages.len() == 1 { "is" } else { "are" };
            project_cannot_run_finding(format!(
                "The program needs {}, which {verb} not installed",
                text::join_with_and(packages)
            ))
            .with_severity(if is_expected { Severity::Note } else { Severity::Warning })
            .with_confidence(Confidence::Likely)
            .with_fix_command(install_text, Command::InstallPackages)
        }
        DependencyProblem::DiffersFromLockFile { package, installed, locked, lock } => {
            project_cannot_run_finding(format!(
                "{package} {installed} is installed, but {} has {locked}",
                lock.file_name()
            ))
            .with_evidence(
                "This report is based on the installed version. A fresh install would use the \
                 version in the lock file.",
            )
            .with_expected_version(locked)
            .with_actual_version(installed)
            .with_paths([lock])
            .with_role(DeduplicationRole::Inconclusive)
            .with_fix_command(install_text, Command::InstallPackages)
            .with_alternative_fix(format!(
                "Or, if the stacks should stay on {installed}, update the lock file to that \
                 version."
            ))
        }
        DependencyProblem::OutOfRange { package, range, manifest, found } => {
            let file = manifest.file_name();
            project_cannot_run_finding(format!(
                "{file} requires {package} {range}, but the program has {found}"
            ))
            .with_evidence(format!(
                "This report is based on version {found}, but the next package install will switch \
                 to a version in the required range."
            ))
            .with_actual_version(found)
            .with_paths([manifest])
            .with_role(DeduplicationRole::Inconclusive)
            .with_fix_steps([
                Step::text_only(format!(
                    "Use your package manager to install the version that {file} requires. \
                     Installing it also updates the lock file."
                ))
                .only_for(DeploymentTool::Pulumi),
                Step::with_command(install_text, Command::InstallPackages)
                    .only_for(DeploymentTool::Sst),
            ])
            .with_fix_step("Then run stackscan again.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::MaybeKnown;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn runtime_is_checked_only_if_a_machine_was_inspected() {
        let without_runtime = || {
            Scenario::with_installed_plugin().project(|it| it.absent_runtime = Some("node".into()))
        };
        assert_eq!(without_runtime().finding_summary(check), "warning project-not-ready");
        let unread =
            without_runtime().machine(|it| it.search_path = MaybeKnown::unknown("No machine."));
        assert_eq!(unread.finding_summary(check), "");
    }

    #[test]
    fn a_ready_project_is_fine() {
        assert_eq!(Scenario::with_installed_plugin().runtime("nodejs").finding_summary(check), "");
    }
}
