//! Writes the commands that act on a stack. Each names its stack, and comes after the copy or the
//! preview that makes it safe.

use super::command::{RepairCommand, StackAction, Variable};
use super::step::WrittenStep;
use super::target::Target;
use super::terminal::Terminal;
use crate::core::knowledge::CliRule;
use crate::core::{text, time};
use crate::state::facts::{RepairFlag, StackId};

/// How many stacks of one finding get commands of their own.
const MAX_STACKS: usize = 3;

/// The stacks that a fix is for.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub stacks: &'a [StackId],
    /// A move is blocked for one of them.
    pub is_blocked: bool,
}

/// Follows one fix through its steps, to know what has been done and said.
pub(super) struct StackWalk<'a> {
    terminal: &'a Terminal<'a>,
    targets: Vec<Target<'a>>,
    /// How many stacks get no commands.
    others: usize,
    is_copied: bool,
    is_previewed: bool,
    is_placed: bool,
}

impl<'a> Terminal<'a> {
    pub(super) fn walk(&'a self, stacks: &[StackId]) -> StackWalk<'a> {
        let named = stacks.iter().take(MAX_STACKS);
        let mut targets: Vec<_> = named.map(|id| Target(Some(&self.stacks[id.0]))).collect();
        if targets.is_empty() {
            targets.push(Target(self.stack_in_log));
        }
        StackWalk {
            terminal: self,
            targets,
            others: stacks.len().saturating_sub(MAX_STACKS),
            is_copied: false,
            is_previewed: false,
            is_placed: false,
        }
    }
}

impl StackWalk<'_> {
    pub(super) fn write(&mut self, text: &str, action: &StackAction) -> Vec<WrittenStep> {
        if *action == StackAction::Edit {
            return vec![WrittenStep::new(text, None)];
        }
        if let Some(instead) = self.instead_of(action) {
            return vec![WrittenStep::new(format!("{text} {instead}"), None)];
        }
        let mut steps = Vec::new();
        if action.needs_copy() && !std::mem::replace(&mut self.is_copied, true) {
            steps.extend(self.each("Keep a copy of the state.", true, Self::copy));
        }
        if *action == StackAction::Update && !self.is_previewed {
            let text = "Preview, and see that nothing is replaced or deleted against your will.";
            steps.extend(self.write(text, &StackAction::Preview));
        }
        self.is_copied |= *action == StackAction::Copy;
        self.is_previewed |= *action == StackAction::Preview;
        let text = match self.caution(action) {
            Some(caution) => format!("{text} {caution}"),
            None => text.into(),
        };
        let asks_pulumi = match action {
            StackAction::CheckMove { .. } => self.targets.iter().any(|it| it.file().is_none()),
            StackAction::CopyCheckpoint | StackAction::RestoreCheckpoint => false,
            _ => true,
        };
        steps.extend(self.each(&text, asks_pulumi, |walk, target| walk.command(action, target)));
        steps
    }

    /// One step for each stack. The first that asks Pulumi says where to run it. Where the stacks
    /// are of several projects each one does, as one short name may reach a stack in any of them.
    fn each(
        &mut self,
        text: &str,
        asks_pulumi: bool,
        command: impl Fn(&Self, Target) -> Option<String>,
    ) -> Vec<WrittenStep> {
        let says_where = asks_pulumi && !std::mem::replace(&mut self.is_placed, true);
        let moves_about = self.targets.iter().any(|it| it.project() != self.targets[0].project());
        let step = |(index, target): (usize, &Target)| {
            let mut step = WrittenStep::new(text, command(self, *target));
            if let (1.., Some(stack)) = (index, target.0) {
                step.text = format!("The same for {}.", stack.title());
            }
            let place = match (says_where, asks_pulumi && moves_about) {
                (true, _) => target.place(),
                (false, true) => target.reminder_of_place(),
                (false, false) => None,
            };
            place.iter().for_each(|place| step.remark(place));
            step
        };
        let mut steps: Vec<_> = self.targets.iter().enumerate().map(step).collect();
        if let (1.., Some(last)) = (self.others, steps.last_mut()) {
            last.remark(&format!("And so on for {}.", text::count(self.others, "more stack")));
        }
        steps
    }

