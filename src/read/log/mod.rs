//! Reads pasted logs and bug reports: cleans them a chunk at a time, and matches the signatures.

mod attached;
mod clean;
mod fields;
mod json_events;
mod limits;
mod line;
mod lines;
mod matcher;
mod powershell;
mod prefix;
mod quote;
mod setup;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Read};

pub use setup::{machine, operator};

use super::Failure;
use super::input::{Input, Origin};
use crate::base::Gap;
use crate::facts::log::{Log, LogEvent};
use crate::knowledge::known_bugs::KnownBugs;
use crate::knowledge::signatures::Captures;
use crate::sys::{self, InMemory, System, decode::decode, parallel};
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
    /// The name of each text, in order.
    pub names: Vec<String>,
    /// Those that were read, and hold no snapshot.
    pub sources: Vec<String>,
    pub snapshots: Vec<Input>,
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
                loaded.names.push("--stack".into());
                continue;
            }
        };
        let label = several.then(|| name.clone());
        loaded.names.push(name.clone());
        let snapshot = source.and_then(attached::split).and_then(|(log, snapshot)| {
            collector.read(log, file, label.as_ref())?;
            Ok(snapshot)
        });
        match snapshot {
            Ok(None) => loaded.sources.push(name),
            Ok(Some(json)) => loaded.snapshots.push(Input::reader(name, io::Cursor::new(json))),
            Err(error) => loaded.failures.push(Failure::new(name, sys::describe(&error))),
        }
    }
    let full = collector.counts.keys().filter(|&&pattern| collector.is_full(pattern));
    let limits: BTreeSet<_> = full.map(|&pattern| collector.matcher.limit(pattern)).collect();
    for limit in limits {
        let gap = format!("Only the first {limit} different messages of a kind were weighed.");
        loaded.gaps.push(gap);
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
        let search = |chunk: &Chunk| {
            let text = clean::clean(&chunk.bytes, chunk.first_line);
            self.matcher.search(&text, chunk.is_last, |pattern| self.is_full(pattern))
        };
        for found in parallel::map(batch, search).into_iter().flatten() {
            let Match { pattern, captures, line, mut logged } = found;
            let count = self.counts.entry(pattern).or_default();
            if *count < self.matcher.limit(pattern) && self.seen.insert((pattern, captures, line)) {
                *count += 1;
                (logged.quote.position.file, logged.quote.file) = (file, label.cloned());
                self.events.push(logged);
            }
        }
    }

    fn is_full(&self, pattern: usize) -> bool {
        self.counts.get(&pattern).is_some_and(|&count| count >= self.matcher.limit(pattern))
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
