//! Reads the plugin binaries that Pulumi might run. The plugins are looked up first, so that only
//! the relevant binaries are read instead of every installed one.

use std::collections::{BTreeMap, BTreeSet};

use super::collect::CollectedInputs;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::sys::parallel;
use crate::core::{MachinePath, MaybeKnown, Source};
use crate::diagnose::analysis::{Analysis, analyse};
use crate::logs::facts::VersionWarning;
use crate::plugins;
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::PluginRequestWithResult;

impl CollectedInputs<'_> {
    pub fn inspect_binaries_and_analyse(&mut self, requests: &[PluginLookupRequest]) -> Analysis {
        self.inspect_candidate_binaries(requests);
        analyse(self.analysis_input(), requests)
    }

    pub fn inspect_candidate_binaries(&mut self, requests: &[PluginLookupRequest]) {
        self.inspect_resolved_plugin_binaries(|collected| {
            collected.analysis_input().resolve_plugins(requests)
        });
    }

    pub fn inspect_resolved_plugin_binaries(
        &mut self,
        resolve: impl Fn(&Self) -> Vec<PluginRequestWithResult>,
    ) {
        let plugins = resolve(self);
        let is_local = |source| match source {
            Source::Project => self.project_was_read_from_disk,
            _ => self.machine_is_local(),
        };
        let paths: Vec<_> = (plugins.iter().flat_map(|plugin| &plugin.lookup.candidates))
            .filter_map(|candidate| candidate.plugin_copy.as_ref())
            .filter(|copy| copy.has_executable_file && is_local(copy.search_location))
            .filter_map(|copy| copy.path.clone())
            .collect();
        self.inspect_binaries(paths);
        if self.config.options.probe {
            self.probe_plugin_versions(&resolve(self));
        }
        self.fill_plugin_versions_from_log(&plugins);
    }

    /// Inspects each of these executables, skipping any that were already inspected.
    pub fn inspect_binaries(&mut self, paths: Vec<MachinePath>) {
        let new: BTreeSet<_> =
            paths.into_iter().filter(|path| !self.machine.binaries.contains_key(path)).collect();
        let host = &self.config.host;
        self.machine.binaries.extend(parallel::map(new, |path| {
            let binary = plugins::read::inspect_plugin_binary(host, &path);
            (path, binary)
        }));
    }

    fn probe_plugin_versions(&mut self, plugins: &[PluginRequestWithResult]) {
        let platform = self.analysis_input().assumed_platform();
        let mut selected_binaries = BTreeMap::new();
        for PluginRequestWithResult { request, lookup } in plugins {
            // Skip dynamic providers. Starting one would run the user's own code, and Pulumi does
            // not check its version.
            let is_dynamic = request.kind == Kind::Resource
                && CLI_VERSION_HISTORY
                    .was_ever_bundled_and_not_downloadable(request.kind, &request.name);
            if let Some(copy) = &lookup.selected_copy
                && copy.has_executable_file
                && copy.can_start_on(&platform)
                && !is_dynamic
            {
                selected_binaries.extend(copy.path.as_ref().map(|path| (path, request.kind)));
            }
        }
        let host = &self.config.host;
        parallel::map(&mut self.machine.binaries, |(path, binary)| {
            if let Some(&kind) = selected_binaries.get(path) {
                plugins::read::probe_plugin_version(host, path, kind, binary);
            }
        });
    }

    /// Fills in the plugin versions that could not be read from the binaries. Pulumi's version
    /// warnings in the log show which version each binary reported.
    fn fill_plugin_versions_from_log(&mut self, plugins: &[PluginRequestWithResult]) {
        for PluginRequestWithResult { request, lookup } in plugins {
            let is_match = |warning: &VersionWarning| {
                warning.plugin == request.name && request.version.as_ref() == Some(&warning.wanted)
            };
            if let Some(warning) =
                self.log.events_of_type::<VersionWarning>().find(|it| is_match(it))
                && let Some(path) =
                    lookup.selected_copy.as_ref().and_then(|copy| copy.path.as_ref())
                && let Some(binary) = self.machine.binaries.get_mut(path)
                && binary.version.reason_if_unknown().is_some()
            {
                binary.version = MaybeKnown::Is(warning.found.clone());
                binary.version_inferred = true;
            }
        }
    }
}
