//! `plugin-shadowed`: Pulumi uses a plugin from an attached process, the project or PATH instead of
//! the cached one.

use std::cmp::Ordering;

use crate::core::knowledge::CliBehavior;
use crate::core::{Confidence, Severity, Source};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps::DOWNGRADE_CAUTION;
use crate::diagnose::checks::shared::plugin_steps;
use crate::diagnose::checks::shared::version_warning::{self, UnreproducedPluginVersionWarning};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Evidence, Finding};
use crate::logs::facts::{EventWithLogQuote, HasPluginName, OnPath, VersionWarning};
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = context.check_each_selected_plugin_copy(check_cached_plugin_is_shadowed);
    // The plugins are sorted by ascending version, so iterate in reverse. Findings about the same
    // file are later merged into one that keeps the first message, and that message should name the
    // highest requested version.
    findings.reverse();
    for warning in version_warning::find_unexplained_version_warnings(context) {
        findings.push(finding_from_version_warning(context, &warning));
    }
    for line in context.log.events_of_type() {
        findings.extend(check_logged_use_of_plugin_on_path(context, line));
    }
    findings
}

fn check_cached_plugin_is_shadowed(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let request = &plugin.request;
    let machine = context.scanned_machine;
    // Some plugins ship only with the CLI. If such a plugin is on PATH and the CLI's directory is
    // unknown, assume that it is the CLI's own copy.
    let may_be_bundled = selected_copy.search_location == Source::Path
        && context.plugin_ships_only_with_cli(request.kind, &request.name)
        && machine.plugin_files_beside_cli.reason_if_unknown().is_some();
    if selected_copy.is_bundled_with_cli
        || may_be_bundled
        || !selected_copy.can_start_on(context.plugin_lookup_context.platform)
    {
        return None;
    }
    let (severity, message) = choose_severity_and_message(plugin, selected_copy)?;
    let mut finding =
        context.finding_for_selected_plugin_copy(plugin, Code::PluginShadowed, severity, message);
    if machine.is_setting_enabled(|settings| settings.dev) && severity == Severity::Error {
        finding = finding.with_evidence(
            "`PULUMI_DEV` hides Pulumi's version warning, but Pulumi still runs the older copy of \
             the plugin.",
        );
    }
    if severity > Severity::Note {
        let steps =
            plugin_steps::steps_to_replace_selected_plugin_copy(context, plugin, selected_copy);
        // The finding is a warning if the copy is newer than requested, or may be.
        let may_be_downgrade = severity == Severity::Warning && request.kind == Kind::Resource;
        finding = finding
            .with_search_steps(context.plugin_search_steps(plugin))
            .with_fix_steps(may_be_downgrade.then(precaution_for_newer_copy))
            .with_fix_steps(steps);
    } else if let Some(path) = &selected_copy.path {
        let sentence = format!("Pulumi uses {path} no matter which version is requested.");
        finding.evidence.push(Evidence::SentenceWithFilePath(path.clone(), sentence));
    }
    let path_log_line =
        context.log.first_event_for_plugin::<OnPath>(&request.name).map(|it| it.quote);
    Some(
        finding
            .with_log_quotes(version_warning::find_version_warning_for_plugin_copy(
                context,
                plugin,
                selected_copy,
            ))
            .with_log_quotes(path_log_line),
    )
}

/// Pulumi runs a newer copy of a provider without a warning, so that copy may have written the
/// state.
fn precaution_for_newer_copy() -> Step {
    Step::precaution(format!(
        "If this copy is newer than requested and has updated a stack, first upgrade the \
         provider's SDK to the copy's version. {DOWNGRADE_CAUTION}"
    ))
}

