//! Renders the commands that act on a stack. Each command specifies its stack, and comes after the
//! backup or preview that makes it safe.

use std::collections::HashSet;

use super::command::{EnvVariable, RepairCommand, StackAction};
use super::command_writer::ShellCommandWriter;
use super::copy::FileLocation::{Backend, Local};
use super::step::RenderedFixStep;
use super::target::TargetStack;
use crate::core::knowledge::CliBehavior;
use crate::core::{DeploymentTool, MachinePath, text, time};
use crate::state::facts::{RepairFlag, StackId};

/// The maximum number of stacks per finding that get their own commands.
const MAX_STACKS_GIVEN_OWN_COMMANDS: usize = 3;

/// The stacks that a fix is for.
#[derive(Clone, Copy, Default)]
pub struct StacksToFix<'a> {
    pub stacks: &'a [StackId],
    /// Whether the report has an error that must be fixed before running `pulumi up` on one of
    /// these stacks. In `stackscan upgrade`, any error blocks the update. In other commands, an
    /// error blocks the update only if updating could do harm, for example by deleting or replacing
    /// a resource.
    pub is_update_blocked: bool,
}

/// Renders the commands of one fix that act on a stack, such as `pulumi up`. Where needed, the
/// writer adds a state backup step, a preview step and a note on which directory to run the
/// commands in. It adds each of these three at most once.
pub(super) struct StackActionWriter<'a> {
    command_writer: &'a ShellCommandWriter<'a>,
    stacks: Vec<TargetStack<'a>>,
    /// The number of stacks left out of `stacks`. A fix's commands are printed only for the first
    /// [`MAX_STACKS_GIVEN_OWN_COMMANDS`] stacks.
    omitted_stack_count: usize,
    /// The stacks left out of `stacks` because an earlier one has the same name, usually in another
    /// backend or organization. Their commands would import one stack's state into the other.
    stacks_with_repeated_name: Vec<TargetStack<'a>>,
    /// Whether the report has another stack with the same name as one of `stacks`.
    is_name_ambiguous: bool,
    has_written_backup_step: bool,
    has_written_preview_step: bool,
    has_written_working_dir_note: bool,
}

impl<'a> ShellCommandWriter<'a> {
    pub(super) fn action_writer_for_stacks(&'a self, stacks: &[StackId]) -> StackActionWriter<'a> {
        let mut names = HashSet::new();
        let (mut shown_stacks, stacks_with_repeated_name): (Vec<_>, _) = stacks
            .iter()
            .take(MAX_STACKS_GIVEN_OWN_COMMANDS)
            .map(|id| TargetStack(Some(&self.stacks[id.0])))
            .partition(|stack| names.insert(stack.output_file_name_prefix()));
        if shown_stacks.is_empty() {
            shown_stacks.push(TargetStack(self.stack_in_log));
        }
        // A stack that the CLI exported is in the backend that the user is logged in to.
        let is_name_ambiguous = stacks.iter().take(MAX_STACKS_GIVEN_OWN_COMMANDS).any(|id| {
            let stack = &self.stacks[id.0];
            let unique_name = self.unique_stack_names.get(id.0);
            !stack.is_exported_by_cli && unique_name.is_some_and(|it| *it != stack.display_name())
        });
        StackActionWriter {
            command_writer: self,
            stacks: shown_stacks,
            omitted_stack_count: stacks.len().saturating_sub(MAX_STACKS_GIVEN_OWN_COMMANDS),
            stacks_with_repeated_name,
            is_name_ambiguous,
            has_written_backup_step: false,
            has_written_preview_step: false,
            has_written_working_dir_note: false,
        }
    }
}

impl<'a> StackActionWriter<'a> {
    pub(super) fn render_steps_for_action(
        &mut self,
        text: &str,
        action: &StackAction,
    ) -> Vec<RenderedFixStep> {
        if *action == StackAction::EditExportedFile {
            return vec![RenderedFixStep::new(text, None)];
        }
        if let Some(instructions) = self.instructions_for_older_cli(action) {
            return vec![RenderedFixStep::new(format!("{text} {instructions}"), None)];
        }
        let mut steps = Vec::new();
        if action.needs_backup() && !std::mem::replace(&mut self.has_written_backup_step, true) {
            steps.extend(self.write_step_for_each_stack(
                "Keep a copy of the state.",
                true,
                Self::backup_command,
            ));
        }
        if *action == StackAction::Update && !self.has_written_preview_step {
            let text = "Preview, and check that nothing is replaced or deleted unexpectedly.";
            steps.extend(self.render_steps_for_action(text, &StackAction::Preview));
        }
        if *action == StackAction::ImportEditedFile && self.are_all_sst_stacks() {
            let check = RepairCommand {
                flags: Vec::new(),
                reads_hand_edited_state: true,
                exits_zero_despite_errors: true,
            };
            let text =
                "Use stackscan to check the edited file and convert it to SST's state format.";
            steps.extend(self.render_steps_for_action(text, &StackAction::Repair(check)));
            steps.extend(self.render_steps_for_action(
                "Import the converted file.",
                &StackAction::ImportRepairedFile,
            ));
            return steps;
        }
        self.has_written_backup_step |= *action == StackAction::BackUpState;
        self.has_written_preview_step |= *action == StackAction::Preview;
        let text = match self.warning_for_action(action) {
            Some(warning) => format!("{text} {warning}"),
            None => text.into(),
        };
        let calls_pulumi = match action {
            StackAction::CheckUpgrade { .. } => {
                self.stacks.iter().any(|it| it.state_file().is_none())
            }
            StackAction::CopyCheckpoint | StackAction::RestoreCheckpoint => false,
            _ => true,
        };
        steps.extend(self.write_step_for_each_stack(&text, calls_pulumi, |writer, target| {
            writer.command_for_action(action, target)
        }));
        steps
    }

