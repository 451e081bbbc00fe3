//! Works out which resources a known bug affects, and which version to use instead.

use crate::core::knowledge::CliBehavior;
use crate::core::{Severity, Version, text};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps::DOWNGRADE_CAUTION;
use crate::diagnose::finding::Finding;
use crate::state::facts::{QueryMatchCertainty, StackState, StateQueryMatch, StoredProvider};
use crate::upgrade::knowledge::known_bugs::{KnownBug, PackageVersionInUse};

/// Lists the known bugs that can occur on the scanned platform, in the packages for which
/// `includes_package` returns true.
pub fn bugs_on_this_platform<'a>(
    context: &CheckContext<'a>,
    includes_package: impl Fn(&str) -> bool + Copy,
) -> impl Iterator<Item = &'a KnownBug> {
    let os = context.platform.map(|platform| platform.os());
    context
        .known_bugs
        .bugs_in_packages_where(includes_package)
        .filter(move |bug| bug.affects_os(os))
}

/// Creates a finding about a known bug, without fix steps. `version` is the version in use, if
/// known.
pub fn known_bug_finding(bug: &KnownBug, version: Option<&Version>, severity: Severity) -> Finding {
    Finding::new(bug.code(), severity, known_bug_message(bug, version))
        .with_plugin((!bug.is_cli_bug()).then_some(bug.package_display_name()))
        .with_actual_version(version)
        .with_cause_id(&bug.id)
        .with_reference_url(&*bug.source)
}

pub fn known_bug_message(bug: &KnownBug, version: Option<&Version>) -> String {
    let versions = match version {
        Some(version) => version.to_string(),
        None if bug.from == bug.through => bug.from.to_string(),
        None => format!("from {}", bug.from),
    };
    format!("{} {versions} {}", bug.package_display_name(), bug.effect)
}

pub fn steps_to_avoid_bug(context: &CheckContext, bug: &KnownBug) -> Vec<Step> {
    let name = bug.package_display_name();
    let nearest_safe = find_nearest_safe_version(context, bug);
    let mut text = match (nearest_safe, &bug.fixed, &bug.last_good) {
        (Some((safe, Some(other))), Some(fixed), _) => {
            format!(
                "Use {name} {safe}. Although version {fixed} fixes this bug, that version has a \
                 different bug: it {}.",
                other.effect
            )
        }
        (Some((safe, _)), ..) => format!("Use {name} {safe} or later."),
        (None, _, Some(good)) => format!(
            "Use {name} {good}, the last version known to work. A much later version may also \
             work, but it is not known which version fixed the bug."
        ),
        (None, ..) => format!("Use another version of {name}."),
    };
    if let Some((safe, _)) = nearest_safe {
        let later_bugs = bugs_on_this_platform(context, |it| it == bug.package).filter(|other| {
            other.from > *safe && would_affect_user(context, other, &other.from, bug)
        });
        let ranges = text::join_with_and(later_bugs.map(describe_affected_versions));
        if !ranges.is_empty() {
            text += &format!(" Avoid {ranges}, because other known bugs would affect you there.");
        }
    } else if !bug.is_cli_bug() {
        text += &format!(" {DOWNGRADE_CAUTION}");
    }
    let workaround = bug.workaround.as_ref().map(|text| Step::text_only(format!("Or: {text}")));
    [Step::text_only(text)].into_iter().chain(workaround).collect()
}

fn describe_affected_versions(bug: &KnownBug) -> String {
    if bug.from == bug.through {
        bug.from.to_string()
    } else {
        format!("{} to {}", bug.from, bug.through)
    }
}

/// A resource that a bug affects.
pub struct AffectedResource<'a> {
    pub urn: &'a str,
    /// The provider version that would manage the resource.
    pub provider_version: Version,
    pub certainty: QueryMatchCertainty,
}

/// Lists the resources that a bug would affect at `target_version`. If that is `None`, uses the
/// provider versions in the state.
pub fn find_affected_resources<'a>(
    bug: &KnownBug,
    stack: &'a StackState,
    target_version: Option<&Version>,
) -> Vec<AffectedResource<'a>> {
    let Some(query_matches) = stack.affected_resources_by_query_id.get(&bug.id) else {
        return Vec::new();
    };
    let state_records_ignore_changes = (stack.written_by.as_ref())
        .is_some_and(|cli| CliBehavior::RecordsIgnoreChanges.cli_version_range().contains(cli));
    let oldest = stack.providers_of_package(&bug.package).min_by_key(|it| &it.package_version);
    let affected = |query_match: &'a StateQueryMatch| {
        // A component, or a child resource from another package, does not refer to a provider of
        // `bug.package`, so its version is not known. Assume the oldest provider of that package in
        // the stack.
        let own_provider = query_match.provider_index.and_then(|index| stack.providers.get(index));
        let provider = own_provider.filter(|it| it.package == bug.package).or(oldest);
        let version = target_version.or(provider?.package_version.as_ref())?;
        let previous_version = provider.and_then(StoredProvider::version_from_inputs_or_name);
        let needs_unknown_previous_version =
            bug.affects_only_upgrades_from_older_versions && previous_version.is_none();
        let certainty = if needs_unknown_previous_version {
            QueryMatchCertainty::UnknownFromState
        } else {
            query_match.certainty
        };
        // Some bugs affect a property only if the property is listed in `ignoreChanges`. Newer CLIs
        // record that option in the state, so a state written by a newer CLI can show that the bug
        // does not apply.
        let is_ruled_out = certainty == QueryMatchCertainty::DependsOnUnrecordedIgnoreChanges
            && state_records_ignore_changes;
        let usage = PackageVersionInUse {
            previous_version: previous_version.as_ref(),
            ..PackageVersionInUse::new(version)
        };
        (bug.affects_version(usage) && !is_ruled_out).then(|| AffectedResource {
            urn: &query_match.urn,
            provider_version: version.clone(),
            certainty,
        })
    };
    query_matches.iter().filter_map(affected).collect()
}

/// Returns the nearest version to upgrade to that fixes `bug` and has no other known bug that
/// affects the scanned stacks.
///
/// The search starts at `bug.fixed`. If that version has to be skipped, the second value is the bug
/// that rules it out.
pub fn find_nearest_safe_version<'a>(
    context: &CheckContext<'a>,
    bug: &'a KnownBug,
) -> Option<(&'a Version, Option<&'a KnownBug>)> {
    let mut safe = bug.fixed.as_ref()?;
    let mut bug_in_fixed_version = None;
    while let Some(other) = bugs_on_this_platform(context, |it| it == bug.package)
        .find(|it| would_affect_user(context, it, safe, bug))
    {
        safe = other.fixed.as_ref()?;
        bug_in_fixed_version.get_or_insert(other);
    }
    Some((safe, bug_in_fixed_version))
}

/// Whether `bug` would affect the user at `version`, if they moved there to avoid `current_bug`.
fn would_affect_user(
    context: &CheckContext,
    bug: &KnownBug,
    version: &Version,
    current_bug: &KnownBug,
) -> bool {
    let affects =
        |stack: &StackState| !find_affected_resources(bug, stack, Some(version)).is_empty();
    // Some CLI bugs occur only with a particular backend or secrets provider (`only_with`), such as
    // a custom S3 endpoint. A CLI bug is relevant only if it has the same `only_with` as the
    // current bug, because the user evidently has that setup.
    let is_relevant =
        !bug.is_cli_bug() || bug.only_with.is_some() && bug.only_with == current_bug.only_with;
    bug.affects_version(PackageVersionInUse::new(version))
        && (bug.affects_every_stack() && is_relevant || context.stacks.iter().any(affects))
}
