//! The report sections that only `stackscan upgrade` shows, such as each stack's verdict.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::blocks::{ContentBlock, Emphasis, LabelledText};
use super::{Style, findings};
use crate::core::text::{count_with_noun, name_with_version};
use crate::core::{Severity, Verdict, Version};
use crate::diagnose::code::Code;
use crate::output::report::{Fix, Rehearsal, Report, Stack};

/// Groups stacks that have the same verdict, reasons and steps into one block, worst verdict first.
pub fn upgrade_verdict_blocks<'a>(report: &'a Report, style: &Style) -> Vec<ContentBlock<'a>> {
    let problems = report.findings.iter().filter(|finding| finding.severity > Severity::Note);
    let with_problems: HashSet<_> = problems.flat_map(|finding| &finding.stacks).collect();
    let mut groups = BTreeMap::<_, Vec<&Stack>>::new();
    for stack in &report.stacks {
        let Some(verdict) = stack.verdict else { continue };
        // Omit the upgrade steps if the report shows findings for this stack, because the steps
        // only repeat those findings' fixes.
        let steps_repeat_findings =
            verdict == Verdict::Blocked || with_problems.contains(&stack.name);
        let steps = if steps_repeat_findings && !style.verbose { &[][..] } else { &stack.steps };
        let key = (
            Reverse(verdict),
            verdict_text(verdict, stack.rehearsed),
            &stack.unchecked_because,
            steps,
        );
        groups.entry(key).or_default().push(stack);
    }
    let mut blocks = Vec::new();
    for ((Reverse(verdict), words, reasons, steps), stacks) in groups {
        let names: Vec<_> = stacks.iter().map(|stack| stack.name.clone()).collect();
        let mut body =
            vec![ContentBlock::NameList { item_noun: "stack", names: style.shorten_list(&names) }];
        body.extend(reasons.iter().cloned().map(ContentBlock::Paragraph));
        if verdict == Verdict::Safe && steps.is_empty() && !style.verbose {
            let limit = "Changes to the program were not checked, so preview before you update.";
            body.push(ContentBlock::Paragraph(limit.into()));
        }
        if !steps.is_empty() {
            body.push(ContentBlock::Paragraph("To upgrade:".into()));
            body.push(ContentBlock::FixSteps(steps.iter().map(Fix::from_text).collect()));
            if !style.verbose {
                body.extend(migration_guide_links(report, &stacks[0].name, style));
            }
        }
        let entry = LabelledText::new(
            describe_version_changes(&stacks),
            emphasis_for_upgrade_verdict(verdict),
            words,
        );
        blocks.push(ContentBlock::UpgradeVerdict(entry.with_body(body)));
    }
    if report.fails_due_to_unchecked_stacks() {
        let hint = "Unchecked stacks cause exit status 3, unless you add `--fail-unchecked=false`.";
        blocks.push(ContentBlock::Paragraph(hint.into()));
    }
    blocks
}

fn migration_guide_links<'a>(
    report: &'a Report,
    stack: &String,
    style: &Style,
) -> Vec<ContentBlock<'a>> {
    let majors = report.findings.iter().filter(|finding| finding.code == Code::MajorUpgrade);
    let of_stack = majors.filter(|finding| finding.stacks.contains(stack));
    of_stack.filter_map(|finding| findings::build_more_information_link(finding, style)).collect()
}

/// Describes the planned upgrades, for example `aws 6.66.0 → 7.48.0`. The current version is shown
/// as a range if the stacks use several versions.
pub fn describe_version_changes(stacks: &[&Stack]) -> String {
    let mut by_target = BTreeMap::<_, BTreeSet<&Version>>::new();
    for change in stacks.iter().flat_map(|stack| &stack.version_changes) {
        by_target
            .entry((&change.package_name, &change.target_version))
            .or_default()
            .extend(&change.current_versions);
    }
    let describe = |((name, to), from): (&(&String, &Version), &BTreeSet<&Version>)| match from
        .first()
        .zip(from.last())
    {
        None => format!("{name} → {to}"),
        Some((oldest, newest)) if oldest != newest => format!("{name} {oldest}–{newest} → {to}"),
        Some((only, _)) if only == to => format!("{name} {to} (no change)"),
        Some((only, _)) => format!("{name} {only} → {to}"),
    };
    let changes: Vec<_> = by_target.iter().map(describe).collect();
    if changes.is_empty() { "Upgrade".into() } else { changes.join(", ") }
}

pub fn verdict_text(verdict: Verdict, is_rehearsed: bool) -> &'static str {
    match verdict {
        Verdict::Safe if is_rehearsed => "safe, as rehearsed",
        Verdict::Safe => "no known problem",
        Verdict::Unchecked => "unchecked",
        Verdict::NeedsEdits => "needs edits",
        Verdict::Blocked => "blocked",
    }
}

pub fn emphasis_for_upgrade_verdict(verdict: Verdict) -> Emphasis {
    match verdict {
        Verdict::Blocked => Emphasis::Error,
        Verdict::NeedsEdits | Verdict::Unchecked => Emphasis::Warning,
        Verdict::Safe => Emphasis::Good,
    }
}

pub fn summarize_rehearsal_results(report: &Report) -> Vec<ContentBlock<'static>> {
    let line = |rehearsal: &Rehearsal| {
        let plugin = name_with_version(&rehearsal.plugin, rehearsal.version.as_ref());
        let tested = count_with_noun(rehearsal.asked, "resource");
        let mut line =
            format!("Rehearsed {tested} with {plugin}: {} unchanged", rehearsal.unchanged);
        let affected = rehearsal.asked.saturating_sub(rehearsal.unchanged + rehearsal.inconclusive);
        if affected > 0 {
            line += &format!(", {affected} affected");
        }
        if rehearsal.inconclusive > 0 {
            line += &format!(", {} inconclusive", rehearsal.inconclusive);
        }
        if rehearsal.not_asked > 0 {
            line += &format!(
                ". {} could not be rehearsed",
                count_with_noun(rehearsal.not_asked, "other resource")
            );
        }
        ContentBlock::Paragraph(line + ".")
    };
    report.rehearsals.iter().map(line).collect()
}
