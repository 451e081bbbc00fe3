//! Version ranges in `blang/semver`'s syntax, which `requiredPulumiVersion` uses. The syntax
//! differs from Cargo's and npm's: a version without an operator must match exactly, and ranges
//! include prereleases.

use std::ops::{Bound, RangeBounds};

use super::Version;

/// A version range: a list of alternatives, each a list of terms that must all match.
#[derive(Debug, Clone)]
pub struct VersionRange(Vec<Vec<VersionConstraint>>);

#[derive(Debug, Clone)]
struct VersionConstraint {
    bounds: (Bound<Version>, Bound<Version>),
    negated: bool,
}

impl VersionRange {
    pub fn parse(text: &str) -> Option<Self> {
        let mut alternatives = vec![Vec::new()];
        let mut operator = String::new();
        for word in text.split(' ').filter(|word| !word.is_empty()) {
            if word == "||" && operator.is_empty() {
                alternatives.push(Vec::new());
            } else if word.ends_with(['<', '>', '=']) {
                operator.push_str(word);
            } else {
                let term = VersionConstraint::parse(&(std::mem::take(&mut operator) + word))?;
                alternatives.last_mut()?.push(term);
            }
        }
        let is_complete = operator.is_empty() && alternatives.iter().all(|terms| !terms.is_empty());
        is_complete.then_some(Self(alternatives))
    }

    /// Like `parse`, but also accepts the short forms that people type: `<6`, `5.2`, `^5`,
    /// `~5.2.1`, `v5.2.1`, and commas between terms.
    pub fn parse_loosely(text: &str) -> Option<Self> {
        let words: Option<Vec<_>> = text.split([' ', ',']).map(expand_range_shorthand).collect();
        Self::parse(&words?.join(" "))
    }

    pub fn allows(&self, version: &Version) -> bool {
        let matches = |term: &VersionConstraint| term.bounds.contains(version) != term.negated;
        self.0.iter().any(|terms| terms.iter().all(matches))
    }

    /// Suggests a version to upgrade to, such as `3.5.0` for the range `>=3.5.0`. The candidates
    /// are the range's inclusive lower bounds. Returns the lowest candidate that the range allows
    /// and that is newer than `version`.
    pub fn next_allowed_version(&self, version: &Version) -> Option<Version> {
        let starts = self.0.iter().flatten().filter_map(|term| match &term.bounds.0 {
            Bound::Included(start) => Some(start),
            _ => None,
        });
        starts.filter(|start| *start > version && self.allows(start)).min().cloned()
    }
}

impl VersionConstraint {
    fn parse(text: &str) -> Option<Self> {
        use Bound::{Excluded, Included, Unbounded};
        let (operator, operand) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let wildcard = wildcard_version_bounds(operand);
        // The version after the operator (`operand`) may be a wildcard, which covers a range of
        // versions. `low` and `high` are the two ends of that range, and `above` is where the
        // versions greater than the whole range begin. For example, `3.x` runs from 3.0.0 up to but
        // not including 4.0.0, so `>3.x` starts at 4.0.0.
        let (low, high, above) = match wildcard.clone() {
            Some((low, next)) => (low, Excluded(next.clone()), Included(next)),
            None => {
                let exact = Version::parse_strict(operand)?;
                (exact.clone(), Included(exact.clone()), Excluded(exact))
            }
        };
        let (bounds, negated) = match operator {
            "" | "=" | "==" => ((Included(low), high), false),
            // `blang/semver` expands a negated wildcard such as `!=3.x` into two contradictory
            // terms, so no version matches.
            "!" | "!=" if wildcard.is_some() => ((Unbounded, Unbounded), true),
            "!" | "!=" => ((Included(low), high), true),
            ">=" => ((Included(low), Unbounded), false),
            ">" => ((above, Unbounded), false),
            "<=" => ((Unbounded, high), false),
            "<" => ((Unbounded, Excluded(low)), false),
            _ => return None,
        };
        Some(Self { bounds, negated })
    }
}

