//! Finds the secrets among a resource's values.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::loading::signed::{KEY, SECRET};
use super::loading::tokens::{self, Tokens};
use crate::state::facts::graph::Flags;

static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(SECRET));

/// A list or an object that has not ended yet.
#[derive(Default)]
pub struct Open<'a> {
    is_object: bool,
    /// The key whose value is being read.
    key: Option<&'a [u8]>,
    is_secret: bool,
    holds: Flags,
}

impl<'a> Open<'a> {
    pub fn key(&self) -> Option<&'a [u8]> {
        tokens::written(self.key?)
    }
}

/// Which of `CIPHERTEXT` and `PLAINTEXT` the values hold.
pub fn kinds(json: &[u8], is_map: bool) -> Flags {
    let mut kinds = Flags::empty();
    visit(json, is_map, |kind, _| kinds |= kind);
    kinds
}

/// Gives each well-formed secret's kind, and the containers around it. With `is_map`, the outermost
/// object is one of properties, on which a signature means nothing.
pub fn visit(json: &[u8], is_map: bool, mut found: impl FnMut(Flags, &[Open])) {
    if FINDER.find(json).is_none() {
        return;
    }
    let mut open = Vec::<Open>::new();
    for token in Tokens::new(json) {
        match (token, open.last_mut()) {
            (b"}" | b"]", _) => {
                let Some(Open { is_secret, holds, .. }) = open.pop() else { return };
                if is_secret && holds.bits().count_ones() == 1 && !(is_map && open.is_empty()) {
                    found(holds, &open);
                }
                open.last_mut().into_iter().for_each(|parent| parent.key = None);
            }
            (_, Some(Open { is_object: true, key: key @ None, .. })) => *key = Some(token),
            (b"{" | b"[", _) => open.push(Open { is_object: token == b"{", ..Open::default() }),
            (_, Some(object)) => match (object.key.take(), token) {
                (Some(KEY), _) => object.is_secret = token == SECRET,
                (Some(b"\"ciphertext\""), [b'"', _, _, ..]) => object.holds |= Flags::CIPHERTEXT,
                (Some(b"\"plaintext\""), [b'"', _, _, ..]) => object.holds |= Flags::PLAINTEXT,
                _ => {}
            },
            (_, None) => {}
        }
    }
}
