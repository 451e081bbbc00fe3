//! The CLI, the plugins that are asked for, and those that are installed.
//!
//! [`Machine`] is also part of the snapshot format, so a new field needs a serde default.

mod binary;
mod cli;
mod machine;
mod request;

pub use binary::*;
pub use cli::*;
pub use machine::*;
pub use request::*;
