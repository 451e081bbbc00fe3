//! Turns an analysis into a report.

use std::collections::HashSet;

use super::from_repair::RepairPlan;
use super::plugin::{CachedPlugin, Download, Plugin, Resolution};
use super::root::{JudgedBy, Provider, Report, ReportKind, Stack, VersionChange};
use super::structure::StackProvidersAndResources;
use super::{from_finding, reference, rehearsal};
use crate::core::bucket::OpenedBucket;
use crate::core::knowledge::catalogue;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{
    InputFailure, MachineInfoOrigin, NotCheckedItem, Severity, remove_duplicates, time,
};
use crate::diagnose::advice::{PluginArchive, ShellCommandWriter};
use crate::diagnose::analysis::cache_usage::{CacheEntryUsage, ReasonToKeepPlugin};
use crate::diagnose::analysis::{
    Analysis, PluginWithStatus, StackUpgradeVerdict, find_stacks_blocked_from_updating, fix_order,
};
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::finding::Finding;
use crate::plugins::facts::Kind;
use crate::plugins::lookup::PluginRequestWithResult;
use crate::project::facts::Project;
use crate::state::facts::{self, StackId};
use crate::upgrade::facts::ProviderRehearsalResult;

/// Details of this stackscan run that the report needs in addition to the analysis.
pub struct StackscanRunDetails<'a> {
    pub report_kind: ReportKind,
    pub repair_plan: Option<RepairPlan<'a>>,
    pub buckets: &'a [OpenedBucket],
    pub machine_info_origin: &'a MachineInfoOrigin,
    pub input_failures: &'a [InputFailure],
    /// The parts of the inputs that were skipped or could not be read.
    pub skipped_checks: &'a [NotCheckedItem],
    pub min_failing_severity: Option<Severity>,
    /// The projects that `--projects` found.
    pub projects: &'a [Project],
    /// The name of the project that contains the working directory.
    pub current_project_name: Option<&'a str>,
    pub excluded_stack_count: Option<usize>,
    pub is_running_as_pulumi_plugin: bool,
}

