//! The reasons why a stack with no errors or warnings still cannot be called safe to upgrade.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::core::Version;
use crate::core::knowledge::catalogue;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::diagnose::checks::AnalysisInput;
use crate::project::facts::DependencyProblem;
use crate::state::facts::{StackState, StoredProvider, UncheckedStatePart};
use crate::upgrade::facts::{InconclusiveReason, UpgradeTargets};
use crate::upgrade::knowledge::known_bugs::CLI_PACKAGE;
use crate::upgrade::knowledge::sdk_changes::{self, SdkChangeList};

const CLI_DISPLAY_NAME: &str = "Pulumi";

/// A reason why stackscan could not fully check a stack's upgrade.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UncheckedReason {
    /// An input file could not be read or was skipped.
    IncompleteInput,
    /// The provider versions to upgrade to were taken from a project's SDKs, but the stack does not
    /// belong to that project.
    StackNotInUpgradedProject,
    UpgradedPackagesNotUsed,
    ResourceValuesTooLarge,
    /// The installed packages are out of date, so the next install will change their versions.
    InstalledPackagesOutdated,
    /// `--rehearse` skipped some of the stack's resources.
    RehearsalSkippedResources,
    RehearsalInconclusive(InconclusiveReason),
    ProviderVersionUnpinned {
        package: String,
    },
    /// The package's SDK could not be read, so the program may require any version of it.
    UnreadSdk {
        package: String,
    },
    /// The upgrade changes the major version. Only running the new plugin can show which resources
    /// it will replace.
    MajorUpgrade {
        package: String,
        state_checked_against: Option<CompatibilityDataSource>,
    },
    UnknownTargetVersion {
        package: String,
        version: Version,
    },
    SchemaVersionMismatch {
        package: String,
        schema_version: Version,
    },
}

/// What stackscan checked the state's resource types and inputs against, to find out whether the
/// new provider version accepts them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CompatibilityDataSource {
    Schema,
    TargetVersionSdk,
    /// stackscan's built-in lists of removed types and inputs.
    KnownBreakingChanges,
}

pub fn reasons_upgrade_is_unchecked(
    input: AnalysisInput,
    plan: &UpgradeTargets,
    stack: &StackState,
) -> Vec<UncheckedReason> {
    if plan.versions_come_from_project_sdks
        && !input.project.is_some_and(|project| project.owns_stack(stack))
    {
        return vec![UncheckedReason::StackNotInUpgradedProject];
    }
    let mut reasons = Vec::new();
    let has_unread_sdks = plan.versions_come_from_project_sdks
        && input.project.is_some_and(|it| !it.not_checked_messages.is_empty());
    let mut uses_a_target = plan.target_cli_version.is_some();
    for (name, versions) in provider_pins_by_name(stack) {
        if let Some(target) = plan.target_version_of(name) {
            uses_a_target = true;
            // Skip the packages that `--rehearse` tested. If that test was incomplete, the code
            // below reports it.
            if stack
                .provider_upgrade_rehearsals
                .iter()
                .all(|it| it.package != name && it.plugin_name != name)
            {
                reasons.extend(reason_package_is_unchecked(
                    input, plan, stack, name, target, &versions,
                ));
            }
        } else if has_unread_sdks
            && versions.iter().any(|(it, _)| {
                it.package == name && it.plugin_name.is_some() && it.resource_count > 0
            })
        {
            reasons.push(UncheckedReason::UnreadSdk { package: name.into() });
        }
        uses_a_target |= plan.packages_with_supplied_schema.contains(name);
    }
    if let Some(cli) = &plan.target_cli_version
        && *cli > CLI_VERSION_HISTORY.newest
        && !input.known_bugs.has_user_supplied_bug_for(CLI_PACKAGE)
    {
        reasons.push(UncheckedReason::UnknownTargetVersion {
            package: CLI_DISPLAY_NAME.into(),
            version: cli.clone(),
        });
    }
    let project = input.project.filter(|project| project.owns_stack(stack));
    let are_packages_outdated = project.is_some_and(|it| {
        it.dependency_problems.iter().any(DependencyProblem::install_would_change_version)
    });
    reasons.extend(are_packages_outdated.then_some(UncheckedReason::InstalledPackagesOutdated));
    let is_about_values = |part| {
        matches!(
            part,
            &UncheckedStatePart::ValuesTooLargeOrDeep { .. }
                | &UncheckedStatePart::ValuesOfUnnamedResources
        )
    };
    reasons.extend(
        stack
            .unchecked_state_parts
            .iter()
            .any(is_about_values)
            .then_some(UncheckedReason::ResourceValuesTooLarge),
    );
    let is_partial =
        stack.provider_upgrade_rehearsals.iter().any(|it| !it.skipped_resources.is_empty());
    reasons.extend(is_partial.then_some(UncheckedReason::RehearsalSkippedResources));
    let inconclusive = stack
        .provider_upgrade_rehearsals
        .iter()
        .flat_map(|it| it.resources_with_inconclusive_result());
    let uncertainties: BTreeSet<_> = inconclusive.map(|(_, why)| *why).collect();
    reasons.extend(uncertainties.into_iter().map(UncheckedReason::RehearsalInconclusive));
    reasons.extend((!uses_a_target).then_some(UncheckedReason::UpgradedPackagesNotUsed));
    reasons
}

