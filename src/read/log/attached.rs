//! Tells by content which of the texts given to `explain` are snapshots.

use std::io::{self, Cursor, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::line::regex;
use crate::read::snapshot::KEY;
use crate::sys::decode::{self, Stream};

/// How much prose may come before a snapshot.
const HEAD: u64 = 64 << 10;

/// The log in a decoded text, and the snapshot if it holds one.
pub fn split(mut source: Stream<'_>) -> io::Result<(Stream<'_>, Option<Vec<u8>>)> {
    static START: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"\{{\s*"{KEY}"\s*:"#)));
    let mut head = Vec::new();
    source.by_ref().take(HEAD).read_to_end(&mut head)?;
    let has_snapshot = START.is_match(&head);
    let whole = Cursor::new(head).chain(source);
    if !has_snapshot {
        return Ok((Box::new(whole), None));
    }
    let mut text = decode::read_text(whole)?.into_bytes();
    let start = START.find(&text).map_or(0, |found| found.start());
    let mut values = serde_json::Deserializer::from_slice(&text[start..]).into_iter::<IgnoredAny>();
    // The reader of states says what is wrong with a damaged one.
    let end = match values.next() {
        Some(Ok(_)) => start + values.byte_offset(),
        _ => text.len(),
    };
    // Blank lines in its place keep the numbers of the lines below.
    let lines = memchr::memchr_iter(b'\n', &text[start..end]).count();
    let snapshot = text.splice(start..end, vec![b'\n'; lines]).collect();
    Ok((Box::new(Cursor::new(text)), Some(snapshot)))
}
