//! Reads the stacks, the machine and the project that a command works on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use super::config::RunConfig;
use super::error::{CommandError, Error};
use super::options::{MachineSource, Options};
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::sst::SST_RELEASES;
use crate::core::sys::{self, System, parallel};
use crate::core::{
    DeploymentTool, InputFailure, InputPaths, MachineInfoOrigin, MachinePath, MaybeKnown,
    NotCheckedItem, NotCheckedTopic, Version,
};
use crate::diagnose::analysis::monorepo::ProjectWithStacks;
use crate::diagnose::analysis::{Analysis, references};
use crate::diagnose::checks::{AnalysisInput, common_deployment_tool, integrity_rules};
use crate::input::facts::LostCheckpoint;
use crate::input::read::snapshot::Snapshot;
use crate::input::read::{Input, LoadedInputs, PulumiCli, RereadableInput};
use crate::logs::facts::Log;
use crate::output::report::{RepairPlan, Report, ReportKind, StackscanRunDetails};
use crate::plugins::facts::{CliInUse, CliVersionSource, Machine, PluginLookupRequest};
use crate::plugins::read::MachineDescription;
use crate::project::facts::{Project, SstInstallation};
use crate::state::facts::StackState;
use crate::state::read::StateReadPlan;
use crate::upgrade::facts::UpgradeTargets;
use crate::upgrade::read::schema::TargetAndCurrentSchemas;
use crate::{input, plugins, project};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const NO_MACHINE_INSPECTED_MESSAGE: &str = "Could not check which plugin binaries Pulumi will \
    run, because no machine was inspected. Pass `--machine local` or `--machine SNAPSHOT`.";

/// How much information to collect about the resources in each state.
pub enum StateReadMode {
    /// Collect enough resource data to check the pinned provider versions.
    ForPinnedVersions,
    /// Look for the resources that any known bug or breaking change affects, so that an upgrade to
    /// any provider version can be checked.
    ForUpgradeToAnyVersion,
    /// Prepare for `stackscan upgrade`. Like `ForUpgradeToAnyVersion`, but the resources are also
    /// compared with the project's SDKs and with the provider schemas in this map, which is keyed
    /// by package name.
    ForUpgradeWithSchemas(BTreeMap<String, TargetAndCurrentSchemas>),
    /// Collect enough resource data to check the pinned provider versions. Do not look at this
    /// computer's installed plugins or search for a `Pulumi.yaml` unless the options ask for that.
    GivenInputsOnly,
    /// Read the same data as `GivenInputsOnly`, and also keep each stack's list of resources.
    GivenInputsWithResourceLists,
}

/// Everything that a command has read: the stacks, the machine, the projects and the log.
pub struct CollectedInputs<'s> {
    pub config: &'s RunConfig<'s>,
    pub stacks: Vec<StackState>,
    pub lost_checkpoints: Vec<LostCheckpoint>,
    /// The state files and streams, kept so that `--rehearse` can read them again.
    pub rereadable_inputs: Vec<RereadableInput>,
    pub machine: Machine,
    pub machine_info_origin: MachineInfoOrigin,
    pub project: Option<Project>,
    pub project_was_read_from_disk: bool,
    /// The projects found by `--projects`. `project_groups` lists the stacks of each project. Both
    /// fields are empty without that flag.
    pub projects: Vec<Project>,
    pub project_groups: Vec<ProjectWithStacks>,
    /// How many stacks `--only` filtered out. `None` if that flag was not given.
    pub excluded_stack_count: Option<usize>,
    pub pulumi_cli: CliInUse,
    pub log: Log,
    pub upgrade_plan: Option<UpgradeTargets>,
    /// The ids of the state queries that were run on the stacks. A state query looks for resources
    /// that a known bug or breaking change affects.
    pub evaluated_state_query_ids: BTreeSet<String>,
    pub is_from_stackscan_snapshot: bool,
    pub input_failures: Vec<InputFailure>,
    pub not_checked_items: Vec<NotCheckedItem>,
    has_unreadable_input: bool,
    /// Whether `--all-stacks` was one of the inputs.
    pub has_all_stacks_flag: bool,
}

