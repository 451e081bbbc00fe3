//! A buffered pull parser for a JSON stream. It keeps only a small window of the file in memory.

use std::borrow::Cow;
use std::io::{self, Read};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::error::Category;

use super::error::StateError;
use crate::core::json::lexing::is_json_whitespace;
use crate::core::json::{JsonProblem, JsonValueScanner, LossyString};

const CACHE_LINE_BYTES: usize = 64;

/// A callback that reads the next chunk of the file while other threads parse the current chunk.
pub type ReadNextChunkFn<'a> = &'a mut (dyn FnMut() + Send);

/// Buffers for reading a state file. They are reused across files, because allocating them costs
/// more than reading a small state.
#[derive(Default)]
pub struct ReadBuffers {
    current: Vec<u8>,
    next: Vec<u8>,
}

/// Reads the stream in chunks. Some free space is left before each chunk in the buffer, so that the
/// unparsed end of the previous chunk can be copied there.
struct ChunkReader<'a, R> {
    source: R,
    buffer: &'a mut Vec<u8>,
    chunk_size: usize,
    /// The byte count and line break count of the next chunk, if it was read ahead.
    prefetched_byte_and_line_counts: Option<io::Result<(usize, u64)>>,
    reached_end: bool,
}

impl<R: Read> ChunkReader<'_, R> {
    /// The number of bytes to leave free before a chunk. The size is chosen so that the chunk
    /// starts on a cache line, because unaligned copies are three times slower on some CPUs.
    fn chunk_offset_in_buffer(&self) -> usize {
        let minimum = self.chunk_size / 8;
        minimum + (self.buffer.as_ptr().addr() + minimum).wrapping_neg() % CACHE_LINE_BYTES
    }

    fn read_ahead(&mut self) {
        if self.prefetched_byte_and_line_counts.is_none() && !self.reached_end {
            self.prefetched_byte_and_line_counts = Some(self.read_chunk());
        }
    }

    fn read_chunk(&mut self) -> io::Result<(usize, u64)> {
        let length = self.chunk_size / 8 + CACHE_LINE_BYTES + self.chunk_size;
        if self.buffer.len() < length {
            *self.buffer = vec![0; length];
        }
        let margin = self.chunk_offset_in_buffer();
        let chunk_size = self.chunk_size;
        let space = &mut self.buffer[margin..margin + chunk_size];
        let mut filled = 0;
        while filled < chunk_size && !self.reached_end {
            match self.source.read(&mut space[filled..]) {
                Ok(0) => self.reached_end = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        // Do not count line breaks in the last chunk, because that count is never used. A small
        // file has only one chunk, so nothing is counted.
        Ok((filled, if self.reached_end { 0 } else { count_line_breaks(&space[..filled]) }))
    }
}

/// A JSON parser that reads a stream and keeps only the current part of the stream in memory.
pub struct JsonWindow<'a, R> {
    reader: ChunkReader<'a, R>,
    buffer: &'a mut Vec<u8>,
    /// `unread_start..unread_end` is the part of `buffer` that has not been parsed yet.
    unread_start: usize,
    unread_end: usize,
    /// The index in `buffer` at which the newest chunk starts.
    chunk_start: usize,
    /// The index of the first byte in `buffer` that holds data from the stream. This index is lower
    /// than `chunk_start` if unparsed bytes were carried over from earlier chunks.
    buffer_data_start: usize,
    /// The number of line breaks in the stream before the newest chunk.
    lines_before_chunk: u64,
    lines_in_chunk: u64,
    /// The position in the stream of the byte at `buffer_data_start`.
    stream_offset_of_buffer_data: u64,
    /// The stream offset of the line that contains the byte at `buffer_data_start`.
    first_buffered_line_offset: u64,
    pub is_inside_pulumi_state: bool,
}

impl<'a, R: Read + Send> JsonWindow<'a, R> {
    pub fn new(source: R, buffers: &'a mut ReadBuffers, chunk_size: usize) -> Self {
        Self {
            reader: ChunkReader {
                source,
                buffer: &mut buffers.next,
                chunk_size,
                prefetched_byte_and_line_counts: None,
                reached_end: false,
            },
            buffer: &mut buffers.current,
            unread_start: 0,
            unread_end: 0,
            chunk_start: 0,
            buffer_data_start: 0,
            lines_before_chunk: 0,
            lines_in_chunk: 0,
            stream_offset_of_buffer_data: 0,
            first_buffered_line_offset: 0,
            is_inside_pulumi_state: false,
        }
    }

