//! Every command that a report can print.

use crate::core::{DeploymentTool, MachinePath, Version};
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::state::facts::RepairFlag;

/// A command to suggest, independent of shell syntax.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// A command that is rendered once for each stack of the finding.
    ForEachStack(StackAction),
    InstallPlugin(PluginInstall),
    RemovePlugin {
        name: String,
        version: Version,
    },
    SaveProviderSchema {
        package: String,
        version: Version,
    },
    InstallPackages,
    /// Upgrades the core Pulumi SDK to the given version or later.
    UpgradeCoreSdk(Option<Version>),
    ListCoreSdks,
    /// Copies the `.pulumi` directory of a self-managed backend into the user's home.
    CopyBackend(MachinePath),
    /// Runs `pulumi state upgrade`, which converts a backend from the legacy layout.
    UpgradeBackend,
    /// Copies a file, overwriting the destination.
    CopyFile {
        from: MachinePath,
        to: MachinePath,
    },
    /// Runs `pulumi preview` or `sst diff` on a stack given by its full name. Used for stacks whose
    /// state could not be read.
    PreviewStackByName(String, DeploymentTool),
    /// Renames a file so that Pulumi no longer finds it.
    DisableFileByRenaming(MachinePath),
    /// Removes a symbolic link. The command fails on a real directory.
    RemoveSymlink(MachinePath),
    MakeExecutable(MachinePath),
    /// Lists every copy of a plugin on PATH.
    LocatePluginOnPath {
        kind: Kind,
        name: String,
    },
    SetEnvVariable(EnvVariable),
    /// Unsets `PULUMI_DEBUG_LANGUAGES` or `PULUMI_DEBUG_PROVIDERS`, depending on the plugin kind.
    UnsetDebugAttachVariable(Kind),
    MovePulumiHomeOutOfChocolatey,
    ScanKustomization,
    BuildKustomization {
        directory: MachinePath,
        flags: Vec<KustomizeFlag>,
    },
}

/// An action to run on one stack.
#[derive(Debug, Clone, PartialEq)]
pub enum StackAction {
    Scan,
    CheckUpgrade {
        package: String,
        version: Version,
    },
    Preview,
    Update,
    Refresh,
    RefreshWithProgram,
    /// Backs up the state. A backup step is added automatically before most actions that change the
    /// state, so a fix needs to include this action only before other risky steps.
    BackUpState,
    ClearPendingCreates,
    Cancel,
    ExportStateForEditing,
    /// Exports an earlier version of the state, to the file that `ImportEditedFile` imports.
    ExportEarlierStateVersion(u64),
    /// The user edits the exported file by hand. This action has no command.
    EditExportedFile,
    ImportEditedFile,
    /// Runs `pulumi state repair`.
    RepairState,
    /// Runs `stackscan repair`, which writes the file that `ImportRepairedFile` imports.
    Repair(RepairCommand),
    ImportRepairedFile,
    /// Backs up the checkpoint file of the stack being repaired.
    CopyCheckpoint,
    RestoreCheckpoint,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct RepairCommand {
    pub flags: Vec<RepairFlag>,
    /// Whether `stackscan repair` reads the file written by [`StackAction::ExportStateForEditing`].
    pub reads_hand_edited_state: bool,
    /// Whether `stackscan repair` is expected to report errors that later steps fix. If so, the
    /// command gets `--fail-on never`, so that a pasted script continues.
    pub exits_zero_despite_errors: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PluginInstall {
    pub kind: Kind,
    pub name: String,
    pub version: Option<Version>,
    pub server_url: Option<String>,
    /// Whether credentials were removed from `server_url`.
    pub server_credentials_were_removed: bool,
    /// Whether to pass `--reinstall`, which replaces the plugin if it is already in the cache.
    pub reinstall: bool,
    /// Whether to install from an archive in the working directory instead of downloading.
    pub installs_from_archive: bool,
}

/// An environment variable that turns on a Pulumi behavior.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EnvVariable {
    IgnorePathPlugins,
    AllowLegacyBackend,
}

/// A flag of `kustomize build`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KustomizeFlag {
    AlphaPlugins,
    Exec,
    Helm,
    Network,
}

impl Command {
    /// Whether the command fails when run twice, because the first run moves or removes the files
    /// that the command needs.
    pub fn fails_if_run_twice(&self) -> bool {
        matches!(
            self,
            Self::DisableFileByRenaming(_) | Self::RemoveSymlink(_) | Self::UpgradeBackend
        )
    }

    pub fn install_plugin(request: &PluginLookupRequest) -> Self {
        Self::InstallPlugin(PluginInstall::for_request(request))
    }

    pub fn reinstall_plugin(request: &PluginLookupRequest, version: Option<Version>) -> Self {
        Self::InstallPlugin(PluginInstall {
            version,
            reinstall: true,
            ..PluginInstall::for_request(request)
        })
    }

    pub fn install_plugin_from_file(request: &PluginLookupRequest) -> Self {
        Self::InstallPlugin(PluginInstall {
            installs_from_archive: true,
            ..PluginInstall::for_request(request)
        })
    }
}

impl PluginInstall {
    fn for_request(request: &PluginLookupRequest) -> Self {
        Self {
            kind: request.kind,
            name: request.name.clone(),
            version: request.version.clone(),
            server_url: request.download_url.as_deref().map(Into::into),
            server_credentials_were_removed: request.is_download_url_redacted,
            reinstall: false,
            installs_from_archive: false,
        }
    }
}

impl StackAction {
    pub fn repair(flags: Vec<RepairFlag>) -> Self {
        Self::Repair(RepairCommand { flags, ..RepairCommand::default() })
    }

    /// Whether Pulumi locks the stack for this action, so that the action fails on a locked stack.
    pub fn takes_stack_lock(&self) -> bool {
        matches!(
            self,
            Self::Update
                | Self::Refresh
                | Self::RefreshWithProgram
                | Self::ClearPendingCreates
                | Self::ImportEditedFile
                | Self::ImportRepairedFile
                | Self::RepairState
        )
    }

    /// Whether the action needs a backup first, because it changes the state or prepares a file
    /// that will be imported.
    pub(super) fn needs_backup(&self) -> bool {
        match self {
            Self::Refresh
            | Self::RefreshWithProgram
            | Self::ClearPendingCreates
            | Self::ExportStateForEditing
            | Self::ExportEarlierStateVersion(_)
            | Self::ImportEditedFile
            | Self::RepairState
            | Self::Repair(_)
            | Self::ImportRepairedFile => true,
            Self::Scan
            | Self::CheckUpgrade { .. }
            | Self::Preview
            | Self::Update
            | Self::BackUpState
            | Self::EditExportedFile
            | Self::CopyCheckpoint
            | Self::RestoreCheckpoint
            | Self::Cancel => false,
        }
    }
}

impl EnvVariable {
    pub fn name_and_value(self) -> (&'static str, &'static str) {
        match self {
            Self::IgnorePathPlugins => ("PULUMI_IGNORE_AMBIENT_PLUGINS", "true"),
            Self::AllowLegacyBackend => ("PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR", "1"),
        }
    }
}

impl KustomizeFlag {
    pub fn name(self) -> &'static str {
        match self {
            Self::AlphaPlugins => "--enable-alpha-plugins",
            Self::Exec => "--enable-exec",
            Self::Helm => "--enable-helm",
            Self::Network => "--network",
        }
    }
}
