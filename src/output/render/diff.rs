//! Renders the report sections that are specific to the `diff` command.

use super::Style;
use super::blocks::{ContentBlock, Emphasis};
use crate::core::ChangeKind;
use crate::core::text::count_with_noun;
use crate::output::report::{Change, Report};

/// The summary of a `diff` has one sentence for each change that explains an error or a warning.
/// This is the maximum number of those sentences.
const MAX_FAILURE_CAUSES_SHOWN: usize = 3;
/// The maximum number of rows in the table of changes, by default.
const MAX_CHANGES_SHOWN: usize = 40;

/// Returns a sentence for each change that explains a failure, followed by a sentence with the
/// total number of changes.
pub fn diff_summary_sentences(report: &Report, style: &Style) -> Vec<String> {
    let [old, new] = &report.input_names;
    let sentence = |Change { kind, stack, subject, before, after, .. }: &Change| {
        let what = match kind {
            ChangeKind::Resolution => format!("For {subject}, Pulumi runs"),
            ChangeKind::Sdk => format!("The SDK for {subject} is"),
            ChangeKind::Provider => {
                format!("The {subject} provider of {} is", stack.as_deref().unwrap_or_default())
            }
            ChangeKind::Platform => "The platform is".into(),
            ChangeKind::WrittenBy => "The state was written by Pulumi".into(),
            _ => "The Pulumi version is".into(),
        };
        let absent = if *kind == ChangeKind::Resolution { "nothing" } else { "absent" };
        let [before, after] = [before, after].map(|it| it.as_deref().unwrap_or(absent));
        format!("{what} {after} in {new}, but {before} in {old}.")
    };
    let causes = report
        .changes
        .iter()
        .filter(|change| change.explains_failure)
        .take(MAX_FAILURE_CAUSES_SHOWN);
    let mut sentences: Vec<_> = causes.map(sentence).collect();
    sentences.push(match report.changes.len() {
        0 if report.errors.is_empty() => format!("No changes from {old} to {new}."),
        0 => "No changes in the parts of the inputs that could be read.".into(),
        all if all > MAX_CHANGES_SHOWN && !style.shows_whole_lists() => {
            format!(
                "{all} changes from {old} to {new}. The first {MAX_CHANGES_SHOWN} are shown; `-v` lists all."
            )
        }
        all => format!("{} from {old} to {new}.", count_with_noun(all, "change")),
    });
    if report.shared_problem_count > 0 {
        let problems = count_with_noun(report.shared_problem_count, "problem");
        sentences
            .push(format!("The two inputs have {problems} in common. Scan {new} for the details."));
    }
    sentences
}

pub fn render_table_of_changes(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    if report.changes.is_empty() {
        return Vec::new();
    }
    let row = |change: &Change| {
        let cell = |value: &Option<String>| value.clone().unwrap_or("-".into());
        let (before, after) = (cell(&change.before), cell(&change.after));
        let (kind, name) = (change_kind_label(change.kind), changed_item_name(change));
        let emphasis = if change.explains_failure { Emphasis::Warning } else { Emphasis::Plain };
        (vec![kind.into(), cell(&change.stack), before, after, name.into()], emphasis)
    };
    let rows = report.changes.iter().take(style.list_limit(MAX_CHANGES_SHOWN)).map(row);
    vec![ContentBlock::table(&["KIND", "STACK", "BEFORE", "AFTER", "NAME"], rows)]
}

/// The name of what changed. For a URN, the stack and project are omitted because the report
/// already shows them.
pub fn changed_item_name(change: &Change) -> &str {
    match change.kind {
        ChangeKind::Resource => change.subject.splitn(3, "::").last().unwrap_or_default(),
        _ => &change.subject,
    }
}

pub fn change_kind_label(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Resolution => "plugin used",
        ChangeKind::Cli => "CLI",
        ChangeKind::Platform => "platform",
        ChangeKind::Sdk => "SDK",
        ChangeKind::Provider => "provider",
        ChangeKind::Finding => "finding",
        ChangeKind::WrittenBy => "written by",
        ChangeKind::Stack => "stack",
        ChangeKind::Resource => "resource",
        ChangeKind::Output => "output",
    }
}