/// A provider in the state, and the package or plugin version that it pins.
type ProviderWithPinnedVersion<'a> = (&'a StoredProvider, Option<&'a Version>);

/// Groups a stack's providers and pinned versions by name. Both package and plugin names are
/// included, because `--to` may name either a parameterized package or its underlying plugin.
fn provider_pins_by_name(stack: &StackState) -> BTreeMap<&str, Vec<ProviderWithPinnedVersion<'_>>> {
    let mut pins = BTreeMap::<&str, Vec<_>>::new();
    for provider in stack.all_providers() {
        let package_pin = (provider, provider.package_version.as_ref());
        pins.entry(&provider.package).or_default().push(package_pin);
        if let Some(plugin) = provider.plugin_name.as_ref().filter(|it| **it != provider.package) {
            pins.entry(plugin).or_default().push((provider, provider.plugin_version.as_ref()));
        }
    }
    pins
}

fn reason_package_is_unchecked(
    input: AnalysisInput,
    plan: &UpgradeTargets,
    stack: &StackState,
    name: &str,
    target: &Version,
    pins: &[ProviderWithPinnedVersion],
) -> Option<UncheckedReason> {
    let package = name.to_owned();
    // The package counts as unpinned if none of its providers pins a version, or if a provider with
    // no pinned version manages resources. Otherwise an unpinned provider does not matter, because
    // it has no resources for the upgrade to affect.
    let is_unpinned = pins.iter().all(|(_, version)| version.is_none())
        || pins.iter().any(|(provider, version)| version.is_none() && provider.resource_count > 0);
    if is_unpinned {
        return Some(UncheckedReason::ProviderVersionUnpinned { package });
    }
    if pins.iter().all(|(_, version)| version.is_none_or(|it| it == target)) {
        return None;
    }
    if let Some(schema_version) = plan.mismatched_schema_version(name) {
        return Some(UncheckedReason::SchemaVersionMismatch {
            package,
            schema_version: schema_version.clone(),
        });
    }
    let is_still_required = |version: &Version| {
        plan.versions_come_from_project_sdks
            && input.project.is_some_and(|it| it.has_sdk_at_version(name, version))
    };
    let has_resources = pins.iter().any(|(provider, _)| provider.resource_count > 0);
    let in_use = pins.iter().filter(|(provider, _)| provider.resource_count > 0 || !has_resources);
    let mut upgraded_versions =
        in_use.filter_map(|(_, version)| *version).filter(|it| !is_still_required(it));
    if let Some(from) = upgraded_versions.find(|from| from.major() != target.major()) {
        let was_checked = |it: &&SdkChangeList| {
            input.state_query_ids_in_snapshot.is_none_or(|ids| ids.contains(it.id))
        };
        let mut change_lists = sdk_changes::sdk_change_lists_for_package(name).filter(was_checked);
        let state_checked_against = if stack.packages_compared_with_target_sdk.contains(name) {
            Some(CompatibilityDataSource::TargetVersionSdk)
        } else if plan.were_inputs_checked_against_target(stack, name) {
            Some(CompatibilityDataSource::Schema)
        } else {
            change_lists
                .any(|it| it.applies_to_upgrade(Some(from), target))
                .then_some(CompatibilityDataSource::KnownBreakingChanges)
        };
        return Some(UncheckedReason::MajorUpgrade { package, state_checked_against });
    }
    let is_known = plan.were_inputs_checked_against_target(stack, name)
        || input.known_bugs.has_user_supplied_bug_for(name)
        || catalogue::is_likely_published(name, target);
    (!is_known).then(|| UncheckedReason::UnknownTargetVersion { package, version: target.clone() })
}

