//! Decides whether each finding is shown in full or as one line.

use std::collections::{HashMap, HashSet};

use super::blocks::{ContentBlock, FindingCard, LabelledText};
use super::preview::ResourceReplacementGraph;
use super::{Style, explanation, plugins};
use crate::core::text::{count_with_noun, join_with_and, name_with_version};
use crate::core::{Confidence, Severity, remove_duplicates};
use crate::diagnose::code::Code;
use crate::output::report::{Finding, Rehearsal, Report, ReportKind};

/// How many errors with the same code are shown in full by default.
const MAX_DETAILED_ERRORS_PER_CODE: usize = 10;
/// How many warnings with the same code are shown in full by default.
const MAX_DETAILED_WARNINGS_PER_CODE: usize = 3;

/// A finding, and the related findings that are displayed together with it.
struct FindingGroup<'a> {
    finding: &'a Finding,
    /// Findings with the same message and fix, for other projects or stacks.
    duplicates: Vec<&'a Finding>,
    other_causes_of_same_error: Vec<&'a Finding>,
}

/// Returns the findings to show in full, and one-line summaries of the other findings, grouped by
/// severity and code.
pub fn split_into_full_and_one_line_findings<'a>(
    report: &'a Report,
    style: &Style,
) -> (Vec<ContentBlock<'a>>, Vec<ContentBlock<'a>>) {
    let mut cards = Vec::new();
    let mut cards_left_by_kind = HashMap::new();
    let mut shortened: Vec<Vec<&Finding>> = Vec::new();
    let replacements = ResourceReplacementGraph::new(report);
    let mut shown_in_a_tree = HashSet::new();
    for group in group_findings(report, style) {
        let finding = group.finding;
        if shown_in_a_tree.contains(&std::ptr::from_ref(finding)) && !style.verbose {
            continue;
        }
        let kind = (finding.severity, finding.code);
        let cards_left = cards_left_by_kind
            .entry(kind)
            .or_insert_with(|| max_findings_shown_in_full(report, finding, style));
        if style.verbose || *cards_left > 0 || must_show_note_in_full(report, finding) {
            *cards_left = cards_left.saturating_sub(1);
            let mut card = build_finding_card(report, &group, style);
            card.evidence.extend(replacements.replacement_tree_blocks(finding, style));
            cards.push(ContentBlock::Finding(card));
            let dependents = replacements.replacements_caused_by(finding).into_iter();
            shown_in_a_tree.extend(dependents.map(|(_, it)| std::ptr::from_ref(it)));
        } else if !is_note_shown_in_another_section(report, finding) {
            let findings = [finding].into_iter().chain(group.duplicates);
            match shortened.iter_mut().find(|it| (it[0].severity, it[0].code) == kind) {
                Some(similar) => similar.extend(findings),
                None => shortened.push(findings.collect()),
            }
        }
    }
    let note = |similar: &Vec<&Finding>| {
        ContentBlock::LabelledText(summarize_findings_in_one_line(report, similar, style))
    };
    (cards, shortened.iter().map(note).collect())
}

fn group_findings<'a>(report: &'a Report, style: &Style) -> Vec<FindingGroup<'a>> {
    let mut groups = Vec::<FindingGroup>::new();
    let mut positions = HashMap::new();
    for (finding, other_causes_of_same_error) in explanation::group_findings_by_error(report) {
        let fix: Vec<_> =
            finding.fix.iter().map(|step| (&step.text, step.text_to_copy())).collect();
        let content = (finding.severity, &finding.message, &finding.evidence, fix);
        let first = *positions.entry(content).or_insert(groups.len());
        if first < groups.len() && !style.verbose && other_causes_of_same_error.is_empty() {
            groups[first].duplicates.push(finding);
        } else {
            groups.push(FindingGroup {
                finding,
                duplicates: Vec::new(),
                other_causes_of_same_error,
            });
        }
    }
    groups
}