    /// Renders one step per stack. The first step that calls Pulumi also says which directory to
    /// run the command in. If the stacks belong to several projects, every step gives its
    /// directory, because two projects may have stacks with the same name.
    fn write_step_for_each_stack(
        &mut self,
        text: &str,
        calls_pulumi: bool,
        command: impl Fn(&Self, TargetStack) -> Option<String>,
    ) -> Vec<RenderedFixStep> {
        let says_where_to_run =
            calls_pulumi && !std::mem::replace(&mut self.has_written_working_dir_note, true);
        let directory = |it: &TargetStack<'a>| match self.is_sst_stack(*it) {
            true => it.0.and_then(|stack| stack.project.as_deref()),
            false => it.project_to_run_commands_in(),
        };
        let spans_projects =
            self.stacks.iter().any(|it| directory(it) != directory(&self.stacks[0]));
        let step = |(index, target): (usize, &TargetStack)| {
            let mut step = RenderedFixStep::new(text, command(self, *target));
            if let (1.., Some(stack)) = (index, target.0) {
                step.text = format!("Do the same for {}.", stack.display_name());
            }
            let is_in_current_directory = target
                .project_to_run_commands_in()
                .is_some_and(|it| Some(it) == self.command_writer.current_project_name);
            let where_to_run = match (says_where_to_run, calls_pulumi && spans_projects) {
                (true, _) | (_, true) if self.is_sst_stack(*target) => {
                    Some(self.command_writer.note_on_running_sst(*target))
                }
                (true, false) if is_in_current_directory => {
                    Some("Pulumi will use your default organization.".into())
                }
                (true, _) => target.where_to_run_note(),
                (false, true) => target.project_directory_reminder(),
                (false, false) => None,
            };
            where_to_run.iter().for_each(|where_to_run| step.append_sentence(where_to_run));
            step
        };
        let mut steps: Vec<_> = self.stacks.iter().enumerate().map(step).collect();
        if says_where_to_run {
            self.notes_on_repeated_names().for_each(|note| steps[0].append_sentence(&note));
        }
        if let (1.., Some(last)) = (self.omitted_stack_count, steps.last_mut()) {
            last.append_sentence(&format!(
                "Repeat for {}.",
                text::count_with_noun(self.omitted_stack_count, "more stack")
            ));
        }
        steps
    }

