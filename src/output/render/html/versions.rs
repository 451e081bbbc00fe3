//! A grid that shows which stacks use each version of each package.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, html};

use super::parts::{
    PageSection, emphasis_for_plugin, format_count_with_noun, render_name_list, render_status_badge,
};
use crate::core::Version;
use crate::diagnose::code::PluginStatus;
use crate::output::render::blocks::Emphasis;
use crate::output::report::{Plugin, Report, StackProvider};

/// The report's plugins, by name and version.
pub struct PluginsByNameAndVersion<'a>(HashMap<(&'a str, Option<&'a str>), &'a Plugin>);

impl<'a> PluginsByNameAndVersion<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut providers: Vec<_> = report.plugins.iter().filter(|it| it.is_provider).collect();
        // Two projects may use different copies of the same plugin version. Sort the worst status
        // last, so that it overwrites the others in the map.
        providers.sort_by_key(|it| emphasis_for_plugin(it));
        Self(providers.into_iter().map(|it| ((&*it.name, it.version.as_deref()), it)).collect())
    }

    /// If the provider's plugin has a problem, returns how strongly to highlight the problem (for
    /// example, as a warning or an error) and the plugin's status text.
    pub fn find_plugin_problem(&self, provider: &StackProvider) -> Option<(Emphasis, String)> {
        let (name, version) = provider.plugin_name_and_version.as_ref()?;
        let version = version.as_ref().map(Version::to_string);
        let plugin = self.0.get(&(name, version.as_deref()))?;
        let level = emphasis_for_plugin(plugin);
        (plugin.status_kind > PluginStatus::Ok).then(|| (level, plugin.status.clone()))
    }
}

#[derive(Default)]
struct VersionGridCell {
    /// The indexes in `Report::stacks` of the stacks that use this version.
    stack_indexes: BTreeSet<usize>,
    problem: Option<(Emphasis, String)>,
}

/// The versions of one package, oldest first. The key `None` means unpinned, and sorts first.
type PackageVersionCells<'a> = BTreeMap<Option<&'a Version>, VersionGridCell>;

pub fn package_versions_section(report: &Report) -> Option<PageSection> {
    if report.stacks.len() < 2 {
        return None;
    }
    let plugins = PluginsByNameAndVersion::new(report);
    let mut rows = BTreeMap::<&str, PackageVersionCells>::new();
    for (position, stack) in report.stacks.iter().enumerate() {
        for provider in
            stack.structure.providers.iter().filter(|it| it.plugin_name_and_version.is_some())
        {
            let row = rows.entry(&provider.package).or_default();
            let cell = row.entry(provider.version.as_ref()).or_default();
            cell.stack_indexes.insert(position);
            cell.problem = cell.problem.take().max(plugins.find_plugin_problem(provider));
        }
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.len()));
    let grid = html! {
        @if !rows.is_empty() {
            p.aside { "Versions are listed oldest first. Open a version to see the stacks that use it." }
            .card.rows { @for (package, cells) in &rows { (render_package_row(report, package, cells)) } }
        }
    };
    PageSection::new("versions", "Packages and versions", grid)
}

fn render_package_row(report: &Report, package: &str, cells: &PackageVersionCells) -> Markup {
    let users: BTreeSet<_> = cells.values().flat_map(|cell| &cell.stack_indexes).collect();
    html! {
        .package data-item {
            h3 { (package) }
            .cells {
                @for (version, VersionGridCell { stack_indexes, problem }) in cells {
                    @let level = problem.as_ref().map_or(Emphasis::Plain, |(level, _)| *level);
                    details.cell data-item data-level=(level) {
                        summary {
                            b { (version.map_or("unpinned".into(), Version::to_string)) }
                            span.aside { (format_count_with_noun(stack_indexes.len(), "stack")) }
                            meter value=(stack_indexes.len()) max=(users.len()) aria-hidden="true" {}
                            @if let Some((level, status)) = problem { (render_status_badge(*level, status)) }
                        }
                        (render_name_list(stack_indexes.iter().map(|position| &report.stacks[*position].name)))
                    }
                }
            }
        }
    }
}
