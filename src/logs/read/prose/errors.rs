//! The error lines of a text, each as its chain of wrapped errors.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::words::Found;
use crate::core::knowledge::catalogue;
use crate::core::{mask, text};
use crate::logs::facts::{ErrorLine, Event};
use crate::logs::read::clean::Cleaned;

const MAX_ERRORS: usize = 5;
const MAX_LINE: usize = 2000;
const MAX_LINK: usize = 200;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns of errors are tested")
}

pub fn read(cleaned: &Cleaned, range: Range<usize>) -> Vec<Found> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?:^|[ *])(?:(?:error|Error|ERROR)(?: TS[0-9]+)?: +|([A-Za-z.]+(?:Error|Exception): ))",
        )
    });
    // These only say that there was an error, which stands elsewhere.
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"(?i)^(?:(?:update|preview|refresh|destroy) failed\.?$|command failed with exit|code: |exit status",
            r"|(?:an unhandled error occurred: )?program exited with|.*unhandled exception:$|process completed with",
            r"|the pulumi cli encountered a|one or more errors occurred$)",
        ))
    });
    let line_at = |start: usize| {
        let end = cleaned.next_line_start(start);
        (String::from_utf8_lossy(&cleaned.text[start..end.min(start + MAX_LINE)]), end)
    };
    let (mut found, mut start) = (Vec::new(), range.start);
    while start < range.end && found.len() < MAX_ERRORS {
        let (line, end) = line_at(start);
        if let Some(marker) = START.captures(&line) {
            let from = marker.get(1).map_or(marker.get_match().end(), |class| class.start());
            let mut message = line[from..].trim().to_owned();
            if !SUMMARY.is_match(&message) {
                if message.ends_with(':') && end < cleaned.text.len() {
                    message =
                        format!("{message} {}", line_at(end).0.trim().trim_start_matches("* "));
                }
                let chain = chain(&message);
                let text = chain.last().cloned().unwrap_or_default();
                found.extend((!text.is_empty()).then(|| Found {
                    event: Event::ErrorLine(ErrorLine { chain }),
                    offset: start,
                    text,
                }));
            }
        }
        start = end;
    }
    found
}

/// From the outermost error to the innermost, without the links that only carry the next.
fn chain(message: &str) -> Vec<String> {
    static CARRIER: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"rpc error: code = \w+ desc = |[0-9]+ errors? occurred: (?:\* )?|(?:Preview|Plan apply) failed: |: provider=\S+$|\S+\.go:[0-9]+: |sdk\.helper_schema: ",
        )
    });
    let mut chain = Vec::<String>::new();
    for link in masked(&CARRIER.replace_all(message, "")).split(": ").map(str::trim) {
        // A link of a word or two, such as `EOF`, says little without the one before it.
        match chain.last_mut().filter(|_| link.split(' ').count() < 3) {
            Some(last) => *last = format!("{last}: {link}"),
            None => chain.push(link.into()),
        }
    }
    chain.iter().map(|link| text::shorten(link, MAX_LINK)).filter(|link| !link.is_empty()).collect()
}

/// An error may quote any value, so this is stricter than for a message whose words are known.
fn masked(message: &str) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| regex(r" \([^ ()=]*\)"));
    static BEFORE_A_NAME: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"(?i)\b(?:(?:stack|project|output|property|attribute|argument|field|module|variable|permission|reading)(?: named| name)?:? ",
            r"|KeyError: |NameError: name |(?:status|error)?code[=:] ?)$",
        ))
    });
    let is_name = |quoted: &str, before: &str| {
        BEFORE_A_NAME.is_match(before) && !quoted.contains(' ')
            || quoted.starts_with("urn:pulumi:")
            || catalogue::has_package(quoted)
            || quoted.chars().count() == 1
    };
    let outline = mask::text(&mask::literals(&ID.replace_all(message, ""), is_name));
    let word = |word: &str| {
        let is_mixed = |run: &str| run.len() > 5 && run.contains(|c: char| c.is_ascii_digit());
        let may_be_id = word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed);
        let end = if word.ends_with(':') { ":" } else { "" };
        if may_be_id && !word.contains("urn:pulumi:") { format!("***{end}") } else { word.into() }
    };
    outline.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
