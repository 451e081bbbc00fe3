//! How much of a log is kept.

/// Distinct matches kept for each signature.
pub const MAX_MATCHES: usize = 300;
