//! Formats a report. Every renderer treats the report's text as untrusted.

mod blocks;
mod ci_commands;
mod diff;
mod document;
mod explanation;
mod findings;
mod history;
mod html;
mod json;
mod markdown;
mod plugins;
mod preview;
mod references;
mod repair;
mod sarif;
mod style;
mod summary;
mod terminal;
mod text;
mod verdicts;

pub use style::Style;

use crate::core::text::replace_ci_logging_commands;
use crate::output::report::Report;

/// The output format of a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Plain text, for a terminal.
    #[default]
    Text,
    /// The whole report as JSON, for other programs to read.
    Json,
    /// Markdown, for a ticket or a CI job summary.
    Markdown,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// A self-contained HTML page. [`Options::list_resources`](crate::Options::list_resources)
    /// adds each stack's resources to it.
    Html,
}

/// Formats the report. The result ends with a line break.
pub fn render(report: &Report, format: Format, style: &Style) -> String {
    match format {
        Format::Text => ci_commands::escape_ci_commands(&text::render(report, style)),
        Format::Json => json::to_escaped_json(report),
        Format::Markdown => ci_commands::escape_ci_commands(&markdown::render(report, style)),
        Format::Sarif => json::to_escaped_json(&sarif::to_sarif_log(report)),
        Format::Html => replace_ci_logging_commands(html::render(report, style), "#&#35;${1}["),
    }
}