impl Report {
    pub(crate) fn from_analysis(
        analysis: Analysis,
        input: AnalysisInput,
        run: &StackscanRunDetails,
    ) -> Self {
        let Analysis {
            stack_names,
            plugins,
            mut findings,
            not_checked_items,
            ignored_findings_summary,
            verdicts,
            cache_usage: cache,
        } = analysis;
        let stack_in_log = input.log.stack_if_exactly_one_mentioned();
        let command_writer = ShellCommandWriter {
            platform: &input.assumed_platform(),
            cli_behaviors: &input.cli_behaviors(),
            deployment_tool: input.deployment_tool_of(&[]),
            sst: &input.sst_installation(),
            sst_directory: input
                .scanned_machine
                .home
                .as_ref()
                .filter(|_| !input.scanned_machine.deployment_tool.is_pulumi()),
            buckets: run.buckets,
            stacks: input.stacks,
            unique_stack_names: &stack_names,
            stack_in_log: stack_in_log.as_ref(),
            project: input.project,
            current_project_name: run.current_project_name,
            repair_run: run.repair_plan.as_ref().map(|plan| plan.repair_invocation),
            is_running_as_pulumi_plugin: run.is_running_as_pulumi_plugin,
        };
        let mut import = run
            .repair_plan
            .as_ref()
            .map(|it| it.steps_to_import_repaired_state(input.stacks))
            .unwrap_or_default();
        fix_order::reorder_fix_steps(&mut findings, input.stacks, &mut import);
        let blocked = find_stacks_blocked_from_updating(
            &findings,
            stack_names.len(),
            input.upgrade_plan.is_some(),
        );
        let mut verdicts = verdicts.into_iter();
        let stacks = (input.stacks.iter().zip(&stack_names)).map(|(facts, name)| {
            to_report_stack(input, facts, name, verdicts.next().unwrap_or_default())
        });
        let unchecked =
            run.skipped_checks.iter().chain(&not_checked_items).chain(&cache.not_checked_item);
        let mut listed = HashSet::new();
        let unchecked = unchecked.filter(|item| listed.insert(&item.text));
        let (not_checked_topics, not_checked) =
            unchecked.map(|item| (item.topic, item.text.clone())).unzip();
        let finding = |found: Finding| {
            let is_blocked = match &*found.stacks {
                [] => blocked[stack_names.len()],
                stacks => stacks.iter().any(|StackId(index)| blocked[*index]),
            };
            let project = found
                .project_index
                .map(|position| &run.projects[position])
                .or(command_writer.project);
            let deployment_tool = input.deployment_tool_of(&found.stacks);
            from_finding::convert_finding_for_report(
                found,
                &stack_names,
                &ShellCommandWriter { project, deployment_tool, ..command_writer },
                is_blocked,
            )
        };
        let report = Self {
            stacks: stacks.collect(),
            references: reference::list_stack_references(input.stacks, &stack_names),
            plugins: plugins
                .into_iter()
                .map(|it| to_report_plugin(it, input.stacks, &stack_names))
                .collect(),
            cache: cache
                .entries
                .into_iter()
                .map(|it| convert_cache_entry_for_report(it, &command_writer))
                .collect(),
            install: cache
                .install_commands
                .iter()
                .filter_map(|it| command_writer.write_command(it))
                .collect(),
            downloads: (cache
                .install_commands
                .iter()
                .filter_map(|it| command_writer.plugin_archive_for(it)))
            .map(|PluginArchive { name, version, urls, install_command: install }| Download {
                name,
                version,
                urls,
                install,
            })
            .collect(),
            excluded_stack_count: run.excluded_stack_count,
            allows_unchecked_stacks: input
                .upgrade_plan
                .is_some_and(|plan| plan.allows_unchecked_stacks),
            findings: findings.into_iter().map(finding).collect(),
            rehearsals: rehearsal::rehearsal_totals_by_plugin_version(input.stacks),
            not_checked,
            not_checked_topics,
            judged_by: Some(JudgedBy {
                machine: run.machine_info_origin.to_string(),
                platform: input.platform.map(ToString::to_string),
                cli_version: input.cli.version.to_string(),
                cli_guessed: input.cli.known_version().is_none(),
                knowledge_as_of: catalogue::registry_data_date()
                    .min(&CLI_VERSION_HISTORY.newest_released_on)
                    .into(),
                machine_recorded_at: input.scanned_machine.recorded_at.clone(),
                origin: run.machine_info_origin.clone(),
            }),
            ..Self::new(
                run.report_kind,
                run.input_failures,
                ignored_findings_summary,
                run.min_failing_severity,
            )
        };
        match &run.repair_plan {
            Some(plan) => report.with_repair_plan(plan, &import, &command_writer),
            None => report,
        }
    }
}

fn to_report_stack(
    input: AnalysisInput,
    stack: &facts::StackState,
    name: &str,
    StackUpgradeVerdict { verdict, steps_before_upgrade: mut steps, unchecked_reasons }: StackUpgradeVerdict,
) -> Stack {
    let providers = stack.providers.iter().map(|provider| Provider {
        urn: provider.urn.clone(),
        id: provider.id.clone(),
        package: provider.package.clone(),
        default: provider.is_default(),
        plugin: provider.plugin_name.clone(),
        version: provider.plugin_version.as_ref().map(ToString::to_string),
        resources: provider.resource_count,
    });
    remove_duplicates(&mut steps);
    Stack {
        source: stack.source.clone(),
        name: name.into(),
        project: stack.project.clone(),
        stack: stack.name.clone(),
        written_by: stack.written_by.as_ref().map(ToString::to_string),
        written_at: stack.written_at.and_then(time::format_rfc3339),
        resources: stack.resource_count,
        pending_operations: stack.pending_operations.len(),
        providers: providers.collect(),
        verdict,
        rehearsed: !stack.provider_upgrade_rehearsals.is_empty()
            && stack
                .provider_upgrade_rehearsals
                .iter()
                .all(ProviderRehearsalResult::is_conclusive_for_all_resources),
        unchecked_because: unchecked_reasons.iter().map(ToString::to_string).collect(),
        steps,
        structure: StackProvidersAndResources::from_stack(stack),
        version_changes: planned_version_changes(input, stack),
    }
}

