//! Access to the operating system, and general file formats.
//!
//! All access to files, environment variables and programs goes through [`System`], which is either
//! [`RealSystem`] or [`InMemorySystem`]. [`HostSystem`] wraps a `System` and applies one platform's
//! rules for paths and letter case.

pub mod archive;
#[cfg_attr(not(feature = "buckets"), allow(dead_code))]
mod bucket;
pub mod decode;
mod error;
mod host;
mod memory;
mod opened;
pub mod parallel;
pub mod plugin;
pub mod program;
mod real;
pub mod system;
pub mod toml;
pub mod yaml;

pub use error::{describe_io_error, is_not_found};
pub use host::HostSystem;
pub use memory::InMemorySystem;
pub use opened::OpenedFiles;
pub use real::RealSystem;
#[cfg(all(unix, feature = "processes"))]
pub use real::stop_programs;
pub use system::System;
