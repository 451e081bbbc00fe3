//! The words of a `diff` that the formats for people share.

use super::Style;
use crate::core::ChangeKind;
use crate::core::text::count;
use crate::output::report::{Change, Report};

const FEW_LEADS: usize = 3;
const FEW_ROWS: usize = 40;

/// The differences that explain a failure, and how many there are in all.
pub fn lead(report: &Report, style: &Style) -> Vec<String> {
    let [old, new] = &report.sides;
    let explaining = report.changes.iter().filter(|it| it.explains).take(FEW_LEADS);
    let sentence = |Change { kind, stack, subject, before, after, .. }: &Change| {
        let what = match kind {
            ChangeKind::Resolution => format!("{subject} resolves to"),
            ChangeKind::Sdk => format!("The SDK for {subject} is"),
            ChangeKind::Provider => {
                format!("{} pins {subject}", stack.as_deref().unwrap_or_default())
            }
            ChangeKind::Platform => "The platform is".into(),
            ChangeKind::WrittenBy => "The state was written by Pulumi".into(),
            _ => "Pulumi is".into(),
        };
        let absent = if *kind == ChangeKind::Provider { "not at all" } else { "nothing" };
        let [before, after] = [before, after].map(|it| it.as_deref().unwrap_or(absent));
        format!("{what} {after} in {new}, against {before} in {old}.")
    };
    let total = match report.changes.len() {
        0 if report.errors.is_empty() => format!("No change from {old} to {new}."),
        0 => "No change in what could be read.".into(),
        all if all > FEW_ROWS && !style.list_all => {
            format!("{all} changes from {old} to {new}. --list-stacks shows more than {FEW_ROWS}.")
        }
        all => format!("{} from {old} to {new}.", count(all, "change")),
    };
    let old = (report.old_problems > 0).then(|| {
        format!(
            "Both also have {}, which a scan shows.",
            count(report.old_problems, "older problem")
        )
    });
    explaining.map(sentence).chain([total]).chain(old).collect()
}

/// The first row is the header.
pub fn rows(report: &Report, style: &Style) -> Vec<Vec<String>> {
    let row = |change: &Change| {
        let shown = |value: &Option<String>| value.clone().unwrap_or("-".into());
        let (before, after) = (shown(&change.before), shown(&change.after));
        vec![label(change.kind).into(), shown(&change.stack), before, after, subject(change).into()]
    };
    let header = ["CHANGE", "STACK", "BEFORE", "AFTER", "OF"].map(String::from).to_vec();
    let limit = if style.list_all { usize::MAX } else { FEW_ROWS };
    [header].into_iter().chain(report.changes.iter().take(limit).map(row)).collect()
}

/// The stack is named beside it, so its part of a URN is left out.
pub fn subject(change: &Change) -> &str {
    match change.kind {
        ChangeKind::Resource => change.subject.splitn(3, "::").last().unwrap_or_default(),
        _ => &change.subject,
    }
}

pub fn label(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Resolution => "will run",
        ChangeKind::Cli => "CLI",
        ChangeKind::Platform => "platform",
        ChangeKind::Sdk => "SDK",
        ChangeKind::Provider => "provider",
        ChangeKind::Finding => "finding",
        ChangeKind::WrittenBy => "written by",
        ChangeKind::Stack => "stack",
        ChangeKind::Resource => "resource",
    }
}
