//! The table of stack references.

use super::Style;
use super::blocks::{ContentBlock, Emphasis};
use crate::core::ReferenceStatus;
use crate::output::report::{Reference, Report, ReportKind};

/// Builds the table of stack references. The table is shown only with `-v`, because each broken
/// reference is also reported as a finding.
pub fn build_stack_references_table(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    if !style.verbose || !should_show_stack_references(report) {
        return Vec::new();
    }
    let row = |it: &Reference| {
        let cells = vec![it.from.clone(), it.to.clone(), describe_stack_reference_status(it)];
        (cells, emphasis_for_reference_status(it.status))
    };
    vec![ContentBlock::table(&["STACK", "READS", "STATUS"], report.references.iter().map(row))]
}

pub fn should_show_stack_references(report: &Report) -> bool {
    !report.references.is_empty()
        && matches!(
            report.kind,
            ReportKind::Scan | ReportKind::Upgrade | ReportKind::Diff | ReportKind::Preview
        )
}

pub fn describe_stack_reference_status(Reference { status, outputs, .. }: &Reference) -> String {
    match status {
        ReferenceStatus::Ok => "ok".into(),
        ReferenceStatus::NotRead => "not checked".into(),
        ReferenceStatus::Stale => format!("changed: {}", outputs.join(", ")),
        ReferenceStatus::OutputsRemoved => format!("removed: {}", outputs.join(", ")),
        ReferenceStatus::Missing => "the stack does not exist".into(),
    }
}

pub fn emphasis_for_reference_status(status: ReferenceStatus) -> Emphasis {
    match status {
        ReferenceStatus::Ok | ReferenceStatus::NotRead => Emphasis::Plain,
        ReferenceStatus::Stale => Emphasis::Note,
        ReferenceStatus::OutputsRemoved => Emphasis::Warning,
        ReferenceStatus::Missing => Emphasis::Error,
    }
}
