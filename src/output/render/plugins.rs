//! The plugins in a report: which copy of each will run, and what is in the cache.

use humansize::{DECIMAL, format_size};

use super::blocks::{ContentBlock, Emphasis, LabelledText};
use super::{Style, summary};
use crate::core::text::{count_with_noun, join_with_and, name_with_version};
use crate::core::{PluginSearchOutcome, PluginSkipReason, Source};
use crate::diagnose::code::PluginStatus;
use crate::output::report::{CachedPlugin, Candidate, Plugin, Report, ReportKind};

/// The maximum number of rows in a scan's plugin table, by default.
const MAX_PLUGINS_SHOWN: usize = 20;

pub fn plugin_overview_blocks<'a>(report: &'a Report, style: &Style) -> Vec<ContentBlock<'a>> {
    match report.kind {
        ReportKind::Kustomize if summary::has_problems(report) && !style.verbose => Vec::new(),
        ReportKind::Which | ReportKind::Kustomize => report
            .plugins
            .iter()
            .map(|plugin| describe_plugin_and_search_locations(report, plugin))
            .collect(),
        ReportKind::Plugins => plugin_table(report, usize::MAX),
        ReportKind::Scan | ReportKind::Upgrade if style.shows_whole_lists() => {
            plugin_table(report, usize::MAX)
        }
        ReportKind::Scan if report.stacks.len() > 1 => plugin_table(report, MAX_PLUGINS_SHOWN),
        ReportKind::Scan if !summary::has_problems(report) => one_line_plugin_list(report, style),
        _ => Vec::new(),
    }
}

/// Lists the plugins of a healthy stack on one line. Missing plugins are reported in a separate
/// note.
fn one_line_plugin_list(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    let describe = |plugin: &Plugin| match plugin.resolution.source {
        Source::None => None,
        Source::Unknown => {
            plugin.is_provider.then(|| name_with_version(&plugin.name, plugin.version.as_ref()))
        }
        _ => Some(format!("{} {}", plugin.name, plugin.summary)),
    };
    let names: Vec<_> = report.plugins.iter().filter_map(describe).collect();
    if names.is_empty() {
        return Vec::new();
    }
    vec![ContentBlock::Paragraph(format!("Plugins: {}", join_with_and(style.shorten_list(&names))))]
}

fn describe_plugin_and_search_locations<'a>(
    report: &Report,
    plugin: &'a Plugin,
) -> ContentBlock<'a> {
    let version = plugin.version.as_ref().filter(|_| report.kind != ReportKind::Kustomize);
    let entry = LabelledText::new(
        name_with_version(&plugin.name, version),
        Emphasis::Bold,
        describe_plugin_search_outcome(report, plugin),
    );
    let search = list_plugin_search_locations(&plugin.searched_locations, true);
    ContentBlock::LabelledTextWithBlankLines(entry.with_body(vec![search]))
}

/// Says in a few words which copy of a plugin Pulumi will run.
pub fn describe_plugin_search_outcome(report: &Report, plugin: &Plugin) -> String {
    match plugin.resolution.source {
        _ if report.kind == ReportKind::Kustomize => plugin.summary.clone(),
        Source::None => "Pulumi will not find this plugin".into(),
        Source::Unknown => "it is not known which copy of this plugin Pulumi will run".into(),
        _ => format!("Pulumi will run {}", plugin.summary),
    }
}

/// Builds the block that lists where Pulumi looks for a plugin. Unless `shows_details` is true, it
/// leaves out locations that do not have the plugin, and cached copies of other versions.
pub fn list_plugin_search_locations(steps: &[Candidate], shows_details: bool) -> ContentBlock<'_> {
    let is_relevant = |step: &&Candidate| {
        let is_copy = step.path.is_some()
            || step.label.is_some()
            || step.outcome == PluginSearchOutcome::Selected;
        shows_details
            || is_copy
                && step.outcome
                    != PluginSearchOutcome::Skipped(PluginSkipReason::NotRequestedVersion)
    };
    let relevant: Vec<_> = steps.iter().filter(is_relevant).collect();
    let steps = if relevant.is_empty() { steps.iter().collect() } else { relevant };
    ContentBlock::PluginSearch { searched_locations: steps, shows_details }
}

/// Says whether Pulumi uses or skips one copy of a plugin, for example "5.9.2, used".
pub fn describe_plugin_candidate_outcome(step: &Candidate) -> String {
    let result = if step.outcome == PluginSearchOutcome::Selected { "used" } else { &step.verdict };
    // Omit the version of a cache entry, because its directory name already shows it.
    match step.version.as_ref().filter(|it| !it.is_empty() && step.source != Source::Cache) {
        Some(version) => format!("{version}, {result}"),
        None => result.into(),
    }
}

