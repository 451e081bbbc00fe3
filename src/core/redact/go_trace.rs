//! Redacts the lines of a Go panic, which can contain any value.

use std::sync::LazyLock;

use regex::Regex;

use super::redacted::RedactedText;
use super::words;
use crate::core::text::compile_regex;

/// Words that appear in Go's and Pulumi's own panic messages and are safe to show.
const NON_SECRET_PANIC_WORDS: &str = "\
    panic fatal error runtime a an the is not to of in on or out with and \
    has failed assertion failure precondition interface conversion nil invalid memory address \
    pointer dereference index range length slice bounds capacity assignment entry map concurrent \
    read write writes iteration integer divide by zero reflect call using value type hash \
    unhashable comparing uncomparable close closed channel send stack overflow missing method \
    goroutine running recovered signal exception sigsegv sigill sigbus segmentation violation \
    illegal instruction bus init grpc register rpc handlers no version provider providers from \
    step generator unexpected unknown resource property expected must be cannot";

/// Truncates a line of a Go panic trace at the first word that could be a secret or a resource
/// value. Only stack frames, the usual words of a panic message, short numbers and Go type names
/// are kept.
pub fn redact_go_trace_line(line: &str) -> RedactedText {
    static STACK_FRAME_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^[\w./@+-]*/[\w./@+-]+(?:\(\*?\w+\)[\w.]*|:\d+)?"));
    static NON_SECRET_NUMBER_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^(?:\[[-:\d]{1,12}\]|\d{1,3}|0x[0-9a-f]{1,8})$"));
    static GO_TYPE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"^(?:\*|\[\]|map\[\w+\])*(?:\{\}|interface|string|bool|u?int\d*|float\d+|\w+\.\w+)$",
        )
    });
    if let Some(frame) = STACK_FRAME_PATTERN.find(line) {
        return words::redact_text(frame.as_str());
    }
    let lists_types = line.starts_with("panic: interface conversion: ");
    let is_harmless = |word: &&str| {
        let word = word.trim_end_matches([':', ',', '.']);
        let without_brackets = word.trim_matches(['[', ']']);
        NON_SECRET_PANIC_WORDS
            .split(' ')
            .any(|safe_word| safe_word.eq_ignore_ascii_case(without_brackets))
            || NON_SECRET_NUMBER_PATTERN.is_match(word)
            || lists_types && GO_TYPE_PATTERN.is_match(word)
    };
    let kept = line.split(' ').take_while(is_harmless).collect::<Vec<_>>().join(" ");
    RedactedText(if kept.len() < line.len() { format!("{kept} ...") } else { kept })
}
