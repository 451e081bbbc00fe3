//! The URNs of a deployment so far. They share one buffer, as an allocation for each costs more
//! than reading it.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

#[derive(Default)]
pub struct UrnSet {
    text: Vec<u8>,
    slots: HashTable<Slot>,
    hasher: RandomState,
}

struct Slot {
    hash: u64,
    span: Range<usize>,
    /// It has an entry that is not marked `delete`.
    live: bool,
}

impl UrnSet {
    pub fn contains(&self, urn: &str) -> bool {
        let is_it = |slot: &Slot| self.text[slot.span.clone()] == *urn.as_bytes();
        self.slots.find(self.hasher.hash_one(urn), is_it).is_some()
    }

    /// If the URN was there already, returns whether it had a live entry.
    pub fn insert(&mut self, urn: &str, live: bool) -> Option<bool> {
        let (hash, text) = (self.hasher.hash_one(urn), &mut self.text);
        let is_it = |slot: &Slot| slot.hash == hash && text[slot.span.clone()] == *urn.as_bytes();
        match self.slots.entry(hash, is_it, |slot| slot.hash) {
            Entry::Occupied(mut slot) => {
                let was_live = slot.get().live;
                slot.get_mut().live |= live;
                Some(was_live)
            }
            Entry::Vacant(slot) => {
                slot.insert(Slot { hash, span: text.len()..text.len() + urn.len(), live });
                text.extend_from_slice(urn.as_bytes());
                None
            }
        }
    }
}
