//! `cli-too-old`: the project, the state or an SDK call needs another CLI.

mod log;
mod project;
mod state;

pub use project::kills_the_host as project_kills_the_host;

use super::Case;
use crate::base::{Code, Severity, Version};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    [log::check(case), project::check(case), state::check(case)].concat()
}

/// Findings that need the same release have one cause, whatever shows it.
fn needs(case: &Case, severity: Severity, needed: Option<&Version>, message: String) -> Finding {
    let cause = needed.map_or(message.clone(), Version::to_string);
    Finding::new(Code::CliTooOld, severity, message)
        .cause(cause)
        .wanted(needed)
        .found(case.cli.known())
        .fixes([case.upgrade_cli(needed)])
}

/// `Pulumi 3.109.0`, with the operator that bundles it.
fn this_cli(case: &Case) -> String {
    match (case.cli.known(), &case.cli.operator) {
        (Some(cli), Some(operator)) => format!("Pulumi {cli}, in operator {operator},"),
        (Some(cli), None) => format!("Pulumi {cli}"),
        (None, _) => "The CLI".into(),
    }
}
