//! Collects the data used to check a state for problems such as unencrypted credentials, pending
//! deletes and excessive size.
//!
//! For most resources, flags such as `delete` are enough. A resource's JSON is parsed a second time
//! only if the resource is a provider, is a dynamic resource, has decrypted secrets, or is one of
//! the few sampled to estimate which properties take the most space.

mod dynamic;
mod foreign;
mod keys;
mod manager;
mod objects;
mod reader;
mod settings;
mod size;

pub use objects::{configured_account_id, hash_provider_account, starts_with_timestamp};
pub use reader::StateHealthCollector;
