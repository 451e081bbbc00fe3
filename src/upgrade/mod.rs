//! Moving a stack to another release of a provider or of the CLI.

pub mod facts;
pub mod knowledge;
pub mod read;
