//! The report as a self-contained HTML page. `maud` escapes all text, and the page's Content
//! Security Policy allows only the page's own stylesheet and script.

mod blocks;
mod diff;
mod header;
mod parts;
mod plugins;
mod provider_tree;
mod reference_graph;
mod reference_layout;
mod stacks;
mod state_size;
mod timeline;
mod versions;

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use sha2::{Digest, Sha256};

use super::blocks::SectionKind;
use super::{Style, document, summary};
use crate::core::text::escape_unprintable;
use crate::output::report::{Report, ReportKind};
use blocks::BlockRenderer;
use parts::{PageSection, render_text_with_code_spans};

const PAGE_CSS: &str = concat!(include_str!("theme.css"), include_str!("report.css"));
const PAGE_SCRIPT: &str = include_str!("report.js");

pub fn render(report: &Report, style: &Style) -> String {
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    let (style_hash, script_hash) = (hash(PAGE_CSS), hash(PAGE_SCRIPT));
    let title = to_single_line_ascii(html! { (header::page_title(report)) " · stackscan" });
    let article = to_single_line_ascii(render_report_body(report, style));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{PAGE_CSS}</style>
<script type="module">{PAGE_SCRIPT}</script>
</head>
<body>
<main>{article}</main>
</body>
</html>
"#
    )
}

fn render_report_body(report: &Report, style: &Style) -> Markup {
    // The HTML report is always verbose, because it can collapse the less important parts.
    let verbose = Style { verbose: true, ..Style::default() };
    let document = document::report_sections(report, &verbose);
    let renderer = BlockRenderer::new(report);
    let mut rehearsal_summary = html! {};
    let mut errors = html! {};
    let mut caveats = html! {};
    let mut timeline = None;
    let mut sections = Vec::new();
    let mut closing_sections = Vec::new();
    for section in &document {
        let body = || renderer.render_blocks(&section.blocks);
        let card = || html! { .card { (body()) } };
        let unfiltered = |id, title, body| {
            PageSection::new(id, title, body).map(PageSection::with_filtering_disabled)
        };
        let heading = document::section_heading(section.kind).unwrap_or_default();
        match section.kind {
            SectionKind::UpgradeVerdicts => sections.push(PageSection::new(
                "verdicts",
                "Verdicts",
                renderer.render_verdict_cards(&section.blocks),
            )),
            SectionKind::RepairEdits => sections.push(unfiltered("edits", "Edits", card())),
            SectionKind::DestroyedResources => {
                sections.push(PageSection::new("destroyed", "What the update destroys", body()))
            }
            SectionKind::PluginCache => {
                sections.push(PageSection::new("cache", "Plugin cache", body()))
            }
            SectionKind::Findings => {
                sections.push(PageSection::new("findings", findings_title(report), body()))
            }
            SectionKind::StackReferences => {
                sections.push(reference_graph::stack_references_section(report, &body()))
            }
            SectionKind::UpdateHistory => {
                let style = Style { verbose: style.shows_whole_lists(), ..Style::default() };
                timeline = timeline::timeline_section(report, &renderer, &style);
            }
            SectionKind::OneLineFindings => {
                sections.push(PageSection::new("notes", "Notes", body()))
            }
            SectionKind::UnexplainedError => {
                sections.push(unfiltered("unexplained", "What to do next", card()))
            }
            SectionKind::DataLostOnImport => sections.push(unfiltered("drops", heading, body())),
            SectionKind::NextSteps => sections.push(unfiltered("import", "Result", card())),
            SectionKind::NotChecked => {
                closing_sections.push(unfiltered("not-checked", heading, body()))
            }
            SectionKind::UnusedIgnoreRules => {
                closing_sections.push(unfiltered("stale-ignores", heading, body()))
            }
            SectionKind::RehearsalSummary => rehearsal_summary = body(),
            SectionKind::UnreadableInputs => errors = body(),
            SectionKind::Caveats => caveats = body(),
            // Skip these sections, because the header and the diagrams show the same data in more
            // detail.
            SectionKind::InputSummary
            | SectionKind::ChangesBetweenInputs
            | SectionKind::Plugins
            | SectionKind::StacksByPlugin => {}
        }
    }
    let diagrams = [
        timeline,
        diff::changes_section(report),
        versions::package_versions_section(report),
        plugins::plugins_section(report),
        state_size::state_size_section(report),
        stacks::providers_and_resources_section(report, style),
    ];
    let sections: Vec<_> =
        sections.into_iter().chain(diagrams).chain(closing_sections).flatten().collect();
    html! {
        article.report {
            (header::render(report, &rehearsal_summary, &errors))
            @if !sections.is_empty() {
                nav aria-label="Contents" {
                    @for it in &sections { a href={ "#" (it.id) } { (it.title) } }
                }
            }
            @if sections.iter().any(|it| it.is_filterable) { (render_search_bar()) }
            @for it in &sections {
                section id=(it.id) data-group[it.is_filterable] { h2 { (it.title) } (it.body) }
            }
            (render_footer(report, &caveats))
        }
    }
}

fn findings_title(report: &Report) -> &'static str {
    match report.kind {
        ReportKind::Diff => "New findings",
        ReportKind::Repair => "Remaining problems",
        _ => "Findings",
    }
}

fn render_search_bar() -> Markup {
    html! {
        search.filter {
            input type="search" name="words" aria-label="Search this report"
                placeholder="Search this report" autocomplete="off" spellcheck="false";
            select name="level" aria-label="What to show" autocomplete="off" {
                option value="0" { "Everything" }
                option value="1" { "Warnings and errors" }
                option value="2" { "Errors" }
            }
            output {}
        }
    }
}

fn render_footer(report: &Report, caveats: &Markup) -> Markup {
    html! {
        footer {
            p { (summary::describe_overall_outcome(report).1) (render_text_with_code_spans(&summary::describe_checked_machine_and_cli(report))) }
            (caveats)
            p {
                "Made by stackscan " (env!("CARGO_PKG_VERSION")) ". This report contains the names of "
                "stacks, resources and files, but no secrets or resource values."
            }
        }
    }
}

/// Converts markup to one line of ASCII, so that a shell's `>` redirection cannot corrupt the page
/// and no control character reaches a terminal. Escaping every control character is safe, because
/// they occur only in the user's text, never in the markup itself.
fn to_single_line_ascii(markup: Markup) -> String {
    let text = escape_unprintable(&markup.0).into_owned();
    if text.is_ascii() {
        return text;
    }
    text.chars().fold(String::with_capacity(text.len()), |mut ascii, c| {
        if c.is_ascii() {
            ascii.push(c);
        } else {
            let _ = write!(ascii, "&#{};", u32::from(c));
        }
        ascii
    })
}
