//! `cli-too-old`: the project file, or a plugin that runs from source code, needs a newer CLI.

use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::cli::{CLI_VERSION_HISTORY, CliSupportForRuntime};
use crate::core::{Confidence, Severity, Version, VersionRange, text};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::cli_too_old::{cli_too_old_finding, describe_cli};
use crate::diagnose::checks::shared::unknown_flag;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::UnknownFlag;
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};
use crate::project::facts::{Project, ProjectSetting};

/// A project setting that the CLI does not support.
struct UnsupportedSetting {
    description: String,
    minimum_cli_version: Option<Version>,
    line: usize,
    /// What happens when the CLI ignores the setting. `None` if the setting makes the CLI fail.
    effect_if_ignored: Option<String>,
    is_runtime_option: bool,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings =
        context.check_each_selected_plugin_copy(check_plugin_cli_version_requirement);
    let Some(project) = context.project else { return findings };
    let Some(cli) = context.cli.known_version() else {
        return Vec::from_iter(check_cli_that_last_wrote_state(context, project));
    };
    let (fatal_settings, ignored_settings): (Vec<_>, Vec<_>) =
        find_unsupported_settings(project, cli)
            .into_iter()
            .partition(|it| it.effect_if_ignored.is_none());
    findings.extend(finding_for_settings_that_make_cli_fail(context, &fatal_settings));
    for UnsupportedSetting { description, minimum_cli_version, line, effect_if_ignored, .. } in
        ignored_settings
    {
        let effect = effect_if_ignored.unwrap_or_default();
        let message = format!("{} ignores {description}, so {effect}", describe_cli(context));
        let finding =
            cli_too_old_finding(context, Severity::Warning, minimum_cli_version.as_ref(), message);
        // Clear `cause_id` so that these findings are not merged into one. A single CLI upgrade may
        // fix them all, but each ignored setting has a different effect that the user should see.
        let finding = Finding { cause_id: None, ..finding }
            .with_reference_url(&*CLI_VERSION_HISTORY.project_file_keys.source);
        findings.push(context.attach_to_project_file_line(finding, line));
    }
    if let Some(ProjectSetting { value: Some(range), line, .. }) = &project.required_cli {
        let is_enforced = context.cli_has_behavior(CliBehavior::ChecksRequiredVersion);
        let finding = check_required_cli_range(
            context,
            range,
            "the project's `requiredPulumiVersion`",
            is_enforced,
        );
        findings.extend(finding.map(|finding| context.attach_to_project_file_line(finding, *line)));
    }
    findings
}

fn finding_for_settings_that_make_cli_fail(
    context: &CheckContext,
    fatal_settings: &[UnsupportedSetting],
) -> Option<Finding> {
    let newest = fatal_settings.iter().max_by_key(|setting| &setting.minimum_cli_version)?;
    let descriptions =
        text::join_with_and(fatal_settings.iter().map(|setting| &setting.description));
    let message = format!("{} fails on {descriptions}", describe_cli(context));
    let makes_host_exit = fatal_settings.iter().any(|setting| setting.is_runtime_option);
    let finding =
        cli_too_old_finding(context, Severity::Error, newest.minimum_cli_version.as_ref(), message)
            .with_role(if makes_host_exit {
                DeduplicationRole::ExplainsLanguageHostExit
            } else {
                DeduplicationRole::NoSpecialRole
            })
            .with_alternative_fix(format!("Or remove {descriptions}."))
            .with_log_quotes(unknown_flag::find_language_host_exit(context).map(|died| died.quote));
    Some(context.attach_to_project_file_line(finding, newest.line))
}

