//! The result of searching one location for a plugin.

use super::plugin_copy::PluginCopy;
use crate::core::{PluginNotFoundReason, PluginSearchOutcome, PluginSkipReason, Source};

/// The result of searching one location for a plugin: the copy that was found there, if any, and
/// why Pulumi uses or skips that copy.
#[derive(Debug)]
pub struct LookupCandidate {
    pub search_location: Source,
    /// The plugin that was found. `None` when the search location does not have the plugin or could
    /// not be read.
    pub plugin_copy: Option<PluginCopy>,
    pub outcome: PluginSearchOutcome,
    pub(super) not_checked_reason: Option<String>,
}

impl LookupCandidate {
    /// Whether this location has a copy of the plugin that Pulumi would accept, even if Pulumi
    /// finds another copy first.
    pub fn has_copy_pulumi_would_accept(&self) -> bool {
        matches!(
            self.outcome,
            PluginSearchOutcome::Selected | PluginSearchOutcome::ShadowedByEarlierCopy
        )
    }

    pub(super) fn for_location_without_plugin(
        search_location: Source,
        reason: PluginNotFoundReason,
    ) -> Self {
        Self {
            search_location,
            plugin_copy: None,
            outcome: PluginSearchOutcome::NotFound(reason),
            not_checked_reason: None,
        }
    }

    pub(super) fn for_unchecked_search_location(
        search_location: Source,
        not_checked_reason: &str,
    ) -> Self {
        Self {
            search_location,
            plugin_copy: None,
            outcome: PluginSearchOutcome::NotChecked,
            not_checked_reason: Some(not_checked_reason.into()),
        }
    }

    pub(super) fn for_found_plugin_copy(copy: PluginCopy, outcome: PluginSearchOutcome) -> Self {
        Self {
            search_location: copy.search_location,
            plugin_copy: Some(copy),
            outcome,
            not_checked_reason: None,
        }
    }

    pub(super) fn for_selected_plugin_copy(copy: PluginCopy) -> Self {
        Self::for_found_plugin_copy(copy, PluginSearchOutcome::Selected)
    }

    pub(super) fn for_skipped_plugin_copy(copy: PluginCopy, reason: PluginSkipReason) -> Self {
        Self::for_found_plugin_copy(copy, PluginSearchOutcome::Skipped(reason))
    }
}
