//! What a lookup depends on.

use super::cache_index::CacheIndex;
use crate::base::Platform;
use crate::facts::{LocalPlugin, Machine};
use crate::knowledge::CliRules;

/// Everything that the lookup depends on, besides the request.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub machine: &'a Machine,
    pub cache: &'a CacheIndex<'a>,
    pub local_plugins: &'a [LocalPlugin],
    pub rules: &'a CliRules,
    pub platform: &'a Platform,
}
