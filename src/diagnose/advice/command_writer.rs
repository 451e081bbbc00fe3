//! Renders a command for the user's shell and Pulumi CLI version.

use super::command::{Command, EnvVariable};
use crate::core::bucket::OpenedBucket;
use crate::core::knowledge::{CliBehavior, CliBehaviors};
use crate::core::{DeploymentTool, MachinePath, Platform, Shell, Version, text};
use crate::plugins::facts::Kind;
use crate::project::facts::{Project, SstInstallation};
use crate::state::facts::{RepairFlag, StackState};

/// Renders commands as text for the user's shell, Pulumi CLI version, project and stacks.
pub struct ShellCommandWriter<'a> {
    pub platform: &'a Platform,
    pub cli_behaviors: &'a CliBehaviors,
    /// Whether to write `pulumi` or `sst` commands by default. If a stack's state was read,
    /// commands for that stack use the stack's own tool instead.
    pub deployment_tool: DeploymentTool,
    pub sst: &'a SstInstallation,
    /// The directory where SST keeps its Pulumi CLI, plugins and local state on the user's machine,
    /// if that directory is known.
    pub sst_directory: Option<&'a MachinePath>,
    pub buckets: &'a [OpenedBucket],
    pub stacks: &'a [StackState],
    /// The name that the report uses for each of `stacks`. It differs from the stack's own name if
    /// several stacks have that name.
    pub unique_stack_names: &'a [String],
    /// The stack mentioned in the log. Commands use this stack if the finding does not specify one.
    pub stack_in_log: Option<&'a StackState>,
    pub project: Option<&'a Project>,
    /// The name of the project whose directory the user is already in.
    pub current_project_name: Option<&'a str>,
    pub repair_run: Option<CurrentRepairInvocation<'a>>,
    /// Whether the user runs stackscan through `pulumi plugin run`.
    pub is_running_as_pulumi_plugin: bool,
}

/// The flags and output file that the user gave to the current `stackscan repair` run. If a fix
/// suggests running `stackscan repair` again, the suggested command reuses them.
#[derive(Clone, Copy)]
pub struct CurrentRepairInvocation<'a> {
    pub flags: &'a [RepairFlag],
    pub output_file: Option<&'a str>,
    /// When the backend's checkpoint file was last written, if known.
    pub checkpoint_saved_at: Option<std::time::SystemTime>,
}

