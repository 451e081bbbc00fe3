//! `plugin-broken`: Pulumi finds a plugin but cannot start it.

use crate::core::knowledge::CliBehavior;
use crate::core::{Confidence, MachinePath, Platform, Severity, Source};
use crate::diagnose::advice::{Command, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::plugin_steps;
use crate::diagnose::checks::shared::unknown_flag::QUESTION_ABOUT_OUTPUT_BEFORE_ERROR;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{
    CannotStart, DanglingShim, EventFields, EventWithLogQuote, HasPluginName, LogQuote,
    LoggedPluginExecutable, PluginExitedAtStartup,
};
use crate::plugins::facts::{BinaryDefect, CacheEntryName, Kind, PluginLookupRequest, ShimKind};
use crate::plugins::lookup::{self, PluginCopy, PluginRequestWithResult};
use crate::project::facts::LocalPlugin;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = context.check_each_selected_plugin_copy(check_plugin_binary_for_defects);
    findings.extend(
        context
            .resolved_plugins
            .iter()
            .filter_map(|plugin| check_symlinked_cache_entry(context, plugin)),
    );
    let entries = context.plugin_lookup_context.local_plugins;
    findings.extend(entries.iter().enumerate().filter_map(|(index, entry)| {
        check_project_plugin_entry(context, entry, &entries[..index])
    }));
    add_findings_for_log_events(context, &mut findings, check_dangling_shim);
    add_findings_for_log_events(context, &mut findings, check_start_failure);
    add_findings_for_log_events(context, &mut findings, check_exit_at_startup);
    findings
}

fn check_plugin_binary_for_defects(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let defect = selected_copy.binary.defect.as_ref()?;
    if !selected_copy.supports_platform(context.plugin_lookup_context.platform) {
        return None;
    }
    let reason = match defect {
        BinaryDefect::MissingLoader(_) => return None,
        BinaryDefect::Absent => match selected_copy.search_location {
            Source::Attach => {
                "the `PULUMI_DEBUG_*` variable for attaching to the running plugin has no valid \
                 port"
            }
            Source::Cache => {
                "the plugin's directory is in the plugin cache, but contains no executable"
            }
            _ => "the plugin directory set in the project file has no executable",
        }
        .into(),
        BinaryDefect::NotExecutable => "its file does not have execute permission".into(),
        BinaryDefect::CutShort => "its file is truncated".into(),
        BinaryDefect::NotAProgram => "its file is not an executable program".into(),
        BinaryDefect::NoRuntime => "its `PulumiPlugin.yaml` does not specify a runtime".into(),
        BinaryDefect::ShimTargetGone => {
            let target = selected_copy.binary.shim.as_ref().and_then(|shim| shim.target.as_ref());
            describe_missing_shim_target(target.map_or("", MachinePath::as_str))
        }
        BinaryDefect::MissingInterpreter(program) => {
            format!("its interpreter, {program}, is missing")
        }
        BinaryDefect::FailedProbe(failure) => failure.clone(),
    };
    let steps = match (defect, &selected_copy.path) {
        (BinaryDefect::NotExecutable, Some(path)) => {
            vec![Step::with_command(
                "Make the plugin file executable.",
                Command::MakeExecutable(path.clone()),
            )]
        }
        _ => plugin_steps::steps_to_replace_selected_plugin_copy(context, plugin, selected_copy),
    };
    let message = format!("Pulumi cannot start {}: {reason}", plugin.request);
    let finding = context.finding_for_selected_plugin_copy(
        plugin,
        Code::PluginBroken,
        Severity::Error,
        message,
    );
    Some(finding.with_search_steps(context.plugin_search_steps(plugin)).with_fix_steps(steps))
}

fn describe_missing_shim_target(target: &str) -> String {
    match CacheEntryName::from_path_inside_entry(target) {
        Some(entry) => {
            format!("a shim on PATH points to version {}, which was removed", entry.version)
        }
        None => "a shim on PATH points to a file that no longer exists".into(),
    }
}