    /// Sentences that say which of several stacks with one name the commands are for.
    fn notes_on_repeated_names(&self) -> impl Iterator<Item = String> {
        let sources = |stacks: &[TargetStack]| {
            text::join_with_and(stacks.iter().filter_map(|it| Some(&it.0?.source)))
        };
        let covered = self.is_name_ambiguous.then(|| {
            format!(
                "Several stacks have the same name. These commands are only for {}, so first check \
                 that your backend and organization are the ones that it came from.",
                sources(&self.stacks)
            )
        });
        let left_out = (!self.stacks_with_repeated_name.is_empty()).then(|| {
            format!(
                "To get commands for {}, scan it by itself.",
                sources(&self.stacks_with_repeated_name)
            )
        });
        covered.into_iter().chain(left_out)
    }

    /// Returns instructions to print instead of the command, if the user's CLI version does not
    /// have that command.
    fn instructions_for_older_cli(&self, action: &StackAction) -> Option<String> {
        if self.are_all_sst_stacks() {
            return self.command_writer.instructions_for_older_sst(action);
        }
        let (rule, instructions) = match action {
            StackAction::Cancel => (
                CliBehavior::CancelsOnSelfManaged,
                "On a self-managed backend, this Pulumi version has no command to release a lock: \
                 delete the stack's files under `.pulumi/locks`. If the stack uses the Pulumi \
                 Cloud backend, cancel the update in Pulumi Cloud.",
            ),
            StackAction::RepairState => {
                (CliBehavior::RepairsState, "This step requires a newer Pulumi CLI.")
            }
            StackAction::ClearPendingCreates => (
                CliBehavior::RefreshResolvesPendingCreates,
                "This step requires a newer Pulumi CLI.",
            ),
            _ => return None,
        };
        (!self.command_writer.cli_behaviors.has_behavior(rule)).then(|| instructions.into())
    }

    fn is_sst_stack(&self, target: TargetStack) -> bool {
        let own = target.state_if_read().map(|stack| stack.deployment_tool);
        own.unwrap_or(self.command_writer.deployment_tool) == DeploymentTool::Sst
    }

    fn are_all_sst_stacks(&self) -> bool {
        self.stacks.iter().all(|target| self.is_sst_stack(*target))
    }

