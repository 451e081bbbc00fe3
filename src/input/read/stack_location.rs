//! The location of a stack in a self-managed backend. Pulumi identifies a stack by this location,
//! not by the URNs in its state.

use std::path::{Path, PathBuf};

use super::sst;
use crate::core::bucket::StorageService;
use crate::core::sys::{self, System, yaml};
use crate::core::{DeploymentTool, MachinePath};

pub const CHECKPOINT_SUFFIXES: [&str; 3] = [".json", ".json.gz", ".json.zst"];

#[derive(Clone)]
pub struct StackLocation {
    /// The tool that manages the stack: Pulumi or SST.
    pub deployment_tool: DeploymentTool,
    /// The `.pulumi` directory, or SST's state directory.
    pub state_directory: PathBuf,
    /// `project/stack`, or only the stack name in the legacy layout.
    pub relative_stack_path: PathBuf,
}

impl StackLocation {
    pub fn in_pulumi_backend(state_directory: &Path, stack: impl Into<PathBuf>) -> Self {
        Self {
            deployment_tool: DeploymentTool::Pulumi,
            state_directory: state_directory.into(),
            relative_stack_path: stack.into(),
        }
    }

    pub fn in_sst_state(state_directory: &Path, stage: impl Into<PathBuf>) -> Self {
        Self {
            deployment_tool: DeploymentTool::Sst,
            ..Self::in_pulumi_backend(state_directory, stage)
        }
    }

    /// Finds the stack whose current checkpoint is `file`.
    pub fn from_checkpoint(system: &dyn System, file: &Path) -> Option<Self> {
        let file = system.real_path(file).ok()?;
        let Some(state_directory) = find_pulumi_directory_above(system, &file) else {
            let state_directory = sst::enclosing_state_directory(system, &file, &["app"])?;
            let stage =
                sst::stage_path_from_file(file.strip_prefix(state_directory.join("app")).ok()?)?;
            return Some(Self::in_sst_state(state_directory, stage));
        };
        let stack = stack_path_from_checkpoint(&state_directory.join("stacks"), &file)
            .filter(|it| it.iter().count() <= 2)?;
        Some(Self::in_pulumi_backend(state_directory, stack))
    }

    /// Finds the stack that a checkpoint copy belongs to. The copy may be in `history`, in
    /// `backups`, or next to the checkpoint.
    pub fn from_checkpoint_copy(system: &dyn System, file: &Path) -> Option<Self> {
        let file = system.real_path(file).ok()?;
        let Some(state_directory) = find_pulumi_directory_above(system, &file) else {
            let state_directory = sst::enclosing_state_directory(system, &file, &["snapshot"])?;
            let stage = file.strip_prefix(state_directory.join("snapshot")).ok()?.parent()?;
            return Some(Self::in_sst_state(state_directory, stage));
        };
        let below = |directory| file.strip_prefix(state_directory.join(directory)).ok();
        let stack: PathBuf = match below("history").or(below("backups")) {
            Some(copy) => copy.parent()?.into(),
            None => below("stacks")?.to_str()?.rsplit_once(".json")?.0.into(),
        };
        Some(Self::in_pulumi_backend(state_directory, stack))
    }

    /// The stack's checkpoint file. If it exists in several compression formats, the newest file is
    /// used.
    pub fn checkpoint_file(&self, system: &dyn System) -> Option<PathBuf> {
        let suffixes: &[&str] = match self.deployment_tool {
            DeploymentTool::Pulumi => &CHECKPOINT_SUFFIXES,
            DeploymentTool::Sst => &[".json", ""],
        };
        let files = suffixes.iter().map(|suffix| self.checkpoint_path(suffix));
        files.rev().filter(|file| system.is_file(file)).max_by_key(|file| system.modified_at(file))
    }

    /// Builds the path of the stack's checkpoint with the given extension, such as `.json.gz`.
    pub fn checkpoint_path(&self, suffix: &str) -> PathBuf {
        let mut path = self.stack_path_in_backend_subdirectory("stacks", "app").into_os_string();
        path.push(suffix);
        path.into()
    }

    /// The directory that contains a record of each of the stack's updates.
    pub fn directory_of_update_records(&self) -> PathBuf {
        self.stack_path_in_backend_subdirectory("history", "update")
    }

