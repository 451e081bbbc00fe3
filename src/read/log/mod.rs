//! Reads pasted logs and bug reports: cleans them a chunk at a time, and matches the signatures.

mod clean;
mod fields;
mod limits;
mod matcher;
mod setup;
#[cfg(test)]
mod tests;
mod wrapping;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};

pub use setup::{machine, operator};

use super::Failure;
use super::input::{Input, Origin};
use crate::base::Gap;
use crate::facts::log::{Log, LogEvent};
use crate::knowledge::known_bugs::KnownBugs;
use crate::knowledge::signatures::Captures;
use crate::sys::{self, InMemory, System, decode::decode, parallel};
use limits::MAX_MATCHES;
use matcher::{Match, Matcher};

const CHUNK: usize = 256 << 10;
/// Each chunk starts with the end of the one before, so that no message is cut in two.
const OVERLAP: usize = 12 << 10;
/// Chunks in memory at a time. It is fixed, so that the result is the same for any `--jobs`.
const BATCH: usize = 16;

/// What the texts showed, and which of them could be read.
#[derive(Default)]
pub struct LoadedLog {
    pub log: Log,
    pub sources: Vec<String>,
    pub failures: Vec<Failure>,
    pub gaps: Vec<Gap>,
}

struct Chunk {
    bytes: Vec<u8>,
    first_line: usize,
    is_last: bool,
}

pub fn read(system: &dyn System, inputs: Vec<Input>, bugs: &KnownBugs) -> LoadedLog {
    let mut collector = Collector::new(bugs);
    let mut loaded = LoadedLog::default();
    let several = inputs.len() > 1;
    for (file, Input(origin)) in inputs.into_iter().enumerate() {
        let (name, source) = match origin {
            Origin::Path(path) => (path.display().to_string(), system.open(&path).and_then(decode)),
            Origin::Reader(name, reader) => (name, decode(reader)),
            Origin::Stack(_) | Origin::AllStacks => {
                loaded.failures.push(Failure::new("--stack", "a stack is state, not a log"));
                continue;
            }
        };
        let label = several.then(|| name.clone());
        match source.and_then(|source| collector.read(source, file, label.as_ref())) {
            Ok(()) => loaded.sources.push(name),
            Err(error) => loaded.failures.push(Failure::new(name, sys::describe(&error))),
        }
    }
    if collector.counts.values().any(|&count| count >= MAX_MATCHES) {
        loaded.gaps.push(format!(
            "Only the first {MAX_MATCHES} different messages of each kind were weighed."
        ));
    }
    LoadedLog { log: collector.finish(), ..loaded }
}

pub fn from_text(text: &str) -> Log {
    read(
        &InMemory::new([]),
        vec![Input::reader("", io::Cursor::new(text.to_owned()))],
        &KnownBugs::default(),
    )
    .log
}

struct Collector {
    matcher: Matcher,
    events: Vec<LogEvent>,
    /// Pulumi prints most messages at least twice.
    seen: HashSet<(usize, Captures, Option<String>)>,
    /// By pattern.
    counts: BTreeMap<usize, usize>,
}

impl Collector {
    fn new(bugs: &KnownBugs) -> Self {
        let matcher = Matcher::new(bugs);
        Self { matcher, events: Vec::new(), seen: HashSet::new(), counts: BTreeMap::new() }
    }

    fn read(
        &mut self,
        mut source: impl Read,
        file: usize,
        label: Option<&String>,
    ) -> io::Result<()> {
        let (mut carried, mut first_line) = (Vec::new(), 1);
        let mut batch = Vec::new();
        loop {
            let mut bytes = std::mem::take(&mut carried);
            bytes.reserve(CHUNK);
            let is_last = source.by_ref().take(CHUNK as u64).read_to_end(&mut bytes)? < CHUNK;
            let (passed, overlap) = bytes.split_at(bytes.len().saturating_sub(OVERLAP));
            let lines = memchr::memchr_iter(b'\n', passed).count();
            carried = overlap.to_vec();
            batch.push(Chunk { bytes, first_line, is_last });
            first_line += lines;
            if is_last || batch.len() == BATCH {
                self.search(&std::mem::take(&mut batch), file, label);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn search(&mut self, batch: &[Chunk], file: usize, label: Option<&String>) {
        let is_full =
            |pattern: usize| self.counts.get(&pattern).is_some_and(|&count| count >= MAX_MATCHES);
        let search = |chunk: &Chunk| {
            let text = clean::clean(&chunk.bytes, chunk.first_line);
            self.matcher.search(&text, chunk.is_last, is_full)
        };
        for found in parallel::map(batch, search).into_iter().flatten() {
            let Match { pattern, captures, line, mut logged } = found;
            let count = self.counts.entry(pattern).or_default();
            if *count < MAX_MATCHES && self.seen.insert((pattern, captures, line)) {
                *count += 1;
                (logged.quote.position.file, logged.quote.file) = (file, label.cloned());
                self.events.push(logged);
            }
        }
    }

    fn finish(mut self) -> Log {
        self.events.sort_by_key(|logged| logged.quote.position);
        Log { events: self.events }
    }
}

/// The matches in a short text. Building a matcher takes longer than using one, so it is shared.
#[cfg(any(test, fuzzing))]
fn matches_in(bytes: &[u8]) -> Vec<Match> {
    static MATCHER: std::sync::LazyLock<Matcher> =
        std::sync::LazyLock::new(|| Matcher::new(&KnownBugs::default()));
    MATCHER.search(&clean::clean(bytes, 1), true, |_| false)
}

#[cfg(any(test, fuzzing))]
pub fn of_sample(text: impl AsRef<[u8]>) -> Log {
    let mut events: Vec<_> = matches_in(text.as_ref()).into_iter().map(|it| it.logged).collect();
    events.sort_by_key(|logged| logged.quote.position);
    Log { events }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    machine(&of_sample(bytes));
}
