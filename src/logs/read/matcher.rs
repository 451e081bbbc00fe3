//! Searches a log, after its formatting has been removed, for the known messages that the
//! `LogRule`s describe.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;
use regex::bytes::Regex;

use super::clean::CleanedLogText;
use super::limits::MAX_MATCHES_PER_PATTERN;
use super::patterns::{self, RulePattern};
use super::{fields, quote};
use crate::core::redact;
use crate::logs::facts::{LogEvent, LogMessageKind, LogPosition, LogQuote, NamedCaptures};
use crate::logs::knowledge::phrase::WILDCARD_GROUP_PREFIX;
use crate::logs::knowledge::rules::LogRule;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// One match of a rule in a log, before duplicate matches are removed.
#[derive(Debug)]
pub struct LogRuleMatch {
    /// The index of the pattern that matched.
    pub pattern_index: usize,
    pub captures: NamedCaptures,
    /// The whole matched line, if the rule sets `quote_line`. Matches whose lines differ are not
    /// treated as duplicates.
    pub matched_line: Option<String>,
    pub log_event: LogEvent,
}

/// Searches text for the patterns of all log rules. To save time, it first looks for the literal
/// strings that each pattern requires, and skips the patterns whose strings are absent.
pub struct RuleMatcher {
    patterns: Vec<RulePattern>,
    literal_searcher: AhoCorasick,
    /// For each literal in `literal_searcher`, the index of the pattern that requires it.
    pattern_index_by_literal_index: Vec<usize>,
}

impl RuleMatcher {
    /// Returns a matcher for the built-in rules and the user's known bugs. If the user has none, a
    /// shared matcher is returned, because building a matcher takes longer than using it.
    pub fn with_known_bugs(bugs: &KnownBugs) -> Arc<Self> {
        static BUILT_IN_MATCHER: LazyLock<Arc<RuleMatcher>> =
            LazyLock::new(|| RuleMatcher::new(&KnownBugs::default()).into());
        if bugs.user_supplied_bugs().is_empty() {
            BUILT_IN_MATCHER.clone()
        } else {
            Self::new(bugs).into()
        }
    }

    fn new(bugs: &KnownBugs) -> Self {
        let patterns = patterns::all_rule_patterns(bugs);
        let mut literals = Vec::new();
        let mut pattern_index_by_literal_index = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            literals.extend(pattern.required_substrings.iter().flatten());
            pattern_index_by_literal_index.resize(literals.len(), index);
        }
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::DFA)).ascii_case_insensitive(true);
        let literal_searcher = builder.build(literals).expect("the literals fit in the searcher");
        Self { patterns, literal_searcher, pattern_index_by_literal_index }
    }

    /// How many distinct matches of a pattern are kept.
    pub fn max_matches_for_pattern(&self, pattern: usize) -> usize {
        self.patterns[pattern].max_matches_kept()
    }

    pub fn rule_for_pattern(&self, pattern: usize) -> &LogRule {
        &self.patterns[pattern].rule
    }

    pub fn find_rule_matches(
        &self,
        cleaned: &CleanedLogText,
        is_last_chunk: bool,
        is_skipped: impl Fn(usize) -> bool,
    ) -> Vec<LogRuleMatch> {
        let mut without_whitespace = cleaned.text.clone();
        without_whitespace.retain(|&byte| byte > b' ');
        let mut present: Vec<_> =
            self.patterns.iter().map(|it| it.required_substrings.is_none()).collect();
        for literal in self.literal_searcher.find_overlapping_iter(&without_whitespace) {
            present[self.pattern_index_by_literal_index[literal.pattern()]] = true;
        }
        let patterns = self
            .patterns
            .iter()
            .enumerate()
            .filter(|(index, _)| present[*index] && !is_skipped(*index));
        patterns
            .flat_map(|(index, pattern)| pattern.find_matches(cleaned, is_last_chunk, index))
            .collect()
    }
}

