//! The list of plugins, each with the locations where Pulumi looks for it.

use maud::{Markup, html};

use super::parts::{
    PageSection, emphasis_for_plugin, format_count_with_noun, render_collapsible_name_list,
    render_status_badge, render_text_with_code_spans,
};
use crate::core::text::name_with_version;
use crate::core::{PluginSearchOutcome, Source};
use crate::output::render::plugins;
use crate::output::report::{Candidate, Plugin, Report, ReportKind};

pub fn plugins_section(report: &Report) -> Option<PageSection> {
    let rows = html! {
        @if !report.plugins.is_empty() { .card.rows { @for it in &report.plugins { (render_plugin_row(report, it)) } } }
    };
    let title = if report.kind == ReportKind::Kustomize { "Objects" } else { "Plugins" };
    PageSection::new("plugins", title, rows)
}

fn render_plugin_row(report: &Report, plugin: &Plugin) -> Markup {
    let level = emphasis_for_plugin(plugin);
    let has_several_stacks = report.stacks.len() > 1 && !plugin.stacks.is_empty();
    let was_searched = plugin.resolution.source != Source::Unknown
        || report.kind.lists_all_plugin_search_locations();
    html! {
        details data-item data-level=(level) open[report.kind.lists_all_plugin_search_locations()] {
            summary {
                b { (name_with_version(&plugin.name, plugin.version.as_ref())) }
                @if !plugin.is_provider { span.aside { (plugin.kind) } }
                @if plugin.version.is_none() && report.kind != ReportKind::Kustomize { span.aside { "any version" } }
                @if was_searched { span { (render_text_with_code_spans(&plugins::describe_plugin_search_outcome(report, plugin))) } }
                @if !report.stacks.is_empty() {
                    span.aside {
                        "used by " (plugins::describe_plugin_usage(plugin, format_count_with_noun))
                        @if has_several_stacks { " in " (format_count_with_noun(plugin.stacks.len(), "stack")) }
                    }
                }
                (render_status_badge(level, &plugin.status))
            }
            @if plugin.searched_locations.is_empty() { p.aside { "Installed copies of this plugin were not checked." } }
            @else { (render_plugin_search(&Vec::from_iter(&plugin.searched_locations))) }
            @if has_several_stacks { (render_collapsible_name_list(&format_count_with_noun(plugin.stacks.len(), "stack"), &plugin.stacks)) }
        }
    }
}

/// Draws the locations that Pulumi searches for a plugin, in order. Locations that Pulumi never
/// reaches are connected by a dotted line.
pub fn render_plugin_search(steps: &[&Candidate]) -> Markup {
    let end = steps.iter().position(|it| {
        matches!(
            it.outcome,
            PluginSearchOutcome::Selected | PluginSearchOutcome::RejectedInRelativePathEntry
        )
    });
    html! {
        ol.search {
            @for (index, step) in steps.iter().enumerate() {
                li.stop[end == Some(index)].beyond[end.is_some_and(|end| index > end)] {
                    b { (step.source.to_string()) }
                    div {
                        @if let Some(place) = step.path.as_ref().or(step.label.as_ref()) {
                            code { (place) }
                        }
                        span {
                            @if end == Some(index) { strong { "Pulumi stops searching here. " } }
                            (render_text_with_code_spans(&plugins::describe_plugin_candidate_outcome(step)))
                        }
                        @if let Some(detail) = &step.detail { span { (render_text_with_code_spans(detail)) } }
                    }
                }
            }
        }
    }
}
