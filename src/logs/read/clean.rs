//! Removes the formatting that terminals, CI systems, JSON logs and Markdown add to a message.
//!
//! In the cleaned text, each run of whitespace is collapsed to a single space or a single line
//! feed. A space always separates two words. A line feed is ambiguous: it may be a real line break,
//! or a place where the terminal wrapped in the middle of a word.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::{LogLine, strip_colors};
use super::lines;
use crate::core::text::compile_bytes_regex;

/// Matches an incomplete color code or escape sequence at the end of a wrapped line.
static INCOMPLETE_ESCAPE_SEQUENCE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_bytes_regex(r"(?:(?:\x1b|\\+u001b)(?:\[[0-9;]*)?|\\+(?:u[0-9a-f]{0,3})?)$")
});

/// Log text without colors, line prefixes and escapes, and the position of each line in it.
#[derive(Default)]
pub struct CleanedLogText {
    pub text: Vec<u8>,
    pub line_starts: Vec<LineStart>,
    /// Whether the text being cleaned is inside a Windows path such as `C:\new\tmp`, where `\n` and
    /// `\t` are not escapes. Becomes true after a single backslash that does not start a JSON
    /// escape.
    is_reading_windows_path: bool,
}

#[derive(Clone, Copy, Default)]
pub struct LineStart {
    pub byte_offset: usize,
    /// The line number in the input. If one input line has a JSON string with escaped line breaks,
    /// all the lines decoded from that string share its number.
    pub line_number: usize,
    pub indent: usize,
    /// The width of the previous line in the input, which is used to detect lines that a terminal
    /// wrapped. It is 0 if there is no previous line, or if the line break was decoded from JSON.
    pub previous_line_width: usize,
}

impl CleanedLogText {
    /// Returns the text of the line at `index`.
    pub fn line(&self, index: usize) -> &[u8] {
        let end = self.line_starts.get(index + 1).map_or(self.text.len(), |next| next.byte_offset);
        &self.text[self.line_starts[index].byte_offset..end]
    }

    pub fn line_index_at_offset(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|line| line.byte_offset <= offset).saturating_sub(1)
    }

    /// Returns a copy that contains only the lines with these indexes.
    pub fn copy_selected_lines(&self, indexes: impl Iterator<Item = usize>) -> Self {
        let mut excerpt = Self::default();
        for index in indexes {
            excerpt
                .line_starts
                .push(LineStart { byte_offset: excerpt.text.len(), ..self.line_starts[index] });
            excerpt.text.extend(self.line(index));
        }
        excerpt
    }

    pub fn line_number_at_offset(&self, offset: usize) -> usize {
        self.line_starts.get(self.line_index_at_offset(offset)).map_or(1, |line| line.line_number)
    }

    pub fn next_line_start_offset(&self, offset: usize) -> usize {
        self.line_starts
            .get(self.line_index_at_offset(offset) + 1)
            .map_or(self.text.len(), |line| line.byte_offset)
    }

    fn push_space(&mut self) {
        match self.text.last_mut() {
            Some(last @ (b' ' | b'\n')) => *last = b' ',
            _ => self.text.push(b' '),
        }
    }

    fn append_line_text(&mut self, mut rest: &[u8], number: usize) {
        while let Some(at) =
            rest.iter().position(|&byte| byte <= b' ' || matches!(byte, b'\\' | 0xc2 | 0xe2))
        {
            self.text.extend_from_slice(&rest[..at]);
            rest = match &rest[at..] {
                escape @ [b'\\', ..] => self.decode_backslash_escape(escape, number),
                // Text copied from a browser can contain no-break spaces.
                [0xc2, 0xa0, after @ ..] | [0..=b' ', after @ ..] => {
                    self.push_space();
                    after
                }
                // Convert curly quotes and Unicode hyphens, which word processors insert, back to
                // ASCII.
                [0xe2, 0x80, mark @ (0x90 | 0x91 | 0x98..=0x9f), after @ ..] => {
                    self.text.push(match mark {
                        0x90 | 0x91 => b'-',
                        0x98..=0x9b => b'\'',
                        _ => b'"',
                    });
                    after
                }
                other => {
                    self.text.push(other[0]);
                    &other[1..]
                }
            };
        }
        self.text.extend_from_slice(rest);
    }

    /// Decodes a run of backslashes and the character after it, and returns the remaining text.
    /// There can be many backslashes in a row, because a path may have been escaped several times.
    fn decode_backslash_escape<'a>(&mut self, text: &'a [u8], number: usize) -> &'a [u8] {
        let (run, after) = text.split_at(text.iter().take_while(|&&byte| byte == b'\\').count());
        let at_drive = matches!(self.text[..], [.., before, b'A'..=b'Z' | b'a'..=b'z', b':'] if !before.is_ascii_alphanumeric());
        let is_escape = run.len() % 2 == 1 && !self.is_reading_windows_path && !at_drive;
        match after {
            [b'"', ..] => self.is_reading_windows_path = false,
            [letter @ (b'n' | b'r' | b't'), rest @ ..] if is_escape => {
                self.push_space();
                if *letter == b'n' {
                    let indent = rest.iter().take_while(|byte| **byte == b' ').count();
                    self.line_starts.push(LineStart {
                        byte_offset: self.text.len(),
                        line_number: number,
                        indent,
                        previous_line_width: 0,
                    });
                }
                return rest;
            }
            [b'u', b'0', b'0', high @ b'2'..=b'7', low, rest @ ..]
                if is_escape && low.is_ascii_hexdigit() =>
            {
                let low = char::from(*low).to_digit(16).unwrap_or_default() as u8;
                self.text.push((high - b'0') * 16 + low);
                return rest;
            }
            _ => {
                self.is_reading_windows_path |= run.len() == 1;
                self.text.push(b'\\');
            }
        }
        after
    }
}

