//! String interning. All strings share one buffer, because allocating each URN separately costs
//! more than parsing it.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The typical length of a URN, used to reserve capacity.
const TYPICAL_URN_LENGTH: usize = 128;

/// A handle to a string interned in [`Interner`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InternedName(u32);

impl InternedName {
    /// The position of this string in the interner. Positions count up from zero, so they can index
    /// a `Vec`.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of interned strings, each stored once.
#[derive(Debug, Default)]
pub struct Interner {
    text: String,
    /// The offset in `text` at which each interned string ends.
    end_offsets: Vec<usize>,
    /// The lookup table. It stores only 32 bits of each hash, to reduce CPU cache misses.
    lookup_table: HashTable<(u32, InternedName)>,
    hasher: RandomState,
    last_interned: Option<InternedName>,
}

impl Interner {
    pub fn intern(&mut self, new: &str) -> InternedName {
        // Adjacent entries often share a parent, type and provider, and comparing with the last
        // string is faster than hashing.
        match self.last_interned {
            Some(last) if is_same_text(&self[last], new) => last,
            _ => {
                let name = self.look_up_or_add(new);
                *self.last_interned.insert(name)
            }
        }
    }

    fn look_up_or_add(&mut self, new: &str) -> InternedName {
        let Self { text, end_offsets, lookup_table: table, hasher, .. } = self;
        let hash = hasher.hash_one(new) as u32;
        let is_match = |&(stored_hash, name): &(u32, InternedName)| {
            stored_hash == hash && is_same_text(interned_text(text, end_offsets, name), new)
        };
        match table.entry(widen_hash(hash), is_match, |(hash, _)| widen_hash(*hash)) {
            Entry::Occupied(known) => known.get().1,
            Entry::Vacant(slot) => {
                let name = InternedName(end_offsets.len() as u32);
                slot.insert((hash, name));
                text.push_str(new);
                end_offsets.push(text.len());
                name
            }
        }
    }

    pub fn find(&self, text: &str) -> Option<InternedName> {
        let hash = widen_hash(self.hasher.hash_one(text) as u32);
        let found = self.lookup_table.find(hash, |(_, name)| is_same_text(&self[*name], text));
        found.map(|(_, name)| *name)
    }

    pub fn reserve(&mut self, names: usize) {
        self.text.reserve(names * TYPICAL_URN_LENGTH);
        self.end_offsets.reserve(names);
        self.lookup_table.reserve(names, |(hash, _)| widen_hash(*hash));
    }

    pub fn count(&self) -> usize {
        self.end_offsets.len()
    }
}

impl Index<InternedName> for Interner {
    type Output = str;

    #[inline]
    fn index(&self, name: InternedName) -> &str {
        interned_text(&self.text, &self.end_offsets, name)
    }
}

/// Compares two strings 16 bytes at a time. `==` calls the C library, and musl compares one byte at
/// a time, which is slow for URNs.
#[inline]
fn is_same_text(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match (a.last_chunk::<16>(), b.last_chunk::<16>()) {
        (Some(end_of_a), Some(end_of_b)) => {
            a.len() == b.len()
                && end_of_a == end_of_b
                && a.as_chunks::<16>().0.iter().zip(b.as_chunks().0).all(|(a, b)| a == b)
        }
        _ => a == b,
    }
}

/// Repeats a 32-bit hash in both halves of a `u64`, because `HashTable` uses both the lowest and
/// the highest bits of a hash.
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn interned_text<'a>(text: &'a str, end_offsets: &[usize], name: InternedName) -> &'a str {
    let start = name.index().checked_sub(1).map_or(0, |before| end_offsets[before]);
    &text[start..end_offsets[name.index()]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_in_any_byte_or_in_length_is_noticed() {
        for length in 0..50 {
            let text = "a".repeat(length);
            assert!(is_same_text(&text, &text) && !is_same_text(&text, &format!("{text}a")));
            for at in 0..length {
                let mut other = text.clone();
                other.replace_range(at..=at, "b");
                assert!(!is_same_text(&text, &other), "{other}");
            }
        }
    }

    #[test]
    fn equal_strings_get_the_same_name() {
        let mut names = Interner::default();
        let interned = ["é", "", "b", "é"].map(|text| names.intern(text));
        assert_eq!(interned.map(InternedName::index), [0, 1, 2, 0]);
        assert_eq!(interned.map(|name| &names[name]), ["é", "", "b", "é"]);
    }
}
