//! `core-sdk-mismatch`: the core SDK is too old for a provider's, or is there in clashing versions.

use super::Case;
use crate::base::{Code, Confidence, Severity, Version, text};
use crate::facts::{Project, Sdk, Sign, Symptom};
use crate::knowledge::plugins::PLUGINS;
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(project) = case.project {
        findings.extend(project.sdks.iter().filter_map(|sdk| too_old(case, project, sdk)));
        let cores = &project.core_sdks;
        if cores.first().map(Version::major) != cores.last().map(Version::major) {
            let message = format!(
                "The program has the core SDK at {}, and major versions do not mix",
                text::list(cores)
            );
            findings.push(
                Finding::new(Code::CoreSdkMismatch, Severity::Warning, message)
                    .fixes([deduplicate(case)]),
            );
        }
        findings = findings
            .into_iter()
            .map(|finding| finding.stacks(case.project_stacks().map(|(name, _)| name)))
            .collect();
    }
    let mut symptoms: Vec<_> = case.paste.all(Sign::CoreMismatch).collect();
    symptoms.sort_by_key(|symptom| symptom.wanted().is_none());
    for symptom in symptoms {
        match findings.first_mut() {
            Some(finding) => finding.quote(symptom),
            None => findings.push(seen(case, symptom)),
        }
    }
    findings
}

fn too_old(case: &Case, project: &Project, sdk: &Sdk) -> Option<Finding> {
    let found = sdk.core.as_ref().map(|core| &core.found).or(project.core_sdks.last())?;
    let understated = PLUGINS.understated_core.iter().find(|entry| {
        Some(&entry.runtime) == project.runtime.as_ref()
            && entry.package == sdk.package
            && (&entry.from..=&entry.through).contains(&&sdk.package_version)
    });
    let needed =
        understated.map(|entry| &entry.needs).max(sdk.core.as_ref().map(|core| &core.at_least))?;
    let message = format!(
        "The {} SDK {} needs the core SDK {needed}, and gets {found}",
        sdk.package, sdk.package_version
    );
    let finding = Finding::new(Code::CoreSdkMismatch, Severity::Error, message)
        .plugin(&*sdk.plugin)
        .wanted(Some(needed))
        .found(Some(found))
        .paths([&sdk.file])
        .fixes([upgrade(case, project.runtime.as_deref(), Some(needed))]);
    (found.release() < *needed)
        .then(|| Finding { reference: understated.map(|entry| entry.source.clone()), ..finding })
}

fn seen(case: &Case, symptom: &Symptom) -> Finding {
    let finding = Finding::seen(Code::CoreSdkMismatch, symptom, symptom.means());
    if symptom.field("clash").is_some() {
        return finding.fixes([deduplicate(case)]);
    }
    let runtime = if symptom.quote.contains("attribute") { "python" } else { "nodejs" };
    let found = symptom.found().or(case.paste.all(Sign::CoreSdk).filter_map(Symptom::found).min());
    let needed = symptom.wanted();
    finding
        .confidence(Confidence::Likely)
        .wanted(needed.as_ref())
        .found(found)
        .fixes([upgrade(case, Some(runtime), needed.as_ref())])
        .fix("If that is the newest already, upgrade or regenerate the provider SDK in the trace.")
}

fn upgrade(case: &Case, runtime: Option<&str>, needed: Option<&Version>) -> Fix {
    let text = match needed {
        Some(needed) => format!(
            "Upgrade the core SDK to {needed} or later, with the project's package manager."
        ),
        None => "Upgrade the core SDK, with the project's package manager.".into(),
    };
    let words: &[&str] = match runtime {
        Some("python") => &["pip", "install", "--upgrade", "pulumi"],
        _ => &["npm", "install", "@pulumi/pulumi@latest"],
    };
    Fix::run(text, case.shell().command(words))
}

fn deduplicate(case: &Case) -> Fix {
    Fix::run(
        "Find the package that brings the older copy, and upgrade it.",
        case.shell().command(["npm", "ls", "@pulumi/pulumi"]),
    )
}
