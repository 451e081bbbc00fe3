//! The summary of the inputs that were read, and the closing line of a report.

use super::blocks::{ContentBlock, Emphasis};
use super::{Style, diff, explanation, preview};
use crate::core::text::{count_with_noun, join_with_and};
use crate::core::{MachineInfoOrigin, Severity};
use crate::output::report::{Report, ReportKind, Stack};

/// If there are more stacks than this, the report shows their number instead of their names.
const MAX_STACKS_LISTED: usize = 3;

/// Describes the stacks or the log that were read. By default, the description is omitted if the
/// findings, or the results that `upgrade` shows for each stack, already give enough context.
pub fn input_summary_blocks(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    let is_wanted = style.shows_whole_lists()
        || report.excluded_stack_count.is_some()
        || match report.kind {
            ReportKind::Diff | ReportKind::History | ReportKind::Plugins | ReportKind::Preview => {
                true
            }
            ReportKind::Scan => report.stacks.len() > 1 || !has_problems(report),
            _ => false,
        };
    if !is_wanted {
        return Vec::new();
    }
    let lines = stack_summary_lines(report, style)
        .into_iter()
        .chain(explanation::describe_log_contents(report));
    lines.map(ContentBlock::Paragraph).collect()
}

fn stack_summary_lines(report: &Report, style: &Style) -> Vec<String> {
    if report.kind == ReportKind::Diff {
        return diff::diff_summary_sentences(report, style);
    }
    if report.kind == ReportKind::Preview {
        return Vec::from_iter(preview::describe_preview_counts(report));
    }
    let stacks = &report.stacks;
    let lists_each = style.shows_whole_lists() || stacks.len() <= MAX_STACKS_LISTED;
    let mut lines = Vec::new();
    if let Some(left_out) = report.excluded_stack_count {
        // With `--only`, the user wants to know which stacks match, so list them all.
        let names = match lists_each {
            true => String::new(),
            false => format!(": {}", join_with_and(stacks.iter().map(|stack| &stack.name))),
        };
        let all = count_with_noun(stacks.len() + left_out, "stack");
        lines.push(format!("`--only` selects {} of {all}{names}.", stacks.len()));
    } else if !lists_each {
        let resources =
            count_with_noun(stacks.iter().map(|stack| stack.resources).sum(), "resource");
        lines.push(format!("Read {} with {resources}.", count_with_noun(stacks.len(), "stack")));
    }
    if lists_each {
        lines.extend(
            stacks
                .iter()
                .map(|it| format!("{}: {}", it.name, describe_stack_size(it, count_with_noun))),
        );
    }
    lines
}

/// Describes the size of a stack, for example "7 resources, 2 providers". `count` formats a number
/// with its noun.
pub fn describe_stack_size(stack: &Stack, count: fn(usize, &str) -> String) -> String {
    let resources = count(stack.resources, "resource");
    let providers = count(stack.providers.len(), "provider");
    let writer = stack.written_by.as_ref().map(|cli| format!(", written by Pulumi {cli}"));
    format!("{resources}, {providers}{}", writer.unwrap_or_default())
}

pub fn has_problems(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.severity > Severity::Note)
}

/// Counts the errors and warnings, for example "1 error and 2 warnings". An error with several
/// possible causes is counted once.
pub fn describe_problem_counts(report: &Report, count: fn(usize, &str) -> String) -> String {
    let groups = explanation::group_findings_by_error(report);
    let counted = |severity: Severity| {
        let number = groups.iter().filter(|(first, _)| first.severity == severity).count();
        (number > 0).then(|| count(number, &severity.to_string()))
    };
    join_with_and([Severity::Error, Severity::Warning].into_iter().filter_map(counted))
}

/// The outcome of the run in a few words, without a full stop.
pub fn describe_overall_outcome(report: &Report) -> (Emphasis, String) {
    let new = if report.kind == ReportKind::Diff { "new " } else { "" };
    let has_errors = report.findings.iter().any(|finding| finding.severity == Severity::Error);
    let counts = describe_problem_counts(report, count_with_noun);
    let (emphasis, mut words) = match (has_problems(report), report.is_complete()) {
        (true, true) => (
            if has_errors { Emphasis::Error } else { Emphasis::Warning },
            format!("Found {counts}"),
        ),
        (true, false) => (Emphasis::Error, format!("Found {counts}, but the check is incomplete")),
        (false, false) if report.kind == ReportKind::Explain => match report.findings.first() {
            Some(note) if note.explains_error => {
                (Emphasis::Warning, "The cause is not confirmed".into())
            }
            _ => (Emphasis::Warning, "No cause was found".into()),
        },
        (false, false) => (Emphasis::Warning, "The check is incomplete".into()),
        (false, true) if report.kind == ReportKind::Repair && !report.edits.is_empty() => {
            (Emphasis::Good, "No problems remain after these edits".into())
        }
        (false, true) => (Emphasis::Good, format!("No {new}problems found")),
    };
    if report.ignored > 0 {
        words += &format!(" ({} ignored)", report.ignored);
    }
    (emphasis, words)
}

/// The end of the report's last line, which says which machine and Pulumi version were checked.
pub fn describe_checked_machine_and_cli(report: &Report) -> String {
    let Some(judged_by) = &report.judged_by else { return ".".into() };
    let assuming = if judged_by.cli_guessed { "assuming " } else { "" };
    let cli = format!("{assuming}Pulumi {}", judged_by.cli_version);
    match (report.kind, &judged_by.origin) {
        (ReportKind::Explain, _) if judged_by.cli_guessed => ".".into(),
        (ReportKind::Scan, MachineInfoOrigin::None) => {
            format!(" ({cli}). Installed plugins were not checked.")
        }
        (ReportKind::Explain, _) | (_, MachineInfoOrigin::None) => format!(" ({cli})."),
        (_, MachineInfoOrigin::Local) => format!(" (this machine, {cli})."),
        (_, file) => match &judged_by.machine_recorded_at {
            Some(time) => format!(" ({file} from {time}, {cli})."),
            None => format!(" ({file}, {cli})."),
        },
    }
}

/// Describes minor limitations of stackscan's analysis, such as the age of its release data. These
/// are shown only with `-v`.
pub fn describe_analysis_limitations(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    let Some(judged_by) = report.judged_by.as_ref().filter(|_| style.verbose) else {
        return Vec::new();
    };
    let mut sentences = Vec::new();
    if judged_by.origin == MachineInfoOrigin::Local && !report.stacks.is_empty() {
        sentences.push(
            "If the stack is deployed from another machine, add `--machine none` to skip the \
             checks of this machine."
                .into(),
        );
    }
    let date = &judged_by.knowledge_as_of;
    sentences.push(format!("stackscan may not know about releases and bugs after {date}."));
    vec![ContentBlock::Paragraph(sentences.join(" "))]
}
