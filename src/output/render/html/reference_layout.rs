//! Lays out the graph of stack references like `git log --graph`. Each stack has a row. A stack
//! whose outputs are read also has a vertical line, which extends to the rows of the stacks that
//! read them. Stack names never overlap each other or a line, however many stacks there are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::output::report::Reference;

/// A set of stacks that are connected by stack references, and are drawn as one graph.
pub struct ConnectedStacks<'a> {
    /// One row for each stack, from top to bottom. Unless the stack references form a cycle, each
    /// stack is below all the stacks that it references.
    pub rows: Vec<StackRow<'a>>,
    pub column_count: usize,
}

pub struct StackRow<'a> {
    pub name: &'a str,
    /// The vertical line that connects this stack to the stacks that read its outputs, if any do.
    pub vertical_line: Option<VerticalLine>,
    /// This stack's references to other stacks. Each reference is paired with the graph column in
    /// which the referenced stack's vertical line is drawn.
    pub references_with_graph_columns: Vec<(&'a Reference, usize)>,
}

#[derive(Clone, Copy)]
pub struct VerticalLine {
    /// The column that the vertical line is drawn in. Lines that do not overlap may share a column.
    pub column: usize,
    pub first_row: usize,
    pub last_row: usize,
}

#[derive(Default)]
struct ReferencesToAndFromStack<'a> {
    outgoing_references: Vec<&'a Reference>,
    incoming_references: Vec<&'a Reference>,
}

type StackReferenceGraph<'a> = BTreeMap<&'a str, ReferencesToAndFromStack<'a>>;

pub fn lay_out_stack_reference_graph(references: &[Reference]) -> Vec<ConnectedStacks<'_>> {
    let mut graph = StackReferenceGraph::new();
    for reference in references {
        graph.entry(&reference.from).or_default().outgoing_references.push(reference);
        graph.entry(&reference.to).or_default().incoming_references.push(reference);
    }
    let mut seen = BTreeSet::new();
    let mut groups = Vec::new();
    for first in graph.keys() {
        let mut members = BTreeSet::new();
        let mut waiting = vec![*first];
        while let Some(name) = waiting.pop() {
            if seen.insert(name) {
                members.insert(name);
                waiting.extend(graph[name].outgoing_references.iter().map(|it| it.to.as_str()));
                waiting.extend(graph[name].incoming_references.iter().map(|it| it.from.as_str()));
            }
        }
        if !members.is_empty() {
            groups.push(lay_out_connected_stacks(&graph, &order_stacks_into_rows(&graph, members)));
        }
    }
    groups
}

/// Returns the stacks in the order of the graph's rows. The order is depth first, so that each
/// stack is close to the stacks that reference it and the connecting lines stay short. Among the
/// stacks that reference the same stack, those with a broken reference come first.
fn order_stacks_into_rows<'a>(
    graph: &StackReferenceGraph<'a>,
    mut unplaced: BTreeSet<&'a str>,
) -> Vec<&'a str> {
    let mut rows = Vec::new();
    let mut ready: Vec<_> = unplaced
        .iter()
        .rev()
        .copied()
        .filter(|it| graph[it].outgoing_references.is_empty())
        .collect();
    // If the stack references form a cycle, `ready` runs out while stacks remain. The first
    // remaining stack then gets the next row, even though it references a stack in a later row.
    while let Some(name) = ready.pop().or(unplaced.first().copied()) {
        if !unplaced.remove(name) {
            continue;
        }
        rows.push(name);
        let mut readers = graph[name].incoming_references.clone();
        readers.retain(|it| {
            graph[&*it.from].outgoing_references.iter().all(|it| !unplaced.contains(&*it.to))
        });
        readers.sort_by_key(|it| (it.status, Reverse(&it.from)));
        ready.extend(readers.iter().map(|it| it.from.as_str()));
    }
    rows
}

fn lay_out_connected_stacks<'a>(
    graph: &StackReferenceGraph<'a>,
    order: &[&'a str],
) -> ConnectedStacks<'a> {
    let row_of: BTreeMap<_, _> = order.iter().copied().zip(0..).collect();
    let mut spans = Vec::new();
    for name in order.iter().filter(|name| !graph[*name].incoming_references.is_empty()) {
        let readers = graph[name].incoming_references.iter().map(|it| row_of[&*it.from]);
        let own = row_of[name];
        spans.push((readers.clone().fold(own, usize::min), readers.fold(own, usize::max), *name));
    }
    spans.sort_unstable();
    // For each column, the last row that a vertical line occupies.
    let mut column_ends = Vec::new();
    let mut lines = BTreeMap::new();
    for (first_row, last_row, name) in spans {
        let column =
            column_ends.iter().position(|end| *end < first_row).unwrap_or(column_ends.len());
        column_ends.resize(column_ends.len().max(column + 1), 0);
        column_ends[column] = last_row;
        lines.insert(name, VerticalLine { column, first_row, last_row });
    }
    let row = |name: &&'a str| StackRow {
        name,
        vertical_line: lines.get(name).copied(),
        references_with_graph_columns: graph[name]
            .outgoing_references
            .iter()
            .map(|it| (*it, lines[&*it.to].column))
            .collect(),
    };
    ConnectedStacks { rows: order.iter().map(row).collect(), column_count: column_ends.len() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::core::proptest_config(256))]

        #[test]
        fn every_reference_touches_the_line_of_the_stack_it_reads_and_no_other(
            pairs in prop::collection::vec((0..12u8, 0..12u8), 0..20),
        ) {
            let reference = |(from, to): &(u8, u8)| Reference { from: from.to_string(), to: to.to_string(), ..Reference::default() };
            let references: Vec<_> = pairs.iter().map(reference).collect();
            let mut drawn = 0;
            for group in lay_out_stack_reference_graph(&references) {
                for (index, row) in group.rows.iter().enumerate() {
                    for (reference, column) in &row.references_with_graph_columns {
                        let touches = |line: VerticalLine| line.column == *column && (line.first_row..=line.last_row).contains(&index);
                        let touched = group.rows.iter().filter(|it| it.vertical_line.is_some_and(touches));
                        prop_assert_eq!(Vec::from_iter(touched.map(|it| it.name)), [&*reference.to]);
                        drawn += 1;
                    }
                }
            }
            prop_assert_eq!(drawn, references.len());
        }
    }
}