impl<'s> CollectedInputs<'s> {
    pub fn gather(
        inputs: Vec<Input>,
        config: &'s RunConfig,
        depth: StateReadMode,
    ) -> Result<Self, Error> {
        let is_inputs_only = matches!(
            depth,
            StateReadMode::GivenInputsOnly | StateReadMode::GivenInputsWithResourceLists
        );
        let plan = build_state_read_plan(config, depth);
        let progress = &*config.options.progress.0;
        let (loaded, _) = parallel::join(
            || input::read::load_inputs(inputs, &plan, &create_pulumi_cli(config), progress, None),
            // Parse the built-in data on Pulumi CLI versions now, because the other threads are
            // idle while the input files are listed.
            || LazyLock::force(&CLI_VERSION_HISTORY),
        );
        Self::from_loaded_inputs(loaded, &plan, config, is_inputs_only)
    }

    /// Takes stacks that are already loaded, and reads the rest of what a command needs: the
    /// installed plugins, the Pulumi CLI version and the project. `plan` must be the
    /// [`StateReadPlan`] that the stacks were loaded with.
    pub fn from_loaded_inputs(
        loaded: LoadedInputs,
        plan: &StateReadPlan,
        config: &'s RunConfig,
        is_inputs_only: bool,
    ) -> Result<Self, Error> {
        let options = config.options;
        let LoadedInputs {
            mut stacks,
            referenced_stacks,
            mut snapshots,
            mut failures,
            not_checked_items,
            lost_checkpoints,
            rereadable_inputs,
            used_all_stacks_flag,
            ..
        } = loaded;
        if let [(first, _), (second, _), ..] = &snapshots[..] {
            return Err(CommandError::MoreThanOneSnapshot(first.clone(), second.clone()).into());
        }
        add_failed_bucket_requests(&mut failures, &*config.host.system);
        references::resolve_stack_references(&mut stacks, &referenced_stacks);
        let snapshot = snapshots.pop();
        let mut collected = Self {
            config,
            has_unreadable_input: !failures.is_empty(),
            has_all_stacks_flag: used_all_stacks_flag,
            stacks,
            machine: Machine::unknown(NO_MACHINE_INSPECTED_MESSAGE),
            machine_info_origin: MachineInfoOrigin::None,
            project: None,
            project_was_read_from_disk: false,
            projects: Vec::new(),
            project_groups: Vec::new(),
            excluded_stack_count: None,
            log: Log::default(),
            upgrade_plan: None,
            pulumi_cli: CliInUse {
                version: CLI_VERSION_HISTORY.newest.clone(),
                version_source: CliVersionSource::InstalledCli,
                kubernetes_operator_version: None,
            },
            evaluated_state_query_ids: plan.evaluated_state_query_ids(),
            lost_checkpoints,
            rereadable_inputs,
            is_from_stackscan_snapshot: snapshot.is_some(),
            input_failures: [config.config_file_failures.clone(), failures].concat(),
            not_checked_items,
        };
        let sst = collected.find_sst_installation(snapshot.is_none() && !is_inputs_only);
        let snapshot_cli =
            collected.load_machine_info(snapshot.as_ref(), is_inputs_only, sst.as_ref());
        collected.ensure_plugins_can_start()?;
        if let Some(sst) = sst.filter(|_| collected.machine_info_origin == MachineInfoOrigin::None)
        {
            collected.machine.mark_as_run_by_sst(
                sst.version.as_ref().and_then(|it| SST_RELEASES.cli_version(it)),
            );
        }
        collected.choose_cli_version(options.cli_version.clone().or(snapshot_cli));
        if let Some((_, snapshot)) = snapshot {
            collected.merge_snapshot(snapshot);
        }
        let uses_nearest_project =
            !collected.is_from_stackscan_snapshot && !is_inputs_only && options.projects.is_none();
        if options.project.is_some() || uses_nearest_project {
            collected.read_project();
        }
        Ok(collected)
    }

    /// Returns the details of the SST installation if the stacks belong to an SST app, or if there
    /// are no stacks and the project is an SST app.
    fn find_sst_installation(&self, uses_nearest_project: bool) -> Option<SstInstallation> {
        let options = self.config.options;
        let is_wanted = uses_nearest_project
            || options.project.is_some()
            || options.machine == Some(MachineSource::Local);
        let config = (is_wanted.then(|| self.find_project_file()).flatten())
            .filter(|file| file.file_name() == project::read::SST_CONFIG_FILE_NAME);
        let app = config
            .map(|file| project::read::find_sst_installation(&self.config.host, &file.parent()));
        match common_deployment_tool(&self.stacks, &self.lost_checkpoints) {
            Some(DeploymentTool::Pulumi) => None,
            Some(DeploymentTool::Sst) => Some(app.unwrap_or_default()),
            None => app,
        }
    }

