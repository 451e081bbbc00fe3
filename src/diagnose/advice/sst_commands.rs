//! Renders the `sst` commands that SST users run instead of `pulumi` commands.
//!
//! SST has no command to import a state. As a workaround, the user is told to run `sst state edit`
//! with `$EDITOR` set to `cp FILE`, which overwrites the state with `FILE` instead of opening an
//! editor. SST does not validate the new state, so stackscan suggests this only for a file that
//! `stackscan repair` wrote.

use super::command::{PluginInstall, StackAction};
use super::command_writer::ShellCommandWriter;
use super::target::TargetStack;
use crate::core::knowledge::sst::SST_RELEASES;
use crate::core::{Shell, text};

/// Printed in place of an unknown SST stage name. The underscore makes the name invalid for SST, so
/// a command that is pasted unchanged fails instead of deploying a new stage.
const STAGE_PLACEHOLDER: &str = "YOUR_STAGE";

impl ShellCommandWriter<'_> {
    pub(super) fn sst_command(&self, words: &[&str]) -> Option<String> {
        let program: &[&str] = if self.sst.is_npm_package { &["npx", "sst"] } else { &["sst"] };
        self.shell_command(&[program, words].concat())
    }

    pub(super) fn sst_stage_command(&self, words: &[&str], target: TargetStack) -> Option<String> {
        self.sst_command(
            &[words, &["--stage", stage_name(target).unwrap_or(STAGE_PLACEHOLDER)]].concat(),
        )
    }

    pub(super) fn sst_export_command(&self, target: TargetStack) -> Option<String> {
        self.sst_stage_command(&["state", "export"], target)
    }

    /// Renders a command that replaces the state of an SST stage with a checkpoint file.
    pub(super) fn sst_import_state_command(
        &self,
        file: &str,
        target: TargetStack,
    ) -> Option<String> {
        // The command runs `sst state edit` with `$EDITOR` set to a command that copies `file` over
        // the state. SST splits `$EDITOR` at spaces and ignores quotes, so print no command if the
        // path contains a space.
        if file.contains(char::is_whitespace) || file.starts_with('-') {
            return None;
        }
        let editor = match self.shell() {
            Shell::Posix => format!("cp {file}"),
            Shell::PowerShell => format!("cmd /c copy /y {}", file.replace('/', "\\")),
        };
        self.shell_command(&[&editor])?;
        let edit = self.sst_stage_command(&["state", "edit"], target)?;
        Some(self.shell().command_with_variable("EDITOR", &editor, &edit))
    }

    pub(super) fn note_on_running_sst(&self, target: TargetStack) -> String {
        let app = target.0.and_then(|stack| stack.project.as_ref());
        let mut note = match app {
            Some(app) => format!("Work in the directory of the SST app {app}."),
            None => "Work in the SST app's directory.".into(),
        };
        if stage_name(target).is_none() {
            note += &format!(" Replace {STAGE_PLACEHOLDER} with the stage.");
        }
        if !self.sst.is_npm_package {
            note += " If SST is installed with npm, put `npx` before `sst`.";
        }
        note
    }

    /// Returns a message to print instead of the command if the action needs an export or a backup
    /// of the state, and this SST release is too old to export one.
    pub(super) fn instructions_for_older_sst(&self, action: &StackAction) -> Option<String> {
        let needs_export =
            action.needs_backup() || matches!(action, StackAction::BackUpState | StackAction::Scan);
        let is_too_old = self
            .sst
            .version
            .as_ref()
            .is_some_and(|it| *it < SST_RELEASES.first_release_with_state_export);
        (needs_export && is_too_old).then(|| {
            format!(
                "This step requires SST {} or later.",
                SST_RELEASES.first_release_with_state_export
            )
        })
    }

    /// Renders shell commands that unpack a plugin into SST's cache, or that move the plugin out of
    /// the cache to force a new download. A plain install needs no command, because SST downloads
    /// missing plugins on every run.
    pub(super) fn sst_install_command(&self, install: &PluginInstall) -> Option<String> {
        let entry = format!("{}-{}-v{}", install.kind, install.name, install.version.as_ref()?);
        let directory = self.sst_cached_plugin_path(&entry)?;
        let is_posix = self.shell() == Shell::Posix;
        if install.installs_from_archive {
            let unpack =
                self.shell_command(&["tar", "-xzf", &self.archive_file_name(install)?, "-C"])?;
            let create = if is_posix { "mkdir -p" } else { "New-Item -ItemType Directory -Force" };
            Some(format!("{create} {directory}; {unpack} {directory}"))
        } else {
            let name = format!("sst-{}.backup-", text::safe_file_stem(&entry));
            let program = if is_posix { "mv" } else { "Move-Item -LiteralPath" };
            let backup = self.shell().timestamped_path_in_home(&name);
            install.reinstall.then(|| format!("{program} {directory} {backup}"))
        }
    }

    pub(super) fn note_for_sst_install(install: &PluginInstall) -> &'static str {
        match install {
            PluginInstall { installs_from_archive: true, .. } => {
                "Unpack the archive into SST's plugin cache."
            }
            PluginInstall { reinstall: true, .. } => {
                "Move the plugin's directory out of SST's plugin cache, so that SST downloads the \
                 plugin again on its next run."
            }
            _ => "SST downloads a missing plugin whenever it runs, for example for `sst diff`.",
        }
    }

    /// The quoted path of a directory in SST's plugin cache.
    fn sst_cached_plugin_path(&self, name: &str) -> Option<String> {
        if name.contains(['/', '\\']) {
            return None;
        }
        let Some(directory) = self.sst_directory else {
            let name = self.shell_command(&[name])?;
            return Some(match self.platform.os() {
                "windows" => {
                    format!("(Join-Path $env:APPDATA sst\\plugins | Join-Path -ChildPath {name})")
                }
                "darwin" => format!("~/'Library/Application Support'/sst/plugins/{name}"),
                _ => format!("\"${{XDG_CONFIG_HOME:-$HOME/.config}}\"/sst/plugins/{name}"),
            });
        };
        self.shell_command(&[directory.join("plugins").join(name).as_str()])
    }
}

fn stage_name(target: TargetStack<'_>) -> Option<&str> {
    target.name_if_known()?.rsplit('/').next().filter(|stage| !stage.starts_with('-'))
}
