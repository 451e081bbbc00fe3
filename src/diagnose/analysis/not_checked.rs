//! Builds the "Not checked" section of a report, so that users do not mistake a skipped check for
//! one that passed.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::{CliBehavior, catalogue};
use crate::core::{NotCheckedItem, NotCheckedTopic, ReferenceStatus, Source, text};
use crate::diagnose::checks::CheckContext;
use crate::plugins::facts::{CliVersionSource, Kind};
use crate::plugins::lookup::{PluginCopy, PluginRequestWithResult};
use crate::state::facts::{
    CHECKS_ABSENT_FROM_OLD_SNAPSHOTS, PackageVersionRange, PassphraseSaltComparison,
    ProviderSettingRisk, StackState, StateHealth, VersionRequirement,
};
use crate::upgrade::knowledge::majors;
use crate::upgrade::knowledge::sdk_changes::{self, SdkChangeList};

const NO_PROJECT_MESSAGE: &str = "The plugins that the program requires were not checked, because \
    a stack's state does not list them. Pass the project directory to `--project`.";
const PROGRAM_CHANGES_NOT_CHECKED_MESSAGE: &str = "Changes to the program were not checked. \
    stackscan checks only the resource inputs that were last deployed, so preview before you \
    update.";

pub fn list_what_was_not_checked(context: &CheckContext) -> Vec<NotCheckedItem> {
    let mut machine_messages = if context.skips_machine_inspection {
        Vec::new()
    } else {
        describe_machine_inspection_gaps(context)
    };
    machine_messages.extend(cli_version_caveat(context));
    machine_messages.extend(
        context
            .plugins_with_selected_copy()
            .filter_map(|(plugin, it)| unreadable_version_message(plugin, it)),
    );
    let unread = context.stacks.iter().flat_map(|stack| &stack.unchecked_state_parts);
    let mut stack_messages: Vec<_> = unread.map(ToString::to_string).collect();
    stack_messages.extend(list_checks_unavailable_for_snapshot(context));
    stack_messages.extend(
        context
            .version_requirements
            .iter()
            .filter_map(|rule| unchecked_requirement_message(rule, context)),
    );
    stack_messages.extend(describe_skipped_state_checks(context));
    let is_redirected =
        context.scanned_machine.is_setting_enabled(|settings| settings.has_download_url_overrides);
    let redirect =
        "Could not check where `PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES` redirects downloads.";
    let with_topic = |topic: NotCheckedTopic, texts: Vec<String>| {
        texts.into_iter().map(move |it| topic.with_message(it))
    };
    with_topic(NotCheckedTopic::InstalledPluginsOrCli, machine_messages)
        .chain(with_topic(
            NotCheckedTopic::Project,
            context.project.map(|it| it.not_checked_messages.clone()).unwrap_or_default(),
        ))
        .chain(describe_mixed_pulumi_and_sst_inputs(context))
        .chain(describe_stacks_without_project(context))
        .chain(with_topic(NotCheckedTopic::Stacks, stack_messages))
        .chain(describe_unchecked_resource_inputs(context))
        .chain(with_topic(NotCheckedTopic::Upgrade, describe_upgrade_check_limitations(context)))
        .chain(with_topic(NotCheckedTopic::Stacks, messages_for_mistyped_package_names(context)))
        .chain(is_redirected.then(|| NotCheckedTopic::InstalledPluginsOrCli.with_message(redirect)))
        .chain(with_topic(
            NotCheckedTopic::RoutineLimitation,
            describe_routine_report_caveats(context),
        ))
        .chain(describe_unread_stack_references(context))
        .collect()
}

