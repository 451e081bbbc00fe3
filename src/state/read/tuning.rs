//! The sizes that the reader works in.

/// How a reader works. No choice here changes its result.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    pub use_scanner: bool,
    /// The bytes read at a time.
    pub window: usize,
    /// The bytes that one task scans.
    pub piece: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { use_scanner: true, window: 1 << 20, piece: 64 << 10 }
    }
}
