//! What is known about the CLI's releases and the published packages. The entries are in `data/`.

pub mod catalogue;
pub mod cli;
pub mod embedded;
pub mod plugins;

pub use cli::{CliRule, CliRules};
