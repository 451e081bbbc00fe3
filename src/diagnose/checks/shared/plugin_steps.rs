//! Fix steps that install, replace or disable a plugin's files.

use crate::core::knowledge::CliBehavior;
use crate::core::{MachinePath, PluginSearchOutcome, Source, Version, text};
use crate::diagnose::advice::{Command, EnvVariable, FixStepPurpose, Step};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{LoggedPluginExecutable, OnPath};
use crate::plugins::facts::{CacheEntryName, PluginLookupRequest, ShimKind};
use crate::plugins::lookup::{LookupCandidate, PluginCopy, PluginRequestWithResult};

pub const REINSTALL_CLI_ADVICE: &str = "Reinstall the whole Pulumi release, with every `pulumi-*` \
    file in the same directory as `pulumi`.";

pub fn reinstall_plugin_step(request: &PluginLookupRequest, version: Option<Version>) -> Step {
    let plugin = text::name_with_version(&request.name, version.as_ref());
    Step::with_command(
        format!("Install {plugin} again."),
        Command::reinstall_plugin(request, version),
    )
}

/// An alternative step that installs a plugin from an archive, without network access. Returns
/// `None` if the request has no version, which Pulumi needs to install from a file, or if the
/// plugin comes from Git.
pub fn alternative_step_to_install_from_file(request: &PluginLookupRequest) -> Option<Step> {
    let text = "Or, if downloads are blocked, download the archive on another machine and \
                install from the file.";
    let has_archive = request.version.is_some() && !request.is_from_git();
    has_archive.then(|| {
        Step::with_command(text, Command::install_plugin_from_file(request))
            .with_purpose(FixStepPurpose::Alternative)
    })
}

/// Steps that remove or replace the copy of a plugin that Pulumi will run, wherever it is.
pub fn steps_to_replace_selected_plugin_copy(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
    selected_copy: &PluginCopy,
) -> Vec<Step> {
    let request = &plugin.request;
    if selected_copy.is_bundled_with_cli {
        return vec![Step::text_only(REINSTALL_CLI_ADVICE)];
    }
    let install = if is_requested_version_cached(&plugin.lookup.candidates) {
        None
    } else {
        step_to_install_plugin_first(context, request)
    };
    let steps = match (selected_copy.search_location, &selected_copy.path) {
        (Source::Attach, _) => vec![Step::with_command(
            "Unless you are debugging the plugin, unset the environment variable that makes \
             Pulumi attach to a running plugin.",
            Command::UnsetDebugAttachVariable(request.kind),
        )],
        (Source::Project, _) => {
            return vec![Step::text_only(format!(
                "Build {request} in the directory that the project file specifies, or remove its \
                 entry from the project file."
            ))];
        }
        (Source::Path, Some(path)) => {
            let next_on_path = (plugin.lookup.candidates.iter())
                .filter(|it| {
                    it.search_location == Source::Path
                        && it.outcome == PluginSearchOutcome::ShadowedByEarlierCopy
                })
                .filter_map(|it| it.plugin_copy.as_ref().filter(|copy| !copy.is_bundled_with_cli))
                .filter_map(|copy| Some((copy.path.as_ref()?, shim_kind(copy))));
            let copies: Vec<_> =
                [(path, shim_kind(selected_copy))].into_iter().chain(next_on_path).collect();
            steps_to_stop_using_plugins_on_path(context, request, &copies)
        }
        _ => {
            return vec![reinstall_plugin_step(
                request,
                selected_copy.cache_entry_name_and_version.clone().map(|(_, version)| version),
            )];
        }
    };
    install.into_iter().chain(steps).collect()
}

/// Whether the plugin cache contains a version of the plugin that satisfies the requested version.
/// `candidates` are the results of looking up that plugin.
pub fn is_requested_version_cached(candidates: &[LookupCandidate]) -> bool {
    candidates
        .iter()
        .any(|it| it.search_location == Source::Cache && it.has_copy_pulumi_would_accept())
}

fn shim_kind(copy: &PluginCopy) -> Option<ShimKind> {
    copy.binary.shim.as_ref().map(|shim| shim.kind)
}

/// Steps that remove or replace a plugin file mentioned in a log.
pub fn steps_to_replace_plugin_named_in_log(
    context: &CheckContext,
    file: Option<&LoggedPluginExecutable>,
) -> Vec<Step> {
    let Some(
        file @ LoggedPluginExecutable {
            kind,
            plugin_name: Some(name),
            cache_directory_version: cached_as,
            ..
        },
    ) = file
    else {
        return vec![Step::text_only(
            "Install the plugin again with `pulumi plugin install --reinstall`.",
        )];
    };
    let request = PluginLookupRequest::new_needed_regardless_of_state(*kind, name, None);
    if cached_as.is_some() {
        vec![reinstall_plugin_step(&request, cached_as.clone())]
    } else if context.plugin_ships_only_with_cli(*kind, name) {
        vec![Step::text_only(REINSTALL_CLI_ADVICE)]
    } else {
        let is_on_path = context.log.first_event_for_plugin::<OnPath>(name).is_some();
        let precaution = (!is_on_path).then(|| {
            Step::precaution(
                "If `plugins` or `packages` in `Pulumi.yaml` points to this file, rebuild the \
                 plugin or remove that entry. The steps below are only for a file on PATH.",
            )
        });
        let steps = steps_to_remove_plugin_from_path(context, &request, &file.path(), None);
        precaution.into_iter().chain(steps).collect()
    }
}

