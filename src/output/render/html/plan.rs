//! A repair: its edits, and how to import the result.

use maud::html;

use super::parts::{Level, Section, bullets, counted, labelled_names, pill, prose, step};
use crate::output::render::{Style, plan};
use crate::output::report::Report;

/// More edits start folded, so that the steps stay in reach. Their cautions do not.
const FEW_EDITS: usize = 10;

pub fn edits(report: &Report) -> Option<Section> {
    let (edits, _) = plan::edits(report, &Style { list_all: true, ..Style::default() });
    let is_long = edits.len() > FEW_EDITS;
    let caution = |text: &str| html! { p { (pill(Level::Warning, "caution")) " " (prose(text)) } };
    let list = html! {
        ol.edits { @for plan::ShownEdit { edit, cautions } in &edits {
            li {
                p { (prose(&edit.text)) }
                (labelled_names(&counted(edit.resources.len(), "resource"), &edit.resources))
                @if !is_long { @for text in cautions { (caution(text)) } }
            }
        } }
    };
    let card = html! {
        @if is_long {
            .card {
                details.listing { summary { (counted(edits.len(), "edit")) } (list) }
                @for text in edits.iter().flat_map(|it| &it.cautions) { (caution(text)) }
            }
        } @else if !edits.is_empty() {
            .card { (list) }
        }
    };
    Section::of("edits", "Edits", card).map(Section::always_shown)
}

pub fn import(report: &Report) -> Option<Section> {
    let card = html! {
        @if !report.next_steps.is_empty() {
            .card {
                h3 { "An import drops" }
                (bullets(&report.import_drops))
                h3 { "Steps" }
                ol { @for it in &report.next_steps { li { (step(it)) } } }
            }
        }
    };
    Section::of("import", "How to import it", card).map(Section::always_shown)
}
