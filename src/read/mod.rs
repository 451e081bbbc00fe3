//! Readers turn evidence into facts. They reach the outside world through `sys`.

pub mod config;
pub mod input;
pub mod log;
pub mod machine;
pub mod places;
pub mod project;
pub mod rehearsal;
pub mod role;
pub mod schema;
pub mod sdk_schema;
pub mod snapshot;
pub mod state;
mod wire;

use serde::de::DeserializeOwned;

fn has_s3_endpoint(backend_url: &str) -> bool {
    backend_url.starts_with("s3://") && backend_url.contains("endpoint=")
}

/// A JSON error without the value that serde would quote.
fn json_problem(error: &serde_json::Error) -> String {
    let problem = match error.classify() {
        serde_json::error::Category::Data => "a field is missing or has the wrong type",
        serde_json::error::Category::Eof => "the JSON is cut short",
        _ => "the JSON is invalid",
    };
    format!("{problem} at line {}, column {}", error.line(), error.column())
}

fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })
}
