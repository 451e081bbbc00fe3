//! Analyses each project of a monorepo with its own stacks, and merges the results.

use std::collections::BTreeMap;

use super::analyse::{Analysis, PluginWithStatus};
use super::cache_usage::{CacheUsage, ReasonToKeepPlugin};
use super::resolve::unique_stack_names;
use super::{IgnoreSummary, merge};
use crate::core::NotCheckedTopic;
use crate::diagnose::advice::Command;
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::finding::Finding;
use crate::project::facts::Project;
use crate::state::facts::{StackId, StackState};

/// A project and its stacks. The stacks that belong to no project are grouped in a value whose
/// `project_index` is `None`, which comes first in the list of projects.
pub struct ProjectWithStacks {
    pub project_index: Option<usize>,
    pub stacks: Vec<StackId>,
}

impl ProjectWithStacks {
    pub fn new(project_index: Option<usize>) -> Self {
        Self { project_index, stacks: Vec::new() }
    }

    pub fn with_input_narrowed_to_project<T>(
        &self,
        full_input: AnalysisInput,
        projects: &[Project],
        run: impl FnOnce(AnalysisInput) -> T,
    ) -> T {
        let project = self.project_index.map(|position| &projects[position]);
        let stacks: Vec<_> = self.stacks.iter().map(|id| full_input.stacks[id.0].clone()).collect();
        let project_plan = full_input
            .upgrade_plan
            .filter(|plan| plan.versions_come_from_project_sdks)
            .map(|plan| plan.with_sdk_versions_as_targets(project));
        run(AnalysisInput {
            project,
            stacks: &stacks,
            lost_checkpoints: if project.is_some() { &[] } else { full_input.lost_checkpoints },
            upgrade_plan: project_plan.as_ref().or(full_input.upgrade_plan),
            ..full_input
        })
    }
}

pub fn merge_project_analyses(
    groups: &[ProjectWithStacks],
    analyses: Vec<Analysis>,
    projects: &[Project],
    stacks: &[StackState],
) -> Analysis {
    let mut findings = Vec::new();
    let mut plugins = Vec::new();
    let mut not_checked_items = Vec::new();
    let mut verdicts = BTreeMap::new();
    let mut caches = Vec::new();
    // Findings with no project and no stack are about the machine. Every project's analysis repeats
    // those findings, so collect them here to report them only once.
    let machine_findings: Vec<_> = (analyses.iter().take(1).flat_map(|it| &it.findings))
        .flat_map(Finding::unmerged_findings)
        .filter(|finding| finding.stacks.is_empty())
        .cloned()
        .collect();
    for (group, mut analysis) in groups.iter().zip(analyses) {
        let project = group.project_index.map(|position| &projects[position]);
        let own = (analysis.findings.iter().flat_map(Finding::unmerged_findings))
            .filter(|it| project.is_none() || !machine_findings.contains(it))
            .cloned();
        findings
            .extend(own.map(|finding| prepare_for_cross_project_merge(finding, group, project)));
        let requests = analysis.plugins.iter_mut().map(|it| &mut it.resolved_plugin.request);
        requests
            .flat_map(|it| &mut it.resource_counts_by_stack)
            .for_each(|(id, _)| *id = group.stacks[id.0]);
        plugins.extend(analysis.plugins);
        not_checked_items.extend(analysis.not_checked_items.into_iter().filter_map(|item| match (
            item.topic, project,
        ) {
            (NotCheckedTopic::NoProject, _) => None,
            (NotCheckedTopic::Project, Some(it)) => {
                Some(item.topic.with_message(format!("In {}: {}", it.name, item.text)))
            }
            _ => Some(item),
        }));
        verdicts.extend(group.stacks.iter().zip(analysis.verdicts));
        caches.push(analysis.cache_usage);
    }
    Analysis {
        stack_names: unique_stack_names(stacks),
        plugins: merge_duplicate_plugins(plugins),
        findings: merge::merge_by_cause(findings),
        not_checked_items,
        ignored_findings_summary: IgnoreSummary::default(),
        verdicts: verdicts.into_values().collect(),
        cache_usage: caches.into_iter().reduce(merge_cache_usage).unwrap_or_default(),
    }
}

/// Prepares a finding from one project to be merged with the findings of the other projects.
///
/// The finding's stack IDs index into its own project's stacks, so they are converted to indexes
/// into the list of all stacks. Its `cause_id`, the key by which findings are merged, is made more
/// specific, so that findings from different projects merge only if one fix resolves them all.
fn prepare_for_cross_project_merge(
    mut finding: Finding,
    group: &ProjectWithStacks,
    project: Option<&Project>,
) -> Finding {
    finding.stacks.iter_mut().for_each(|id| *id = group.stacks[id.0]);
    finding.project_index = group.project_index;
    let is_lookup_problem = finding.code.plugin_status().is_some();
    let mut commands = finding.fix.iter().filter_map(|step| step.command.as_ref());
    let edits_packages = commands.any(|it| {
        matches!(it, Command::InstallPackages | Command::UpgradeCoreSdk(_) | Command::ListCoreSdks)
    });
    if edits_packages || finding.stacks.is_empty() && finding.related_paths.is_empty() {
        finding.related_paths.extend(project.map(|it| it.file.clone()));
    }
    let is_project_specific = edits_packages || finding.stacks.is_empty() && !is_lookup_problem;
    let Some(cause) = finding.cause_id else { return finding };
    let wanted = if is_lookup_problem { None } else { finding.expected_version.clone() };
    let owner = if is_project_specific { group.project_index } else { None };
    let key = (cause, wanted, finding.location.clone(), owner);
    finding.with_cause_id(key)
}

/// Merges the plugin lists of all projects. Two entries are merged if they request the same plugin
/// version and resolve to the same file.
fn merge_duplicate_plugins(plugins: Vec<PluginWithStatus>) -> Vec<PluginWithStatus> {
    let mut merged = BTreeMap::<_, PluginWithStatus>::new();
    for plugin in plugins {
        let request = plugin.resolved_plugin.request.clone();
        let selected_path =
            plugin.resolved_plugin.lookup.selected_copy.as_ref().and_then(|it| it.path.clone());
        let key =
            (request.kind, request.name, request.version, request.download_url, selected_path);
        if let Some(first) = merged.get_mut(&key) {
            first
                .resolved_plugin
                .request
                .resource_counts_by_stack
                .extend(request.resource_counts_by_stack);
            if (plugin.status, plugin.severity) > (first.status, first.severity) {
                first.status = plugin.status;
                first.severity = plugin.severity;
            }
        } else {
            merged.insert(key, plugin);
        }
    }
    merged.values_mut().for_each(|it| it.resolved_plugin.request.resource_counts_by_stack.sort());
    merged.into_values().collect()
}

/// Merges the cache usage of two projects. A cache entry is kept if either project has a reason to
/// keep it.
fn merge_cache_usage(mut all: CacheUsage, other: CacheUsage) -> CacheUsage {
    for (entry, other_entry) in all.entries.iter_mut().zip(other.entries) {
        if other_entry.keep_reason == Some(ReasonToKeepPlugin::NeededByStackOrProject)
            || entry.keep_reason.is_none() && other_entry.keep_reason.is_some()
        {
            *entry = other_entry;
        }
    }
    for install in other.install_commands {
        if !all.install_commands.contains(&install) {
            all.install_commands.push(install);
        }
    }
    all
}
