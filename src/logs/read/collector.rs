//! Reads logs a chunk at a time, and collects their events and errors.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use super::clean::{self, CleanedLogText};
use super::errors::markers::{self, LineKind};
use super::errors::{self, ErrorContext, UnredactedError};
use super::matcher::{LogRuleMatch, RuleMatcher};
use super::resource_values::ResourceValueBlanker;
use super::unwrapped::LogWithRejoinedLines;
use super::{commands, versions};
use crate::core::redact::RedactedText;
use crate::core::sys::parallel;
use crate::diagnose::code::Code;
use crate::logs::facts::{
    Event, Log, LogEvent, LogMessageKind, LogPosition, LogQuote, NamedCaptures,
};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub const CHUNK_SIZE_BYTES: usize = 256 << 10;
/// How many bytes each chunk repeats from the previous one, to avoid splitting a message.
const CHUNK_OVERLAP_BYTES: usize = 12 << 10;
/// How many chunks of a log are held in memory and searched in parallel. The number does not depend
/// on `--jobs`, so that the result is the same for any number of threads.
pub const CHUNKS_PER_BATCH: usize = 16;
/// How many lines at the start and at the end of a log are searched for commands and versions.
const LINES_SEARCHED_AT_EACH_END_OF_LOG: usize = 1000;

struct LogChunk {
    bytes: Vec<u8>,
    first_line: usize,
    is_first: bool,
    is_last: bool,
}

pub struct EventCollector {
    matcher: Arc<RuleMatcher>,
    log: Log,
    /// Maps each distinct rule match to the index of its event. Used to drop duplicates, because
    /// Pulumi prints most messages at least twice.
    event_index_by_match: HashMap<(usize, NamedCaptures, Option<String>), usize>,
    /// The number of distinct matches, by pattern index.
    match_count_by_pattern_index: BTreeMap<usize, usize>,
    /// The most recent errors in the log that is being read.
    errors: Vec<UnredactedError>,
    /// The line of the last error of any kind in the log that is being read.
    last_error_line_number: usize,
}

impl EventCollector {
    pub fn new(bugs: &KnownBugs) -> Self {
        let matcher = RuleMatcher::with_known_bugs(bugs);
        Self {
            matcher,
            log: Log::default(),
            event_index_by_match: HashMap::new(),
            match_count_by_pattern_index: BTreeMap::new(),
            errors: Vec::new(),
            last_error_line_number: 0,
        }
    }

    /// Reads one log and collects its events. Returns whether the log contains the JSON of
    /// resources from a Pulumi state, as when part of an export was pasted into it.
    pub fn read_log(&mut self, source: impl Read, log_index: usize) -> io::Result<bool> {
        let mut source = BufReader::new(source);
        let mut values = ResourceValueBlanker::default();
        let mut carried = Vec::new();
        let mut first_line = 1;
        let mut batch = Vec::new();
        loop {
            let is_first = carried.is_empty();
            let mut bytes = std::mem::take(&mut carried);
            let new_from = bytes.len();
            bytes.reserve(CHUNK_SIZE_BYTES + CHUNK_OVERLAP_BYTES);
            let is_last = source.by_ref().take(CHUNK_SIZE_BYTES as u64).read_to_end(&mut bytes)?
                < CHUNK_SIZE_BYTES;
            source.by_ref().take(CHUNK_OVERLAP_BYTES as u64).read_until(b'\n', &mut bytes)?;
            values.blank_values_in_chunk(&mut bytes, new_from);
            let (before_overlap, overlap) =
                bytes.split_at(bytes.len().saturating_sub(CHUNK_OVERLAP_BYTES));
            let lines = bytecount::count(before_overlap, b'\n');
            carried = overlap.to_vec();
            batch.push(LogChunk { bytes, first_line, is_first, is_last });
            first_line += lines;
            if is_last || batch.len() == CHUNKS_PER_BATCH {
                self.match_rules_in_chunks(&std::mem::take(&mut batch), log_index);
            }
            if is_last {
                self.add_fatal_error(log_index);
                return Ok(values.has_seen_state());
            }
        }
    }

    fn match_rules_in_chunks(&mut self, batch: &[LogChunk], log_index: usize) {
        let search = |chunk: &LogChunk| {
            let text = clean::clean_log_text(&chunk.bytes, chunk.first_line);
            let unwrapped = LogWithRejoinedLines::new(&text);
            let is_skipped = |pattern| {
                self.matcher.rule_for_pattern(pattern).in_error
                    || self.has_reached_match_limit(pattern)
            };
            let mut matches = self.matcher.find_rule_matches(&text, chunk.is_last, is_skipped);
            for quote in matches.iter_mut().map(|it| &mut it.log_event.quote) {
                if markers::classify_line(
                    &unwrapped.line(text.line_index_at_offset(quote.position.byte_offset)).text,
                ) == LineKind::Warning
                {
                    quote.message_kind = LogMessageKind::Warning;
                }
            }
            (
                matches,
                find_commands_and_versions(&unwrapped, chunk),
                errors::find_errors(&unwrapped),
            )
        };
        for (matches, events, errors) in parallel::map(batch, search) {
            matches.into_iter().for_each(|found| _ = self.record_match(found, log_index));
            events.into_iter().for_each(|log_event| self.push_event(log_event, log_index));
            if let Some(last) = errors.last() {
                self.last_error_line_number = last.line_number;
            }
            // Only the last Pulumi run's errors are needed, so the errors in this chunk of the log
            // replace those from earlier chunks. A run prints its errors close together and
            // adjacent chunks overlap, so the last chunk with any errors has all of that run's
            // errors.
            if errors::pick_fatal_error(&errors).is_some() {
                self.errors = errors;
            }
        }
    }

