//! The report for a ticket or a job summary.

use super::overview::{self, Rows};
use super::{Style, answer, changes, plan};
use crate::core::text::{list, printable};
use crate::core::{Confidence, Severity, drop_repeats};
use crate::output::report::{Finding, Layout, Report};

pub fn render(report: &Report, style: &Style) -> String {
    let blocks =
        if report.layout == Layout::Explain { reply(report, style) } else { whole(report, style) };
    let blocks: Vec<_> =
        blocks.iter().map(|block| block.trim_end()).filter(|block| !block.is_empty()).collect();
    blocks.join("\n\n") + "\n"
}

/// Addressed to the reporter, so that it can be sent as it is.
fn reply(report: &Report, style: &Style) -> Vec<String> {
    let (mut blocks, mut questions) = (Vec::new(), Vec::new());
    for (first, others) in answer::grouped(report) {
        let lead = match (first.severity, first.confidence) {
            (Severity::Note, _) => "Note",
            (_, Confidence::Certain) => "The cause",
            (_, Confidence::Likely) => "The likely cause",
            _ => "A possible cause",
        };
        blocks.push(format!("### {lead}: {} (`{}`)", escape(&first.message), first.code));
        body(&mut blocks, report, first, style);
        for other in &others {
            blocks.push(format!(
                "#### If it is not that: {} (`{}`)",
                escape(&other.message),
                other.code
            ));
            steps(&mut blocks, other);
        }
        questions.extend([first].iter().chain(&others).filter_map(|it| it.ask.clone()));
    }
    drop_repeats(&mut questions);
    let errors: Vec<_> =
        report.errors.iter().map(|it| format!("{}: {}", it.source, it.message)).collect();
    for (heading, items) in [
        ("Please tell us", &questions),
        ("What is still open", &errors),
        ("What we read", &answer::understood(report)),
        ("Not checked", &report.not_checked),
    ] {
        if !items.is_empty() {
            blocks.extend([format!("### {heading}"), bullets(items)]);
        }
    }
    blocks
}

fn whole(report: &Report, style: &Style) -> Vec<String> {
    let mut blocks = vec![format!("## stackscan: {}", overview::totals(report))];
    for overview::VerdictGroup { words, names, reasons, steps, .. } in overview::verdicts(report) {
        blocks.push(format!("**{}**: {}", words, escape(&list(overview::some(&names, style)))));
        blocks.push(bullets(reasons));
        blocks.push((1..).zip(steps).map(|(n, step)| format!("{n}. {}\n", escape(step))).collect());
    }
    blocks.push(bullets(&overview::headlines(report, style)));
    edits(&mut blocks, report, style);
    match report.layout {
        Layout::Repair => {}
        Layout::Diff => blocks.push(table(&changes::rows(report, style))),
        _ => blocks.push(table(&overview::plugin_rows(report))),
    }
    blocks.push(bullets(&overview::rehearsals(report)));
    blocks.push(table(&overview::cache_rows(report)));
    for (sentence, commands) in overview::cache_advice(report) {
        blocks.extend([escape(&sentence), code_block(&commands)]);
    }
    report.findings.iter().for_each(|it| finding(&mut blocks, report, it, style));
    let errors: Vec<_> =
        report.errors.iter().map(|error| format!("{}: {}", error.source, error.message)).collect();
    for (heading, items) in [
        ("Incomplete", &errors),
        ("Not checked", &report.not_checked),
        ("Stale ignores", &report.stale_ignores),
    ] {
        if !items.is_empty() {
            blocks.extend([format!("### {heading}"), bullets(items)]);
        }
    }
    next_steps(&mut blocks, report);
    blocks.extend(overview::basis(report).map(|basis| escape(&basis)));
    blocks
}

fn edits(blocks: &mut Vec<String>, report: &Report, style: &Style) {
    let (edits, rest) = plan::edits(report, style);
    for (number, plan::ShownEdit { edit, cautions }) in (1..).zip(edits) {
        blocks.push(format!("**Edit {number}:** {}", escape(&edit.text)));
        blocks.push(bullets(&overview::some(&edit.resources, style)));
        blocks.extend(cautions.iter().map(|caution| format!("Caution: {}", escape(caution))));
    }
    blocks.extend(rest.map(|rest| escape(&rest)));
}

