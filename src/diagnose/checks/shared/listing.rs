//! Helpers that list resources or property names in a finding, and shorten long lists.

use std::fmt::Display;

use crate::core::text;
use crate::diagnose::finding::Finding;
use crate::state::facts::UrnList;

const MAX_LISTED_KEYS: usize = 8;

/// Adds the URNs to a finding's resources, with a note if the list is truncated.
pub fn with_resource_urns(mut finding: Finding, urns: &UrnList) -> Finding {
    let UrnList { count, listed, keys_of_omitted_resources } = urns;
    finding.unlisted_affected_resources.extend(keys_of_omitted_resources);
    let truncation_note = (*count > listed.len())
        .then(|| format!("Only the first {} of {count} resources are listed.", listed.len()));
    finding.with_resources(listed).with_evidence_sentences(truncation_note)
}

/// Formats the first few keys as a list, each in backticks.
pub fn format_key_list(keys: impl IntoIterator<Item = impl Display>) -> String {
    let keys = keys.into_iter().map(|key| format!("`{key}`"));
    text::join_with_limit(keys, MAX_LISTED_KEYS, |_| "others".into())
}

/// Formats the first `limit` names as a list, each in backticks. Any others are counted with the
/// noun `rest`, as in "`a`, `b` and 2 more resources".
pub fn format_names_with_limit(names: &[impl Display], limit: usize, rest: &str) -> String {
    let names = names.iter().map(|name| format!("`{name}`"));
    text::join_with_limit(names, limit, |hidden| text::count_with_noun(hidden, rest))
}
