//! `plugin-wrong-platform`: a binary is for another OS, CPU or C library.

use super::{Case, Resolved};
use crate::base::{Code, Confidence, Severity, text};
use crate::facts::{Defect, Sign, Symptom};
use crate::lookup::Found;
use crate::report::Finding;

const NEEDS_LIBC: &str =
    "Run Pulumi in an image with that C library, or use a statically linked release of the plugin.";

pub fn check(case: &Case) -> Vec<Finding> {
    let predicted = case.winners().filter_map(|(plugin, winner)| predicted(case, plugin, winner));
    predicted
        .chain(case.paste.all(Sign::WrongPlatform).map(|symptom| seen(case, symptom)))
        .collect()
}

fn predicted(case: &Case, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let (platform, request) = (case.setup.platform, &plugin.request);
    let about =
        |severity, message| case.about_winner(plugin, Code::PluginWrongPlatform, severity, message);
    if let Some(Defect::MissingLoader(loader)) = &winner.binary.defect {
        let message = format!("{request} needs the loader {loader}, which this machine lacks");
        let finding =
            about(Severity::Error, message).because("Pulumi reports that as `plugin not found`.");
        return Some(finding.fix(NEEDS_LIBC));
    }
    let built_for = &winner.binary.built_for;
    if built_for.is_empty() || built_for.iter().any(|binary| platform.runs_natively(binary)) {
        return None;
    }
    let built = format!("{request} was built for {}", text::list(built_for));
    let finding = if winner.suits(platform) {
        about(Severity::Warning, format!("{built}, and runs under emulation on {platform}"))
            .because("An amd64 build of the CLI downloads amd64 plugins, so check the CLI too.")
    } else {
        about(Severity::Error, format!("{built}, and cannot run on {platform}"))
    };
    Some(finding.fixes(case.replace(plugin, winner)))
}

fn seen(case: &Case, symptom: &Symptom) -> Finding {
    let message = format!(
        "Pulumi cannot start {}: {}",
        symptom.plugin().unwrap_or("the plugin"),
        symptom.means()
    );
    let doubt = symptom.field("doubt");
    let finding = Finding::seen(Code::PluginWrongPlatform, symptom, message)
        .confidence(if doubt.is_some() { Confidence::Likely } else { Confidence::Certain })
        .wanted(symptom.field("entry"))
        .paths(symptom.path())
        .cause(symptom.field("path").unwrap_or_default())
        .ask(doubt);
    if symptom.means().contains("C library") {
        finding.fix(NEEDS_LIBC)
    } else {
        finding.fixes(case.replace_seen(symptom))
    }
}
