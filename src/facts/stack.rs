//! What one state file says.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::urn::Urn;
use crate::base::{Gap, Version};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stack {
    pub source: String,
    pub project: Option<String>,
    pub name: Option<String>,
    pub written_by: Option<Version>,
    /// The envelope's `version`.
    pub format: u64,
    /// The envelope's `features`, which count in format 4 and later.
    pub features: BTreeSet<String>,
    /// Fields in use that not every CLI knows, with how many entries have each.
    pub fields: BTreeMap<String, usize>,
    pub resources: usize,
    pub providers: Vec<Provider>,
    /// Those that the engine adds on load, for custom resources that name none.
    pub implied_providers: Vec<Provider>,
    pub pending: Vec<PendingOperation>,
    pub faults: Vec<Fault>,
    /// By the id of a question, the resources for which the answer is not "no".
    pub answers: BTreeMap<String, Vec<Answer>>,
    pub backend: Option<Backend>,
    /// Its secrets provider is Azure Key Vault.
    pub uses_key_vault: bool,
    pub gaps: BTreeSet<Gap>,
    /// Found against schemas given for this run, so never stored.
    #[serde(skip)]
    pub misfits: Vec<Misfit>,
}

impl Stack {
    pub fn all_providers(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter().chain(&self.implied_providers)
    }

    pub fn providers_of<'a>(&'a self, package: &'a str) -> impl Iterator<Item = &'a Provider> {
        self.all_providers().filter(move |provider| provider.package == package)
    }

    /// Records a fault of the file as a whole.
    pub fn add_fault(&mut self, kind: FaultKind) {
        self.faults.push(Fault { kind, urn: None, target: None, target_comes_later: false });
    }

    /// `project/stack`, or as much of it as the file tells.
    pub fn title(&self) -> String {
        match (&self.project, &self.name) {
            (Some(project), Some(name)) => format!("{project}/{name}"),
            (None, Some(name)) => name.clone(),
            _ => self.source.clone(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub urn: String,
    pub id: String,
    pub package: String,
    /// Differs from the plugin's version only for a parameterized package.
    pub package_version: Option<Version>,
    /// `None` for the provider that is built into the engine.
    pub plugin: Option<String>,
    pub plugin_version: Option<Version>,
    /// Without credentials.
    pub download_url: Option<String>,
    pub parameterized: bool,
    /// The plugin's name and URL come from `inputs.__internal`.
    pub has_internal: bool,
    /// Pulumi cannot tell from the inputs which plugin to load. A fault says why.
    pub malformed: bool,
    pub resources: usize,
}

impl Provider {
    /// Pulumi's own test, which an explicit `default-eu` also passes.
    pub fn is_default(&self) -> bool {
        Urn::parse(&self.urn).is_none_or(|urn| urn.name.starts_with("default"))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingOperation {
    pub urn: String,
    pub operation: String,
}

/// A reason for Pulumi to refuse the state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// The resource at fault, if it is one.
    pub urn: Option<String>,
    /// The URN that it refers to.
    pub target: Option<String>,
    /// The target is in the file, but after the resource.
    pub target_comes_later: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    UnknownProvider,
    UnknownParent,
    UnknownDependency,
    DuplicateUrn,
    /// The live entry follows its `delete` twin, which only older CLIs refuse.
    LiveAfterDeleted,
    NoUrnOrType,
    IdOnComponent,
    BadProviderUrn,
    BadProviderReference,
    BadProviderInputs,
    /// Passes the integrity check, yet can stop the engine.
    CustomWithoutId,
    WrongMagic,
    UnversionedExport,
    BadSnippet,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub urn: String,
    /// An index into the stack's providers: the resource's own, or the resource itself.
    pub provider: Option<usize>,
    pub certainty: Certainty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// Holds if the program ignores the property, which older CLIs do not record.
    IfIgnored,
    /// An encrypted value hides the answer.
    Hidden,
    Yes,
}

/// The self-managed backend that a checkpoint was found in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub legacy_layout: bool,
    pub locks: usize,
}

/// A stored resource that does not fit a target's schema.
#[derive(Debug, Clone, PartialEq)]
pub struct Misfit {
    pub package: String,
    pub urn: String,
    pub type_token: String,
    pub kind: MisfitKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum MisfitKind {
    TypeRemoved,
    TypeRenamed { to: String },
    TypeDeprecated,
    Input { property: String, problem: InputProblem, ignored: bool },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InputProblem {
    Removed,
    Required,
    Deprecated,
    Shape { stored: &'static str, expected: &'static str },
}
