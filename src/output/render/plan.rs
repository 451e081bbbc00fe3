//! The words of a repair's plan that the formats for people share.

use std::collections::HashMap;

use super::Style;
use crate::core::text::count;
use crate::core::{Severity, time};
use crate::output::report::{Edit, Ending, NoImport, Report};

/// How many edits of one kind are shown, unless all are asked for.
const FEW_EDITS: usize = 10;

/// What came of the repair, in a sentence. `None` for any other command.
pub fn outcome(report: &Report) -> Option<String> {
    let edits = count(report.edits.len(), "edit");
    let errors = report.findings.iter().filter(|it| it.severity == Severity::Error).count();
    let verb = if report.ending == Some(Ending::HandedOver) { "Made" } else { "Wrote" };
    let mut sentences = vec![match (report.ending, &report.written, report.edits.is_empty()) {
        (None, ..) => return report.stale_output.clone(),
        (Some(Ending::Withheld), ..) => {
            "No file was written, because Pulumi would still refuse this state.".into()
        }
        (_, Some(file), true) => format!("No edit applies. {verb} {file}, a plain copy."),
        (_, Some(file), false) => {
            format!(
                "{verb} {file}, with {edits}. It holds the stack's secrets, so do not commit it."
            )
        }
        (_, None, true) => "No edit applies.".into(),
        (_, None, false) => format!("This is the plan, of {edits}. No file was written."),
    }];
    sentences.extend(report.stale_output.clone());
    let written_at = report.stacks.first().and_then(|stack| stack.written_at.as_ref());
    sentences.extend(written_at.map(|time| format!("The state is from {time}.")));
    sentences.extend(report.no_import.as_ref().and_then(|it| why_not_to_import(it, report)));
    if errors > 0 && report.ending != Some(Ending::Withheld) {
        sentences.push(format!("The repair does not fix the {} above.", count(errors, "error")));
    }
    Some(sentences.join(" "))
}

fn why_not_to_import(reason: &NoImport, report: &Report) -> Option<String> {
    Some(match reason {
        NoImport::NoEdits if report.ending == Some(Ending::Withheld) => return None,
        NoImport::NoEdits => "An import would improve nothing.".into(),
        NoImport::NoResources => {
            "Do not import it: it has no resources, so Pulumi would forget all that the stack has."
                .into()
        }
        NoImport::Outdated(newer) => format!(
            "Do not import it: the backend has a newer state, from {}, and Pulumi would forget \
             every change since. To repair the current state, give {} as the input.",
            time::format(newer.written_at).unwrap_or_default(),
            newer.file
        ),
        NoImport::CheckpointLost => {
            "It cannot be imported while the stack's checkpoint is missing or damaged. Scan the \
             backend for the commands that restore it."
                .into()
        }
    })
}

/// An edit as it is shown, without the cautions that an earlier one has given.
pub struct ShownEdit<'a> {
    pub edit: &'a Edit,
    pub cautions: Vec<&'a String>,
}

/// The edits to show, and a sentence on the rest.
pub fn edits<'a>(report: &'a Report, style: &Style) -> (Vec<ShownEdit<'a>>, Option<String>) {
    let (mut of_kind, mut said) = (HashMap::new(), std::collections::HashSet::new());
    let mut shown = Vec::new();
    for edit in &report.edits {
        let number = of_kind.entry(edit.kind).and_modify(|count| *count += 1).or_insert(1);
        let cautions: Vec<_> =
            edit.cautions.iter().filter(|caution| said.insert(*caution)).collect();
        if style.list_all || *number <= FEW_EDITS || !cautions.is_empty() {
            shown.push(ShownEdit { edit, cautions });
        }
    }
    let hidden = report.edits.len() - shown.len();
    let rest = (hidden > 0).then(|| {
        format!("And {} of these kinds. --list-stacks shows all.", count(hidden, "more edit"))
    });
    (shown, rest)
}
