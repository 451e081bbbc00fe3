//! What is known about Pulumi's releases. The entries are TOML in `data/`, each with its source.

pub mod catalogue;
pub mod causes;
pub mod cli;
mod embedded;
pub mod health;
pub mod known_bugs;
pub mod majors;
pub mod pattern;
pub mod phrase;
pub mod plugins;
mod question;
pub mod rehearsal;
pub mod sdk_changes;
pub mod signatures;
pub mod wrapping;

pub use cli::{CliRule, CliRules};
pub use question::{Condition, Question, Shape};
