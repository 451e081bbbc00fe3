//! The table of a `diff`, with the old and new values side by side.

use maud::{Markup, html};

use super::parts::{LIST_CHUNK_SIZE, PageSection, render_status_badge};
use crate::output::render::blocks::Emphasis;
use crate::output::render::diff::{change_kind_label, changed_item_name};
use crate::output::report::{Change, Report};

pub fn changes_section(report: &Report) -> Option<PageSection> {
    let [before, after] = &report.input_names;
    let table = html! {
        @if !report.changes.is_empty() {
            .card.changes role="table" aria-label="Changes" {
                .change role="row" {
                    div role="columnheader" { b { "What" } }
                    div role="columnheader" { b { "Before" } span.aside { (before) } }
                    div role="columnheader" { b { "After" } span.aside { (after) } }
                }
                @for piece in report.changes.chunks(LIST_CHUNK_SIZE) {
                    .piece[report.changes.len() > LIST_CHUNK_SIZE] role="rowgroup" data-group {
                        @for change in piece { (render_change_row(change)) }
                    }
                }
            }
        }
    };
    PageSection::new("changes", "Before and after", table)
}

fn render_change_row(change: &Change) -> Markup {
    let level = if change.explains_failure { Emphasis::Warning } else { Emphasis::Plain };
    html! {
        .change role="row" data-item data-level=(level) {
            div role="rowheader" {
                (changed_item_name(change))
                span.aside {
                    (change_kind_label(change.kind)) @if let Some(stack) = &change.stack { ", in " (stack) }
                }
                @if change.explains_failure { (render_status_badge(level, "explains a failure")) }
            }
            @for (class, side) in [("before", &change.before), ("after", &change.after)] {
                @match side {
                    Some(value) => div.(class) role="cell" { (value) }
                    None => div.aside role="cell" { "absent" }
                }
            }
        }
    }
}