    /// The directory or file in which the search for the project starts.
    fn starting_path_for_project_search(&self) -> MachinePath {
        let (host, specified) = (&self.config.host, self.config.options.project.as_ref());
        specified.map_or(host.working_directory.clone(), |it| host.resolve_argument_path(it))
    }

    fn find_project_file(&self) -> Option<MachinePath> {
        let (host, start) = (&self.config.host, self.starting_path_for_project_search());
        host.real_path(&start).and_then(|_| project::read::find_project_file(host, &start))
    }

    fn ensure_plugins_can_start(&self) -> Result<(), Error> {
        let flag = match self.config.options {
            Options { rehearse: true, .. } => "--rehearse",
            Options { with_secrets: true, .. } => {
                return Err(CommandError::WithSecretsRequiresRehearseFlag.into());
            }
            Options { probe: true, .. } => "--probe",
            _ => return Ok(()),
        };
        if !self.machine_is_local() {
            return Err(CommandError::NeedsLocalMachine { flag }.into());
        }
        let programs = self.config.host.system.program_launcher().map(drop);
        programs.map_err(|it| {
            CommandError::CannotStartPlugins { flag, why: sys::describe_io_error(&it) }.into()
        })
    }

    /// Fills in `self.machine` with the installed plugins and the Pulumi CLI version. Depending on
    /// the options, these details come from this computer or from a saved file, or are left
    /// unknown.
    ///
    /// If the saved file was written by `stackscan snapshot`, returns the CLI version that the user
    /// specified for that run, if any.
    fn load_machine_info(
        &mut self,
        snapshot: Option<&(String, Snapshot)>,
        is_inputs_only: bool,
        sst: Option<&SstInstallation>,
    ) -> Option<Version> {
        let options = self.config.options;
        let (name, saved) = match (&options.machine, snapshot) {
            (Some(MachineSource::None), _) => return None,
            (None, None) if is_inputs_only || !self.config.host.system.is_real_machine() => {
                return None;
            }
            (Some(MachineSource::Local), _) | (None, None) => {
                let (host, failures) = (&self.config.host, &mut self.input_failures);
                let runs_cli = options.cli_version.is_none();
                self.machine = match sst {
                    Some(sst) => plugins::read::read_local_machine_for_sst(
                        host,
                        sst.version.as_ref(),
                        runs_cli,
                        failures,
                    ),
                    None => plugins::read::read_local_machine(host, runs_cli, failures),
                };
                self.machine_info_origin = MachineInfoOrigin::Local;
                return None;
            }
            (None, Some((name, snapshot))) => {
                (name.clone(), MachineDescription::StackscanSnapshot(Box::new(snapshot.clone())))
            }
            (Some(MachineSource::File(file)), _) => (
                file.display().to_string(),
                plugins::read::read_machine_description_file(&*self.config.host.system, file)
                    .map_err(|failure| self.input_failures.push(failure))
                    .ok()?,
            ),
        };
        self.machine_info_origin = MachineInfoOrigin::ReadFromFile(name);
        let snapshot_cli;
        (self.machine, snapshot_cli) = match saved {
            MachineDescription::StackscanSnapshot(snapshot) => {
                (snapshot.machine, snapshot.cli_version)
            }
            MachineDescription::CliOutput(machine) => (*machine, None),
        };
        snapshot_cli
    }

    pub fn choose_cli_version(&mut self, specified: Option<Version>) {
        (self.pulumi_cli.version, self.pulumi_cli.version_source) =
            match (specified, &self.machine.cli_version) {
                (Some(version), _) => (version, CliVersionSource::UserSpecified),
                (None, MaybeKnown::Is(version)) => {
                    (version.clone(), CliVersionSource::InstalledCli)
                }
                (None, MaybeKnown::Unknown(why)) => {
                    let newest = match self.machine.deployment_tool {
                        DeploymentTool::Pulumi => &CLI_VERSION_HISTORY.newest,
                        DeploymentTool::Sst => SST_RELEASES
                            .cli_version(&SST_RELEASES.newest)
                            .unwrap_or(&CLI_VERSION_HISTORY.newest),
                    };
                    (newest.clone(), CliVersionSource::AssumedLatest(why.clone()))
                }
            };
    }

