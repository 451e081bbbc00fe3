//! The `stackscan repair` command.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::collect::{self, CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::{CommandError, Error};
use super::options::Options;
use super::output_file::{OutputFile, StackBeingRepaired};
use crate::core::Severity;
use crate::core::knowledge::CliBehavior;
use crate::core::sys::RealSystem;
use crate::diagnose::advice::CurrentRepairInvocation;
use crate::diagnose::analysis::Analysis;
use crate::diagnose::code::Code;
use crate::input::read::{BackendDataForRepair, Input, InputStateFreshness, LoadedInputs};
use crate::output::report::{ReasonNotToImportState, RepairPlan, RepairResult, Report, ReportKind};
use crate::state::facts::{RepairFlag, StackState, StateWithText};
use crate::state::read::{StateOrStackscanSnapshot, StateReadPlan};
use crate::state::repair::{self, EditKind, RepairEdit, RepairError, RepairedState, RepairedText};
use crate::{input, state};

/// The errors that make `pulumi stack import` reject a file or leave the stack unusable.
const IMPORT_BLOCKING_CODES: [Code; 4] = [
    Code::StateIntegrity,
    Code::DanglingProvider,
    Code::SecretsProviderFault,
    Code::ProjectMismatch,
];

/// The optional edits for a repair, and where to write the result. Start from `Repair::default()`
/// and set fields. Each value has the same format as the command-line flag with the same name.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Repair {
    /// `NAME[@FROM]=VERSION`: pins the providers of package `NAME` to `VERSION`. With `@FROM`, only
    /// the providers that are at version `FROM` are changed.
    pub repin: Vec<String>,
    /// `NAME=URL`: sets the download URL of a package's plugin.
    pub download_url: Vec<String>,
    /// `FROM=TO`: moves the resources of one provider to another provider.
    pub repoint: Vec<String>,
    /// `PROVIDER:KEY`: removes a key from a provider's stored configuration.
    pub drop_config: Vec<String>,
    /// Removes the pending creates. Only SST stacks need this option, because `pulumi stack import`
    /// removes every pending operation.
    pub clear_pending_creates: bool,
    /// An older export or checkpoint. Resources that the state refers to but no longer contains are
    /// restored from this file.
    pub restore_from: Option<PathBuf>,
    /// The names or URNs of resources to restore from `restore_from` or the backend's history, even
    /// if nothing refers to them.
    pub restore: Vec<String>,
    /// The file to write the repaired state to. It is written to disk even with
    /// [`Options::use_files`], and only its owner may read it. If the repair fails and the file
    /// contains an earlier state of the same stack, the file is removed so that it cannot be
    /// imported by mistake.
    pub output: Option<PathBuf>,
    /// The file name that the report's import steps should use. Set this instead of `output` if the
    /// caller saves [`Repaired::state`] itself.
    pub saved_as: Option<String>,
}

/// The result of [`repair()`].
pub struct Repaired {
    report: Report,
    state: Option<RepairedText>,
}

impl Repaired {
    /// The report, which lists the edits, the steps to import the result, and any remaining
    /// problems.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The repaired export, including every value and secret of the input. `None` if Pulumi would
    /// still reject it.
    pub fn state(&self) -> Option<impl Read + '_> {
        self.state.as_ref().map(RepairedText::reader)
    }
}

/// The debug output omits the repaired state, because the state contains secrets.
impl std::fmt::Debug for Repaired {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Repaired").field("report", &self.report).finish_non_exhaustive()
    }
}

/// Creates a repaired copy of one state, in the format that `pulumi stack import` accepts, or as a
/// checkpoint for SST. This does not import the copy.
///
/// Returns an [`Error`] if an edit matches nothing or is unsafe. It is also an error if the
/// output path is an input, another stack's state, or a file in a backend.
pub fn repair(input: Input, repair_options: &Repair, options: &Options) -> Result<Repaired, Error> {
    let flags = repair_options.parse_repair_flags()?;
    RunConfig::load_config_and_run(options, |config| {
        let system = &*config.host.system;
        let pulumi = collect::create_pulumi_cli(config);
        let plan = collect::build_state_read_plan(config, StateReadMode::ForPinnedVersions);
        let load = |input| input::read::load_state_with_text(input, &plan, &pulumi);
        let stack_name = input.stack_name(system);
        let input_file = input.file_path().map(Path::to_owned);
        let state = load(input);
        let older =
            repair_options.restore_from.as_ref().map(|file| load(Input::path(file))).transpose();
        let stack_being_repaired = match &state {
            Ok(state) => StackBeingRepaired::StateLoaded(&state.stack),
            Err(_) => StackBeingRepaired::StateUnreadable {
                name: stack_name.as_deref(),
                file: input_file.as_deref(),
            },
        };
        let disk = RealSystem::refusing_to_overwrite(system.opened_files());
        let file = repair_options
            .output
            .as_deref()
            .map(|path| OutputFile::validate(&disk, path, stack_being_repaired))
            .transpose()?;
        let repaired = match state.and_then(|state| Ok((state, older?))) {
            Ok((state, older)) => {
                let older_file = older.as_ref().map(|older| Path::new(&older.stack.source));
                let recovery = BackendDataForRepair::read(
                    &pulumi,
                    &state,
                    older_file,
                    &repair_options.restore,
                    &plan,
                );
                let job = RepairJob {
                    config,
                    read_plan: &plan,
                    repair_options,
                    flags: &flags,
                    output_file: file.as_ref(),
                };
                job.run(state, older, recovery)
            }
            Err(unread) => report_for_unreadable_state(*unread, &plan, config),
        };
        let Some(file) = file else { return repaired };
        match repaired {
            Ok(repaired) if repaired.report.written.is_some() => Ok(repaired),
            Ok(mut repaired) => {
                repaired.report.stale_output_message = file.remove_stale_output();
                Ok(repaired)
            }
            Err(cause) => Err(match file.remove_stale_output() {
                Some(old_output_file_message) => {
                    CommandError::FailedRepair { cause: cause.into(), old_output_file_message }
                        .into()
                }
                None => cause,
            }),
        }
    })
}

