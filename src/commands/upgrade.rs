//! The `stackscan upgrade` command.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::{CommandError, Error};
use super::options::Options;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::sys::System;
use crate::core::{InputFailure, Version, text};
use crate::diagnose::analysis::InputReadStatus;
use crate::diagnose::code::CheckCategory;
use crate::input::read::{Input, InputSource};
use crate::output::report::{Report, ReportKind};
use crate::project::facts::Sdk;
use crate::state::facts::{StackId, StackState};
use crate::upgrade::facts::{Target, UpgradeTargets};
use crate::upgrade::read::schema::{Schema, TargetAndCurrentSchemas};
use crate::upgrade::read::sdk_schema;

/// The versions to upgrade to. If no provider, CLI or operator version is set, the upgrade is to
/// the versions that the project's SDKs require.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Upgrade {
    /// The target provider versions.
    pub providers: Vec<Target>,
    /// The target CLI version.
    pub cli: Option<Version>,
    /// The target Kubernetes operator version, which implies the CLI version in its image.
    pub operator: Option<Version>,
    /// The schema file of each target version, by package name.
    pub schemas: BTreeMap<String, PathBuf>,
    /// The schema file of the provider version in use before the upgrade, by package name.
    ///
    /// This limits the report to the incompatibilities that the upgrade introduces. A resource
    /// input that the new schema in [`Self::schemas`] rejects is reported only if the old schema
    /// accepts it. Packages that are not in this map are compared with the new schema alone.
    pub from_schemas: BTreeMap<String, PathBuf>,
    /// Exit with status 3 (incomplete) if any stack gets the verdict `unchecked`. Default: true.
    pub fail_unchecked: bool,
}

impl Default for Upgrade {
    fn default() -> Self {
        Self {
            providers: Vec::new(),
            cli: None,
            operator: None,
            schemas: BTreeMap::new(),
            from_schemas: BTreeMap::new(),
            fail_unchecked: true,
        }
    }
}

/// Reports what would break if these stacks were upgraded, with a verdict for each stack. With no
/// input, it checks the enclosing project's stacks in a `file://` backend.
pub fn upgrade(mut inputs: Vec<Input>, to: &Upgrade, options: &Options) -> Result<Report, Error> {
    let has_no_input = inputs.is_empty();
    inputs.extend(
        (has_no_input && options.projects.is_none()).then_some(Input(InputSource::ProjectStacks)),
    );
    let target_cli = target_cli_version(to);
    let cli = target_cli.clone().unwrap_or_default();
    validate_upgrade_targets(to)?;
    let cli_version = cli.clone().or(options.cli_version.clone());
    let options = &Options { cli_version, ..options.clone() };
    RunConfig::load_config_and_run(options, |config| {
        let (schemas, failures) = read_schemas(&*config.host.system, to);
        let schema_version = |(name, pair): (&String, &TargetAndCurrentSchemas)| {
            Some((name.clone(), pair.target.version()?))
        };
        let mut plan = UpgradeTargets {
            target_cli_version: cli,
            allows_unchecked_stacks: !to.fail_unchecked,
            packages_with_supplied_schema: schemas.keys().cloned().collect(),
            schema_versions_by_package: schemas.iter().filter_map(schema_version).collect(),
            ..UpgradeTargets::default()
        };
        to.providers.iter().for_each(|target| plan.add_target(target.clone()));
        let mut collected = CollectedInputs::gather_inputs_and_projects(
            inputs,
            config,
            StateReadMode::ForUpgradeWithSchemas(schemas),
        )?;
        if has_no_input && collected.stacks.is_empty() && collected.lost_checkpoints.is_empty() {
            return Err(CommandError::NoStacks.into());
        }
        let unreadable_inputs = collected.input_failures.len();
        if target_cli.is_ok() {
            collected.pulumi_cli.kubernetes_operator_version.clone_from(&to.operator);
        }
        collected.input_failures.extend(target_cli.err().into_iter().chain(failures));
        if to.providers.is_empty() && to.cli.is_none() && to.operator.is_none() {
            plan = plan.with_sdk_versions_as_targets(collected.project.as_ref());
        }
        if plan.target_versions_by_package.is_empty() && collected.projects.is_empty() {
            plan.target_versions_by_package = plan.schema_versions_by_package.clone();
            plan.versions_come_from_project_sdks = false;
        }
        fail_if_target_versions_unusable(&mut collected, to, &plan);
        let completeness = if collected.input_failures.len() > unreadable_inputs {
            InputReadStatus::InvalidTargetVersion
        } else if unreadable_inputs > 0 || collected.may_have_unread_stacks() {
            InputReadStatus::Partial
        } else {
            InputReadStatus::Complete
        };
        compare_stacks_with_installed_sdks(&mut collected, &plan);
        collected.upgrade_plan = Some(plan);
        let ignores = &config.ignore_rules;
        let mut analysis = collected.analyse_projects(
            |input| input.required_plugins(),
            |analysis, input| analysis.compute_upgrade_verdicts(input, ignores, completeness),
        );
        analysis.apply_ignore_rules(
            &config.ignore_rules,
            &collected.active_check_categories(&[CheckCategory::Scan, CheckCategory::Upgrade]),
            &collected.stacks,
        );
        Ok(collected.build_report_of_kind(ReportKind::Upgrade, analysis))
    })
}

