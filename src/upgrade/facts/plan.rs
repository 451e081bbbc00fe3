//! The move that `stackscan upgrade` is asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use crate::core::{ParseError, Version};
use crate::state::facts::Stack;

/// The provider versions to move to.
#[derive(Debug, Clone, Default)]
pub struct UpgradePlan {
    pub targets: BTreeMap<String, Version>,
    /// The targets that were written with fewer than three numbers, with that text.
    pub short_targets: BTreeMap<String, String>,
    /// The CLI release to move to.
    pub cli: Option<Version>,
    /// The targets are the project's SDKs, so they say nothing about other projects' stacks.
    pub from_sdks: bool,
    /// An unchecked stack does not make the run incomplete.
    pub allows_unchecked: bool,
    /// The packages for which the target's schema was given.
    pub schemas: BTreeSet<String>,
    /// The versions that those schemas state.
    pub schema_versions: BTreeMap<String, Version>,
}

impl UpgradePlan {
    /// The move to what a project's SDKs ask for. Of nested copies of an SDK, the highest moves.
    pub fn to_sdks(&self, project: Option<&crate::project::facts::Project>) -> Self {
        let sdks = project.iter().flat_map(|project| &project.sdks);
        let targets = sdks.map(|sdk| (sdk.package.clone(), sdk.package_version.clone())).collect();
        Self { targets, from_sdks: true, ..self.clone() }
    }

    pub fn target_of(&self, package: &str) -> Option<&Version> {
        self.targets.get(package)
    }

    /// Whether the stack's resources were put to the target itself: its plugin, its SDK or its schema.
    pub fn has_compared_inputs(&self, stack: &Stack, package: &str) -> bool {
        let has_schema =
            self.schemas.contains(package) && self.other_schema_version(package).is_none();
        let mut rehearsals = stack.rehearsals.iter().filter(|it| it.package == package).peekable();
        let is_rehearsed =
            rehearsals.peek().is_some() && rehearsals.all(|it| it.not_asked.is_empty());
        is_rehearsed
            || stack.compared_sdks.contains(package)
            || has_schema && !stack.is_from_snapshot
    }

    pub fn add(&mut self, Target { name, version, short }: Target) {
        self.short_targets.extend(short.map(|text| (name.clone(), text)));
        self.targets.insert(name, version);
    }

    /// The version that a package's schema states, if that is not the target's.
    pub fn other_schema_version(&self, package: &str) -> Option<&Version> {
        let (stated, target) = (self.schema_versions.get(package)?, self.target_of(package)?);
        (stated != target && !stated.is_placeholder()).then_some(stated)
    }
}

/// A version of a provider to move to, written `NAME@VERSION`.
#[derive(Debug, Clone, Eq)]
pub struct Target {
    pub(crate) name: String,
    pub(crate) version: Version,
    /// The text, if its version had to be padded with zeros.
    short: Option<String>,
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.version == other.version
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => {
                let short = (version.split('.').count() < 3).then(|| text.into());
                Ok(Self { name: name.into(), version: version.parse()?, short })
            }
            _ => Err(ParseError(format!("`{text}` is not NAME@VERSION, such as aws@7.2.0"))),
        }
    }
}