/// The maximum number of findings with this severity and code that are shown in full.
fn max_findings_shown_in_full(report: &Report, finding: &Finding, style: &Style) -> usize {
    match finding.severity {
        Severity::Note => 0,
        _ if style.list_all || may_block_other_fixes(report, finding) => usize::MAX,
        Severity::Warning => MAX_DETAILED_WARNINGS_PER_CODE,
        Severity::Error => MAX_DETAILED_ERRORS_PER_CODE,
    }
}

/// Whether a note-level finding must be shown in full, because it is the command's main result or
/// explains why `--rehearse` stopped.
fn must_show_note_in_full(report: &Report, finding: &Finding) -> bool {
    let stopped = |it: &Rehearsal| {
        it.not_asked > 0
            && finding.plugin.as_ref() == Some(&it.plugin)
            && finding.wanted == it.version
    };
    match report.kind {
        ReportKind::Which => true,
        ReportKind::Explain => std::ptr::eq(finding, &report.findings[0]),
        _ => finding.code == Code::PluginMissing && report.rehearsals.iter().any(stopped),
    }
}

/// Whether other fixes may fail until this finding is fixed. Such a finding is never hidden.
fn may_block_other_fixes(report: &Report, finding: &Finding) -> bool {
    let is_other_problem = |it: &Finding| it.severity > Severity::Note && it.code != finding.code;
    finding.code.blocked_commands().is_some() && report.findings.iter().any(is_other_problem)
}

/// Whether this is a note-level finding that the report already covers elsewhere. The `plugins`
/// command lists missing plugins in its table, and `upgrade` covers major upgrades in its result
/// for each stack.
fn is_note_shown_in_another_section(report: &Report, finding: &Finding) -> bool {
    finding.severity == Severity::Note
        && matches!(
            (report.kind, finding.code),
            (ReportKind::Plugins, Code::PluginMissing) | (ReportKind::Upgrade, Code::MajorUpgrade)
        )
}

/// Summarizes findings that have the same severity and code in one line.
fn summarize_findings_in_one_line(
    report: &Report,
    similar: &[&Finding],
    style: &Style,
) -> LabelledText<'static> {
    let first = similar[0];
    let text = match (first.severity, first.code, similar.len()) {
        (Severity::Note, _, 1) => match &first.stacks[..] {
            [stack] if report.stacks.len() > 1 && !first.message_includes_stack_name => {
                format!("{} (in {stack})", first.message)
            }
            _ => first.message.clone(),
        },
        (Severity::Note, Code::PluginMissing, _) => {
            let name =
                |it: &&Finding| Some(name_with_version(it.plugin.as_ref()?, it.wanted.as_ref()));
            let mut names: Vec<_> = similar.iter().filter_map(name).collect();
            remove_duplicates(&mut names);
            format!("Plugins not installed: {}", join_with_and(style.shorten_list(&names)))
        }
        (Severity::Note, _, all) => format!("{} (and {} more like it)", first.message, all - 1),
        (severity, _, all) => {
            format!(
                "{} with this code. Use -v to see them",
                count_with_noun(all, &format!("more {severity}"))
            )
        }
    };
    let label = if similar.len() > 1 {
        format!("{}[{}]", first.severity, first.code)
    } else {
        severity_and_code_label(first)
    };
    LabelledText::new(label, first.severity.into(), text)
}

/// A label such as `error[plugin-shadowed]`. The confidence is appended unless it is `certain`.
pub fn severity_and_code_label(finding: &Finding) -> String {
    let Finding { severity, code, confidence, .. } = finding;
    match confidence {
        Confidence::Certain => format!("{severity}[{code}]"),
        _ => format!("{severity}[{code}] ({confidence})"),
    }
}

fn build_finding_card<'a>(
    report: &Report,
    group: &FindingGroup<'a>,
    style: &Style,
) -> FindingCard<'a> {
    let finding = group.finding;
    let other_cause = |other: &&'a Finding| {
        let alone = FindingGroup {
            finding: other,
            duplicates: Vec::new(),
            other_causes_of_same_error: Vec::new(),
        };
        let question = other.ask.as_deref().filter(|_| other.ask != finding.ask);
        let mut card = FindingCard {
            confirmation_question: question,
            ..build_finding_card(report, &alone, style)
        };
        if !style.verbose {
            card.evidence.clear();
        }
        card
    };
    FindingCard {
        finding,
        affected_items: list_what_finding_affects(report, group, style),
        evidence: evidence_blocks(report, finding, style),
        confirmation_question: finding.ask.as_deref(),
        more_information_link: Vec::from_iter(build_more_information_link(finding, style)),
        other_possible_causes: group.other_causes_of_same_error.iter().map(other_cause).collect(),
    }
}

