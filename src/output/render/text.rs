//! The report as text for a terminal.

use anstyle::Style as Color;

use super::blocks::{
    self, ContentBlock, Emphasis, FindingCard, LabelledText, Section, SectionKind,
};
use super::terminal::{BLUE, BOLD, CYAN, DIM, GREEN, PLAIN, RED, TerminalWriter, YELLOW};
use super::{Style, document, findings, plugins, summary};
use crate::core::PluginSearchOutcome;
use crate::output::report::{Candidate, Fix, Report, ReportKind};

pub fn render(report: &Report, style: &Style) -> String {
    let mut out = TerminalWriter::new(style);
    let mut previous = None;
    for Section { kind, blocks } in document::report_sections(report, style) {
        let continues_summary = previous.replace(kind) == Some(SectionKind::InputSummary)
            && matches!((kind, &blocks[0]), (SectionKind::Plugins, ContentBlock::Paragraph(_)));
        if !continues_summary {
            out.ensure_blank_line();
        }
        if let Some(heading) = document::section_heading(kind) {
            out.write_line(0, &[(&format!("{heading}:"), BOLD)]);
        }
        write_blocks(&mut out, &blocks, 0);
    }
    out.ensure_blank_line();
    let (emphasis, outcome) = summary::describe_overall_outcome(report);
    let mut rest = summary::describe_checked_machine_and_cli(report);
    let has_details = !report.findings.is_empty() || report.kind == ReportKind::Upgrade;
    if has_details && !style.verbose {
        rest += " Use -v for details.";
    }
    out.write_wrapped(0, (&outcome, color_for_emphasis(emphasis)), (&rest, PLAIN), 0);
    out.finish()
}

fn color_for_emphasis(emphasis: Emphasis) -> Color {
    match emphasis {
        Emphasis::Plain => PLAIN,
        Emphasis::Bold => BOLD,
        Emphasis::Good => GREEN,
        Emphasis::Note => BLUE,
        Emphasis::Warning => YELLOW,
        Emphasis::Error => RED,
    }
}

fn write_blocks(out: &mut TerminalWriter, blocks: &[ContentBlock], indent: usize) {
    for (index, block) in blocks.iter().enumerate() {
        let starts_part = matches!(block, ContentBlock::Link { .. })
            || matches!(blocks.get(index + 1), Some(ContentBlock::FixSteps(_)));
        if starts_part && index > 0 {
            out.ensure_blank_line();
        }
        write_block(out, block, indent);
    }
}

fn write_block(out: &mut TerminalWriter, block: &ContentBlock, indent: usize) {
    match block {
        ContentBlock::Paragraph(text) => out.write_paragraph(indent, text),
        ContentBlock::LabelledText(entry) => write_labelled_text(out, entry, indent),
        ContentBlock::LabelledTextWithBlankLines(entry) => {
            out.ensure_blank_line();
            write_labelled_text(out, entry, indent);
            out.ensure_blank_line();
        }
        ContentBlock::UpgradeVerdict(LabelledText { label, emphasis, text, body }) => {
            out.write_wrapped(
                indent,
                (&format!("{label}: "), BOLD),
                (text, color_for_emphasis(*emphasis)),
                indent + 2,
            );
            let (stacks, rest) = body.split_at(1);
            write_blocks(out, stacks, indent + 2);
            out.ensure_blank_line();
            write_blocks(out, rest, indent + 2);
            out.ensure_blank_line();
        }
        ContentBlock::Finding(card) => {
            let label = format!("{}: ", findings::severity_and_code_label(card.finding));
            write_finding(out, card, (&label, color_for_emphasis(card.finding.severity.into())));
        }
        ContentBlock::Bullets(items) => items
            .iter()
            .for_each(|it| out.write_wrapped(indent + 2, ("- ", PLAIN), (it, PLAIN), indent + 4)),
        ContentBlock::Tree(items) => {
            for (depth, text) in items {
                let indent = indent + 2 + 2 * depth;
                out.write_wrapped(indent, ("- ", PLAIN), (text, PLAIN), indent + 2);
            }
        }
        ContentBlock::FixSteps(steps) => write_fix_steps(out, steps, indent, None),
        ContentBlock::Commands { intro, lines } => {
            out.ensure_blank_line();
            out.write_paragraph(indent, intro);
            lines.iter().for_each(|command| out.write_line(indent + 4, &[(command, CYAN)]));
        }
        ContentBlock::Table(rows, emphases) => {
            out.write_table(rows, |row| color_for_emphasis(emphases[row]))
        }
        ContentBlock::NameList { item_noun: noun, names } => {
            write_name_list(out, noun, names, indent)
        }
        ContentBlock::PluginSearch { searched_locations: steps, shows_details } => {
            write_plugin_search(out, steps, indent, *shows_details);
            out.ensure_blank_line();
        }
        ContentBlock::FileExcerpt(lines) => {
            lines.iter().for_each(|line| out.write_line(indent, &[(line, PLAIN)]))
        }
        ContentBlock::Quote(text) if indent == 0 => {
            out.ensure_blank_line();
            out.write_wrapped(2, ("> ", DIM), (text, BOLD), 4);
            out.ensure_blank_line();
        }
        ContentBlock::Quote(text) => {
            out.write_wrapped(indent, ("> ", DIM), (text, PLAIN), indent + 2)
        }
        ContentBlock::Link { label, url }
            if indent + label.len() + url.len() + 2 < out.style.width =>
        {
            out.write_line(indent, &[(&format!("{label}: "), DIM), (url, PLAIN)])
        }
        ContentBlock::Link { label, url } => {
            out.write_line(indent, &[(&format!("{label}:"), DIM)]);
            out.write_line(indent + 2, &[(url, PLAIN)]);
        }
    }
}

