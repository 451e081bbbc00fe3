//! Fix steps shared by several checks.

use crate::core::knowledge::CliBehavior;
use crate::core::{MachinePath, PluginSearchOutcome, Source, Version, text};
use crate::diagnose::advice::{Command, EnvVariable, FixStepPurpose, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{LoggedPluginExecutable, OnPath, PinnedInState};
use crate::plugins::facts::{CacheEntryName, Kind, PluginLookupRequest, ShimKind};
use crate::plugins::lookup::{LookupCandidate, PluginCopy, PluginRequestWithResult};
use crate::state::facts::{RepairFlag, StackId, StoredProvider};

pub const REINSTALL_CLI_ADVICE: &str = "Reinstall the whole Pulumi release, with every `pulumi-*` \
    file in the same directory as `pulumi`.";

pub fn reinstall_plugin_step(request: &PluginLookupRequest, version: Option<Version>) -> Step {
    let plugin = text::name_with_version(&request.name, version.as_ref());
    Step::with_command(
        format!("Install {plugin} again."),
        Command::reinstall_plugin(request, version),
    )
}

/// `ignoreChanges` makes Pulumi send the value in the state instead of the program's value.
pub const STOP_IGNORING_CHANGES_ADVICE: &str = "set it to its current value in the cloud, and \
    remove it from `ignoreChanges` for the update that upgrades the provider. Otherwise the new \
    provider receives the old value from the state. Check in a preview that the value stays the \
    same.";

/// The caution that follows any advice to go back to an older provider version.
pub const DOWNGRADE_CAUTION: &str = "An older provider version may replace resources that a newer \
    version has already updated, so run a preview before the next update.";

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

/// Steps for editing a state by hand. `edit` completes the sentence "In the state file, ...".
pub fn steps_to_edit_state_by_hand(edit: &str) -> Vec<Step> {
    vec![
        Step::with_stack_action("Export the state.", StackAction::ExportStateForEditing)
            .with_purpose(FixStepPurpose::PrepareForFix),
        Step::with_stack_action(
            format!("In the state file, {edit}."),
            StackAction::EditExportedFile,
        ),
        Step::with_stack_action(
            "Import the edited file. Pulumi validates it during the import.",
            StackAction::ImportEditedFile,
        ),
        step_to_preview_after_state_edit(),
    ]
}

/// Steps that run `stackscan repair`, import the result and run a preview. `text` describes the
/// repair.
pub fn repair_state_steps(text: impl Into<String>, flags: Vec<RepairFlag>) -> Vec<Step> {
    [repair_and_import_steps(text, flags), vec![step_to_preview_after_state_edit()]].concat()
}

pub fn repair_and_import_steps(text: impl Into<String>, flags: Vec<RepairFlag>) -> Vec<Step> {
    vec![
        Step::with_stack_action(text, StackAction::repair(flags)),
        Step::with_stack_action(
            "Review the changes that the repair lists, and import the repaired file if one was \
             written.",
            StackAction::ImportRepairedFile,
        ),
    ]
}

/// A step that replaces a provider's stored configuration with the program's.
pub fn step_to_update_stored_provider_config(context: &CheckContext) -> Step {
    if context.cli_has_behavior(CliBehavior::RefreshRunsProgram) {
        let text = "Refresh with the program's current provider configuration. `destroy` also \
                    accepts `--run-program`.";
        Step::with_stack_action(text, StackAction::RefreshWithProgram)
    } else {
        let text = "Just before you run `refresh` or `destroy`, run an update to save the new \
                    provider configuration in the state.";
        Step::with_stack_action(text, StackAction::Update)
    }
}

pub fn step_to_preview_after_state_edit() -> Step {
    Step::with_stack_action(
        "Run a preview, and check that it shows no new creates or deletes.",
        StackAction::Preview,
    )
}

/// Steps that update the whole stack to version `to` of a package. Only `stackscan upgrade` checks
/// whether such an update is safe, so only its reports include the update command. Other reports
/// tell the user to run `stackscan upgrade` first.
pub fn steps_to_update_whole_stack(
    context: &CheckContext,
    package: &str,
    to: &Version,
    text: &str,
) -> Vec<Step> {
    if context.upgrade_plan.is_some() {
        return vec![Step::with_stack_action(text, StackAction::Update)];
    }
    let check = StackAction::CheckUpgrade { package: package.into(), version: to.clone() };
    vec![
        Step::with_stack_action(format!("Check the upgrade to {package} {to}."), check)
            .with_purpose(FixStepPurpose::PrepareForFix),
        Step::with_stack_action("Preview the update.", StackAction::Preview)
            .with_purpose(FixStepPurpose::PrepareForFix),
        Step::text_only(format!(
            "{text} Run the update only if neither the upgrade check nor the preview showed a \
             problem."
        ))
        .with_purpose(FixStepPurpose::UpdateStack),
    ]
}

/// Steps for upgrading from a plugin version that has no build for the platform. `first_with_build`
/// is the first version that is built for the platform.
pub fn upgrade_steps_for_missing_build(
    context: &CheckContext,
    request: &PluginLookupRequest,
    first_with_build: Option<&Version>,
) -> Vec<Step> {
    let name = &request.name;
    let release = first_with_build
        .map_or("a version that has a build for this platform".into(), |first_with_build| {
            format!("{first_with_build} or later")
        });
    let steps = vec![
        Step::text_only(format!("Upgrade the {name} SDK to {release}.")),
        Step::text_only(
            "If the state still pins the old version, use an amd64 build of Pulumi to preview and \
             run one update. That update moves the stack to the new version.",
        ),
    ];
    [steps, alternative_steps_to_change_pinned_version(context, request, first_with_build)].concat()
}

/// Steps that change the provider version directly in the state, offered as an alternative to
/// changing it with `pulumi up`. They are needed when the pinned version cannot be downloaded,
/// because no update can run without it. `first_available` is the first version that can be
/// downloaded, if known.
pub fn alternative_steps_to_change_pinned_version(
    context: &CheckContext,
    request: &PluginLookupRequest,
    first_available: Option<&Version>,
) -> Vec<Step> {
    let name = &request.name;
    let Some(from) = &request.version else { return Vec::new() };
    if !state_may_require_plugin(context, request) {
        return Vec::new();
    }
    let sdks = context.project_sdks().iter();
    let sdk_versions = sdks.filter(|sdk| sdk.plugin == *name).map(|sdk| &sdk.plugin_version);
    let to = sdk_versions
        .filter(|it| {
            *it != from && first_available.is_none_or(|first_available| *it >= first_available)
        })
        .max()
        .or(first_available);
    let text = match to {
        Some(to) => {
            format!(
                "Change the provider's version in the state to {name} {to}. If the program's SDK \
                 is now at a different version, use the SDK's version instead."
            )
        }
        None => {
            "Change the version in the state to the SDK's new version. In the command, replace \
             VERSION with that version number."
                .into()
        }
    };
    let to = to.map_or("VERSION".into(), Version::to_string);
    let flag = RepairFlag::Repin { package: name.clone(), from: Some(from.clone()), to };
    let condition = "if the state pins the old version and Pulumi cannot continue without it";
    [vec![Step::start_alternative_fix_if(condition)], repair_state_steps(text, vec![flag])].concat()
}

/// Alternative steps that fix a provider whose stored download URL is wrong or missing.
pub fn alternative_steps_to_set_download_url(
    context: &CheckContext,
    request: &PluginLookupRequest,
    url: Option<&str>,
) -> Vec<Step> {
    let name = &request.name;
    if !state_may_require_plugin(context, request) {
        return Vec::new();
    }
    let text = match url {
        Some(_) => "Store the plugin publisher's download URL in the state.",
        None => {
            "Store the publisher's download URL in the state. In the command, replace URL with the \
             real download URL."
        }
    };
    let flag = RepairFlag::DownloadUrl { package: name.clone(), url: url.unwrap_or("URL").into() };
    let condition = "if the state contains the wrong download URL, which Pulumi will try on every \
        new machine";
    [vec![Step::start_alternative_fix_if(condition)], repair_state_steps(text, vec![flag])].concat()
}

/// Whether a stack's state may require the plugin. Assumes so if the only input is a log, because a
/// log does not show whether the state or the program requested the plugin.
fn state_may_require_plugin(context: &CheckContext, request: &PluginLookupRequest) -> bool {
    let is_log_only_input = context.stacks.is_empty() && !context.log.events.is_empty();
    request.kind == Kind::Resource
        && (is_log_only_input || !stacks_pinning_version(context, request).is_empty())
}

/// The stacks whose state pins the requested plugin version. If the request has no version, returns
/// every stack that has a provider of that package.
pub fn stacks_pinning_version(
    context: &CheckContext,
    request: &PluginLookupRequest,
) -> Vec<StackId> {
    let pins_version =
        |it: &StoredProvider| request.version.is_none() || it.plugin_version == request.version;
    let stacks = context
        .stacks_with_ids()
        .filter(|(_, stack)| stack.providers_of_package(&request.name).any(pins_version));
    stacks.map(|(id, _)| id).collect()
}

/// Returns a note that upgrading the program's SDK is not enough, because the state pins the
/// requested plugin version. Returns `None` if no such pin is known.
pub fn version_pinned_in_state_note(
    context: &CheckContext,
    request: &PluginLookupRequest,
) -> Option<String> {
    let name = &request.name;
    let version = request.version.as_ref()?;
    let in_log = context
        .log
        .events_of_type::<PinnedInState>()
        .any(|pin| pin.plugin == *name && pin.wanted == *version);
    let in_state =
        context.providers_of_package(name).any(|it| it.plugin_version == request.version);
    (in_log || in_state).then(|| {
        // A log alone does not prove that the state pins this version. Pulumi also prints a default
        // provider's name, which includes the version, when only the program requires that version.
        // Word the note as a condition in that case.
        let opening = if in_state {
            format!("The state pins {request}, so")
        } else {
            format!(
                "If the stack was ever updated with {request}, the state pins that version, and"
            )
        };
        format!(
            "{opening} upgrading the SDK is not enough. Pulumi needs the old plugin until one \
             update of the whole stack switches the resources to the new provider version."
        )
    })
}

pub fn cli_no_longer_supports_legacy_backend(context: &CheckContext) -> bool {
    context.cli.known_version().is_some()
        && context.cli_has_behavior(CliBehavior::LacksLegacyBackend)
}

/// A step that converts a self-managed backend from the legacy layout. The step shows `text` if the
/// CLI in use can still do the conversion, and otherwise tells the user to run an older CLI.
pub fn step_to_convert_legacy_backend(context: &CheckContext, text: &str) -> Step {
    if !cli_no_longer_supports_legacy_backend(context) {
        return Step::with_command(text, Command::UpgradeBackend);
    }
    let (name, value) = EnvVariable::AllowLegacyBackend.name_and_value();
    Step::text_only(format!(
        "Pulumi 3.275.0 and later cannot read the legacy layout at all. With an older Pulumi \
         (3.61.0 to 3.274.0), log in to the backend, set `{name}={value}`, and run `pulumi state \
         upgrade`."
    ))
}
