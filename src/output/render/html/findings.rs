//! Each finding as a card: the cause, the fix, and then the evidence.

use std::collections::HashMap;
use std::ptr;

use maud::{Markup, html};

use super::parts::{Level, Section, counted, labelled_names, pill, prose, step};
use super::plugins::search_path;
use crate::core::{Confidence, Severity};
use crate::output::render::{answer, overview};
use crate::output::report::{Finding, Layout, Report};

/// Later ones start folded.
const OPEN_CARDS: usize = 3;

/// The id of the finding at that position in the report.
pub fn anchor(position: usize) -> String {
    format!("finding-{}", position + 1)
}

pub fn section(report: &Report) -> Option<Section> {
    let positions: HashMap<_, _> = report.findings.iter().map(ptr::from_ref).zip(0..).collect();
    let id = |finding: &Finding| anchor(positions[&ptr::from_ref(finding)]);
    let title = match report.layout {
        Layout::Diff => "New findings",
        Layout::Repair => "Still to do",
        _ => "Findings",
    };
    let cards = html! {
        @for (rank, (finding, others)) in answer::grouped(report).into_iter().enumerate() {
            @let is_open = rank == 0 || rank < OPEN_CARDS && finding.severity > Severity::Note;
            @let level = Level::from(finding.severity);
            details.card.finding id=(id(finding)) data-item data-level=(level) open[is_open] {
                summary { h3 { (prose(&finding.message)) } (tags(report, finding)) }
                (fix(finding))
                (evidence(report, finding))
                @for other in others {
                    details.other-cause id=(id(other)) {
                        summary { "If it is not that: " (prose(&other.message)) (tags(report, other)) }
                        (fix(other))
                        (evidence(report, other))
                    }
                }
            }
        }
    };
    Section::of("findings", title, cards)
}

fn tags(report: &Report, finding: &Finding) -> Markup {
    html! {
        span.tags {
            (pill(finding.severity.into(), finding.severity.to_string()))
            @if finding.confidence != Confidence::Certain {
                (pill(Level::Plain, finding.confidence.to_string()))
            }
            code { (finding.code.name()) }
            @if report.stacks.len() > 1 && !finding.names_its_stack {
                @match &finding.stacks[..] {
                    [] => {}
                    [only] => span { (only) }
                    all => span { (counted(all.len(), "stack")) }
                }
            }
        }
    }
}

fn fix(finding: &Finding) -> Markup {
    html! {
        @if !finding.fix.is_empty() {
            h4 { "Fix" }
            @for way in finding.fix.chunk_by(|_, next| !next.begins_alternative) {
                .way { @for it in way { (step(it)) } }
            }
        }
        @if let Some(question) = &finding.ask { h4 { "To be sure" } p { (prose(question)) } }
    }
}

fn evidence(report: &Report, finding: &Finding) -> Markup {
    let facts = html! {
        @if let Some(at) = &finding.location { p { code { (at.path) ":" (at.line) } } }
        @if !finding.excerpt.is_empty() {
            pre.quote { @for (number, text) in &finding.excerpt {
                (format!("{number:>4} | {text}")) br;
            } }
        }
        @for (index, text) in finding.evidence.iter().enumerate() {
            @if finding.is_quote.get(index) == Some(&true) { pre.quote { (text) } }
            @else { p { (prose(text)) } }
        }
        @for path in overview::other_paths(finding) { p { "File: " code { (path) } } }
        @if let Some(text) = &finding.affects { p { (prose(text)) } }
        @if report.stacks.len() > 1 && finding.stacks.len() > 1 {
            (labelled_names(&counted(finding.stacks.len(), "stack"), &finding.stacks))
        }
        (labelled_names(&counted(finding.resources.len(), "resource"), &finding.resources))
        @if let Some(url) = overview::link(finding) {
            p { "See " a href=(url) target="_blank" rel="noreferrer" { (url) } }
        }
    };
    html! {
        @if !report.layout.is_about_search() && !finding.search.is_empty() {
            h4 { "Where Pulumi looks" }
            (search_path(&finding.search, false))
        }
        @if let Some(text) = &finding.predicted {
            h4 { "You will see" }
            pre.quote { @if finding.predicts_warning { "warning: " } (text) }
        }
        @if !facts.0.is_empty() { h4 { "Details" } (facts) }
    }
}
