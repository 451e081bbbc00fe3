//! Builds the excerpt of a log that a finding quotes. The excerpt is the text that a log rule
//! matched, extended so that no word is cut in half, and joined into a single line.

use std::ops::Range;

use super::clean::CleanedLogText;
use super::fields::CaptureSpans;
use crate::core::redact::MASK;

pub const MAX_LOG_QUOTE_LENGTH: usize = 300;

/// Returns the text that a log rule matched, extended to whole words and joined into one line.
///
/// `wildcards` has the spans that matched a `...` (any text) in the rule. Such a span is masked if
/// it contains quotes or brackets, because it may then contain a resource's property values.
pub fn build_single_line_quote(
    cleaned: &CleanedLogText,
    whole: Range<usize>,
    spans: &CaptureSpans,
    wildcards: &CaptureSpans,
    pattern: &str,
) -> String {
    let text = &cleaned.text;
    let is_mid_word = |at: usize| {
        let around =
            [at.checked_sub(1), Some(at + 1)].map(|at| text.get(at?).map(|&byte| char::from(byte)));
        let [Some(before), Some(after)] = around else { return false };
        spans.iter().any(|(_, span)| span.start < at && at < span.end)
            || !pattern.contains(&format!("{before} {after}"))
                && pattern.contains(&format!("{before}{after}"))
    };
    let kept = widen_to_whole_words(text, whole).take(MAX_LOG_QUOTE_LENGTH * 8);
    let may_hold_value = |span: &&Range<usize>| {
        let with_delimiters = &text[span.start.saturating_sub(1)..span.end];
        with_delimiters.iter().any(|byte| b"\"'[{".contains(byte))
    };
    let masked: Vec<_> = wildcards.iter().map(|(_, span)| span).filter(may_hold_value).collect();
    let kept: Vec<u8> = kept
        .flat_map(|at| match masked.iter().find(|span| span.contains(&at)) {
            Some(span) if span.start == at => MASK.as_bytes(),
            Some(_) => &[],
            None if text[at] == b'\n' && is_mid_word(at) => &[],
            None => &text[at..=at],
        })
        .copied()
        .collect();
    String::from_utf8_lossy(&kept).replace('\n', " ").trim().into()
}

/// Extends a match to whole words, because a pattern may start or end inside a word or a path.
fn widen_to_whole_words(text: &[u8], whole: Range<usize>) -> Range<usize> {
    let in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./\\~".contains(byte) || *byte > 0x7f;
    let matched = &text[whole.clone()];
    let Range { mut start, mut end } = whole;
    if matched.first().is_some_and(in_word) {
        let before = text[..start].iter().rev().take(MAX_LOG_QUOTE_LENGTH);
        let word = &text[start - before.take_while(|byte| in_word(byte)).count()..start];
        // Leave out progress dots, which are printed with no space before the next message.
        if !word.ends_with(b"..") {
            start -= word.len();
        }
    }
    if matched.last().is_some_and(in_word) {
        end +=
            text[end..].iter().take(MAX_LOG_QUOTE_LENGTH).take_while(|byte| in_word(byte)).count();
    }
    start..end
}
