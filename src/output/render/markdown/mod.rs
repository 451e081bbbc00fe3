//! The report as Markdown, for a ticket, a pull request or a job summary.
//!
//! The report of `explain` is worded as a reply to the person who sent the log.

mod escape;

use escape::{code_block, code_span, escape_keeping_code_spans, escape_plain_text};

use super::blocks::{self, ContentBlock, FindingCard, LabelledText, Section, TableRows};
use super::{Style, document, findings, plugins, summary};
use crate::core::{Confidence, Severity, remove_duplicates};
use crate::output::report::{Candidate, Finding, Fix, Report, ReportKind};

pub fn render(report: &Report, style: &Style) -> String {
    let is_worded_as_support_reply = report.kind == ReportKind::Explain;
    let mut writer = MarkdownWriter {
        is_worded_as_support_reply,
        paragraphs: Vec::new(),
        confirmation_questions: Vec::new(),
    };
    let (_, outcome) = summary::describe_overall_outcome(report);
    let sections = document::report_sections(report, style);
    if !is_worded_as_support_reply && report.kind != ReportKind::Upgrade {
        writer.add_paragraph(format!("## {outcome}"));
    }
    sections.iter().for_each(|section| writer.write_section(section));
    match report.kind {
        ReportKind::Explain if !sections.is_empty() => {}
        ReportKind::Explain | ReportKind::Upgrade => {
            writer.add_paragraph(escape_keeping_code_spans(
                &(outcome + &summary::describe_checked_machine_and_cli(report)),
            ))
        }
        _ if report.judged_by.is_some() => {
            writer.add_paragraph(escape_keeping_code_spans(&format!(
                "Checked by stackscan{}",
                summary::describe_checked_machine_and_cli(report)
            )));
        }
        _ => {}
    }
    writer.paragraphs.join("\n\n") + "\n"
}

struct MarkdownWriter {
    is_worded_as_support_reply: bool,
    paragraphs: Vec<String>,
    /// Questions for the person who sent the log. They are printed in one list after the findings.
    confirmation_questions: Vec<String>,
}

impl MarkdownWriter {
    fn add_paragraph(&mut self, text: String) {
        self.paragraphs.push(text.trim_end().to_owned());
    }

    fn write_section(&mut self, Section { kind, blocks }: &Section) {
        if let Some(heading) = document::section_heading(*kind) {
            self.add_paragraph(format!("### {heading}"));
        }
        self.write_blocks(blocks);
        let mut questions = std::mem::take(&mut self.confirmation_questions);
        remove_duplicates(&mut questions);
        if !questions.is_empty() {
            self.add_paragraph("To confirm the cause, please tell us:".into());
            self.add_paragraph(format_bullet_list(
                questions.iter().map(|question| escape_keeping_code_spans(question)),
            ));
        }
    }

    fn write_blocks(&mut self, blocks: &[ContentBlock]) {
        blocks.iter().for_each(|block| self.write_block(block));
    }

    fn write_block(&mut self, block: &ContentBlock) {
        let text = match block {
            ContentBlock::Paragraph(text) => escape_keeping_code_spans(text),
            ContentBlock::LabelledText(entry) | ContentBlock::LabelledTextWithBlankLines(entry) => {
                return self.write_labelled_text(entry);
            }
            ContentBlock::UpgradeVerdict(LabelledText { label, text, body, .. }) => {
                self.add_paragraph(format!("## {}: {text}", escape_plain_text(label)));
                return self.write_blocks(body);
            }
            ContentBlock::Finding(card) => return self.write_finding(card),
            ContentBlock::Bullets(items) => {
                format_bullet_list(items.iter().map(|item| escape_keeping_code_spans(item)))
            }
            ContentBlock::Tree(items) => items
                .iter()
                .map(|(depth, text)| {
                    format!("{}- {}\n", "  ".repeat(*depth), escape_keeping_code_spans(text))
                })
                .collect(),
            ContentBlock::FixSteps(steps) => return self.write_fix_steps(steps, None),
            ContentBlock::Commands { intro, lines } => {
                format!("{}\n\n{}", escape_keeping_code_spans(intro), code_block(lines, 0))
            }
            ContentBlock::Table(rows, _) => format_table(rows),
            ContentBlock::NameList { item_noun: noun, names } => format_name_list(noun, names),
            ContentBlock::PluginSearch { searched_locations: steps, .. } => {
                format_bullet_list(steps.iter().map(|step| format_plugin_candidate(step)))
            }
            ContentBlock::FileExcerpt(lines) => code_block(lines, 0),
            ContentBlock::Quote(text) => code_block(&[text], 0),
            ContentBlock::Link { label, url } if blocks::is_safe_link(url) => {
                format!("{label}: <{url}>")
            }
            ContentBlock::Link { label, url } => format!("{label}: {}", code_span(url)),
        };
        self.add_paragraph(text);
    }

