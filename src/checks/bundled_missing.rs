//! `bundled-plugin-missing`: a language host or dynamic provider is not beside the CLI.

use super::remedies::REINSTALL_CLI;
use super::{Case, Resolved};
use crate::base::{Code, Severity};
use crate::facts::{Kind, Sign, Symptom};
use crate::knowledge::cli::CLI;
use crate::report::Finding;

const WRONG_HINT: &str = "It comes in the CLI's own archive. Pulumi may suggest installing it as a plugin, which cannot work.";

pub fn check(case: &Case) -> Vec<Finding> {
    let predicted = case.plugins.iter().filter_map(|plugin| predicted(case, plugin));
    let failures =
        [Sign::NotFound, Sign::InstallFailed, Sign::HttpError].map(|sign| case.paste.all(sign));
    predicted
        .chain(failures.into_iter().flatten().filter_map(|symptom| seen(case, symptom)))
        .collect()
}

/// A runtime that is newer than the CLI is missing for that reason.
fn should_be_there(case: &Case, kind: Kind, name: &str) -> bool {
    let first = CLI
        .runtimes
        .get(name)
        .and_then(|runtime| runtime.from.as_ref())
        .filter(|_| kind == Kind::Language);
    CLI.ships(kind, name) && first.is_none_or(|first| case.cli.version >= *first)
}

fn predicted(case: &Case, plugin: &Resolved) -> Option<Finding> {
    let Resolved { request, lookup } = plugin;
    if !lookup.is_missing || !should_be_there(case, request.kind, &request.name) {
        return None;
    }
    let directory = &case.setup.machine.beside_cli.get()?.path;
    let message =
        format!("Pulumi cannot find {}, which belongs in {directory}", request.file_name());
    let mut finding =
        case.about(plugin, Code::BundledPluginMissing, Severity::Error, message).cause("");
    finding.search = plugin.search();
    if !case.setup.rules.is_bundled(request.kind, &request.name) {
        finding = finding.fix(format!(
            "Put {directory} on PATH: this CLI does not look beside itself for that plugin."
        ));
    }
    Some(finding.paths([directory]).because(WRONG_HINT).fix(REINSTALL_CLI))
}

fn seen(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let name = symptom.plugin()?;
    // A download names no kind when it fails at GitHub's API.
    let kind = [symptom.kind(), Kind::Language]
        .into_iter()
        .find(|&kind| should_be_there(case, kind, name))?;
    let message = format!("Pulumi cannot find pulumi-{kind}-{name}, which belongs beside the CLI");
    let finding =
        Finding::seen(Code::BundledPluginMissing, symptom, message).cause("").because(WRONG_HINT);
    Some(
        finding
            .fix(REINSTALL_CLI)
            .fix("Put that directory itself on PATH, not a link to `pulumi` alone."),
    )
}