fn check_symlinked_cache_entry(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
) -> Option<Finding> {
    let request = &plugin.request;
    if !plugin.lookup.is_missing {
        return None;
    }
    let entry = lookup::find_cache_entry_ignored_by_pulumi(request, context.plugin_lookup_context)
        .filter(|entry| entry.is_symlink)?;
    let path = &entry.contents.as_ref()?.listing.path;
    let message = format!(
        "The cache entry for {request} is a symlink, which Pulumi will not load or replace"
    );
    let finding = (context.new_plugin_finding(
        plugin,
        Code::PluginBroken,
        Severity::Error,
        message,
    ))
    .with_cause_id((path, &request.version))
    .with_paths([path])
    .with_fix_command("Delete the symlink.", Command::RemoveSymlink(path.clone()))
    .with_fix_command(
        "Install the plugin. If you want to share plugins through a symlink, link the whole \
         `plugins` directory instead of a single plugin.",
        Command::install_plugin(request),
    );
    Some(finding)
}

/// Checks one plugin entry in the project file. An invalid entry makes Pulumi fail even if the
/// plugin is not used.
fn check_project_plugin_entry(
    context: &CheckContext,
    entry: &LocalPlugin,
    earlier_entries: &[LocalPlugin],
) -> Option<Finding> {
    let folder =
        lookup::resolve_local_plugin_directory(entry, context.plugin_lookup_context.cli_behaviors)?;
    let path = &folder.contents.listing.path;
    let is_duplicate = |other: &LocalPlugin| {
        (other.kind, &other.name, &other.version) == (entry.kind, &entry.name, &entry.version)
    };
    let is_already_reported = || {
        context
            .plugins_with_selected_copy()
            .any(|(_, selected_copy)| selected_copy.project_file_line == Some(entry.line))
    };
    let finding = |reason: &str| {
        let message = format!(
            "The project file's entry for {} {reason}, so every operation will fail",
            entry.name
        );
        Finding::new(Code::PluginBroken, Severity::Error, message).with_plugin(&*entry.name)
    };
    let finding = if entry.has_invalid_version {
        finding("has a `version` that is not strict semver")
            .mergeable_by_plugin()
            .with_fix_step("Write the version as X.Y.Z, without a leading `v`.")
    } else if entry.version.is_some() && earlier_entries.iter().any(is_duplicate) {
        finding("appears twice with the same version")
            .with_cause_id(entry.kind)
            .with_fix_step("Remove one of the duplicate entries.")
    } else if !folder.exists
        && context.cli_has_behavior(CliBehavior::ProjectFoldersMustExist)
        && !is_already_reported()
    {
        finding(&format!("points to {path}, which does not exist"))
            .with_cause_id(path)
            .with_fix_step(
                "Build the plugin in the directory set in the project file, or remove the plugin's \
                 entry from that file.",
            )
    } else {
        return None;
    };
    Some(context.attach_to_project_file_line(finding, entry.line))
}

/// Reports the log events of type `T`, with at most one finding per plugin. If `findings` already
/// has a finding for an event's plugin, the event's log line is added to that finding as evidence.
fn add_findings_for_log_events<T: EventFields + HasPluginName>(
    context: &CheckContext,
    findings: &mut Vec<Finding>,
    create_finding: fn(&CheckContext, EventWithLogQuote<T>) -> Option<Finding>,
) {
    for line in context.log.events_of_type::<T>() {
        match findings.iter_mut().find(|finding| finding.plugin.as_deref() == line.plugin()) {
            Some(finding) => finding.add_log_quote(line.quote),
            None => findings.extend(create_finding(context, line)),
        }
    }
}

/// Reports a plugin that a log shows failing to start. `file` is its executable, if known.
fn plugin_cannot_start_finding(
    plugin: Option<&str>,
    file: Option<&LoggedPluginExecutable>,
    quote: &LogQuote,
    reason: &str,
) -> Finding {
    let message = format!("Pulumi cannot start {}: {reason}", plugin.unwrap_or("the plugin"));
    Finding::from_log(Code::PluginBroken, quote, message)
        .with_plugin(plugin)
        .with_expected_version(file.and_then(|file| file.cache_directory_version.as_ref()))
        .with_paths(&file.map(LoggedPluginExecutable::path))
}

fn check_dangling_shim(
    context: &CheckContext,
    shim: EventWithLogQuote<DanglingShim>,
) -> Option<Finding> {
    let (kind, name) = (shim.target.kind, shim.plugin()?);
    let path = context
        .log
        .first_event_for_plugin::<CannotStart>(name)
        .and_then(|it| Some(it.file.as_ref()?.path()));
    let request = PluginLookupRequest::new_needed_regardless_of_state(kind, name, None);
    let steps = match &path {
        Some(path) => plugin_steps::steps_to_remove_plugin_from_path(
            context,
            &request,
            path,
            Some(ShimKind::Chocolatey),
        ),
        None => plugin_steps::steps_to_find_and_rename_plugin_on_path(context, &request),
    };
    let reason = describe_missing_shim_target(&shim.target.path_in_log);
    Some(
        plugin_cannot_start_finding(Some(name), None, shim.quote, &reason)
            .with_paths(&path)
            .with_fix_steps(steps),
    )
}

