//! Searches the locations that Pulumi tries before its plugin cache.

use super::candidate::LookupCandidate;
use super::plugin_copy::PluginCopy;
use super::setup::LookupContext;
use crate::core::knowledge::{CliBehavior, CliBehaviors};
use crate::core::search::DirectoryEntry;
use crate::core::{
    MachinePath, MaybeKnown, PluginNotFoundReason, PluginSearchOutcome, PluginSkipReason, Source,
};
use crate::plugins::facts::{BinaryDefect, Kind, PluginBinary, PluginLookupRequest};
use crate::project::facts::{LocalPlugin, LocalPluginFolder};

pub fn find_candidates_in_debug_variables(
    request: &PluginLookupRequest,
    context: LookupContext,
) -> Vec<LookupCandidate> {
    let attachments = context.machine.settings.get().and_then(|settings| match request.kind {
        Kind::Resource if context.cli_behaviors.has_behavior(CliBehavior::AttachProviders) => {
            Some(&settings.attached_providers)
        }
        Kind::Language if context.cli_behaviors.has_behavior(CliBehavior::AttachLanguages) => {
            Some(&settings.attached_language_hosts)
        }
        _ => None,
    });
    let candidate = |port: Option<u16>| {
        let mut copy = PluginCopy::new_without_executable(
            Source::Attach,
            "the plugin is a process that is already running",
        );
        if port.is_none() {
            copy.binary = PluginBinary::from_defect(BinaryDefect::Absent);
        }
        LookupCandidate::for_selected_plugin_copy(copy)
    };
    attachments
        .into_iter()
        .flatten()
        .filter(|it| it.name == request.name)
        .map(|it| candidate(it.port))
        .collect()
}

/// Returns the directory of a local plugin listed in Pulumi.yaml, as the CLI version in use
/// resolves it. Returns `None` if that CLI version ignores the listed plugin.
pub fn resolve_local_plugin_directory<'a>(
    entry: &'a LocalPlugin,
    rules: &CliBehaviors,
) -> Option<&'a LocalPluginFolder> {
    let rule = if entry.is_from_component_plugin_yaml {
        CliBehavior::NestedPackages
    } else if entry.is_declared_under_packages {
        CliBehavior::ProjectPackages
    } else {
        CliBehavior::ProjectPlugins
    };
    let from_working_directory = entry.folder_relative_to_working_directory.as_ref();
    if !rules.has_behavior(rule) {
        None
    } else if rules.has_behavior(CliBehavior::ProjectPathsFromRoot) {
        Some(&entry.folder_relative_to_project_root)
    } else {
        from_working_directory.or(Some(&entry.folder_relative_to_project_root))
    }
}

pub fn find_candidates_in_project_file(
    request: &PluginLookupRequest,
    context: LookupContext,
) -> Vec<LookupCandidate> {
    let matches_request =
        |entry: &&LocalPlugin| entry.kind == request.kind && entry.name == request.name;
    let candidate = |entry: &LocalPlugin| {
        let folder = resolve_local_plugin_directory(entry, context.cli_behaviors);
        let contents = &folder.unwrap_or(&entry.folder_relative_to_project_root).contents;
        let copy = PluginCopy {
            project_file_line: Some(entry.line),
            ..PluginCopy::from_plugin_directory(Source::Project, contents, request, context)
        };
        if request.is_from_other_project {
            LookupCandidate::for_skipped_plugin_copy(
                copy,
                PluginSkipReason::StackBelongsToOtherProject,
            )
        } else if folder.is_none() {
            LookupCandidate::for_skipped_plugin_copy(
                copy,
                PluginSkipReason::UnsupportedPulumiYamlEntry,
            )
        } else if let Some((declared, wanted)) =
            entry.version.as_ref().zip(request.version.as_ref())
            && declared != wanted
        {
            LookupCandidate::for_skipped_plugin_copy(
                copy,
                PluginSkipReason::ProjectDeclaresOtherVersion(declared.clone()),
            )
        } else {
            LookupCandidate::for_selected_plugin_copy(copy)
        }
    };
    let candidates: Vec<_> =
        context.local_plugins.iter().filter(matches_request).map(candidate).collect();
    if candidates.is_empty() {
        vec![LookupCandidate::for_location_without_plugin(
            Source::Project,
            PluginNotFoundReason::NoPulumiYamlEntry,
        )]
    } else {
        candidates
    }
}

