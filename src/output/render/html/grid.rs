//! A fleet's drift: packages against versions, with the stacks behind each cell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, html};

use super::parts::{Level, Section, counted, names, pill};
use crate::core::Version;
use crate::diagnose::code::PluginStatus;
use crate::output::report::{PinnedProvider, Plugin, Report};

/// The report's plugins, by name and version.
pub struct Plugins<'a>(HashMap<(&'a str, Option<&'a str>), &'a Plugin>);

impl<'a> Plugins<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut providers: Vec<_> = report.plugins.iter().filter(|it| it.is_provider).collect();
        // Two projects may find different copies of one release. The later entry stays.
        providers.sort_by_key(|it| Level::of_plugin(it));
        Self(providers.into_iter().map(|it| ((&*it.name, it.version.as_deref()), it)).collect())
    }

    /// The level and status of the provider's plugin, if something is wrong with it.
    pub fn trouble(&self, provider: &PinnedProvider) -> Option<(Level, String)> {
        let (name, version) = provider.plugin.as_ref()?;
        let version = version.as_ref().map(Version::to_string);
        let plugin = self.0.get(&(name, version.as_deref()))?;
        let level = Level::of_plugin(plugin);
        (plugin.standing > PluginStatus::Ok).then(|| (level, plugin.status.clone()))
    }
}

#[derive(Default)]
struct Cell {
    /// Positions in the report.
    stacks: BTreeSet<usize>,
    trouble: Option<(Level, String)>,
}

/// From the oldest version to the newest, after `None` for unpinned.
type Row<'a> = BTreeMap<Option<&'a Version>, Cell>;

pub fn section(report: &Report) -> Option<Section> {
    if report.stacks.len() < 2 {
        return None;
    }
    let (plugins, mut rows) = (Plugins::of(report), BTreeMap::<&str, Row>::new());
    for (position, stack) in report.stacks.iter().enumerate() {
        for provider in stack.structure.providers.iter().filter(|it| it.plugin.is_some()) {
            let row = rows.entry(&provider.package).or_default();
            let cell = row.entry(provider.version.as_ref()).or_default();
            cell.stacks.insert(position);
            cell.trouble = cell.trouble.take().max(plugins.trouble(provider));
        }
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.len()));
    let grid = html! {
        @if !rows.is_empty() {
            p.aside { "Oldest first. Open a version to see its stacks." }
            .card.rows { @for (package, cells) in &rows { (row(report, package, cells)) } }
        }
    };
    Section::of("versions", "Packages and versions", grid)
}

fn row(report: &Report, package: &str, cells: &Row) -> Markup {
    let users: BTreeSet<_> = cells.values().flat_map(|cell| &cell.stacks).collect();
    html! {
        .package data-item {
            h3 { (package) }
            .cells {
                @for (version, Cell { stacks, trouble }) in cells {
                    @let level = trouble.as_ref().map_or(Level::Plain, |(level, _)| *level);
                    details.cell data-item data-level=(level) {
                        summary {
                            b { (version.map_or("unpinned".into(), Version::to_string)) }
                            span.aside { (counted(stacks.len(), "stack")) }
                            meter value=(stacks.len()) max=(users.len()) aria-hidden="true" {}
                            @if let Some((level, status)) = trouble { (pill(*level, status)) }
                        }
                        (names(stacks.iter().map(|position| &report.stacks[*position].name)))
                    }
                }
            }
        }
    }
}
