//! `plugin-broken`: Pulumi finds a plugin, and it cannot start.

use super::{Case, Resolved, provider_crash, unknown_flag};
use crate::base::{Code, Confidence, Severity, Source};
use crate::facts::{Defect, EntryName, Kind, Shim, ShimKind, Sign, Symptom};
use crate::knowledge::Rule;
use crate::lookup::{self, Found};
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings: Vec<_> =
        case.winners().filter_map(|(plugin, winner)| defective(case, plugin, winner)).collect();
    findings.extend(case.plugins.iter().filter_map(|plugin| linked(case, plugin)));
    findings.extend(faulty_entries(case));
    let failures =
        [Sign::DanglingShim, Sign::CannotStart, Sign::DiedAtStart].map(|sign| case.paste.all(sign));
    for symptom in failures.into_iter().flatten() {
        match findings.iter_mut().find(|finding| finding.plugin.as_deref() == symptom.plugin()) {
            Some(finding) => finding.quote(symptom),
            None => findings.extend(seen(case, symptom)),
        }
    }
    findings
}

fn defective(case: &Case, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let defect = winner.binary.defect.as_ref().filter(|_| winner.suits(case.setup.platform))?;
    let why = match defect {
        Defect::MissingLoader(_) => return None,
        Defect::Absent if winner.source == Source::Attach => {
            "the variable that attaches it has no valid port".into()
        }
        Defect::Absent if winner.source == Source::Cache => {
            "its cache entry has no executable, yet counts as installed".into()
        }
        Defect::Absent => "the project's directory for it has no executable".into(),
        Defect::NotExecutable => "it has no execute permission".into(),
        Defect::CutShort => "its file is cut short".into(),
        Defect::NotAProgram => "its file is no program".into(),
        Defect::NoRuntime => "its PulumiPlugin.yaml names no runtime".into(),
        Defect::ShimTargetGone => gone(
            winner
                .binary
                .shim
                .as_ref()
                .and_then(|shim| shim.target.as_ref())
                .map_or("", |t| t.as_str()),
        ),
        Defect::MissingInterpreter(program) => format!("its interpreter, {program}, is missing"),
        Defect::FailedProbe(what) => what.clone(),
    };
    let message = format!("Pulumi cannot start {}: {why}", plugin.request);
    let mut finding = case.about_winner(plugin, Code::PluginBroken, Severity::Error, message);
    finding.search = plugin.search();
    if let (Defect::NotExecutable, Some(path)) = (defect, &winner.path) {
        finding = finding
            .run("Make it executable.", case.shell().command(["chmod", "+x", path.as_str()]));
        return Some(finding);
    }
    Some(finding.fixes(case.replace(plugin, winner)))
}

fn gone(target: &str) -> String {
    match EntryName::in_path(target) {
        Some(entry) => format!("a shim on PATH leads to {}, which was removed", entry.version),
        None => "a shim on PATH leads to a file that is gone".into(),
    }
}

fn linked(case: &Case, plugin: &Resolved) -> Option<Finding> {
    let entry = lookup::hidden_entry(&plugin.request, case.setup)
        .filter(|entry| entry.linked && plugin.lookup.is_missing)?;
    let path = &entry.contents.as_ref()?.folder.path;
    let message = format!(
        "The cache entry of {} is a link, which Pulumi neither loads nor replaces",
        plugin.request
    );
    let finding = case.about(plugin, Code::PluginBroken, Severity::Error, message).paths([path]);
    Some(finding.run("Delete the link.", case.shell().remove_file(path)).fixes([case.install(
        "Install the plugin. To share plugins, link the whole `plugins` directory instead.",
        &plugin.request,
        None,
    )]))
}

/// Faults in the project's entries that stop Pulumi whether or not the plugin is used.
fn faulty_entries(case: &Case) -> Vec<Finding> {
    let entries = case.setup.local_plugins;
    let fault = |(index, entry): (usize, &crate::facts::LocalPlugin)| {
        let folder = lookup::local_folder(entry, case.setup.rules)?;
        let has_twin = entries[..index].iter().any(|other| {
            (other.kind, &other.name, &other.version) == (entry.kind, &entry.name, &entry.version)
                && entry.version.is_some()
        });
        let is_reported = case.winners().any(|(_, winner)| winner.line == Some(entry.line));
        let (why, fix) = if entry.bad_version {
            (
                "has a `version` that is not strict semver".into(),
                "Write the version as X.Y.Z, with no `v`.",
            )
        } else if has_twin {
            ("is there twice at one version".into(), "Take one of the entries out.")
        } else if !folder.exists && case.has(Rule::ProjectFoldersMustExist) && !is_reported {
            (
                format!("names {}, which does not exist", folder.contents.folder.path),
                "Build the plugin there, or take the entry out.",
            )
        } else {
            return None;
        };
        let message =
            format!("The project's entry for {} {why}, which fails every operation", entry.name);
        let finding = Finding::new(Code::PluginBroken, Severity::Error, message)
            .plugin(&*entry.name)
            .fix(fix);
        Some(case.in_project(finding, entry.line))
    };
    entries.iter().enumerate().filter_map(fault).collect()
}

fn seen(case: &Case, symptom: &Symptom) -> Option<Finding> {
    let name = symptom.plugin().unwrap_or("the plugin");
    let is_host = symptom.kind() == Kind::Language;
    let finding = |why: &str| {
        Finding::seen(Code::PluginBroken, symptom, format!("Pulumi cannot start {name}: {why}"))
            .wanted(symptom.field("entry").filter(|_| symptom.sign != Sign::DanglingShim))
            .paths(symptom.path())
    };
    match symptom.sign {
        Sign::DanglingShim => {
            let path = case.paste.about(Sign::CannotStart, name).and_then(Symptom::path);
            let shim = Shim { kind: ShimKind::Chocolatey, target: None };
            let fixes = match &path {
                Some(path) => case.take_off_path(symptom.kind(), name, path, Some(&shim)),
                None => vec![case.locate(symptom.kind(), name)],
            };
            Some(finding(&gone(symptom.field("target")?)).paths(path).fixes(fixes))
        }
        Sign::CannotStart => Some(
            finding(symptom.means())
                .fixes(symptom.field("advice").map(Fix::say))
                .fixes(case.replace_seen(symptom)),
        ),
        // Another check names what it died of.
        _ if is_host && unknown_flag::explains_a_dead_host(case)
            || provider_crash::crashed(case, name)
            || case.paste.about(Sign::WrongPlatform, name).is_some()
            || symptom.field("directory").is_some() =>
        {
            None
        }
        _ => Some(
            finding("it exits at once, so its file is probably damaged")
                .confidence(if is_host { Confidence::Possible } else { Confidence::Likely })
                .fixes(case.replace_seen(symptom))
                .ask(Some(unknown_flag::WHAT_CAME_BEFORE)),
        ),
    }
}
