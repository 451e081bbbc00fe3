//! Everything that a log is searched for: signatures, causes, clues and the patterns of known bugs.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::limits::{MAX_MATCHES, MAX_ROWS};
use crate::logs::facts::{Clue, Diagnosed, Event, KnownBugPattern};
use crate::logs::knowledge::causes::CAUSES;
use crate::logs::knowledge::signatures::{Captures, SIGNATURES, Signature};
use crate::logs::knowledge::{pattern, phrase, wrapping};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub struct Pattern {
    owner: Owner,
    pub source: String,
    /// One of these is in every match. `None` if no literal is.
    pub anchors: Option<Vec<Vec<u8>>>,
    /// The pattern, and the one for each row of its table.
    compiled: OnceLock<(Option<Regex>, Option<Regex>)>,
}

#[derive(Clone, Copy)]
enum Owner {
    Signature(&'static Signature),
    Cause(&'static str),
    Clue(&'static str),
    KnownBug,
}

pub fn all(bugs: &KnownBugs) -> Vec<Pattern> {
    let mut all = Vec::new();
    all.extend(SIGNATURES.iter().filter_map(|it| Pattern::new(Owner::Signature(it), &it.pattern)));
    for cause in &CAUSES.causes {
        let owner = Owner::Cause(&cause.id);
        all.extend(cause.phrases.iter().map(|it| Pattern::of_phrase(owner, it)));
        all.extend(cause.patterns.iter().filter_map(|it| Pattern::new(owner, it)));
    }
    for clue in &CAUSES.clues {
        all.extend(clue.phrases.iter().map(|it| Pattern::of_phrase(Owner::Clue(&clue.id), it)));
    }
    let of_bugs: BTreeSet<_> = bugs.all().flat_map(|bug| &bug.log).collect();
    all.extend(of_bugs.into_iter().filter_map(|it| Pattern::new(Owner::KnownBug, it)));
    all
}

impl Pattern {
    fn new(owner: Owner, source: &str) -> Option<Self> {
        let anchors = wrapping::anchors(&pattern::parse(source).ok()?);
        Some(Self { owner, source: source.into(), anchors, compiled: OnceLock::new() })
    }

    fn of_phrase(owner: Owner, text: &str) -> Self {
        let anchors = Some(vec![phrase::anchor(text)]);
        Self { owner, source: phrase::pattern(text), anchors, compiled: OnceLock::new() }
    }

    fn signature(&self) -> Option<&'static Signature> {
        if let Owner::Signature(signature) = self.owner { Some(signature) } else { None }
    }

    pub fn compiled(&self) -> &(Option<Regex>, Option<Regex>) {
        let compile = |source: &str| wrapping::compile(&pattern::parse(source).ok()?);
        let each = self.signature().and_then(|signature| signature.each.as_deref());
        self.compiled.get_or_init(|| (compile(&self.source), each.and_then(compile)))
    }

    /// How many distinct matches are kept. Where a second would tell nothing new, it is 1.
    pub fn limit(&self) -> usize {
        match self.owner {
            Owner::Signature(signature) if signature.is_row_of_listing() => MAX_ROWS,
            Owner::Signature(_) => MAX_MATCHES,
            Owner::Cause(_) if self.source.contains("{plugin}") || self.source.contains("(?<") => {
                MAX_MATCHES
            }
            _ => 1,
        }
    }

    pub fn quotes_line(&self) -> bool {
        self.signature().is_some_and(|signature| signature.quote_line)
    }

    /// With the id of its owner. `None` where a capture is not what the event needs, such as a version.
    pub fn event(&self, captures: &Captures) -> Option<(Event, &'static str)> {
        Some(match self.owner {
            Owner::Signature(signature) => (signature.event(captures).ok()?, &signature.id),
            Owner::Cause(id) => {
                let fields = Value::from_iter(captures.clone());
                (Event::Diagnosed(Diagnosed::deserialize(fields).ok()?), id)
            }
            Owner::Clue(id) => (Event::Clue(Clue {}), id),
            Owner::KnownBug => {
                (Event::KnownBugPattern(KnownBugPattern { pattern: self.source.clone() }), "")
            }
        })
    }
}
