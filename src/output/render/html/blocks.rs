//! Renders a report's paragraphs, tables, findings and other content as HTML. A finding becomes a
//! card with the cause, the fix and then the evidence.

use std::collections::HashMap;
use std::ptr;

use maud::{Markup, html};

use super::parts::{
    copyable_command_block, finding_anchor_id, format_count_with_noun, render_bullet_list,
    render_collapsible_name_list, render_fix_step, render_status_badge,
    render_text_with_code_spans,
};
use super::plugins::render_plugin_search;
use crate::core::{Confidence, Severity};
use crate::output::render::blocks::{
    ContentBlock, Emphasis, FindingCard, LabelledText, is_safe_link, split_fix_alternatives,
};
use crate::output::report::{Finding, Fix, Report};

/// The maximum number of findings that are expanded when the page opens.
const MAX_EXPANDED_FINDINGS: usize = 3;

pub struct BlockRenderer<'a> {
    report: &'a Report,
    finding_indexes: HashMap<*const Finding, usize>,
}

impl<'a> BlockRenderer<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self {
            report,
            finding_indexes: report.findings.iter().map(ptr::from_ref).zip(0..).collect(),
        }
    }

    pub fn render_blocks(&self, blocks: &[ContentBlock]) -> Markup {
        html! { @for (position, block) in blocks.iter().enumerate() { (self.render_block(block, position)) } }
    }

    /// Renders the result of `upgrade` for each group of stacks, such as "blocked", in a card of
    /// its own. The page's search can show or hide each card.
    pub fn render_verdict_cards(&self, blocks: &[ContentBlock]) -> Markup {
        html! { @for block in blocks { @match block {
            ContentBlock::UpgradeVerdict(it) => .card data-item data-level=(it.emphasis) { (self.render_block(block, 0)) }
            other => (self.render_block(other, 0)),
        } } }
    }

    /// Renders one block. `position` is the block's index in its section.
    fn render_block(&self, block: &ContentBlock, position: usize) -> Markup {
        html! { @match block {
            ContentBlock::Paragraph(text) => p { (render_text_with_code_spans(text)) }
            ContentBlock::LabelledText(entry) | ContentBlock::LabelledTextWithBlankLines(entry) => (self.render_labelled_text(entry)),
            ContentBlock::UpgradeVerdict(LabelledText { label, emphasis, text, body }) => {
                h3 { (label) " " (render_status_badge(*emphasis, text)) }
                (self.render_blocks(body))
            }
            ContentBlock::Finding(card) => (self.render_finding(card, position)),
            ContentBlock::Bullets(items) => (render_bullet_list(items)),
            ContentBlock::Tree(items) => (render_nested_list(items)),
            ContentBlock::FixSteps(fix) => (render_fix_steps(fix)),
            ContentBlock::Commands { intro, lines } => div data-item { p { (intro) } (copyable_command_block(lines)) }
            ContentBlock::Table(rows, _) => .card.table tabindex="0" role="group" aria-label="Table" { table {
                thead { tr { @for cell in &rows[0] { th { (cell) } } } }
                tbody { @for row in &rows[1..] { tr data-item { @for cell in row { td { (cell) } } } } }
            } }
            ContentBlock::NameList { item_noun, names } => (render_collapsible_name_list(&format_count_with_noun(names.len(), item_noun), names)),
            ContentBlock::PluginSearch { searched_locations, .. } => (render_plugin_search(searched_locations)),
            ContentBlock::FileExcerpt(lines) => pre.quote { @for line in lines { (line) br; } }
            ContentBlock::Quote(text) => pre.quote { (text) }
            ContentBlock::Link { label, url } => p {
                (label) ": "
                @if is_safe_link(url) { a href=(url) target="_blank" rel="noreferrer" { (url) } }
                @else { code { (url) } }
            }
        } }
    }

    fn render_labelled_text(
        &self,
        LabelledText { label, emphasis, text, body }: &LabelledText,
    ) -> Markup {
        html! {
            p { @if !label.is_empty() { (render_status_badge(*emphasis, label)) " " } (render_text_with_code_spans(text)) }
            (self.render_blocks(body))
        }
    }

    fn render_finding(&self, card: &FindingCard, position: usize) -> Markup {
        let (finding, report) = (card.finding, self.report);
        let id =
            |finding: &Finding| finding_anchor_id(self.finding_indexes[&ptr::from_ref(finding)]);
        let is_open =
            position == 0 || position < MAX_EXPANDED_FINDINGS && finding.severity > Severity::Note;
        let level = Emphasis::from(finding.severity);
        html! {
            details.card.finding id=(id(finding)) data-item data-level=(level) open[is_open] {
                summary { h3 { (render_text_with_code_spans(&finding.message)) } (render_finding_tags(report, finding)) }
                (self.render_finding_body(card))
                @for other in &card.other_possible_causes {
                    details.other-cause id=(id(other.finding)) {
                        summary { "Another possible cause: " (render_text_with_code_spans(&other.finding.message)) (render_finding_tags(report, other.finding)) }
                        (self.render_finding_body(other))
                    }
                }
            }
        }
    }

    fn render_finding_body(&self, card: &FindingCard) -> Markup {
        let FindingCard { finding, affected_items, evidence, more_information_link, .. } = card;
        html! {
            @if !finding.fix.is_empty() { h4 { "Fix" } (render_fix_steps(&finding.fix)) }
            @if let Some(question) = card.confirmation_question { h4 { "To confirm" } p { (render_text_with_code_spans(question)) } }
            @if !evidence.is_empty() || !affected_items.is_empty() {
                h4 { "Details" } (self.render_blocks(evidence)) (self.render_blocks(affected_items))
            }
            (self.render_blocks(more_information_link))
        }
    }
}

/// Renders `(depth, text)` items as nested HTML lists. The first item must have the smallest depth.
fn render_nested_list(items: &[(usize, String)]) -> Markup {
    let Some(&(top, _)) = items.first() else { return html! {} };
    html! { ul.tree {
        @for subtree in items.chunk_by(|_, (depth, _)| *depth > top) {
            li { (render_text_with_code_spans(&subtree[0].1)) (render_nested_list(&subtree[1..])) }
        }
    } }
}

/// Renders a fix as numbered steps. Each alternative fix starts with an unnumbered "Or" sentence.
fn render_fix_steps(fix: &[Fix]) -> Markup {
    let show = |it: &Fix| render_fix_step(&it.text, it.text_to_copy());
    html! {
        @for (index, option) in split_fix_alternatives(fix).enumerate() {
            @let (lead, numbered) = option.split_at(usize::from(index > 0 || option.len() == 1));
            .way {
                @for it in lead { (show(it)) }
                @if !numbered.is_empty() { ol { @for it in numbered { li { (show(it)) } } } }
            }
        }
    }
}

fn render_finding_tags(report: &Report, finding: &Finding) -> Markup {
    html! {
        span.tags {
            (render_status_badge(finding.severity.into(), finding.severity.to_string()))
            @if finding.confidence != Confidence::Certain {
                (render_status_badge(Emphasis::Plain, finding.confidence.to_string()))
            }
            code { (finding.code.name()) }
            @if report.stacks.len() > 1 && !finding.message_includes_stack_name {
                @match &finding.stacks[..] {
                    [] => {}
                    [only] => span { (only) }
                    all => span { (format_count_with_noun(all.len(), "stack")) }
                }
            }
        }
    }
}