/// Chooses the severity and message of the finding for a plugin that Pulumi takes from outside the
/// cache: from PATH, from the project, or from a running process that Pulumi attaches to for
/// debugging. Returns `None` if the plugin comes from anywhere else.
fn choose_severity_and_message(
    PluginRequestWithResult { request, lookup }: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<(Severity, String)> {
    use Severity::{Error, Note, Warning};
    let location = match selected_copy.search_location {
        Source::Attach => "an attached process",
        Source::Project => "the project's plugin directory",
        Source::Path => "PATH",
        _ => return None,
    };
    let name = &request.name;
    let Some(wanted) = &request.version else {
        return Some((Note, format!("Pulumi uses {name} from {location}")));
    };
    let is_cached = plugin_steps::is_requested_version_cached(&lookup.candidates);
    let instead_of_wanted =
        format!("instead of the {} {wanted}", if is_cached { "cached" } else { "requested" });
    Some(match selected_copy.binary.version.get() {
        Some(Some(found)) => match found.cmp(wanted) {
            Ordering::Less => {
                (Error, format!("Pulumi will run {name} {found} {instead_of_wanted}"))
            }
            Ordering::Greater => {
                (Warning, format!("Pulumi will silently run {name} {found} {instead_of_wanted}"))
            }
            Ordering::Equal => (
                Note,
                format!("Pulumi uses the requested version, {name} {found}, from {location}"),
            ),
        },
        Some(None) => (
            Warning,
            format!(
                "Pulumi will run a copy of {name} that reports no version, {instead_of_wanted}"
            ),
        ),
        None => (
            Warning,
            format!(
                "Pulumi uses {name} from {location}, and that copy may not be version {wanted}"
            ),
        ),
    })
}

fn finding_from_version_warning(
    context: &CheckContext,
    unexplained: &UnreproducedPluginVersionWarning,
) -> Finding {
    let VersionWarning { plugin, wanted, found } = unexplained.warning.event;
    let is_location_unknown =
        unexplained.plugin_copy_outside_cache.is_none() && context.project.is_none();
    let location = match unexplained.project_plugin_entry {
        Some(_) => "in the project's plugin directory",
        None if is_location_unknown && context.cli_has_behavior(CliBehavior::ProjectPlugins) => {
            "on PATH or in the project"
        }
        None => "on PATH",
    };
    let copy = match found {
        Some(found) => format!("{plugin} {found}"),
        None => format!("A copy of {plugin}"),
    };
    let copy_outside_cache = unexplained.plugin_copy_outside_cache.as_ref();
    let path = copy_outside_cache.and_then(|copy| copy.path.as_ref());
    let is_uncertain = unexplained.reports_placeholder_version
        && (found.is_none()
            || unexplained.confidence_that_plugin_is_shadowed == Confidence::Possible);
    let message = format!("{copy} {location} runs instead of {wanted}");
    let finding = Finding::from_log(Code::PluginShadowed, unexplained.warning.quote, message)
        .with_severity(if is_uncertain { Severity::Warning } else { Severity::Error })
        .with_confidence(unexplained.confidence_that_plugin_is_shadowed)
        .with_plugin(&**plugin)
        .with_expected_version(wanted)
        .with_version_reported_by_plugin(found.as_ref())
        .with_paths(path)
        .with_log_quotes(copy_outside_cache.map(|copy| copy.log_quote))
        .with_evidence(
            "Pulumi uses the first copy of a plugin that it finds, regardless of version, and \
             checks its plugin cache last.",
        )
        .with_evidence_sentences(&unexplained.evidence_from_scanned_machine)
        .with_follow_up_question(unexplained.question_to_find_cause(context));
    let request = PluginLookupRequest::new_needed_regardless_of_state(
        Kind::Resource,
        plugin,
        Some(wanted.clone()),
    );
    let request = context
        .resolved_plugins
        .iter()
        .map(|it| &it.request)
        .find(|it| it.is_same_plugin_version(&request))
        .unwrap_or(&request);
    match (unexplained.project_plugin_entry, path) {
        (Some(entry), _) => {
            context.attach_to_project_file_line(finding, entry.line).with_fix_step(format!(
                "Rebuild {plugin} in the directory that the project file specifies, or remove its \
                 entry from the project file."
            ))
        }
        (None, Some(path)) => finding.with_fix_steps(
            plugin_steps::steps_to_remove_plugin_from_path(context, request, path, None),
        ),
        (None, None) => {
            // The log does not show where the plugin came from. It could be PATH, or it could be an
            // entry in `Pulumi.yaml` if the CLI supports such entries and the project was not
            // scanned. A recent CLI logs a line when it uses a plugin from PATH, so with such a
            // CLI, `Pulumi.yaml` is the more likely source.
            let may_be_from_project =
                context.cli_has_behavior(CliBehavior::ProjectPlugins) && context.project.is_none();
            let project_step = format!(
                "Or, if there is no copy on PATH, look for {plugin} under `plugins:` and \
                 `packages:` in `Pulumi.yaml`, and rebuild the plugin listed there or remove its \
                 entry."
            );
            let would_log_path_use = context.cli.known_version().is_some()
                && context.cli_has_behavior(CliBehavior::WarnsAboutPluginOnPath);
            finding
                .with_evidence_sentences((may_be_from_project && would_log_path_use).then_some(
                    "This CLI version logs a line when it uses a plugin from PATH, but the log \
                     has no such line. Unless the log is incomplete, the plugin's location is \
                     therefore set in `Pulumi.yaml`.",
                ))
                .with_fix_steps(plugin_steps::steps_to_find_and_rename_plugin_on_path(
                    context, request,
                ))
                .with_fix_steps(may_be_from_project.then(|| Step::alternative(project_step)))
        }
    }
}

/// Reports a `using ... from $PATH` log line, unless the log also has an `expected to have version`
/// warning for the same plugin.
fn check_logged_use_of_plugin_on_path(
    context: &CheckContext,
    on_path_line: EventWithLogQuote<OnPath>,
) -> Option<Finding> {
    let kind = on_path_line.file.kind;
    let name = on_path_line.plugin()?;
    let path = on_path_line.file.path();
    let is_predicted = context
        .plugins_with_selected_copy()
        .any(|(_, selected_copy)| selected_copy.path.as_ref() == Some(&path));
    if is_predicted || context.log.first_event_for_plugin::<VersionWarning>(name).is_some() {
        return None;
    }
    let (severity, when_harmless_note) = if context.plugin_ships_only_with_cli(kind, name) {
        (
            Severity::Note,
            "Using the plugin from PATH is harmless if it belongs to the same installation as the \
             CLI.",
        )
    } else {
        (
            Severity::Warning,
            "The copy on PATH is harmless if it is the requested version. Pulumi warns if the copy \
             is older than requested, but not if it is newer.",
        )
    };
    let message = format!("Pulumi uses {name} from PATH");
    let finding = Finding::from_log(Code::PluginShadowed, on_path_line.quote, message)
        .with_severity(severity)
        .with_plugin(name)
        .mergeable_by_plugin()
        .with_paths([&path])
        .with_evidence(when_harmless_note)
        .with_fix_steps(
            (severity > Severity::Note && kind == Kind::Resource).then(precaution_for_newer_copy),
        )
        .with_fix_steps(plugin_steps::steps_to_remove_plugin_from_path(
            context,
            &PluginLookupRequest::new_needed_regardless_of_state(kind, name, None),
            &path,
            None,
        ));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn removing_a_newer_copy_is_called_a_downgrade() {
        let warns = |version| {
            let scenario =
                Scenario::with_installed_plugin().plugin_on_path("resource-acme", version);
            scenario.expect_one_finding(check).fix[0].text.contains(DOWNGRADE_CAUTION)
        };
        assert!(warns("2.9.0") && !warns("2.1.0"));
    }

    #[test]
    fn severity_depends_on_the_version_on_path() {
        let with = |version| {
            Scenario::with_installed_plugin()
                .plugin_on_path("resource-acme", version)
                .finding_summary(check)
        };
        assert_eq!(with("2.1.0"), "error plugin-shadowed");
        assert_eq!(with("2.9.0"), "warning plugin-shadowed");
        assert_eq!(with("2.4.0"), "note plugin-shadowed");
    }

    #[test]
    fn another_plugin_on_path_shadows_nothing() {
        assert_eq!(
            Scenario::with_installed_plugin()
                .plugin_on_path("resource-other", "1.0.0")
                .finding_summary(check),
            ""
        );
    }
}
