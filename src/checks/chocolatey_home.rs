//! `home-inside-package-manager`: Chocolatey makes a shim on PATH for every cached plugin.

use super::Case;
use crate::base::{Code, Confidence, MachinePath, Severity};
use crate::facts::{EntryName, Sign};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let finding = |home: &str| {
        let message =
            format!("{home} lies inside Chocolatey, which puts every plugin there on PATH");
        Finding::new(Code::HomeInsidePackageManager, Severity::Warning, message).cause("").run(
            "Move PULUMI_HOME out of Chocolatey, or the shims come back at its next upgrade.",
            r#"[Environment]::SetEnvironmentVariable('PULUMI_HOME', "$env:USERPROFILE\.pulumi", 'User')"#.into(),
        )
    };
    let (machine, platform) = (case.setup.machine, case.setup.platform);
    let root = machine.settings.get().and_then(|settings| settings.chocolatey_root.as_ref());
    let is_inside = |home: &&MachinePath| {
        platform.is_windows()
            && (root.is_some_and(|root| home.is_within(&root.join("lib"), platform))
                || in_default_place(home.as_str()))
    };
    let predicted =
        machine.home.as_ref().filter(is_inside).map(|home| finding("PULUMI_HOME").paths([home]));
    // A shim's target is relative to Chocolatey's `bin`.
    let leads_into_cache = |target: &str| {
        EntryName::in_path(target).is_some()
            && (target.starts_with(r"..\lib\") || in_default_place(target))
    };
    let shim = case
        .paste
        .all(Sign::DanglingShim)
        .find(|shim| shim.field("target").is_some_and(leads_into_cache));
    let hit = case.paste.all(Sign::OnPath).find(|hit| {
        let path = hit.field("path").unwrap_or_default().to_lowercase();
        path.contains(r"\chocolatey\bin\pulumi-resource-")
            && !path.contains("pulumi-resource-pulumi-")
    });
    let seen = shim.or(hit).map(|symptom| {
        let confidence = if shim.is_some() { Confidence::Likely } else { Confidence::Possible };
        finding("PULUMI_HOME")
            .confidence(confidence)
            .quoting([symptom])
            .ask(Some("What is PULUMI_HOME set to?"))
    });
    predicted.into_iter().chain(seen).collect()
}

fn in_default_place(path: &str) -> bool {
    path.to_lowercase().replace('\\', "/").contains("/chocolatey/lib/")
}
