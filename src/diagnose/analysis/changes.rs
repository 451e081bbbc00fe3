//! Computes the differences between two sets of stack states, and between the plugins, SDKs and
//! findings that go with them. Used by `stackscan diff` and `stackscan history`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::analyse::Analysis;
use super::ignore;
use crate::core::urn::{ROOT_STACK_TYPE, ResourceTypeAndNameHash, Urn, redact_urn};
use crate::core::{
    ChangeKind, NotCheckedItem, NotCheckedTopic, Severity, Source, Version, remove_duplicates, text,
};
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::graph::IdHash;
use crate::state::facts::{StackId, StackOutputs, StackState};

/// The value that a diff shows for a stack, resource or output that exists.
const ITEM_EXISTS_LABEL: &str = "present";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct DiffEntry {
    pub kind: ChangeKind,
    pub stack: Option<String>,
    pub changed_item_name: String,
    pub value_before: Option<String>,
    pub value_after: Option<String>,
    /// Whether this difference causes an error or warning that appears in only one of the two
    /// inputs.
    pub explains_failure: bool,
}

/// One of the two inputs that a diff compares, with its analysis.
#[derive(Clone, Copy)]
pub struct DiffSide<'a> {
    pub analysis_input: AnalysisInput<'a>,
    pub analysis: &'a Analysis,
    /// Whether the input is a single state file, and not a directory that happens to contain one
    /// state.
    pub is_single_state_file: bool,
    /// Whether a file could not be read. A stack that seems to be missing may be in the unread
    /// file.
    pub has_unreadable_input: bool,
}

#[derive(Default)]
pub struct BeforeAfterComparison {
    /// The differences, starting with those that explain a failure.
    pub differences: Vec<DiffEntry>,
    pub not_checked_items: Vec<NotCheckedItem>,
    /// The findings that are not new, because the `before` input had them on the same resources.
    preexisting_findings: HashSet<FindingKey>,
}

/// A finding's code, plugin name and stack name. `stackscan diff` uses this key to recognize the
/// same finding in its `before` and `after` inputs.
type FindingKey = (Code, Option<String>, Option<String>);

pub fn compare_before_and_after(before: DiffSide, after: DiffSide) -> BeforeAfterComparison {
    let mut all = BeforeAfterComparison::default();
    let matching_stacks = match_stacks_across_inputs(before, after);
    let mut names = before.analysis.stack_names.clone();
    for (index, name) in after.analysis.stack_names.iter().enumerate() {
        if let Some(old) = matching_stacks[index] {
            names[old].clone_from(name);
            all.compare_stacks(
                name,
                &before.analysis_input.stacks[old],
                &after.analysis_input.stacks[index],
            );
        } else if !before.has_unreadable_input {
            all.add_if_changed(ChangeKind::Stack, None, name, None, Some(ITEM_EXISTS_LABEL.into()));
        }
    }
    let paired: HashSet<_> = matching_stacks.iter().flatten().collect();
    let removed = names.iter().enumerate().filter(|(old, _)| !paired.contains(old));
    if !after.has_unreadable_input {
        for (_, name) in removed {
            all.add_if_changed(ChangeKind::Stack, None, name, Some(ITEM_EXISTS_LABEL.into()), None);
        }
    }
    all.compare_cli_platform_and_packages(before, after);
    all.compare_findings(
        finding_severities(before, &names),
        finding_severities(after, &after.analysis.stack_names),
    );
    let old_resources: HashMap<_, _> =
        resources_affected_by_findings(before, &names).rev().collect();
    for (key, severity) in resources_affected_by_findings(after, &after.analysis.stack_names) {
        if old_resources.get(&key) < Some(&severity) {
            all.preexisting_findings.remove(&key.0);
        }
    }
    remove_duplicates(&mut all.differences);
    all.differences.sort_by_key(|it| (!it.explains_failure, it.kind));
    all
}

