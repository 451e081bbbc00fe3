//! Removes the findings that the user chose to ignore.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;
use std::{fmt, mem};

use super::merge;
use crate::core::ParseError;
use crate::core::text::matches_wildcards;
use crate::core::urn::{Urn, short_type_token};
use crate::diagnose::code::{CheckCategory, Code};
use crate::diagnose::finding::Finding;
use crate::state::facts::{StackId, StackState};

/// A rule for ignoring findings, written `CODE` or `CODE:PLUGIN`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ignore {
    pub(crate) code: Code,
    pub(crate) plugin: Option<String>,
    pub(crate) stack: Option<String>,
    /// A pattern for the URN, the type or the name of a resource.
    pub(crate) resource: Option<String>,
    /// Why the user ignores the finding. Only rules from `stackscan.toml` have a reason, and only
    /// those rules are reported if they match nothing.
    pub(crate) reason: Option<String>,
}

/// The result of applying the ignore rules.
#[derive(Debug, Default)]
pub struct IgnoreSummary {
    /// How many findings the ignore rules removed.
    pub ignored_finding_count: usize,
    /// The ignore rules in `stackscan.toml` that matched no finding.
    pub unused_rules: Vec<String>,
}

/// Removes ignored findings. An ignore rule that matches nothing is reported as unused only if its
/// code is in one of the `checked_categories`.
pub fn remove_ignored_findings(
    findings: &mut Vec<Finding>,
    ignores: &[Ignore],
    checked_categories: &[CheckCategory],
    stacks: &[StackState],
    stack_names: &[String],
) -> IgnoreSummary {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    if ignores.iter().any(|ignore| ignore.stack.is_some()) {
        for (index, (stack, name)) in stacks.iter().zip(stack_names).enumerate() {
            // If two stacks have the same `project/stack` name, the report adds a suffix to each.
            // An ignore rule may use the name with or without the suffix.
            for name in [stack.display_name(), name.clone()] {
                by_name.entry(name).or_default().push(StackId(index));
            }
        }
    }
    let stacks_named = |name: &String| by_name.get(name).map_or(&[][..], Vec::as_slice);
    let rules_by_finding: Vec<_> =
        findings.iter().map(|it| rules_that_ignore(it, ignores)).collect();
    let is_reportably_unused = |ignore: &&Ignore| {
        let mut matches = (findings.iter().zip(&rules_by_finding))
            .filter_map(|(finding, rules)| rules.contains(ignore).then_some(finding));
        let is_unused = match &ignore.stack {
            None => matches.next().is_none(),
            Some(name) => {
                let ids = stacks_named(name);
                !ids.is_empty() && !matches.any(|it| it.stacks.iter().any(|id| ids.contains(id)))
            }
        };
        is_unused && checked_categories.contains(&ignore.code.check_category())
    };
    let unused_rules = (ignores.iter().filter(is_reportably_unused))
        .filter_map(|ignore| Some(format!("{ignore} ({})", ignore.reason.as_ref()?)))
        .collect();
    let apply_rules = |(finding, rules): (Finding, Vec<&Ignore>)| {
        let mut ignored_stacks = HashSet::new();
        for ignore in rules {
            // If the ignore rule is not limited to a stack, `?` returns `None`, which drops the
            // whole finding. Otherwise only the named stack is removed from the finding.
            ignored_stacks.extend(stacks_named(ignore.stack.as_ref()?));
        }
        finding_without_ignored_stacks(finding, &ignored_stacks)
    };
    let before = findings.len();
    *findings =
        mem::take(findings).into_iter().zip(rules_by_finding).filter_map(apply_rules).collect();
    if !by_name.is_empty() {
        merge::sort_by_importance(findings);
    }
    IgnoreSummary { ignored_finding_count: before - findings.len(), unused_rules }
}

