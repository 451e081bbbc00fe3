//! Turns the results of checking a kustomization into a report.

use super::from_finding;
use super::plugin::{Plugin, Resolution};
use super::root::{Report, ReportKind};
use crate::core::knowledge::CliBehaviors;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Platform, Severity, remove_duplicates};
use crate::diagnose::advice::ShellCommandWriter;
use crate::diagnose::analysis::IgnoreSummary;
use crate::diagnose::code::PluginStatus;
use crate::kustomize::{CheckedKustomization, CheckedPluginConfig, KustomizeFunction};

impl Report {
    pub(crate) fn from_kustomization(
        found: CheckedKustomization,
        ignored: IgnoreSummary,
        platform: &Platform,
        fail_on: Option<Severity>,
    ) -> Self {
        let CheckedKustomization {
            plugin_configs: objects,
            findings,
            not_checked_messages: mut not_checked,
            failures,
        } = found;
        let rules = CliBehaviors::for_cli(&CLI_VERSION_HISTORY.newest);
        let command_writer = ShellCommandWriter {
            deployment_tool: Default::default(),
            sst: &Default::default(),
            sst_directory: None,
            buckets: &[],
            platform,
            cli_behaviors: &rules,
            stacks: &[],
            unique_stack_names: &[],
            stack_in_log: None,
            project: None,
            current_project_name: None,
            repair_run: None,
            is_running_as_pulumi_plugin: false,
        };
        remove_duplicates(&mut not_checked);
        Self {
            plugins: objects.iter().map(convert_plugin_config_for_report).collect(),
            findings: findings
                .into_iter()
                .map(|it| from_finding::convert_finding_for_report(it, &[], &command_writer, false))
                .collect(),
            not_checked,
            ..Self::new(ReportKind::Kustomize, &failures, ignored, fail_on)
        }
    }
}

fn convert_plugin_config_for_report(
    CheckedPluginConfig {
        plugin_config: object,
        plugin_search,
        primary_code_and_severity,
    }: &CheckedPluginConfig,
) -> Plugin {
    let class = if object.is_builtin() {
        "builtin"
    } else {
        match &object.function {
            KustomizeFunction::Exec(_) => "exec function",
            KustomizeFunction::Container { .. } => "container function",
            KustomizeFunction::AnnotationRejectedByKustomize(_)
            | KustomizeFunction::NothingToRun => "function",
            KustomizeFunction::None | KustomizeFunction::AnnotationIgnoredByKustomize(_) => {
                "legacy plugin"
            }
        }
    };
    let status = primary_code_and_severity
        .map_or("ok", |(code, _)| code.name().trim_start_matches("kustomize-"));
    Plugin {
        kind: class.replace(' ', "-"),
        name: object.kind.clone(),
        status: status.into(),
        resolution: Resolution {
            source: plugin_search.plugin_source,
            path: plugin_search.executable_path.as_ref().map(ToString::to_string),
            certain: !object.might_be_changed_by_patches,
            ..Resolution::default()
        },
        candidates: from_finding::plugin_copies_found_by_search(&plugin_search.search_steps),
        searched_locations: plugin_search
            .search_steps
            .iter()
            .map(from_finding::convert_search_step_for_report)
            .collect(),
        summary: format!(
            "{class} under `{}`, from {}:{}",
            object.kustomization_field, object.file, object.kind_field_line
        ),
        status_kind: if primary_code_and_severity.is_some() {
            PluginStatus::Broken
        } else {
            PluginStatus::Ok
        },
        severity: primary_code_and_severity.map(|(_, severity)| severity),
        ..Plugin::default()
    }
}
