//! Estimates the cause of an `expected to have version` warning in a log: either Pulumi runs
//! another copy of the plugin, or the cached copy reports the wrong version.

use crate::core::{Confidence, MachinePath, Shell, Version};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{
    CannotStart, DanglingShim, EventWithLogQuote, LogQuote, LoggedPluginExecutable, OnPath,
    PluginExitedAtStartup, PluginExitedDuringRun, VersionWarning,
};
use crate::plugins::facts::Kind;
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};
use crate::project::facts::LocalPlugin;

/// An `expected to have version` warning that appears in a log, but that none of the plugins found
/// by stackscan would cause.
///
/// Also records the likelihood of the two possible causes: another copy of the plugin shadows the
/// cached one, or the cached copy reports the wrong version.
pub struct UnreproducedPluginVersionWarning<'a> {
    pub warning: EventWithLogQuote<'a, VersionWarning>,
    /// Whether the plugin reported no version, or a placeholder version such as 0.0.1.
    pub reports_placeholder_version: bool,
    pub plugin_copy_outside_cache: Option<PluginCopyOutsideCache<'a>>,
    pub project_plugin_entry: Option<&'a LocalPlugin>,
    pub confidence_that_plugin_is_shadowed: Confidence,
    /// How likely it is that the binary in the plugin cache reports the wrong version. `None` if
    /// ruled out.
    pub confidence_that_version_is_misreported: Option<Confidence>,
    pub evidence_from_scanned_machine: Vec<String>,
}

/// A log line that shows a copy of the plugin outside the cache.
pub struct PluginCopyOutsideCache<'a> {
    pub log_quote: &'a LogQuote,
    pub path: Option<MachinePath>,
}

/// Finds the `expected to have version` warning in the log that Pulumi would print if it ran
/// `selected_copy`.
pub fn find_version_warning_for_plugin_copy<'a>(
    context: &CheckContext<'a>,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<&'a LogQuote> {
    let mut warnings = context.log.events_of_type::<VersionWarning>();
    warnings
        .find(|warning| plugin_copy_causes_version_warning(plugin, selected_copy, warning))
        .map(|warning| warning.quote)
}

fn plugin_copy_causes_version_warning(
    PluginRequestWithResult { request, .. }: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
    warning: &VersionWarning,
) -> bool {
    warning.plugin == request.name
        && request.version.as_ref() == Some(&warning.wanted)
        && selected_copy.binary.version.get() == Some(&warning.found)
}

pub fn find_unexplained_version_warnings<'a>(
    context: &CheckContext<'a>,
) -> Vec<UnreproducedPluginVersionWarning<'a>> {
    (context.log.events_of_type::<VersionWarning>())
        .filter(|warning| {
            !context.plugins_with_selected_copy().any(|(plugin, selected_copy)| {
                plugin_copy_causes_version_warning(plugin, selected_copy, warning)
            })
        })
        .map(|warning| diagnose_plugin_version_warning(context, warning))
        .collect()
}

fn diagnose_plugin_version_warning<'a>(
    context: &CheckContext<'a>,
    warning: EventWithLogQuote<'a, VersionWarning>,
) -> UnreproducedPluginVersionWarning<'a> {
    let VersionWarning { plugin, wanted, found } = warning.event;
    let plugin_copy_outside_cache = find_plugin_copy_outside_cache(context, plugin);
    let project_entry = (context.plugin_lookup_context.local_plugins.iter()).find(|entry| {
        entry.name == *plugin && entry.version.as_ref().is_none_or(|version| version == wanted)
    });
    let reports_placeholder_version = found.as_ref().is_none_or(Version::is_placeholder);
    let ran_from_cache = context
        .log
        .first_event_for_plugin::<PluginExitedDuringRun>(plugin)
        .is_some_and(|died| died.file.cache_directory_version.is_some());
    let (shadowed_confidence, misreported_confidence) =
        if plugin_copy_outside_cache.is_some() || project_entry.is_some() {
            (Confidence::Certain, None)
        } else if reports_placeholder_version || ran_from_cache {
            (Confidence::Possible, Some(Confidence::Likely))
        } else {
            (Confidence::Likely, Some(Confidence::Possible))
        };
    UnreproducedPluginVersionWarning {
        warning,
        reports_placeholder_version,
        plugin_copy_outside_cache,
        project_plugin_entry: project_entry,
        confidence_that_plugin_is_shadowed: shadowed_confidence,
        confidence_that_version_is_misreported: misreported_confidence,
        evidence_from_scanned_machine: compare_warning_with_scanned_machine(context, &warning),
    }
}