/// For each stack in `after`, returns the index of the matching stack in `before`.
fn match_stacks_across_inputs(before: DiffSide, after: DiffSide) -> Vec<Option<usize>> {
    if before.is_single_state_file && after.is_single_state_file {
        return vec![Some(0)];
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (position, stack) in before.analysis_input.stacks.iter().enumerate().rev() {
        by_name.entry(stack.display_name()).or_default().push(position);
    }
    after
        .analysis_input
        .stacks
        .iter()
        .map(|stack| by_name.get_mut(&stack.display_name())?.pop())
        .collect()
}

/// Returns the keys that match this finding with the same finding on the other side of the diff.
/// There is one key for each stack that the finding affects, or a single key if it has no stacks.
fn finding_keys(finding: &Finding, stack_names: &[String]) -> impl Iterator<Item = FindingKey> {
    let stacks = finding.stacks.iter().map(|id| Some(stack_names[id.0].clone()));
    (stacks.chain(finding.stacks.is_empty().then_some(None)))
        .map(|stack| (finding.code, finding.plugin.clone(), stack))
}

fn finding_severities(side: DiffSide, names: &[String]) -> Vec<(FindingKey, Severity)> {
    let mut all = Vec::new();
    let mut seen = HashSet::new();
    // Findings are sorted by importance, so the first one with a given key is the most severe.
    for finding in &side.analysis.findings {
        let keys = finding_keys(finding, names);
        all.extend(keys.filter(|key| seen.insert(key.clone())).map(|key| (key, finding.severity)));
    }
    all
}

/// Returns one item for each resource that each finding affects, with the most severe findings
/// first.
fn resources_affected_by_findings(
    side: DiffSide,
    names: &[String],
) -> impl DoubleEndedIterator<Item = ((FindingKey, ResourceTypeAndNameHash), Severity)> {
    let mut all = Vec::new();
    for finding in &side.analysis.findings {
        // A merged finding does not record which stack each resource is in, so use the original
        // findings.
        for part in finding.unmerged_findings() {
            let listed = part.resources.iter().map(|urn| ResourceTypeAndNameHash::from_urn(urn));
            for resource in listed.chain(part.unlisted_affected_resources.iter().copied()) {
                for StackId(stack) in &part.stacks {
                    let key = (finding.code, finding.plugin.clone(), Some(names[*stack].clone()));
                    all.push(((key, resource), finding.severity));
                }
            }
        }
    }
    all.into_iter()
}

/// Takes `(name, sort key, value)` items. Maps each name to a comma-separated list of its values,
/// ordered by sort key.
fn group_and_comma_join<'a, T: Ord, S: ToString>(
    items: impl Iterator<Item = (&'a str, T, S)>,
) -> BTreeMap<&'a str, String> {
    let mut by_name = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, order, value) in items {
        by_name.entry(name).or_default().insert((order, value.to_string()));
    }
    let join = |values: BTreeSet<(T, String)>| {
        let mut values: Vec<_> = values.into_iter().map(|(_, value)| value).collect();
        remove_duplicates(&mut values);
        values.join(", ")
    };
    by_name.into_iter().map(|(name, values)| (name, join(values))).collect()
}

fn provider_versions_by_package(stack: &StackState) -> BTreeMap<&str, String> {
    group_and_comma_join(stack.all_providers().filter(|it| it.plugin_name.is_some()).map(
        |provider| {
            let version = provider.package_version.as_ref();
            (&*provider.package, version, version.map_or("unpinned".into(), Version::to_string))
        },
    ))
}

fn version_and_source_by_plugin(analysis: &Analysis) -> BTreeMap<&str, String> {
    group_and_comma_join(analysis.plugins.iter().map(|plugin| {
        let request = &plugin.resolved_plugin.request;
        (
            &*request.name,
            &request.version,
            plugin.describe_version_and_source(|source| source.to_string().to_lowercase()),
        )
    }))
}

/// Identifies a resource by its type and name, which do not change when its stack is renamed.
fn resource_type_and_name(urn: &str) -> (&str, &str) {
    match Urn::parse(urn) {
        Some(Urn { qualified_type: ROOT_STACK_TYPE, .. }) => (ROOT_STACK_TYPE, ""),
        Some(urn) => (urn.qualified_type, urn.name),
        None => (urn, ""),
    }
}

impl BeforeAfterComparison {
    /// Removes from `after` every finding that is not new. A finding is not new for a stack if that
    /// stack already had it on the `before` side of the diff. Returns the number of errors and
    /// warnings removed.
    pub fn remove_preexisting_findings(&self, after: &mut Analysis) -> usize {
        let problems =
            |all: &Analysis| all.findings.iter().filter(|it| it.severity > Severity::Note).count();
        let initial_count = problems(after);
        let names = &after.stack_names;
        let findings = std::mem::take(&mut after.findings).into_iter().filter_map(|finding| {
            let is_preexisting = |stack| {
                self.preexisting_findings.contains(&(finding.code, finding.plugin.clone(), stack))
            };
            if finding.stacks.is_empty() && is_preexisting(None) {
                return None;
            }
            let old = finding
                .stacks
                .iter()
                .filter(|StackId(it)| is_preexisting(Some(names[*it].clone())));
            let old = old.copied().collect();
            ignore::finding_without_ignored_stacks(finding, &old)
        });
        after.findings = findings.collect();
        initial_count - problems(after)
    }

