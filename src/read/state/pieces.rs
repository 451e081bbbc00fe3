//! Reads the resources in a window on several threads.
//!
//! Boundaries between resources are guessed. A piece counts only if the one before it, which
//! started at a proven boundary, ended exactly where it starts.

use std::ops::Range;

use memchr::memmem;
use rayon::prelude::*;

use super::entry::Entry;
use super::ledger::Ledger;
use super::scanner::{scan, token};
use super::window::{Extent, lossy};

struct Piece<'a> {
    span: Range<usize>,
    entries: Vec<(Entry<'a>, &'a [u8])>,
}

/// Enters the resources at the start of `data`, each with the comma after it, and returns the
/// bytes used. The last resource, one that is cut off and one that is faulty are left.
pub fn take_resources(data: &[u8], piece_size: usize, ledger: &mut Ledger) -> usize {
    let mut starts = vec![0];
    while let Some(guess) = guess_boundary(data, starts[starts.len() - 1] + piece_size) {
        starts.push(guess);
    }
    if starts.len() == 1 {
        return read_piece(data, 0..data.len(), |entry, json| ledger.enter(&entry, json));
    }
    starts.push(data.len());
    let read = |bounds: &[usize]| {
        let mut entries = Vec::with_capacity(piece_size / 1024);
        let end = read_piece(data, bounds[0]..bounds[1], |entry, json| entries.push((entry, json)));
        Piece { span: bounds[0]..end, entries }
    };
    let pieces: Vec<Piece> = starts.par_windows(2).map(read).collect();
    let mut proven = 0;
    for piece in pieces {
        if piece.span.start == proven {
            piece.entries.iter().for_each(|(entry, json)| ledger.enter(entry, json));
            proven = piece.span.end;
        }
    }
    proven
}

/// Just past the comma of the next `}, {"urn"`.
fn guess_boundary(data: &[u8], from: usize) -> Option<usize> {
    memmem::find_iter(data.get(from..)?, b"\"urn\"").find_map(|at| {
        let comma = data[..from + at].trim_ascii_end().strip_suffix(b"{")?.trim_ascii_end();
        let closed = comma.strip_suffix(b",")?.trim_ascii_end().ends_with(b"}");
        (closed && comma.len() >= from).then_some(comma.len())
    })
}

fn read_piece<'a>(
    data: &'a [u8],
    span: Range<usize>,
    mut found: impl FnMut(Entry<'a>, &'a [u8]),
) -> usize {
    let mut at = span.start;
    while at < span.end
        && let Some((_, start)) = token(data, at)
        && let Some((entry, end)) = scan(data, start).or_else(|| parse(data, start))
        && let Some((b',', comma)) = token(data, end)
    {
        found(entry, &data[start..end]);
        at = comma + 1;
    }
    at
}

/// The plain step, for a resource that the scanner declines.
fn parse(data: &[u8], start: usize) -> Option<(Entry<'static>, usize)> {
    let end = start + Extent::default().advance(&data[start..]).ok()??;
    Some((serde_json::from_str(&lossy(&data[start..end])).ok()?, end))
}
