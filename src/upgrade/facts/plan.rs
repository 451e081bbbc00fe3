//! Describes the upgrade to be checked by `stackscan upgrade`, such as its target versions.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use crate::core::{ParseError, Version};
use crate::state::facts::StackState;

/// The provider and CLI versions to upgrade to.
#[derive(Debug, Clone, Default)]
pub struct UpgradeTargets {
    pub target_versions_by_package: BTreeMap<String, Version>,
    /// The text that the user typed for each `NAME@VERSION` whose version is incomplete, such as
    /// `aws@7`, keyed by package.
    pub targets_with_incomplete_version: BTreeMap<String, String>,
    /// The Pulumi CLI version to upgrade to.
    pub target_cli_version: Option<Version>,
    /// Whether the versions to upgrade to were taken from the project's SDKs. If so, those versions
    /// do not apply to the stacks of other projects.
    pub versions_come_from_project_sdks: bool,
    /// Whether the upgrade check can pass even if some stacks could not be checked.
    pub allows_unchecked_stacks: bool,
    /// The packages for which the user supplied a schema file of the version to upgrade to.
    pub packages_with_supplied_schema: BTreeSet<String>,
    /// The version declared in each schema that the user gave, by package.
    pub schema_versions_by_package: BTreeMap<String, Version>,
}

impl UpgradeTargets {
    /// Returns a copy of `self` in which each package's version to upgrade to is the version of its
    /// SDK in `project`. If several versions of an SDK are installed, the highest version is used.
    pub fn with_sdk_versions_as_targets(
        &self,
        project: Option<&crate::project::facts::Project>,
    ) -> Self {
        let sdks = project.iter().flat_map(|project| &project.sdks);
        let targets = sdks.map(|sdk| (sdk.package.clone(), sdk.package_version.clone())).collect();
        Self {
            target_versions_by_package: targets,
            versions_come_from_project_sdks: true,
            ..self.clone()
        }
    }

    pub fn target_version_of(&self, package: &str) -> Option<&Version> {
        self.target_versions_by_package.get(package)
    }

    /// Whether the stack's resources were checked against the plugin, SDK or schema of the version
    /// to upgrade to.
    pub fn were_inputs_checked_against_target(&self, stack: &StackState, package: &str) -> bool {
        let has_schema = self.packages_with_supplied_schema.contains(package)
            && self.mismatched_schema_version(package).is_none();
        let mut rehearsals =
            stack.provider_upgrade_rehearsals.iter().filter(|it| it.package == package).peekable();
        let is_rehearsed =
            rehearsals.peek().is_some() && rehearsals.all(|it| it.skipped_resources.is_empty());
        is_rehearsed
            || stack.packages_compared_with_target_sdk.contains(package)
            || has_schema && !stack.is_from_stackscan_snapshot
    }

    pub fn add_target(
        &mut self,
        Target { provider_name: name, version, argument_with_incomplete_version }: Target,
    ) {
        self.targets_with_incomplete_version
            .extend(argument_with_incomplete_version.map(|text| (name.clone(), text)));
        self.target_versions_by_package.insert(name, version);
    }

    /// Returns the version declared in a package's schema file, if that is not the version to
    /// upgrade to.
    pub fn mismatched_schema_version(&self, package: &str) -> Option<&Version> {
        let schema_version = self.schema_versions_by_package.get(package)?;
        let target = self.target_version_of(package)?;
        (schema_version != target && !schema_version.is_placeholder()).then_some(schema_version)
    }
}

/// A provider version to upgrade to, written `NAME@VERSION`.
#[derive(Debug, Clone, Eq)]
pub struct Target {
    pub(crate) provider_name: String,
    pub(crate) version: Version,
    /// The original `NAME@VERSION` text, if its version has fewer than three parts, such as
    /// `aws@7`.
    argument_with_incomplete_version: Option<String>,
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.provider_name == other.provider_name && self.version == other.version
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => {
                let argument_with_incomplete_version =
                    (version.split('.').count() < 3).then(|| text.into());
                Ok(Self {
                    provider_name: name.into(),
                    version: version.parse()?,
                    argument_with_incomplete_version,
                })
            }
            _ => Err(ParseError(format!(
                "`{text}` is not in the form NAME@VERSION, for example `aws@7.2.0`"
            ))),
        }
    }
}
