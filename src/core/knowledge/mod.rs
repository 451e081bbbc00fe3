//! Built-in data about Pulumi CLI versions and published packages. The data files are in `data/`.

pub mod catalogue;
pub mod cli;
pub mod embedded;
pub mod plugins;
pub mod sst;

pub use cli::{CliBehavior, CliBehaviors};