pub fn find_candidates_on_path(
    request: &PluginLookupRequest,
    context: LookupContext,
) -> Vec<LookupCandidate> {
    let search_path = match &context.machine.search_path {
        MaybeKnown::Is(search_path) => search_path,
        MaybeKnown::Unknown(not_checked_reason) => {
            return vec![LookupCandidate::for_unchecked_search_location(
                Source::Path,
                not_checked_reason,
            )];
        }
    };
    let is_bundled = context.cli_behaviors.is_bundled_plugin(request.kind, &request.name);
    let rule =
        if is_bundled { CliBehavior::CanIgnorePathForBundled } else { CliBehavior::CanIgnorePath };
    let any_value = context.cli_behaviors.has_behavior(CliBehavior::AnyValueIgnoresPath);
    let is_ignored = context.cli_behaviors.has_behavior(rule)
        && context.machine.is_setting_enabled(|it| {
            it.ignore_ambient_plugins || any_value && it.has_ignore_ambient_plugins_var
        });
    let accept_relative = !context.cli_behaviors.has_behavior(CliBehavior::RefusesRelativePath);
    let (hits, not_checked_reasons) =
        search_path.find_program(&request.executable_name(), context.platform, accept_relative);
    let mut candidates = Vec::new();
    if !is_ignored {
        candidates.extend(not_checked_reasons.iter().map(|not_checked_reason| {
            LookupCandidate::for_unchecked_search_location(Source::Path, not_checked_reason)
        }));
    }
    let ships_with_cli = is_shipped_with_cli(request, context.cli_behaviors);
    let bundled = find_plugin_file_in_cli_directory(request, context)
        .map(|(path, file)| file.real_path.clone().unwrap_or(path));
    for hit in hits {
        let real = hit.file.real_path.as_ref().unwrap_or(&hit.path);
        let mut copy = PluginCopy::from_executable_path(
            Source::Path,
            hit.path.clone(),
            Some(hit.file.state),
            context,
        );
        let shim_target = copy.binary.shim.as_ref().and_then(|shim| shim.target.as_ref());
        let is_same = |bundled: &MachinePath| {
            [Some(real), shim_target]
                .iter()
                .flatten()
                .any(|path| path.is_same_path(bundled, context.platform))
        };
        copy.is_bundled_with_cli = ships_with_cli && bundled.as_ref().is_some_and(is_same);
        candidates.push(if is_ignored {
            LookupCandidate::for_skipped_plugin_copy(
                copy,
                PluginSkipReason::AmbientPluginsAreIgnored,
            )
        } else {
            LookupCandidate::for_found_plugin_copy(copy, hit.outcome)
        });
    }
    if candidates.is_empty() {
        candidates.push(LookupCandidate::for_location_without_plugin(
            Source::Path,
            PluginNotFoundReason::NotOnPath,
        ));
    }
    candidates
}

fn is_shipped_with_cli(request: &PluginLookupRequest, rules: &CliBehaviors) -> bool {
    rules.is_bundled_plugin(request.kind, &request.name)
        || rules.is_bundled_and_not_downloadable(request.kind, &request.name)
}

fn find_plugin_file_in_cli_directory<'a>(
    request: &PluginLookupRequest,
    context: LookupContext<'a>,
) -> Option<(MachinePath, &'a DirectoryEntry)> {
    let folder = context.machine.plugin_files_beside_cli.get()?;
    let extensions: &[&str] = if context.platform.is_windows() { &[".exe", ".cmd"] } else { &[""] };
    let file = extensions
        .iter()
        .find_map(|ext| folder.find_file(&(request.executable_name() + ext), context.platform))?;
    Some((folder.path.join(&file.name), file))
}

pub fn find_candidates_in_cli_directory(
    request: &PluginLookupRequest,
    context: LookupContext,
) -> Vec<LookupCandidate> {
    let is_searched = context.cli_behaviors.is_bundled_plugin(request.kind, &request.name);
    let is_expected = is_shipped_with_cli(request, context.cli_behaviors);
    let beside = &context.machine.plugin_files_beside_cli;
    let not_checked_reason = beside
        .reason_if_unknown()
        .or(beside.get().and_then(|folder| folder.files.reason_if_unknown()));
    let candidate = match (find_plugin_file_in_cli_directory(request, context), not_checked_reason)
    {
        (Some((path, file)), _) => {
            let copy = PluginCopy {
                is_bundled_with_cli: true,
                ..PluginCopy::from_executable_path(Source::Bundled, path, Some(file.state), context)
            };
            if is_searched {
                let outcome = file.state.why_it_cannot_run().map(PluginSearchOutcome::Skipped);
                LookupCandidate::for_found_plugin_copy(
                    copy,
                    outcome.unwrap_or(PluginSearchOutcome::Selected),
                )
            } else {
                LookupCandidate::for_skipped_plugin_copy(copy, PluginSkipReason::NotBundled)
            }
        }
        (None, _) if !is_expected => return Vec::new(),
        (None, Some(not_checked_reason)) => {
            LookupCandidate::for_unchecked_search_location(Source::Bundled, not_checked_reason)
        }
        (None, None) => LookupCandidate::for_location_without_plugin(
            Source::Bundled,
            PluginNotFoundReason::NotInCliDirectory,
        ),
    };
    vec![candidate]
}
