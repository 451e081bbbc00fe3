//! Renders the report sections that are specific to the `preview` command.

use std::collections::{HashMap, HashSet};

use super::Style;
use super::blocks::ContentBlock;
use crate::core::urn::{Urn, short_type_token};
use crate::diagnose::code::Code;
use crate::output::report::{Finding, Report};

/// The maximum nesting depth in the tree of replacements. Deeper resources are shown at this depth.
const MAX_REPLACEMENT_TREE_DEPTH: usize = 12;
/// How many resources the tree of replacements shows by default.
const MAX_DEPENDENT_REPLACEMENTS_SHOWN: usize = 10;

/// An index from each replaced resource to the resources that are replaced as a result.
#[derive(Default)]
pub struct ResourceReplacementGraph<'a> {
    dependents_by_urn: HashMap<&'a str, Vec<&'a Finding>>,
    /// The URNs of the resources that a finding reports as replaced or recreated.
    replaced_urns: HashSet<&'a str>,
}

impl<'a> ResourceReplacementGraph<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut graph = Self::default();
        for finding in report
            .findings
            .iter()
            .filter(|it| report.preview.is_some() && can_cause_other_replacements(it))
        {
            graph.replaced_urns.extend(finding.resources.iter().map(String::as_str));
            if let Some(cause) = &finding.caused_by {
                graph.dependents_by_urn.entry(cause).or_default().push(finding);
            }
        }
        graph
    }

    /// Returns the replacements that `root` causes directly or indirectly, in depth-first order,
    /// each with its depth.
    pub fn replacements_caused_by(&self, root: &Finding) -> Vec<(usize, &'a Finding)> {
        let has_reported_cause =
            root.caused_by.as_deref().is_some_and(|it| self.replaced_urns.contains(it));
        if has_reported_cause || !can_cause_other_replacements(root) {
            return Vec::new();
        }
        let below = |finding: &Finding, depth| {
            let direct =
                finding.resources.iter().filter_map(|urn| self.dependents_by_urn.get(&**urn));
            direct.flatten().rev().map(|it| (depth, *it)).collect::<Vec<_>>()
        };
        let mut pending = below(root, 0);
        let mut dependents = Vec::new();
        let mut visited = HashSet::new();
        while let Some((depth, finding)) = pending.pop() {
            if visited.insert(std::ptr::from_ref(finding)) {
                dependents.push((depth, finding));
                pending.extend(below(finding, MAX_REPLACEMENT_TREE_DEPTH.min(depth + 1)));
            }
        }
        dependents
    }

    pub fn replacement_tree_blocks(
        &self,
        root: &Finding,
        style: &Style,
    ) -> Vec<ContentBlock<'static>> {
        let dependents = self.replacements_caused_by(root);
        if dependents.is_empty() {
            return Vec::new();
        }
        let shown = style.list_limit(MAX_DEPENDENT_REPLACEMENTS_SHOWN);
        let line = |(depth, finding): &(usize, &Finding)| {
            let (type_name, name) = type_and_name_from_urn(&finding.resources[0]);
            (*depth, format!("{type_name} `{name}`"))
        };
        let mut lines: Vec<_> = dependents.iter().take(shown).map(line).collect();
        if dependents.len() > shown {
            lines.push((0, format!("{} more", dependents.len() - shown)));
        }
        vec![
            ContentBlock::Paragraph("As a result, Pulumi also replaces:".into()),
            ContentBlock::Tree(lines),
        ]
    }
}

fn can_cause_other_replacements(finding: &Finding) -> bool {
    matches!(finding.code, Code::ResourceWillBeReplaced | Code::AliasMissing)
}

fn type_and_name_from_urn(urn: &str) -> (String, &str) {
    Urn::parse(urn).map_or((String::new(), urn), |urn| {
        (short_type_token(urn.type_without_parents()), urn.name)
    })
}

/// Returns a summary line such as "Preview of shop/dev: 1 to create, 1 to delete."
pub fn describe_preview_counts(report: &Report) -> Option<String> {
    let counts = report.preview?;
    let all = [
        (counts.create, "create"),
        (counts.update, "update"),
        (counts.replace, "replace"),
        (counts.delete, "delete"),
    ];
    let changes: Vec<_> = all
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verb)| format!("{count} to {verb}"))
        .collect();
    let changes = if changes.is_empty() { "no changes".into() } else { changes.join(", ") };
    Some(format!("Preview of {}: {changes}.", report.previewed_stack.as_ref()?))
}

/// A table of every resource that the update destroys, for the verbose report.
pub fn build_destroyed_resources_table(
    report: &Report,
    style: &Style,
) -> Vec<ContentBlock<'static>> {
    let mut rows = Vec::new();
    for finding in report.findings.iter().filter(|_| style.verbose && report.preview.is_some()) {
        let action = match finding.code {
            Code::AliasMissing => "deleted and created again",
            Code::ResourceWillBeDeleted => "deleted",
            Code::ResourceWillBeReplaced => "replaced",
            _ => continue,
        };
        for (type_name, name) in finding.resources.iter().map(|urn| type_and_name_from_urn(urn)) {
            rows.push((vec![name.into(), type_name, action.into()], finding.severity.into()));
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    vec![ContentBlock::table(&["NAME", "TYPE", "WHAT HAPPENS"], rows)]
}
