//! Which resources a recorded bug reaches at a version, and the nearest version that none does.

use crate::base::Version;
use crate::checks::Case;
use crate::checks::case::version_or_hint;
use crate::facts::{Answer, Certainty, Stack};
use crate::knowledge::Rule;
use crate::knowledge::known_bad::Release;

pub struct Hit<'a> {
    pub urn: &'a str,
    /// The version that would manage it.
    pub version: Version,
    pub certainty: Certainty,
}

/// With no target, each resource stays at its pinned version.
pub fn hits<'a>(release: &Release, stack: &'a Stack, target: Option<&Version>) -> Vec<Hit<'a>> {
    let records_ignores = stack
        .written_by
        .as_ref()
        .is_some_and(|cli| Rule::RecordsIgnoreChanges.span().contains(cli));
    let hit = |answer: &'a Answer| {
        // A component, or its child of another package, does not name the package's provider.
        let own = answer
            .provider
            .and_then(|index| stack.providers.get(index))
            .filter(|p| p.package == release.package);
        let provider = own.or_else(|| {
            stack.providers_of(&release.package).min_by_key(|provider| &provider.package_version)
        });
        let version = target
            .or(provider?.package_version.as_ref())
            .filter(|version| release.affects(version))?;
        let certainty = match provider.and_then(version_or_hint) {
            _ if !release.crossing => answer.certainty,
            Some(from) if from < release.from => answer.certainty,
            Some(_) => return None,
            None => Certainty::Hidden,
        };
        // A state that records `ignoreChanges` would have shown it.
        let is_ruled_out = certainty == Certainty::IfIgnored && records_ignores;
        (!is_ruled_out).then(|| Hit { urn: &answer.urn, version: version.clone(), certainty })
    };
    stack.answers.get(&release.id).into_iter().flatten().filter_map(hit).collect()
}

pub struct Safe<'a> {
    pub version: Version,
    /// The bug that rules out the release with the fix.
    pub detour: Option<&'a Release>,
}

/// The first release from the fix on that no record rules out for these stacks.
pub fn nearest_safe<'a>(case: &Case<'a>, release: &Release) -> Option<Safe<'a>> {
    let mut safe = Safe { version: release.fixed.clone()?, detour: None };
    let rules_out = |other: &Release, version: &Version| {
        let strikes = |stack: &Stack| !hits(other, stack, Some(version)).is_empty();
        // Of the CLI's bugs, only those that share the circumstance are likely to matter.
        let is_alike =
            !other.is_of_cli() || other.only_with.is_some() && other.only_with == release.only_with;
        other.package == release.package
            && other.affects(version)
            && (other.strikes_any_stack() && is_alike || case.stacks.iter().any(strikes))
    };
    while let Some(other) = case.releases.iter().find(|other| rules_out(other, &safe.version)) {
        safe = Safe { version: other.fixed.clone()?, detour: safe.detour.or(Some(other)) };
    }
    Some(safe)
}
