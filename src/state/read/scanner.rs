//! The fast parser for one resource. It returns `None` for any input that it cannot handle, and the
//! serde_json fallback parser then reads that resource and reports any error. Both parsers produce
//! the same entry.

use std::borrow::Cow;

use super::entry::ResourceEntry;
use super::loading::layout::ResourceField as Field;
use super::loading::{special_values, string_formats};
use crate::core::json::lexing::{
    JsonMemberStart, find_quote_backslash_or_control, index_after_closing_quote, index_after_colon,
    index_after_keyword, index_after_number, next_token, read_member, read_member_fast,
};
use crate::state::facts::graph::{CloudLocation, DependencyFieldFlags, ResourceFlags};

/// The value of `container_stack` in `skip_value` when the only open container is an object. That
/// variable starts as `1`, and each opening bracket appends one bit to it: `1` for an object and
/// `0` for a list.
const ONLY_OUTERMOST_OBJECT_OPEN: u64 = 0b11;

/// Parses the resource that starts at offset `at`, and returns the offset where it ends. The result
/// is written to `entry`, which must be empty, because a `ResourceEntry` is too large to return
/// cheaply.
pub fn scan_resource<'a>(text: &'a str, at: usize, entry: &mut ResourceEntry<'a>) -> Option<usize> {
    let data = text.as_bytes();
    let mut scanner = ResourceJsonScanner { text, data, byte_offset: at };
    let mut last_valid_time = None;
    let mut next = scanner.read_first_key()?;
    while let Some(key) = next {
        match Field::from_key(key) {
            Some(
                field @ (Field::Urn | Field::Type | Field::Id | Field::Parent | Field::Provider),
            ) => {
                *entry.text_field_mut(field)? = scanner.read_string()?;
            }
            Some(field) if let Some(flag) = ResourceEntry::flag_for_field(field) => {
                entry.flags.set(flag, scanner.read_bool()?)
            }
            Some(Field::Dependencies) => {
                scanner.read_dependency_urns(entry, DependencyFieldFlags::DEPENDENCIES)?
            }
            Some(Field::PropertyDependencies) => scanner.read_property_dependencies(entry)?,
            Some(Field::DeletedWith | Field::ReplaceWith) => return None,
            Some(field @ (Field::Inputs | Field::Outputs)) => {
                let is_reading_inputs = field == Field::Inputs;
                let mut collector = PropertyKeyInspector {
                    is_reading_inputs,
                    location: entry.cloud_location,
                    may_contain_special_value: false,
                };
                let json = scanner.read_value(&mut collector)?;
                entry.cloud_location = collector.location;
                // Validate property values only if they may contain a special value, such as a
                // secret. Property values make up most of a state, so validating all of them would
                // be slow.
                match if collector.may_contain_special_value {
                    special_values::count_encrypted_secrets(json)
                } else {
                    Some(0)
                } {
                    Some(0) if json.starts_with(b"{") => {}
                    Some(_) if json.starts_with(b"{") => {
                        entry.flags |= ResourceFlags::HAS_ENCRYPTED_SECRET
                    }
                    _ => entry.check_field_type_and_set_flags(field, json),
                }
            }
            // Nearly every resource has both timestamps, and they are usually equal, so skip
            // validation if this timestamp equals the previous one.
            Some(field @ (Field::Created | Field::Modified)) => {
                let time = scanner.read_string_bytes()?;
                (Some(time) == last_valid_time || string_formats::is_rfc3339_time(time))
                    .then_some(())?;
                last_valid_time = Some(time);
                entry.record_if_field_is_set(field, time);
            }
            other => {
                let json = scanner.read_value(&mut PropertyKeyInspector::default())?;
                if let Some(field) = other {
                    entry.record_if_field_is_set(field, json);
                    entry.check_field_type_and_set_flags(field, json);
                }
            }
        }
        next = scanner.read_next_key()?;
    }
    Some(scanner.byte_offset)
}

/// A cursor over JSON text. All methods are inlined so that the position can stay in a register.
struct ResourceJsonScanner<'a> {
    text: &'a str,
    data: &'a [u8],
    byte_offset: usize,
}

