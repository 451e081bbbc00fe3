//! The errors and warnings that are highlighted in the HTML diagrams of a `diff` report.

use super::from_finding;
use crate::core::Severity;
use crate::diagnose::analysis::Analysis;
use crate::diagnose::code::Code;

/// The stacks and resources that an error or a warning affects, for marking them in the HTML
/// report.
#[derive(Debug, Clone, PartialEq)]
pub struct ErrorOrWarningSummary {
    pub code: Code,
    pub severity: Severity,
    pub stack_names: Vec<String>,
    pub resource_urns: Vec<String>,
}

impl ErrorOrWarningSummary {
    pub fn summarize_errors_and_warnings(analysis: &Analysis) -> Vec<Self> {
        let problems = analysis.findings.iter().filter(|finding| finding.severity > Severity::Note);
        problems
            .map(|finding| Self {
                code: finding.code,
                severity: finding.severity,
                stack_names: from_finding::names_of_stacks(
                    finding.stacks.iter().copied(),
                    &analysis.stack_names,
                ),
                resource_urns: finding.resources.clone(),
            })
            .collect()
    }
}
