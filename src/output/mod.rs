//! The report, and the formats in which it is written.

pub mod render;
pub mod report;
