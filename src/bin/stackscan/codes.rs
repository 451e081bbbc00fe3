//! `stackscan codes`.

use stackscan::{Code, Format};

pub fn render(only: Option<Code>, format: Format, width: usize) -> String {
    let codes = only.as_ref().map_or(Code::ALL, std::slice::from_ref).iter();
    match format {
        Format::Json => {
            let entry = |code: &Code| serde_json::json!({"code": code, "summary": code.summary(), "explanation": code.explanation()});
            format!("{:#}\n", codes.map(entry).collect::<serde_json::Value>())
        }
        Format::Markdown => {
            let section = |code: &Code| {
                format!(
                    "## {code}\n\n{}\n",
                    textwrap::fill(
                        &format!("{}. {}", code.summary(), code.explanation()),
                        wrapping(100)
                    )
                )
            };
            codes.map(section).collect::<Vec<_>>().join("\n")
        }
        _ => {
            let indented = |text: &str| {
                textwrap::fill(
                    text,
                    wrapping(width).initial_indent("    ").subsequent_indent("    "),
                )
            };
            let explanation = only.map(|code| format!("\n{}\n", indented(code.explanation())));
            codes
                .map(|code| format!("{code}\n{}\n", indented(code.summary())))
                .chain(explanation)
                .collect()
        }
    }
}

fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation)
}
