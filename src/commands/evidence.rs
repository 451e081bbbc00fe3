//! Reads the stacks, the machine and the project that a command works on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::options::{Error, MachineSource, Settings};
use crate::base::{Gap, Known, MachinePath, Platform, Version};
use crate::checks::{Cli, CliBasis};
use crate::facts::{Machine, Project, Stack};
use crate::knowledge::Rules;
use crate::knowledge::cli::CLI;
use crate::read::input::{self, Input, Loaded, Pulumi};
use crate::read::machine::{self, Saved};
use crate::read::snapshot::Snapshot;
use crate::read::state::{SchemaPair, Watch};
use crate::read::{Failure, project};
use crate::report::{NO_MACHINE, THIS_MACHINE};
use crate::sys::{self, Host, parallel};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MACHINE_GAP: &str = "Which binaries Pulumi will run, as no machine was read. --machine takes `local` or a snapshot.";

/// How much to learn about stored resources.
pub enum Depth {
    /// Enough to judge the pinned versions.
    Pins,
    /// Enough to judge any version, and to hold them against these schemas.
    AnyTarget(BTreeMap<String, SchemaPair>),
    /// As `Pins`, and with neither this machine nor the enclosing project unless asked for.
    Remote,
}

pub struct Evidence<'s> {
    pub settings: &'s Settings<'s>,
    pub host: &'s Host,
    pub stacks: Vec<Stack>,
    pub machine: Machine,
    /// `this machine`, `no machine`, or a file.
    pub machine_name: String,
    pub machine_is_local: bool,
    pub project: Option<Project>,
    pub project_is_local: bool,
    pub cli: Cli,
    /// The questions that were put to the stacks.
    pub asked: BTreeSet<String>,
    pub from_snapshot: bool,
    pub failures: Vec<Failure>,
    pub gaps: Vec<Gap>,
    /// Some stack may exist that was not read.
    pub may_lack_stacks: bool,
}

impl<'s> Evidence<'s> {
    pub fn gather(inputs: Vec<Input>, settings: &'s Settings, depth: Depth) -> Result<Self, Error> {
        let options = settings.options;
        let is_remote = matches!(depth, Depth::Remote);
        let (Loaded { stacks, mut snapshots, failures, gaps }, asked) =
            load(inputs, settings, depth);
        if let [(first, _), (second, _), ..] = &snapshots[..] {
            return Err(Error(format!(
                "{first} and {second} are both snapshots, and a run judges one machine"
            )));
        }
        let snapshot = snapshots.pop();
        let mut evidence = Self {
            settings,
            host: &settings.host,
            may_lack_stacks: !failures.is_empty() || !gaps.is_empty(),
            stacks,
            machine: Machine::unknown(MACHINE_GAP),
            machine_name: NO_MACHINE.into(),
            machine_is_local: false,
            project: None,
            project_is_local: false,
            cli: Cli { version: CLI.newest.clone(), basis: CliBasis::Machine, operator: None },
            asked,
            from_snapshot: snapshot.is_some(),
            failures: [settings.failures.clone(), failures].concat(),
            gaps,
        };
        let named_cli = evidence.read_machine(snapshot.as_ref(), is_remote);
        if options.probe && !evidence.machine_is_local {
            return Err(Error("--probe starts plugins, so it needs --machine local".into()));
        }
        if options.probe
            && let Err(error) = settings.host.system.programs()
        {
            return Err(Error(format!("--probe cannot start plugins: {}", sys::describe(&error))));
        }
        evidence.choose_cli(options.cli_version.clone().or(named_cli));
        if let Some((_, snapshot)) = snapshot {
            evidence.adopt(snapshot);
        }
        if options.project.is_some() || !evidence.from_snapshot && !is_remote {
            evidence.read_project();
        }
        Ok(evidence)
    }