fn next_steps(blocks: &mut Vec<String>, report: &Report) {
    let Some(outcome) = plan::outcome(report) else { return };
    if !report.next_steps.is_empty() {
        blocks.extend(["### An import drops".into(), bullets(&report.import_drops)]);
    }
    blocks.extend(["### Next".into(), escape(&outcome)]);
    for step in &report.next_steps {
        blocks.push(escape(&step.text));
        blocks.extend(step.command.iter().map(|command| code_block(&[command])));
    }
}

fn finding(blocks: &mut Vec<String>, report: &Report, finding: &Finding, style: &Style) {
    blocks.push(format!("### `{}` {}", overview::label(finding), escape(&finding.message)));
    body(blocks, report, finding, style);
    blocks.extend(finding.ask.iter().map(|ask| format!("**Ask:** {}", escape(ask))));
}

fn body(blocks: &mut Vec<String>, report: &Report, finding: &Finding, style: &Style) {
    blocks.extend(
        finding.predicted.iter().flat_map(|text| ["You will see:".into(), code_block(&[text])]),
    );
    let location =
        finding.location.iter().map(|location| format!("At {}:{}", location.path, location.line));
    let search = finding.search.iter().map(|step| {
        let parts = [&step.path, &step.detail].into_iter().flatten().chain([&step.verdict]);
        format!("{}: {}", step.source, parts.cloned().collect::<Vec<_>>().join(", "))
    });
    let is_placed = !finding.search.is_empty() || finding.location.is_some();
    let paths = if is_placed { Vec::new() } else { finding.paths.clone() };
    let facts = location.chain(paths).chain(search).chain(finding.evidence.iter().cloned());
    let reach =
        overview::stacks_of(report, finding, style).into_iter().chain(finding.affects.clone());
    blocks.push(bullets(
        &facts.chain(reach).chain(overview::some(&finding.resources, style)).collect::<Vec<_>>(),
    ));
    steps(blocks, finding);
    blocks.extend(overview::link(finding).map(|url| format!("See <{url}>")));
}

fn steps(blocks: &mut Vec<String>, finding: &Finding) {
    for (index, fix) in finding.fix.iter().enumerate() {
        blocks.push(format!("{}{}", if index == 0 { "**Fix:** " } else { "" }, escape(&fix.text)));
        blocks.extend(fix.command.iter().map(|command| code_block(&[command])));
    }
}

fn bullets(items: &[String]) -> String {
    items.iter().map(|item| format!("- {}\n", escape(item))).collect()
}

fn table(rows: &Rows) -> String {
    let [header, body @ ..] = &rows[..] else { return String::new() };
    let line = |row: &[String]| {
        format!("| {} |\n", row.iter().map(|cell| literal(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rule = format!("|{}\n", "---|".repeat(header.len()));
    if body.is_empty() {
        String::new()
    } else {
        line(header) + &rule + &body.iter().map(|row| line(row)).collect::<String>()
    }
}

fn code_block(lines: &[impl AsRef<str>]) -> String {
    let text = lines.iter().map(|line| printable(line.as_ref())).collect::<Vec<_>>().join("\n");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// Text in which only pairs of single backticks keep their meaning. Nothing is live inside those.
fn escape(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0 || text.contains("``") {
        return literal(text);
    }
    let part = |(index, part): (usize, &&str)| {
        if index % 2 == 1 { format!("`{}`", printable(part)) } else { literal(part) }
    };
    parts.iter().enumerate().map(part).collect()
}

fn literal(text: &str) -> String {
    let text = printable(text);
    // At the start of a block, these would open a list, a rule or a code block.
    let opener = text.find(|c: char| !c.is_ascii_digit() && c != ' ');
    let escape = |(at, c): (usize, char)| {
        let opens = Some(at) == opener
            && "-+=.)".contains(c)
            && !text[at + 1..].starts_with(|c: char| c.is_alphanumeric());
        let backslash = (opens || r"\`*_[]<>|#~&!$@".contains(c)).then_some('\\');
        backslash.into_iter().chain([c])
    };
    text.char_indices().flat_map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        assert_eq!(escape("<b>[a](b)|`c`"), r"\<b\>\[a\](b)\|`c`");
        assert_eq!(escape("`<b>"), r"\`\<b\>");
        assert_eq!(literal("- 1.2"), r"\- 1.2");
        assert_eq!(code_block(&["a\n```"]), "````\na\\n```\n````");
    }
}
