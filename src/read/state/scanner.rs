//! The fast way to read one resource. It accepts a subset of what serde_json accepts and gives the
//! same entry, or it declines. It reports nothing, so every error comes from the plain step.

use std::borrow::Cow;

use wide::u8x16;

use super::entry::{CREATED_MARKER, Entry, Key, MODIFIED_MARKER, Members};
use super::loading::{forms, signed};
use crate::facts::graph::{EdgeFields, Flags, Place};

const LANES: usize = 16;
/// One level, as Pulumi writes it.
const INDENT: &[u8] = b"    ";
/// With at most two digits of exponent, a number of this many digits surely fits an `f64`.
const SAFE_DIGITS: usize = 200;
/// The guard bit of `skip_value`, and one open object.
const IN_OUTERMOST_OBJECT: u64 = 0b11;

/// Reads the resource that starts at `at` into an empty entry, and returns where it ends. An entry
/// is too large to be returned cheaply.
pub fn scan<'a>(text: &'a str, at: usize, entry: &mut Entry<'a>) -> Option<usize> {
    let data = text.as_bytes();
    let mut scanner = Scanner { text, data, at };
    let mut valid_time = None;
    scanner.object(|scanner, key| {
        match Key::of(key) {
            Key::Text(field) => *entry.text(field) = scanner.text()?,
            Key::Flag(field) => entry.flags.set(field, scanner.flag()?),
            Key::Dependencies => scanner.urns(entry, EdgeFields::DEPENDENCIES)?,
            Key::PropertyDependencies => scanner
                .object(|scanner, _| scanner.urns(entry, EdgeFields::PROPERTY_DEPENDENCIES))?,
            Key::DeletedWith | Key::ReplaceWith => return None,
            Key::Values { are_inputs } => {
                let (start, mut seen) =
                    (scanner.at, Seen { are_inputs, place: entry.place, may_be_signed: false });
                scanner.at = skip_value(data, start, &mut seen)?;
                let json = &data[start..scanner.at];
                entry.place = seen.place;
                // Values are most of a state, and only a signature can be wrong in them.
                match if seen.may_be_signed { signed::count_if_encrypted(json) } else { Some(0) } {
                    Some(0) if json.starts_with(b"{") => {}
                    Some(_) if json.starts_with(b"{") => entry.flags |= Flags::CIPHERTEXT,
                    _ => entry.check(key, json),
                }
            }
            // Nearly every entry has both times, and they are mostly one.
            Key::Marker(bit @ (CREATED_MARKER | MODIFIED_MARKER)) => {
                let time = scanner.bytes()?;
                (Some(time) == valid_time || forms::is_time(time)).then_some(())?;
                (valid_time, entry.markers) = (Some(time), entry.markers | bit);
            }
            kind @ (Key::Marker(_) | Key::Other) => {
                let start = scanner.at;
                scanner.at = skip_value(data, start, &mut Seen::default())?;
                let json = &data[start..scanner.at];
                if let Key::Marker(bit) = kind {
                    entry.mark(bit, json);
                }
                entry.check(key, json);
            }
        }
        Some(())
    })?;
    Some(scanner.at)
}

/// The text of a resource's `inputs`, as [`Members::field`] finds it but several times as fast.
pub fn inputs_of(text: &str) -> &str {
    let (data, mut inputs) = (text.as_bytes(), "");
    let scanned = Scanner { text, data, at: 0 }.object(|scanner, key| {
        let start = scanner.at;
        scanner.at = skip_value(data, start, &mut Seen::default())?;
        if key.eq_ignore_ascii_case(b"inputs") && data[start] != b'n' {
            inputs = text.get(start..scanner.at)?;
        }
        Some(())
    });
    scanned.map_or_else(|| Members::of(text).field("inputs").unwrap_or_default(), |()| inputs)
}

struct Scanner<'a> {
    text: &'a str,
    data: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    /// Moves to the next token and returns its first byte.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        let (byte, at) = token(self.data, self.at)?;
        self.at = at;
        Some(byte)
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> Option<bool> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Some(found)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        self.take(byte)?.then_some(())
    }

    /// A string without escapes.
    #[inline(always)]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let (start, end) = (self.at, string_stop(self.data, self.at)?);
        self.at = end + 1;
        (self.data[end] == b'"').then(|| &self.data[start..end])
    }

    #[inline(always)]
    fn text(&mut self) -> Option<Cow<'a, str>> {
        let length = self.bytes()?.len();
        self.text.get(self.at - 1 - length..self.at - 1).map(Cow::Borrowed)
    }

    fn flag(&mut self) -> Option<bool> {
        let value = self.peek()? == b't';
        self.at = word(self.data, self.at, if value { b"true" } else { b"false" })?;
        Some(value)
    }

    #[inline(always)]
    fn urns(&mut self, entry: &mut Entry<'a>, field: EdgeFields) -> Option<()> {
        if !self.take(b'[')? {
            self.at = word(self.data, self.at, b"null")?;
            return Some(());
        }
        self.until(b']', |scanner| scanner.text().map(|urn| entry.depend_on(urn, field)))
    }

    #[inline(always)]
    fn object(&mut self, mut member: impl FnMut(&mut Self, &'a [u8]) -> Option<()>) -> Option<()> {
        self.expect(b'{')?;
        self.until(b'}', |scanner| {
            let key = scanner.bytes()?;
            scanner.at = colon_end(scanner.data, scanner.at)?;
            scanner.peek()?;
            member(scanner, key)
        })
    }

    #[inline(always)]
    fn until(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.take(close)? {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.take(b',')? {
                return self.expect(close);
            }
        }
    }
}

