//! Finds where JSON tokens start and end, using SIMD. Each function returns `None` if the token is
//! invalid or truncated.
//!
//! Common cases are inlined. Rare cases are separate functions, to reduce register pressure.

use wide::u8x16;

const SIMD_LANES: usize = 16;
const EIGHT_SPACES: [u8; 8] = [b' '; 8];
/// How many bytes the lexer looks ahead when it skips the indentation after a line break. This
/// covers the whole indentation unless the JSON is deeply nested.
const INDENT_LOOKAHEAD_BYTES: usize = 64;
/// A number with this many digits and an exponent of at most two digits always fits in an `f64`.
const MAX_DIGITS_THAT_FIT_IN_F64: usize = 200;

pub fn is_json_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// The next byte that is not white space, and its index.
#[inline(always)]
pub fn next_token(data: &[u8], at: usize) -> Option<(u8, usize)> {
    let byte = *data.get(at)?;
    if byte > b' ' {
        return Some((byte, at));
    }
    if byte == b'\n'
        && let Some(line) = fixed_size_slice_at::<INDENT_LOOKAHEAD_BYTES>(data, at)
        && let Some(column) = index_after_indentation(line, |byte| byte > b' ')
    {
        return Some((line[column], at + column));
    }
    next_token_slow(data, at)
}

/// Skips a line break and the indentation after it. Returns the index of the byte that follows, or
/// `None` if `is_wanted` returns false for that byte.
#[inline(always)]
fn index_after_indentation(
    line: &[u8; INDENT_LOOKAHEAD_BYTES],
    is_wanted: impl Fn(u8) -> bool,
) -> Option<usize> {
    // Skip the spaces with a plain loop. The loop is faster than SIMD here, because the CPU's
    // branch predictor learns the indentation depth.
    let mut column = 1;
    while column < INDENT_LOOKAHEAD_BYTES - 2 * EIGHT_SPACES.len()
        && line[column..].starts_with(&EIGHT_SPACES)
    {
        column += EIGHT_SPACES.len();
    }
    // Pulumi indents JSON by four spaces, and jq by two.
    for step in [4, 2] {
        if is_wanted(line[column]) {
            return Some(column);
        }
        if line[column..].starts_with(&EIGHT_SPACES[..step]) {
            column += step;
        }
    }
    is_wanted(line[column]).then_some(column)
}

/// An object member's key, the first byte of its value, and the index where that value starts.
pub struct JsonMemberStart<'a> {
    pub key: &'a [u8],
    pub value_first_byte: u8,
    pub value_start: usize,
}

/// Reads the object member that starts at the next token, whatever its formatting.
#[inline(always)]
pub fn read_member(data: &[u8], at: usize) -> Option<JsonMemberStart<'_>> {
    let (b'"', quote) = next_token(data, at)? else { return None };
    let end = index_after_closing_quote(data, quote + 1)?;
    let (value_first_byte, value_start) = next_token(data, index_after_colon(data, end)?)?;
    Some(JsonMemberStart { key: data.get(quote + 1..end - 1)?, value_first_byte, value_start })
}

/// Reads the object member after the comma at index `at`. Returns `None` unless the member has a
/// short key with no escapes and the usual formatting, as most members do. This function is faster
/// than `read_member` because it needs only one bounds check.
#[inline(always)]
pub fn read_member_fast(data: &[u8], at: usize) -> Option<JsonMemberStart<'_>> {
    let text = fixed_size_slice_at::<{ INDENT_LOOKAHEAD_BYTES + 3 * SIMD_LANES }>(data, at)?;
    let key = match text.first_chunk()? {
        b",\n" => 2 + index_after_indentation(fixed_size_slice_at(text, 1)?, |byte| byte == b'"')?,
        b",\"" => 2,
        _ => return None,
    };
    let length =
        first_quote_backslash_or_control(fixed_size_slice_at(text, key)?).or_else(|| {
            Some(
                SIMD_LANES
                    + first_quote_backslash_or_control(fixed_size_slice_at(
                        text,
                        key + SIMD_LANES,
                    )?)?,
            )
        })?;
    let end = key + length;
    let [b'"', b':', next, after] = *fixed_size_slice_at(text, end)? else { return None };
    let (first, start) = if next == b' ' { (after, end + 3) } else { (next, end + 2) };
    (first > b' ').then_some(JsonMemberStart {
        key: &text[key..end],
        value_first_byte: first,
        value_start: at + start,
    })
}

#[inline(never)]
fn next_token_slow(data: &[u8], mut at: usize) -> Option<(u8, usize)> {
    while is_json_whitespace(*data.get(at)?) {
        at += if data[at..].starts_with(&EIGHT_SPACES) { EIGHT_SPACES.len() } else { 1 };
    }
    Some((data[at], at))
}

/// The index just after the colon that follows a key, skipping one space if there is one.
#[inline(always)]
pub fn index_after_colon(data: &[u8], at: usize) -> Option<usize> {
    if fixed_size_slice_at(data, at)? == b": " {
        return Some(at + 2);
    }
    next_token(data, at).filter(|(byte, _)| *byte == b':').map(|(_, colon)| colon + 1)
}