impl<'a> ResourceJsonScanner<'a> {
    /// Moves to the next token and returns its first byte.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        let (byte, at) = next_token(self.data, self.byte_offset)?;
        self.byte_offset = at;
        Some(byte)
    }

    /// Returns the first byte of the next token and moves past that byte.
    #[inline(always)]
    fn take_byte(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.byte_offset += 1)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.take_byte()? == byte).then_some(())
    }

    /// Reads a string that has no escapes.
    #[inline(always)]
    fn read_string_bytes(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let (start, (stop, end)) =
            (self.byte_offset, find_quote_backslash_or_control(self.data, self.byte_offset)?);
        self.byte_offset = end + 1;
        (stop == b'"').then(|| &self.data[start..end])
    }

    #[inline(always)]
    fn read_string(&mut self) -> Option<Cow<'a, str>> {
        let length = self.read_string_bytes()?.len();
        self.text.get(self.byte_offset - 1 - length..self.byte_offset - 1).map(Cow::Borrowed)
    }

    #[inline(always)]
    fn read_bool(&mut self) -> Option<bool> {
        let value = self.peek()? == b't';
        self.byte_offset = index_after_keyword(
            self.data,
            self.byte_offset,
            if value { b"true" } else { b"false" },
        )?;
        Some(value)
    }

    /// Reads any value and returns its JSON.
    #[inline(always)]
    fn read_value(&mut self, collector: &mut PropertyKeyInspector) -> Option<&'a [u8]> {
        self.peek()?;
        let start = self.byte_offset;
        self.byte_offset = skip_value(self.data, start, collector)?;
        Some(&self.data[start..self.byte_offset])
    }

    #[inline(always)]
    fn read_dependency_urns(
        &mut self,
        entry: &mut ResourceEntry<'a>,
        field: DependencyFieldFlags,
    ) -> Option<()> {
        if self.peek()? == b'n' {
            self.byte_offset = index_after_keyword(self.data, self.byte_offset, b"null")?;
            return Some(());
        }
        let mut has_more = self.enter_container(*b"[]")?;
        while has_more {
            entry.add_dependency(self.read_string()?, field);
            has_more = self.consume_comma_or_close(b']')?;
        }
        Some(())
    }

    #[inline(always)]
    fn read_property_dependencies(&mut self, entry: &mut ResourceEntry<'a>) -> Option<()> {
        let mut next = self.read_first_key()?;
        while next.is_some() {
            self.read_dependency_urns(entry, DependencyFieldFlags::PROPERTY_DEPENDENCIES)?;
            next = self.read_next_key()?;
        }
        Some(())
    }

    /// Consumes the opening bracket of an object or array, and returns whether it has any items. If
    /// it is empty, the closing bracket is consumed too.
    #[inline(always)]
    fn enter_container(&mut self, [open, close]: [u8; 2]) -> Option<bool> {
        self.expect(open)?;
        if self.peek()? == close { self.expect(close).map(|()| false) } else { Some(true) }
    }

    /// Consumes the comma or closing bracket after an item, and returns whether it was a comma.
    #[inline(always)]
    fn consume_comma_or_close(&mut self, close: u8) -> Option<bool> {
        match self.take_byte()? {
            b',' => Some(true),
            other => (other == close).then_some(false),
        }
    }

    /// Enters an object and reads its first key, if any.
    #[inline(always)]
    fn read_first_key(&mut self) -> Option<Option<&'a [u8]>> {
        if self.enter_container(*b"{}")? { self.read_key().map(Some) } else { Some(None) }
    }

    /// Reads the next member's key, or consumes the end of the object.
    #[inline(always)]
    fn read_next_key(&mut self) -> Option<Option<&'a [u8]>> {
        if let Some(member) = read_member_fast(self.data, self.byte_offset) {
            self.byte_offset = member.value_start;
            return Some(Some(member.key));
        }
        if self.consume_comma_or_close(b'}')? { self.read_key().map(Some) } else { Some(None) }
    }

    /// Reads a key that has no escapes, and the colon after it.
    #[inline(always)]
    fn read_key(&mut self) -> Option<&'a [u8]> {
        let key = self.read_string_bytes()?;
        self.byte_offset = index_after_colon(self.data, self.byte_offset)?;
        Some(key)
    }
}

