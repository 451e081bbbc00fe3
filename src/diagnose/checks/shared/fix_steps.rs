//! Fix steps that change a stack's state or its provider versions.

use crate::core::Version;
use crate::core::knowledge::CliBehavior;
use crate::diagnose::advice::{Command, EnvVariable, FixStepPurpose, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::PinnedInState;
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::state::facts::{RepairFlag, StackId, StoredProvider};

/// `ignoreChanges` makes Pulumi send the value in the state instead of the program's value.
pub const STOP_IGNORING_CHANGES_ADVICE: &str = "set it to its current value in the cloud, and \
    remove it from `ignoreChanges` for the update that upgrades the provider. Otherwise the new \
    provider receives the old value from the state. Check in a preview that the value stays the \
    same.";

/// The caution that follows any advice to go back to an older provider version.
pub const DOWNGRADE_CAUTION: &str = "An older provider version may replace resources that a newer \
    version has already updated, so run a preview before the next update.";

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
