//! Names things in a finding, up to a bound.

use std::fmt::Display;

use crate::core::text;
use crate::diagnose::finding::Finding;
use crate::state::facts::Urns;

const MAX_KEYS: usize = 8;

/// Adds the entries to a finding's resources, and says so if they are not all.
pub fn about(mut finding: Finding, urns: &Urns) -> Finding {
    let Urns { count, listed, unlisted } = urns;
    finding.unlisted_resources.extend(unlisted);
    let cut = (*count > listed.len())
        .then(|| format!("Only the first {} of {count} are listed.", listed.len()));
    finding.resources(listed).evidence(cut)
}

/// The first few, in backticks.
pub fn keys(keys: impl IntoIterator<Item = impl Display>) -> String {
    let mut keys = keys.into_iter();
    let mut named: Vec<_> = keys.by_ref().take(MAX_KEYS).map(|key| format!("`{key}`")).collect();
    named.extend(keys.next().map(|_| "others".into()));
    text::list(named)
}
