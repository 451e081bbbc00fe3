//! Performance settings for the state reader.

/// Buffer sizes and parser choice. These settings never change the result.
#[derive(Debug, Clone, Copy)]
pub struct ReadPerformanceSettings {
    pub use_fast_parser: bool,
    /// The number of bytes read from the file at a time.
    pub bytes_per_read: usize,
    /// The number of bytes that one parallel task parses.
    pub bytes_per_parallel_task: usize,
}

impl Default for ReadPerformanceSettings {
    fn default() -> Self {
        Self { use_fast_parser: true, bytes_per_read: 1 << 20, bytes_per_parallel_task: 64 << 10 }
    }
}
