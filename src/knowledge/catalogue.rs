//! Which packages and major releases are known to be published. Private and newer ones exist too,
//! so a name that is absent here proves nothing.

use super::plugins::PLUGINS;
use super::{known_bugs, majors};
use crate::base::Version;

pub fn has_package(name: &str) -> bool {
    PLUGINS.first_party.has(name)
        || PLUGINS.pulumiverse.has(name)
        || known_bugs::has_built_in(name)
        || !majors::of(name).is_empty()
}

/// Only the major version is compared, as minor releases come every week.
pub fn has_release(name: &str, version: &Version) -> bool {
    let newest = PLUGINS.newest_major.packages.get(name);
    has_package(name) && newest.is_none_or(|newest| version.major() <= *newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_needs_a_known_name_and_major_version() {
        let has = |name, major| has_release(name, &Version::new(major, 1, 0));
        assert!(has("aws", 6) && has("grafana", 0));
        assert!(!has("aws", 60) && !has("in-house", 1));
    }

    #[test]
    fn every_described_major_release_is_listed() {
        for major in majors::all() {
            assert!(has_release(&major.package, &Version::new(major.to, 0, 0)), "{major:?}");
        }
    }
}
