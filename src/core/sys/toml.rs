//! Parses TOML files written by the user.

use serde::de::DeserializeOwned;

use crate::core::text::line_number_at;

pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let line = line_number_at(text, error.span().map_or(0, |span| span.start));
        format!("line {line}: {}", error.message())
    })
}
