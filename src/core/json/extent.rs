//! Measures JSON before it is parsed. Parsing JSON with many small values can take 100 times the
//! size of the text, so a byte limit alone does not bound memory use.

const MAX_JSON_DEPTH: usize = 1000;
const MAX_JSON_VALUE_BYTES: usize = 256 << 20;
/// The size limit for a single JSON value in a state, and for the whole of a file written by
/// `stackscan snapshot`.
pub const MAX_VALUE_SIZE: JsonItemCounts =
    JsonItemCounts { object_count: 1_000_000, member_count: 4_000_000 };

#[derive(Debug, Clone, Copy, Default)]
pub struct JsonItemCounts {
    /// The number of JSON objects. Objects have their own limit because each uses far more memory
    /// than any other kind of value.
    pub object_count: usize,
    /// The total number of members in all objects and lists.
    pub member_count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum JsonProblem {
    #[error("the JSON is truncated")]
    Truncated,
    #[error("it is not valid JSON")]
    Syntax,
    #[error("a string contains a line break (long lines may have been wrapped)")]
    LineBreakInString,
    #[error("a field has the wrong type")]
    WrongType,
    #[error("the JSON nesting exceeds the limit of 1,000 levels")]
    TooDeep,
    #[error("a JSON value exceeds the limit of 256 MiB")]
    TooLarge,
    #[error("a JSON value exceeds the limit of 1 million objects or 4 million items")]
    TooManyItems,
}

/// Whether the value is small enough to parse into a tree. Syntax errors are left to the parser.
pub fn fits_size_limit(json: &[u8], limit: JsonItemCounts) -> bool {
    let measure = || {
        JsonValueScanner { limit: Some(limit), ..JsonValueScanner::default() }
            .find_value_end(json.trim_ascii())
    };
    json.len() <= limit.object_count.min(limit.member_count)
        || !matches!(measure(), Err((JsonProblem::TooManyItems | JsonProblem::TooLarge, _)))
}

/// Finds where a JSON value ends, and enforces the size limits. Callers pass only complete values
/// to serde_json, so that parsing does not depend on how the input was split into chunks.
#[derive(Default)]
pub struct JsonValueScanner {
    limit: Option<JsonItemCounts>,
    /// The offset of the next byte to scan.
    position: usize,
    depth: usize,
    in_string: bool,
    follows_backslash: bool,
    size: JsonItemCounts,
}

impl JsonValueScanner {
    /// Returns the length of the JSON value at the start of `data`, or `None` if more data is
    /// needed. The next call resumes the scan. An error includes the byte offset of the problem.
    pub fn find_value_end(&mut self, data: &[u8]) -> Result<Option<usize>, (JsonProblem, usize)> {
        let data_within_limit = &data[..data.len().min(MAX_JSON_VALUE_BYTES)];
        while let Some(at) = self.next_significant_byte(data_within_limit) {
            let byte = data_within_limit[at];
            self.position = at + 1;
            if self.in_string {
                let is_escaped = std::mem::take(&mut self.follows_backslash);
                match (byte, is_escaped) {
                    (b'\n', _) => return Err((JsonProblem::LineBreakInString, at)),
                    (b'\\', false) => self.follows_backslash = true,
                    (b'"', false) if self.depth == 0 => return Ok(Some(at + 1)),
                    (b'"', false) => self.in_string = false,
                    _ => {}
                }
                continue;
            }
            if matches!(byte, b'{' | b'[' | b',') {
                self.size.object_count += usize::from(byte == b'{');
                self.size.member_count += 1;
                let limit = self.limit.unwrap_or(MAX_VALUE_SIZE);
                if self.size.object_count > limit.object_count
                    || self.size.member_count > limit.member_count
                {
                    return Err((JsonProblem::TooManyItems, 0));
                }
            }
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' if self.depth == MAX_JSON_DEPTH => {
                    return Err((JsonProblem::TooDeep, at));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth == 1 => return Ok(Some(at + 1)),
                b'}' | b']' if self.depth > 1 => self.depth -= 1,
                b'}' | b']' | b',' | b' ' | b'\n' | b'\r' | b'\t' if self.depth == 0 => {
                    return Ok(Some(at.max(1)));
                }
                _ => {}
            }
        }
        self.position = data.len();
        if data.len() >= MAX_JSON_VALUE_BYTES { Err((JsonProblem::TooLarge, 0)) } else { Ok(None) }
    }

    /// Returns the position of the next byte to examine. Skips ordinary characters inside a string,
    /// and spaces inside an object or array.
    fn next_significant_byte(&self, data: &[u8]) -> Option<usize> {
        let rest = data.get(self.position..).filter(|rest| !rest.is_empty())?;
        let skipped_bytes = match self {
            Self { in_string: true, follows_backslash: false, .. } => {
                memchr::memchr3(b'"', b'\\', b'\n', rest)?
            }
            Self { in_string: false, depth: 1.., .. } => {
                rest.iter().position(|byte| *byte != b' ')?
            }
            _ => 0,
        };
        Some(self.position + skipped_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_inside_strings_does_not_count_towards_the_limit() {
        let limit = JsonItemCounts { object_count: 1, member_count: 3 };
        assert!(fits_size_limit(br#"{"a": ["\"{{,,", 1]}"#, limit));
        assert!(!fits_size_limit(b"[{},{}]", limit) && !fits_size_limit(b" [1,2,3,4]", limit));
    }
}
