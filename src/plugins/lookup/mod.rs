//! Predicts which binary Pulumi runs for a plugin request, and records why the other copies are
//! skipped. This reimplements `getPluginInfoAndPath` from Pulumi's `workspace/plugins.go`, without
//! any I/O.

mod cache;
mod cache_index;
mod candidate;
mod places;
mod plugin_copy;
mod setup;
#[cfg(test)]
mod tests;

use crate::core::knowledge::CliBehavior;
use crate::core::{PluginSearchOutcome, Source, Version};
use crate::plugins::facts::{Kind, PluginLookupRequest};

pub use cache::find_cache_entry_ignored_by_pulumi;
pub use cache_index::{CacheIndex, parse_cache_entry_name};
pub use candidate::LookupCandidate;
pub use places::resolve_local_plugin_directory;
pub use plugin_copy::PluginCopy;
pub use setup::LookupContext;

/// A plugin that Pulumi needs, and the result of searching for it.
#[derive(Debug)]
pub struct PluginRequestWithResult {
    pub request: PluginLookupRequest,
    pub lookup: PluginLookupResult,
}

/// The result of searching every location for one plugin.
#[derive(Debug, Default)]
pub struct PluginLookupResult {
    /// What was found in each location, in the order that Pulumi searches them. This includes
    /// locations that Pulumi never reaches because it finds the plugin earlier.
    pub candidates: Vec<LookupCandidate>,
    /// The copy of the plugin that Pulumi will run, if one was found.
    pub selected_copy: Option<PluginCopy>,
    /// A message for each unreadable location that Pulumi searches before it reaches
    /// `selected_copy`. Pulumi may find another copy of the plugin there.
    pub unchecked_locations: Vec<String>,
    /// Whether the plugin is known to be missing: no copy was found, although the plugin cache and
    /// the CLI's directory could both be read.
    pub is_missing: bool,
}

/// Searches for a plugin as Pulumi does. The first match is final: if that copy cannot start,
/// Pulumi does not try another copy or download the plugin.
pub fn look_up_plugin(request: &PluginLookupRequest, context: LookupContext) -> PluginLookupResult {
    if !context.machine.has_cache_or_path_listing() {
        let reasons = [
            context.machine.search_path.reason_if_unknown(),
            context.machine.cache.reason_if_unknown(),
        ];
        return PluginLookupResult {
            unchecked_locations: reasons.into_iter().flatten().cloned().collect(),
            ..PluginLookupResult::default()
        };
    }
    let searches = [
        places::find_candidates_in_debug_variables,
        places::find_candidates_in_project_file,
        places::find_candidates_on_path,
        places::find_candidates_in_cli_directory,
        cache::find_candidates_in_cache,
    ];
    let mut lookup = PluginLookupResult::default();
    let mut usual_location_is_unread = false;
    for mut candidate in searches.iter().flat_map(|search| search(request, context)) {
        // The CLI's directory is often on PATH too, so avoid listing the same file twice.
        let is_listed = |copy: &PluginCopy| {
            lookup
                .candidates
                .iter()
                .flat_map(|candidate| &candidate.plugin_copy)
                .any(|it| it.path == copy.path)
        };
        let cannot_be_selected =
            lookup.selected_copy.is_some() || !candidate.has_copy_pulumi_would_accept();
        if candidate.search_location == Source::Bundled
            && cannot_be_selected
            && candidate.plugin_copy.as_ref().is_some_and(is_listed)
        {
            continue;
        }
        if lookup.selected_copy.is_none() {
            usual_location_is_unread |= candidate.not_checked_reason.is_some()
                && matches!(candidate.search_location, Source::Bundled | Source::Cache);
            lookup.unchecked_locations.extend(candidate.not_checked_reason.take());
        }
        if candidate.outcome == PluginSearchOutcome::Selected && lookup.selected_copy.is_some() {
            candidate.outcome = PluginSearchOutcome::ShadowedByEarlierCopy;
        } else if candidate.outcome == PluginSearchOutcome::Selected {
            lookup.selected_copy.clone_from(&candidate.plugin_copy);
        }
        lookup.candidates.push(candidate);
    }
    lookup.is_missing = lookup.selected_copy.is_none() && !usual_location_is_unread;
    lookup
}

impl PluginLookupResult {
    /// Where the selected copy was found. If there is no copy, says whether the plugin is missing
    /// or its location is unknown.
    pub fn selected_plugin_source(&self) -> Source {
        match &self.selected_copy {
            Some(selected) => selected.search_location,
            None if self.is_missing => Source::None,
            None => Source::Unknown,
        }
    }

    /// Returns the version warning that Pulumi would print when it starts the plugin. The text is
    /// copied from `ensureProvider` in `host.go`.
    pub fn version_warning(
        &self,
        request: &PluginLookupRequest,
        context: LookupContext,
    ) -> Option<String> {
        let selected = self.selected_copy.as_ref()?;
        let wanted = request.version.as_ref()?;
        let reported = selected.binary.version.get()?;
        let is_silent = request.kind != Kind::Resource
            || context.machine.is_setting_enabled(|settings| settings.dev)
            || request.is_from_git()
                && context.cli_behaviors.has_behavior(CliBehavior::GitPluginsNeverWarn)
            || !selected.can_start_on(context.platform)
            || reported.as_ref().is_some_and(|reported| reported >= wanted);
        (!is_silent).then(|| {
            format!(
                "resource plugin {} is expected to have version >={wanted}, but has {}; the wrong \
                 version may be on your path, or this may be a bug in the plugin",
                request.name,
                reported.as_ref().map(Version::to_string).unwrap_or_default(),
            )
        })
    }
}