impl RulePattern {
    fn find_matches(
        &self,
        cleaned: &CleanedLogText,
        is_last_chunk: bool,
        index: usize,
    ) -> Vec<LogRuleMatch> {
        let (Some(regex), row) = self.compiled_regexes() else { return Vec::new() };
        let text = &cleaned.text;
        let mut matches = Vec::new();
        let mut seen = HashSet::default();
        for found in regex.find_iter(text) {
            // Skip a match that reaches the end of the chunk, because it may be cut off. Chunks
            // overlap, so the next chunk contains the complete match.
            let may_be_cut = !is_last_chunk && found.end() == text.len();
            let end = if self.rule.quote_line {
                cleaned.next_line_start_offset(found.start() + 1)
            } else {
                0
            };
            if may_be_cut || !seen.insert(&text[found.start()..found.end().max(end)]) {
                continue;
            }
            let mut add = |regex, range| {
                let (captures, quote, end) = self.first_match_in_range(regex, cleaned, range)?;
                matches.extend(self.build_match(index, captures, quote));
                Some((end, matches.len()))
            };
            match row {
                None => drop(add(regex, found.range())),
                Some(row) => {
                    let table =
                        regex.captures_at(text, found.start()).and_then(|c| c.name("table"));
                    let mut rest = table.map_or(0..0, |table| table.range());
                    while let Some((end, ..MAX_MATCHES_PER_PATTERN)) = add(row, rest.clone()) {
                        rest.start = end.clamp(rest.start + 1, rest.end);
                    }
                }
            }
            if matches.len() >= self.max_matches_kept() {
                break;
            }
        }
        matches
    }

    /// Finds the first match within `range`. Returns its captures, the log excerpt to show as
    /// evidence, and its end offset.
    fn first_match_in_range(
        &self,
        regex: &Regex,
        cleaned: &CleanedLogText,
        range: Range<usize>,
    ) -> Option<(NamedCaptures, LogQuote, usize)> {
        let captures = regex.captures_at(&cleaned.text[..range.end], range.start)?;
        let mut whole = captures.get(0)?.range();
        let names = regex.capture_names().flatten();
        let (wildcards, spans): (Vec<_>, Vec<_>) = names
            .filter_map(|name| Some((name, captures.name(name)?.range())))
            .partition(|(name, _)| name.starts_with(WILDCARD_GROUP_PREFIX));
        let fields = fields::extract_event_fields(cleaned, &spans, &mut whole);
        let end = whole.end;
        if self.rule.quote_line {
            whole.end = cleaned.next_line_start_offset(whole.start + 1);
        }
        let line = quote::build_single_line_quote(
            cleaned,
            whole.clone(),
            &spans,
            &wildcards,
            &self.pattern_text,
        );
        let text = if self.rule.quote_line {
            redact::redact_go_trace_line(&line)
        } else {
            redact::redact_text(&line)
        };
        let text = text.shortened_at_word_boundary(quote::MAX_LOG_QUOTE_LENGTH);
        let offset = whole.start
            + usize::from(cleaned.text.get(whole.start).is_some_and(|&byte| byte <= b' '));
        let position = LogPosition {
            log_index: 0,
            line_number: cleaned.line_number_at_offset(offset),
            byte_offset: offset,
        };
        Some((
            fields,
            LogQuote { log_name: None, position, text, message_kind: LogMessageKind::OtherOutput },
            end,
        ))
    }

    /// Builds a `LogRuleMatch` from the captures. Returns `None` if the captures cannot be
    /// converted to the `Event` that the rule produces, for example because a version is malformed.
    fn build_match(
        &self,
        pattern_index: usize,
        captures: NamedCaptures,
        quote: LogQuote,
    ) -> Option<LogRuleMatch> {
        let event = self.rule.event_from_captures(&captures).ok()?;
        let rule_id = self.rule.id.clone();
        let matched_line = self.rule.quote_line.then(|| quote.text.to_string());
        Some(LogRuleMatch {
            pattern_index,
            captures,
            matched_line,
            log_event: LogEvent { event, rule_id, quote },
        })
    }
}
