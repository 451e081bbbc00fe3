//! Built-in knowledge used when reading a state. `health` classifies provider settings and resource
//! ids. `query` defines the queries that select the resources affected by a known bug or a breaking
//! change.

pub mod health;
mod query;

pub use query::{QueryCondition, StateQuery, ValueTest};