/// Checks the project against the CLI version that last wrote its state, which is the best guess
/// when the CLI version in use is unknown. If the project's stacks were written by different
/// versions, the oldest is used.
fn check_cli_that_last_wrote_state(context: &CheckContext, project: &Project) -> Option<Finding> {
    let writers = context
        .project_stacks()
        .filter_map(|(id, stack)| Some((stack.written_by.as_ref()?, context.stack_name(id), id)));
    let (writer_version, name, stack) = writers.min()?;
    let fatal_settings = find_unsupported_settings(project, writer_version)
        .into_iter()
        .filter(|it| it.effect_if_ignored.is_none());
    let setting = fatal_settings.max_by_key(|it| it.minimum_cli_version.clone())?;
    let message = format!(
        "Pulumi {writer_version}, which last wrote {name}, would fail on {}",
        setting.description
    );
    let finding =
        cli_too_old_finding(context, Severity::Note, setting.minimum_cli_version.as_ref(), message)
            .with_confidence(Confidence::Likely)
            .with_actual_version(writer_version)
            .with_stack_named_in_message(stack)
            .with_file_location(&project.file, setting.line);
    Some(match unknown_flag::find_language_host_exit(context) {
        Some(died) if !context.log.has_event_of_type::<UnknownFlag>() => {
            finding.with_severity(Severity::Error).with_log_quotes([died.quote])
        }
        _ => finding,
    })
}

fn find_unsupported_settings(project: &Project, cli: &Version) -> Vec<UnsupportedSetting> {
    let mut unsupported_settings = Vec::new();
    if let Some((name, runtime)) =
        project.runtime.as_ref().and_then(|it| CLI_VERSION_HISTORY.runtimes.get_key_value(it))
    {
        unsupported_settings.extend(
            project.options.iter().filter_map(|it| check_runtime_option_support(runtime, it, cli)),
        );
        if let Some(from) =
            runtime.first_cli_version.as_ref().filter(|from| cli.is_older_than_release(from))
        {
            unsupported_settings.push(UnsupportedSetting {
                description: format!("the runtime `{name}`"),
                minimum_cli_version: Some(from.clone()),
                line: 1,
                effect_if_ignored: None,
                is_runtime_option: false,
            });
        }
    }
    unsupported_settings.extend(
        project
            .cli_version_dependent_keys
            .iter()
            .filter_map(|key| check_project_key_support(key, cli)),
    );
    unsupported_settings
}

fn check_project_key_support(
    setting: &ProjectSetting,
    cli: &Version,
) -> Option<UnsupportedSetting> {
    let entry = CLI_VERSION_HISTORY
        .project_file_keys
        .entries
        .iter()
        .find(|entry| entry.key == setting.key)?;
    if !cli.is_older_than_release(&entry.first_supporting_cli_version) {
        return None;
    }
    let fails = entry.failing_cli_versions.iter().any(|span| span.contains(cli));
    Some(UnsupportedSetting {
        description: entry.label.clone().unwrap_or_else(|| format!("`{}`", entry.key)),
        minimum_cli_version: Some(entry.first_supporting_cli_version.clone()),
        line: setting.line,
        effect_if_ignored: if fails { None } else { Some(entry.effect_if_ignored.clone()?) },
        is_runtime_option: false,
    })
}

fn check_runtime_option_support(
    runtime: &CliSupportForRuntime,
    option: &ProjectSetting,
    cli: &Version,
) -> Option<UnsupportedSetting> {
    let ProjectSetting { key, value, line } = option;
    let is_passed_as_flag = CliBehavior::OptionsAreFlags.cli_version_range().contains(cli);
    let by_value = value.as_ref().and_then(|value| {
        Some((
            format!("{key}: {value}"),
            runtime.first_cli_version_by_option.get(&format!("{key}={value}"))?,
        ))
    });
    let known_option = by_value
        .or(runtime.first_cli_version_by_option.get(key).map(|needed| (key.clone(), needed)));
    let (description, minimum_cli_version) = match known_option {
        Some((_, needed))
            if !cli.is_older_than_release(needed) || *needed == Version::new(3, 0, 0) =>
        {
            return None;
        }
        Some((written, needed)) => {
            (format!("the runtime option `{written}`"), Some(needed.clone()))
        }
        None if runtime.is_option_list_incomplete || !is_passed_as_flag => return None,
        None => {
            let suggestion = runtime
                .first_cli_version_by_option
                .keys()
                .find(|known| strsim::levenshtein(known, key) <= 2);
            let hint = suggestion
                .map(|suggestion| format!(" (did you mean `{suggestion}`?)"))
                .unwrap_or_default();
            (format!("the unknown runtime option `{key}`{hint}"), None)
        }
    };
    Some(UnsupportedSetting {
        description,
        minimum_cli_version,
        line: *line,
        effect_if_ignored: (!is_passed_as_flag).then(|| "the option has no effect".into()),
        is_runtime_option: true,
    })
}

