//! Detects the package manager and virtual environment that Pulumi uses to run a Python program.

use crate::core::knowledge::CliBehavior;
use crate::core::{MachinePath, Version};
use crate::project::facts::{DependencyProblem, PackageManager};
use crate::project::read::sdk::program::ProgramReader;

#[derive(Clone, Copy, PartialEq)]
pub enum PythonPackageManager {
    Pip,
    Poetry,
    Uv,
}

impl PythonPackageManager {
    /// The name of the file that the tool installs packages from.
    pub fn dependency_file_name(self) -> &'static str {
        match self {
            Self::Pip => "requirements.txt",
            Self::Poetry => "poetry.lock",
            Self::Uv => "uv.lock",
        }
    }
}

/// The package manager and virtual environment of a Python program.
pub struct Toolchain {
    /// The tool that installs the packages.
    pub install_tool: PythonPackageManager,
    /// The tool that Pulumi runs the program with. Older CLI versions use pip unless the
    /// `toolchain` option is set.
    runtime_package_manager: PythonPackageManager,
    /// The directory of the virtual environment.
    virtualenv_directory: MachinePath,
    /// Whether Pulumi is known to use `virtualenv_directory`. If not, it is a `.venv` that the
    /// user may or may not activate.
    pub is_virtual_environment_known: bool,
    is_virtualenv_activated: bool,
}

impl Toolchain {
    pub fn detect(program: &ProgramReader, cli_version: &Version) -> Self {
        let host = program.host;
        let home = program.project.file.parent();
        let named = match program.runtime_option("toolchain") {
            Some("pip") => Some(PythonPackageManager::Pip),
            Some("poetry") => Some(PythonPackageManager::Poetry),
            Some("uv") => Some(PythonPackageManager::Uv),
            _ => None,
        };
        let lock_of =
            |tool: PythonPackageManager| program.find_nearest_file(&[tool.dependency_file_name()]);
        let locked = [PythonPackageManager::Uv, PythonPackageManager::Poetry]
            .into_iter()
            .find(|tool| lock_of(*tool).is_some());
        let detects = CliBehavior::DetectsPythonToolchain.cli_version_range().contains(cli_version);
        let runtime_package_manager =
            named.or(if detects { locked } else { None }).unwrap_or(PythonPackageManager::Pip);
        let option =
            program.runtime_option("virtualenv").map(|dir| home.resolve(dir, &host.platform));
        let tool = if option.is_some() {
            runtime_package_manager
        } else {
            named.or(locked).unwrap_or(PythonPackageManager::Pip)
        };

        let base = match tool {
            PythonPackageManager::Pip => None,
            _ => lock_of(tool).or_else(|| program.find_nearest_file(&["pyproject.toml"])),
        };
        let base = base.map_or(home, |file| file.parent());
        let active = host.path_in_env_var("VIRTUAL_ENV");
        let local = match (tool, host.non_empty_env_var("UV_PROJECT_ENVIRONMENT")) {
            (PythonPackageManager::Uv, Some(directory)) => base.resolve(directory, &host.platform),
            _ => base.join(".venv"),
        };
        let chosen = match runtime_package_manager {
            PythonPackageManager::Uv => option.or(Some(local.clone())),
            PythonPackageManager::Poetry => active.clone().or(Some(local.clone())),
            PythonPackageManager::Pip => option.or(active.clone()),
        };
        Self {
            install_tool: tool,
            runtime_package_manager,
            is_virtual_environment_known: chosen.is_some(),
            is_virtualenv_activated: chosen.is_some() && chosen == active,
            virtualenv_directory: chosen.unwrap_or(local),
        }
    }

    pub fn package_manager(&self) -> PackageManager {
        match self.install_tool {
            PythonPackageManager::Uv => PackageManager::Uv,
            PythonPackageManager::Poetry => PackageManager::Poetry,
            PythonPackageManager::Pip => PackageManager::Pip {
                environment: self
                    .is_virtual_environment_known
                    .then(|| self.virtualenv_directory.clone()),
            },
        }
    }

    pub fn find_site_packages_directory(&self, program: &mut ProgramReader) -> Option<MachinePath> {
        let libraries = program.list_directory(&self.virtualenv_directory.join("lib"));
        let candidates = libraries.into_iter().chain([self.virtualenv_directory.join("Lib")]);
        let site = candidates
            .map(|it| it.join("site-packages"))
            .find(|it| program.host.is_directory(it))?;
        if !self.is_virtual_environment_known {
            let why = format!(
                "stackscan read the virtual environment {}, but Pulumi uses that environment only \
                 when it is activated",
                self.virtualenv_directory
            );
            program.report_incomplete_sdk_list(&why);
        }
        Some(site)
    }

    /// Reports a virtual environment whose Python interpreter no longer exists, and returns whether
    /// that problem was reported. With uv, the report says that the environment is recreated
    /// automatically.
    pub fn detect_and_report_broken_virtualenv(&self, program: &mut ProgramReader) -> bool {
        let host = program.host;
        let settings = host.read_text(&self.virtualenv_directory.join("pyvenv.cfg")).ok();
        let is_broken = if host.platform.is_windows() {
            // On Windows, python.exe is a launcher for the interpreter in the directory that `home`
            // in pyvenv.cfg specifies.
            let mut pairs =
                settings.iter().flat_map(|it| it.lines()).filter_map(|it| it.split_once('='));
            let home = pairs.find(|(key, _)| key.trim() == "home");
            home.is_some_and(|(_, home)| !host.is_directory(&host.absolute_path(home.trim())))
        } else {
            let python = self.virtualenv_directory.join("bin").join("python");
            !host.is_file(&python) && (host.is_link(&python) || settings.is_some())
        };
        if !is_broken || !self.is_virtual_environment_known || !program.were_all_files_readable() {
            return false;
        }
        let directory = self.virtualenv_directory.clone();
        let is_recreated_automatically = self.runtime_package_manager == PythonPackageManager::Uv;
        program.project.dependency_problems.push(DependencyProblem::BrokenVirtualEnvironment {
            directory,
            is_recreated_automatically,
        });
        true
    }

    /// Returns the executables that the language host can use; one of them must be on PATH.
    pub fn required_executables(&self, program: &ProgramReader) -> Vec<String> {
        let host = program.host;
        let has_own_python = self.is_virtual_environment_known
            && !self.is_virtualenv_activated
            && host.is_directory(&self.virtualenv_directory);
        if self.runtime_package_manager == PythonPackageManager::Uv {
            vec!["uv".into()]
        } else if self.runtime_package_manager == PythonPackageManager::Poetry {
            vec!["poetry".into()]
        } else if has_own_python {
            Vec::new()
        } else if let Some(command) = host.non_empty_env_var("PULUMI_PYTHON_CMD") {
            vec![command.into()]
        } else {
            vec!["python3".into(), "python".into()]
        }
    }
}