/// The next quote, backslash or control character, and its index.
#[inline(always)]
pub fn find_quote_backslash_or_control(data: &[u8], mut at: usize) -> Option<(u8, usize)> {
    while let Some(blocks) = fixed_size_slice_at::<{ 2 * SIMD_LANES }>(data, at) {
        for block in blocks.as_chunks().0 {
            if let Some(lane) = first_quote_backslash_or_control(block) {
                return Some((block[lane], at + lane));
            }
            at += SIMD_LANES;
        }
    }
    find_quote_backslash_or_control_without_simd(data, at)
}

#[inline(always)]
fn first_quote_backslash_or_control(block: &[u8; SIMD_LANES]) -> Option<usize> {
    let block = u8x16::from_array(*block);
    // Find quotes and control characters with a single `< 0x21` comparison. XOR with 0x02 turns `"`
    // (0x22) into 0x20, and keeps control characters below 0x20. The top bit of both operands is
    // also flipped, because SSE2 can only compare signed bytes.
    let flipped = (block ^ u8x16::splat(0x80 | (b'"' ^ 0x20))).cast_signed();
    let is_low = flipped.simd_lt(u8x16::splat(0x80 | 0x21).cast_signed()).cast_unsigned();
    let stops = (is_low | block.simd_eq(u8x16::splat(b'\\'))).to_bitmask();
    (stops != 0).then(|| stops.trailing_zeros() as usize)
}

#[cold]
#[inline(never)]
fn find_quote_backslash_or_control_without_simd(data: &[u8], at: usize) -> Option<(u8, usize)> {
    let at = at + data.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))?;
    Some((data[at], at))
}

/// The index just after the closing quote of a string. `at` is an index inside the string.
#[inline(always)]
pub fn index_after_closing_quote(data: &[u8], at: usize) -> Option<usize> {
    match find_quote_backslash_or_control(data, at)? {
        (b'"', quote) => Some(quote + 1),
        (_, escape) => index_after_escaped_string(data, escape),
    }
}

#[inline(never)]
fn index_after_escaped_string(data: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += match data.get(at..)? {
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
        match find_quote_backslash_or_control(data, at)? {
            (b'"', quote) => return Some(quote + 1),
            (_, escape) => at = escape,
        }
    }
}

#[inline(always)]
pub fn index_after_keyword(data: &[u8], at: usize, word: &[u8]) -> Option<usize> {
    data.get(at..)?.starts_with(word).then_some(at + word.len())
}

pub fn index_after_number(data: &[u8], mut at: usize) -> Option<usize> {
    let digits = |at: usize| {
        let count = data.get(at..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (1..=MAX_DIGITS_THAT_FIT_IN_F64).contains(&count).then_some(at + count)
    };
    at += usize::from(*data.get(at)? == b'-');
    at = if *data.get(at)? == b'0' { at + 1 } else { digits(at)? };
    if *data.get(at)? == b'.' {
        at = digits(at + 1)?;
    }
    if matches!(data.get(at)?, b'e' | b'E') {
        let start = at + 1 + usize::from(matches!(data.get(at + 1)?, b'+' | b'-'));
        at = digits(start).filter(|end| end - start <= 2)?;
    }
    Some(at)
}

#[inline(always)]
fn fixed_size_slice_at<const LENGTH: usize>(data: &[u8], at: usize) -> Option<&[u8; LENGTH]> {
    data.get(at..at + LENGTH)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_after_any_indentation() {
        for (line_break, unit) in [("\n", " "), ("\r\n", " "), ("\n", "\t"), ("\n\n", " \t")] {
            for (depth, after) in
                (0..80).flat_map(|depth| [(depth, 0), (depth, INDENT_LOOKAHEAD_BYTES)])
            {
                let space = format!("{line_break}{}", unit.repeat(depth));
                let text = format!("{space}x{}", " ".repeat(after));
                assert_eq!(next_token(text.as_bytes(), 0), Some((b'x', space.len())), "{text:?}");
                assert_eq!(next_token(space.as_bytes(), 0), None);
            }
        }
    }

    #[test]
    fn read_member_fast_agrees_with_read_member_or_returns_none() {
        let parts = |it: JsonMemberStart| (it.key.to_vec(), it.value_first_byte, it.value_start);
        let indents = (0..70).map(|depth| format!("\n{}", " ".repeat(depth)));
        for before in indents.chain(["", " ", "\r\n  ", "\n\t", "\n  x"].map(String::from)) {
            for length in 0..40 {
                for after in
                    ["\": 1", "\":1", "\":  1", "\" : 1", "\":\n1", "\\\": 1", "\n: 1", "\" 1"]
                {
                    let text = format!(",{before}\"{}{after}{:200}", "k".repeat(length), "");
                    let short = read_member_fast(text.as_bytes(), 0).map(parts);
                    let is_usual = ["", "\n  ", "\n    ", "\n        "].contains(&&*before)
                        && length < 2 * SIMD_LANES
                        && ["\": 1", "\":1"].contains(&after);
                    if is_usual || short.is_some() {
                        assert_eq!(short, read_member(text.as_bytes(), 1).map(parts), "{text:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn only_quotes_backslashes_and_control_characters_stop_a_string() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..70).map(move |at| (byte, at))) {
            let mut text = [b'a'; 70];
            text[at] = byte;
            let stops = byte == b'"' || byte == b'\\' || byte < 0x20;
            assert_eq!(find_quote_backslash_or_control(&text, 0), stops.then_some((byte, at)));
        }
    }
}
