//! What the major releases of providers change.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Question;
use crate::base::{Code, Severity, Version};

pub static MAJORS: LazyLock<Vec<Major>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        major: Vec<Major>,
    }
    super::embedded::<File>(include_str!("data/major_upgrades.toml")).major
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Major {
    pub package: String,
    pub to: u64,
    pub needs_cli: Option<Version>,
    pub before: Option<String>,
    /// About the first update on the new release.
    pub during: Option<String>,
    pub source: String,
    #[serde(rename = "change")]
    pub changes: Vec<Change>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub id: String,
    pub code: Code,
    pub severity: Option<Severity>,
    pub says: String,
    pub state: Question,
}

impl Major {
    pub fn is_crossed(&self, from: &Version, to: &Version) -> bool {
        from.major() < self.to && self.to <= to.major()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_change_is_valid_and_has_its_own_id() {
        let releases = crate::knowledge::known_bad::BUILT_IN.iter();
        let mut ids: BTreeSet<_> = releases.map(|release| &release.id).collect();
        for change in MAJORS.iter().flat_map(|major| &major.changes) {
            assert_eq!(change.state.validate(), Ok(()), "{}", change.id);
            assert!(ids.insert(&change.id), "{} is taken", change.id);
        }
    }
}