/// Compares each stack's resources with the SDK of the version to upgrade to. This is done only if
/// the stack's project has that SDK installed and the user gave no schema for the package.
fn compare_stacks_with_installed_sdks(collected: &mut CollectedInputs, plan: &UpgradeTargets) {
    let CollectedInputs {
        config,
        rereadable_inputs,
        stacks,
        project,
        projects,
        project_groups,
        ..
    } = collected;
    let mut stacks_with_projects = Vec::new();
    for (id, stack) in (0..).map(StackId).zip(&*stacks) {
        stacks_with_projects.extend(
            project.as_ref().filter(|it| it.owns_stack(stack)).map(|project| (id, project)),
        );
    }
    for (group, position) in project_groups.iter().filter_map(|it| Some((it, it.project_index?))) {
        stacks_with_projects.extend(group.stacks.iter().map(|id| (*id, &projects[position])));
    }
    let mut upgrades = Vec::new();
    for (stack, project) in stacks_with_projects {
        let plan = if plan.versions_come_from_project_sdks {
            &plan.with_sdk_versions_as_targets(Some(project))
        } else {
            plan
        };
        let is_target = |sdk: &&Sdk| {
            plan.target_version_of(&sdk.package) == Some(&sdk.package_version)
                && !plan.packages_with_supplied_schema.contains(&sdk.package)
        };
        upgrades.extend(project.sdks.iter().filter(is_target).map(|sdk| sdk_schema::SdkUpgrade {
            stack,
            project,
            sdk,
        }));
    }
    sdk_schema::compare_stacks_with_sdks(&config.host, rereadable_inputs, &upgrades, stacks);
}

fn target_cli_version(to: &Upgrade) -> Result<Option<Version>, InputFailure> {
    let (Some(operator), None) = (&to.operator, &to.cli) else {
        return Ok(to.cli.clone());
    };
    let why = match operator.major() {
        2.. => {
            "version 2 of the Kubernetes operator does not include a Pulumi CLI; pass the CLI \
             version of its workspace image to `--to-cli`"
        }
        _ => {
            "unknown operator version (Helm chart versions are numbered differently); pass the \
             version of the Pulumi CLI that the operator runs to `--to-cli`"
        }
    };
    let cli = CLI_VERSION_HISTORY
        .cli_version_bundled_with_operator(operator)
        .ok_or_else(|| InputFailure::new(format!("--to-operator {operator}"), why))?;
    Ok(Some(cli.clone()))
}

