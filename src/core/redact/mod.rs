//! Removes secrets and resource values from text written by a user or another program.
//!
//! The rest of the crate stores external text as [`RedactedText`], which only this module can
//! create. A program's output starts as [`UnredactedText`], which cannot be displayed.

mod address;
mod credential;
mod credential_names;
mod error_message;
mod go_trace;
mod literals;
mod redacted;
mod shape;
mod stored_values;
mod unredacted;
mod words;
pub mod yaml;

pub use address::{deserialize_and_redact_url, mask_urls_in_provider_names, redact_url};
pub use credential_names::{CREDENTIAL_NAMES, may_precede_secret};
pub use error_message::redact_error_chain;
pub use go_trace::redact_go_trace_line;
pub use redacted::RedactedText;
pub use shape::{looks_like_human_chosen_name, normalize_property_name, redact_property_name};
pub use stored_values::ResourceValueRedactor;
pub use unredacted::UnredactedText;
pub use words::redact_text;

/// The replacement for redacted text.
pub const MASK: &str = "***";
