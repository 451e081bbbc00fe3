//! The words of a log that a finding shows: whole, on one line, and harmless.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::clean::Cleaned;
use super::fields::Spans;
use crate::core::mask;
use crate::core::text::regex;

const MAX_QUOTE: usize = 300;

/// A panic can print any value, so only the words of Go's and Pulumi's own messages are shown.
const TRACE_WORDS: &str = "panic fatal error runtime a an the is not to of in on or out with and \
    has failed assertion failure precondition interface conversion nil invalid memory address \
    pointer dereference index range length slice bounds capacity assignment entry map concurrent \
    read write writes iteration integer divide by zero reflect call using value type hash \
    unhashable comparing uncomparable close closed channel send stack overflow missing method \
    goroutine running recovered signal exception sigsegv sigill sigbus segmentation violation \
    illegal instruction bus init grpc register rpc handlers no version provider providers from \
    step generator unexpected unknown resource property expected must be cannot";

/// The matched text, widened to whole words.
pub fn of_match(cleaned: &Cleaned, whole: Range<usize>, spans: &Spans, pattern: &str) -> String {
    shorten(&mask::text(&on_one_line(cleaned, whole, spans, pattern)))
}

/// A line of a Go trace, up to its first word that is not known to be harmless.
pub fn of_trace(cleaned: &Cleaned, whole: Range<usize>, spans: &Spans, pattern: &str) -> String {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^[\w./@+-]*/[\w./@+-]+(?:\(\*?\w+\)[\w.]*|:\d+)?"));
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(?:\[[-:\d]{1,12}\]|\d{1,3}|0x[0-9a-f]{1,8})$"));
    static GO_TYPE: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"^(?:\*|\[\]|map\[\w+\])*(?:\{\}|interface|string|bool|u?int\d*|float\d+|\w+\.\w+)$")
    });
    let line = on_one_line(cleaned, whole, spans, pattern);
    if let Some(frame) = FRAME.find(&line) {
        return shorten(&mask::text(frame.as_str()));
    }
    let names_types = line.starts_with("panic: interface conversion: ");
    let is_harmless = |word: &&str| {
        let word = word.trim_end_matches([':', ',', '.']);
        let bare = word.trim_matches(['[', ']']);
        TRACE_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(bare))
            || NUMBER.is_match(word)
            || names_types && GO_TYPE.is_match(word)
    };
    let kept = line.split(' ').take_while(is_harmless).collect::<Vec<_>>().join(" ");
    shorten(&if kept.len() < line.len() { format!("{kept} ...") } else { kept })
}

fn on_one_line(cleaned: &Cleaned, whole: Range<usize>, spans: &Spans, pattern: &str) -> String {
    let text = &cleaned.text;
    let is_mid_word = |at: usize| {
        let around =
            [at.checked_sub(1), Some(at + 1)].map(|at| text.get(at?).map(|&byte| char::from(byte)));
        let [Some(before), Some(after)] = around else { return false };
        spans.iter().any(|(_, span)| span.start < at && at < span.end)
            || !pattern.contains(&format!("{before} {after}"))
                && pattern.contains(&format!("{before}{after}"))
    };
    let kept = widen(text, whole).take(MAX_QUOTE * 8);
    let kept: Vec<_> =
        kept.filter(|&at| text[at] != b'\n' || !is_mid_word(at)).map(|at| text[at]).collect();
    String::from_utf8_lossy(&kept).replace('\n', " ").trim().into()
}

/// A pattern may start or end inside a word or a path.
fn widen(text: &[u8], whole: Range<usize>) -> Range<usize> {
    let in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./\\~".contains(byte) || *byte > 0x7f;
    let matched = &text[whole.clone()];
    let Range { mut start, mut end } = whole;
    if matched.first().is_some_and(in_word) {
        let before = text[..start].iter().rev().take(MAX_QUOTE);
        let word = &text[start - before.take_while(|byte| in_word(byte)).count()..start];
        // Progress dots are glued to the message that follows them.
        if !word.ends_with(b"..") {
            start -= word.len();
        }
    }
    if matched.last().is_some_and(in_word) {
        end += text[end..].iter().take(MAX_QUOTE).take_while(|byte| in_word(byte)).count();
    }
    start..end
}

/// Cuts between words.
fn shorten(text: &str) -> String {
    let Some((limit, _)) = text.char_indices().nth(MAX_QUOTE) else { return text.into() };
    format!("{} ...", &text[..text[..limit].rfind(' ').unwrap_or(limit)])
}
