//! What a backend shows besides the states in it.

mod backend;
mod lost;

pub use backend::*;
pub use lost::*;
