//! The inputs of a plugin lookup.

use super::cache_index::CacheIndex;
use crate::core::Platform;
use crate::core::knowledge::CliBehaviors;
use crate::plugins::facts::Machine;
use crate::project::facts::LocalPlugin;

/// The machine, project and CLI version that determine which copy of a plugin Pulumi finds.
#[derive(Clone, Copy)]
pub struct LookupContext<'a> {
    pub machine: &'a Machine,
    pub cache: &'a CacheIndex<'a>,
    pub local_plugins: &'a [LocalPlugin],
    pub cli_behaviors: &'a CliBehaviors,
    pub platform: &'a Platform,
}

impl LookupContext<'_> {
    /// Whether `PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH` lets Pulumi use a cached version that is newer
    /// than the requested version.
    pub(super) fn uses_legacy_plugin_search(&self) -> bool {
        self.machine.is_setting_enabled(|settings| settings.legacy_plugin_search_enabled)
    }
}