impl ShellCommandWriter<'_> {
    /// Renders a command. Returns `None` if the user's CLI version does not have the command, or if
    /// the command cannot be quoted safely.
    ///
    /// Also returns `None` for [`Command::ForEachStack`]. Such a command may need a state backup or
    /// a `pulumi preview` before it, so [`Self::write_steps`] renders it instead.
    pub fn write_command(&self, command: &Command) -> Option<String> {
        let shell = self.shell();
        let is_posix = shell == Shell::Posix;
        let is_sst = self.deployment_tool == DeploymentTool::Sst;
        match command {
            Command::ForEachStack(_) => None,
            Command::InstallPackages if is_sst => self.sst_command(&["install"]),
            Command::RemovePlugin { .. }
            | Command::SaveProviderSchema { .. }
            | Command::UpgradeCoreSdk(_)
            | Command::ListCoreSdks
            | Command::UpgradeBackend
            | Command::MovePulumiHomeOutOfChocolatey
                if is_sst =>
            {
                None
            }
            Command::InstallPlugin(install) => self.install_command(install),
            Command::RemovePlugin { name, version } => self.remove_plugin_command(name, version),
            Command::SaveProviderSchema { package, version } => {
                self.save_schema_command(package, version)
            }
            Command::InstallPackages => self.install_packages_command(),
            Command::UpgradeCoreSdk(minimum_version) => {
                self.upgrade_core_sdk_command(minimum_version.as_ref())
            }
            Command::ListCoreSdks => self.command_to_list_core_sdks(),
            Command::CopyBackend(state_directory) => self.command_to_copy_backend(state_directory),
            Command::UpgradeBackend => {
                let (name, value) = EnvVariable::AllowLegacyBackend.name_and_value();
                Some(shell.command_with_variable(name, value, "pulumi state upgrade"))
            }
            Command::CopyFile { from, to } => self.copy_within_backend_command(from, to),
            Command::PreviewStackByName(stack, _) if stack.starts_with('-') => None,
            Command::PreviewStackByName(stack, DeploymentTool::Pulumi) => {
                self.shell_command(&["pulumi", "preview", "--stack", stack])
            }
            Command::PreviewStackByName(stack, DeploymentTool::Sst) => {
                self.sst_command(&["diff", "--stage", stack.rsplit('/').next()?])
            }
            Command::DisableFileByRenaming(path) => {
                let new_path = format!("{path}.off");
                // Use -LiteralPath, so that PowerShell does not treat brackets in the path as
                // wildcards.
                self.shell_command(&if is_posix {
                    ["mv", "-i", "--", path.as_str(), &new_path]
                } else {
                    ["Move-Item", "-LiteralPath", path.as_str(), "-Destination", &new_path]
                })
            }
            Command::RemoveSymlink(path) if is_posix => {
                self.shell_command(&["unlink", path.as_str()])
            }
            // Call `.Delete()`, because PowerShell's `Remove-Item` would offer to delete the link's
            // target.
            Command::RemoveSymlink(path) => Some(format!(
                "({}).Delete()",
                self.shell_command(&["Get-Item", "-LiteralPath", path.as_str()])?
            )),
            Command::MakeExecutable(path) => self.shell_command(&["chmod", "+x", path.as_str()]),
            Command::LocatePluginOnPath { kind, name } => {
                Some(shell.command_to_find_on_path(&format!("pulumi-{kind}-{name}")))
            }
            Command::SetEnvVariable(variable) => {
                let (name, value) = variable.name_and_value();
                Some(shell.set_variable_command(name, value))
            }
            Command::UnsetDebugAttachVariable(Kind::Language) => {
                Some(shell.unset_variable_command("PULUMI_DEBUG_LANGUAGES"))
            }
            Command::UnsetDebugAttachVariable(_) => {
                Some(shell.unset_variable_command("PULUMI_DEBUG_PROVIDERS"))
            }
            Command::MovePulumiHomeOutOfChocolatey => {
                let home = r#""$env:USERPROFILE\.pulumi""#;
                Some(format!(
                    "[Environment]::SetEnvironmentVariable('PULUMI_HOME', {home}, 'User')"
                ))
            }
            Command::ScanKustomization => self.stackscan_command(&[
                "kustomize",
                ".",
                "--enable-alpha-plugins",
                "--enable-exec",
            ]),
            Command::BuildKustomization { directory, flags } => {
                let flags: Vec<_> = flags.iter().map(|flag| flag.name()).collect();
                let directory = Some(directory.as_str()).filter(|it| !it.is_empty()).unwrap_or(".");
                self.shell_command(&[&["kustomize", "build"], &*flags, &[directory]].concat())
            }
        }
    }

    pub(super) fn shell(&self) -> Shell {
        Shell::for_platform(self.platform)
    }

    /// Quotes and joins the words. Returns `None` if a word contains a control character or text
    /// that a CI runner would interpret. The report would escape those characters, which would
    /// change the command's meaning.
    pub(super) fn shell_command(&self, words: &[&str]) -> Option<String> {
        let is_escaped = |word: &&str| {
            word.contains(text::is_unprintable) || text::contains_ci_logging_command(word)
        };
        (!words.iter().any(is_escaped)).then(|| self.shell().quote_command(words))
    }

    /// Renders a `stackscan` command, with the `pulumi plugin run` prefix if the user runs
    /// stackscan as a Pulumi plugin.
    pub(super) fn stackscan_command(&self, arguments: &[&str]) -> Option<String> {
        let program: &[&str] = match self.deployment_tool {
            DeploymentTool::Pulumi if self.is_running_as_pulumi_plugin => {
                &["pulumi", "plugin", "run", "stackscan", "--"]
            }
            DeploymentTool::Pulumi | DeploymentTool::Sst => &["stackscan"],
        };
        self.shell_command(&[program, arguments].concat())
    }

    fn remove_plugin_command(&self, name: &str, version: &Version) -> Option<String> {
        let version = version.to_string();
        // Print no command if the version contains `x`. `pulumi plugin rm` treats `x` as a
        // wildcard, and could remove other versions.
        if version.contains('x') || name.starts_with('-') {
            return None;
        }
        self.shell_command(&["pulumi", "plugin", "rm", "resource", name, &version, "--yes"])
    }

    fn save_schema_command(&self, package: &str, version: &Version) -> Option<String> {
        if !self.cli_behaviors.has_behavior(CliBehavior::HasGetSchemaCommand)
            || package.starts_with('-')
        {
            return None;
        }
        let release = format!("{package}@{version}");
        let save = self.shell_command(&["pulumi", "package", "get-schema", &release])?;
        Some(format!(
            "{save} > {}",
            self.shell_command(&[&Command::schema_file_name(package, version)])?
        ))
    }
}

impl Command {
    /// The file that [`Command::SaveProviderSchema`] writes.
    pub fn schema_file_name(package: &str, version: &Version) -> String {
        format!("{}.schema.json", text::safe_file_stem(&format!("{package}-{version}")))
    }
}