pub fn clean_log_text(raw: &[u8], first_line: usize) -> CleanedLogText {
    let mut cleaned =
        CleanedLogText { text: Vec::with_capacity(raw.len()), ..CleanedLogText::default() };
    let mut incomplete_escape = Vec::new();
    let mut last_indent = 0;
    let mut previous_line_width = 0;
    for LogLine { text, number, width_before_cleaning } in lines::split_into_lines(raw, first_line)
    {
        let mut line = &text[..];
        let joined;
        if !incomplete_escape.is_empty() {
            incomplete_escape.extend_from_slice(line);
            joined = strip_colors(&std::mem::take(&mut incomplete_escape)).into_owned();
            line = &joined;
        }
        // Choose the separator between this line and the previous one. In the cleaned text, a line
        // feed means that the two may be parts of one wrapped line. That is impossible if this line
        // is blank or is indented more than the previous line, so use a space in those cases.
        let indent = line.len() - line.trim_ascii_start().len();
        if indent == line.len() || indent > last_indent {
            cleaned.push_space();
            cleaned.is_reading_windows_path &= indent == 1;
        } else if !matches!(cleaned.text.last(), Some(b' ' | b'\n')) {
            cleaned.text.push(b'\n');
        }
        last_indent = indent;
        cleaned.line_starts.push(LineStart {
            byte_offset: cleaned.text.len(),
            line_number: number,
            indent,
            previous_line_width,
        });
        previous_line_width = width_before_cleaning;
        line = &line[indent..];
        let tail = line.len().saturating_sub(24);
        if memchr::memchr2(0x1b, b'\\', &line[tail..]).is_some()
            && let Some(cut) = INCOMPLETE_ESCAPE_SEQUENCE_PATTERN.find_at(line, tail)
        {
            incomplete_escape = cut.as_bytes().to_vec();
            line = &line[..cut.start()];
        }
        cleaned.is_reading_windows_path &= !line.starts_with(b"{\"");
        cleaned.append_line_text(line, number);
    }
    cleaned
}
