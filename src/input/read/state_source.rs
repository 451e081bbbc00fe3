//! The places that a state can be read from, such as a file or a stream. A directory or a backend
//! is first expanded into one source for each file that may be a state.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::in_backend;
use super::live::PulumiCli;
use super::stack_location::StackLocation;
use crate::core::DeploymentTool;
use crate::core::sys::System;
use crate::core::sys::archive::Archive;
use crate::core::sys::decode::Stream;
use crate::input::facts::StackBackendInfo;
use crate::state::facts::StackState;
use crate::state::read::StateError;

/// Where to read a state from.
pub enum StateSource {
    /// A file that the user passed as an argument, or a backend's checkpoint. It is an error if the
    /// file is not a state.
    StateFile(PathBuf, Option<StackIdentity>),
    /// A file found in a directory, which may or may not be a state.
    PossibleStateFile(PathBuf),
    Stream(Stream<'static>),
    /// A stack to export with `pulumi stack export`. Contains the name to pass to `--stack`.
    PulumiStackExport(String),
    /// An archive that has already been read.
    Archive(Box<Archive>),
}

/// The stack's name and backend, as determined by where its state was found and not by the state's
/// content.
#[derive(Clone, Default)]
pub struct StackIdentity {
    pub backend: Option<StackBackendInfo>,
    /// The stack's name for `--stack`.
    pub full_name: Option<String>,
    pub is_exported_by_cli: bool,
    /// The tool that manages the stack: Pulumi or SST. `None` if the state's location does not show
    /// which.
    pub deployment_tool: Option<DeploymentTool>,
    pub all_stacks_in_backend: Option<Arc<BTreeSet<String>>>,
}

impl StateSource {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::StateFile(path, _) | Self::PossibleStateFile(path) => Some(path),
            Self::Stream(_) | Self::PulumiStackExport(_) | Self::Archive(_) => None,
        }
    }

    pub fn find_stack_identity(&self, system: &dyn System) -> StackIdentity {
        match self {
            Self::StateFile(_, Some(identity)) => identity.clone(),
            Self::StateFile(path, None) => match StackLocation::from_checkpoint(system, path) {
                Some(location) => StackIdentity {
                    backend: in_backend::read_backend_info(system, &location),
                    deployment_tool: Some(location.deployment_tool),
                    full_name: Some(location.full_name()),
                    ..StackIdentity::default()
                },
                None => StackIdentity::default(),
            },
            Self::PulumiStackExport(name) => StackIdentity {
                full_name: Some(name.clone()),
                is_exported_by_cli: true,
                deployment_tool: Some(DeploymentTool::Pulumi),
                ..StackIdentity::default()
            },
            Self::PossibleStateFile(_) | Self::Stream(_) | Self::Archive(_) => {
                StackIdentity::default()
            }
        }
    }

    /// Opens the file, stream or live stack, and passes its bytes to `parse`.
    pub fn open<T>(
        self,
        system: &dyn System,
        pulumi: &PulumiCli,
        parse: impl FnOnce(Stream) -> Result<T, StateError>,
    ) -> Result<T, StateError> {
        match self {
            Self::StateFile(path, None) if !system.is_file(&path) => {
                parse(system.opened_files().track_stream_size(system.open(&path)?))
            }
            Self::StateFile(path, _) | Self::PossibleStateFile(path) => parse(system.open(&path)?),
            Self::Stream(source) => parse(source),
            Self::Archive(_) => Err(StateError::FileIsArchive),
            Self::PulumiStackExport(name) => {
                pulumi.export_stack(&name, parse).map_err(StateError::Io)?
            }
        }
    }
}

impl StackIdentity {
    /// Copies the name, backend and other details into a stack that has just been read.
    pub fn apply_to(&self, stack: &mut StackState, pulumi: &PulumiCli) {
        if self.is_exported_by_cli && stack.name.is_none() {
            // The export of a stack that was never deployed does not contain the stack's name.
            stack.name.clone_from(&self.full_name);
        }
        // If the current project is an SST app with the same name as the stack's project, treat the
        // stack as a stage of that app. The state cannot be relied on for this, because it looks
        // like any Pulumi state if the app uses none of SST's components.
        let app = || pulumi.backend_login().sst_app.as_ref()?.name.as_ref();
        let of_enclosing_app =
            || (app()? == stack.project.as_ref()?).then_some(DeploymentTool::Sst);
        stack.deployment_tool =
            self.deployment_tool.or_else(of_enclosing_app).unwrap_or(stack.deployment_tool);
        Self {
            deployment_tool: _,
            backend: stack.backend,
            full_name: stack.full_name,
            is_exported_by_cli: stack.is_exported_by_cli,
            all_stacks_in_backend: stack.all_stacks_in_backend,
        } = self.clone();
    }
}
