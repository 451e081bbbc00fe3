//! Reads pasted logs and bug reports: cleans them a chunk at a time, and matches the signatures.

mod clean;
mod fields;
mod matcher;
mod pattern;
mod setup;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};

pub use setup::{machine, operator};

use super::Failure;
use super::input::{Input, Origin};
use crate::base::Gap;
use crate::facts::{Paste, Symptom};
use crate::knowledge::known_bad::Release;
use crate::sys::{self, InMemory, System, decode::decode, parallel};
use matcher::Matcher;

const CHUNK: usize = 256 << 10;
/// Each chunk starts with the end of the one before, so that no message is cut in two.
const OVERLAP: usize = 12 << 10;
/// Chunks in memory at a time. It is fixed, so that the result is the same for any `--jobs`.
const BATCH: usize = 16;
/// Distinct matches kept for each signature.
const MAX_MATCHES: usize = 300;

#[derive(Default)]
pub struct Pasted {
    pub paste: Paste,
    pub sources: Vec<String>,
    pub failures: Vec<Failure>,
    pub gaps: Vec<Gap>,
}

struct Chunk {
    bytes: Vec<u8>,
    first_line: usize,
    is_last: bool,
}

pub fn read(system: &dyn System, inputs: Vec<Input>, releases: &[Release]) -> Pasted {
    let mut collector = Collector::new(releases);
    let mut pasted = Pasted::default();
    let several = inputs.len() > 1;
    for (file, Input(origin)) in inputs.into_iter().enumerate() {
        let (name, source) = match origin {
            Origin::Path(path) => (path.display().to_string(), system.open(&path).and_then(decode)),
            Origin::Reader(name, reader) => (name, decode(reader)),
            Origin::Stack(_) | Origin::AllStacks => {
                pasted.failures.push(Failure::new("--stack", "a stack is state, not a log"));
                continue;
            }
        };
        let label = if several { format!("{name} line") } else { "line".into() };
        match source.and_then(|source| collector.read(source, file, &label)) {
            Ok(()) => pasted.sources.push(name),
            Err(error) => pasted.failures.push(Failure::new(name, sys::describe(&error))),
        }
    }
    if collector.counts.values().any(|&count| count >= MAX_MATCHES) {
        pasted.gaps.push(format!(
            "Only the first {MAX_MATCHES} different messages of each kind were weighed."
        ));
    }
    Pasted { paste: collector.finish(), ..pasted }
}

pub fn from_text(text: &str) -> Paste {
    read(&InMemory::new([]), vec![Input::reader("", io::Cursor::new(text.to_owned()))], &[]).paste
}

struct Collector {
    matcher: Matcher,
    symptoms: Vec<Symptom>,
    /// Pulumi prints most messages at least twice.
    seen: HashSet<(usize, BTreeMap<String, String>)>,
    /// By rule.
    counts: BTreeMap<usize, usize>,
}

impl Collector {
    fn new(releases: &[Release]) -> Self {
        let matcher = Matcher::new(releases);
        Self { matcher, symptoms: Vec::new(), seen: HashSet::new(), counts: BTreeMap::new() }
    }

    fn read(&mut self, mut source: impl Read, file: usize, label: &str) -> io::Result<()> {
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

    fn search(&mut self, batch: &[Chunk], file: usize, label: &str) {
        let is_full =
            |rule: usize| self.counts.get(&rule).is_some_and(|&count| count >= MAX_MATCHES);
        let search = |chunk: &Chunk| {
            let text = clean::clean(&chunk.bytes, chunk.first_line);
            self.matcher.search(&text, chunk.is_last, is_full)
        };
        for (rule, mut symptom) in parallel::map(batch, search).into_iter().flatten() {
            let count = self.counts.entry(rule).or_default();
            if *count < MAX_MATCHES && self.seen.insert((rule, symptom.fields.clone())) {
                *count += 1;
                symptom.position.0 = file;
                symptom.quote = format!("{label} {}: {}", symptom.position.1, symptom.quote);
                self.symptoms.push(symptom);
            }
        }
    }

    fn finish(mut self) -> Paste {
        self.symptoms.sort_by_key(|symptom| symptom.position);
        Paste { symptoms: self.symptoms }
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    use crate::knowledge::known_bad::BUILT_IN;
    static MATCHER: std::sync::LazyLock<Matcher> =
        std::sync::LazyLock::new(|| Matcher::new(&BUILT_IN));
    let found = MATCHER.search(&clean::clean(bytes, 1), true, |_| false);
    machine(&Paste { symptoms: found.into_iter().map(|(_, symptom)| symptom).collect() });
}