    fn warning_for_action(&self, action: &StackAction) -> Option<&'static str> {
        if *action == StackAction::Update && self.stacks.iter().any(|it| self.is_sst_stack(*it)) {
            return Some(
                "SST does not ask for confirmation, so read the diff before you run this.",
            );
        }
        // `pulumi stack import` removes pending operations, but SST's import keeps them. So SST
        // stacks need no warning about pending operations.
        let may_have_pending = |target: &TargetStack| {
            !self.is_sst_stack(*target)
                && target.state_if_read().is_none_or(|stack| !stack.pending_operations.is_empty())
        };
        matches!(action, StackAction::ImportEditedFile | StackAction::ImportRepairedFile).then(|| {
            if self.stacks.iter().any(may_have_pending) {
                "Importing removes all pending operations from the state, so first check in the \
                 cloud which resources those operations created. Importing also undoes any update \
                 made since the export."
            } else {
                "Importing undoes any update made since the export."
            }
        })
    }

    fn backup_command(&self, target: TargetStack) -> Option<String> {
        let file = self.command_writer.shell().argument_with_timestamp(
            &format!("{}.backup-", target.output_file_name_prefix()),
            ".json",
        );
        self.export_command(target, &file)
    }

    /// Renders a command that exports the state to `file`, which must already be quoted.
    fn export_command(&self, target: TargetStack, file: &str) -> Option<String> {
        Some(match self.is_sst_stack(target) {
            true => format!("{} > {file}", self.command_writer.sst_export_command(target)?),
            false => {
                format!("{} --file {file}", self.pulumi_command(&["stack", "export"], target)?)
            }
        })
    }

    /// Renders a `stackscan` command that reads `file`, or the stack's current state if `file` is
    /// `None`.
    fn stackscan_command(
        &self,
        target: TargetStack,
        subcommand: &[&str],
        file: Option<&str>,
        flags: &[&str],
    ) -> Option<String> {
        let writer = self.command_writer;
        let command =
            |input: &[&str]| writer.stackscan_command(&[subcommand, input, flags].concat());
        match file {
            Some(file) => command(&[&writer.path_as_stackscan_argument(file)]),
            None if self.is_sst_stack(target) => {
                Some(format!("{} | {}", writer.sst_export_command(target)?, command(&["-"])?))
            }
            None => command(&["--stack", target.name()]),
        }
    }

    fn command_for_action(&self, action: &StackAction, target: TargetStack) -> Option<String> {
        let sst_command = |verb| self.command_writer.sst_stage_command(&[verb], target);
        let is_sst_stack = self.is_sst_stack(target);
        let edited = target.edited_state_file_name();
        match action {
            StackAction::Preview if is_sst_stack => sst_command("diff"),
            StackAction::Update if is_sst_stack => sst_command("deploy"),
            StackAction::Refresh | StackAction::RefreshWithProgram if is_sst_stack => {
                sst_command("refresh")
            }
            StackAction::Cancel if is_sst_stack => sst_command("unlock"),
            StackAction::ImportRepairedFile if is_sst_stack => self
                .command_writer
                .sst_import_state_command(&self.repair_output_path(target), target),
            // SST has no command for these actions. `sst state repair` is not a substitute, because
            // it removes resources from the state.
            StackAction::ClearPendingCreates
            | StackAction::RepairState
            | StackAction::ExportEarlierStateVersion(_)
            | StackAction::ImportEditedFile
                if is_sst_stack =>
            {
                None
            }
            StackAction::Scan => self.stackscan_command(target, &[], None, &[]),
            StackAction::CheckUpgrade { package, version } => {
                let to = ["--to", &format!("{package}@{version}")];
                self.stackscan_command(target, &["upgrade"], target.state_file(), &to)
            }
            StackAction::Preview => self.pulumi_command(&["preview"], target),
            StackAction::Update => self.pulumi_command(&["up"], target),
            StackAction::Refresh => self.pulumi_command(&["refresh"], target),
            StackAction::RefreshWithProgram => {
                self.pulumi_command(&["refresh", "--run-program"], target)
            }
            StackAction::BackUpState => self.backup_command(target),
            StackAction::ClearPendingCreates => {
                self.pulumi_command(&["refresh", "--clear-pending-creates"], target)
            }
            StackAction::Cancel if self.has_unsupported_legacy_layout(target) => {
                let (name, value) = EnvVariable::AllowLegacyBackend.name_and_value();
                let cancel = self.pulumi_command(&["cancel"], target)?;
                Some(self.command_writer.shell().command_with_variable(name, value, &cancel))
            }
            StackAction::Cancel => self.pulumi_command(&["cancel"], target),
            StackAction::EditExportedFile => None,
            StackAction::CopyCheckpoint => {
                let (checkpoint, backup) = self.checkpoint_and_backup_paths(target)?;
                let copy =
                    self.command_writer.copy_file_command(Backend(checkpoint), Local(&backup))?;
                Some(self.command_writer.shell().command_unless_file_exists(&backup, &copy))
            }
            StackAction::RestoreCheckpoint => {
                let (checkpoint, backup) = self.checkpoint_and_backup_paths(target)?;
                self.command_writer.copy_file_command(Local(&backup), Backend(checkpoint))
            }
            StackAction::ExportStateForEditing => self.export_command(target, &edited),
            StackAction::ExportEarlierStateVersion(version) => {
                Some(format!("{} --version {version}", self.export_command(target, &edited)?))
            }
            StackAction::ImportEditedFile => Some(format!(
                "{} --file {edited}",
                self.pulumi_command(&["stack", "import"], target)?
            )),
            StackAction::RepairState => self.pulumi_command(&["state", "repair"], target),
            StackAction::Repair(command) => self.command_to_run_stackscan_repair(command, target),
            StackAction::ImportRepairedFile => {
                let file = self.repair_output_path(target);
                let import = self.pulumi_command(&["stack", "import"], target)?;
                Some(format!("{import} {}", self.command_writer.shell_command(&["--file", &file])?))
            }
        }
    }

    fn has_unsupported_legacy_layout(&self, target: TargetStack) -> bool {
        let backend = target.state_if_read().and_then(|stack| stack.backend.as_ref());
        backend.is_some_and(|it| it.uses_legacy_layout)
            && self.command_writer.cli_behaviors.has_behavior(CliBehavior::RefusesLegacyBackend)
    }

    /// Returns the checkpoint's path and the shell-quoted path of its backup. The backup's name
    /// includes the time when the checkpoint was saved, so that a later command can refer to the
    /// same file.
    fn checkpoint_and_backup_paths<'t>(
        &self,
        target: TargetStack<'t>,
    ) -> Option<(&'t MachinePath, String)> {
        let checkpoint =
            target.state_if_read()?.backend.as_ref()?.stack_checkpoint_path.as_ref()?;
        let saved_at = time::format_rfc3339(self.command_writer.repair_run?.checkpoint_saved_at?)?;
        let stamp = saved_at.replace(['-', ':', 'Z'], "").replace('T', "-");
        let name = format!("{}.backup-{stamp}.checkpoint", target.output_file_name_prefix());
        Some((checkpoint, self.command_writer.shell().path_in_home(&name)))
    }

    /// Builds the `stackscan repair` command line to suggest for a stack.
    ///
    /// The command normally fetches the stack's current state, because the user will import the
    /// result, and importing a repair of an outdated export would undo later updates. The command
    /// reads a file instead in three cases: the file is the backend's own checkpoint, an earlier
    /// step exported the file for editing, or the user is already running `stackscan repair` on
    /// that file.
    fn command_to_run_stackscan_repair(
        &self,
        command: &RepairCommand,
        target: TargetStack,
    ) -> Option<String> {
        let RepairCommand { flags, reads_hand_edited_state, exits_zero_despite_errors } = command;
        let run = self.command_writer.repair_run;
        let edited = target.edited_state_file_name();
        let file = match run {
            _ if *reads_hand_edited_state => Some(&*edited),
            // Use no file, so that the command reads the stack with `--stack`. The user converts
            // the legacy backend before running this command, and that moves the checkpoint file.
            _ if self.has_unsupported_legacy_layout(target) => None,
            Some(_) => target.state_file(),
            None => target.current_checkpoint_file(),
        };
        let output = self.repair_output_path(target);
        let mut command = self.stackscan_command(target, &["repair"], file, &["-o", &output])?;
        // `--restore-from` can be given only once. If the fix suggests a file to restore from, drop
        // the file that the user passed, which did not solve the problem.
        let is_restore_from = |flag: &RepairFlag| matches!(flag, RepairFlag::RestoreFrom(_));
        let user_flags = run.iter().flat_map(|run| run.flags);
        let user_flags = user_flags.filter(|it| {
            !(flags.contains(it) || is_restore_from(it) && flags.iter().any(is_restore_from))
        });
        for flag in user_flags.chain(flags) {
            // Print no command if a flag's URL contains credentials. The report would mask them,
            // and the command would then write a wrong URL to the state.
            if flag.with_credentials_masked() != *flag {
                return None;
            }
            let (name, value) = flag.flag_and_value();
            let value = value.map(|it| {
                if is_restore_from(flag) {
                    self.command_writer.path_as_stackscan_argument(&it)
                } else {
                    it
                }
            });
            let words: Vec<_> = [name].into_iter().chain(value.as_deref()).collect();
            command += &format!(" {}", self.command_writer.shell_command(&words)?);
        }
        if *exits_zero_despite_errors {
            command += " --fail-on never";
        }
        Some(command)
    }

    fn repair_output_path(&self, target: TargetStack) -> String {
        let named = self.command_writer.repair_run.and_then(|run| run.output_file);
        named.map_or_else(|| target.repaired_state_file_name(), String::from)
    }

    fn pulumi_command(&self, words: &[&str], target: TargetStack) -> Option<String> {
        self.command_writer
            .shell_command(&[&["pulumi"], words, &["--stack", target.name()]].concat())
    }
}
