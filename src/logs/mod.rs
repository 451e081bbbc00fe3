//! Pasted logs and bug reports.

pub mod facts;
pub mod knowledge;
pub mod read;
