//! Splits the buffered `resources` JSON into pieces, and parses the pieces on several threads.
//!
//! Each piece starts at a guessed boundary between two resources. A piece is used only if the
//! previous piece was used and ended exactly at that boundary, which proves that the guess was
//! right.

use std::ops::Range;

use memchr::memmem;

use super::builder::StackBuilder;
use super::entry::ResourceEntry;
use super::scanner::scan_resource;
use super::window::{ReadNextChunkFn, decode_utf8_lossy};
use crate::core::json::lexing::next_token;
use crate::core::json::{self, JsonValueScanner};
use crate::core::sys::parallel;

/// Data is split into pieces of `piece_size` bytes to be read in parallel. If there would be fewer
/// pieces than this, one thread reads the data, leaving the other threads for other files.
const MIN_PARALLEL_JSON_PIECES: usize = 4;

/// Adds the resources at the start of `data` to `builder` and returns the number of bytes consumed,
/// including the comma after each resource. Stops before a truncated or invalid resource.
pub fn parse_resources_into_builder(
    data: &[u8],
    piece_size: usize,
    builder: &mut StackBuilder,
    read_ahead: ReadNextChunkFn,
) -> usize {
    let mut piece_boundaries = vec![0];
    while data.len() >= MIN_PARALLEL_JSON_PIECES * piece_size
        && let Some(guess) =
            guess_resource_boundary(data, piece_boundaries[piece_boundaries.len() - 1] + piece_size)
    {
        piece_boundaries.push(guess);
    }
    if piece_boundaries.len() == 1 {
        return parse_resources_sequentially(data, |entry, json| builder.add_entry(entry, json));
    }
    piece_boundaries.push(data.len());
    let parse_piece = |piece: usize| {
        let start = piece_boundaries[piece];
        let mut entries = Vec::with_capacity(piece_size / 1024);
        let consumed = parse_resources_sequentially(
            &data[start..piece_boundaries[piece + 1]],
            |entry, json| entries.push((std::mem::take(entry), json)),
        );
        (start..start + consumed, entries)
    };
    let mut confirmed_end = 0;
    let add_entries = |(span, entries): (Range<usize>, Vec<(ResourceEntry, &[u8])>)| {
        if span.start == confirmed_end {
            entries.iter().for_each(|(entry, json)| builder.add_entry(entry, json));
            confirmed_end = span.end;
        }
    };
    parallel::pipeline(piece_boundaries.len() - 1, parse_piece, add_entries, read_ahead);
    confirmed_end
}

/// Guesses where the next resource starts, by searching for `}, {"urn"`. Returns the index just
/// after the comma.
fn guess_resource_boundary(data: &[u8], from: usize) -> Option<usize> {
    memmem::find_iter(data.get(from..)?, b"\"urn\"").find_map(|at| {
        let comma = data[..from + at].trim_ascii_end().strip_suffix(b"{")?.trim_ascii_end();
        let closed = comma.strip_suffix(b",")?.trim_ascii_end().ends_with(b"}");
        (closed && comma.len() >= from).then_some(comma.len())
    })
}

fn parse_resources_sequentially<'a>(
    data: &'a [u8],
    mut on_entry: impl FnMut(&mut ResourceEntry<'a>, &'a [u8]),
) -> usize {
    let mut at = 0;
    // `text` is the valid UTF-8 that starts at index `at`. Validating all of it at once is faster
    // than validating each string.
    let mut text = "";
    while let Some((_, start)) = next_token(data, at) {
        if text.is_empty() {
            text = valid_utf8_prefix(&data[at..]);
        }
        let mut entry = ResourceEntry::default();
        let scanned = scan_resource(text, start - at, &mut entry).map(|end| at + end);
        let Some(end) = scanned.or_else(|| parse_with_fallback_parser(data, start, &mut entry))
        else {
            break;
        };
        let Some((after @ (b',' | b']'), comma)) = next_token(data, end) else { break };
        on_entry(&mut entry, &data[start..end]);
        if after == b']' {
            return end;
        }
        text = text.get(comma + 1 - at..).unwrap_or_default();
        at = comma + 1;
    }
    at
}

fn valid_utf8_prefix(bytes: &[u8]) -> &str {
    use simdutf8::compat::from_utf8;
    from_utf8(bytes).or_else(|error| from_utf8(&bytes[..error.valid_up_to()])).unwrap_or_default()
}

/// The fallback parser, for a resource that the scanner cannot handle.
fn parse_with_fallback_parser(
    data: &[u8],
    start: usize,
    entry: &mut ResourceEntry,
) -> Option<usize> {
    let end = start + JsonValueScanner::default().find_value_end(&data[start..]).ok()??;
    let text = decode_utf8_lossy(&data[start..end]);
    *entry =
        ResourceEntry::parse(json::validate_json(&text).ok().filter(|it| it.starts_with('{'))?);
    Some(end)
}
