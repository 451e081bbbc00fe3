//! The plugins and settings that a Pulumi project requires, read without running its program.
//!
//! [`Project`] is also part of the stackscan snapshot format, so a new field needs a serde default.

use serde::{Deserialize, Serialize};

use crate::core::redact::{self, RedactedText};
use crate::core::{DeploymentTool, MachinePath, Version};
use crate::plugins::facts::{Kind, PluginFolder};
use crate::state::facts::StackState;

/// The contents of Pulumi.yaml, and the SDKs that the project's program uses.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Project {
    pub file: MachinePath,
    pub name: String,
    pub runtime: Option<String>,
    /// How SST is installed. `None` unless the project is an SST app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sst: Option<SstInstallation>,
    /// The keys under `runtime.options` in Pulumi.yaml.
    pub options: Vec<ProjectSetting>,
    /// The keys in this Pulumi.yaml that some CLI versions do not support. Each is a dotted path,
    /// with `*` in place of user-chosen names.
    #[serde(rename = "keys")]
    pub cli_version_dependent_keys: Vec<ProjectSetting>,
    /// The `requiredPulumiVersion` range in Pulumi.yaml.
    pub required_cli: Option<ProjectSetting>,
    pub backend_has_s3_endpoint: bool,
    /// The plugins that are loaded from local directories, in the order that Pulumi tries them: the
    /// entries of `plugins:`, then those of `packages:`.
    pub local_plugins: Vec<LocalPlugin>,
    pub sdks: Vec<Sdk>,
    /// All installed versions of the core Pulumi SDK.
    #[serde(rename = "core_sdks")]
    pub core_sdk_versions: Vec<Version>,
    /// Messages for the user about the parts of the project that could not be checked.
    #[serde(rename = "gaps")]
    pub not_checked_messages: Vec<String>,
    /// The package manager of a Node or Python program. `None` if it could not be detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package_manager: Option<PackageManager>,
    /// SDKs that the program does not load, but whose plugins Pulumi still installs.
    #[serde(rename = "unloaded_sdks", default, skip_serializing_if = "Vec::is_empty")]
    pub sdks_not_loaded_by_program: Vec<Sdk>,
    /// The executable that the language host runs, such as `node`, if it is missing from the
    /// scanned machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent_runtime: Option<String>,
    /// Problems with the program's dependencies, such as packages that are not installed.
    #[serde(default, rename = "obstacles", skip_serializing_if = "Vec::is_empty")]
    pub dependency_problems: Vec<DependencyProblem>,
    /// The names of the stacks that have a `Pulumi.STACK.yaml` settings file.
    #[serde(rename = "stacks", default, skip_serializing_if = "Vec::is_empty")]
    pub stack_names: Vec<String>,
    /// The directory that contains the `Pulumi.STACK.yaml` files.
    #[serde(skip)]
    pub stack_settings_directory: Option<MachinePath>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SstInstallation {
    #[serde(rename = "release")]
    pub version: Option<Version>,
    /// Whether SST is installed in `node_modules`. If so, commands must run SST through `npx`.
    pub is_npm_package: bool,
}

/// A problem with a program's dependencies that can stop the program from running, or make it run
/// with the wrong package versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DependencyProblem {
    /// The virtual environment's Python interpreter no longer exists.
    #[serde(rename = "dead_environment")]
    BrokenVirtualEnvironment {
        directory: MachinePath,
        /// Whether the toolchain recreates the virtual environment automatically.
        #[serde(rename = "is_replaced")]
        is_recreated_automatically: bool,
    },
    /// Pulumi packages that the program depends on are not installed.
    NotInstalled {
        packages: Vec<String>,
        /// Whether the project's dependencies were never installed, as in a fresh clone. The
        /// package versions then come from the lock file or requirements file.
        is_fresh_checkout: bool,
    },
    /// The installed version of a package differs from the version in the lock file.
    #[serde(rename = "not_as_locked")]
    DiffersFromLockFile { package: String, installed: Version, locked: Version, lock: MachinePath },
    /// The installed or locked version is outside the range that the manifest requires.
    OutOfRange { package: String, range: String, manifest: MachinePath, found: Version },
}

impl DependencyProblem {
    /// Whether the next install would change the version of a package.
    pub fn install_would_change_version(&self) -> bool {
        matches!(self, Self::DiffersFromLockFile { .. } | Self::OutOfRange { .. })
    }
}

/// The tool that installs a program's packages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageManager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
    Uv,
    Poetry,
    /// pip, with the virtual environment that Pulumi runs the program in, if there is one.
    Pip {
        environment: Option<MachinePath>,
    },
}

