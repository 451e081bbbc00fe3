//! Draws a graph of stack references, in which broken references are marked.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::parts::{PageSection, format_count_with_noun};
use super::reference_layout::{ConnectedStacks, StackRow, lay_out_stack_reference_graph};
use crate::core::ReferenceStatus;
use crate::output::render::blocks::Emphasis;
use crate::output::render::references::{
    describe_stack_reference_status, emphasis_for_reference_status, should_show_stack_references,
};
use crate::output::report::{Reference, Report};

// The sizes below are in pixels, and must match the font size of `.graph svg` in `report.css`.
const ROW_HEIGHT: usize = 26;
const COLUMN_WIDTH: usize = 18;
const CHARACTER_WIDTH: usize = 8;

/// Builds the page section with the graph of stack references. `table` lists the same references as
/// text, for searching and for screen readers.
pub fn stack_references_section(report: &Report, table: &Markup) -> Option<PageSection> {
    if !should_show_stack_references(report) {
        return None;
    }
    let mut groups = lay_out_stack_reference_graph(&report.references);
    groups.sort_by_key(|group| Reverse(strongest_emphasis(group)));
    let body = html! {
        p.aside {
            "A square and a vertical line mark a stack whose outputs other stacks read. On each "
            "line, a dot is a stack that reads the outputs, and a cross is a broken reference."
        }
        .card.graphs { @for group in &groups { (render_connected_stacks(group)) } }
        details.listing data-group {
            summary { (format_count_with_noun(report.references.len(), "reference")) " as a table" }
            (table)
        }
    };
    PageSection::new("references", "Stack references", body)
}

fn strongest_emphasis(group: &ConnectedStacks) -> Emphasis {
    let references = group.rows.iter().flat_map(|row| &row.references_with_graph_columns);
    references
        .map(|(reference, _)| emphasis_for_reference_status(reference.status))
        .max()
        .unwrap_or_default()
}

fn column_center_x(column: usize) -> usize {
    column * COLUMN_WIDTH + COLUMN_WIDTH / 2
}

fn row_center_y(row: usize) -> usize {
    row * ROW_HEIGHT + ROW_HEIGHT / 2
}

/// Returns a label for each stack reference in this row whose status is not `ok`. The labels are
/// drawn after the stack's name.
fn stack_reference_status_labels(row: &StackRow) -> Vec<(Emphasis, String)> {
    let notable =
        row.references_with_graph_columns.iter().filter(|(it, _)| it.status != ReferenceStatus::Ok);
    let remark =
        |it: &Reference| format!("reads {} ({})", it.to, describe_stack_reference_status(it));
    notable.map(|(it, _)| (emphasis_for_reference_status(it.status), remark(it))).collect()
}

fn render_connected_stacks(group: &ConnectedStacks) -> Markup {
    let text_x = column_center_x(group.column_count);
    let text_length = |row: &StackRow| {
        row.name.chars().count()
            + stack_reference_status_labels(row)
                .iter()
                .map(|(_, it)| it.chars().count() + 2)
                .sum::<usize>()
    };
    let width =
        text_x + CHARACTER_WIDTH * (group.rows.iter().map(text_length).max().unwrap_or(0) + 2);
    let label = format!("References between {}", format_count_with_noun(group.rows.len(), "stack"));
    html! {
        .graph data-item data-level=(strongest_emphasis(group)) tabindex="0" role="group" aria-label=(label) {
            svg width=(width) height=(group.rows.len() * ROW_HEIGHT) aria-hidden="true" {
                @for line in group.rows.iter().filter_map(|row| row.vertical_line) {
                    path.line d={ "M" (column_center_x(line.column)) " " (row_center_y(line.first_row)) "V" (row_center_y(line.last_row)) } {}
                }
                @for (index, row) in group.rows.iter().enumerate() { (render_stack_row(row, row_center_y(index), text_x)) }
            }
        }
    }
}

fn render_stack_row(row: &StackRow, y: usize, text_x: usize) -> Markup {
    let own_column = row.vertical_line.map(|line| line.column);
    let first_column = row
        .references_with_graph_columns
        .iter()
        .map(|(_, column)| *column)
        .chain(own_column)
        .min()
        .unwrap_or(0);
    html! {
        path.leader d={ "M" (column_center_x(first_column)) " " (y) "H" (text_x - 4) } {}
        @for (reference, column) in &row.references_with_graph_columns {
            @let (x, level) = (column_center_x(*column), emphasis_for_reference_status(reference.status));
            @if level > Emphasis::Note {
                path.cross data-level=(level) d={ "M" (x - 5) " " (y - 5) "l10 10m0 -10l-10 10" } {}
            } @else {
                circle data-level=(level) cx=(x) cy=(y) r="4" {}
            }
        }
        @if let Some(column) = own_column { rect x=(column_center_x(column) - 5) y=(y - 5) width="10" height="10" {} }
        text x=(text_x) y=(y) {
            (row.name)
            @for (level, remark) in stack_reference_status_labels(row) { " " tspan dx=(CHARACTER_WIDTH) data-level=(level) { (remark) } }
        }
    }
}
