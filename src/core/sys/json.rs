//! Measures JSON before it is parsed, and words its errors. A tree of dense JSON takes up to 100
//! times the bytes of its text, so a limit on bytes alone cannot protect memory.

#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    /// Counted apart, as an object costs far more than any other item.
    pub objects: usize,
    /// The members of all objects and lists.
    pub items: usize,
}

impl Size {
    /// Counts one byte that lies outside any string.
    #[inline]
    pub fn count(&mut self, byte: u8) {
        self.objects += usize::from(byte == b'{');
        self.items += usize::from(matches!(byte, b'{' | b'[' | b','));
    }

    pub fn is_within(self, limit: Self) -> bool {
        self.objects <= limit.objects && self.items <= limit.items
    }
}

/// For a single value of a state, and for a snapshot.
pub const MAX_VALUE: Size = Size { objects: 1_000_000, items: 4_000_000 };

/// A JSON error without the value that serde would quote.
pub fn json_problem(error: &serde_json::Error) -> String {
    let problem = match error.classify() {
        serde_json::error::Category::Data => "a field is missing or has the wrong type",
        serde_json::error::Category::Eof => "the JSON is cut short",
        _ => "the JSON is invalid",
    };
    format!("{problem} at line {}, column {}", error.line(), error.column())
}

pub fn fits(json: &[u8], limit: Size) -> bool {
    if json.len() <= limit.objects.min(limit.items) {
        return true;
    }
    let (mut size, mut in_string) = (Size::default(), false);
    let mut bytes = json.iter();
    while let Some(&byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (_, true) => {}
            (_, false) => size.count(byte),
        }
    }
    size.is_within(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_structure_counts() {
        let limit = Size { objects: 1, items: 3 };
        assert!(fits(br#"{"a": ["\"{{,,", 1]}"#, limit));
        assert!(!fits(b"[{},{}]", limit) && !fits(b"[1,2,3,4]", limit));
    }
}
