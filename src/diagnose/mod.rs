//! Turns facts into findings, each with a fix, and ranks them. Nothing here touches the outside world.

pub mod advice;
pub mod analysis;
pub mod checks;
pub mod code;
pub mod finding;
