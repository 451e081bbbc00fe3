//! What is analysed.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::requests;
use crate::core::Platform;
use crate::core::knowledge::CliRules;
use crate::diagnose::checks::CheckContext;
use crate::input::facts::LostCheckpoint;
use crate::logs::facts::Log;
use crate::plugins::facts::{CliInUse, Kind, Machine, Request};
use crate::plugins::lookup::{self, CacheIndex, Resolved, Setup};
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

impl Subject<'_> {
    pub fn rules(&self) -> CliRules {
        CliRules::for_cli(&self.cli.version)
    }

    /// The platform whose rules and shell are used.
    pub fn assumed_platform(&self) -> Platform {
        self.platform.cloned().unwrap_or_else(Platform::host)
    }

    /// The plugins that the stacks, the project and the log ask for.
    pub fn requests(&self) -> Vec<Request> {
        self.askers(&self.rules()).requests()
    }

    /// Those, and with no stack to say what is needed, whatever is installed.
    pub fn requests_or_installed(&self, is_of_machine: bool) -> Vec<Request> {
        let asked = self.requests();
        if is_of_machine {
            requests::with_installed(asked, self.machine, &self.rules())
        } else {
            asked
        }
    }

    pub(super) fn askers<'a>(&'a self, rules: &'a CliRules) -> requests::Askers<'a> {
        let Self { stacks, project, log, upgrade, .. } = *self;
        let sees_plugins = self.machine.shows_plugins();
        requests::Askers { stacks, project, log, upgrade, rules, sees_plugins }
    }

    /// Looks up each request, and the language host of each plugin that turns out to be a script.
    pub fn resolve(&self, requests: &[Request]) -> Vec<Resolved> {
        self.with_setup(requests.len(), |setup| {
            let resolve = |request| Resolved { lookup: lookup::look_up(&request, setup), request };
            let plugins: Vec<_> = requests.iter().cloned().map(resolve).collect();
            let hosts: Vec<_> = plugins.iter().filter_map(host_of_script).collect();
            if hosts.is_empty() {
                return plugins;
            }
            requests::merge([requests, &hosts].concat()).into_iter().map(resolve).collect()
        })
    }

    pub fn with_context<T>(
        &self,
        plugins: &[Resolved],
        work: impl FnOnce(&CheckContext) -> T,
    ) -> T {
        self.with_setup(plugins.len(), |setup| {
            work(&CheckContext {
                setup,
                cli: self.cli,
                knows_platform: self.platform.is_some(),
                stacks: self.stacks,
                lost: self.lost,
                stack_names: &stack_names(self.stacks),
                project: self.project,
                plugins,
                log: self.log,
                known_bugs: self.known_bugs,
                requirements: self.requirements,
                snapshot_answers: self.snapshot_answers,
                upgrade: self.upgrade,
            })
        })
    }

    fn with_setup<T>(&self, lookups: usize, work: impl FnOnce(Setup) -> T) -> T {
        let rules = &self.rules();
        work(Setup {
            machine: self.machine,
            local_plugins: self.project.map_or(&[], |project| &project.local_plugins),
            cache: &CacheIndex::new(self.machine, rules, lookups),
            rules,
            platform: &self.assumed_platform(),
        })
    }
}

fn host_of_script(Resolved { request, lookup }: &Resolved) -> Option<Request> {
    let name = lookup.winner.as_ref()?.script.as_ref()?.runtime.clone()?;
    Some(Request {
        kind: Kind::Language,
        name,
        version: None,
        download_url: None,
        url_is_masked: false,
        ..request.clone()
    })
}

/// `project/stack`, with the source where two share that, and a number where even that is shared.
pub(super) fn stack_names(stacks: &[Stack]) -> Vec<String> {
    let mut names: Vec<_> = stacks.iter().map(Stack::title).collect();
    let distinctions: [fn(usize, &Stack) -> String; 2] =
        [|_, stack| stack.source.clone(), |index, _| format!("#{}", index + 1)];
    for distinction in distinctions {
        let mut holders = HashMap::<&str, usize>::default();
        names.iter().for_each(|name| *holders.entry(name).or_default() += 1);
        let shared: Vec<_> = (0..names.len()).filter(|it| holders[&*names[*it]] > 1).collect();
        if shared.is_empty() {
            break;
        }
        for index in shared {
            names[index] += &format!(" ({})", distinction(index, &stacks[index]));
        }
    }
    names
}
