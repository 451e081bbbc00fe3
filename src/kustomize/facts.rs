//! The objects that configure plugins in a kustomization, and the results of searching for those
//! plugins.

use crate::core::{MachinePath, Source};
use crate::diagnose::finding::PluginSearchRow;

/// An object under `generators`, `transformers` or `validators`. The object's data is not kept,
/// because it may be a Secret.
#[derive(Debug, Clone)]
pub struct KustomizePluginConfig {
    /// The field that lists the object: `generators`, `transformers` or `validators`.
    pub kustomization_field: &'static str,
    /// The object's position in the order in which kustomize processes plugin configs, lowest
    /// first. Objects under the same field of the same kustomization have the same position.
    pub position_in_build: usize,
    /// The kustomization file that lists the object. Relative paths start in that file's directory.
    pub kustomization_file: MachinePath,
    pub kustomization_entry_line: usize,
    pub file: MachinePath,
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub kind_field_line: usize,
    pub function: KustomizeFunction,
    /// The line number and key of the annotation that declares the object's function, such as
    /// `config.kubernetes.io/function`. Set even if the annotation is malformed.
    pub function_annotation_line_and_key: Option<(usize, String)>,
    /// Whether the object comes from a directory whose patches may change it during the build.
    pub might_be_changed_by_patches: bool,
}

/// What an object's `config.kubernetes.io/function` annotation tells kustomize to run.
#[derive(Debug, Clone, PartialEq)]
pub enum KustomizeFunction {
    /// The object has no function annotation.
    None,
    /// The object has a malformed function annotation, which kustomize ignores for the given
    /// reason.
    IgnoredAnnotation(String),
    /// The object has a function annotation that kustomize recognizes, but rejects for the given
    /// reason.
    RejectedAnnotation(String),
    /// The annotation specifies neither an executable nor an image.
    NothingToRun,
    /// An executable, with the path given in `exec.path`.
    Exec(String),
    Container {
        needs_network: bool,
    },
}

impl KustomizePluginConfig {
    pub fn is_builtin(&self) -> bool {
        self.api_version == "builtin"
    }

    /// Whether kustomize looks for the plugin in a plugin root, because it sees no function
    /// annotation.
    pub fn is_legacy_plugin(&self) -> bool {
        matches!(self.function, KustomizeFunction::None | KustomizeFunction::IgnoredAnnotation(_))
    }

    /// Where a legacy plugin's executable belongs, relative to a plugin root.
    pub fn path_in_plugin_root(&self) -> String {
        format!("{}/{}/{}", self.api_version, self.kind.to_lowercase(), self.kind)
    }
}

/// The result of searching for a kustomize plugin's executable, including the locations that were
/// searched.
#[derive(Debug, Default)]
pub struct PluginSearch {
    pub plugin_source: Source,
    /// The executable that kustomize will try to run, if the search leads to one path.
    pub executable_path: Option<MachinePath>,
    pub problem: Option<ExecutableProblem>,
    /// A file that the user probably meant, in a location that kustomize does not search.
    pub misplaced_file: Option<MachinePath>,
    pub search_steps: Vec<PluginSearchRow>,
}

/// Why kustomize cannot run a plugin's executable.
#[derive(Debug, Clone, PartialEq)]
pub enum ExecutableProblem {
    /// None of the directories that kustomize searches for plugins exists.
    NoPluginRoot,
    NotFound,
    /// `exec.path` seems to include arguments: it has several words and is not an existing file.
    PathContainsArguments,
    /// The plugin exists only as a Go plugin (a `.so` file), not as an executable.
    ExistsOnlyAsGoPlugin,
    /// The plugin root is a relative path. kustomize finds the plugin relative to the working
    /// directory, but then fails to run it from the kustomization's directory.
    RelativePluginRoot,
    NotExecutable,
    IsDirectory,
    NoShebang,
    MissingInterpreter(String),
}