/// Converts a short form such as `^5` or `5.2` to the strict `blang/semver` syntax.
fn expand_range_shorthand(word: &str) -> Option<String> {
    let Some(at) = word.find(|c: char| c.is_ascii_digit()) else { return Some(word.into()) };
    let (operator, operand) = (word[..at].trim_end_matches('v'), &word[at..]);
    let operand = operand.trim_end_matches(".x").trim_end_matches(".*");
    let numbers: Vec<_> = operand.splitn(3, '.').collect();
    let with_wildcard_after = |count: usize| match &numbers[..count.min(numbers.len())] {
        [_, _, _] => operand.to_owned(),
        leading => format!("{}.x", leading.join(".")),
    };
    let fixed_number_count = match operator {
        "^" => numbers.iter().take_while(|number| **number == "0").count() + 1,
        "~" => 2,
        // Reject `!=` with a partial version, such as `!=5.2`. It would expand to `!=5.2.x`, and in
        // `blang/semver` a negated wildcard matches no version at all.
        "!" | "!=" if numbers.len() < 3 && operand == &word[at..] => return None,
        _ => return Some(format!("{operator}{}", with_wildcard_after(3))),
    };
    Some(format!(">={} {}", with_wildcard_after(3), with_wildcard_after(fixed_number_count)))
}

/// Returns the inclusive lower bound and the exclusive upper bound of a wildcard version such as
/// `3.x` or `3.200.x`. For `3.x`, these are 3.0.0 and 4.0.0.
fn wildcard_version_bounds(operand: &str) -> Option<(Version, Version)> {
    let stem = operand.strip_suffix(".x")?;
    let numbers: Vec<u64> = stem.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    match numbers[..] {
        [major] => Some((Version::new(major, 0, 0), Version::new(major.checked_add(1)?, 0, 0))),
        [major, minor] => {
            Some((Version::new(major, minor, 0), Version::new(major, minor.checked_add(1)?, 0)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranges_match_the_same_versions_as_blang_semver() {
        for (range, inside, outside) in [
            ("3.200.0", "3.200.0", "3.201.0"),
            (">= 3.200.0", "4.0.0-alpha.1", "3.200.0-rc.1"),
            (">=3.1.0 <3.2.0 || >=3.5.0", "3.5.0", "3.2.0"),
            ("3.200.x", "3.200.9", "3.201.0"),
            (">3.200.x", "3.201.0", "3.200.9"),
            ("<=3.x", "3.999.0", "4.0.0"),
            (">=3.0.0 !3.5.0", "3.5.1", "3.5.0"),
        ] {
            let parsed = VersionRange::parse(range).unwrap();
            assert!(parsed.allows(&inside.parse().unwrap()), "{range} allows {inside}");
            assert!(!parsed.allows(&outside.parse().unwrap()), "{range} rejects {outside}");
        }
        assert!(!VersionRange::parse("!=3.200.x").unwrap().allows(&Version::new(3, 1, 0)));
    }

    #[test]
    fn npm_and_cargo_syntax_is_rejected() {
        for range in ["^3.1.0", "~3.1.0", "*", ">=3.1.0, <4.0.0", "v3.1.0", ">=3.200", "||", ""] {
            assert!(VersionRange::parse(range).is_none(), "{range}");
        }
    }

    #[test]
    fn short_forms_mean_what_they_do_in_npm() {
        for (range, inside, outside) in [
            ("<6", "5.99.0", "6.0.0"),
            ("<= 6.1", "6.1.9", "6.2.0"),
            (">6", "7.0.0", "6.9.0"),
            ("5", "5.9.0", "6.0.0"),
            ("^5", "5.0.0", "6.0.0"),
            ("^5.2.1", "5.9.0", "5.2.0"),
            ("^0.2.1", "0.2.9", "0.3.0"),
            ("~5.2.1", "5.2.9", "5.3.0"),
            (">=v5.2, <6 || 7.*", "7.1.0", "6.0.0"),
        ] {
            let parsed = VersionRange::parse_loosely(range).unwrap();
            assert!(parsed.allows(&inside.parse().unwrap()), "{range} allows {inside}");
            assert!(!parsed.allows(&outside.parse().unwrap()), "{range} rejects {outside}");
        }
        assert!(
            ["", "^", "!=6", "latest", "5.2.1.0"]
                .map(VersionRange::parse_loosely)
                .iter()
                .all(Option::is_none)
        );
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(512))]

        #[test]
        fn the_next_allowed_version_is_allowed(text in "(( ?[<>=!]{0,2} ?[0-3]\\.[0-3x](\\.[0-3x])?)| \\|\\| |é){0,4}") {
            let start = Version::new(1, 1, 1);
            if let Some(range) = VersionRange::parse(&text) && let Some(next) = range.next_allowed_version(&start) {
                prop_assert!(range.allows(&next) && next > start);
            }
        }
    }
}
