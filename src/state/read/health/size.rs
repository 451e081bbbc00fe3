//! Measures how much space each resource type takes in a large state, and estimates the size of
//! each property from a sample of entries.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::core::json::tokens::{self, JsonTokens};
use crate::core::redact;
use crate::state::facts::graph::ResourceGraph;
use crate::state::facts::{ResourceTypeSize, StateSize};
use crate::state::read::entry::ResourceEntry;

/// A state of at least this many bytes counts as large. Users start to report slow updates at about
/// this size.
const LARGE_STATE_BYTES: u64 = 16_000_000;
/// The number of bytes of state between sampled resources. The samples are used to estimate which
/// properties take the most space. A resource larger than this interval is always sampled.
const SAMPLE_INTERVAL_BYTES: u64 = 250_000;
const MAX_LISTED_TYPES: usize = 3;
const MAX_LISTED_PROPERTIES: usize = 3;

#[derive(Default)]
pub struct PropertySizeSampler {
    bytes_seen: u64,
    /// The estimated total size of each property, keyed by resource type and then by property name.
    estimated_property_bytes: BTreeMap<String, BTreeMap<Vec<u8>, u64>>,
}

impl PropertySizeSampler {
    #[inline]
    pub fn record_entry_size(&mut self, entry: &ResourceEntry, json: &[u8]) {
        let before = self.bytes_seen / SAMPLE_INTERVAL_BYTES;
        self.bytes_seen += json.len() as u64;
        if self.bytes_seen / SAMPLE_INTERVAL_BYTES > before {
            self.sample_property_sizes(
                entry,
                json,
                (self.bytes_seen / SAMPLE_INTERVAL_BYTES - before) * SAMPLE_INTERVAL_BYTES,
            );
        }
    }

    #[cold]
    fn sample_property_sizes(
        &mut self,
        entry: &ResourceEntry,
        json: &[u8],
        represented_bytes: u64,
    ) {
        let property_bytes =
            self.estimated_property_bytes.entry(entry.type_token.to_string()).or_default();
        let mut add = |key: &[u8], bytes: usize| {
            // Ignore properties that take up less than 1% of the resource's JSON.
            if bytes >= json.len() / 100 {
                let share = u128::from(represented_bytes) * bytes as u128 / json.len() as u128;
                *property_bytes.entry(key.into()).or_default() += share as u64;
            }
        };
        let mut tokens = JsonTokens::new(json);
        tokens.next();
        while let Some((field, first)) = tokens.next_member() {
            if first == b"{" && matches!(field, b"\"inputs\"" | b"\"outputs\"") {
                while let Some((key, first)) = tokens.next_member() {
                    add(
                        tokens::strip_string_quotes(key).unwrap_or_default(),
                        tokens.consume_value(first).len(),
                    );
                }
            } else {
                add(
                    tokens::strip_string_quotes(field).unwrap_or_default(),
                    tokens.consume_value(first).len(),
                );
            }
        }
    }

    pub fn finish(self, graph: &ResourceGraph, bytes: u64) -> Option<StateSize> {
        if bytes < LARGE_STATE_BYTES {
            return None;
        }
        let mut types = vec![(0, 0, ""); graph.type_tokens.count()];
        for node in graph.nodes() {
            let (bytes, entries, type_token) = &mut types[node.type_token.index()];
            *bytes += u64::from(node.json_length);
            *entries += 1;
            *type_token = &graph.type_tokens[node.type_token];
        }
        types.sort_by_key(|(bytes, ..)| Reverse(*bytes));
        let largest = types
            .into_iter()
            .take(MAX_LISTED_TYPES)
            .filter(|(type_bytes, ..)| *type_bytes >= bytes / 100);
        let to_type_size =
            |(bytes, entry_count, type_token): (u64, usize, &str)| ResourceTypeSize {
                type_token: type_token.into(),
                entry_count,
                bytes,
                largest_properties: self.names_of_largest_properties(type_token),
            };
        Some(StateSize { bytes, largest_types: largest.map(to_type_size).collect() })
    }

    fn names_of_largest_properties(&self, type_token: &str) -> Vec<String> {
        let mut properties: Vec<_> =
            self.estimated_property_bytes.get(type_token).into_iter().flatten().collect();
        properties.sort_by_key(|(_, bytes)| Reverse(**bytes));
        let min_bytes = properties.first().map_or(0, |(_, bytes)| **bytes / 10);
        let largest =
            properties.iter().take(MAX_LISTED_PROPERTIES).filter(|(_, bytes)| **bytes >= min_bytes);
        largest.map(|(key, _)| redact::redact_property_name(key).into()).collect()
    }
}