    /// Records a match and returns the index of its event, or `None` if its pattern already has too
    /// many matches.
    fn record_match(
        &mut self,
        LogRuleMatch { pattern_index, captures, matched_line, log_event }: LogRuleMatch,
        log_index: usize,
    ) -> Option<usize> {
        let key = (pattern_index, captures, matched_line);
        let is_fatal = log_event.quote.message_kind == LogMessageKind::FatalError;
        if !self.event_index_by_match.contains_key(&key)
            && (is_fatal || !self.has_reached_match_limit(pattern_index))
        {
            *self.match_count_by_pattern_index.entry(pattern_index).or_default() += 1;
            self.event_index_by_match.insert(key.clone(), self.log.events.len());
            self.push_event(log_event, log_index);
        }
        self.event_index_by_match.get(&key).copied()
    }

    fn push_event(&mut self, mut log_event: LogEvent, log_index: usize) {
        log_event.quote.position.log_index = log_index;
        self.log.events.push(log_event);
    }

    fn add_fatal_error(&mut self, log_index: usize) {
        let mut errors = std::mem::take(&mut self.errors);
        let search = |text: &CleanedLogText| self.matcher.find_rule_matches(text, true, |_| false);
        let is_harmless = |error: &UnredactedError| {
            let findings = search(&clean::clean_log_text(error.message.as_bytes(), 1)).into_iter();
            let mut findings = findings
                .filter_map(|it| self.matcher.rule_for_pattern(it.pattern_index).finding.as_ref());
            findings.any(|it| it.code == Code::HarmlessMessage)
        };
        errors.retain(|error| !is_harmless(error));
        let Some(error) = errors::pick_fatal_error(&errors) else { return };
        let matches = search(&error.text);
        let origin_from_rules = matches
            .iter()
            .filter_map(|it| self.matcher.rule_for_pattern(it.pattern_index).origin)
            .min();
        for mut found in matches {
            found.log_event.quote.message_kind = LogMessageKind::FatalError;
            if let Some(index) = self.record_match(found, log_index) {
                self.log.events[index].quote.message_kind = LogMessageKind::FatalError;
            }
        }
        let is_command = |log_event: &LogEvent| {
            log_event.quote.position.log_index == log_index
                && (matches!(log_event.event, Event::Command(_))
                    || *log_event.rule_id == *"pulumi-ran")
        };
        let log_shows_pulumi_command = self.log.events.iter().any(is_command);
        self.log.fatal_errors.push(errors::build_fatal_error(
            error,
            &ErrorContext {
                log_index,
                origin_according_to_log_rules: origin_from_rules,
                log_shows_pulumi_command,
                last_error_line_number: self.last_error_line_number,
            },
        ));
    }

    pub fn log_shows_any_problem(&self, log_index: usize) -> bool {
        self.log.fatal_errors.iter().any(|it| it.position.log_index == log_index)
            || self.log.events.iter().any(|it| {
                it.quote.position.log_index == log_index && !it.event.is_only_informational()
            })
    }

    fn has_reached_match_limit(&self, pattern: usize) -> bool {
        self.match_count_by_pattern_index
            .get(&pattern)
            .is_some_and(|&count| count >= self.matcher.max_matches_for_pattern(pattern))
    }

    /// Returns the match limits that were reached while reading the logs. Each pattern keeps only a
    /// limited number of matches, and drops the rest.
    ///
    /// A limit of 1 is left out. Patterns with that limit have no captures, so their dropped
    /// matches contain no new information.
    pub fn reached_match_limit_values(&self) -> BTreeSet<usize> {
        let full = self
            .match_count_by_pattern_index
            .keys()
            .filter(|&&pattern| self.has_reached_match_limit(pattern));
        full.map(|&pattern| self.matcher.max_matches_for_pattern(pattern))
            .filter(|limit| *limit > 1)
            .collect()
    }

    pub fn into_log(mut self) -> Log {
        self.log.events.sort_by_key(|log_event| log_event.quote.position);
        self.log
    }
}

/// Finds the `pulumi` commands that were run, and any mentions of CLI or provider versions. Only
/// the lines near the start and the end of a log are searched.
fn find_commands_and_versions(unwrapped: &LogWithRejoinedLines, chunk: &LogChunk) -> Vec<LogEvent> {
    let lines = &unwrapped.text_without_formatting.line_starts;
    let head = if chunk.is_first { LINES_SEARCHED_AT_EACH_END_OF_LOG } else { 0 };
    let tail = if chunk.is_last {
        lines.len().saturating_sub(LINES_SEARCHED_AT_EACH_END_OF_LOG).max(head)
    } else {
        lines.len()
    };
    let outer = unwrapped
        .lines_from(0)
        .take_while(|it| it.wrapped_line_indexes.start < head)
        .chain(unwrapped.lines_from(tail));
    let mut events = Vec::new();
    for line in outer {
        let start = lines[line.wrapped_line_indexes.start];
        let position = LogPosition {
            log_index: 0,
            line_number: start.line_number,
            byte_offset: start.byte_offset,
        };
        let quote = LogQuote {
            log_name: None,
            position,
            text: RedactedText::default(),
            message_kind: LogMessageKind::OtherOutput,
        };
        let found = commands::find_pulumi_command_in_line(&line.text)
            .map(Event::Command)
            .into_iter()
            .chain(versions::find_versions_in_line(&line.text));
        events.extend(found.map(|event| LogEvent {
            event,
            rule_id: "".into(),
            quote: quote.clone(),
        }));
    }
    events
}
