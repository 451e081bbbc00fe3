//! One line of a log, and the helpers that remove formatting such as color codes from it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::core::text::compile_bytes_regex;

/// Matches ANSI color codes, even if the escape character was spelled out or lost, and Pulumi's own
/// color tags.
static COLOR_CODE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_bytes_regex(concat!(
        r"\x1b\[[0-9;?]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|<\{%[^%]*%\}>",
        r"|(?:\\+(?:u001[bB]|x1[bB]|033|e)|\^\[|\xe2\x90\x9b|\xef\xbf\xbd)?\[[0-9;]+m",
    ))
});

#[derive(Default)]
pub struct LogLine<'a> {
    pub text: Cow<'a, [u8]>,
    /// The line number in the input. Lines inside one JSON event share a number.
    pub number: usize,
    /// The line's width in characters, before colors and prefixes were removed. It is 0 for a line
    /// that was extracted from a JSON log entry.
    pub width_before_cleaning: usize,
}

impl LogLine<'_> {
    pub fn drop_leading_bytes(&mut self, length: usize) {
        match &mut self.text {
            Cow::Borrowed(text) => *text = &text[length..],
            Cow::Owned(text) => drop(text.drain(..length)),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii_start().is_empty()
    }
}

pub fn strip_colors(line: &[u8]) -> Cow<'_, [u8]> {
    match memchr::memchr3(b'[', b'%', 0x1b, line) {
        Some(_) => COLOR_CODE_PATTERN.replace_all(line, &b""[..]),
        None => line.into(),
    }
}
