//! The parts of a report that only `repair` has.

use std::collections::{HashMap, HashSet};

use super::Style;
use super::blocks::{ContentBlock, Emphasis, LabelledText};
use crate::core::text::count_with_noun;
use crate::core::{Severity, time};
use crate::output::report::{ReasonNotToImportState, RepairResult, Report};

/// How many repair edits of each kind the report shows by default.
const MAX_EDITS_SHOWN_PER_KIND: usize = 10;

/// Lists the edits that `repair` made to the state. An edit can come with warnings, such as an
/// assumption that it makes. If several edits have the same warning, only the first of them shows
/// it.
pub fn list_repair_edits<'a>(report: &'a Report, style: &Style) -> Vec<ContentBlock<'a>> {
    let mut count_by_kind = HashMap::new();
    let mut cautions_shown = HashSet::new();
    let mut blocks = Vec::new();
    for edit in &report.edits {
        let number = count_by_kind.entry(edit.kind).and_modify(|count| *count += 1).or_insert(1);
        let cautions: Vec<_> =
            edit.cautions.iter().filter(|it| cautions_shown.insert(*it)).collect();
        if *number > MAX_EDITS_SHOWN_PER_KIND && cautions.is_empty() && !style.shows_whole_lists() {
            continue;
        }
        let mut body = Vec::new();
        if !edit.resources.is_empty() {
            body.push(ContentBlock::NameList {
                item_noun: "resource",
                names: style.shorten_list(&edit.resources),
            });
        }
        body.extend(cautions.into_iter().map(|it| {
            ContentBlock::LabelledText(LabelledText::new("Caution", Emphasis::Warning, it))
        }));
        let label = format!("Edit {}", blocks.len() + 1);
        let entry = LabelledText::new(label, Emphasis::Bold, &edit.text).with_body(body);
        blocks.push(ContentBlock::LabelledTextWithBlankLines(entry));
    }
    let hidden = report.edits.len() - blocks.len();
    if hidden > 0 {
        blocks.push(ContentBlock::Paragraph(format!(
            "Use `-v` to see {}.",
            count_with_noun(hidden, "more edit")
        )));
    }
    blocks
}

/// Describes the result of the repair, and lists the steps that import the repaired state.
pub fn describe_repair_and_next_steps(report: &Report) -> Vec<ContentBlock<'static>> {
    let mut blocks = Vec::from_iter(describe_repair_result(report).map(ContentBlock::Paragraph));
    if !report.next_steps.is_empty() {
        blocks.push(ContentBlock::Paragraph("Next steps:".into()));
        blocks.push(ContentBlock::FixSteps(report.next_steps.clone()));
    }
    blocks
}

fn describe_repair_result(report: &Report) -> Option<String> {
    let Some(result) = report.repair_result else { return report.stale_output_message.clone() };
    let edits = count_with_noun(report.edits.len(), "edit");
    let verb = if result == RepairResult::ReturnedToLibraryCaller { "Created" } else { "Wrote" };
    let mut sentences = vec![match (&report.written, report.edits.is_empty()) {
        _ if result == RepairResult::StillInvalid => {
            "No file was written, because Pulumi would still reject this state.".into()
        }
        (Some(file), true) => format!("No edits were needed. {verb} {file}, an unchanged copy."),
        (Some(file), false) => {
            format!(
                "{verb} {file} with {edits}. It contains the stack's secrets, so do not commit it."
            )
        }
        (None, true) => "No edits are needed.".into(),
        (None, false) => format!("The repair would make {edits}. No file was written."),
    }];
    sentences.extend(report.stale_output_message.clone());
    let written_at = report.stacks.first().and_then(|stack| stack.written_at.as_ref());
    sentences.extend(written_at.map(|time| format!("The state was saved at {time}.")));
    sentences.extend(
        report.import_obstacle.as_ref().and_then(|it| describe_import_obstacle(it, result)),
    );
    let errors = report.findings.iter().filter(|it| it.severity == Severity::Error).count();
    if errors > 0 && result != RepairResult::StillInvalid {
        sentences.push(format!(
            "The repair does not fix the {} above.",
            count_with_noun(errors, "error")
        ));
    }
    Some(sentences.join(" "))
}

fn describe_import_obstacle(
    obstacle: &ReasonNotToImportState,
    result: RepairResult,
) -> Option<String> {
    Some(match obstacle {
        ReasonNotToImportState::NoEdits if result == RepairResult::StillInvalid => return None,
        ReasonNotToImportState::NoEdits => "There is no need to import this state.".into(),
        ReasonNotToImportState::RepairedStateHasNoResources => {
            "Do not import it: this state has no resources, so Pulumi would forget everything in \
             the stack."
                .into()
        }
        ReasonNotToImportState::BackendHasNewerState(newer) => format!(
            "Do not import it: the backend has a newer state, saved at {}, and the import would \
             discard the newer changes. To repair the current state, use {} as the input.",
            time::format_rfc3339(newer.written_at).unwrap_or_default(),
            newer.file
        ),
        ReasonNotToImportState::StoredStateIsExport => {
            "SST cannot load its stored state, because that file is an export. Keep a copy of the \
             file, and then replace it with the repaired state."
                .into()
        }
        ReasonNotToImportState::CheckpointLost => {
            "The repaired state cannot be imported while the stack's checkpoint is missing or \
             damaged. To get the commands that restore the checkpoint, pass the backend's \
             directory to stackscan."
                .into()
        }
    })
}