/// Steps that find and rename a plugin's executable on PATH. Use them if the log does not show
/// where the executable is.
pub fn steps_to_find_and_rename_plugin_on_path(
    context: &CheckContext,
    request: &PluginLookupRequest,
) -> Vec<Step> {
    let locate = Command::LocatePluginOnPath { kind: request.kind, name: request.name.clone() };
    let step = Step::with_command("Find the plugin's executable on PATH, and rename it.", locate);
    step_to_install_plugin_first(context, request).into_iter().chain([step]).collect()
}

/// Steps that stop Pulumi from using the plugin at `path`, which is in a directory on PATH.
pub fn steps_to_remove_plugin_from_path(
    context: &CheckContext,
    request: &PluginLookupRequest,
    path: &MachinePath,
    shim: Option<ShimKind>,
) -> Vec<Step> {
    step_to_install_plugin_first(context, request)
        .into_iter()
        .chain(steps_to_stop_using_plugins_on_path(context, request, &[(path, shim)]))
        .collect()
}

/// A step that installs the plugin into the cache. It must come before the step that removes the
/// copy in use, which may be the only working copy.
fn step_to_install_plugin_first(
    context: &CheckContext,
    request: &PluginLookupRequest,
) -> Option<Step> {
    if context.plugin_ships_only_with_cli(request.kind, &request.name) {
        return None;
    }
    let step = match request.version {
        Some(_) => Step::with_command(
            format!("First install {request}."),
            Command::install_plugin(request),
        ),
        None => Step::text_only(format!(
            "First check that `pulumi plugin ls` lists the version of {request} that you need. If \
             that version is not listed, install it."
        )),
    };
    Some(step.with_purpose(FixStepPurpose::PrepareForFix))
}

/// Returns fix steps that stop Pulumi from using the given copies of a plugin. `copies` must be in
/// the order in which their directories appear on PATH.
fn steps_to_stop_using_plugins_on_path(
    context: &CheckContext,
    PluginLookupRequest { kind, name, .. }: &PluginLookupRequest,
    copies: &[(&MachinePath, Option<ShimKind>)],
) -> Vec<Step> {
    let mut steps: Vec<_> = if context.plugin_ships_only_with_cli(*kind, name) {
        vec![Step::text_only(
            "Do not remove the plugin file, because it is part of a Pulumi installation. If you \
             run a different installation, put that installation's directory first on PATH.",
        )]
    } else {
        copies
            .iter()
            .map(|(path, shim)| step_to_disable_plugin_on_path(name, path, *shim))
            .collect()
    };
    for step in steps.iter_mut().skip(1) {
        step.text = format!("Pulumi would then use the next copy on PATH. {}", step.text);
    }
    let is_bundled = context.plugin_lookup_context.cli_behaviors.is_bundled_plugin(*kind, name);
    let rule =
        if is_bundled { CliBehavior::CanIgnorePathForBundled } else { CliBehavior::CanIgnorePath };
    steps.extend(alternative_step_to_ignore_plugins_on_path(context, rule));
    steps
}

fn step_to_disable_plugin_on_path(name: &str, path: &MachinePath, shim: Option<ShimKind>) -> Step {
    let rename =
        |text: &str| Step::with_command(text, Command::DisableFileByRenaming(path.clone()));
    if CacheEntryName::from_path_inside_entry(path.as_str()).is_some() {
        // This PATH directory is inside the plugin cache. Renaming the binary would break the cache
        // entry, which Pulumi would still treat as installed.
        return Step::text_only(format!("Remove {} from PATH.", path.parent()));
    }
    if path.as_str().starts_with("/nix/") || path.as_str().contains("/.nix-profile/") {
        return Step::text_only(
            "Remove the package that provides the plugin from your Nix environment.",
        );
    }
    match shim {
        Some(ShimKind::Asdf | ShimKind::Mise) => Step::text_only(format!(
            "Uninstall {name} from the version manager. If you only rename the shim, the version \
             manager recreates it."
        )),
        Some(ShimKind::Link) => rename("Rename the link on PATH, not the file that it points to."),
        Some(ShimKind::Chocolatey | ShimKind::Scoop) => rename(
            "Rename the shim. Do not remove its target first: Pulumi would still use the shim, \
             and the plugin would fail to start.",
        ),
        None => rename("Rename the plugin's file on PATH, so that Pulumi does not find it."),
    }
}

/// An alternative step that sets `PULUMI_IGNORE_AMBIENT_PLUGINS`, so that Pulumi ignores plugins on
/// PATH. `rule` is the CLI behavior that the step relies on, such as `CliBehavior::CanIgnorePath`.
/// Returns `None` if the CLI in use lacks that behavior.
pub fn alternative_step_to_ignore_plugins_on_path(
    context: &CheckContext,
    rule: CliBehavior,
) -> Option<Step> {
    let step = Step::with_command(
        "Or tell Pulumi to ignore PATH.",
        Command::SetEnvVariable(EnvVariable::IgnorePathPlugins),
    );
    context.cli_has_behavior(rule).then_some(step.with_purpose(FixStepPurpose::Alternative))
}