fn planned_version_changes(input: AnalysisInput, stack: &facts::StackState) -> Vec<VersionChange> {
    let Some(plan) = input.upgrade_plan_for_stack(stack) else { return Vec::new() };
    let mut changes = Vec::new();
    for (package, to) in &plan.target_versions_by_package {
        let providers: Vec<_> = stack.all_providers().filter(|it| it.package == *package).collect();
        let from: Vec<_> =
            providers.iter().filter_map(|it| it.version_from_inputs_or_name()).collect();
        // If the target versions come from the project's SDKs, list only the packages whose version
        // changes.
        let is_unchanged_sdk =
            plan.versions_come_from_project_sdks && from.iter().all(|version| version == to);
        if !providers.is_empty() && !is_unchanged_sdk {
            changes.push(VersionChange {
                package_name: package.clone(),
                current_versions: from,
                target_version: to.clone(),
            });
        }
    }
    if let Some(to) = &plan.target_cli_version {
        let from = Vec::from_iter(stack.written_by.clone());
        changes.push(VersionChange {
            package_name: "Pulumi".into(),
            current_versions: from,
            target_version: to.clone(),
        });
    }
    changes
}

fn to_report_plugin(
    outcome: PluginWithStatus,
    stacks: &[facts::StackState],
    stack_names: &[String],
) -> Plugin {
    let (reported, summary) = (
        outcome.reported_version(),
        outcome.describe_version_and_source(|source| source.to_string()),
    );
    let PluginWithStatus {
        resolved_plugin: PluginRequestWithResult { request, lookup },
        status,
        severity,
        version_warning: warning,
        search_steps: search,
    } = outcome;
    let (winner, source) = (lookup.selected_copy.as_ref(), lookup.selected_plugin_source());
    Plugin {
        kind: request.kind.to_string(),
        name: request.name.clone(),
        version: request.version.as_ref().map(ToString::to_string),
        stacks: from_finding::names_of_stacks(request.stack_ids(), stack_names),
        resources: request.total_resources_using_plugin(),
        is_only_installed: !request.is_needed_regardless_of_state
            && request.stack_ids().next().is_none(),
        component_count: request
            .stack_ids()
            .map(|id| stacks[id.0].component_count(&request.name))
            .sum(),
        status: status.to_string(),
        resolution: Resolution {
            source,
            path: winner.and_then(|winner| winner.path.as_ref()).map(ToString::to_string),
            version: reported.map(|version| version.to_string()),
            warning,
            certain: lookup.unchecked_locations.is_empty(),
        },
        candidates: from_finding::plugin_copies_found_by_search(&search),
        searched_locations: search
            .iter()
            .map(from_finding::convert_search_step_for_report)
            .collect(),
        summary,
        is_provider: request.kind == Kind::Resource,
        status_kind: status,
        severity,
    }
}

fn convert_cache_entry_for_report(
    entry: CacheEntryUsage,
    command_writer: &ShellCommandWriter,
) -> CachedPlugin {
    let keep_because = entry.keep_reason.map(|keep| match keep {
        ReasonToKeepPlugin::NeededByStackOrProject => "needed",
        ReasonToKeepPlugin::ReferencedFromOutsideCache => {
            "keep: a shim, PATH or Pulumi.yaml points to it"
        }
        ReasonToKeepPlugin::NotAProvider => {
            "keep: not a provider, so stackscan cannot tell if it is needed"
        }
        ReasonToKeepPlugin::MayBeNeededByUnreadSdk => "keep: the program may need it",
        ReasonToKeepPlugin::IgnoredByPulumi => "Pulumi ignores this entry",
        ReasonToKeepPlugin::SharesVersionWithKeptPlugin => {
            "keep: removing it would also remove a needed copy of this version"
        }
    });
    CachedPlugin {
        kind: entry.name.kind.to_string(),
        name: entry.name.name,
        version: entry.name.version.to_string(),
        needed: entry.keep_reason == Some(ReasonToKeepPlugin::NeededByStackOrProject),
        bytes: entry.size_in_bytes,
        keep_because: keep_because.map(String::from),
        remove: entry.remove_command.and_then(|command| command_writer.write_command(&command)),
    }
}
