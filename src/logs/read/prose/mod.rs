//! Reads what a person wrote around a log, and the errors in it, by words and not by patterns. Only
//! the start and the end of a long text are read so.

mod commands;
mod errors;
mod setting;
mod versions;
mod words;

use super::clean::Cleaned;
use crate::logs::facts::{LogEvent, Position, Quote};
use words::Found;

/// How much of a text's start and end is read.
const REACH: usize = 64 << 10;

pub fn read(cleaned: &Cleaned, is_first: bool, is_last: bool) -> Vec<LogEvent> {
    let length = cleaned.text.len();
    let mut found = Vec::new();
    if is_first {
        let words = words::split(cleaned, REACH);
        found.extend(versions::read(&words));
        found.extend(commands::read(&words));
        found.extend(setting::read(&words));
        found.extend(errors::read(cleaned, 0..length.min(REACH)));
    }
    if is_last && (!is_first || length > REACH) {
        found.extend(errors::read(cleaned, length.saturating_sub(REACH)..length));
    }
    let logged = |Found { event, offset, text }| {
        let position = Position { file: 0, line: cleaned.line_number(offset), offset };
        LogEvent { event, signature: "", quote: Quote { file: None, position, text } }
    };
    found.into_iter().map(logged).collect()
}