fn report_for_unreadable_state(
    unread: LoadedInputs,
    plan: &StateReadPlan,
    config: &RunConfig,
) -> Result<Repaired, Error> {
    let mut collected = CollectedInputs::from_loaded_inputs(unread, plan, config, false)?;
    let analysis = collected.inspect_binaries_and_analyse(&[]);
    Ok(Repaired {
        report: collected.build_report_of_kind(ReportKind::Repair, analysis),
        state: None,
    })
}

impl Repair {
    fn parse_repair_flags(&self) -> Result<Vec<RepairFlag>, Error> {
        let Self {
            repin,
            download_url,
            repoint,
            drop_config,
            clear_pending_creates,
            restore_from,
            restore,
            output,
            saved_as: _,
        } = self;
        if output.as_deref() == Some(Path::new("-")) {
            return Err(CommandError::CannotWriteStateToStdout.into());
        }
        let older = restore_from.iter().map(|file| file.to_string_lossy().into());
        let flags: Result<_, RepairError> = (older.map(RepairFlag::RestoreFrom).map(Ok))
            .chain(restore.iter().map(|name| Ok(RepairFlag::Restore(name.clone()))))
            .chain(clear_pending_creates.then_some(Ok(RepairFlag::ClearPendingCreates)))
            .chain(repoint.iter().map(|text| repair::parse_repoint_flag(text)))
            .chain(drop_config.iter().map(|text| repair::parse_drop_config_flag(text)))
            .chain(download_url.iter().map(|text| repair::parse_download_url_flag(text)))
            .chain(repin.iter().map(|text| repair::parse_repin_flag(text)))
            .collect();
        let mut flags: Vec<_> = flags?;
        flags.dedup();
        Ok(flags)
    }
}

/// The data needed to repair one state that was read successfully.
struct RepairJob<'a> {
    config: &'a RunConfig<'a>,
    read_plan: &'a StateReadPlan<'a>,
    repair_options: &'a Repair,
    flags: &'a [RepairFlag],
    output_file: Option<&'a OutputFile<'a>>,
}