impl Project {
    pub fn new(file: MachinePath, name: &str) -> Self {
        Self { file, name: name.into(), ..Self::default() }
    }

    /// Whether any of the program's SDKs requires this version of a provider. If so, the resources
    /// that use this version keep using it during an upgrade. For example, those resources may
    /// belong to a component that has its own SDK.
    pub fn has_sdk_at_version(&self, package: &str, version: &Version) -> bool {
        self.sdks.iter().any(|sdk| sdk.package == package && sdk.package_version == *version)
    }

    /// The tool that deploys the project: Pulumi or SST.
    pub fn deployment_tool(&self) -> DeploymentTool {
        if self.sst.is_some() { DeploymentTool::Sst } else { DeploymentTool::Pulumi }
    }

    /// Whether the stack belongs to this project. A stack with no project name is assumed to
    /// belong, because a stack that was never deployed may not record its project.
    pub fn owns_stack(&self, stack: &StackState) -> bool {
        stack.deployment_tool == self.deployment_tool()
            && stack.project.as_ref().is_none_or(|project| *project == self.name)
    }
}

/// A key in Pulumi.yaml, with its line number.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProjectSetting {
    pub key: String,
    /// The setting's value. It is stored only if the value affects which CLI versions can be used,
    /// as with `requiredPulumiVersion`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    pub line: usize,
}

/// A plugin that the project loads from a local directory.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LocalPlugin {
    pub kind: Kind,
    pub name: String,
    pub version: Option<Version>,
    /// Whether the entry has a `version` that is not strict semver.
    #[serde(rename = "bad_version")]
    pub has_invalid_version: bool,
    /// Whether the plugin is declared under `packages:` instead of `plugins:`.
    #[serde(rename = "from_packages")]
    pub is_declared_under_packages: bool,
    /// Whether the plugin comes from a component's PulumiPlugin.yaml. If so, `line` is the line in
    /// Pulumi.yaml that declares the component.
    #[serde(rename = "nested", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_component_plugin_yaml: bool,
    pub line: usize,
    /// The plugin path resolved against the project directory, as current CLI versions do.
    #[serde(rename = "from_root")]
    pub folder_relative_to_project_root: LocalPluginFolder,
    /// The plugin path resolved against the working directory, as older CLI versions do. `None` if
    /// it equals `folder_relative_to_project_root`.
    #[serde(rename = "from_working_directory")]
    pub folder_relative_to_working_directory: Option<LocalPluginFolder>,
}

/// The directory that a local plugin's path points to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LocalPluginFolder {
    pub exists: bool,
    pub contents: PluginFolder,
}

/// A package that the program depends on and that needs a plugin, such as `@pulumi/aws`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sdk {
    /// The Pulumi package name. It equals the plugin name unless the package is parameterized.
    pub package: String,
    pub package_version: Version,
    pub plugin: String,
    pub plugin_version: Version,
    #[serde(default, deserialize_with = "redact::deserialize_and_redact_url")]
    pub download_url: Option<RedactedText>,
    /// Whether redaction changed `download_url`, in which case a download from it may fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub url_is_masked: bool,
    /// The file that this information was read from.
    pub file: MachinePath,
    /// Whether the plugin was guessed from a package name in a lock file. The guess may be wrong,
    /// because not every package has a plugin.
    #[serde(rename = "guessed")]
    pub is_plugin_guessed: bool,
    /// The core Pulumi SDK version that this SDK requires, if known.
    #[serde(rename = "core")]
    pub core_sdk_requirement: Option<PulumiSdkVersionRequirement>,
    #[serde(skip)]
    pub installed_files: Option<SdkFiles>,
}

/// The location of an installed SDK's source files.
#[derive(Debug, Clone, PartialEq)]
pub struct SdkFiles {
    pub root_directory: MachinePath,
    /// Whether some of the SDK's modules are missing from the disk.
    pub has_missing_modules: bool,
}

impl SdkFiles {
    pub fn with_no_missing_modules(root_directory: MachinePath) -> Self {
        Self { root_directory, has_missing_modules: false }
    }
}

/// The minimum core SDK version that a provider SDK requires, and the core SDK version that the
/// provider SDK actually loads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PulumiSdkVersionRequirement {
    /// The lowest version of the core Pulumi SDK, such as `@pulumi/pulumi`, that the provider SDK
    /// accepts.
    #[serde(rename = "at_least")]
    pub min_version: Version,
    /// The core SDK version that the provider SDK loads.
    pub found: Version,
}
