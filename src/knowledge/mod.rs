//! What is known about Pulumi's releases. The entries are TOML in `data/`, each with its source.

pub mod cli;
pub mod known_bad;
pub mod majors;
pub mod plugins;
mod question;
pub mod signatures;

pub use cli::{Rule, Rules};
pub use question::{Condition, Question, Shape};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A list whose entries share one upstream source.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sourced<T> {
    pub source: String,
    pub entries: Vec<T>,
}

fn embedded<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the embedded knowledge is tested")
}
