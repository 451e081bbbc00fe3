//! The facts that are analysed.

use std::collections::BTreeSet;

use crate::core::Platform;
use crate::core::knowledge::CliRules;
use crate::input::facts::LostCheckpoint;
use crate::logs::facts::Log;
use crate::plugins::facts::{CliInUse, Machine};
use crate::project::facts::Project;
use crate::state::facts::{Requirement, Stack};
use crate::upgrade::facts::UpgradePlan;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// One machine, one project and its stacks, with whatever else a command was given.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub machine: &'a Machine,
    /// The user asked for no machine, and needs no reminder of what that leaves out.
    pub wants_no_machine: bool,
    /// The user asked for a rehearsal with decrypted secrets.
    pub with_secrets: bool,
    pub cli: &'a CliInUse,
    /// `None` when neither the machine nor the user names one.
    pub platform: Option<&'a Platform>,
    pub project: Option<&'a Project>,
    pub stacks: &'a [Stack],
    pub lost: &'a [LostCheckpoint],
    pub log: &'a Log,
    pub known_bugs: &'a KnownBugs,
    pub requirements: &'a [Requirement],
    /// The ids of the questions that a snapshot's stacks have answered. `None` without one.
    pub snapshot_answers: Option<&'a BTreeSet<String>>,
    pub upgrade: Option<&'a UpgradePlan>,
}

impl<'a> Subject<'a> {
    pub fn rules(&self) -> CliRules {
        CliRules::for_cli(&self.cli.version)
    }

    /// The platform whose rules and shell are used.
    pub fn assumed_platform(&self) -> Platform {
        self.platform.cloned().unwrap_or_else(Platform::host)
    }

    /// Targets that come from a project's SDKs say nothing about another project's stack.
    pub fn plan_for(&self, stack: &Stack) -> Option<&'a UpgradePlan> {
        let is_foreign = self.project.is_some_and(|project| !project.owns(stack));
        self.upgrade.filter(|plan| !(is_foreign && plan.from_sdks))
    }
}
