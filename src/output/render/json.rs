//! Serializes the JSON and SARIF reports to strings that are safe to print in a terminal or a CI
//! log.

use std::io::{self, Write};

use serde::Serialize;

use crate::core::text::{is_unprintable, replace_ci_logging_commands};

/// Formats a value as indented JSON, and escapes control characters that a terminal would
/// interpret.
pub fn to_escaped_json(value: &impl Serialize) -> String {
    let mut buffer = JsonBuffer(Vec::new());
    serde_json::to_writer_pretty(&mut buffer, value).expect("report map keys are strings");
    let json = String::from_utf8(buffer.0).expect("JSON is UTF-8") + "\n";
    // A CI runner executes logging commands such as `##[error]` even inside a JSON string.
    let json = replace_ci_logging_commands(json, r"#\u0023${1}[");
    if json.is_ascii() && !json.contains('\x7f') {
        return json;
    }
    let escape = |c: char| {
        if is_unprintable(c) && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
    };
    json.chars().map(escape).collect()
}

/// A byte buffer that is fast for indented JSON. serde_json writes indentation two bytes at a time,
/// and calling musl's `memcpy` for each pair would take a tenth of the time of a large scan.
struct JsonBuffer(Vec<u8>);

impl Write for JsonBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match *bytes {
            [only] => self.0.push(only),
            [first, second] => self.0.extend([first, second]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
