//! What a kustomization holds, and what is at the places where its plugins should be.

use crate::core::{MachinePath, Source};
use crate::diagnose::finding::SearchStep;

/// An object under `generators`, `transformers` or `validators`. It keeps no data of the object's,
/// which may be a Secret.
#[derive(Debug, Clone)]
pub struct Object {
    pub field: &'static str,
    /// Objects of one field of one kustomization share a number, which rises as the build goes on.
    pub batch: usize,
    /// The kustomization that lists it. Relative paths start in its directory.
    pub listed_in: MachinePath,
    pub entry_line: usize,
    pub file: MachinePath,
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub kind_line: usize,
    pub function: Function,
    /// The line of the function annotation, or of what seems meant as one.
    pub function_line: Option<(usize, String)>,
    /// It is the output of a directory whose patches may change it.
    pub is_approximate: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Function {
    None,
    /// Something is meant as a function annotation, and kustomize passes over it for this reason.
    Invisible(String),
    /// kustomize sees the annotation and refuses it for this reason.
    Rejected(String),
    /// The annotation names neither an executable nor an image.
    Empty,
    Exec(String),
    Container {
        needs_network: bool,
    },
}

impl Object {
    pub fn is_builtin(&self) -> bool {
        self.api_version == "builtin"
    }
}

/// Where kustomize looks for one object's plugin.
#[derive(Debug, Default)]
pub struct PluginSearch {
    pub source: Source,
    /// The executable that kustomize wants, if the search leads to one path.
    pub path: Option<MachinePath>,
    pub problem: Option<Problem>,
    /// A file that is probably the one meant, in a place where kustomize does not look.
    pub near_miss: Option<MachinePath>,
    pub steps: Vec<SearchStep>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Problem {
    NoRoot,
    Absent,
    /// `exec.path` has several words, and no file has that name.
    CommandLine,
    OnlyGoPlugin,
    /// The root is tested from the shell's directory and used from the kustomization's.
    RelativeRoot,
    NotExecutable,
    Directory,
    NoShebang,
    MissingInterpreter(String),
}