fn write_labelled_text(
    out: &mut TerminalWriter,
    LabelledText { label, emphasis, text, body }: &LabelledText,
    indent: usize,
) {
    let label = if label.is_empty() { String::new() } else { format!("{label}: ") };
    out.write_wrapped(indent, (&label, color_for_emphasis(*emphasis)), (text, PLAIN), indent + 2);
    write_blocks(out, body, indent + 2);
}

/// Writes a labelled list of stack names, file paths or URNs. Stack names are written together on
/// one line. Paths and URNs are long, so each gets its own line.
fn write_name_list(out: &mut TerminalWriter, noun: &str, names: &[String], indent: usize) {
    let label = format!("{noun}{}: ", if names.len() > 1 { "s" } else { "" });
    if noun == "stack" {
        return out.write_wrapped(
            indent,
            (&label, DIM),
            (&names.join(", "), PLAIN),
            indent + label.len(),
        );
    }
    out.write_line(indent, &[(&label, DIM), (&names[0], PLAIN)]);
    names[1..].iter().for_each(|name| out.write_line(indent + label.len(), &[(name, PLAIN)]));
}

/// Writes one row for each location where Pulumi looks for a plugin. Each location's result is
/// aligned in a column if the row fits the terminal, and otherwise goes on the next line.
fn write_plugin_search(
    out: &mut TerminalWriter,
    steps: &[&Candidate],
    indent: usize,
    full_paths: bool,
) {
    const SOURCE_COLUMN_WIDTH: usize = 9;
    let indent = indent + 2;
    let location_of = |step: &Candidate| {
        let (path, label) = (step.path.clone(), step.label.clone());
        if full_paths { path.or(label) } else { label.or(path) }
    };
    let widest =
        steps.iter().filter_map(|step| location_of(step)).map(|it| it.len()).max().unwrap_or(0);
    let below = indent + SOURCE_COLUMN_WIDTH;
    for step in steps {
        let source = format!("{:<SOURCE_COLUMN_WIDTH$}", step.source.to_string());
        let result = plugins::describe_plugin_candidate_outcome(step);
        let emphasis = if step.outcome == PluginSearchOutcome::Selected { BOLD } else { PLAIN };
        match location_of(step) {
            Some(place) if below + widest + 3 + result.len() < out.style.width => {
                out.write_line(
                    indent,
                    &[(&format!("{source}{place:<widest$}   {result}"), emphasis)],
                );
            }
            Some(place) => {
                out.write_line(indent, &[(&format!("{source}{place}"), emphasis)]);
                out.write_wrapped(below, ("", PLAIN), (&result, emphasis), below);
            }
            None => out.write_wrapped(indent, (&source, emphasis), (&result, emphasis), below),
        }
        step.detail.iter().for_each(|detail| out.write_paragraph(below, detail));
    }
}

fn write_finding(out: &mut TerminalWriter, card: &FindingCard, label: (&str, Color)) {
    let FindingCard {
        finding,
        affected_items,
        evidence,
        confirmation_question,
        more_information_link,
        other_possible_causes,
    } = card;
    out.ensure_blank_line();
    out.write_wrapped(0, label, (&finding.message, BOLD), 2);
    write_blocks(out, affected_items, 2);
    if !evidence.is_empty() {
        out.ensure_blank_line();
        write_blocks(out, evidence, 2);
    }
    if !finding.fix.is_empty() {
        out.ensure_blank_line();
        write_fix_steps(out, &finding.fix, 2, Some("Fix:"));
    }
    if confirmation_question.is_some() || !more_information_link.is_empty() {
        out.ensure_blank_line();
    }
    if let Some(question) = confirmation_question {
        out.write_wrapped(2, ("To confirm: ", BOLD), (question, PLAIN), 4);
    }
    write_blocks(out, more_information_link, 2);
    for other in other_possible_causes {
        let label = format!("another possible cause[{}]: ", other.finding.code);
        write_finding(out, other, (&label, BLUE));
    }
}

/// Writes a fix as numbered steps. Each alternative fix starts with an unnumbered "Or" sentence.
fn write_fix_steps(out: &mut TerminalWriter, steps: &[Fix], indent: usize, heading: Option<&str>) {
    let write_command = |out: &mut TerminalWriter, step: &Fix| {
        step.text_to_copy()
            .iter()
            .for_each(|command| out.write_line(indent + 7, &[(command, CYAN)]));
    };
    for (index, mut option) in blocks::split_fix_alternatives(steps).enumerate() {
        let lead = match heading {
            _ if index > 0 => Some(String::new()),
            Some(heading) if option.len() == 1 => Some(format!("{heading} ")),
            Some(heading) => {
                out.write_line(indent, &[(heading, GREEN)]);
                None
            }
            None => None,
        };
        if let Some(lead) = lead {
            if index > 0 {
                out.ensure_blank_line();
            }
            out.write_wrapped(
                indent,
                (&lead, GREEN),
                (&option[0].text, PLAIN),
                indent + lead.len(),
            );
            write_command(out, &option[0]);
            option = &option[1..];
        }
        for (number, step) in (1..).zip(option) {
            out.write_wrapped(
                indent + 2,
                (&format!("{number}. "), GREEN),
                (&step.text, PLAIN),
                indent + 5,
            );
            write_command(out, step);
        }
    }
}