fn describe_mixed_pulumi_and_sst_inputs(context: &CheckContext) -> Option<NotCheckedItem> {
    let mut all = context
        .stacks
        .iter()
        .map(|it| it.deployment_tool)
        .chain(context.project.map(|it| it.deployment_tool()));
    let other = all.find(|it| !context.scanned_machine.can_look_up_plugins_for(*it))?.name();
    Some(NotCheckedTopic::Stacks.with_message(format!(
        "The plugins that {other} runs were not checked, because {other} and {} have separate \
         plugin caches. Check each tool's stacks and projects in a separate run.",
        context.scanned_machine.deployment_tool.name()
    )))
}

fn describe_unread_stack_references(context: &CheckContext) -> Option<NotCheckedItem> {
    let mut references = context.stacks.iter().flat_map(|stack| &stack.stack_references);
    references.any(|it| it.status == ReferenceStatus::NotRead).then(|| {
        NotCheckedTopic::RoutineLimitation.with_message(
            "Some stack references were not checked, because the stacks that they refer to were \
             not read. To check them, scan the whole backend.",
        )
    })
}

fn unchecked_requirement_message(
    VersionRequirement { allowed, .. }: &VersionRequirement,
    context: &CheckContext,
) -> Option<String> {
    let package = &*allowed.package;
    let unpinned = context.stacks_with_ids().filter(|(_, stack)| {
        context.target_version(stack, package).is_none()
            && stack
                .providers_of_package(package)
                .any(|it| it.version_from_inputs_or_name().is_none())
    });
    let names: Vec<_> = unpinned.map(|(id, _)| context.stack_name(id)).collect();
    if names.is_empty() {
        if context.providers_of_package(package).next().is_some() {
            return None;
        }
        let hint = catalogue::did_you_mean_hint(package)?;
        return Some(format!(
            "The `[[require]]` entry for {package} was not checked, because no package with that \
             name is published.{hint}"
        ));
    }
    Some(no_pinned_provider_version_message(allowed, names))
}

/// Builds the message that lists the stacks that could not be checked against `range`, because
/// their state does not pin a version of the package's provider.
pub(super) fn no_pinned_provider_version_message(
    range: &PackageVersionRange,
    stack_names: Vec<impl Display>,
) -> String {
    format!(
        "Could not check whether the version of {} is in the range {}, because these stacks do \
         not pin a version of that provider: {}.",
        range.package,
        range.range_text(),
        text::join_with_and(stack_names)
    )
}

/// Reports entries in the user's `--known-bad` files whose package name looks mistyped, such as
/// `AWS` or `@pulumi/aws`. Without this message, those entries would silently match nothing.
fn messages_for_mistyped_package_names(context: &CheckContext) -> Vec<String> {
    let is_unused = |name: &str| context.resolved_plugins.iter().all(|it| it.request.name != name);
    let mistyped =
        context.known_bugs.bugs_with_invalid_package_name().filter(|bug| is_unused(&bug.package));
    mistyped.map(|bug| {
        format!(
            "The entry {} in a file of known-bad versions was not checked: its package must be a \
             plugin name such as `aws`, but is `{}`.",
            bug.id, bug.package
        )
    })
    .collect()
}

/// Returns a message for each part of the scanned machine that stackscan could not read, such as
/// PATH or another location that Pulumi searches for plugins.
fn describe_machine_inspection_gaps(context: &CheckContext) -> Vec<String> {
    let machine = context.scanned_machine;
    let mut messages: Vec<_> = context
        .resolved_plugins
        .iter()
        .flat_map(|it| it.lookup.unchecked_locations.clone())
        .collect();
    if context.resolved_plugins.is_empty() {
        messages.extend(machine.search_path.reason_if_unknown().cloned());
    }
    messages.extend(machine.not_checked_messages.iter().cloned());
    messages
}