fn find_plugin_copy_outside_cache<'a>(
    context: &CheckContext<'a>,
    plugin: &str,
) -> Option<PluginCopyOutsideCache<'a>> {
    let log = context.log;
    let copy = |file: &LoggedPluginExecutable, quote| PluginCopyOutsideCache {
        log_quote: quote,
        path: Some(file.path()),
    };
    let failures = [
        log.first_event_for_plugin::<CannotStart>(plugin)
            .and_then(|it| Some((it.event.file.as_ref()?, it.quote))),
        log.first_event_for_plugin::<PluginExitedAtStartup>(plugin)
            .map(|it| (&it.event.file, it.quote)),
        log.first_event_for_plugin::<PluginExitedDuringRun>(plugin)
            .map(|it| (&it.event.file, it.quote)),
    ];
    let failed =
        failures.into_iter().flatten().find(|(file, _)| file.cache_directory_version.is_none());
    let shim = log.first_event_for_plugin::<DanglingShim>(plugin);
    (log.first_event_for_plugin::<OnPath>(plugin).map(|it| copy(&it.file, it.quote)))
        .or(failed.map(|(file, quote)| copy(file, quote)))
        .or(shim.map(|shim| PluginCopyOutsideCache { log_quote: shim.quote, path: None }))
}

fn compare_warning_with_scanned_machine(
    context: &CheckContext,
    warning: &VersionWarning,
) -> Vec<String> {
    let VersionWarning { plugin, wanted, found } = warning;
    let machine = context.scanned_machine;
    let mut extra_evidence = Vec::new();
    if let Some(found) = found.as_ref().filter(|found| !found.is_placeholder())
        && let Some(cache) = machine.cache.get()
    {
        let name = format!("resource-{plugin}-v{found}");
        extra_evidence.push(if cache.iter().any(|entry| entry.name == name) {
            format!(
                "Version {found} is also in the cache, but removing it will not help, because \
                 Pulumi never picks a cached version older than the requested one."
            )
        } else {
            format!(
                "Version {found} is not in the cache, so the binary that reports this version is \
                 either outside the cache, or cached under the wrong version."
            )
        });
    }
    let was_looked_up =
        context.resolved_plugins.iter().any(|PluginRequestWithResult { request, .. }| {
            (request.kind, &request.name, request.version.as_ref())
                == (Kind::Resource, plugin, Some(wanted))
        });
    if was_looked_up && machine.search_path.get().is_some() {
        extra_evidence.push(
            "The scanned machine would not produce this warning. The log may be from another \
             machine."
                .into(),
        );
    }
    extra_evidence
}

impl UnreproducedPluginVersionWarning<'_> {
    /// Returns a question that asks the user to search PATH for the plugin. The answer shows
    /// whether a copy on PATH shadows the cached plugin, or the cached plugin reports the wrong
    /// version.
    ///
    /// Returns `None` if the cause is already known.
    pub fn question_to_find_cause(&self, context: &CheckContext) -> Option<String> {
        let program = format!("pulumi-resource-{}", self.warning.plugin);
        let command = Shell::for_platform(context.plugin_lookup_context.platform)
            .command_to_find_on_path(&program);
        let is_undecided = self.confidence_that_version_is_misreported.is_some();
        is_undecided
            .then(|| format!("What does `{command}` print on the machine where Pulumi runs?"))
    }
}
