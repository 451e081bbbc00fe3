//! The real side of the seam, and the only code that calls the operating system.

#[cfg(feature = "processes")]
mod child;
#[cfg(feature = "processes")]
mod plugin;
#[cfg(feature = "processes")]
mod programs;
mod system;
mod write;

pub use system::RealSystem;
pub use write::write_atomically;
