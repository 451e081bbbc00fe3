//! `plugin-shadowed`: an attached process, the project or PATH wins over the cache.

use std::cmp::Ordering;

use super::version_warning::{self, Suspects};
use super::{Case, Resolved};
use crate::base::{Code, Confidence, Severity, Source};
use crate::facts::{Kind, Sign, Symptom};
use crate::knowledge::cli::CLI;
use crate::lookup::Found;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    // Highest wanted version first, as that finding speaks for those merged into it.
    let winners: Vec<_> = case.winners().collect();
    let predicted =
        winners.into_iter().rev().filter_map(|(plugin, winner)| predicted(case, plugin, winner));
    let warned =
        version_warning::unexplained(case).into_iter().map(|suspects| warned(case, &suspects));
    let announced = case.paste.all(Sign::OnPath).filter_map(|symptom| announced(case, symptom));
    predicted.chain(warned).chain(announced).collect()
}

fn predicted(case: &Case, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let Resolved { request, lookup } = plugin;
    let place = match winner.source {
        // With no CLI to compare with, a bundled name on PATH is most likely the CLI's own.
        _ if winner.is_bundled || !winner.starts_on(case.setup.platform) => return None,
        Source::Path
            if CLI.ships(request.kind, &request.name)
                && case.setup.machine.beside_cli.gap().is_some() =>
        {
            return None;
        }
        Source::Attach => "an attached process",
        Source::Project => "the project's own directory",
        Source::Path => "PATH",
        _ => return None,
    };
    let name = &request.name;
    let is_cached = lookup.steps.iter().any(|step| step.source == Source::Cache && step.qualifies);
    let instead =
        |wanted| format!("not the {} {wanted}", if is_cached { "cached" } else { "wanted" });
    let (severity, message) = match (&request.version, winner.binary.version.get()) {
        (Some(wanted), Some(Some(found))) => match found.cmp(wanted) {
            Ordering::Less => {
                (Severity::Error, format!("Pulumi will run {name} {found}, {}", instead(wanted)))
            }
            Ordering::Greater => (
                Severity::Warning,
                format!("Pulumi will silently run {name} {found}, {}", instead(wanted)),
            ),
            Ordering::Equal => (
                Severity::Note,
                format!("Pulumi takes {name} {found} from {place}, which is the wanted version"),
            ),
        },
        (Some(wanted), Some(None)) => (
            Severity::Warning,
            format!(
                "Pulumi will run a copy of {name} that reports no version, {}",
                instead(wanted)
            ),
        ),
        (Some(wanted), None) => (
            Severity::Warning,
            format!("Pulumi takes {name} from {place}, and that copy may not be {wanted}"),
        ),
        (None, _) => (Severity::Note, format!("Pulumi takes {name} from {place}")),
    };
    let mut finding = case.about_winner(plugin, Code::PluginShadowed, severity, message);
    if case.setup.machine.has(|settings| settings.dev) && severity == Severity::Error {
        finding = finding
            .because("PULUMI_DEV hides Pulumi's warning, and the older copy runs all the same.");
    }
    if severity > Severity::Note {
        finding.search = plugin.search();
        finding = finding.fixes(case.replace(plugin, winner));
    } else if let Some(path) = &winner.path {
        finding = finding.because(format!("{path} wins whichever version is asked for."));
    }
    Some(
        finding
            .quoting(version_warning::observed(case, plugin, winner))
            .quoting(case.paste.about(Sign::OnPath, name)),
    )
}

fn warned(case: &Case, suspects: &Suspects) -> Finding {
    let Suspects { warning, plugin, outside, .. } = *suspects;
    let (wanted, found) =
        (warning.field("wanted").unwrap_or_default(), warning.field("found").unwrap_or_default());
    let place =
        if suspects.project_entry.is_some() { "in the project's own directory" } else { "on PATH" };
    let copy =
        if found.is_empty() { format!("A copy of {plugin}") } else { format!("{plugin} {found}") };
    let path = outside.and_then(Symptom::path);
    let finding = Finding::seen(Code::PluginShadowed, warning, format!("{copy} {place} runs instead of {wanted}"))
        .confidence(suspects.shadowed)
        .wanted(Some(wanted))
        .found(Some(found))
        .paths(&path)
        .quoting(outside)
        .because("Pulumi takes the first copy that it finds, whatever its version, before it looks in its cache.")
        .evidence(&suspects.remarks)
        .ask(suspects.question(case));
    let is_doubtful =
        suspects.is_placeholder && (found.is_empty() || suspects.shadowed == Confidence::Possible);
    let finding = Finding {
        severity: if is_doubtful { Severity::Warning } else { Severity::Error },
        ..finding
    };
    match (suspects.project_entry, path) {
        (Some(entry), _) => case
            .in_project(finding, entry.line)
            .fix(format!("Rebuild {plugin} there, or take its entry out of the project file.")),
        (None, Some(path)) => {
            finding.fixes(case.take_off_path(Kind::Resource, plugin, &path, None))
        }
        (None, None) => finding.fixes([case.locate(Kind::Resource, plugin)]),
    }
}

/// `using ... from $PATH`, with no version warning beside it.
fn announced(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let (name, path) = (symptom.plugin()?, symptom.path()?);
    let is_predicted = case.winners().any(|(_, winner)| winner.path.as_ref() == Some(&path));
    if is_predicted || case.paste.about(Sign::VersionWarning, name).is_some() {
        return None;
    }
    let (severity, remark) = if CLI.ships(symptom.kind(), name) {
        (Severity::Note, "That is harmless if it belongs to the same installation as the CLI.")
    } else {
        (
            Severity::Warning,
            "That is harmless if it is the wanted version. Pulumi warns of an older copy, but not of a newer one.",
        )
    };
    let finding =
        Finding::seen(Code::PluginShadowed, symptom, format!("Pulumi takes {name} from PATH"))
            .paths([&path])
            .because(remark)
            .fixes(case.take_off_path(symptom.kind(), name, &path, None));
    Some(Finding { severity, ..finding })
}