impl RepairJob<'_> {
    fn run(
        &self,
        mut state: StateWithText,
        older: Option<StateWithText>,
        recovery: BackendDataForRepair,
    ) -> Result<Repaired, Error> {
        let BackendDataForRepair {
            backend,
            checkpoint_saved_at,
            input_state_freshness: freshness,
            found_in_history_by_urn: in_history,
            history_checkpoints,
        } = recovery;
        let was_read_from_backend = state.stack.backend.is_some();
        let is_stored_export =
            was_read_from_backend && !state.stack.can_be_loaded_by(state.stack.deployment_tool);
        state.stack.backend = backend;
        let was_loadable =
            state.stack.integrity_errors.is_empty() && state.stack.load_errors.is_empty();
        let loaded = LoadedInputs::from_stack(state.stack.clone());
        let mut collected =
            CollectedInputs::from_loaded_inputs(loaded, self.read_plan, self.config, false)?;
        let project = collected.project.as_ref().filter(|project| project.owns_stack(&state.stack));
        let request = repair::RepairRequest {
            flags: self.flags,
            restore_from_state: older.as_ref(),
            resources_found_in_history: &in_history,
            states_from_history: &history_checkpoints,
            sdks: project.map_or(&[], |project| &project.sdks),
            cli_needs_pending_deletes_last: !collected
                .analysis_input()
                .cli_behaviors()
                .has_behavior(CliBehavior::AllowsPendingDeletesInAnyOrder),
        };
        let RepairedState { output, edits, findings } = repair::repair_state(state, &request)?;
        collected.stacks[0] = StackState {
            missing_resources_found_in_history: in_history,
            ..rescan_repaired_state(&output, &collected.stacks[0], self.read_plan)?
        };
        let mut analysis = collected.inspect_binaries_and_analyse(&collected.plugin_requests());
        let deployment_tool = collected.stacks[0].deployment_tool;
        analysis.add_findings(
            findings.into_iter().map(|it| it.adapted_to_deployment_tool(deployment_tool)).collect(),
        );
        let result = self.write_output_if_valid(&output, &analysis, &mut collected)?;
        // If the state is still invalid, no file is written. Do not apply the user's ignore rules
        // in that case, because they could hide the errors that explain why there is no file.
        let ignores =
            if result == RepairResult::StillInvalid { &[][..] } else { &self.config.ignore_rules };
        analysis.apply_ignore_rules(ignores, &[], &collected.stacks);
        let file = self.repair_options.output.as_ref().map(|file| file.to_string_lossy());
        let run = CurrentRepairInvocation {
            flags: self.flags,
            output_file: file.as_deref().or(self.repair_options.saved_as.as_deref()),
            checkpoint_saved_at,
        };
        let import_obstacle =
            reason_not_to_import(&collected.stacks[0], &edits, freshness, is_stored_export);
        let plan = RepairPlan {
            repair_invocation: run,
            edits,
            result,
            import_obstacle,
            was_original_state_valid: was_loadable,
        };
        let report = collected.build_repair_report(analysis, plan);
        Ok(Repaired { report, state: (result != RepairResult::StillInvalid).then_some(output) })
    }

    fn write_output_if_valid(
        &self,
        output: &RepairedText,
        analysis: &Analysis,
        collected: &mut CollectedInputs,
    ) -> Result<RepairResult, Error> {
        let mut errors = analysis.findings.iter().filter(|it| it.severity == Severity::Error);
        if errors.any(|finding| IMPORT_BLOCKING_CODES.contains(&finding.code)) {
            return Ok(RepairResult::StillInvalid);
        }
        let Some(file) = self.output_file else {
            let is_saved_by_caller = self.repair_options.saved_as.is_some();
            return Ok(if is_saved_by_caller {
                RepairResult::ReturnedToLibraryCaller
            } else {
                RepairResult::NotWritten
            });
        };
        Ok(match file.write(output.reader())? {
            Ok(()) => RepairResult::Written,
            Err(failure) => {
                collected.input_failures.push(failure);
                RepairResult::NotWritten
            }
        })
    }
}

/// Returns the reason not to suggest importing the repaired state, if any. An import replaces the
/// stack's whole state, so it is suggested only if the repaired state is an improvement.
fn reason_not_to_import(
    result: &StackState,
    edits: &[RepairEdit],
    freshness: InputStateFreshness,
    is_stored_export: bool,
) -> Option<ReasonNotToImportState> {
    // If the edits change only the file format, importing is pointless unless the input is a copy
    // that the user wants to restore.
    let changes_content = edits.iter().any(|edit| edit.kind != EditKind::Form);
    match freshness {
        _ if result.resource_count == 0 => {
            Some(ReasonNotToImportState::RepairedStateHasNoResources)
        }
        InputStateFreshness::Outdated(newer) => {
            Some(ReasonNotToImportState::BackendHasNewerState(newer))
        }
        InputStateFreshness::CheckpointLost => Some(ReasonNotToImportState::CheckpointLost),
        _ if is_stored_export => Some(ReasonNotToImportState::StoredStateIsExport),
        InputStateFreshness::Current if !changes_content => Some(ReasonNotToImportState::NoEdits),
        InputStateFreshness::CopyNotKnownToBeOutdated if edits.is_empty() => {
            Some(ReasonNotToImportState::NoEdits)
        }
        InputStateFreshness::Current | InputStateFreshness::CopyNotKnownToBeOutdated => None,
    }
}

/// Reads the repaired state as a scan would, to catch any mistake that an edit introduced.
fn rescan_repaired_state(
    output: &RepairedText,
    before: &StackState,
    plan: &StateReadPlan,
) -> Result<StackState, Error> {
    let read = state::read::read(output.reader(), plan);
    let Ok(Some(StateOrStackscanSnapshot::State(stack))) =
        read.map(|mut documents| documents.pop())
    else {
        return Err(
            CommandError::UnparsableRepairedState { input_name: before.source.clone() }.into()
        );
    };
    let StackState {
        source,
        full_name,
        is_exported_by_cli,
        deployment_tool,
        name,
        project,
        backend,
        ..
    } = before.clone();
    let name = stack.name.clone().or(name);
    let project = stack.project.clone().or(project);
    Ok(StackState {
        source,
        full_name,
        is_exported_by_cli,
        deployment_tool,
        name,
        project,
        backend,
        ..*stack
    })
}