fn validate_upgrade_targets(to: &Upgrade) -> Result<(), Error> {
    let clashes = |target: &&Target| {
        to.providers
            .iter()
            .any(|other| other.provider_name == target.provider_name && other != *target)
    };
    if let Some(target) = to.providers.iter().find(clashes) {
        return Err(CommandError::ConflictingTargetVersions {
            package: target.provider_name.clone(),
        }
        .into());
    }
    if to.providers.iter().any(|target| target.provider_name == "pulumi") {
        return Err(CommandError::PulumiIsNotAProvider.into());
    }
    match to.from_schemas.keys().find(|name| !to.schemas.contains_key(*name)) {
        Some(name) => Err(CommandError::MissingTargetSchema { package: name.clone() }.into()),
        None => Ok(()),
    }
}

fn read_schemas(
    system: &dyn System,
    to: &Upgrade,
) -> (BTreeMap<String, TargetAndCurrentSchemas>, Vec<InputFailure>) {
    let mut failures = Vec::new();
    let mut read = |name: &str, file: &PathBuf| {
        Schema::read(system, file, name)
            .map_err(|why| failures.push(InputFailure::new(file.display(), why)))
            .ok()
    };
    let pair = |(name, file): (&String, &PathBuf)| {
        let pair = TargetAndCurrentSchemas {
            target: read(name, file)?,
            current: to.from_schemas.get(name).and_then(|file| read(name, file)),
        };
        Some((name.clone(), pair))
    };
    (to.schemas.iter().filter_map(pair).collect(), failures)
}

/// Records a failure if no version to upgrade to was given, or if no stack uses a package given to
/// `--to` or `--schema`. Otherwise an upgrade check that compared nothing would pass.
fn fail_if_target_versions_unusable(
    collected: &mut CollectedInputs,
    to: &Upgrade,
    plan: &UpgradeTargets,
) {
    let providers = || collected.stacks.iter().flat_map(StackState::all_providers);
    let used: BTreeSet<_> = providers()
        .flat_map(|provider| {
            provider.plugin_name.iter().flat_map(|plugin| [plugin, &provider.package])
        })
        .collect();
    let mut unused_targets: Vec<_> = to
        .providers
        .iter()
        .map(|target| ("--to", &target.provider_name))
        .chain(to.schemas.keys().map(|name| ("--schema", name)))
        .collect();
    unused_targets.retain(|(_, name)| !used.contains(name));
    let used_packages_hint = if used.is_empty() {
        String::new()
    } else {
        format!("; the stacks use {}", text::join_with_and(&used))
    };
    let mut failures: Vec<_> = unused_targets
        .iter()
        .map(|(flag, name)| {
            InputFailure::new(
                format!("{flag} {name}"),
                format!("none of the stacks uses {name}{used_packages_hint}"),
            )
        })
        .collect();
    let is_owned = |stack: &StackState| {
        collected.project.as_ref().is_some_and(|project| project.owns_stack(stack))
    };
    let has_sdks = |position: usize| !collected.projects[position].sdks.is_empty();
    let upgrades_to_sdks = !plan.target_versions_by_package.is_empty()
        && collected.stacks.iter().any(is_owned)
        || collected
            .project_groups
            .iter()
            .any(|it| !it.stacks.is_empty() && it.project_index.is_some_and(has_sdks));
    let has_target = to.cli.is_some()
        || to.operator.is_some()
        || !to.schemas.is_empty()
        || !to.providers.is_empty();
    if !has_target && !upgrades_to_sdks {
        let why = "no upgrade target was given: pass `--to`, `--to-cli` or `--to-operator`, or \
            run this command in the Pulumi project that owns the stacks, with its packages \
            installed";
        failures.push(InputFailure::new("upgrade", why));
    }
    if collected.stacks.is_empty() && collected.input_failures.is_empty() {
        failures.push(InputFailure::new("upgrade", "no stack was given to check"));
    }
    collected.input_failures.extend(failures);
}