/// Collects information from a resource's inputs or outputs as `skip_value` passes over their JSON.
/// It records the properties that say where the resource is in the cloud, such as `region`. It also
/// notes whether the JSON may contain the reserved key that Pulumi uses to mark secrets and other
/// special values.
#[derive(Default)]
struct PropertyKeyInspector {
    is_reading_inputs: bool,
    location: CloudLocation,
    /// Whether the value may contain Pulumi's signature key, which marks secrets and other special
    /// values. For speed, only the length and first character of each key are compared.
    may_contain_special_value: bool,
}

impl PropertyKeyInspector {
    /// Inspects the key of one JSON object member. Returns the first byte of the member's value,
    /// and the index of that byte in `data`. `container_stack` has one bit for each open object or
    /// list, as in `skip_value`.
    #[inline(always)]
    fn inspect_json_member_key(
        &mut self,
        member: JsonMemberStart,
        data: &[u8],
        container_stack: u64,
    ) -> (u8, usize) {
        let JsonMemberStart { key, value_first_byte, value_start } = member;
        // `special_values::QUOTED_SIGNATURE_KEY` includes its quotes, and `key` does not.
        if key.len() + 2 == special_values::QUOTED_SIGNATURE_KEY.len()
            && key[0] == special_values::QUOTED_SIGNATURE_KEY[1]
        {
            std::hint::cold_path();
            self.may_contain_special_value = true;
        }
        if container_stack == ONLY_OUTERMOST_OBJECT_OPEN {
            self.location.record_property(self.is_reading_inputs, key, &data[value_start..]);
        }
        (value_first_byte, value_start)
    }
}

/// Validates one JSON value of any type, and returns the index after its end. This is the hottest
/// function in the reader, because it handles most of the bytes of a state.
#[inline(never)]
fn skip_value(data: &[u8], at: usize, collector: &mut PropertyKeyInspector) -> Option<usize> {
    // Tracks the open JSON containers, with one bit for each: 1 for an object and 0 for a list. The
    // lowest bit is the innermost container. The highest set bit is a sentinel and not a container,
    // so the value 1 means that nothing is open.
    let mut container_stack: u64 = 1;
    let (mut byte, mut start) = next_token(data, at)?;
    loop {
        let mut at = match byte {
            b'"' => index_after_closing_quote(data, start + 1)?,
            b'{' | b'[' => {
                let (next, inner) = next_token(data, start + 1)?;
                // In ASCII, each closing bracket's code is its opening bracket's code plus two.
                if next != byte + 2 {
                    container_stack = container_stack.checked_mul(2)? | u64::from(byte == b'{');
                    (byte, start) = match byte {
                        b'{' => collector.inspect_json_member_key(
                            read_member(data, inner)?,
                            data,
                            container_stack,
                        ),
                        _ => (next, inner),
                    };
                    continue;
                }
                inner + 1
            }
            b't' => index_after_keyword(data, start, b"true")?,
            b'f' => index_after_keyword(data, start, b"false")?,
            b'n' => index_after_keyword(data, start, b"null")?,
            _ => index_after_number(data, start)?,
        };
        (byte, start) = loop {
            if container_stack == 1 {
                return Some(at);
            }
            let in_object = container_stack & 1 == 1;
            if in_object && let Some(member) = read_member_fast(data, at) {
                break collector.inspect_json_member_key(member, data, container_stack);
            }
            let (byte, start) = next_token(data, at)?;
            at = start + 1;
            match (byte, in_object) {
                (b',', true) => {
                    break collector.inspect_json_member_key(
                        read_member(data, at)?,
                        data,
                        container_stack,
                    );
                }
                (b',', false) => break next_token(data, at)?,
                (b'}', true) | (b']', false) => container_stack >>= 1,
                _ => return None,
            }
        };
    }
}
