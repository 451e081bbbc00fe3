//! A state in the middle of its repair.

use std::ops::Range;

use foldhash::HashSet;

use super::edit::{Edit, Refusal};
use super::resource::Resource;
use crate::core::urn;
use crate::diagnose::finding::Finding;
use crate::state::facts::WholeState;
use crate::state::facts::graph::Flags;

pub struct Draft<'t> {
    /// The input's whole text.
    pub input: &'t str,
    /// The state with an empty list in place of its resources.
    pub envelope: String,
    pub resources: Vec<Resource<'t>>,
    /// Where the input has the text before, between and after its resources, brackets included.
    pub gaps: Vec<Range<usize>>,
    /// The references of the providers whose resources the user has sent elsewhere.
    pub vacated: HashSet<String>,
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
}

impl<'t> Draft<'t> {
    pub fn of(state: &'t WholeState) -> Result<Self, Refusal> {
        let WholeState { text, outline, .. } = state;
        let (whole, graph) = (outline.whole.clone(), &outline.graph);
        if state.stack.resources != graph.nodes().len() {
            return Err(Refusal(format!(
                "{}: an item of `resources` is no object, which takes an edit by hand; a scan \
                 names it",
                state.stack.source
            )));
        }
        let (mut resources, mut gaps) = (Vec::with_capacity(graph.nodes().len()), Vec::new());
        let envelope = match &outline.resources {
            Some(list) if !graph.nodes().is_empty() => {
                let mut at = list.start;
                for node in graph.nodes() {
                    let rest = text[at..].trim_start_matches(['[', ',', ' ', '\n', '\r', '\t']);
                    let start = text.len() - rest.len();
                    gaps.push(at..start);
                    at = start + node.bytes as usize;
                    resources.push(Resource::of(graph, node, &text[start..at], start));
                }
                gaps.push(at..list.end);
                [&text[whole.start..list.start], "[]", &text[list.end..whole.end]].concat()
            }
            _ => text[whole].to_owned(),
        };
        let (vacated, edits, findings) = Default::default();
        Ok(Self { input: text, envelope, resources, gaps, vacated, edits, findings })
    }

    pub fn urns(&self) -> HashSet<&str> {
        self.resources.iter().map(|resource| &*resource.urn).collect()
    }

    /// Live or not, with their positions.
    pub fn providers(&self) -> impl Iterator<Item = (usize, &Resource<'t>)> + Clone {
        self.resources.iter().enumerate().filter(|(_, resource)| resource.provides.is_some())
    }

    /// The references that lead to no provider, in the order of their first use.
    pub fn absent_providers(&self) -> Vec<&str> {
        let mut seen: HashSet<_> =
            self.resources.iter().filter_map(|it| it.provides.as_deref()).collect();
        let references = self.resources.iter().filter_map(|it| it.provider.as_deref());
        references.filter(|reference| seen.insert(reference)).collect()
    }

    /// The packages that the entries show to have a provider.
    pub fn managed_packages(&self) -> HashSet<&str> {
        let custom = self.resources.iter().filter(|it| it.flags.contains(Flags::CUSTOM));
        custom.map(|it| it.package().unwrap_or(urn::package_of(&it.type_token))).collect()
    }

    pub fn remove(&mut self, positions: &HashSet<usize>) {
        let mut position = 0..;
        self.resources.retain(|_| position.next().is_some_and(|it| !positions.contains(&it)));
    }
}
