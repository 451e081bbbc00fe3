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
    /// When kustomize processes this plugin config during the build. Lower numbers come first.
    /// Configs in the same list, such as one kustomization's `generators`, share a number.
    pub position_in_build: usize,
    /// The kustomization file that lists this plugin config. Relative paths are resolved from that
    /// file's directory.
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
    AnnotationIgnoredByKustomize(String),
    /// The object has a function annotation that kustomize recognizes, but rejects for the given
    /// reason.
    AnnotationRejectedByKustomize(String),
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

    /// Whether this config uses a legacy plugin, which is one that kustomize looks up in a plugin
    /// directory such as `$KUSTOMIZE_PLUGIN_HOME`. kustomize does so when it sees no
    /// `config.kubernetes.io/function` annotation on the config.
    pub fn is_legacy_plugin(&self) -> bool {
        matches!(
            self.function,
            KustomizeFunction::None | KustomizeFunction::AnnotationIgnoredByKustomize(_)
        )
    }

    /// The path at which kustomize expects a legacy plugin's executable. The path is relative to a
    /// plugin root, which is a directory such as `$KUSTOMIZE_PLUGIN_HOME`.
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
