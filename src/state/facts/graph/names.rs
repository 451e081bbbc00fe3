//! Interned text. All of it shares one buffer, as an allocation for each URN costs more than
//! reading it.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// That of a URN.
const USUAL_LENGTH: usize = 128;

/// Stands for one text of a [`Names`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(u32);

impl Name {
    /// Names count up from zero, so facts about them fit in a list.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of texts, each kept once.
#[derive(Debug, Default)]
pub struct Names {
    text: String,
    /// Where each name ends in `text`.
    ends: Vec<usize>,
    /// With half of each hash, as a smaller table misses the processor's cache less often.
    table: HashTable<(u32, Name)>,
    hasher: RandomState,
    last: Option<Name>,
}

impl Names {
    pub fn intern(&mut self, new: &str) -> Name {
        // Neighbours tend to share a parent, a type and a provider, and a comparison beats a hash.
        match self.last {
            Some(last) if self[last] == *new => last,
            _ => {
                let name = self.look_up_or_add(new);
                *self.last.insert(name)
            }
        }
    }

    fn look_up_or_add(&mut self, new: &str) -> Name {
        let Self { text, ends, table, hasher, .. } = self;
        let hash = hasher.hash_one(new) as u32;
        let is_it = |&(its, name): &(u32, Name)| its == hash && text_of(text, ends, name) == new;
        match table.entry(widen(hash), is_it, |(hash, _)| widen(*hash)) {
            Entry::Occupied(known) => known.get().1,
            Entry::Vacant(slot) => {
                let name = Name(ends.len() as u32);
                slot.insert((hash, name));
                text.push_str(new);
                ends.push(text.len());
                name
            }
        }
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        let hash = widen(self.hasher.hash_one(text) as u32);
        let found = self.table.find(hash, |(_, name)| &self[*name] == text);
        found.map(|(_, name)| *name)
    }

    pub fn reserve(&mut self, names: usize) {
        self.text.reserve(names * USUAL_LENGTH);
        self.ends.reserve(names);
        self.table.reserve(names, |(hash, _)| widen(*hash));
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }
}

impl Index<Name> for Names {
    type Output = str;

    #[inline]
    fn index(&self, name: Name) -> &str {
        text_of(&self.text, &self.ends, name)
    }
}

/// The table takes a bucket from the lowest bits, and a tag from the highest.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn text_of<'a>(text: &'a str, ends: &[usize], name: Name) -> &'a str {
    let start = name.index().checked_sub(1).map_or(0, |before| ends[before]);
    &text[start..ends[name.index()]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_share_a_name() {
        let mut names = Names::default();
        let interned = ["é", "", "b", "é"].map(|text| names.intern(text));
        assert_eq!(interned.map(Name::index), [0, 1, 2, 0]);
        assert_eq!(interned.map(|name| &names[name]), ["é", "", "b", "é"]);
    }
}
