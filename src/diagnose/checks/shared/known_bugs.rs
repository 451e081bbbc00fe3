//! Which resources a known bug strikes, and which release to use instead.

use crate::core::knowledge::CliRule;
use crate::core::{Severity, Version};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::finding::Finding;
use crate::state::facts::{Answer, Certainty, Provider, Stack};
use crate::upgrade::knowledge::known_bugs::{KnownBug, Usage};

/// The bugs of these packages that the platform does not rule out.
pub fn possible<'a>(
    context: &CheckContext<'a>,
    is_wanted: impl Fn(&str) -> bool + Copy,
) -> impl Iterator<Item = &'a KnownBug> {
    let os = context.platform.map(|platform| platform.os());
    context.known_bugs.of_packages(is_wanted).filter(move |bug| bug.strikes_on(os))
}

/// What every finding about a bug has. `version` is the one in use, if that is known.
pub fn describe(bug: &KnownBug, version: Option<&Version>, severity: Severity) -> Finding {
    let name = bug.subject();
    let versions = match version {
        Some(version) => version.to_string(),
        None if bug.from == bug.through => bug.from.to_string(),
        None => format!("from {}", bug.from),
    };
    Finding::new(bug.code(), severity, format!("{name} {versions} {}", bug.effect))
        .plugin((!bug.is_of_cli()).then_some(name))
        .found(version)
        .cause(&bug.id)
        .reference(&*bug.source)
}

pub fn steps(context: &CheckContext, bug: &KnownBug) -> Vec<Step> {
    let name = bug.subject();
    let text = match (nearest_safe_release(context, bug), &bug.fixed, &bug.last_good) {
        (Some((safe, Some(other))), Some(fixed), _) => {
            format!("Use {name} {safe}. {fixed} ends this bug, but it {}.", other.effect)
        }
        (Some((safe, _)), ..) => format!("Use {name} {safe} or later."),
        (None, _, Some(good)) => format!(
            "Use {name} {good}, or a much later release; the one with the fix is not on record."
        ),
        (None, ..) => format!("Use another release of {name}."),
    };
    let workaround = bug.workaround.as_ref().map(|text| Step::say(format!("Or: {text}")));
    [Step::say(text)].into_iter().chain(workaround).collect()
}

/// A resource that a bug strikes.
pub struct Struck<'a> {
    pub urn: &'a str,
    /// The version that would manage it.
    pub version: Version,
    pub certainty: Certainty,
}

/// With no target, each resource stays at its pinned version.
pub fn struck<'a>(bug: &KnownBug, stack: &'a Stack, target: Option<&Version>) -> Vec<Struck<'a>> {
    let Some(answers) = stack.answers.get(&bug.id) else { return Vec::new() };
    let records_ignores = (stack.written_by.as_ref())
        .is_some_and(|cli| CliRule::RecordsIgnoreChanges.span().contains(cli));
    let oldest = stack.providers_of(&bug.package).min_by_key(|it| &it.package_version);
    let struck = |answer: &'a Answer| {
        // A component, or its child of another package, does not name the package's provider.
        let own = answer.provider.and_then(|index| stack.providers.get(index));
        let provider = own.filter(|own| own.package == bug.package).or(oldest);
        let version = target.or(provider?.package_version.as_ref())?;
        let comes_from = provider.and_then(Provider::version_or_hint);
        let is_unsure = bug.crossing && comes_from.is_none();
        let certainty = if is_unsure { Certainty::Hidden } else { answer.certainty };
        // A state that records `ignoreChanges` would have shown it.
        let is_ruled_out = certainty == Certainty::IfIgnored && records_ignores;
        let usage = Usage { comes_from: comes_from.as_ref(), ..Usage::of(version) };
        (bug.applies(usage) && !is_ruled_out).then(|| Struck {
            urn: &answer.urn,
            version: version.clone(),
            certainty,
        })
    };
    answers.iter().filter_map(struck).collect()
}

/// The first release from the fix on that no bug rules out for these stacks, and the bug that
/// rules out the release with the fix.
pub fn nearest_safe_release<'a>(
    context: &CheckContext<'a>,
    bug: &'a KnownBug,
) -> Option<(&'a Version, Option<&'a KnownBug>)> {
    let rules_out = |other: &KnownBug, version: &Version| {
        let strikes = |stack: &Stack| !struck(other, stack, Some(version)).is_empty();
        // Of the CLI's bugs, only those that share the circumstance are likely to matter.
        let is_alike =
            !other.is_of_cli() || other.only_with.is_some() && other.only_with == bug.only_with;
        other.applies(Usage::of(version))
            && (other.strikes_any_stack() && is_alike || context.stacks.iter().any(strikes))
    };
    let (mut safe, mut detour) = (bug.fixed.as_ref()?, None);
    while let Some(other) = possible(context, |it| it == bug.package).find(|it| rules_out(it, safe))
    {
        safe = other.fixed.as_ref()?;
        detour.get_or_insert(other);
    }
    Some((safe, detour))
}