/// Returns the caveats that apply to most runs, such as an unknown CLI version, for the report's
/// "Not checked" section. They are kept apart from the other entries because the report's summary
/// or a stack's upgrade verdict already mentions them.
fn describe_routine_report_caveats(context: &CheckContext) -> Vec<String> {
    let mut messages = Vec::new();
    if let CliVersionSource::AssumedLatest(why) = &context.cli.version_source
        && !context.skips_machine_inspection
    {
        messages.push(format!(
            "The CLI version is unknown, because {why}. Assuming Pulumi {}; use `--cli-version` \
             to specify another version.",
            CLI_VERSION_HISTORY.newest
        ));
    }
    if context.upgrade_plan.is_some_and(|plan| !plan.target_versions_by_package.is_empty()) {
        messages.push(PROGRAM_CHANGES_NOT_CHECKED_MESSAGE.into());
    }
    messages
}

fn cli_version_caveat(context: &CheckContext) -> Option<String> {
    if let Some(cli) = context.cli.known_version() {
        let newest = &CLI_VERSION_HISTORY.newest;
        return (cli > newest).then(|| {
            format!(
                "Changes in Pulumi after {newest} were not checked. Assuming that {cli} behaves \
                 like {newest}."
            )
        });
    }
    let has_unused_provider = |stack: &&StackState| {
        stack.providers.iter().any(|it| it.resource_count == 0 && it.plugin_name.is_some())
    };
    let oldest_cli = (context.stacks.iter().filter(has_unused_provider))
        .filter_map(|stack| stack.written_by.as_ref())
        .filter(|cli| !CliBehavior::StartsProvidersOnDemand.cli_version_range().contains(cli))
        .min();
    oldest_cli.map(|cli| {
        format!(
            "Pulumi {cli} last wrote the state of one of the stacks, and stackscan could not \
             check whether you still use that version. That version needs a plugin for every \
             provider in the state, even a provider that no resource uses."
        )
    })
}

fn unreadable_version_message(
    PluginRequestWithResult { request, .. }: &PluginRequestWithResult,
    copy: &PluginCopy,
) -> Option<String> {
    let why = copy.binary.version.reason_if_unknown()?;
    // Bundled plugins usually have no readable version, and Pulumi does not require one from them.
    let is_version_required =
        request.version.is_some() || request.kind == Kind::Language && !copy.is_bundled_with_cli;
    let is_seen = copy.path.is_some() || copy.search_location == Source::Attach;
    let hint = if copy.has_executable_file {
        " Use `--probe` to ask the plugin for its version."
    } else {
        ""
    };
    (is_version_required && is_seen && copy.binary.defect.is_none()).then(|| {
        format!(
            "Could not check the version that {request} ({}) reports: {why}.{hint}",
            copy.search_location
        )
    })
}

fn describe_stacks_without_project(context: &CheckContext) -> Option<NotCheckedItem> {
    let stacks_outside_project = context.stacks.len() - context.project_stacks().count();
    if stacks_outside_project == 0 {
        return None;
    }
    Some(match context.project {
        Some(project) => {
            let stacks = text::count_with_noun(stacks_outside_project, "stack");
            NotCheckedTopic::Stacks.with_message(format!(
                "The Pulumi program of {stacks} outside the project {} was not checked, because \
                 stackscan read only that project.",
                project.name
            ))
        }
        None => NotCheckedTopic::NoProject.with_message(NO_PROJECT_MESSAGE),
    })
}

/// Lists the checks that cannot run on a stackscan snapshot. A snapshot contains data only for the
/// checks that existed in the stackscan version that created it.
fn list_checks_unavailable_for_snapshot(context: &CheckContext) -> Option<String> {
    let recorded_query_ids = context.state_query_ids_in_snapshot?;
    let used: HashSet<_> = context.all_providers().map(|provider| &*provider.package).collect();
    let bugs = context.known_bugs.bugs_in_packages_where(|package| used.contains(package));
    let mut ids: Vec<_> = bugs.filter(|bug| bug.state.is_some()).map(|bug| &*bug.id).collect();
    if context.upgrade_plan.is_some() {
        let majors = majors::all_major_versions().filter(|major| used.contains(&*major.package));
        ids.extend(majors.flat_map(|major| &major.changes).map(|change| &*change.id));
        let upgrades =
            || context.stacks.iter().flat_map(|stack| context.find_provider_upgrades(stack));
        let is_crossed = |list: &&SdkChangeList| {
            upgrades().any(|it| {
                it.provider.package == list.package
                    && list.applies_to_upgrade(Some(&it.current_version), it.target_version)
            })
        };
        ids.extend(
            sdk_changes::all_sdk_change_lists().iter().filter(is_crossed).map(|list| list.id),
        );
    }
    ids.retain(|id| !recorded_query_ids.contains(*id));
    (!ids.is_empty()).then(|| {
        format!(
            "The file from `stackscan snapshot` lacks the data needed to check for {}. Use a \
             stack export instead.",
            text::join_with_and(ids)
        )
    })
}

