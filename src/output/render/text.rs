//! The report for a person at a terminal: cause first, and short when all is well.

use super::page::{BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW};
use super::{Style, answer, changes, overview, plan};
use crate::core::text::{list, versioned};
use crate::core::{Outcome, Severity, Source, Verdict};
use crate::diagnose::code::{Code, PluginStatus};
use crate::output::report::{Candidate, Finding, Layout, Plugin, Report};

pub fn render(report: &Report, style: &Style) -> String {
    let mut page = Page::new(style);
    verdicts(&mut page, report);
    page.blank();
    if report.layout != Layout::Upgrade {
        overview::headlines(report, style)
            .iter()
            .for_each(|line| page.labelled(0, ("", PLAIN), line, 2));
    }
    match report.layout {
        Layout::Which | Layout::Kustomize => {
            report.plugins.iter().for_each(|plugin| searched(&mut page, report, plugin))
        }
        Layout::Explain => {
            answer::understood(report).iter().for_each(|it| page.labelled(0, ("", PLAIN), it, 2))
        }
        Layout::Repair => edits(&mut page, report),
        Layout::Diff if report.changes.is_empty() => {}
        Layout::Diff => {
            page.blank();
            let paint = |row: usize| if report.changes[row].explains { YELLOW } else { PLAIN };
            page.table(&changes::rows(report, style), paint);
        }
        _ => plugins(&mut page, report),
    }
    cache(&mut page, report);
    page.blank();
    overview::rehearsals(report).iter().for_each(|line| page.paragraph(0, line));
    for (finding, others) in answer::grouped(report) {
        // The `plugins` view has listed the commands that install what is missing.
        if report.layout != Layout::Plugins
            || finding.code != Code::PluginMissing
            || finding.severity > Severity::Note
        {
            self::finding(&mut page, report, finding);
            other_causes(&mut page, finding, &others);
        }
    }
    for error in &report.errors {
        page.blank();
        page.labelled(0, (&format!("{}: ", error.source), RED), &error.message, 2);
    }
    bullets(&mut page, "Not checked:", &report.not_checked);
    bullets(&mut page, "These ignores in stackscan.toml match nothing:", &report.stale_ignores);
    next_steps(&mut page, report);
    page.blank();
    page.line(0, &overview::totals(report), BOLD);
    overview::basis(report).inspect(|basis| page.paragraph(0, basis));
    page.finish()
}

fn verdicts(page: &mut Page, report: &Report) {
    for overview::VerdictGroup { verdict, words, names, reasons, steps } in
        overview::verdicts(report)
    {
        let paint = match verdict {
            Verdict::Blocked => RED,
            Verdict::NeedsEdits | Verdict::Unchecked => YELLOW,
            Verdict::Safe => GREEN,
        };
        let names = list(overview::some(&names, page.style));
        page.labelled(0, (&format!("{}: ", words), paint), &names, 2);
        reasons.iter().for_each(|reason| page.paragraph(2, reason));
        for (number, step) in (1..).zip(steps) {
            page.labelled(2, (&format!("{number}. "), PLAIN), step, 5);
        }
    }
}

fn edits(page: &mut Page, report: &Report) {
    let (edits, rest) = plan::edits(report, page.style);
    for (number, plan::ShownEdit { edit, cautions }) in (1..).zip(edits) {
        page.blank();
        page.labelled(0, (&format!("Edit {number}: "), BOLD), &edit.text, 2);
        overview::some(&edit.resources, page.style).iter().for_each(|urn| page.line(4, urn, PLAIN));
        cautions.iter().for_each(|caution| page.labelled(2, ("Caution: ", YELLOW), caution, 4));
    }
    page.blank();
    rest.iter().for_each(|rest| page.paragraph(0, rest));
}

fn next_steps(page: &mut Page, report: &Report) {
    let Some(outcome) = plan::outcome(report) else { return };
    if !report.next_steps.is_empty() {
        bullets(page, "An import drops:", &report.import_drops);
    }
    page.blank();
    page.paragraph(0, &outcome);
    for (number, step) in (1..).zip(&report.next_steps) {
        page.labelled(2, (&format!("{number}. "), GREEN), &step.text, 5);
        step.command.iter().for_each(|command| page.line(5, command, CYAN));
    }
}

fn plugins(page: &mut Page, report: &Report) {
    if report.plugins.is_empty() {
        return;
    }
    page.blank();
    page.table(&overview::plugin_rows(report), |row| match report.plugins[row].standing {
        PluginStatus::Ok => GREEN,
        PluginStatus::NotChecked => PLAIN,
        _ => YELLOW,
    });
    if page.style.list_all && report.stacks.len() > 1 {
        page.blank();
        for plugin in report.plugins.iter().filter(|plugin| !plugin.stacks.is_empty()) {
            page.labelled(
                0,
                (&format!("{}: ", versioned(&plugin.name, plugin.version.as_ref())), BOLD),
                &plugin.stacks.join(", "),
                2,
            );
        }
    }
}

fn cache(page: &mut Page, report: &Report) {
    if !report.cache.is_empty() {
        page.blank();
        page.table(&overview::cache_rows(report), |row| {
            if report.cache[row].keep_because.is_none() { YELLOW } else { PLAIN }
        });
    }
    for (sentence, commands) in overview::cache_advice(report) {
        page.blank();
        page.paragraph(0, &sentence);
        commands.iter().for_each(|command| page.line(2, command, CYAN));
    }
}

