//! Decides what a report shows, and in which order. The text, Markdown and HTML renderers only
//! lay it out.

use super::blocks::{ContentBlock, Emphasis, LabelledText, Section, SectionKind};
use super::{
    Style, diff, explanation, findings, history, plugins, preview, references, repair, summary,
    verdicts,
};
use crate::core::NotCheckedTopic;
use crate::core::text::count_with_noun;
use crate::output::report::{Report, ReportKind};

/// How many items the report's "Not checked" section lists by default.
const MAX_NOT_CHECKED_ITEMS: usize = 4;

/// Returns the non-empty sections in display order. The command's main result comes first, then the
/// problems, and then background information.
pub fn report_sections<'a>(report: &'a Report, style: &Style) -> Vec<Section<'a>> {
    use SectionKind::*;
    let (findings, notes) = findings::split_into_full_and_one_line_findings(report, style);
    let lost_on_import = if report.next_steps.is_empty() { &[][..] } else { &report.import_drops };
    let mut sections = [
        (UpgradeVerdicts, verdicts::upgrade_verdict_blocks(report, style)),
        (RehearsalSummary, verdicts::summarize_rehearsal_results(report)),
        (RepairEdits, repair::list_repair_edits(report, style)),
        (UpdateHistory, history::blocks_for_update_history(report, style)),
        (Findings, findings),
        (UnexplainedError, explanation::build_unexplained_error_blocks(report)),
        (UnreadableInputs, input_error_blocks(report)),
        (InputSummary, summary::input_summary_blocks(report, style)),
        (DestroyedResources, preview::build_destroyed_resources_table(report, style)),
        (ChangesBetweenInputs, diff::render_table_of_changes(report, style)),
        (Plugins, plugins::plugin_overview_blocks(report, style)),
        (StacksByPlugin, plugins::list_stacks_using_each_plugin(report, style)),
        (PluginCache, plugins::build_plugin_cache_blocks(report)),
        (StackReferences, references::build_stack_references_table(report, style)),
        (OneLineFindings, notes),
        (NotChecked, bullet_list_blocks(not_checked_items(report, style))),
        (UnusedIgnoreRules, bullet_list_blocks(report.stale_ignores.clone())),
        (DataLostOnImport, bullet_list_blocks(lost_on_import.to_vec())),
        (NextSteps, repair::describe_repair_and_next_steps(report)),
        (Caveats, summary::describe_analysis_limitations(report, style)),
    ];
    sections.sort_by_key(|(kind, _)| match report.kind {
        ReportKind::Which => *kind != Plugins,
        ReportKind::Diff | ReportKind::History => *kind != InputSummary,
        _ => false,
    });
    let filled = sections.into_iter().filter(|(_, blocks)| !blocks.is_empty());
    filled.map(|(kind, blocks)| Section { kind, blocks }).collect()
}

/// The heading of a section in text and Markdown, or `None` if the section has no heading.
pub fn section_heading(kind: SectionKind) -> Option<&'static str> {
    match kind {
        SectionKind::NotChecked => Some("Not checked"),
        SectionKind::UnusedIgnoreRules => {
            Some("`[[ignore]]` entries in stackscan.toml that match no finding")
        }
        SectionKind::DataLostOnImport => Some("Importing the repaired state will remove"),
        _ => None,
    }
}

fn bullet_list_blocks(items: Vec<String>) -> Vec<ContentBlock<'static>> {
    if items.is_empty() { Vec::new() } else { vec![ContentBlock::Bullets(items)] }
}

fn input_error_blocks(report: &Report) -> Vec<ContentBlock<'static>> {
    // If `explain` could not find the cause of the error in a log, the last entry of
    // `report.errors` says so. Skip that entry, because the "unexplained error" section already
    // tells the user.
    let shown = report.errors.len() - usize::from(explanation::is_log_error_unexplained(report));
    let errors = report.errors[..shown].iter();
    errors
        .map(|error| {
            LabelledText::new(
                "error",
                Emphasis::Error,
                format!("{}: {}", error.source, error.message),
            )
        })
        .map(ContentBlock::LabelledTextWithBlankLines)
        .collect()
}

/// Returns the items of the "Not checked" list. Without `-v`, only the items that could change the
/// command's result are returned.
fn not_checked_items(report: &Report, style: &Style) -> Vec<String> {
    if style.verbose {
        return report.not_checked.clone();
    }
    let matters = |topic: NotCheckedTopic| match topic {
        NotCheckedTopic::RoutineLimitation | NotCheckedTopic::NoProject => false,
        NotCheckedTopic::InstalledPluginsOrCli => {
            !matches!(report.kind, ReportKind::Explain | ReportKind::Repair)
        }
        NotCheckedTopic::Inputs
        | NotCheckedTopic::Project
        | NotCheckedTopic::Stacks
        | NotCheckedTopic::Upgrade
        | NotCheckedTopic::Log => true,
    };
    let mut items: Vec<_> =
        report.not_checked_messages_with_topics().filter(|(topic, _)| matters(*topic)).collect();
    items.sort_by_key(|(topic, _)| *topic == NotCheckedTopic::Project);
    let mut texts: Vec<_> = items.into_iter().map(|(_, text)| text.to_owned()).collect();
    if texts.len() > MAX_NOT_CHECKED_ITEMS + 1 && !style.list_all {
        let hidden = texts.split_off(MAX_NOT_CHECKED_ITEMS).len();
        texts.push(format!("{}. Use `-v` to list all.", count_with_noun(hidden, "more item")));
    }
    texts
}
