//! Merges findings that share a cause, and ranks the results.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::core::{Confidence, remove_duplicates};
use crate::diagnose::advice::{Command, FixStepPurpose, Step};
use crate::diagnose::finding::{Evidence, Finding};

pub fn merge_by_cause(findings: Vec<Finding>) -> Vec<Finding> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    for finding in findings {
        let key =
            finding.cause_id.map(|it| (finding.code, finding.severity, finding.plugin.clone(), it));
        let position =
            key.map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        match groups.get_mut(position) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    let mut merged: Vec<_> = groups.into_iter().filter_map(combine_findings).collect();
    sort_by_importance(&mut merged);
    merged
}

/// Sorts findings: first those that explain the log's error, then others that the log shows, then
/// by severity, then by confidence. Ties keep the order in which the checks produced them.
pub fn sort_by_importance(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| {
        Reverse((it.explains_fatal_error, it.is_from_log(), it.severity, it.confidence))
    });
}

/// Merges findings that share a cause into one finding.
pub fn combine_findings(mut parts: Vec<Finding>) -> Option<Finding> {
    let mut merged = if parts.len() > 1 { parts[0].clone() } else { parts.pop()? };
    parts.iter().skip(1).for_each(|later| merge_finding_into(&mut merged, later));
    remove_duplicates(&mut merged.stacks);
    merged.fix.sort_by_key(|step| !is_preparatory_plugin_install(step));
    Some(Finding { findings_before_merge: parts, ..merged })
}

/// Merges `later` into `first`, which has the same cause. The message of `first` is kept.
fn merge_finding_into(first: &mut Finding, later: &Finding) {
    if later.confidence == Confidence::Certain {
        first.follow_up_question = None;
    }
    if let Some((own, wanted)) =
        first.expected_version.as_ref().zip(later.expected_version.as_ref())
        && own != wanted
    {
        first.evidence.push(Evidence::Sentence(format!(
            "The same problem also occurs when version {wanted} is requested."
        )));
    }
    first.explains_fatal_error |= later.explains_fatal_error;
    first.confidence = first.confidence.max(later.confidence);
    first.actual_version = first.actual_version.take().or_else(|| later.actual_version.clone());
    first.reference_url = first.reference_url.take().or_else(|| later.reference_url.clone());
    first.stacks.extend_from_slice(&later.stacks);
    first.resources.extend_from_slice(&later.resources);
    first.unlisted_affected_resources.extend_from_slice(&later.unlisted_affected_resources);
    first.related_paths.extend_from_slice(&later.related_paths);
    first.evidence.extend_from_slice(&later.evidence);
    if first.fix.is_empty() {
        first.fix.clone_from(&later.fix);
    } else {
        first
            .fix
            .extend(later.fix.iter().filter(|step| is_preparatory_plugin_install(step)).cloned());
    }
}

/// Whether the step installs a plugin in preparation for the rest of the fix.
///
/// Pulumi may be running one binary, such as a copy on PATH, for several requested versions of a
/// plugin. If the fix removes that binary, all of those versions must be installed first.
fn is_preparatory_plugin_install(step: &Step) -> bool {
    step.purpose == FixStepPurpose::PrepareForFix
        && matches!(step.command, Some(Command::InstallPlugin(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::Severity;
    use crate::diagnose::code::Code;

    #[test]
    fn a_merged_finding_remembers_the_resources_that_any_part_does_not_list() {
        let complete = Finding::new(Code::InitFailed, Severity::Note, "a");
        let mut shortened = complete.clone();
        shortened
            .unlisted_affected_resources
            .push(crate::core::urn::ResourceTypeAndNameHash::from_urn("b"));
        let merged = combine_findings(vec![complete, shortened]).unwrap();
        assert_eq!(merged.unlisted_affected_resources.len(), 1);
    }

    #[test]
    fn findings_merge_by_cause_and_not_by_message() {
        let finding = |message| Finding::new(Code::PluginBroken, Severity::Error, message);
        assert_eq!(
            merge_by_cause(vec![finding("a").with_cause_id(1), finding("b").with_cause_id(1)])
                .len(),
            1
        );
        assert_eq!(
            merge_by_cause(vec![finding("a").with_cause_id(1), finding("a").with_cause_id(2)])
                .len(),
            2
        );
        assert_eq!(merge_by_cause(vec![finding("a"), finding("a")]).len(), 2);
    }
}