/// Removes the given stacks from a finding. Returns `None` if the finding concerns only those
/// stacks.
pub(super) fn finding_without_ignored_stacks(
    mut finding: Finding,
    ignored_stacks: &HashSet<StackId>,
) -> Option<Finding> {
    if !finding.stacks.iter().any(|id| ignored_stacks.contains(id)) {
        return Some(finding);
    }
    finding.stacks.retain(|id| !ignored_stacks.contains(id));
    if finding.stacks.is_empty() {
        None
    } else if finding.findings_before_merge.is_empty() {
        Some(finding)
    } else {
        merge::combine_findings(
            finding
                .findings_before_merge
                .into_iter()
                .filter_map(|it| finding_without_ignored_stacks(it, ignored_stacks))
                .collect(),
        )
    }
}

impl Ignore {
    pub(crate) fn for_resource(code: Code, pattern: &str) -> Self {
        Self { code, plugin: None, stack: None, resource: Some(pattern.into()), reason: None }
    }

    /// Returns this rule without its stack filter, for a run that checks only the stack
    /// `stack_name`. Returns `None` if the rule is limited to a different stack.
    pub(crate) fn narrowed_to_stack(&self, stack_name: &str) -> Option<Self> {
        self.stack
            .as_ref()
            .is_none_or(|stack| stack == stack_name)
            .then(|| Self { stack: None, ..self.clone() })
    }
}

/// Returns the ignore rules that suppress `finding`.
///
/// A finding about several resources is suppressed only if every resource is matched by some rule.
/// If the finding is about a renamed component and its children, a rule that matches the component
/// is enough.
fn rules_that_ignore<'a>(finding: &Finding, rules: &'a [Ignore]) -> Vec<&'a Ignore> {
    // In an `alias-missing` finding, the first missing alias identifies the resource that was
    // renamed. `finding.resources` lists only custom resources, so if the renamed resource is not
    // in that list, it must be a component.
    let renamed = finding.missing_aliases.first().map(|alias| &alias.old_urn);
    let renamed_component = renamed.filter(|urn| !finding.resources.contains(urn));
    let mut matching = Vec::new();
    let mut partly_matching = Vec::new();
    let mut matched_urns_by_stack = HashMap::<_, HashSet<_>>::new();
    let applies = |rule: &&Ignore| {
        rule.code == finding.code && (rule.plugin.is_none() || rule.plugin == finding.plugin)
    };
    for rule in rules.iter().filter(applies) {
        let matches =
            |urn: &&String| rule.resource.as_ref().is_some_and(|it| pattern_matches_urn(it, urn));
        if rule.resource.is_none() || renamed_component.as_ref().is_some_and(matches) {
            matching.push(rule);
        } else if finding.resources.iter().any(|urn| matches(&urn)) {
            let matched_urns = matched_urns_by_stack.entry(&rule.stack).or_default();
            matched_urns.extend(finding.resources.iter().filter(matches));
            partly_matching.push(rule);
        }
    }
    matched_urns_by_stack.retain(|_, urns| {
        finding.unlisted_affected_resources.is_empty()
            && finding.resources.iter().all(|urn| urns.contains(urn))
    });
    partly_matching.retain(|rule| matched_urns_by_stack.contains_key(&rule.stack));
    [matching, partly_matching].concat()
}

/// Whether the pattern matches the whole URN, or the resource's name or type.
fn pattern_matches_urn(pattern: &str, urn: &str) -> bool {
    let matches = |text: &str| matches_wildcards(pattern, text);
    matches(urn)
        || Urn::parse(urn).is_some_and(|urn| {
            let type_token = urn.type_without_parents();
            matches(urn.name) || matches(type_token) || matches(&short_type_token(type_token))
        })
}

impl FromStr for Ignore {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (code, plugin) =
            text.split_once(':').map_or((text, None), |(code, plugin)| (code, Some(plugin.into())));
        Ok(Self { code: code.parse()?, plugin, stack: None, resource: None, reason: None })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        self.plugin.iter().try_for_each(|plugin| write!(f, ":{plugin}"))?;
        self.resource.iter().try_for_each(|resource| write!(f, " for {resource}"))?;
        self.stack.iter().try_for_each(|stack| write!(f, " in {stack}"))
    }
}
