//! The data that the checks examine, such as the stacks, the project, the log and the machine's
//! plugins.

use std::collections::BTreeSet;

use crate::core::knowledge::CliBehaviors;
use crate::core::{DeploymentTool, Platform};
use crate::input::facts::LostCheckpoint;
use crate::logs::facts::{Log, RunBySst};
use crate::plugins::facts::{CliInUse, Machine};
use crate::project::facts::{Project, Sdk, SstInstallation};
use crate::state::facts::{StackId, StackState, StoredProvider, VersionRequirement};
use crate::upgrade::facts::UpgradeTargets;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// Everything that the checks examine: one machine, one project, its stacks, and the other inputs
/// of the command.
#[derive(Clone, Copy)]
pub struct AnalysisInput<'a> {
    pub scanned_machine: &'a Machine,
    /// Whether the user chose not to inspect a machine. If so, the report does not list the checks
    /// that need a machine as skipped.
    pub skips_machine_inspection: bool,
    /// Whether the user asked `--rehearse` to use decrypted secrets.
    pub decrypt_secrets_for_rehearsal: bool,
    pub cli: &'a CliInUse,
    /// The platform of the machine, or the one the user specified. `None` if neither is known.
    pub platform: Option<&'a Platform>,
    pub project: Option<&'a Project>,
    pub stacks: &'a [StackState],
    pub lost_checkpoints: &'a [LostCheckpoint],
    pub log: &'a Log,
    pub known_bugs: &'a KnownBugs,
    pub version_requirements: &'a [VersionRequirement],
    /// If the input is a stackscan snapshot, the IDs of the known bugs and other problems that the
    /// states were searched for when it was saved. A snapshot has no resource values, so it cannot
    /// be searched for problems with any other ID.
    ///
    /// `None` if the input is not a snapshot.
    pub state_query_ids_in_snapshot: Option<&'a BTreeSet<String>>,
    pub upgrade_plan: Option<&'a UpgradeTargets>,
}

impl<'a> AnalysisInput<'a> {
    /// The version-dependent behaviors of the Pulumi CLI in use.
    pub fn cli_behaviors(&self) -> CliBehaviors {
        CliBehaviors::for_cli(&self.cli.version)
    }

    pub fn stacks_with_ids(
        &self,
    ) -> impl Iterator<Item = (StackId, &'a StackState)> + Clone + use<'a> {
        (0..).map(StackId).zip(self.stacks)
    }

    /// Iterates over the providers of all stacks.
    pub fn all_providers(&self) -> impl Iterator<Item = &'a StoredProvider> + use<'a> {
        self.stacks.iter().flat_map(StackState::all_providers)
    }

    pub fn providers_of_package(
        &self,
        package: &'a str,
    ) -> impl Iterator<Item = &'a StoredProvider> + use<'a> {
        self.stacks.iter().flat_map(move |stack| stack.providers_of_package(package))
    }

    /// The provider SDKs of the project. Empty if there is no project.
    pub fn project_sdks(&self) -> &'a [Sdk] {
        self.project.map_or(&[], |project| &project.sdks)
    }

    /// Whether the user specified a version to upgrade `name` to, which replaces the version of its
    /// SDK.
    pub fn upgrade_overrides_sdk_version(&self, name: &str) -> bool {
        self.upgrade_plan.is_some_and(|plan| {
            !plan.versions_come_from_project_sdks && plan.target_version_of(name).is_some()
        })
    }

    /// Returns the tool, Pulumi or SST, that manages the stacks with the given IDs.
    ///
    /// If no IDs are given, the tool is inferred from the first of these that identifies one: the
    /// log, all the scanned states, the project, the machine.
    pub fn deployment_tool_of(&self, stacks: &[StackId]) -> DeploymentTool {
        let log_is_from_sst = self.log.has_event_of_type::<RunBySst>();
        DeploymentTool::common_tool_or_pulumi(
            stacks.iter().map(|id| self.stacks[id.0].deployment_tool),
        )
        .or(log_is_from_sst.then_some(DeploymentTool::Sst))
        .or_else(|| common_deployment_tool(self.stacks, self.lost_checkpoints))
        .or(self.project.map(Project::deployment_tool))
        .unwrap_or(self.scanned_machine.deployment_tool)
    }

    /// What the project and the log show about the SST installation.
    pub fn sst_installation(&self) -> SstInstallation {
        let installed = self.project.and_then(|it| it.sst.clone()).unwrap_or_default();
        let release_in_log = self.log.events_of_type::<RunBySst>().find_map(|it| it.found.clone());
        SstInstallation { version: release_in_log.or(installed.version), ..installed }
    }

    /// The platform to assume when looking up plugins and writing shell commands. Defaults to the
    /// platform that stackscan is running on.
    pub fn assumed_platform(&self) -> Platform {
        self.platform.cloned().unwrap_or_else(Platform::host)
    }

    /// Returns the versions that `stack` is being upgraded to. Returns `None` if those versions
    /// were taken from the SDKs of `self.project` and the stack belongs to a different project.
    pub fn upgrade_plan_for_stack(&self, stack: &StackState) -> Option<&'a UpgradeTargets> {
        let is_in_other_project = self.project.is_some_and(|project| !project.owns_stack(stack));
        self.upgrade_plan
            .filter(|plan| !(is_in_other_project && plan.versions_come_from_project_sdks))
    }
}

/// The tool (Pulumi or SST) that manages all of these states. Returns Pulumi if the states have
/// different tools, and `None` if there are no states.
pub fn common_deployment_tool(
    stacks: &[StackState],
    lost_checkpoints: &[LostCheckpoint],
) -> Option<DeploymentTool> {
    DeploymentTool::common_tool_or_pulumi(
        stacks
            .iter()
            .map(|it| it.deployment_tool)
            .chain(lost_checkpoints.iter().map(|it| it.deployment_tool)),
    )
}
