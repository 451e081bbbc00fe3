//! Converts a log rule's phrases to patterns. A phrase is case-insensitive message text, in which
//! `...` matches any text and `{name}` is a capture.

const PHRASE_WILDCARD: &str = "...";
/// The prefix of the regex capture group names that are generated for `...` wildcards in a log
/// rule's message text. Each name is this prefix followed by a number.
pub const WILDCARD_GROUP_PREFIX: &str = "wildcard";
const MAX_WILDCARD_MATCH_LENGTH: usize = 300;
/// The maximum length of the literal substring that is used to prefilter logs. To save time, the
/// regex for a log message is only run on logs that contain a substring of that message. A longer
/// substring would not filter logs any better, and would make the search index slower to build.
const MAX_PREFILTER_SUBSTRING_LENGTH: usize = 24;

/// Converts a phrase to an equivalent regex pattern. A phrase is the literal text of a log message,
/// in which `...` matches any text and `{name}` is a capture.
pub fn phrase_to_pattern(phrase: &str) -> String {
    let escape = |piece: &str| {
        let parts = piece.split_inclusive('}').map(|part| match split_trailing_placeholder(part) {
            Some((text, placeholder)) => regex::escape(text) + placeholder,
            None => regex::escape(part),
        });
        parts.collect::<String>()
    };
    let pieces = phrase.split(PHRASE_WILDCARD).enumerate().map(|(index, piece)| match index {
        0 => format!("(?i){}", escape(piece)),
        _ => format!(
            "(?<{WILDCARD_GROUP_PREFIX}{index}>.{{0,{MAX_WILDCARD_MATCH_LENGTH}}}?){}",
            escape(piece)
        ),
    });
    pieces.collect()
}

/// Returns a piece of literal text from `phrase`, outside its `...` wildcards and `{name}`
/// captures, that every match must contain. Whitespace is removed from the result.
pub fn find_prefilter_substring(phrase: &str) -> Vec<u8> {
    let parts = phrase.split(PHRASE_WILDCARD).flat_map(|piece| piece.split_inclusive('}'));
    let literals =
        parts.map(|part| split_trailing_placeholder(part).map_or(part, |(text, _)| text));
    let longest = literals.max_by_key(|literal| literal.len()).unwrap_or_default();
    longest.bytes().filter(|byte| *byte > b' ').take(MAX_PREFILTER_SUBSTRING_LENGTH).collect()
}

/// Splits `text {name}` into the text and the placeholder.
fn split_trailing_placeholder(part: &str) -> Option<(&str, &str)> {
    let start = part.rfind('{')?;
    let name = part[start + 1..].strip_suffix('}')?;
    (!name.is_empty() && name.bytes().all(|it| it.is_ascii_lowercase()))
        .then(|| part.split_at(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everything_except_wildcards_and_captures_is_literal() {
        let phrase = "plugin [{plugin}] (a) ... did not start";
        assert_eq!(
            phrase_to_pattern(phrase),
            r"(?i)plugin \[{plugin}\] \(a\) (?<wildcard1>.{0,300}?) did not start"
        );
        assert_eq!(find_prefilter_substring(phrase), b"didnotstart");
    }
}