/// Lists what the state health checks could not examine. Each entry gives a total for all stacks.
fn describe_skipped_state_checks(context: &CheckContext) -> Vec<String> {
    let total = |count: &dyn Fn(&StateHealth) -> usize, noun| {
        let sum = context
            .stacks_with_health_data()
            .fold(0, |sum, (.., it)| count(it).saturating_add(sum));
        (sum > 0).then(|| text::count_with_noun(sum, noun))
    };
    let encrypted = |it: &StateHealth| {
        it.settings
            .iter()
            .filter(|it| it.kind == ProviderSettingRisk::EncryptedDocumentMayHoldToken)
            .count()
    };
    let unchecked_modules = |it: &StateHealth| {
        let unchecked =
            it.dynamic_resources_by_modules.iter().filter(|code| code.missing_modules.is_none());
        unchecked.fold(0, |sum, code| code.resources.count.saturating_add(sum))
    };
    let older = context.stacks.len() - context.stacks_with_health_data().count();
    let messages = [
        (older > 0).then(|| {
            format!(
                "Some checks were skipped for {}, because the snapshot is from an older stackscan: \
                 secrets, provider settings, pending deletes, ids, URNs, state size and dynamic \
                 provider code. Use a new snapshot or an export.",
                text::count_with_noun(older, "stack")
            )
        }),
        total(
            &|it| usize::from(it.secrets.salt_check == PassphraseSaltComparison::Unreadable),
            "stack",
        )
        .map(|stacks| {
            format!(
                "The `encryptionsalt` of {stacks} was not checked, because \
                     `Pulumi.STACK.yaml` is not valid YAML."
            )
        }),
        total(&encrypted, "encrypted provider setting").map(|settings| {
            format!(
                "Could not check {settings} (for example, a kubeconfig) for short-lived tokens."
            )
        }),
        total(&|it| it.unreadable_dynamic_resource_count, "dynamic resource").map(|resources| {
            format!(
                "The serialized provider code of {resources} was not checked, because it is \
                 encrypted or pickled."
            )
        }),
        total(&unchecked_modules, "dynamic resource").map(|resources| {
            format!(
                "Could not check whether the serialized provider code of {resources} \
                 can still find its modules. This check needs the stack's state and its project \
                 directory, with the packages installed in `node_modules`."
            )
        }),
    ];
    let has_health = context.stacks_with_health_data().next().is_some();
    let recorded_query_ids = if has_health { context.state_query_ids_in_snapshot } else { None };
    let newer = CHECKS_ABSENT_FROM_OLD_SNAPSHOTS
        .iter()
        .filter(|check| recorded_query_ids.is_some_and(|ids| !ids.contains(check.check_id)));
    let newer_checks = newer.map(|check| check.not_checked_text).map(|check_name| {
        format!(
            "{check_name}: not checked, because the stackscan snapshot was made by an older \
             version of stackscan. Use a new snapshot."
        )
    });
    messages.into_iter().flatten().chain(newer_checks).collect()
}