    fn stack_path_in_backend_subdirectory(&self, pulumi_name: &str, sst_name: &str) -> PathBuf {
        let name = match self.deployment_tool {
            DeploymentTool::Pulumi => pulumi_name,
            DeploymentTool::Sst => sst_name,
        };
        self.state_directory.join(name).join(&self.relative_stack_path)
    }

    /// The directory that contains a copy of the checkpoint from each update.
    pub fn history_directory(&self) -> PathBuf {
        self.stack_path_in_backend_subdirectory("history", "snapshot")
    }

    /// The stack name to pass to `--stack`.
    pub fn full_name(&self) -> String {
        let path = &self.relative_stack_path;
        let organization = if is_legacy_stack_path(path) { "" } else { "organization/" };
        format!("{organization}{}", format_stack_path(path))
    }
}

/// Whether `directory` is a backend's `.pulumi` directory, even if it has been renamed.
pub fn is_pulumi_state_directory(system: &dyn System, directory: &Path) -> bool {
    let is_named = |path: &Path| path.ends_with(".pulumi");
    system.is_directory(&directory.join("stacks"))
        && (system.file_kind(&directory.join("meta.yaml")).is_some()
            || is_named(directory)
            || system.real_path(directory).is_ok_and(|real| is_named(&real)))
}

fn find_pulumi_directory_above<'a>(system: &dyn System, real_path: &'a Path) -> Option<&'a Path> {
    real_path.ancestors().find(|directory| is_pulumi_state_directory(system, directory))
}

/// Whether a path, which does not have to exist, is inside a backend's `.pulumi` directory or SST's
/// state directory.
pub fn is_in_a_backend(system: &dyn System, file: &Path) -> bool {
    let above = file.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    let nearest = above.chain([Path::new(".")]).find_map(|it| system.real_path(it).ok());
    // Recognize a backend even if its `stacks` directory is gone, because its history is needed to
    // restore the stacks.
    let has_history =
        |it: &Path| it.ends_with(".pulumi") && system.is_directory(&it.join("history"));
    nearest.is_some_and(|real| {
        real.ancestors().any(|it| {
            is_pulumi_state_directory(system, it)
                || has_history(it)
                || sst::is_sst_state_directory(system, it)
        })
    })
}

/// The names of the files in a directory, sorted.
pub fn sorted_file_names(system: &dyn System, directory: &Path) -> Vec<String> {
    let names = system.list_directory(directory).unwrap_or_default();
    let mut names: Vec<_> = names.into_iter().filter_map(|name| name.into_string().ok()).collect();
    names.sort();
    names
}

pub fn to_machine_path(path: &Path) -> MachinePath {
    let text = path.to_string_lossy();
    match StorageService::from_url(&text) {
        // On Windows, `Path::join` adds backslashes even to a path in a bucket.
        Some(_) => MachinePath::parse(&text.replace(std::path::MAIN_SEPARATOR, "/")),
        None => MachinePath::parse(&text),
    }
}

/// Returns a stack's path relative to the `stacks` directory, given its checkpoint file. For
/// example, `stacks/shop/dev.json` gives `shop/dev`.
pub fn stack_path_from_checkpoint(stacks: &Path, file: &Path) -> Option<PathBuf> {
    let below = file.strip_prefix(stacks).ok()?.to_string_lossy();
    CHECKPOINT_SUFFIXES.iter().find_map(|suffix| below.strip_suffix(suffix)).map(PathBuf::from)
}

/// Formats a stack's relative path, such as `project/stack`, with `/` as the separator on every
/// platform.
pub fn format_stack_path(stack: &Path) -> String {
    stack.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub fn is_legacy_stack_path(stack: &Path) -> bool {
    stack.components().count() == 1
}

/// Reads the `version` in a backend's `meta.yaml`. A negative or non-numeric version is returned as
/// `u32::MAX`.
pub fn read_meta_yaml_version(system: &dyn System, file: &Path) -> Result<u32, String> {
    if !system.is_file(file) {
        return Err("the path is not a regular file".into());
    }
    let text = system.read_text(file).map_err(|error| sys::describe_io_error(&error))?;
    let documents = yaml::parse_documents(&text).unwrap_or_default();
    let version = (documents.first().and_then(|meta| meta.text_at(&["version"]))).ok_or(
        "the file has no `version`, so Pulumi rejects the backend; most backends use `version: 1`",
    )?;
    let number = version.parse::<f64>().ok().filter(|number| *number >= 0.0);
    Ok(number.map_or(u32::MAX, |number| number as u32))
}
