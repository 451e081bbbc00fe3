//! The names of properties, as they may be shown.

use crate::core::mask;
use crate::state::knowledge::health::SETTINGS;

const MAX_LENGTH: usize = 64;

/// A property's name, unless it looks generated, as one of a stack's outputs may.
pub fn shown(key: &[u8]) -> &str {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let plain =
        str::from_utf8(key).ok().filter(|_| key.len() <= MAX_LENGTH && key.iter().all(is_plain));
    plain.filter(|key| mask::is_name(key)).unwrap_or("*")
}

/// A property and the way into it, such as `users.*.password`. An inner key may be that of a map,
/// and so a part of the value: only the usual names of credentials are let out.
pub fn path<'a>(mut keys: impl Iterator<Item = &'a [u8]>) -> String {
    let mut path = vec![keys.next().map_or("*", shown)];
    let usual = |key| str::from_utf8(key).ok().filter(|key| SETTINGS.is_credential_name(key));
    path.extend(keys.map(|key| usual(key).unwrap_or("*")));
    path.dedup_by(|a, b| *a == "*" && *b == "*");
    if path.len() > 1 {
        path.pop_if(|last| *last == "*");
    }
    path.join(".")
}