    fn write_labelled_text(&mut self, LabelledText { label, text, body, .. }: &LabelledText) {
        match label.is_empty() {
            true => self.add_paragraph(escape_keeping_code_spans(text)),
            false => self.add_paragraph(format!(
                "**{}**: {}",
                escape_plain_text(label),
                escape_keeping_code_spans(text)
            )),
        }
        self.write_blocks(body);
    }

    fn write_finding(&mut self, card: &FindingCard) {
        let Finding { message, code, .. } = card.finding;
        let message = escape_keeping_code_spans(message);
        self.add_paragraph(match self.is_worded_as_support_reply {
            true => format!("**{}:** {message} (`{code}`).", cause_label_for_finding(card.finding)),
            false => format!(
                "### {}: {message}",
                escape_plain_text(&findings::severity_and_code_label(card.finding))
            ),
        });
        self.write_finding_body(card);
        for other in &card.other_possible_causes {
            let Finding { message, code, .. } = other.finding;
            self.add_paragraph(format!(
                "**Another possible cause:** {} (`{code}`).",
                escape_keeping_code_spans(message)
            ));
            self.write_finding_body(other);
        }
    }

    fn write_finding_body(&mut self, card: &FindingCard) {
        self.write_blocks(&card.affected_items);
        self.write_blocks(&card.evidence);
        self.write_fix_steps(&card.finding.fix, Some("**Fix:**"));
        match card.confirmation_question {
            Some(question) if self.is_worded_as_support_reply => {
                self.confirmation_questions.push(question.into())
            }
            Some(question) => self
                .add_paragraph(format!("**To confirm:** {}", escape_keeping_code_spans(question))),
            None => {}
        }
        self.write_blocks(&card.more_information_link);
    }

    /// Writes a fix as numbered steps. Each alternative fix starts with an unnumbered "Or"
    /// sentence.
    fn write_fix_steps(&mut self, steps: &[Fix], heading: Option<&str>) {
        for (index, option) in blocks::split_fix_alternatives(steps).enumerate() {
            let numbered = match (heading, option) {
                _ if index > 0 => {
                    self.write_fix_step("", &option[0], 0);
                    &option[1..]
                }
                (Some(heading), [only]) => {
                    self.write_fix_step(&format!("{heading} "), only, 0);
                    &[]
                }
                _ => {
                    self.paragraphs.extend(heading.map(String::from));
                    option
                }
            };
            for (number, step) in (1..).zip(numbered) {
                let marker = format!("{number}. ");
                self.write_fix_step(&marker, step, marker.len());
            }
        }
    }

    fn write_fix_step(&mut self, marker: &str, step: &Fix, indent: usize) {
        self.add_paragraph(format!("{marker}{}", escape_keeping_code_spans(&step.text)));
        if let Some(command) = step.text_to_copy() {
            self.add_paragraph(code_block(&[command], indent));
        }
    }
}

fn cause_label_for_finding(finding: &Finding) -> &'static str {
    match (finding.severity, finding.confidence) {
        (Severity::Note, _) if !finding.explains_error => "Note",
        (_, Confidence::Certain) => "Cause",
        (_, Confidence::Likely) => "Likely cause",
        _ => "Possible cause",
    }
}

fn format_name_list(noun: &str, names: &[String]) -> String {
    let title = noun[..1].to_uppercase() + &noun[1..];
    match names {
        [only] => format!("{title}: {}", code_span(only)),
        _ => {
            format!("{title}s:\n\n{}", format_bullet_list(names.iter().map(|name| code_span(name))))
        }
    }
}

fn format_plugin_candidate(step: &Candidate) -> String {
    let place = step.path.as_ref().map(|path| format!("{}: ", code_span(path))).unwrap_or_default();
    let detail = step
        .detail
        .as_ref()
        .map(|it| format!(" ({})", escape_keeping_code_spans(it)))
        .unwrap_or_default();
    format!(
        "{}: {place}{}{detail}",
        step.source,
        escape_keeping_code_spans(&plugins::describe_plugin_candidate_outcome(step))
    )
}

fn format_bullet_list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}

fn format_table(rows: &TableRows) -> String {
    let [header, body @ ..] = &rows[..] else { return String::new() };
    // In a Markdown table, `|` must be escaped even inside a code span.
    let cell = |text: &String| escape_plain_text(text).replace('|', r"\|");
    let line =
        |row: &Vec<String>| format!("| {} |\n", Vec::from_iter(row.iter().map(cell)).join(" | "));
    let rule = format!("|{}\n", "---|".repeat(header.len()));
    line(header) + &rule + &body.iter().map(line).collect::<String>()
}
