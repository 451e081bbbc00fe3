//! The parts of a report that only `explain` has.

use super::blocks::ContentBlock;
use crate::core::text::{join_with_and, name_with_version};
use crate::core::{Confidence, ErrorOrigin};
use crate::output::report::{Finding, Report, ReportKind, Understood};

/// Pairs each finding with the other findings that could explain the same error.
pub fn group_findings_by_error(report: &Report) -> Vec<(&Finding, Vec<&Finding>)> {
    let mut groups: Vec<(&Finding, Vec<&Finding>)> = Vec::new();
    for finding in &report.findings {
        let is_guess =
            report.kind == ReportKind::Explain && finding.confidence != Confidence::Certain;
        let same_error = is_guess
            .then(|| groups.iter_mut().find(|(first, _)| are_causes_of_same_error(first, finding)));
        match same_error.flatten() {
            Some((_, others)) => others.push(finding),
            None => groups.push((finding, Vec::new())),
        }
    }
    groups
}

/// Whether two findings are possible causes of the same error. Findings about different plugins
/// count as causes of the same error only if they quote the same log line.
fn are_causes_of_same_error(first: &Finding, later: &Finding) -> bool {
    let both_quote = first.first_quoted_log_line_position.is_some()
        && later.first_quoted_log_line_position.is_some();
    let plugins_differ =
        first.plugin.is_some() && later.plugin.is_some() && first.plugin != later.plugin;
    both_quote
        && first.severity >= later.severity
        && (first.first_quoted_log_line_position == later.first_quoted_log_line_position
            || !plugins_differ && first.code != later.code)
}

/// The command, versions and resource that were found in the log, as one sentence.
pub fn describe_log_contents(report: &Report) -> Option<String> {
    let understood = report.understood.as_ref()?;
    let plugins =
        understood.plugins.iter().map(|it| name_with_version(&it.name, it.version.as_ref()));
    let parts = [
        understood.command.as_ref().map(|it| format!("command `pulumi {it}`")),
        understood.cli_version.as_ref().map(|it| format!("Pulumi {it}")),
        understood.platform.as_ref().map(|it| format!("platform {it}")),
        understood.runtime.as_ref().map(|it| format!("runtime {it}")),
        (!understood.plugins.is_empty()).then(|| join_with_and(plugins)),
        understood.resource.as_ref().map(|it| format!("failing resource `{it}`")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("Found in the log: {}.", parts.join("; ")))
}

/// Returns true if no finding explains the error in the log.
pub fn is_log_error_unexplained(report: &Report) -> bool {
    report.understood.as_ref().is_some_and(|understood| understood.is_unexplained)
}

/// If no cause was found, shows the log's error, where it comes from, and what to do next.
pub fn build_unexplained_error_blocks(report: &Report) -> Vec<ContentBlock<'_>> {
    let Some(understood) = report.understood.as_ref().filter(|_| is_log_error_unexplained(report))
    else {
        return Vec::new();
    };
    let mut blocks = Vec::new();
    // Do not repeat the error if a note-level finding has already quoted it and suggested a fix.
    if report.findings.first().is_some_and(|note| note.explains_error) {
        blocks.push(ContentBlock::Paragraph("If that does not help, please send:".into()));
    } else if understood.error.is_none() {
        let request = "No error message was found in the text. If something failed, please send:";
        blocks.push(ContentBlock::Paragraph(request.into()));
    } else {
        let chain: Vec<_> =
            understood.wrapped_in.iter().chain(&understood.error).cloned().collect();
        blocks.extend([
            ContentBlock::Paragraph(format!(
                "The run failed with this error, on line {}:",
                understood.error_line
            )),
            ContentBlock::Quote(chain.join(": ")),
            ContentBlock::Paragraph(format!(
                "{}The log alone does not show the cause. To help find it, please send:",
                describe_error_origin(understood)
            )),
        ]);
    }
    blocks.push(ContentBlock::Bullets(understood.information_to_request.clone()));
    let label = "Search for reports of the same error";
    blocks.extend(understood.search.iter().map(|url| ContentBlock::Link { label, url }));
    blocks
}

fn describe_error_origin(understood: &Understood) -> String {
    let source = match (understood.origin, &understood.provider) {
        (None, _) => return String::new(),
        (Some(ErrorOrigin::Provider), Some(name)) => format!("the {name} provider"),
        (Some(ErrorOrigin::Provider), None) => "a provider".into(),
        (Some(ErrorOrigin::Pulumi), _) => "Pulumi itself".into(),
        (Some(ErrorOrigin::Cloud), _) => "the cloud's API".into(),
        (Some(ErrorOrigin::Program), _) => "the program".into(),
        (Some(ErrorOrigin::PackageManager), _) => "the package manager".into(),
    };
    let resource =
        understood.resource.as_ref().map(|it| format!(", for a resource of type `{it}`"));
    format!("The error comes from {source}{}. ", resource.unwrap_or_default())
}
