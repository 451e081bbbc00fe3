//! Runs every signature, and every pattern of a known bug, over cleaned text.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;
use regex::bytes::Regex;
use regex_syntax::hir::Hir;

use super::clean::Cleaned;
use super::limits::{MAX_MATCHES, MAX_ROWS};
use super::{fields, quote};
use crate::facts::log::{Event, KnownBugPattern, LogEvent, Position, Quote};
use crate::knowledge::known_bugs::KnownBugs;
use crate::knowledge::signatures::{Captures, SIGNATURES, Signature};
use crate::knowledge::{pattern, wrapping};

/// One match, before repeats are dropped.
#[derive(Debug)]
pub struct Match {
    /// The index of the pattern that matched.
    pub pattern: usize,
    pub captures: Captures,
    /// The whole line, for a signature that quotes it. Matches on different lines then differ.
    pub line: Option<String>,
    pub logged: LogEvent,
}

/// Every pattern, with an index of the literals that each needs.
pub struct Matcher {
    patterns: Vec<Pattern>,
    anchors: AhoCorasick,
    /// For each anchor, its pattern.
    anchored: Vec<usize>,
    unanchored: BTreeSet<usize>,
}

struct Pattern {
    /// `None` for a pattern of a known bug.
    signature: Option<&'static Signature>,
    source: String,
    hir: Hir,
    /// The pattern, and the one for each row of its table.
    compiled: OnceLock<(Option<Regex>, Option<Regex>)>,
}

impl Matcher {
    pub fn new(bugs: &KnownBugs) -> Self {
        let known_bad: BTreeSet<_> = bugs.all().flat_map(|bug| &bug.log).collect();
        let sources = (SIGNATURES.iter().map(|signature| (Some(signature), &signature.pattern)))
            .chain(known_bad.into_iter().map(|source| (None, source)));
        let pattern = |(signature, source): (_, &String)| {
            let hir = pattern::parse(source).ok()?;
            Some(Pattern { signature, source: source.clone(), hir, compiled: OnceLock::new() })
        };
        let patterns: Vec<Pattern> = sources.filter_map(pattern).collect();
        let (mut literals, mut anchored, mut unanchored) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, pattern) in patterns.iter().enumerate() {
            match wrapping::anchors(&pattern.hir) {
                Some(anchors) => literals.extend(anchors),
                None => drop(unanchored.insert(index)),
            }
            anchored.resize(literals.len(), index);
        }
        let anchors = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(literals);
        Self {
            patterns,
            anchors: anchors.expect("a few hundred short literals fit"),
            anchored,
            unanchored,
        }
    }

    /// How many distinct matches of a pattern are kept.
    pub fn limit(&self, pattern: usize) -> usize {
        self.patterns[pattern].limit()
    }

    pub fn search(
        &self,
        cleaned: &Cleaned,
        is_last: bool,
        is_full: impl Fn(usize) -> bool,
    ) -> Vec<Match> {
        let mut solid = cleaned.text.clone();
        solid.retain(|&byte| byte > b' ');
        let mut present: Vec<_> =
            (0..self.patterns.len()).map(|i| self.unanchored.contains(&i)).collect();
        for anchor in self.anchors.find_overlapping_iter(&solid) {
            present[self.anchored[anchor.pattern()]] = true;
        }
        let patterns = self
            .patterns
            .iter()
            .enumerate()
            .filter(|(index, _)| present[*index] && !is_full(*index));
        patterns.flat_map(|(index, pattern)| pattern.search(cleaned, is_last, index)).collect()
    }
}

impl Pattern {
    fn search(&self, cleaned: &Cleaned, is_last: bool, index: usize) -> Vec<Match> {
        let each = self.signature.and_then(|signature| signature.each.as_deref());
        let compile = || {
            let each = each.and_then(|each| wrapping::compile(&pattern::parse(each).ok()?));
            (wrapping::compile(&self.hir), each)
        };
        let (Some(regex), row) = self.compiled.get_or_init(compile) else { return Vec::new() };
        let (text, mut matches) = (&cleaned.text, Vec::new());
        let mut seen = HashSet::default();
        for found in regex.find_iter(text) {
            // The next chunk overlaps this one, and has such a match whole.
            let may_be_cut = !is_last && found.end() == text.len();
            let end =
                if self.quotes_line() { cleaned.next_line_start(found.start() + 1) } else { 0 };
            if may_be_cut || !seen.insert(&text[found.start()..found.end().max(end)]) {
                continue;
            }
            let mut add = |regex, range| {
                let (captures, quote, end) = self.first_in(regex, cleaned, range)?;
                matches.extend(self.interpret(index, captures, quote));
                Some((end, matches.len()))
            };
            match row {
                None => drop(add(regex, found.range())),
                Some(row) => {
                    let table =
                        regex.captures_at(text, found.start()).and_then(|c| c.name("table"));
                    let mut rest = table.map_or(0..0, |table| table.range());
                    while let Some((end, ..MAX_MATCHES)) = add(row, rest.clone()) {
                        rest.start = end.clamp(rest.start + 1, rest.end);
                    }
                }
            }
            if matches.len() >= self.limit() || self.signature.is_none() {
                break;
            }
        }
        matches
    }

    fn limit(&self) -> usize {
        if self.signature.is_some_and(Signature::is_row_of_listing) {
            MAX_ROWS
        } else {
            MAX_MATCHES
        }
    }

    fn quotes_line(&self) -> bool {
        self.signature.is_some_and(|signature| signature.quote_line)
    }

    /// The first match within `range`, and where it ends.
    fn first_in(
        &self,
        regex: &Regex,
        cleaned: &Cleaned,
        range: Range<usize>,
    ) -> Option<(Captures, Quote, usize)> {
        let captures = regex.captures_at(&cleaned.text[..range.end], range.start)?;
        let mut whole = captures.get(0)?.range();
        let names = regex.capture_names().flatten();
        let spans: Vec<_> =
            names.filter_map(|name| Some((name, captures.name(name)?.range()))).collect();
        let fields = fields::extract(cleaned, &spans, &mut whole);
        let end = whole.end;
        let text = if self.quotes_line() {
            whole.end = cleaned.next_line_start(whole.start + 1);
            quote::of_trace(cleaned, whole.clone(), &spans, &self.source)
        } else {
            quote::of_match(cleaned, whole.clone(), &spans, &self.source)
        };
        let offset = whole.start
            + usize::from(cleaned.text.get(whole.start).is_some_and(|&byte| byte <= b' '));
        let position = Position { file: 0, line: cleaned.line_number(offset), offset };
        Some((fields, Quote { file: None, position, text }, end))
    }

    /// `None` where a capture is not what the event needs, such as a version.
    fn interpret(&self, pattern: usize, captures: Captures, quote: Quote) -> Option<Match> {
        let (event, signature) = match self.signature {
            Some(signature) => (signature.event(&captures).ok()?, &*signature.id),
            None => (Event::KnownBugPattern(KnownBugPattern { pattern: self.source.clone() }), ""),
        };
        let line = self.quotes_line().then(|| quote.text.clone());
        Some(Match { pattern, captures, line, logged: LogEvent { event, signature, quote } })
    }
}
