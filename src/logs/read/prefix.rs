//! Removes the prefixes that CI systems, containers and log services add to each line.
//!
//! Timestamps and labels such as `web |` are recognized by their format. Other prefixes are
//! detected by comparing neighboring lines: if the lines start with the same words, those words are
//! a prefix, unless they look like a sentence. The numbers in a prefix may differ between lines.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::LogLine;
use crate::core::text::compile_bytes_regex;

/// Matches the line prefixes that have a fixed format: timestamps with any job name and log level,
/// Markdown quote markers, and container labels such as `web |`.
static KNOWN_LINE_PREFIX_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_bytes_regex(concat!(
        r"^(?:(?:[^\t]{1,80}\t){0,2}\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?",
        r"(?:Z|[+-]\d\d:?\d\d)?\]?(?:\t[A-Z]+\t\w+)?(?: \d\d[OE]\+?| std(?:out|err) [FP])?(?:[ \t]|$)",
        r"|#\d+ \d+\.\d+ |##\[\w+\]| {0,4}[>|](?: |$)|[\w.-]+ +\|(?: |$)|pulumi(?:\.exe)? : )+",
    ))
});

/// Pulumi often starts several consecutive lines with one of these words. They are part of the
/// message, so they must not be stripped like a prefix that a CI system adds to each line.
const COMMON_FIRST_WORDS_IN_PULUMI_OUTPUT: [&[u8]; 6] =
    [b"error", b"warning", b"panic", b"fatal", b"Error", b"resource"];
const MAX_WORDS_IN_LINE_PREFIX: usize = 6;
/// The maximum number of different line prefixes to detect in one chunk of a log. A log has several
/// prefixes if, for example, it interleaves the output of several containers.
const MAX_DETECTED_PREFIXES: usize = 16;
/// The maximum number of prefixes to strip from the start of one log line. A line can have several,
/// for example if a task runner, a container and a CI system each add their own.
const MAX_NESTED_PREFIXES: usize = 3;

pub fn strip_line_prefixes(lines: &mut [LogLine]) {
    lines.iter_mut().for_each(strip_fixed_format_prefix);
    for _ in 0..MAX_NESTED_PREFIXES {
        let mut detected = find_label_like_line_prefixes(lines);
        if detected.is_empty() {
            detected.extend(find_common_prefix(lines));
        }
        if detected.is_empty() {
            return;
        }
        for line in lines.iter_mut() {
            if let Some(length) =
                detected.iter().find_map(|prefix| matching_prefix_length(&line.text, prefix))
            {
                line.drop_leading_bytes(length);
                strip_fixed_format_prefix(line);
            }
        }
    }
}

fn strip_fixed_format_prefix(line: &mut LogLine) {
    if let Some(length) = KNOWN_LINE_PREFIX_PATTERN.find(&line.text).map(|prefix| prefix.end()) {
        line.drop_leading_bytes(length);
    }
}

/// Finds prefixes that look like a label, such as `[pod/a]` or `app:deploy:`, on three consecutive
/// lines.
fn find_label_like_line_prefixes(lines: &[LogLine]) -> Vec<Vec<u8>> {
    let mut detected: Vec<Vec<u8>> = Vec::new();
    for run in lines.windows(3) {
        let first = &*run[0].text;
        if first.first() != run[1].text.first()
            || detected.iter().any(|prefix| matching_prefix_length(first, prefix).is_some())
        {
            continue;
        }
        let is_label = |start: &&[u8]| matches!(start.last(), Some(b':' | b']' | b'|' | b'>'));
        if let Some(label) = candidate_prefixes(first).find(is_label)
            && !label.contains(&b'(')
            && run[1..].iter().all(|line| matching_prefix_length(&line.text, label).is_some())
        {
            detected.push(label.to_vec());
            if detected.len() == MAX_DETECTED_PREFIXES {
                break;
            }
        }
    }
    detected
}

