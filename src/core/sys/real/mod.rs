//! The real implementation of `System`. This is the only code that calls the operating system.

#[cfg(feature = "buckets")]
mod bucket;
#[cfg(feature = "processes")]
mod child;
#[cfg(feature = "processes")]
mod engine;
#[cfg(all(unix, feature = "processes"))]
mod groups;
#[cfg(feature = "processes")]
mod grpc;
#[cfg(feature = "processes")]
mod isolation;
mod open;
#[cfg(feature = "processes")]
mod plugin;
#[cfg(feature = "processes")]
mod programs;
mod system;
mod temporary;
mod write;

#[cfg(all(unix, feature = "processes"))]
pub use groups::stop_programs;
pub use system::RealSystem;
