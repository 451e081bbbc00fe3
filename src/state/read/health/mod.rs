//! Gathers what a state shows of its upkeep. An ordinary entry costs a few tests of bits, and only providers,
//! dynamic resources, decrypted entries and a sample of the rest are read again.

mod dynamic;
mod keys;
mod manager;
mod objects;
mod reader;
mod settings;
mod strays;
mod weight;

pub use objects::{account_of, cloud_account, is_time};
pub use reader::HealthReader;
