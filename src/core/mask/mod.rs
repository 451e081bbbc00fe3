//! Keeps credentials out of URLs, providers' names and quoted text.

mod address;
mod credential;
mod literals;
mod shape;
mod words;

pub use address::{provider_names, url};
pub use literals::literals;
pub use shape::{announces_secret, is_name};
pub use words::text;

/// Stands for what was taken out.
pub const MASK: &str = "***";
