//! `stackscan codes`: the list of finding codes, and a help page for each.

use anstyle::Style as Color;
use stackscan::{Code, Format, Style};

pub fn render_finding_code_help(
    selected_code: Option<Code>,
    format: Format,
    style: &Style,
) -> String {
    let codes = selected_code.as_ref().map_or(Code::ALL, std::slice::from_ref).iter().copied();
    match (format, selected_code) {
        (Format::Json, _) => {
            format!("{:#}\n", codes.map(code_to_json).collect::<serde_json::Value>())
        }
        (Format::Markdown, _) => codes.map(code_to_markdown).collect::<Vec<_>>().join("\n"),
        (_, Some(code)) => render_help_page(code, style),
        (_, None) => {
            let list_item = |code: Code| {
                format!(
                    "{}\n{}\n",
                    bold(code.name(), style),
                    wrap_text(code.summary(), 2, style.width)
                )
            };
            String::from_iter(codes.map(list_item))
                + "\nRun `stackscan codes CODE` for an example and a fix.\n"
        }
    }
}

fn code_to_json(code: Code) -> serde_json::Value {
    serde_json::json!({
        "code": code,
        "summary": code.summary(),
        "explanation": code.explanation(),
        "example": code.example(),
        "fix": code.usual_fix(),
    })
}

fn code_to_markdown(code: Code) -> String {
    let meaning = wrap_text(&format!("{}. {}", code.summary(), code.explanation()), 0, 100);
    let fix = wrap_text(&format!("**Fix:** {}", code.usual_fix()), 0, 100);
    format!("## {code}\n\n{meaning}\n\n```text\n{}\n```\n\n{fix}\n", code.example())
}

fn render_help_page(code: Code, style: &Style) -> String {
    let title = wrap_text(&format!("{code}: {}", code.summary()), 0, style.width);
    let mut page =
        format!("{}\n\n{}\n", bold(&title, style), wrap_text(code.explanation(), 2, style.width));
    for (heading, text) in [("Example:", code.example()), ("How to fix it:", code.usual_fix())] {
        page += &format!("\n{}\n{}\n", bold(heading, style), wrap_text(text, 2, style.width));
    }
    page
}

fn bold(text: &str, style: &Style) -> String {
    let color = if style.color { Color::new().bold() } else { Color::new() };
    format!("{color}{text}{color:#}")
}

fn wrap_text(text: &str, indent: usize, width: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(width - 1)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false)
        .initial_indent(&indent)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}