    fn unread_bytes(&self) -> &[u8] {
        &self.buffer[self.unread_start..self.unread_end]
    }

    pub fn offset(&self) -> u64 {
        self.stream_offset_of_buffer_data + (self.unread_start - self.buffer_data_start) as u64
    }

    /// Appends a chunk to the unread bytes. Returns `false` at the end of the stream.
    fn refill(&mut self) -> Result<bool, StateError> {
        self.reader.read_ahead();
        let Some((count @ 1.., lines)) =
            self.reader.prefetched_byte_and_line_counts.take().transpose()?
        else {
            return Ok(false);
        };
        let last_break_before =
            if self.lines_in_chunk == 0 { self.chunk_start } else { self.unread_end };
        self.first_buffered_line_offset =
            self.stream_offset_of_line_start(self.unread_start.min(last_break_before));
        self.stream_offset_of_buffer_data = self.offset();
        self.lines_before_chunk += std::mem::replace(&mut self.lines_in_chunk, lines);
        let margin = self.reader.chunk_offset_in_buffer();
        let kept = self.unread_end - self.unread_start;
        if kept <= margin {
            self.reader.buffer[margin - kept..margin]
                .copy_from_slice(&self.buffer[self.unread_start..self.unread_end]);
            std::mem::swap(self.buffer, self.reader.buffer);
            self.unread_start = margin - kept;
        } else {
            self.buffer.truncate(self.unread_end);
            self.buffer.drain(..self.unread_start);
            self.buffer.extend_from_slice(&self.reader.buffer[margin..margin + count]);
            self.unread_start = 0;
        }
        self.buffer_data_start = self.unread_start;
        self.chunk_start = self.unread_start + kept;
        self.unread_end = self.chunk_start + count;
        Ok(true)
    }

    fn stream_offset_of_line_start(&self, at: usize) -> u64 {
        let line_break = memchr::memrchr(b'\n', &self.buffer[self.buffer_data_start..at]);
        line_break.map_or(self.first_buffered_line_offset, |index| {
            self.stream_offset_of_buffer_data + index as u64 + 1
        })
    }

    /// Builds an error located `ahead` bytes after the current position.
    pub fn error_at(&self, problem: JsonProblem, ahead: usize) -> StateError {
        let at = (self.unread_start + ahead).min(self.unread_end);
        let lines = if at < self.chunk_start {
            self.lines_before_chunk - count_line_breaks(&self.buffer[at..self.chunk_start])
        } else {
            self.lines_before_chunk + count_line_breaks(&self.buffer[self.chunk_start..at])
        };
        let column = self.stream_offset_of_buffer_data + (at - self.buffer_data_start) as u64
            - self.stream_offset_of_line_start(at);
        StateError::Malformed {
            problem,
            line: lines + 1,
            column: column + 1,
            occurred_in_state_json: self.is_inside_pulumi_state,
            in_checkpoint: false,
        }
    }

