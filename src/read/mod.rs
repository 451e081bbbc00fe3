//! Readers turn evidence into facts. They are the only code that touches the outside world.

pub mod schema;
pub mod snapshot;
pub mod state;

/// A JSON error without the value that serde would quote.
fn json_problem(error: &serde_json::Error) -> String {
    let problem = match error.classify() {
        serde_json::error::Category::Data => "a field is missing or has the wrong type",
        serde_json::error::Category::Eof => "the JSON is cut short",
        _ => "the JSON is invalid",
    };
    format!("{problem} at line {}, column {}", error.line(), error.column())
}