    /// Copies from a stackscan snapshot its project, the project's plugin binaries, and the record
    /// of what the snapshot does and does not cover. Call this after the snapshot's machine details
    /// and stacks are loaded.
    fn merge_snapshot(&mut self, snapshot: Snapshot) {
        let entries = snapshot.project.iter().flat_map(|project| &project.local_plugins);
        let folders: Vec<_> = entries
            .map(|entry| &entry.folder_relative_to_project_root.contents.listing.path)
            .collect();
        let project_binaries = snapshot
            .machine
            .binaries
            .into_iter()
            .filter(|(path, _)| folders.contains(&&path.parent()));
        self.machine.binaries.extend(project_binaries);
        self.not_checked_items.extend(
            snapshot.not_checked_messages.iter().map(|it| NotCheckedTopic::Inputs.with_message(it)),
        );
        self.evaluated_state_query_ids = snapshot.evaluated_resource_query_ids;
        self.has_all_stacks_flag |= snapshot.has_all_stacks;
        self.project = snapshot.project;
        if let (Some(project), Some(_)) = (&mut self.project, &self.config.options.machine) {
            // `--machine` selects a different machine, so a runtime that was missing on the
            // snapshot's machine is irrelevant.
            project.absent_runtime = None;
        }
    }

    fn read_project(&mut self) {
        let host = &self.config.host;
        let specified = self.config.options.project.as_ref();
        let (start, file) = (self.starting_path_for_project_search(), self.find_project_file());
        if let (None, Some(specified)) = (&file, specified) {
            self.input_failures.push(InputFailure::new(
                specified.display(),
                "no `Pulumi.yaml` or `sst.config.ts` was found in this directory or its parents",
            ));
        }
        let start = if host.is_file(&start) { start.parent() } else { start };
        let context = project::read::ProjectReadContext {
            working_directory: &start,
            packages_used_by_stacks: &packages_used_by(&self.stacks),
            cli_version: &self.pulumi_cli.version,
            pulumi_runs_on_this_machine: self.machine_is_local(),
            lock_file_cache: &project::read::LockFileCache::default(),
        };
        self.project = file.and_then(|file| {
            project::read::read_project(host, file, &context, &mut self.input_failures)
        });
        if let Some(project) = &self.project {
            project::read::compare_project_files_with_stacks(host, project, &mut self.stacks);
        }
        self.project_was_read_from_disk = true;
    }

    /// Whether an input that may contain a stack was skipped or could not be read.
    pub fn may_have_unread_stacks(&self) -> bool {
        self.has_unreadable_input
            || self.not_checked_items.iter().any(|item| item.topic == NotCheckedTopic::Inputs)
    }

    /// Records a failure if an input that may contain a stack was not read. Use this in commands
    /// whose result would be wrong, not just incomplete, if a stack were missing.
    pub fn fail_if_stacks_may_be_missing(&mut self, source: impl std::fmt::Display) {
        if self.may_have_unread_stacks() && self.input_failures.is_empty() {
            let why = "a file that may contain a stack was not read (see \"Not checked\")";
            self.input_failures.push(InputFailure::new(source, why));
        }
    }

    pub fn machine_is_local(&self) -> bool {
        self.machine_info_origin == MachineInfoOrigin::Local
    }

    pub fn analysis_input(&self) -> AnalysisInput<'_> {
        AnalysisInput {
            scanned_machine: &self.machine,
            skips_machine_inspection: self.config.options.machine == Some(MachineSource::None)
                && self.log.events.is_empty(),
            decrypt_secrets_for_rehearsal: self.config.options.with_secrets,
            cli: &self.pulumi_cli,
            platform: self.config.options.platform.as_ref().or(self.machine.platform.as_ref()),
            project: self.project.as_ref(),
            stacks: &self.stacks,
            lost_checkpoints: &self.lost_checkpoints,
            log: &self.log,
            known_bugs: &self.config.known_bugs,
            version_requirements: &self.config.version_requirements,
            state_query_ids_in_snapshot: self
                .is_from_stackscan_snapshot
                .then_some(&self.evaluated_state_query_ids),
            upgrade_plan: self.upgrade_plan.as_ref(),
        }
    }

    pub fn plugin_requests(&self) -> Vec<PluginLookupRequest> {
        self.analysis_input().required_plugins()
    }

    pub fn build_report_of_kind(&self, kind: ReportKind, analysis: Analysis) -> Report {
        self.build_report(kind, analysis, None)
    }

    pub fn build_repair_report(&self, analysis: Analysis, plan: RepairPlan) -> Report {
        self.build_report(ReportKind::Repair, analysis, Some(plan))
    }

    fn build_report(
        &self,
        kind: ReportKind,
        analysis: Analysis,
        plan: Option<RepairPlan>,
    ) -> Report {
        let is_in_project =
            self.project_was_read_from_disk && self.config.options.project.is_none();
        let current_project = if is_in_project { self.project.as_ref() } else { None };
        let run = StackscanRunDetails {
            report_kind: kind,
            repair_plan: plan,
            buckets: &self.config.host.system.opened_buckets(),
            machine_info_origin: &self.machine_info_origin,
            input_failures: &self.input_failures,
            skipped_checks: &self.not_checked_items,
            min_failing_severity: self.config.fail_on_severity,
            projects: &self.projects,
            current_project_name: current_project.map(|project| &*project.name),
            excluded_stack_count: self.excluded_stack_count,
            is_running_as_pulumi_plugin: self.config.options.is_tool_plugin,
        };
        let (report, input_paths) = parallel::join(
            || Report::from_analysis(analysis, self.analysis_input(), &run),
            || self.input_paths(),
        );
        Report { input_paths, ..report }
    }

    fn input_paths(&self) -> InputPaths {
        let mut inputs: Vec<_> = self.stacks.iter().map(|stack| stack.source.as_str()).collect();
        if let MachineInfoOrigin::ReadFromFile(name) = &self.machine_info_origin {
            inputs.push(name);
        }
        let mut paths = input::read::input_paths::find_input_paths(&self.config.host, inputs);
        if self.project_was_read_from_disk {
            paths.project_file = self.project.as_ref().map(|project| project.file.clone());
        }
        paths
    }
}