/// What the keys of a value show in passing.
#[derive(Default)]
struct Seen {
    are_inputs: bool,
    place: Place,
    /// A key has the length and the first letter of a signature's.
    may_be_signed: bool,
}

/// Validates any value and returns where it ends. Most of a state's bytes pass through here.
#[inline(never)]
fn skip_value(data: &[u8], mut at: usize, seen: &mut Seen) -> Option<usize> {
    // A bit for each open container, set for an object, above which stands one guard bit.
    let mut open: u64 = 1;
    loop {
        let (byte, start) = token(data, at)?;
        at = match byte {
            b'"' => string_end(data, start + 1)?,
            b'{' | b'[' => {
                let (next, inner) = token(data, start + 1)?;
                // In ASCII, each closing bracket is two past its opening one.
                if next != byte + 2 {
                    open = open.checked_mul(2)? | u64::from(byte == b'{');
                    at = if byte == b'{' { skip_key(data, inner, open, seen)? } else { inner };
                    continue;
                }
                inner + 1
            }
            b't' => word(data, start, b"true")?,
            b'f' => word(data, start, b"false")?,
            b'n' => word(data, start, b"null")?,
            _ => number_end(data, start)?,
        };
        loop {
            if open == 1 {
                return Some(at);
            }
            let in_object = open & 1 == 1;
            let (byte, start) = token(data, at)?;
            at = start + 1;
            match (byte, in_object) {
                (b',', true) => break at = skip_key(data, at, open, seen)?,
                (b',', false) => break,
                (b'}', true) | (b']', false) => open >>= 1,
                _ => return None,
            }
        }
    }
}

#[inline(always)]
fn skip_key(data: &[u8], at: usize, open: u64, seen: &mut Seen) -> Option<usize> {
    let (b'"', start) = token(data, at)? else { return None };
    let end = string_end(data, start + 1)?;
    seen.may_be_signed |= end - start == signed::KEY.len() && data[start + 1] == signed::KEY[1];
    let value = colon_end(data, end)?;
    if open == IN_OUTERMOST_OBJECT {
        seen.place.note(seen.are_inputs, &data[start + 1..end - 1], &data[value..]);
    }
    Some(value)
}

/// The two usual layouts get a branch each, so that the next read need not wait for this one.
#[inline(always)]
fn colon_end(data: &[u8], at: usize) -> Option<usize> {
    match data.get(at..at + 2)? {
        b": " => Some(at + 2),
        [b':', _] => Some(at + 1),
        _ => token(data, at).filter(|(byte, _)| *byte == b':').map(|(_, colon)| colon + 1),
    }
}

/// The next byte that is not white space, and its index.
#[inline(always)]
pub fn token(data: &[u8], mut at: usize) -> Option<(u8, usize)> {
    loop {
        let byte = *data.get(at)?;
        if byte > b' ' {
            return Some((byte, at));
        }
        if !super::window::is_space(byte) {
            return None;
        }
        at += 1;
        // This beats SIMD: the processor predicts the depth, and reads on without waiting for it.
        while data.get(at..at + INDENT.len()) == Some(INDENT) {
            at += INDENT.len();
        }
    }
}

/// The index of the next quote, backslash or control character.
#[inline(always)]
fn string_stop(data: &[u8], mut at: usize) -> Option<usize> {
    let stops = |bytes: &[u8]| {
        let block = u8x16::from_array(bytes.try_into().unwrap_or_default());
        // With one bit flipped, the quote lies just above the control characters. The top bit is
        // flipped too, as SSE2 can only compare signed bytes.
        let flipped = (block ^ u8x16::splat(0x80 | b'"' ^ 0x20)).cast_signed();
        let is_low = flipped.simd_lt(u8x16::splat(0x80 | 0x21).cast_signed()).cast_unsigned();
        (is_low | block.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
    };
    // Most keys and values end within one block.
    if let Some(block) = data.get(at..at + LANES) {
        match stops(block) {
            0 => at += LANES,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    while let Some(blocks) = data.get(at..at + 2 * LANES) {
        match stops(&blocks[..LANES]) | stops(&blocks[LANES..]) << LANES {
            0 => at += 2 * LANES,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    let rest = data.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
    Some(at + rest?)
}

#[inline(always)]
fn string_end(data: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = string_stop(data, at)?;
        if *data.get(at)? == b'"' {
            return Some(at + 1);
        }
        at += match data.get(at..)? {
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[inline(always)]
fn word(data: &[u8], at: usize, word: &[u8]) -> Option<usize> {
    data.get(at..)?.starts_with(word).then_some(at + word.len())
}

fn number_end(data: &[u8], mut at: usize) -> Option<usize> {
    let digits = |at: usize| {
        let count = data.get(at..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (1..=SAFE_DIGITS).contains(&count).then_some(at + count)
    };
    at += usize::from(*data.get(at)? == b'-');
    at = if *data.get(at)? == b'0' { at + 1 } else { digits(at)? };
    if *data.get(at)? == b'.' {
        at = digits(at + 1)?;
    }
    if matches!(data.get(at)?, b'e' | b'E') {
        let start = at + 1 + usize::from(matches!(data.get(at + 1)?, b'+' | b'-'));
        at = digits(start).filter(|end| end - start <= 2)?;
    }
    Some(at)
}