    /// Returns the CLI release that a snapshot's maker named.
    fn read_machine(
        &mut self,
        snapshot: Option<&(String, Snapshot)>,
        is_remote: bool,
    ) -> Option<Version> {
        let options = self.settings.options;
        let (name, saved) = match (&options.machine, snapshot) {
            (Some(MachineSource::None), _) => return None,
            (None, None) if is_remote || !self.host.system.is_a_machine() => return None,
            (Some(MachineSource::Local), _) | (None, None) => {
                self.machine = machine::local(self.host, options.cli_version.is_none());
                (self.machine_name, self.machine_is_local) = (THIS_MACHINE.into(), true);
                return None;
            }
            (None, Some((name, snapshot))) => {
                (name.clone(), Saved::Snapshot(Box::new(snapshot.clone())))
            }
            (Some(MachineSource::File(file)), _) => (
                file.display().to_string(),
                machine::saved(&*self.host.system, file)
                    .map_err(|failure| self.failures.push(failure))
                    .ok()?,
            ),
        };
        self.machine_name = name;
        let named_cli;
        (self.machine, named_cli) = match saved {
            Saved::Snapshot(snapshot) => (snapshot.machine, snapshot.cli_version),
            Saved::Listing(machine) => (*machine, None),
        };
        named_cli
    }

    pub fn choose_cli(&mut self, named: Option<Version>) {
        (self.cli.version, self.cli.basis) = match (named, &self.machine.cli_version) {
            (Some(version), _) => (version, CliBasis::Named),
            (None, Known::Is(version)) => (version.clone(), CliBasis::Machine),
            (None, Known::Unknown(why)) => (CLI.newest.clone(), CliBasis::Guess(why.clone())),
        };
    }

    /// Takes from a snapshot among the inputs what the machine and the stacks have not.
    fn adopt(&mut self, snapshot: Snapshot) {
        let entries = snapshot.project.iter().flat_map(|project| &project.local_plugins);
        let folders: Vec<_> = entries.map(|entry| &entry.from_root.contents.folder.path).collect();
        let of_project = snapshot
            .machine
            .binaries
            .into_iter()
            .filter(|(path, _)| folders.contains(&&path.parent()));
        self.machine.binaries.extend(of_project);
        self.may_lack_stacks |= !snapshot.gaps.is_empty();
        self.gaps.extend(snapshot.gaps);
        self.asked = snapshot.asked;
        self.project = snapshot.project;
    }

    fn read_project(&mut self) {
        let (host, named) = (self.host, self.settings.options.project.as_ref());
        let start =
            named.map_or(host.working_directory.clone(), |directory| host.argument(directory));
        let file = host.real_path(&start).and_then(|_| project::find(host, &start));
        if let (None, Some(named)) = (&file, named) {
            self.failures
                .push(Failure::new(named.display(), "there is no Pulumi.yaml in or above it"));
        }
        let packages: BTreeSet<_> =
            self.stacks.iter().flat_map(Stack::all_providers).map(|p| &*p.package).collect();
        let start = if host.is_file(&start) { start.parent() } else { start };
        self.project = file.and_then(|file| {
            project::read(host, file, &start, &Vec::from_iter(packages), &mut self.failures)
        });
        self.project_is_local = true;
    }

    pub fn rules(&self) -> Rules {
        Rules::for_cli(&self.cli.version)
    }

    pub fn platform(&self) -> Option<Platform> {
        self.settings.options.platform.clone().or(self.machine.platform.clone())
    }

    /// A snapshot that was made with no stacks stands for a scan with no input.
    pub fn is_bare_snapshot(&self) -> bool {
        self.from_snapshot && self.stacks.is_empty()
    }

    /// Inspects each of these executables, once.
    pub fn inspect(&mut self, paths: impl IntoIterator<Item = MachinePath>) {
        let new: BTreeSet<_> =
            paths.into_iter().filter(|path| !self.machine.binaries.contains_key(path)).collect();
        let host = self.host;
        self.machine.binaries.extend(parallel::map(new, |path| {
            let binary = machine::inspect(host, &path);
            (path, binary)
        }));
    }
}

/// Also returns the ids of the questions that were asked.
fn load(inputs: Vec<Input>, settings: &Settings, depth: Depth) -> (Loaded, BTreeSet<String>) {
    let options = settings.options;
    let mut watch;
    if let Depth::AnyTarget(schemas) = depth {
        watch = Watch::for_any_target(&settings.releases);
        watch.schemas = schemas;
    } else {
        watch = Watch::for_pins(&settings.releases);
        // With no machine and no release named, the newest CLI is assumed.
        watch.for_older_clis =
            options.cli_version.is_some() || options.machine != Some(MachineSource::None);
    }
    let system = &*settings.host.system;
    let pulumi = Pulumi {
        system,
        directory: options.project.clone().filter(|project| system.is_directory(project)),
        timeout: options.timeout.unwrap_or(DEFAULT_TIMEOUT),
    };
    (input::load(system, inputs, &watch, &pulumi, &*options.progress.0), watch.question_ids())
}
