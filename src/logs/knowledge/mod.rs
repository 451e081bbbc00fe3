//! The messages that Pulumi and its plugins print. The entries are in `data/`, each with its source.

pub mod causes;
pub mod pattern;
pub mod phrase;
pub mod signatures;
pub mod wrapping;