    /// Calls `consume` with the unread bytes in the buffer, and with a callback that reads the next
    /// chunk ahead of time. `consume` returns the number of bytes that it used. This method
    /// advances past the used bytes and returns them as a slice.
    pub fn consume_buffered_bytes(
        &mut self,
        consume: impl FnOnce(&[u8], ReadNextChunkFn) -> usize,
    ) -> &[u8] {
        let consumed = consume(&self.buffer[self.unread_start..self.unread_end], &mut || {
            self.reader.read_ahead()
        });
        self.unread_start += consumed;
        &self.buffer[self.unread_start - consumed..self.unread_start]
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>, StateError> {
        loop {
            self.unread_start +=
                self.unread_bytes().iter().take_while(|&&byte| is_json_whitespace(byte)).count();
            if self.unread_start < self.unread_end || !self.refill()? {
                return Ok(self.unread_bytes().first().copied());
            }
        }
    }

    /// The next `count` bytes, or all that are left.
    pub fn peek_bytes(&mut self, count: usize) -> Result<&[u8], StateError> {
        while self.unread_bytes().len() < count && self.refill()? {}
        Ok(&self.unread_bytes()[..count.min(self.unread_bytes().len())])
    }

    /// Skips non-JSON text up to the next `{` or the start of the next line, and returns whether it
    /// reached a new line. Stops once it has passed the stream offset `limit`.
    pub fn skip_to_brace_or_next_line(&mut self, limit: u64) -> Result<bool, StateError> {
        loop {
            if let Some(at) = memchr::memchr2(b'\n', b'{', self.unread_bytes()) {
                let is_line = self.unread_bytes()[at] == b'\n';
                self.unread_start += at + usize::from(is_line);
                return Ok(is_line);
            }
            self.unread_start = self.unread_end;
            if self.offset() > limit || !self.refill()? {
                return Ok(false);
            }
        }
    }

    /// Consumes the next byte, which must be in `allowed`.
    pub fn expect_one_of(&mut self, allowed: &[u8]) -> Result<u8, StateError> {
        match self.peek()? {
            Some(byte) if allowed.contains(&byte) => {
                self.unread_start += 1;
                Ok(byte)
            }
            Some(_) => Err(self.error_at(JsonProblem::Syntax, 0)),
            None => Err(self.error_at(JsonProblem::Truncated, 0)),
        }
    }

    /// Gives the text of the next value to `parse`, and moves past it.
    pub fn parse_value<T>(
        &mut self,
        parse: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> Result<T, StateError> {
        self.peek()?;
        let mut scanner = JsonValueScanner::default();
        let length = loop {
            match scanner
                .find_value_end(self.unread_bytes())
                .map_err(|(problem, at)| self.error_at(problem, at))?
            {
                Some(length) => break length,
                None if self.refill()? => {}
                None => break self.unread_bytes().len(),
            }
        };
        let text = decode_utf8_lossy(&self.unread_bytes()[..length]);
        let value = parse(&text).map_err(|error| match error.classify() {
            Category::Eof => self.error_at(JsonProblem::Truncated, length),
            category => {
                let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
                let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
                let wrong_type = category == Category::Data;
                self.error_at(
                    if wrong_type { JsonProblem::WrongType } else { JsonProblem::Syntax },
                    at.min(length),
                )
            }
        })?;
        self.unread_start += length;
        Ok(value)
    }

    pub fn deserialize_value<T: DeserializeOwned>(&mut self) -> Result<T, StateError> {
        self.parse_value(|text| serde_json::from_str(text))
    }

    /// Reads an object, calling `read_member` with each key in lower case. `read_member` must read
    /// the value of that key.
    pub fn read_object(
        &mut self,
        mut read_member: impl FnMut(&mut Self, &str) -> Result<(), StateError>,
    ) -> Result<(), StateError> {
        self.read_object_or_array(*b"{}", |window| {
            if window.peek()?.is_some_and(|byte| byte != b'"') {
                return Err(window.error_at(JsonProblem::Syntax, 0));
            }
            let key = window.deserialize_value::<LossyString>()?.0.to_ascii_lowercase();
            window.expect_one_of(b":")?;
            read_member(window, &key)
        })
    }

    /// Reads a list or an object, calling `read_item` for each element. As in Pulumi, `null` is
    /// treated as an empty container.
    pub fn read_object_or_array(
        &mut self,
        [open, close]: [u8; 2],
        mut read_item: impl FnMut(&mut Self) -> Result<(), StateError>,
    ) -> Result<(), StateError> {
        if self.peek()? != Some(open) {
            return self.deserialize_value::<()>();
        }
        self.unread_start += 1;
        if self.peek()? == Some(close) {
            return self.expect_one_of(&[close]).map(drop);
        }
        loop {
            read_item(self)?;
            if self.expect_one_of(&[b',', close])? == close {
                return Ok(());
            }
        }
    }

    /// Skips a JSON value. The outermost `levels` levels of objects and arrays are read one item at
    /// a time, so that a large JSON file that is not a state is never fully in memory.
    pub fn skip_value(&mut self, levels: usize) -> Result<(), StateError> {
        match self.peek()? {
            Some(b'{') if levels > 0 => self.read_object(|window, _| window.skip_value(levels - 1)),
            Some(b'[') if levels > 0 => {
                self.read_object_or_array(*b"[]", |window| window.skip_value(levels - 1))
            }
            _ => self.deserialize_value::<IgnoredAny>().map(drop),
        }
    }
}

/// Decodes UTF-8, replacing invalid bytes with U+FFFD as Pulumi does.
pub fn decode_utf8_lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn count_line_breaks(bytes: &[u8]) -> u64 {
    bytecount::count(bytes, b'\n') as u64
}
