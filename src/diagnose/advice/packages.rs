//! Renders commands for the project's package manager. If the package manager is unknown, no
//! command is rendered.

use super::command_writer::ShellCommandWriter;
use crate::core::knowledge::CliBehavior;
use crate::core::{MachinePath, Shell, Version};
use crate::project::facts::PackageManager::{self, Bun, Npm, Pip, Pnpm, Poetry, Uv, Yarn};

const NODE_CORE_SDK_PACKAGE: &str = "@pulumi/pulumi";

impl ShellCommandWriter<'_> {
    pub(super) fn install_packages_command(&self) -> Option<String> {
        if self.cli_behaviors.has_behavior(CliBehavior::InstallsPackages) {
            return Some("pulumi install".into());
        }
        match self.package_manager()? {
            Npm => self.shell_command(&["npm", "install"]),
            Pnpm => self.shell_command(&["pnpm", "install"]),
            Yarn => self.shell_command(&["yarn", "install"]),
            Bun => self.shell_command(&["bun", "install"]),
            Uv => self.shell_command(&["uv", "sync"]),
            Poetry => self.shell_command(&["poetry", "install"]),
            Pip { environment } => {
                self.pip_install_command(environment.as_ref(), ["-r", "requirements.txt"])
            }
        }
    }

    pub(super) fn upgrade_core_sdk_command(
        &self,
        minimum_version: Option<&Version>,
    ) -> Option<String> {
        let newest = format!("{NODE_CORE_SDK_PACKAGE}@latest");
        match self.package_manager()? {
            Npm => self.shell_command(&["npm", "install", &newest]),
            Pnpm => self.shell_command(&["pnpm", "add", &newest]),
            Yarn => self.shell_command(&["yarn", "add", &newest]),
            Bun => self.shell_command(&["bun", "add", &newest]),
            // Pass a version range to uv, which would otherwise keep the version pinned in
            // pyproject.toml.
            Uv => {
                let range =
                    minimum_version.map_or("pulumi>=3".into(), |it| format!("pulumi>={it}"));
                self.shell_command(&["uv", "add", &range, "--upgrade-package", "pulumi"])
            }
            Poetry => self.shell_command(&["poetry", "add", "pulumi@latest"]),
            Pip { environment } => {
                self.pip_install_command(environment.as_ref(), ["--upgrade", "pulumi"])
            }
        }
    }

    pub(super) fn command_to_list_core_sdks(&self) -> Option<String> {
        let [program, verb] = match self.package_manager()? {
            Npm => ["npm", "ls"],
            Pnpm => ["pnpm", "why"],
            Yarn => ["yarn", "why"],
            Bun => ["bun", "why"],
            // Python needs no command to list copies of the core SDK, because an environment has
            // only one version of each package.
            Uv | Poetry | Pip { .. } => return None,
        };
        self.shell_command(&[program, verb, NODE_CORE_SDK_PACKAGE])
    }

    fn package_manager(&self) -> Option<&PackageManager> {
        self.project?.package_manager.as_ref()
    }

    fn pip_install_command(
        &self,
        environment: Option<&MachinePath>,
        arguments: [&str; 2],
    ) -> Option<String> {
        let is_posix = self.shell() == Shell::Posix;
        let python = match environment {
            Some(environment) if is_posix => environment.join("bin").join("python").to_string(),
            Some(environment) => environment.join("Scripts").join("python.exe").to_string(),
            None if is_posix => "python3".into(),
            None => "python".into(),
        };
        let command =
            self.shell_command(&[&[&*python, "-m", "pip", "install"], &arguments[..]].concat())?;
        // PowerShell treats a quoted path as a string unless the call operator `&` precedes it.
        Some(if is_posix || environment.is_none() { command } else { format!("& {command}") })
    }
}
