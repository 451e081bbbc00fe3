//! Moves each provider, parent and dependency before the first resource that needs it. Other
//! entries keep their order.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::draft::StateUnderRepair;
use super::edit::{EditKind, RepairEdit};
use super::resource::ResourceUnderRepair;
use crate::core::text;

/// The indexes of all resources that have one URN or provider reference. There can be several, for
/// example when a replaced resource is still waiting to be deleted. Resources marked `delete` are
/// listed last. A dependency is satisfied if any of these resources comes before the resource that
/// depends on it.
type ResourceIndexes = SmallVec<[usize; 2]>;

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    Unvisited,
    /// The resource's dependencies are being sorted. Reaching the resource again in this state
    /// means that the dependencies form a cycle.
    Visiting,
    AddedToSortedOrder,
}

pub fn sort_by_dependencies(draft: &mut StateUnderRepair, live_entry_first: bool) {
    let (order, moved_earlier) =
        DependencyIndex::new(&draft.resources, live_entry_first).topological_order();
    if moved_earlier.is_empty() {
        return;
    }
    let resources = moved_earlier.iter().map(|position| &draft.resources[*position]);
    let moved: Vec<_> =
        resources.filter(|it| it.offset_in_original_text.is_some()).map(|it| &it.urn).collect();
    if !moved.is_empty() {
        let text = format!(
            "Move {} earlier in the file so that dependencies come first.",
            text::count_with_noun(moved.len(), "resource")
        );
        draft.edits.push(RepairEdit::new(EditKind::Reorder, text).with_resources(moved));
    }
    let mut unplaced: Vec<_> = draft.resources.drain(..).map(Some).collect();
    draft.resources = order.into_iter().filter_map(|position| unplaced[position].take()).collect();
}

struct DependencyIndex<'a> {
    resources: &'a [ResourceUnderRepair<'a>],
    by_urn: HashMap<&'a str, ResourceIndexes>,
    by_provider_reference: HashMap<&'a str, ResourceIndexes>,
    must_sort_pending_deletes_last: bool,
}

impl<'a> DependencyIndex<'a> {
    fn new(resources: &'a [ResourceUnderRepair<'a>], must_sort_pending_deletes_last: bool) -> Self {
        let mut by_urn = HashMap::<_, ResourceIndexes>::default();
        let mut by_provider_reference = HashMap::<_, ResourceIndexes>::default();
        by_urn.reserve(resources.len());
        let entries_by_liveness =
            |is_live| resources.iter().enumerate().filter(move |(_, it)| it.is_live() == is_live);
        for (position, resource) in entries_by_liveness(true).chain(entries_by_liveness(false)) {
            by_urn.entry(&*resource.urn).or_default().push(position);
            if let Some(reference) = resource.reference_to_this_provider.as_deref() {
                by_provider_reference.entry(reference).or_default().push(position);
            }
        }
        // If several resources share a URN or provider reference, only two of them can affect the
        // sort order, so drop the others. One is `entries[0]`, the earliest resource that is not
        // marked `delete`, if there is one. The other is the earliest resource in the file, whether
        // or not it is marked `delete`.
        for entries in
            by_urn.values_mut().chain(by_provider_reference.values_mut()).filter(|it| it.len() > 2)
        {
            let earliest = entries.iter().copied().min().unwrap_or_default();
            *entries = [entries[0], earliest].into();
        }
        Self { resources, by_urn, by_provider_reference, must_sort_pending_deletes_last }
    }

    /// The entry's dependencies, in reverse file order.
    fn dependencies_of(&self, position: usize) -> Vec<&[usize]> {
        let resource = &self.resources[position];
        let urns = resource.parent.iter().chain(&resource.dependencies);
        let provider =
            resource.provider.as_deref().and_then(|it| self.by_provider_reference.get(it));
        let mut dependencies: Vec<_> = urns
            .filter_map(|urn| self.by_urn.get(&**urn))
            .chain(provider)
            .map(|it| &it[..])
            .collect();
        if self.must_sort_pending_deletes_last && !resource.is_live() {
            let first = &self.by_urn[&*resource.urn][..1];
            dependencies.extend(self.resources[first[0]].is_live().then_some(first));
        }
        dependencies.sort_unstable_by(|a, b| b.cmp(a));
        dependencies
    }

    /// Sorts the resources so that each comes after its dependencies. Returns their indexes in the
    /// new order, and the indexes of those that moved earlier. Cycles are left unchanged.
    fn topological_order(&self) -> (Vec<usize>, Vec<usize>) {
        let mut visit_states = vec![VisitState::Unvisited; self.resources.len()];
        let mut order = Vec::with_capacity(visit_states.len());
        let mut moved_earlier = Vec::new();
        // Use an explicit stack, because a dependency chain can be too long for recursion.
        let mut stack = Vec::new();
        for next in 0..visit_states.len() {
            if visit_states[next] == VisitState::Unvisited {
                visit_states[next] = VisitState::Visiting;
                stack.push((next, self.dependencies_of(next)));
            }
            while let Some((position, dependencies)) = stack.last_mut() {
                let Some(entries) = dependencies.pop() else {
                    visit_states[*position] = VisitState::AddedToSortedOrder;
                    order.push(*position);
                    stack.pop();
                    continue;
                };
                let find_in_state =
                    |wanted| entries.iter().copied().find(|it| visit_states[*it] == wanted);
                if let (None, Some(needed)) = (
                    find_in_state(VisitState::AddedToSortedOrder),
                    find_in_state(VisitState::Unvisited),
                ) {
                    visit_states[needed] = VisitState::Visiting;
                    moved_earlier.push(needed);
                    stack.push((needed, self.dependencies_of(needed)));
                }
            }
        }
        (order, moved_earlier)
    }
}
