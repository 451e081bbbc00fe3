//! The page header: a headline with the outcome, and a summary of the inputs.

use maud::{Markup, html};

use super::parts::{format_count_with_noun, render_text_with_code_spans};
use crate::core::{MachineInfoOrigin, Severity, Source, Verdict};
use crate::output::render::blocks::Emphasis;
use crate::output::render::{Style, diff, explanation, preview, summary, verdicts};
use crate::output::report::{RepairResult, Report, ReportKind};

pub fn page_title(report: &Report) -> String {
    headline_and_emphasis(report).1
}

fn headline_and_emphasis(report: &Report) -> (Emphasis, String) {
    let worst = report.findings.iter().map(|finding| finding.severity).max();
    let problem = worst.filter(|worst| *worst > Severity::Note).map(Emphasis::from);
    let is_complete = report.errors.is_empty();
    let worst_verdict = report.stacks.iter().filter_map(|stack| stack.verdict).max();
    if let Some(verdict) = worst_verdict.filter(|it| is_complete || *it != Verdict::Safe) {
        let stacks: Vec<_> =
            report.stacks.iter().filter(|it| it.verdict == Some(verdict)).collect();
        let scope = match (stacks.len(), report.stacks.len()) {
            (_, 1) => String::new(),
            (some, all) if some < all => {
                format!(", for {some} of {}", format_count_with_noun(all, "stack"))
            }
            (_, all) => format!(", for all {}", format_count_with_noun(all, "stack")),
        };
        // The title says "safe" only if `--rehearse` tested every stack.
        let words =
            verdicts::verdict_text(verdict, report.stacks.iter().all(|stack| stack.rehearsed));
        let level =
            verdicts::emphasis_for_upgrade_verdict(verdict).max(problem.unwrap_or_default());
        return (level, format!("{}: {words}{scope}", verdicts::describe_version_changes(&stacks)));
    }
    match (report.repair_result, problem) {
        (Some(RepairResult::StillInvalid), _) => {
            (Emphasis::Error, "Pulumi would still reject this state".into())
        }
        (Some(_), _) if !report.edits.is_empty() => {
            let level =
                problem.unwrap_or(if is_complete { Emphasis::Note } else { Emphasis::Warning });
            (level, format!("Repair with {}", format_count_with_noun(report.edits.len(), "edit")))
        }
        (_, Some(level)) => (level, problem_count_headline(report)),
        _ if !is_complete => (Emphasis::Warning, "Incomplete".into()),
        _ => headline_when_no_problems_found(report),
    }
}

/// The page headline when no problems were found. The headline is green only if something was
/// actually checked.
fn headline_when_no_problems_found(report: &Report) -> (Emphasis, String) {
    let is_looked_up = report.plugins.iter().any(|it| it.resolution.source != Source::Unknown);
    let (level, words) = match report.kind {
        ReportKind::Diff if report.shared_problem_count > 0 => (Emphasis::Plain, "No new problems"),
        ReportKind::Diff => (Emphasis::Good, "No new problems"),
        ReportKind::Which if !is_looked_up => {
            (Emphasis::Plain, "It is not known which copy of the plugin Pulumi will run")
        }
        _ if is_looked_up || matches!(report.kind, ReportKind::Kustomize | ReportKind::Preview) => {
            (Emphasis::Good, "No problems found")
        }
        _ if report.stacks.is_empty() => {
            (Emphasis::Plain, "No problems found, but very little was checked")
        }
        _ => (Emphasis::Good, "No problems found in the state"),
    };
    (level, words.into())
}

fn problem_count_headline(report: &Report) -> String {
    summary::describe_problem_counts(report, format_count_with_noun)
        + if report.is_complete() { "" } else { "; incomplete" }
}

/// Renders the page header, followed by `errors`, the list of inputs that could not be read.
pub fn render(report: &Report, rehearsal_summary: &Markup, errors: &Markup) -> Markup {
    let (level, title) = headline_and_emphasis(report);
    html! {
        header.verdict data-level=(level) {
            h1 tabindex="-1" { (title) }
            @for sentence in input_summary_sentences(report) { p { (render_text_with_code_spans(&sentence)) } }
            (rehearsal_summary)
            @if report.ignored > 0 { p { (format_count_with_noun(report.ignored, "finding")) " ignored." } }
        }
        @if !report.errors.is_empty() {
            section.card.failures data-level=(Emphasis::Warning) aria-label="Why the check is incomplete" { (errors) }
        }
    }
}

fn input_summary_sentences(report: &Report) -> Vec<String> {
    if report.kind == ReportKind::Diff {
        return diff::diff_summary_sentences(report, &Style { verbose: true, ..Style::default() });
    }
    if report.kind == ReportKind::Preview {
        return Vec::from_iter(preview::describe_preview_counts(report));
    }
    let read = match &report.stacks[..] {
        [] => None,
        [only] => Some(format!(
            "{}: {}.",
            only.name,
            summary::describe_stack_size(only, format_count_with_noun)
        )),
        all => {
            let resources =
                format_count_with_noun(all.iter().map(|stack| stack.resources).sum(), "resource");
            Some(format!("{}, {resources}.", format_count_with_noun(all.len(), "stack")))
        }
    };
    let left_out = report.excluded_stack_count.map(|it| {
        format!(
            "`--only` selects {} of {}.",
            report.stacks.len(),
            format_count_with_noun(report.stacks.len() + it, "stack")
        )
    });
    (read.into_iter().chain(left_out))
        .chain(explanation::describe_log_contents(report))
        .chain(unchecked_plugins_notice(report))
        .collect()
}

/// Returns a notice if plugins were not checked because of `--machine none`. The person who opens
/// the page may not know which flags were used.
fn unchecked_plugins_notice(report: &Report) -> Option<String> {
    let has_no_machine =
        report.judged_by.as_ref().is_some_and(|by| by.origin == MachineInfoOrigin::None);
    let text = "Installed plugins were not checked. To check them, run `stackscan snapshot` on the \
                machine that runs Pulumi, and scan the file that it writes.";
    (has_no_machine && report.kind == ReportKind::Scan && !report.plugins.is_empty())
        .then(|| text.into())
}