/// The sorted names of the provider packages that the stacks use, without duplicates.
pub fn packages_used_by(stacks: &[StackState]) -> Vec<&str> {
    let providers = stacks.iter().flat_map(StackState::all_providers);
    let packages: BTreeSet<_> = providers.map(|provider| &*provider.package).collect();
    packages.into_iter().collect()
}

/// Adds each failed request to a cloud storage bucket to `failures`, unless the same failure is
/// already listed.
pub fn add_failed_bucket_requests(failures: &mut Vec<InputFailure>, system: &dyn System) {
    let mut requests = system.failed_requests();
    requests.retain(|request| {
        !failures.iter().any(|known| {
            let [one, other] = [known, request].map(|it| Path::new(&it.input_name));
            known.message.contains(&request.message)
                && (one.starts_with(other) || other.starts_with(one))
        })
    });
    failures.extend(requests);
}

pub fn build_state_read_plan<'c>(config: &'c RunConfig, depth: StateReadMode) -> StateReadPlan<'c> {
    let options = config.options;
    let keeps_resource_list = matches!(depth, StateReadMode::GivenInputsWithResourceLists);
    let mut may_read_sdks = false;
    let mut plan;
    if matches!(
        depth,
        StateReadMode::ForUpgradeToAnyVersion | StateReadMode::ForUpgradeWithSchemas(_)
    ) {
        plan = StateReadPlan::for_checking_any_upgrade(
            &config.known_bugs,
            integrity_rules::find_integrity_errors,
        );
        if let StateReadMode::ForUpgradeWithSchemas(schemas) = depth {
            plan.schemas = schemas;
            may_read_sdks = options.project.is_some()
                || options.projects.is_some()
                || project::read::find_project_file(&config.host, &config.host.working_directory)
                    .is_some();
        }
    } else {
        plan = StateReadPlan::for_checking_pinned_versions(
            &config.known_bugs,
            integrity_rules::find_integrity_errors,
        );
        // Skip the search for problems that affect only older CLIs, such as values that they cannot
        // read, if `--machine none` is given without `--cli-version`. The newest CLI is assumed in
        // that case.
        plan.checks_older_cli_compatibility =
            options.cli_version.is_some() || options.machine != Some(MachineSource::None);
    }
    plan.will_reread_states = options.rehearse || may_read_sdks;
    plan.collects_current_urns_and_ids = keeps_resource_list;
    plan.exports_secrets_for_rehearsal = options.with_secrets;
    plan.collects_resources_by_type = options.list_resources;
    plan
}

pub fn external_call_timeout(config: &RunConfig) -> Duration {
    config.options.timeout.unwrap_or(DEFAULT_TIMEOUT)
}

pub fn create_pulumi_cli<'c>(config: &'c RunConfig) -> PulumiCli<'c> {
    let options = config.options;
    let system = &*config.host.system;
    let directory = options.project.clone().filter(|project| system.is_directory(project));
    let is_users_machine =
        system.is_real_machine() && matches!(options.machine, None | Some(MachineSource::Local));
    PulumiCli::new(system, directory, external_call_timeout(config), is_users_machine)
}