fn list_what_finding_affects<'a>(
    report: &Report,
    group: &FindingGroup,
    style: &Style,
) -> Vec<ContentBlock<'a>> {
    let (mut stacks, mut files, mut resources) = (Vec::new(), Vec::new(), Vec::new());
    for finding in [&group.finding].into_iter().chain(&group.duplicates) {
        if (report.stacks.len() > 1 || report.kind == ReportKind::Preview)
            && !finding.message_includes_stack_name
        {
            stacks.extend(finding.stacks.iter().cloned());
        }
        files.extend(finding.location.iter().map(|at| format!("{}:{}", at.path, at.line)));
        files.extend(paths_not_already_shown(finding).cloned());
        resources.extend(finding.resources.iter().cloned());
    }
    let names = |(noun, mut names): (&'static str, Vec<String>)| {
        remove_duplicates(&mut names);
        (!names.is_empty())
            .then(|| ContentBlock::NameList { item_noun: noun, names: style.shorten_list(&names) })
    };
    [("stack", stacks), ("file", files), ("resource", resources)]
        .into_iter()
        .filter_map(names)
        .collect()
}

/// Returns the finding's file paths, except those that are already shown as its location or in its
/// evidence. Returns no paths if the finding lists the places where Pulumi looks for a plugin,
/// because that list shows them.
fn paths_not_already_shown(finding: &Finding) -> impl Iterator<Item = &String> {
    finding.paths.iter().filter(|path| {
        finding.plugin_search.is_empty()
            && finding.location.as_ref().is_none_or(|location| location.path != **path)
            && !finding.mentioned_paths.contains(path)
    })
}

fn evidence_blocks<'a>(
    report: &Report,
    finding: &'a Finding,
    style: &Style,
) -> Vec<ContentBlock<'a>> {
    let mut blocks = Vec::new();
    if !finding.file_excerpt.is_empty() {
        let lines = finding.file_excerpt.iter().map(|(line, text)| format!("{line:>4} | {text}"));
        blocks.push(ContentBlock::FileExcerpt(lines.collect()));
    }
    if let Some(message) = &finding.predicted_pulumi_message
        && style.verbose
    {
        let prefix = if finding.is_predicted_message_a_warning { "warning: " } else { "" };
        blocks.push(ContentBlock::Paragraph("Pulumi will print:".into()));
        blocks.push(ContentBlock::Quote(format!("{prefix}{message}")));
    }
    if !finding.plugin_search.is_empty() && !report.kind.lists_all_plugin_search_locations() {
        blocks.push(ContentBlock::Paragraph("Pulumi uses the first copy that it finds:".into()));
        blocks.push(plugins::list_plugin_search_locations(&finding.plugin_search, style.verbose));
    }
    for (text, is_quote) in finding.evidence.iter().cloned().zip(&finding.evidence_is_log_quote) {
        blocks.push(if *is_quote {
            ContentBlock::Quote(text)
        } else {
            ContentBlock::Paragraph(text)
        });
    }
    blocks.extend(finding.affects.clone().map(ContentBlock::Paragraph));
    blocks
}

/// The finding's reference link. Links to source code are shown only with `-v`, because few users
/// need them.
pub fn build_more_information_link<'a>(
    finding: &'a Finding,
    style: &Style,
) -> Option<ContentBlock<'a>> {
    let url = finding.reference.as_deref()?;
    let is_source_code = url.contains("/blob/") && !url.contains(".md");
    match is_source_code {
        true => style.verbose.then_some(ContentBlock::Link { label: "Source", url }),
        false => Some(ContentBlock::Link { label: "More information", url }),
    }
}
