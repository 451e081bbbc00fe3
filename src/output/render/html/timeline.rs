//! The timeline of each stack's updates. Each stack has a row with one mark per update. The row can
//! be expanded to list the updates.

use std::cmp::Reverse;
use std::collections::HashMap;

use maud::{Markup, html};

use super::blocks::BlockRenderer;
use super::parts::{
    MAX_EXPANDED_STACKS, PageSection, format_count_with_noun, render_status_badge,
    render_text_with_code_spans,
};
use crate::output::render::blocks::{ContentBlock, Emphasis};
use crate::output::render::history::emphasis_for_update;
use crate::output::render::{Style, history};
use crate::output::report::{Report, StackHistory, Update};

pub fn timeline_section(
    report: &Report,
    renderer: &BlockRenderer,
    style: &Style,
) -> Option<PageSection> {
    let mut updates_by_stack = HashMap::<_, Vec<_>>::new();
    for update in &report.updates {
        updates_by_stack.entry(&update.stack).or_default().push(update);
    }
    let mut stacks: Vec<_> = (report.histories.iter())
        .filter_map(|history| Some((history, updates_by_stack.remove(&history.stack)?)))
        .collect();
    stacks.sort_by_key(|(history, updates)| Reverse(emphasis_of_latest_state(history, updates)));
    let is_open = stacks.len() <= MAX_EXPANDED_STACKS;
    let body = html! {
        @if !stacks.is_empty() {
            p.aside {
                "Each mark is an update, oldest first. A taller mark is an update that failed, "
                "introduced a new problem, or left a state that Pulumi cannot load."
            }
            .card.rows {
                @for (history, updates) in &stacks { (render_stack_timeline(history, updates, is_open, renderer, style)) }
            }
        }
    };
    PageSection::new("updates", "Updates", body)
}

/// Returns how strongly to highlight a stack's latest state. This is the level of the stack's last
/// update, but at least `Warning` if the state has changed since that update.
fn emphasis_of_latest_state(history: &StackHistory, updates: &[&Update]) -> Emphasis {
    let later = history.changes_since_last_update.as_ref().map(|_| Emphasis::Warning);
    updates.last().map(|last| emphasis_for_update(last)).max(later).unwrap_or_default()
}

fn render_stack_timeline(
    stack: &StackHistory,
    updates: &[&Update],
    is_open: bool,
    renderer: &BlockRenderer,
    style: &Style,
) -> Markup {
    let entries =
        (updates.iter().map(|update| history::render_update_summary(update, false, style)))
            .chain(history::describe_changes_since_last_update(stack, false, style));
    let level = updates
        .iter()
        .map(|it| emphasis_for_update(it))
        .fold(emphasis_of_latest_state(stack, updates), Ord::max);
    let notable = updates.iter().filter(|it| emphasis_for_update(it) > Emphasis::Plain).count();
    let strip_label =
        format!("{notable} of {} need attention", format_count_with_noun(updates.len(), "update"));
    html! {
        details.timeline open[is_open] data-item data-level=(level) {
            summary {
                b { (stack.stack) } " "
                span.aside {
                    (format_count_with_noun(updates.len(), "update"))
                    @if let Some(last) = updates.last() { ", the last on " (history::format_update_time(last)) }
                } " "
                @if stack.changes_since_last_update.is_some() {
                    (render_status_badge(Emphasis::Warning, "changed since"))
                }
                span.marks role="img" aria-label=(strip_label) {
                    @for update in updates {
                        i data-level=(emphasis_for_update(update))
                            title={ (history::format_update_time(update)) ": " (history::describe_update(update)) } {}
                    }
                }
            }
            @if let Some(text) = history::describe_unread_updates(stack.older_updates) {
                p.aside { (render_text_with_code_spans(&text)) }
            }
            ol {
                @for entry in entries {
                    li data-level=(entry.emphasis) { (renderer.render_blocks(&[ContentBlock::LabelledText(entry)])) }
                }
            }
        }
    }
}