fn searched(page: &mut Page, report: &Report, plugin: &Plugin) {
    page.blank();
    if report.layout == Layout::Kustomize {
        page.labelled(0, (&format!("{}: ", plugin.name), BOLD), &plugin.summary, 2);
    } else {
        let outcome = match plugin.resolution.source {
            Source::None => "Pulumi finds no copy".into(),
            Source::Unknown => "what Pulumi will run is unknown".into(),
            _ => format!("Pulumi will run {}", plugin.summary),
        };
        page.labelled(
            0,
            (&format!("{}: ", versioned(&plugin.name, plugin.version.as_ref())), BOLD),
            &outcome,
            2,
        );
    }
    search(page, &plugin.search, 2, true);
}

/// Without `in_full`, cache entries go by their names.
fn search(page: &mut Page, steps: &[Candidate], indent: usize, in_full: bool) {
    let (mut number, mut last) = (0, None);
    for step in overview::search_steps(steps, in_full) {
        let is_new = last.replace(step.source) != Some(step.source) || step.source == Source::Root;
        number += usize::from(is_new);
        let head = if is_new {
            format!("{number}. {:<9}", step.source.to_string())
        } else {
            " ".repeat(12)
        };
        let (path, label) = (step.path.as_ref(), step.label.as_ref());
        let place = if in_full { path.or(label) } else { label.or(path) };
        let hang = indent + head.len();
        match place {
            Some(place) if step.outcome == Outcome::Wins => {
                page.line(indent, &format!("{head}{place}  <- wins"), BOLD)
            }
            Some(place) if hang + place.len() + step.verdict.len() + 2 < page.style.width => {
                page.line(indent, &format!("{head}{place}, {}", step.verdict), PLAIN);
            }
            Some(place) => {
                page.line(indent, &format!("{head}{place}"), PLAIN);
                page.paragraph(hang, &step.verdict);
            }
            None => page.labelled(indent, (&head, PLAIN), &step.verdict, hang),
        }
        let version = step
            .version
            .as_ref()
            .filter(|version| in_full && step.source != Source::Cache && !version.is_empty());
        for remark in version.map(|version| format!("version {version}")).iter().chain(&step.detail)
        {
            page.paragraph(hang, remark);
        }
    }
}

fn finding(page: &mut Page, report: &Report, finding: &Finding) {
    let paint = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    };
    page.blank();
    page.labelled(0, (&format!("{}: ", overview::label(finding)), paint), &finding.message, 2);
    if let Some(location) = &finding.location {
        page.line(2, &format!("--> {}:{}", location.path, location.line), PLAIN);
    }
    finding
        .excerpt
        .iter()
        .for_each(|(line, text)| page.line(2, &format!("{line:>4} | {text}"), PLAIN));
    if let Some(predicted) = &finding.predicted {
        page.line(2, "You will see:", PLAIN);
        let lead = if finding.predicts_warning { "warning: " } else { "" };
        page.paragraph(4, &format!("{lead}{predicted}"));
    }
    let shows_search = !finding.search.is_empty() && !report.layout.is_about_search();
    if shows_search {
        page.line(2, "Pulumi looks in this order:", PLAIN);
        search(page, &finding.search, 4, false);
    }
    for (index, evidence) in finding.evidence.iter().enumerate() {
        let hang = if finding.is_quote.get(index) == Some(&true) { 4 } else { 2 };
        page.labelled(2, ("", PLAIN), evidence, hang);
    }
    overview::other_paths(finding).for_each(|path| page.line(2, &format!("File: {path}"), PLAIN));
    overview::stacks_of(report, finding, page.style)
        .iter()
        .chain(&finding.affects)
        .for_each(|text| page.paragraph(2, text));
    if !finding.resources.is_empty() {
        page.line(2, "Resources:", PLAIN);
        overview::some(&finding.resources, page.style)
            .iter()
            .for_each(|urn| page.line(4, urn, PLAIN));
    }
    for (index, fix) in finding.fix.iter().enumerate() {
        page.labelled(2, (if index == 0 { "Fix: " } else { "" }, GREEN), &fix.text, 2);
        fix.command.iter().for_each(|command| page.line(4, command, CYAN));
    }
    finding.ask.iter().for_each(|ask| page.labelled(2, ("Ask: ", BOLD), ask, 2));
    finding.reference.iter().for_each(|url| page.line(2, &format!("See {url}"), PLAIN));
}

fn other_causes(page: &mut Page, first: &Finding, others: &[&Finding]) {
    if !others.is_empty() {
        page.line(2, "Other possible causes:", BOLD);
    }
    for other in others {
        page.labelled(2, (&format!("- {}: ", other.code), PLAIN), &other.message, 4);
        for fix in &other.fix {
            page.paragraph(4, &fix.text);
            fix.command.iter().for_each(|command| page.line(6, command, CYAN));
        }
        let ask = other.ask.as_ref().filter(|_| other.ask != first.ask);
        ask.iter().for_each(|ask| page.labelled(4, ("Ask: ", BOLD), ask, 4));
    }
}

fn bullets(page: &mut Page, heading: &str, items: &[String]) {
    if !items.is_empty() {
        page.blank();
        page.line(0, heading, BOLD);
        items.iter().for_each(|item| page.labelled(2, ("- ", PLAIN), item, 4));
    }
}
