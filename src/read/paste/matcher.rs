//! Runs every signature, and every pattern of a known-bad release, over cleaned text.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;
use regex::bytes::Regex;
use regex_syntax::hir::Hir;

use super::clean::Cleaned;
use super::{MAX_MATCHES, fields, pattern};
use crate::facts::{Sign, Symptom};
use crate::knowledge::known_bad::Release;
use crate::knowledge::signatures::{SIGNATURES, Signature, parse_pattern};

pub struct Matcher {
    rules: Vec<Rule>,
    anchors: AhoCorasick,
    /// For each anchor, its rule.
    anchored: Vec<usize>,
    unanchored: BTreeSet<usize>,
}

struct Rule {
    /// `None` for a pattern of a known-bad release.
    signature: Option<&'static Signature>,
    source: String,
    hir: Hir,
    /// The pattern, and the one for each row of its table.
    compiled: OnceLock<(Option<Regex>, Option<Regex>)>,
}

impl Matcher {
    pub fn new(releases: &[Release]) -> Self {
        let known_bad: BTreeSet<_> = releases.iter().flat_map(|release| &release.log).collect();
        let sources = (SIGNATURES.iter().map(|signature| (Some(signature), &signature.pattern)))
            .chain(known_bad.into_iter().map(|source| (None, source)));
        let rule = |(signature, source): (_, &String)| {
            let hir = parse_pattern(source).ok()?;
            Some(Rule { signature, source: source.clone(), hir, compiled: OnceLock::new() })
        };
        let rules: Vec<Rule> = sources.filter_map(rule).collect();
        let (mut literals, mut anchored, mut unanchored) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, rule) in rules.iter().enumerate() {
            match pattern::anchors(&rule.hir) {
                Some(anchors) => literals.extend(anchors),
                None => drop(unanchored.insert(index)),
            }
            anchored.resize(literals.len(), index);
        }
        let anchors = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(literals);
        Self {
            rules,
            anchors: anchors.expect("a few hundred short literals fit"),
            anchored,
            unanchored,
        }
    }

    /// The matches, each with the index of its rule.
    pub fn search(
        &self,
        cleaned: &Cleaned,
        is_last: bool,
        is_full: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Symptom)> {
        let mut solid = cleaned.text.clone();
        solid.retain(|&byte| byte > b' ');
        let mut present: Vec<_> =
            (0..self.rules.len()).map(|i| self.unanchored.contains(&i)).collect();
        for anchor in self.anchors.find_overlapping_iter(&solid) {
            present[self.anchored[anchor.pattern()]] = true;
        }
        let rules =
            self.rules.iter().enumerate().filter(|(index, _)| present[*index] && !is_full(*index));
        rules
            .flat_map(|(index, rule)| {
                rule.search(cleaned, is_last).into_iter().map(move |s| (index, s))
            })
            .collect()
    }
}

impl Rule {
    fn search(&self, cleaned: &Cleaned, is_last: bool) -> Vec<Symptom> {
        let each = self.signature.and_then(|signature| signature.each.as_deref());
        let compile = || {
            let each = each.and_then(|each| pattern::compile(&parse_pattern(each).ok()?));
            (pattern::compile(&self.hir), each)
        };
        let (Some(regex), row) = self.compiled.get_or_init(compile) else { return Vec::new() };
        let (text, mut symptoms) = (&cleaned.text, Vec::new());
        let mut seen = HashSet::default();
        for found in regex.find_iter(text) {
            // The next chunk overlaps this one, and has such a match whole.
            let may_be_cut = !is_last && found.end() == text.len();
            let end =
                if self.quotes_line() { cleaned.next_line_start(found.start() + 1) } else { 0 };
            if may_be_cut || !seen.insert(&text[found.start()..found.end().max(end)]) {
                continue;
            }
            match row {
                None => {
                    symptoms.extend(self.symptom(regex, cleaned, found.range()).map(|(s, _)| s))
                }
                Some(row) => {
                    let table =
                        regex.captures_at(text, found.start()).and_then(|c| c.name("table"));
                    let mut rest = table.map_or(0..0, |table| table.range());
                    while symptoms.len() < MAX_MATCHES
                        && let Some((symptom, end)) = self.symptom(row, cleaned, rest.clone())
                    {
                        symptoms.push(symptom);
                        rest.start = end.clamp(rest.start + 1, rest.end);
                    }
                }
            }
            if symptoms.len() >= MAX_MATCHES || self.signature.is_none() {
                break;
            }
        }
        symptoms
    }

    fn quotes_line(&self) -> bool {
        self.signature.is_some_and(|signature| signature.quote_line)
    }

    /// The first match within `range`, and where it ends.
    fn symptom(
        &self,
        regex: &Regex,
        cleaned: &Cleaned,
        range: Range<usize>,
    ) -> Option<(Symptom, usize)> {
        let captures = regex.captures_at(&cleaned.text[..range.end], range.start)?;
        let mut whole = captures.get(0)?.range();
        let names = regex.capture_names().flatten();
        let spans: Vec<_> =
            names.filter_map(|name| Some((name, captures.name(name)?.range()))).collect();
        let mut fields = fields::extract(cleaned, &spans, &mut whole);
        let end = whole.end;
        if self.quotes_line() {
            whole.end = cleaned.next_line_start(whole.start + 1);
        }
        let quote = fields::quote(cleaned, whole.clone(), &spans, &self.source);
        if self.quotes_line() {
            fields.insert("line".into(), quote.clone());
        }
        fields.extend(self.signature.into_iter().flat_map(|signature| signature.set.clone()));
        let start = whole.start
            + usize::from(cleaned.text.get(whole.start).is_some_and(|&byte| byte <= b' '));
        let symptom = Symptom {
            sign: self.signature.map_or(Sign::KnownBad, |signature| signature.shows),
            signature: self.signature.map_or(&self.source, |signature| &signature.id).clone(),
            fields,
            quote,
            position: (0, cleaned.line_number(start), start),
        };
        Some((symptom, end))
    }
}