/// Returns a "Not checked" entry for each provider upgrade whose new version was not compared with
/// the resource inputs in the state. That comparison needs the new version's SDK, schema or plugin.
fn describe_unchecked_resource_inputs(context: &CheckContext) -> Vec<NotCheckedItem> {
    let Some(plan) = context.upgrade_plan else { return Vec::new() };
    let mut is_major_by_target = BTreeMap::new();
    for stack in context.stacks {
        for upgrade in context.find_provider_upgrades(stack) {
            let package = &upgrade.provider.package;
            let was_compared =
                stack.provider_upgrade_rehearsals.iter().any(|done| done.package == *package)
                    || stack.packages_compared_with_target_sdk.contains(package)
                    || plan.packages_with_supplied_schema.contains(package);
            if !was_compared {
                *is_major_by_target.entry((package, upgrade.target_version)).or_insert(true) &=
                    upgrade.current_version.major() < upgrade.target_version.major();
            }
        }
    }
    let to_not_checked = |((package, to), is_major)| {
        let schema = if context.cli_has_behavior(CliBehavior::HasGetSchemaCommand) {
            format!("`pulumi package get-schema {package}@{to}`")
        } else {
            "that version's `schema.json`".into()
        };
        // Give this "Not checked" entry a low priority for a major upgrade. The stack's upgrade
        // verdict or the `major-upgrade` finding already tells the user that the inputs were not
        // compared.
        let topic =
            if is_major { NotCheckedTopic::RoutineLimitation } else { NotCheckedTopic::Upgrade };
        topic.with_message(format!(
            "Resource inputs were not checked against {package} {to}. To check them, add \
             `--rehearse` to run that plugin, or save {schema} to a file and add `--schema \
             {package}=FILE`."
        ))
    };
    is_major_by_target.into_iter().map(to_not_checked).collect()
}

fn describe_upgrade_check_limitations(context: &CheckContext) -> Vec<String> {
    let Some(plan) = context.upgrade_plan else { return Vec::new() };
    let mut messages = Vec::new();
    for (package, to) in &plan.target_versions_by_package {
        messages.extend(plan.targets_with_incomplete_version.get(package).map(|text| {
            format!("Later versions of {package} were not checked, because the target `{text}` means exactly {to}.")
        }));
        messages.extend(plan.mismatched_schema_version(package).map(|stated| {
            format!(
                "Resource inputs were checked against the schema of {package} {stated} instead of \
                 {to}, because the schema file is for version {stated}."
            )
        }));
    }
    messages.extend(
        context.stacks.iter().flat_map(|stack| describe_unchecked_upgrades(context, stack)),
    );
    if context.state_query_ids_in_snapshot.is_some()
        && !plan.packages_with_supplied_schema.is_empty()
    {
        messages.push(
            "The stacks in the stackscan snapshot were not compared with the provider schemas, \
             because a stackscan snapshot contains no resource inputs. Use a stack export \
             instead."
                .into(),
        );
    }
    messages
}

fn describe_unchecked_upgrades<'a>(
    context: &CheckContext<'a>,
    stack: &'a StackState,
) -> Vec<String> {
    let upgraded_packages: HashSet<_> =
        context.find_provider_upgrades(stack).iter().map(|it| &it.provider.package).collect();
    let mut messages = Vec::new();
    for provider in stack.all_providers() {
        let package = &provider.package;
        let Some(to) = context.target_version(stack, package) else { continue };
        match provider.version_from_inputs_or_name() {
            _ if stack.was_upgrade_conclusively_rehearsed(package) => {}
            None => messages.push(format!(
                "Breaking changes in {package} were not checked, because the state does not pin a \
                 version to compare with the target version."
            )),
            Some(from) if !upgraded_packages.contains(package) && from.major() != to.major() => {
                messages.push(format!(
                    "The upgrade from {package} {from} was not checked, because the stack also \
                     has a provider at {to}, so stackscan assumes that the program is already \
                     upgraded."
                ))
            }
            Some(_) => {}
        }
    }
    messages
}