    /// Whether `finding`, which comes from the second input (`after`), is new or has become more
    /// severe on any stack that it affects.
    pub fn is_new_finding(&self, finding: &Finding, after: &Analysis) -> bool {
        finding_keys(finding, &after.stack_names)
            .any(|key| !self.preexisting_findings.contains(&key))
    }

    fn add_if_changed(
        &mut self,
        kind: ChangeKind,
        stack: Option<&str>,
        item_name: &str,
        before: Option<String>,
        after: Option<String>,
    ) {
        if before != after {
            let stack = stack.map(Into::into);
            self.differences.push(DiffEntry {
                kind,
                stack,
                changed_item_name: item_name.into(),
                value_before: before,
                value_after: after,
                explains_failure: false,
            });
        }
    }

    fn record_differences_between_maps(
        &mut self,
        kind: ChangeKind,
        stack: Option<&str>,
        sides: [BTreeMap<&str, String>; 2],
    ) {
        for name in sides.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
            self.add_if_changed(
                kind,
                stack,
                name,
                sides[0].get(name).cloned(),
                sides[1].get(name).cloned(),
            );
        }
    }

    fn compare_stacks(&mut self, name: &str, before: &StackState, after: &StackState) {
        let [old, new] = [before, after].map(|it| it.written_by.as_ref().map(Version::to_string));
        self.add_if_changed(ChangeKind::WrittenBy, Some(name), "pulumi", old, new);
        self.record_differences_between_maps(
            ChangeKind::Provider,
            Some(name),
            [before, after].map(provider_versions_by_package),
        );
        if let Some((before, after)) = before.outputs.as_ref().zip(after.outputs.as_ref()) {
            self.compare_outputs(name, before, after);
        }
        match before
            .current_urns_and_id_hashes
            .as_ref()
            .zip(after.current_urns_and_id_hashes.as_ref())
        {
            Some((before, after)) => self.compare_resources(name, before, after),
            None => self.not_checked_items.push(NotCheckedTopic::Stacks.with_message(
                "Added and removed resources were not checked, because a file from `stackscan \
                 snapshot` does not list resources.",
            )),
        }
    }

    fn compare_outputs(&mut self, stack: &str, before: &StackOutputs, after: &StackOutputs) {
        let present = Some(ITEM_EXISTS_LABEL);
        let removed = before.output_names_not_in(after).map(|name| (name, present, None));
        let added = after.output_names_not_in(before).map(|name| (name, None, present));
        let changed =
            before.names_of_changed_outputs(after).map(|name| (name, present, Some("changed")));
        for (name, was, is) in removed.chain(added).chain(changed) {
            let [was, is] = [was, is].map(|value| value.map(Into::into));
            self.add_if_changed(ChangeKind::Output, Some(stack), name, was, is);
        }
    }

    fn compare_resources(
        &mut self,
        stack: &str,
        before: &[(String, Option<IdHash>)],
        after: &[(String, Option<IdHash>)],
    ) {
        let positions =
            before.iter().enumerate().map(|(at, (urn, _))| (resource_type_and_name(urn), at));
        let positions: foldhash::HashMap<_, _> = positions.collect();
        let mut is_kept = vec![false; before.len()];
        let mut new = Vec::new();
        let mut next = 0;
        for (urn, id) in after {
            // Most resources are in the same order in both states, so try the next position before
            // a hash lookup.
            let same_position = before.get(next).filter(|(old, _)| old == urn).map(|_| next);
            let Some(at) =
                same_position.or_else(|| positions.get(&resource_type_and_name(urn)).copied())
            else {
                new.push((urn, None, Some(ITEM_EXISTS_LABEL)));
                continue;
            };
            is_kept[at] = true;
            next = at + 1;
            if before[at].1 != *id {
                new.push((urn, Some(ITEM_EXISTS_LABEL), Some("replaced")));
            }
        }
        // A damaged state may contain a URN twice. Do not report a resource as removed if only one
        // of its copies was removed.
        let has_duplicates = positions.len() < before.len();
        let mut remaining = HashSet::new();
        if has_duplicates {
            remaining.extend(after.iter().map(|(urn, _)| resource_type_and_name(urn)));
        }
        let gone = (before.iter().zip(is_kept)).filter(|((urn, _), is_kept)| {
            !is_kept && !remaining.contains(&resource_type_and_name(urn))
        });
        for (urn, was, is) in
            gone.map(|((urn, _), _)| (urn, Some(ITEM_EXISTS_LABEL), None)).chain(new)
        {
            let [was, is] = [was, is].map(|value| value.map(Into::into));
            self.add_if_changed(ChangeKind::Resource, Some(stack), &redact_urn(urn), was, is);
        }
    }

    /// Compares the CLI versions, platforms, plugins and SDKs. Information that only one input has
    /// is listed under "Not checked" instead of as a change.
    fn compare_cli_platform_and_packages(&mut self, before: DiffSide, after: DiffSide) {
        let sides = [before, after];
        let mut known_in_one_input = Vec::new();
        let mut is_known_in_both = |what, known: [bool; 2]| {
            known_in_one_input.extend((known[0] != known[1]).then_some(what));
            known == [true; 2]
        };
        let cli = sides.map(|it| it.analysis_input.cli.known_version().map(Version::to_string));
        let platform = sides.map(|it| it.analysis_input.platform.map(ToString::to_string));
        for (kind, what, [old, new]) in
            [(ChangeKind::Cli, "the CLI", cli), (ChangeKind::Platform, "the platform", platform)]
        {
            if is_known_in_both(what, [old.is_some(), new.is_some()]) {
                self.add_if_changed(kind, None, "pulumi", old, new);
            }
        }
        let knows_plugins =
            |side: DiffSide| {
                side.analysis_input.scanned_machine.has_cache_or_path_listing()
                    || side.analysis.plugins.iter().any(|it| {
                        it.resolved_plugin.lookup.selected_plugin_source() != Source::Unknown
                    })
            };
        if is_known_in_both("the plugins that Pulumi would run", sides.map(knows_plugins)) {
            self.record_differences_between_maps(
                ChangeKind::Resolution,
                None,
                sides.map(|it| version_and_source_by_plugin(it.analysis)),
            );
        }
        if is_known_in_both("the SDKs", sides.map(|it| it.analysis_input.project.is_some())) {
            let sdks = sides.map(|side| {
                let sdks = side.analysis_input.project_sdks().iter();
                group_and_comma_join(
                    sdks.map(|sdk| (&*sdk.package, &sdk.package_version, &sdk.package_version)),
                )
            });
            self.record_differences_between_maps(ChangeKind::Sdk, None, sdks);
        }
        if !known_in_one_input.is_empty() {
            self.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
                "Changes in {} were not checked, because only one side of the diff has that \
                 information.",
                text::join_with_and(known_in_one_input)
            )));
        }
    }

    fn compare_findings(
        &mut self,
        before: Vec<(FindingKey, Severity)>,
        after: Vec<(FindingKey, Severity)>,
    ) {
        let [old, new] = [&before, &after].map(|it| it.iter().cloned().collect::<HashMap<_, _>>());
        let mut plugins = HashSet::new();
        let mut codes = HashSet::new();
        for (key, _) in after.iter().chain(&before) {
            let (code, plugin, stack) = key;
            let was = old.get(key);
            let is = new.get(key);
            if was >= is {
                self.preexisting_findings.insert(key.clone());
            }
            if was != is && was.max(is) > Some(&Severity::Note) {
                plugins.extend(plugin.iter().map(|it| (it, code.plugin_status().is_some())));
                codes.insert(*code);
            }
            let [was, is] = [was, is].map(|it| it.map(Severity::to_string));
            self.add_if_changed(ChangeKind::Finding, stack.as_deref(), code.name(), was, is);
        }
        for difference in &mut self.differences {
            let has_changed_finding = |is_lookup_problem| {
                plugins.contains(&(&difference.changed_item_name, is_lookup_problem))
            };
            difference.explains_failure = match difference.kind {
                ChangeKind::Resolution => has_changed_finding(true),
                ChangeKind::Sdk | ChangeKind::Provider => {
                    has_changed_finding(true) || has_changed_finding(false)
                }
                ChangeKind::Cli | ChangeKind::WrittenBy => codes.contains(&Code::CliTooOld),
                ChangeKind::Platform => codes.contains(&Code::NoBuildForPlatform),
                _ => false,
            };
        }
    }
}
