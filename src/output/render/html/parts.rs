//! Small HTML components that all sections of the page share.
//!
//! `report.js` filters the contents of each `section[data-group]`. A `data-item` element is shown
//! if its text and its `data-level` match the filter. A `data-group` element is shown if any item
//! inside it is shown.

use maud::{Markup, Render, html};

use crate::diagnose::code::PluginStatus;
use crate::output::render::blocks::Emphasis;
use crate::output::report::Plugin;

/// Long lists are split into chunks of this size, which the browser lays out only when visible.
pub const LIST_CHUNK_SIZE: usize = 100;
/// If a section has more stacks than this, each stack is collapsed when the page opens.
pub const MAX_EXPANDED_STACKS: usize = 3;
/// A list with more names than this is collapsed when the page opens.
const MAX_NAMES_BEFORE_COLLAPSING: usize = 6;

/// A part of the page with its own heading and an entry in the table of contents.
pub struct PageSection {
    pub id: &'static str,
    pub title: &'static str,
    pub body: Markup,
    /// Whether the page's search can hide this section.
    pub is_filterable: bool,
}

impl PageSection {
    /// Creates a section, or returns `None` if `body` is empty.
    pub fn new(id: &'static str, title: &'static str, body: Markup) -> Option<Self> {
        (!body.0.is_empty()).then_some(Self { id, title, body, is_filterable: true })
    }

    pub fn with_filtering_disabled(self) -> Self {
        Self { is_filterable: false, ..self }
    }
}

pub fn emphasis_for_plugin(plugin: &Plugin) -> Emphasis {
    let otherwise =
        if plugin.status_kind == PluginStatus::Ok { Emphasis::Good } else { Emphasis::Plain };
    plugin.severity.map_or(otherwise, Emphasis::from)
}

/// Writes the `data-level` of an item, which sets its colour and is used by the severity filter.
impl Render for Emphasis {
    fn render_to(&self, page: &mut String) {
        *page += match self {
            Self::Plain | Self::Bold => "plain",
            Self::Good => "good",
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        };
    }
}

pub fn render_status_badge(level: Emphasis, text: impl Render) -> Markup {
    html! { span.pill data-level=(level) { (text) } }
}

/// Renders a sentence, and turns text between backticks into `<code>` elements.
pub fn render_text_with_code_spans(text: &str) -> Markup {
    if !text.matches('`').count().is_multiple_of(2) {
        return text.render();
    }
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub fn render_bullet_list(sentences: &[String]) -> Markup {
    html! { @if !sentences.is_empty() { ul { @for it in sentences { li { (render_text_with_code_spans(it)) } } } } }
}

pub fn copyable_command_block(lines: &[impl AsRef<str>]) -> Markup {
    html! {
        .command {
            pre { @for (index, line) in lines.iter().enumerate() {
                @if index > 0 { br; }
                // Put each word in its own span, so the browser does not break a flag at a hyphen.
                @for (index, word) in line.as_ref().split(' ').enumerate() {
                    @if index > 0 { " " }
                    span { (word) }
                }
            } }
            button type="button" data-copy aria-live="polite" { "Copy" }
        }
    }
}

/// Renders one step of a fix, with its command if it has one.
pub fn render_fix_step(text: &str, command: Option<&str>) -> Markup {
    html! { p { (render_text_with_code_spans(text)) } @if let Some(it) = command { (copyable_command_block(&[it])) } }
}

/// The HTML `id` of the finding at index `position` in the report.
pub fn finding_anchor_id(position: usize) -> String {
    format!("finding-{}", position + 1)
}

/// A list of names, each of which the page's search can show or hide.
pub fn render_name_list(names: impl IntoIterator<Item = impl Render>) -> Markup {
    let names = Vec::from_iter(names);
    html! {
        @for piece in names.chunks(LIST_CHUNK_SIZE) {
            ul.names.piece[names.len() > LIST_CHUNK_SIZE] data-group { @for name in piece { li { (name) } } }
        }
    }
}

/// Renders a labelled list of names. A long list starts collapsed, and is truncated when the page
/// is printed.
pub fn render_collapsible_name_list(label: &str, list: &[String]) -> Markup {
    html! {
        @if !list.is_empty() {
            details.listing open[list.len() <= MAX_NAMES_BEFORE_COLLAPSING] {
                summary { (label) }
                (render_name_list(list))
                @if list.len() > LIST_CHUNK_SIZE {
                    p.print-only { "Only the first " (LIST_CHUNK_SIZE) " are printed. The HTML file has them all." }
                }
            }
        }
    }
}

/// A number with its noun, such as `12,345 stacks`.
pub fn format_count_with_noun(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", with_thousands_separators(number), if number == 1 { "" } else { "s" })
}

/// A number with thousands separators, such as `12,345`.
pub fn with_thousands_separators(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_thousands_separators(number / 1000), number % 1000),
    }
}