/// Finds a prefix that every line starts with. Unlike a label such as `[pod/a]`, this prefix can be
/// ordinary text that a few lines might share by chance, so all of the lines must have it.
fn find_common_prefix(lines: &[LogLine]) -> Option<Vec<u8>> {
    // A long log is read in chunks, which may start or end in the middle of a line. So if there are
    // many lines, ignore the first and the last.
    let whole = if lines.len() > 100 { &lines[1..lines.len() - 1] } else { lines };
    let mut non_blank = whole.iter().filter(|line| !line.is_blank());
    let first = non_blank.next()?;
    non_blank.clone().nth(1)?;
    let is_shared = |start: &&[u8]| {
        non_blank.clone().all(|line| matching_prefix_length(&line.text, start).is_some())
    };
    let prefix = candidate_prefixes(&first.text).take_while(is_shared).last()?;
    // If there are only a few lines, do not treat a single lowercase word as a prefix. A few lines
    // of prose can start with the same word by chance.
    if prefix.iter().all(u8::is_ascii_lowercase) && lines.len() < 8 {
        return None;
    }
    // A prefix that a tool added is followed by different text on different lines. If the next word
    // is also the same on every line, the lines are a table or a repeated message, so strip
    // nothing.
    let next_word = |line: &LogLine| {
        let rest = &line.text[matching_prefix_length(&line.text, prefix).unwrap_or_default()..];
        rest.trim_ascii_start().split(u8::is_ascii_whitespace).next().map(<[u8]>::to_vec)
    };
    non_blank.any(|line| next_word(line) != next_word(first)).then(|| prefix.to_vec())
}

/// Yields the possible prefixes that a CI system or log service may have added to a line: its first
/// word, its first two words, and so on. Stops at the first word that looks like part of the
/// message itself, such as `error` or a quoted string.
fn candidate_prefixes(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    let mut after_plain_word = false;
    let next = move || {
        let rest = line[end..].trim_ascii_start();
        if end == 0 && rest.len() < line.len() {
            return None;
        }
        let word = rest.split(u8::is_ascii_whitespace).next()?;
        let bare = word.strip_prefix(b"[").unwrap_or(word);
        let bare = bare.strip_suffix(b":").unwrap_or(bare);
        let is_plain = bare.iter().all(u8::is_ascii_alphabetic);
        let is_sentence = is_plain && after_plain_word && bare.iter().any(u8::is_ascii_lowercase);
        let is_quoted = word.iter().any(|byte| matches!(byte, b'"' | b'\'' | b'{'));
        if word.is_empty()
            || is_sentence
            || is_quoted
            || COMMON_FIRST_WORDS_IN_PULUMI_OUTPUT.contains(&bare)
        {
            return None;
        }
        end = line.len() - rest.len() + word.len();
        after_plain_word = is_plain;
        Some(&line[..end])
    };
    std::iter::from_fn(next).take(MAX_WORDS_IN_LINE_PREFIX)
}

/// If the line starts with `prefix`, returns the length of the prefix and the one space or tab
/// after it. Numbers, such as timestamps, may differ between the line and the prefix.
fn matching_prefix_length(line: &[u8], mut prefix: &[u8]) -> Option<usize> {
    let run = |text: &[u8], class: fn(&u8) -> bool| text.iter().take_while(|it| class(it)).count();
    let mut rest = line;
    while let Some(wanted) = prefix.first() {
        let found = rest.first()?;
        let (in_prefix, in_line) = if wanted.is_ascii_digit() && found.is_ascii_digit() {
            (run(prefix, u8::is_ascii_digit), run(rest, u8::is_ascii_digit))
        } else if wanted != found {
            return None;
        } else if *wanted == b' ' {
            (run(prefix, u8::is_ascii_whitespace), run(rest, u8::is_ascii_whitespace))
        } else {
            (1, 1)
        };
        prefix = &prefix[in_prefix..];
        rest = &rest[in_line..];
    }
    match rest {
        [] => Some(line.len()),
        [b' ' | b'\t', after @ ..] => Some(line.len() - after.len()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_prefixes(text: &str) -> String {
        let mut lines: Vec<_> = text
            .lines()
            .map(|text| LogLine { text: text.as_bytes().into(), ..LogLine::default() })
            .collect();
        strip_line_prefixes(&mut lines);
        lines.iter().map(|line| String::from_utf8_lossy(&line.text) + "\n").collect()
    }

    #[test]
    fn a_label_is_removed_when_prose_surrounds_the_log() {
        let text = "It fails:\n[a 9] one\n[a 10]\n[a 11]   two\nAny idea?\n";
        assert_eq!(without_prefixes(text), "It fails:\none\n\n  two\nAny idea?\n");
    }

    #[test]
    fn repeated_messages_and_tables_have_no_prefix() {
        for line in [
            "warning: a\n",
            "failed to download plugin: acme-1.0.0: EOF\n",
            "[resource plugin acme-1.0.0] installing\n",
            "azure-native resource 2.0.0 5 MB\n",
            "acme:index:Queue (orders): error: EOF\n",
        ] {
            assert_eq!(without_prefixes(&line.repeat(4)), line.repeat(4));
        }
    }
}
