//! A state that is being repaired.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::edit::{RepairEdit, RepairError};
use super::resource::ResourceUnderRepair;
use crate::core::urn;
use crate::diagnose::finding::Finding;
use crate::state::facts::StateWithText;
use crate::state::facts::graph::ResourceFlags;

pub struct StateUnderRepair<'t> {
    /// The full text of the original state file.
    pub original_text: &'t str,
    /// The state's JSON with `[]` in place of the `resources` list.
    pub state_json_without_resources: String,
    pub resources: Vec<ResourceUnderRepair<'t>>,
    /// The byte ranges of the brackets, commas and white space around the resources in the input.
    pub resource_separator_ranges: Vec<Range<usize>>,
    /// The references (`<URN>::<id>`) of the providers that resources used before the `--repoint`
    /// flag assigned those resources to another provider.
    pub providers_replaced_on_request: HashSet<String>,
    pub edits: Vec<RepairEdit>,
    pub findings: Vec<Finding>,
}

impl<'t> StateUnderRepair<'t> {
    pub fn from_state(state: &'t StateWithText) -> Result<Self, RepairError> {
        let StateWithText { text, graph_and_byte_ranges: outline, .. } = state;
        let state_range = outline.state_json_byte_range.clone();
        let graph = &outline.graph;
        if state.stack.resource_count != graph.nodes().len() {
            return Err(RepairError(format!(
                "{}: an item of `resources` is not an object and must be fixed by hand; run \
                 `stackscan scan` on the file to see which item",
                state.stack.source
            )));
        }
        let mut resources = Vec::with_capacity(graph.nodes().len());
        let mut resource_separator_ranges = Vec::new();
        let state_json_without_resources = match &outline.resources_range {
            Some(list) if !graph.nodes().is_empty() => {
                let mut at = list.start;
                for node in graph.nodes() {
                    let rest = text[at..].trim_start_matches(['[', ',', ' ', '\n', '\r', '\t']);
                    let start = text.len() - rest.len();
                    resource_separator_ranges.push(at..start);
                    at = start + node.json_length as usize;
                    resources.push(ResourceUnderRepair::from_node(
                        graph,
                        node,
                        &text[start..at],
                        start,
                    ));
                }
                resource_separator_ranges.push(at..list.end);
                [&text[state_range.start..list.start], "[]", &text[list.end..state_range.end]]
                    .concat()
            }
            _ => text[state_range].to_owned(),
        };
        Ok(Self {
            original_text: text,
            state_json_without_resources,
            resources,
            resource_separator_ranges,
            providers_replaced_on_request: HashSet::default(),
            edits: Vec::new(),
            findings: Vec::new(),
        })
    }

    pub fn urns(&self) -> HashSet<&str> {
        self.resources.iter().map(|resource| &*resource.urn).collect()
    }

    /// All providers and their indexes, including those marked `delete`.
    pub fn providers(&self) -> impl Iterator<Item = (usize, &ResourceUnderRepair<'t>)> + Clone {
        self.resources.iter().enumerate().filter(|(_, resource)| resource.is_provider())
    }

    /// All providers, keyed by the reference (`<URN>::<id>`) that other entries use for them.
    pub fn providers_by_reference(&self) -> HashMap<&str, &ResourceUnderRepair<'t>> {
        let resources = self.resources.iter();
        resources.filter_map(|it| Some((it.reference_to_this_provider.as_deref()?, it))).collect()
    }

    /// The provider references (`<URN>::<id>`) that match no provider in the state, in order of
    /// first use.
    pub fn missing_provider_references(&self) -> Vec<&str> {
        let mut seen: HashSet<_> = self.providers_by_reference().into_keys().collect();
        let references = self.resources.iter().filter_map(|it| it.provider.as_deref());
        references.filter(|reference| seen.insert(reference)).collect()
    }

    /// The packages that have at least one custom resource in the state, and therefore must have a
    /// provider.
    pub fn packages_with_custom_resources(&self) -> HashSet<&str> {
        let custom = self.resources.iter().filter(|it| it.flags.contains(ResourceFlags::CUSTOM));
        custom
            .map(|it| it.provider_package().unwrap_or(urn::package_of_type(&it.type_token)))
            .collect()
    }

    pub fn remove_resources(&mut self, positions: &HashSet<usize>) {
        let mut position = 0..;
        self.resources.retain(|_| position.next().is_some_and(|it| !positions.contains(&it)));
    }
}