fn check_start_failure(
    context: &CheckContext,
    failure: EventWithLogQuote<CannotStart>,
) -> Option<Finding> {
    let file = failure.file.as_ref();
    let finding =
        plugin_cannot_start_finding(failure.plugin(), file, failure.quote, &failure.means)
            .with_fix_steps(failure.advice.as_ref().map(Step::text_only))
            .with_fix_steps(plugin_steps::steps_to_replace_plugin_named_in_log(context, file));
    Some(finding)
}

/// Whether the plugin may be an unsigned binary on Apple Silicon. A truncated file fails in the
/// same way, so this returns false if the cached plugin is too small to be complete.
fn may_be_unsigned_macos_binary(context: &CheckContext, file: &LoggedPluginExecutable) -> bool {
    const MIN_COMPLETE_PLUGIN_BYTES: u64 = 20_000_000;
    let (Some(name), Some(version)) = (&file.plugin_name, &file.cache_directory_version) else {
        return false;
    };
    let entry = format!("{}-{name}-v{version}", file.kind);
    let mut cache = context.scanned_machine.cache.known_items().iter();
    context.platform == Some(&Platform::new("darwin", "arm64"))
        && cache.any(|it| it.name == entry && it.size_in_bytes >= Some(MIN_COMPLETE_PLUGIN_BYTES))
}

fn check_exit_at_startup(
    context: &CheckContext,
    died: EventWithLogQuote<PluginExitedAtStartup>,
) -> Option<Finding> {
    // If the plugin printed its usage message, it was able to run, so its file is not damaged.
    if died.printed_usage {
        return None;
    }
    let (confidence, role) = match died.file.kind {
        Kind::Language => (Confidence::Possible, DeduplicationRole::GuessesWhyLanguageHostExited),
        _ => (Confidence::Likely, DeduplicationRole::GuessesWhyPluginExited),
    };
    let file = Some(&died.file);
    let new_finding = |reason| {
        plugin_cannot_start_finding(died.plugin(), file, died.quote, reason)
            .with_confidence(confidence)
            .with_role(role)
    };
    if may_be_unsigned_macos_binary(context, &died.file) {
        let finding = new_finding(
            "it exits with no output, as unsigned binaries do on Apple Silicon",
        )
        .with_fix_step(
            "Use another version of the plugin. Reinstalling this version would only download the \
             same file.",
        )
        .with_alternative_fix(
            "Or give the plugin file an ad hoc signature: run `codesign --sign - --force` with the \
             file's path.",
        )
        .with_follow_up_question(Some(
            "What does `codesign --verify` report for the plugin file, and what does the plugin \
             print when you run it?",
        ));
        return Some(finding);
    }
    let finding = new_finding("it exits immediately, so its file is probably damaged")
        .with_fix_steps(plugin_steps::steps_to_replace_plugin_named_in_log(context, file))
        .with_follow_up_question(Some(QUESTION_ABOUT_OUTPUT_BEFORE_ERROR));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::plugins::facts::PluginBinary;

    #[test]
    fn a_truncated_binary_is_reinstalled() {
        let machine =
            Scenario::with_installed_binary(PluginBinary::from_defect(BinaryDefect::CutShort));
        let command = machine.expect_one_finding(check).fix.remove(0).command;
        assert!(matches!(
            command,
            Some(Command::InstallPlugin(install)) if install.reinstall
        ));
    }

    #[test]
    fn two_lines_about_one_plugin_are_one_finding() {
        let log = Scenario::from_log(
            "fork/exec /opt/pulumi-resource-acme: permission denied\n\
             could not read plugin [/opt/pulumi-resource-acme] stdout: EOF",
        );
        assert_eq!(log.expect_one_finding(check).evidence.len(), 2);
    }

    #[test]
    fn an_intact_binary_is_not_reported() {
        assert_eq!(Scenario::with_installed_plugin().finding_summary(check), "");
    }
}
