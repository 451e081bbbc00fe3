//! Converts the phrases and patterns of all log rules to regexes, which are compiled on first use.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use regex::bytes::Regex;

use super::limits::{MAX_MATCHES_PER_PATTERN, MAX_PLUGIN_LS_ROWS};
use crate::logs::knowledge::rules::{LOG_RULES, LogRule};
use crate::logs::knowledge::{pattern, phrase, wrapping};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub struct RulePattern {
    pub rule: Arc<LogRule>,
    pub pattern_text: String,
    /// Literal strings used to skip this pattern quickly: every match contains at least one of
    /// them. `None` if the pattern has no such strings.
    pub required_substrings: Option<Vec<Vec<u8>>>,
    /// Two regexes, compiled on first use. The first is for `pattern_text`. The second is for
    /// [`LogRule::each`], which matches one row when the log message contains a table.
    compiled_regexes: OnceLock<(Option<Regex>, Option<Regex>)>,
}

pub fn all_rule_patterns(bugs: &KnownBugs) -> Vec<RulePattern> {
    let user_patterns: BTreeSet<_> =
        bugs.user_supplied_bugs().iter().flat_map(|bug| &bug.log).collect();
    let user_rules = user_patterns.into_iter().map(|it| Arc::new(LogRule::from_pattern(it)));
    let mut all = Vec::new();
    for rule in LOG_RULES.iter().cloned().chain(user_rules) {
        let phrases = rule.phrases.iter().map(|it| {
            (phrase::phrase_to_pattern(it), Some(vec![phrase::find_prefilter_substring(it)]))
        });
        let patterns = rule.patterns.iter().filter_map(|it| {
            Some((
                it.clone(),
                wrapping::find_required_substrings(&pattern::parse_log_pattern(it).ok()?),
            ))
        });
        for (pattern_text, required_substrings) in phrases.chain(patterns) {
            all.push(RulePattern {
                rule: rule.clone(),
                pattern_text,
                required_substrings,
                compiled_regexes: OnceLock::new(),
            });
        }
    }
    all
}

impl RulePattern {
    pub fn compiled_regexes(&self) -> &(Option<Regex>, Option<Regex>) {
        let compile = |source: &str| {
            wrapping::compile_allowing_line_wraps(&pattern::parse_log_pattern(source).ok()?)
        };
        self.compiled_regexes.get_or_init(|| {
            (compile(&self.pattern_text), self.rule.each.as_deref().and_then(compile))
        })
    }

    /// How many distinct matches of this pattern are kept. The limit is 1 for a pattern with no
    /// captures, because a second match would add no information.
    pub fn max_matches_kept(&self) -> usize {
        let captures =
            || self.compiled_regexes().0.as_ref().is_some_and(|it| it.captures_len() > 1);
        if self.rule.matches_plugin_ls_rows() {
            MAX_PLUGIN_LS_ROWS
        } else if self.rule.quote_line || captures() {
            MAX_MATCHES_PER_PATTERN
        } else {
            1
        }
    }
}