fn check_plugin_cli_version_requirement(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Option<Finding> {
    let request = &plugin.request;
    let range = selected_copy.pulumi_plugin_yaml.as_ref()?.required_cli_version_range.as_ref()?;
    if !context.cli_has_behavior(CliBehavior::ChecksPluginRequiredCliVersion) {
        return None;
    }
    let severity =
        if context.pulumi_starts_plugin(request) { Severity::Error } else { Severity::Warning };
    let finding = check_required_cli_range(
        context,
        range,
        &format!("the CLI version range that {request} requires"),
        true,
    )?;
    Some(finding.with_severity(severity).with_plugin(&*request.name))
}

/// Reports that the CLI in use is outside a required version range, or that the range is invalid.
/// `range_source` tells the user where the range comes from.
fn check_required_cli_range(
    context: &CheckContext,
    range_text: &str,
    range_source: &str,
    is_enforced: bool,
) -> Option<Finding> {
    let cli = context.cli.known_version()?;
    let severity = if is_enforced { Severity::Error } else { Severity::Warning };
    let Some(range) = VersionRange::parse(range_text) else {
        let fix = "Write full versions separated by spaces, for example `>=3.200.0 <4.0.0`. Do \
                   not use `^`, `~`, `v` or commas.";
        let message = format!("Pulumi cannot parse `{range_text}`, which is {range_source}");
        return Some(Finding {
            fix: vec![Step::text_only(fix)],
            ..cli_too_old_finding(context, severity, None, message)
        });
    };
    if range.allows(cli) {
        return None;
    }
    let message =
        format!("{} is outside `{range_text}`, which is {range_source}", describe_cli(context));
    let unenforced = "This CLI version ignores `requiredPulumiVersion`, so it still runs the \
         project.";
    let finding =
        cli_too_old_finding(context, severity, range.next_allowed_version(cli).as_ref(), message)
            .with_evidence_sentences((!is_enforced).then_some(unenforced));
    Some(Finding {
        fix: vec![Step::text_only(format!("Use a Pulumi version in the range `{range_text}`."))],
        ..finding
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, assert_minimum_cli_version};

    fn parse_setting(key: &str) -> Vec<ProjectSetting> {
        let (key, value) = key.split_once('=').map_or((key, None), |(k, v)| (k, Some(v.into())));
        vec![ProjectSetting { key: key.into(), value, line: 1 }]
    }

    #[test]
    fn each_project_key_requires_the_version_that_added_it() {
        for entry in &CLI_VERSION_HISTORY.project_file_keys.entries {
            let keys = vec![ProjectSetting { key: entry.key.clone(), value: None, line: 1 }];
            assert_minimum_cli_version(check, &entry.first_supporting_cli_version, || {
                Scenario::new().project(|it| it.cli_version_dependent_keys = keys.clone())
            });
        }
    }

    #[test]
    fn each_runtime_and_option_requires_the_version_that_added_it() {
        for (name, runtime) in &CLI_VERSION_HISTORY.runtimes {
            let project = || Scenario::new().runtime(name);
            runtime
                .first_cli_version
                .iter()
                .for_each(|from| assert_minimum_cli_version(check, from, project));
            for (option, from) in runtime
                .first_cli_version_by_option
                .iter()
                .filter(|it| *it.1 > Version::new(3, 0, 0))
            {
                assert_minimum_cli_version(check, from, || {
                    project().project(|it| it.options = parse_setting(option))
                });
            }
        }
    }
}