fn plugin_table(report: &Report, max_rows: usize) -> Vec<ContentBlock<'static>> {
    let plugins = &report.plugins;
    if plugins.is_empty() {
        return Vec::new();
    }
    let is_resolved = plugins.iter().any(|plugin| plugin.resolution.source != Source::Unknown);
    let has_status = plugins.iter().any(|plugin| plugin.status_kind != PluginStatus::NotChecked);
    type CellFormatter = fn(&Plugin) -> String;
    let columns: [(bool, &str, CellFormatter); 6] = [
        (true, "PLUGIN", |it| {
            if it.is_provider { it.name.clone() } else { format!("{} ({})", it.name, it.kind) }
        }),
        (true, "VERSION", |it| it.version.clone().unwrap_or("any".into())),
        (report.stacks.len() > 1, "STACKS", |it| it.stacks.len().to_string()),
        (!report.stacks.is_empty(), "USED BY", |it| describe_plugin_usage(it, count_with_noun)),
        (is_resolved, "PULUMI WILL RUN", |it| it.summary.clone()),
        (has_status, "STATUS", |it| it.status.clone()),
    ];
    let shown = || columns.iter().filter(|(is_shown, ..)| *is_shown);
    let header: Vec<_> = shown().map(|(_, heading, _)| *heading).collect();
    let row = |plugin: &Plugin| {
        let emphasis = match plugin.status_kind {
            PluginStatus::Ok => Emphasis::Good,
            PluginStatus::NotChecked => Emphasis::Plain,
            _ => Emphasis::Warning,
        };
        (shown().map(|(.., cell)| cell(plugin)).collect(), emphasis)
    };
    let mut blocks = vec![ContentBlock::table(&header, plugins.iter().take(max_rows).map(row))];
    if plugins.len() > max_rows {
        let hidden = count_with_noun(plugins.len() - max_rows, "more plugin");
        blocks.push(ContentBlock::Paragraph(format!("Use `-v` to see {hidden}.")));
    }
    blocks
}

/// Says what uses a plugin, such as "3 resources". `count` formats a number with its noun.
pub fn describe_plugin_usage(plugin: &Plugin, count: fn(usize, &str) -> String) -> String {
    if plugin.is_only_installed {
        "no known stack or program".into()
    } else if plugin.stacks.is_empty() {
        "the program".into()
    } else if plugin.resources == 0 && plugin.component_count > 0 {
        count(plugin.component_count, "component")
    } else {
        count(plugin.resources, "resource")
    }
}

pub fn list_stacks_using_each_plugin(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    let has_table =
        matches!(report.kind, ReportKind::Scan | ReportKind::Upgrade | ReportKind::Plugins);
    if !has_table || !style.shows_whole_lists() || report.stacks.len() < 2 {
        return Vec::new();
    }
    let entry = |it: &Plugin| {
        LabelledText::new(
            name_with_version(&it.name, it.version.as_ref()),
            Emphasis::Bold,
            it.stacks.join(", "),
        )
    };
    report
        .plugins
        .iter()
        .filter(|it| !it.stacks.is_empty())
        .map(entry)
        .map(ContentBlock::LabelledText)
        .collect()
}

/// Builds the table of cached plugins, and the commands that install missing plugins and remove
/// unused ones.
pub fn build_plugin_cache_blocks(report: &Report) -> Vec<ContentBlock<'_>> {
    let mut blocks = Vec::new();
    if !report.cache.is_empty() {
        let header = ["CACHED PLUGIN", "VERSION", "SIZE", "STATUS"];
        blocks.push(ContentBlock::table(&header, report.cache.iter().map(cache_table_row)));
    }
    if !report.install.is_empty() {
        let is_unknown = report.plugins.iter().all(|it| it.resolution.source == Source::Unknown);
        let intro =
            format!("To install the {} plugins:", if is_unknown { "required" } else { "missing" });
        blocks.push(ContentBlock::Commands {
            intro,
            lines: report.install.iter().map(String::as_str).collect(),
        });
    }
    let removable: Vec<_> = report.cache.iter().filter(|entry| entry.remove.is_some()).collect();
    if !removable.is_empty() {
        let bytes: u64 = removable.iter().filter_map(|entry| entry.bytes).sum();
        let space = format_size(bytes, DECIMAL.decimal_places(1));
        blocks.push(ContentBlock::Commands {
            intro: format!("To free {space}, if no other stack or project uses this cache:"),
            lines: removable.iter().filter_map(|entry| entry.remove.as_deref()).collect(),
        });
    }
    blocks
}

fn cache_table_row(entry: &CachedPlugin) -> (Vec<String>, Emphasis) {
    let size = entry.bytes.map(|bytes| format_size(bytes, DECIMAL.decimal_places(0)));
    let (status, emphasis) = match (&entry.keep_because, &entry.remove) {
        (Some(reason), _) => (reason.clone(), Emphasis::Plain),
        (None, Some(_)) => ("unused".into(), Emphasis::Warning),
        (None, None) => ("not used by the stacks that were read".into(), Emphasis::Plain),
    };
    (vec![entry.name.clone(), entry.version.clone(), size.unwrap_or_default(), status], emphasis)
}
