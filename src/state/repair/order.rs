//! Pulls each provider, parent and dependency ahead of its first user. Nothing else moves.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::draft::Draft;
use super::edit::{Edit, EditKind};
use super::resource::Resource;
use crate::core::text;

/// The entries of one URN or reference, the live ones first. Any of them satisfies a user.
type Entries = SmallVec<[usize; 2]>;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    /// What it needs is being placed. To meet it again is to have walked a circle.
    Open,
    Placed,
}

pub fn sort(draft: &mut Draft, live_twin_first: bool) {
    let (order, pulled) = Needs::of(&draft.resources, live_twin_first).order();
    if pulled.is_empty() {
        return;
    }
    let resources = pulled.iter().map(|position| &draft.resources[*position]);
    let moved: Vec<_> = resources.filter(|it| it.start.is_some()).map(|it| &it.urn).collect();
    if !moved.is_empty() {
        let text = format!("Move {} ahead of what needs it.", text::count(moved.len(), "resource"));
        draft.edits.push(Edit::new(EditKind::Reorder, text).changing(moved));
    }
    let mut unplaced: Vec<_> = draft.resources.drain(..).map(Some).collect();
    draft.resources = order.into_iter().filter_map(|position| unplaced[position].take()).collect();
}

struct Needs<'a> {
    resources: &'a [Resource<'a>],
    by_urn: HashMap<&'a str, Entries>,
    by_reference: HashMap<&'a str, Entries>,
    live_twin_first: bool,
}

impl<'a> Needs<'a> {
    fn of(resources: &'a [Resource<'a>], live_twin_first: bool) -> Self {
        let (mut by_urn, mut by_reference) =
            <(HashMap<_, Entries>, HashMap<_, Entries>)>::default();
        by_urn.reserve(resources.len());
        let of_kind =
            |is_live| resources.iter().enumerate().filter(move |(_, it)| it.is_live() == is_live);
        for (position, resource) in of_kind(true).chain(of_kind(false)) {
            by_urn.entry(&*resource.urn).or_default().push(position);
            if let Some(reference) = resource.provides.as_deref() {
                by_reference.entry(reference).or_default().push(position);
            }
        }
        // Only the first live entry and the first of all can decide an order.
        for entries in
            by_urn.values_mut().chain(by_reference.values_mut()).filter(|it| it.len() > 2)
        {
            let earliest = entries.iter().copied().min().unwrap_or_default();
            *entries = [entries[0], earliest].into();
        }
        Self { resources, by_urn, by_reference, live_twin_first }
    }

    /// What an entry needs, with the earliest in the file last.
    fn of_entry(&self, position: usize) -> Vec<&[usize]> {
        let resource = &self.resources[position];
        let urns = resource.parent.iter().chain(&resource.dependencies);
        let provider = resource.provider.as_deref().and_then(|it| self.by_reference.get(it));
        let mut needs: Vec<_> = urns
            .filter_map(|urn| self.by_urn.get(&**urn))
            .chain(provider)
            .map(|it| &it[..])
            .collect();
        if self.live_twin_first && !resource.is_live() {
            let first = &self.by_urn[&*resource.urn][..1];
            needs.extend(self.resources[first[0]].is_live().then_some(first));
        }
        needs.sort_unstable_by(|a, b| b.cmp(a));
        needs
    }

    /// The new order, and the entries that were pulled ahead. A circle stays as it is.
    fn order(&self) -> (Vec<usize>, Vec<usize>) {
        let mut progress = vec![Progress::Waiting; self.resources.len()];
        let (mut order, mut pulled) = (Vec::with_capacity(progress.len()), Vec::new());
        // A chain of dependencies may be as long as the state, which is too deep to recurse.
        let mut open = Vec::new();
        for next in 0..progress.len() {
            if progress[next] == Progress::Waiting {
                progress[next] = Progress::Open;
                open.push((next, self.of_entry(next)));
            }
            while let Some((position, needs)) = open.last_mut() {
                let Some(entries) = needs.pop() else {
                    progress[*position] = Progress::Placed;
                    order.push(*position);
                    open.pop();
                    continue;
                };
                let one_that_is =
                    |wanted| entries.iter().copied().find(|it| progress[*it] == wanted);
                if let (None, Some(needed)) =
                    (one_that_is(Progress::Placed), one_that_is(Progress::Waiting))
                {
                    progress[needed] = Progress::Open;
                    pulled.push(needed);
                    open.push((needed, self.of_entry(needed)));
                }
            }
        }
        (order, pulled)
    }
}
