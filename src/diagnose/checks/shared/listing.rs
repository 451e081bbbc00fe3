//! Helpers that list resources or property names in a finding, and shorten long lists.

use std::fmt::Display;

use crate::core::text;
use crate::diagnose::finding::Finding;
use crate::state::facts::UrnList;

const MAX_LISTED_KEYS: usize = 8;

/// Adds the URNs to a finding's resources, with a note if the list is truncated.
pub fn with_resource_urns(mut finding: Finding, urns: &UrnList) -> Finding {
    let UrnList { count, listed, keys_of_omitted_resources: unlisted_resource_keys } = urns;
    finding.unlisted_affected_resources.extend(unlisted_resource_keys);
    let truncation_note = (*count > listed.len())
        .then(|| format!("Only the first {} of {count} resources are listed.", listed.len()));
    finding.with_resources(listed).with_evidence_sentences(truncation_note)
}

/// Formats the first few keys as a list, each in backticks.
pub fn format_key_list(keys: impl IntoIterator<Item = impl Display>) -> String {
    let mut keys = keys.into_iter();
    let mut shown: Vec<_> =
        keys.by_ref().take(MAX_LISTED_KEYS).map(|key| format!("`{key}`")).collect();
    shown.extend(keys.next().map(|_| "others".into()));
    text::join_with_and(shown)
}

/// Formats the first `limit` names as a list, each in backticks. Any others are counted with the
/// noun `rest`, as in "`a`, `b` and 2 more resources".
pub fn format_names_with_limit(names: &[impl Display], limit: usize, rest: &str) -> String {
    let shown = names.iter().take(limit).map(|name| format!("`{name}`"));
    let hidden = names.len().saturating_sub(limit);
    text::join_with_and(shown.chain((hidden > 0).then(|| text::count_with_noun(hidden, rest))))
}