impl UncheckedReason {
    /// Whether this reason decides the stack's upgrade verdict even if the stack has warnings.
    /// Warnings normally give the verdict `NeedsEdits`, but with this reason the verdict is
    /// `Unchecked`.
    ///
    /// The caller ignores this result if one of the warnings says that the program must be edited
    /// before the upgrade.
    pub fn overrides_needs_edits_verdict(&self) -> bool {
        matches!(self, Self::MajorUpgrade { .. } | Self::InstalledPackagesOutdated)
    }
}

impl fmt::Display for UncheckedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IncompleteInput => f.write_str("Some of the input files were not read."),
            Self::StackNotInUpgradedProject => f.write_str(
                "The target versions come from the project's SDKs, but this stack does not belong \
                 to that project. Pass this stack's project to `--project`, or use `--to`.",
            ),
            Self::UpgradedPackagesNotUsed => f.write_str(
                "The stack uses none of the packages being upgraded, so nothing was compared.",
            ),
            Self::ResourceValuesTooLarge => {
                f.write_str("Some resource values were too large to check.")
            }
            Self::InstalledPackagesOutdated => f.write_str(
                "The installed package versions are not the ones that the program requires. \
                 Install the program's packages and check again.",
            ),
            Self::RehearsalSkippedResources => {
                f.write_str("Some of the stack's resources could not be checked by `--rehearse`.")
            }
            Self::RehearsalInconclusive(why) => {
                write!(
                    f,
                    "The result of `--rehearse` was inconclusive. {} {}",
                    why.explanation(),
                    why.suggested_fix()
                )
            }
            Self::UnreadSdk { package } => {
                write!(f, "Could not read which version of {package} the program requires.")
            }
            Self::ProviderVersionUnpinned { package } => {
                write!(
                    f,
                    "The state pins no version of {package}, so it is not known which version the \
                     upgrade starts from."
                )
            }
            Self::MajorUpgrade { package, state_checked_against } => {
                let compared = match state_checked_against {
                    Some(CompatibilityDataSource::Schema) => {
                        "The resource types and inputs in the state match the new schema."
                    }
                    Some(CompatibilityDataSource::TargetVersionSdk) => {
                        "The resource types and inputs in the state match the installed SDK."
                    }
                    Some(CompatibilityDataSource::KnownBreakingChanges) => {
                        "This stack uses none of the resource types or inputs that the upgrade is \
                         known to remove."
                    }
                    None => "The resource types and inputs in the state were not checked.",
                };
                write!(
                    f,
                    "This is a major version change for {package}. {compared} Add `--rehearse` to \
                     ask the new plugin which resources it would replace."
                )
            }
            Self::UnknownTargetVersion { package, version } => {
                let hint = if package == CLI_DISPLAY_NAME {
                    ""
                } else {
                    " Add `--rehearse` to test the upgrade with the plugin itself."
                };
                write!(
                    f,
                    "stackscan has no data on {package} {version}. That version may be private or \
                     new, or may not exist.{hint}"
                )
            }
            Self::SchemaVersionMismatch { package, schema_version } => {
                write!(
                    f,
                    "The schema given for {package} is for version {schema_version}, not the \
                     target version."
                )
            }
        }
    }
}