    /// What to do where this CLI lacks the command.
    fn instead_of(&self, action: &StackAction) -> Option<&'static str> {
        let (rule, instead) = match action {
            StackAction::Cancel => (
                CliRule::CancelsOnSelfManaged,
                "On a self-managed backend this CLI has no command for that: delete the stack's \
                 files under `.pulumi/locks`. On Pulumi Cloud, cancel the update there.",
            ),
            StackAction::RepairState => (CliRule::RepairsState, "That needs a newer CLI."),
            StackAction::ClearPendingCreates => {
                (CliRule::SettlesPendingCreates, "That needs a newer CLI.")
            }
            _ => return None,
        };
        (!self.terminal.rules.has(rule)).then_some(instead)
    }

    fn caution(&self, action: &StackAction) -> Option<&'static str> {
        let may_have_pending =
            |target: &Target| target.read().is_none_or(|stack| !stack.pending.is_empty());
        matches!(action, StackAction::ImportEdited | StackAction::ImportRepaired).then(|| {
            if self.targets.iter().any(may_have_pending) {
                "An import drops every pending operation, so first look in the cloud for what each \
                 has made. It also undoes any update since the export."
            } else {
                "An import undoes any update since the export."
            }
        })
    }

    fn copy(&self, target: Target) -> Option<String> {
        let file =
            self.terminal.shell().timestamped(&format!("{}.backup-", target.stem()), ".json");
        Some(format!("{} --file {file}", self.pulumi(&["stack", "export"], target)?))
    }

    fn command(&self, action: &StackAction, target: Target) -> Option<String> {
        let with_file = |verb| {
            let command = self.pulumi(&["stack", verb], target)?;
            Some(format!("{command} --file {}", target.edited_file()))
        };
        match action {
            StackAction::Scan => self.terminal.words(&["stackscan", "--stack", target.name()]),
            StackAction::CheckMove { package, version } => {
                let input = target.file().map_or(vec!["--stack", target.name()], |file| vec![file]);
                let to = ["--to", &format!("{package}@{version}")];
                self.terminal.words(&[&["stackscan", "upgrade"], &*input, &to].concat())
            }
            StackAction::Preview => self.pulumi(&["preview"], target),
            StackAction::Update => self.pulumi(&["up"], target),
            StackAction::Refresh => self.pulumi(&["refresh"], target),
            StackAction::RefreshWithProgram => self.pulumi(&["refresh", "--run-program"], target),
            StackAction::Copy => self.copy(target),
            StackAction::ClearPendingCreates => {
                self.pulumi(&["refresh", "--clear-pending-creates"], target)
            }
            StackAction::Cancel if self.is_in_refused_layout(target) => {
                let (name, value) = Variable::AllowLegacyBackend.name_and_value();
                let cancel = self.pulumi(&["cancel"], target)?;
                Some(self.terminal.shell().with_variable(name, value, &cancel))
            }
            StackAction::Cancel => self.pulumi(&["cancel"], target),
            StackAction::Edit => None,
            StackAction::CopyCheckpoint => {
                let (checkpoint, backup) = self.checkpoint_and_backup(target)?;
                Some(self.terminal.shell().copy_unless_present(&checkpoint, &backup))
            }
            StackAction::RestoreCheckpoint => {
                let (checkpoint, backup) = self.checkpoint_and_backup(target)?;
                Some(self.terminal.shell().copy(&backup, &checkpoint))
            }
            StackAction::ExportForEdit => with_file("export"),
            StackAction::ImportEdited => with_file("import"),
            StackAction::RepairState => self.pulumi(&["state", "repair"], target),
            StackAction::Repair(command) => self.repair(command, target),
            StackAction::ImportRepaired => {
                let file = self.repaired_file(target);
                let import = self.pulumi(&["stack", "import"], target)?;
                Some(format!("{import} {}", self.terminal.words(&["--file", &file])?))
            }
        }
    }

    fn is_in_refused_layout(&self, target: Target) -> bool {
        let backend = target.read().and_then(|stack| stack.backend.as_ref());
        backend.is_some_and(|it| it.legacy_layout)
            && self.terminal.rules.has(CliRule::RefusesLegacyBackend)
    }

    /// Both are quoted. The backup is named after the time when the checkpoint was saved, so that a
    /// later command can name it again.
    fn checkpoint_and_backup(&self, target: Target) -> Option<(String, String)> {
        let checkpoint = target.read()?.backend.as_ref()?.checkpoint.as_ref()?;
        let saved_at = time::format(self.terminal.repair?.checkpoint_saved_at?)?;
        let stamp = saved_at.replace(['-', ':', 'Z'], "").replace('T', "-");
        let name = format!("{}.backup-{stamp}.checkpoint", target.stem());
        Some((self.terminal.words(&[checkpoint.as_str()])?, self.terminal.shell().in_home(&name)))
    }

    /// An export may be old, and importing it would undo the updates since. So the live stack is
    /// repaired, unless the file is the backend's own or the user is repairing it already.
    fn repair(&self, command: &RepairCommand, target: Target) -> Option<String> {
        let RepairCommand { flags, reads_edited_file, expects_errors } = command;
        let (run, edited) = (self.terminal.repair, target.edited_file());
        let file = match run {
            _ if *reads_edited_file => Some(&*edited),
            // Converting the backend, which comes first, moves its checkpoints.
            _ if self.is_in_refused_layout(target) => None,
            Some(_) => target.file(),
            None => target.checkpoint(),
        };
        let input = file.map_or(vec!["--stack", target.name()], |file| vec![file]);
        let output = self.repaired_file(target);
        let mut command =
            self.terminal.words(&[&["stackscan", "repair"], &*input, &["-o", &output]].concat())?;
        // Only one `--restore-from` is allowed, and one that is advised replaces one that fell short.
        let is_source = |flag: &RepairFlag| matches!(flag, RepairFlag::RestoreFrom(_));
        let given = run.iter().flat_map(|run| run.flags);
        let given = given
            .filter(|it| !(flags.contains(it) || is_source(it) && flags.iter().any(is_source)));
        for flag in given.chain(flags) {
            // With its credentials masked, the flag would store a wrong address.
            if flag.masked() != *flag {
                return None;
            }
            let (name, value) = flag.words();
            command += &format!(" {}", self.terminal.words(&[name, &value])?);
        }
        if *expects_errors {
            command += " --fail-on never";
        }
        Some(command)
    }

    fn repaired_file(&self, target: Target) -> String {
        let named = self.terminal.repair.and_then(|run| run.output);
        named.map_or_else(|| target.repaired_file(), String::from)
    }

    fn pulumi(&self, words: &[&str], target: Target) -> Option<String> {
        self.terminal.words(&[&["pulumi"], words, &["--stack", target.name()]].concat())
    }
}
