//! Marks the findings that depend on a plugin version guessed from a package's name.

use std::collections::HashMap;

use crate::core::Confidence;
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::finding::{Evidence, Finding, PluginReportedVersion};

pub fn mark_findings_with_guessed_versions(findings: &mut [Finding], input: AnalysisInput) {
    let Some(project) = input.project else { return };
    let guessed = project.sdks.iter().filter(|sdk| sdk.is_plugin_guessed);
    let mut guessed: HashMap<_, _> =
        guessed.map(|sdk| ((&*sdk.plugin, &sdk.plugin_version), sdk)).collect();
    // A guessed version counts as confirmed if a state or the user specifies the same version.
    for provider in input.all_providers() {
        if let (Some(plugin), Some(version)) = (&provider.plugin_name, &provider.plugin_version) {
            guessed.remove(&(plugin.as_str(), version));
        }
    }
    for (name, version) in input
        .upgrade_plan
        .iter()
        .filter(|plan| !plan.versions_come_from_project_sdks)
        .flat_map(|it| &it.target_versions_by_package)
    {
        guessed.remove(&(name.as_str(), version));
    }
    for finding in findings.iter_mut().filter(|finding| !finding.is_from_log()) {
        let Some(plugin) = finding.plugin.as_deref() else { continue };
        let found = match &finding.actual_version {
            Some(PluginReportedVersion::Version(version)) => Some(version),
            _ => None,
        };
        let mut versions = finding.expected_version.iter().chain(found);
        let Some(sdk) = versions.find_map(|version| guessed.get(&(plugin, version))) else {
            continue;
        };
        let sentence = format!(
            "stackscan guessed that the program requires {plugin} {}, from a package name in {}.",
            sdk.plugin_version,
            sdk.file.file_name()
        );
        finding.evidence.push(Evidence::Sentence(sentence));
        if finding.confidence == Confidence::Certain {
            finding.confidence = Confidence::Likely;
        }
    }
}
