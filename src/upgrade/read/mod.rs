//! Learns what a target expects from its schema, its SDK or the running plugin.

pub mod rehearsal;
pub mod schema;
pub mod sdk_schema;
