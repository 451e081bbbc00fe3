//! Every command that a report can print.

use crate::base::{MachinePath, Version};
use crate::facts::log::SdkRuntime;
use crate::facts::{Kind, Request, StackId};

/// What a command does, apart from how any shell spells it.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// With no stack, it acts on the selected one.
    OnStack(StackAction, Option<StackId>),
    InstallPlugin {
        kind: Kind,
        name: String,
        version: Option<Version>,
        server: Option<String>,
        again: bool,
    },
    RemovePlugin {
        name: String,
        version: Version,
    },
    SaveSchema {
        package: String,
        version: Version,
    },
    InstallPackages,
    UpgradeBackend,
    UpgradeCoreSdk(SdkRuntime),
    ListCoreSdks,
    RemoveFile(MachinePath),
    MakeExecutable(MachinePath),
    /// Lists every copy of a plugin on PATH.
    Locate {
        kind: Kind,
        name: String,
    },
    Enable(Variable),
    StopAttaching(Kind),
    MoveHomeOutOfChocolatey,
    CheckUpgrade {
        package: String,
        version: Version,
    },
    ScanKustomization,
    BuildKustomization {
        directory: MachinePath,
        flags: Vec<KustomizeFlag>,
    },
}

/// What `pulumi` is to do with one stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackAction {
    Up,
    Refresh,
    Cancel,
    Export,
    Import,
    RepairState,
}

/// A switch in Pulumi's environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    IgnorePath,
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
    pub fn install(request: &Request) -> Self {
        Self::plugin_install(request, request.version.clone(), false)
    }

    pub fn reinstall(request: &Request, version: Option<Version>) -> Self {
        Self::plugin_install(request, version, true)
    }

    fn plugin_install(request: &Request, version: Option<Version>, again: bool) -> Self {
        let Request { kind, name, download_url, .. } = request;
        Self::InstallPlugin {
            kind: *kind,
            name: name.clone(),
            version,
            server: download_url.clone(),
            again,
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
