//! A builder for the input of a check in unit tests. The stack is `shop/dev`, and the plugin is
//! `acme` unless a test specifies another.

#[path = "../../../tests/support/states.rs"]
mod states;

pub use states::{State, encrypted_secret, secret, urn};

use crate::core::DeploymentTool;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::search::{
    DirectoryEntry, DirectoryListing, ExecutableStatus, SearchPath, SearchPathEntry,
};
use crate::core::{MachinePath, MaybeKnown, Platform, Severity, Version};
use crate::diagnose::advice::{ShellCommandWriter, StacksToFix, audit};
use crate::diagnose::analysis::analyse;
use crate::diagnose::checks::{AnalysisInput, Check, integrity_rules};
use crate::diagnose::finding::Finding;
use crate::input::facts::*;
use crate::logs::facts::Log;
use crate::plugins::facts::*;
use crate::project::facts::*;
use crate::state;
use crate::state::facts::*;
use crate::state::read::{StateOrStackscanSnapshot, StateReadPlan};
use crate::upgrade::facts::*;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub fn version(text: &str) -> Version {
    text.parse().unwrap()
}

/// Asserts that `check` asks for Pulumi `from` on a CLI of the previous minor version, and finds
/// nothing on `from` itself.
pub fn assert_minimum_cli_version(check: Check, from: &Version, scenario: impl Fn() -> Scenario) {
    let minor: u64 = from.to_string().split('.').nth(1).unwrap().parse().unwrap();
    let finding = scenario().cli(&format!("3.{}.99", minor - 1)).expect_one_finding(check);
    assert_eq!(finding.expected_version.as_ref(), Some(from));
    assert_eq!(scenario().cli(&from.to_string()).finding_summary(check), "");
}

/// Returns a valid binary that reports `version`. Pass "" for a binary that reports no version.
pub fn binary_with_reported_version(version: &str) -> PluginBinary {
    PluginBinary::from_reported_version(MaybeKnown::Is(Version::parse_tolerant(version)))
}

impl State {
    /// Parses this state with the production state reader.
    pub fn read(&self) -> StackState {
        let bugs = KnownBugs::default();
        let read_plan =
            StateReadPlan::for_checking_any_upgrade(&bugs, integrity_rules::find_integrity_errors);
        let read = state::read::read(self.export().to_string().as_bytes(), &read_plan);
        let Some(StateOrStackscanSnapshot::State(stack)) = read.unwrap().pop() else {
            panic!("no stack")
        };
        *stack
    }
}

impl From<State> for StackState {
    fn from(state: State) -> Self {
        state.read()
    }
}

/// The machine, project, stacks and log that a unit test runs a check on.
pub struct Scenario {
    machine: Machine,
    cli: CliInUse,
    project: Option<Project>,
    stacks: Vec<StackState>,
    lost_checkpoints: Vec<LostCheckpoint>,
    log: Log,
    upgrade_plan: Option<UpgradeTargets>,
    version_requirements: Vec<VersionRequirement>,
}

fn directory_listing(path: &str, file: Option<&str>) -> DirectoryListing {
    let file = file.map(|name| DirectoryEntry {
        name: name.into(),
        state: ExecutableStatus::Executable,
        real_path: None,
    });
    DirectoryListing { path: MachinePath::parse(path), files: MaybeKnown::Is(Vec::from_iter(file)) }
}

impl Scenario {
    /// A Linux machine with the newest CLI, and nothing on PATH or in the cache.
    pub fn new() -> Self {
        let search_path = SearchPath {
            entries: vec![],
            executable_extensions: vec![],
            allows_relative_entries: false,
        };
        let machine = Machine {
            platform: Some(Platform::new("linux", "amd64")),
            plugin_files_beside_cli: MaybeKnown::Is(directory_listing("/cli", None)),
            settings: MaybeKnown::Is(PulumiEnvVarSettings::default()),
            search_path: MaybeKnown::Is(search_path),
            cache: MaybeKnown::Is(Vec::new()),
            ..Machine::unknown("")
        };
        let cli = CliInUse {
            version: CLI_VERSION_HISTORY.newest.clone(),
            version_source: CliVersionSource::InstalledCli,
            kubernetes_operator_version: None,
        };
        Self {
            machine,
            cli,
            project: None,
            stacks: vec![],
            lost_checkpoints: vec![],
            log: Log::default(),
            upgrade_plan: None,
            version_requirements: Vec::new(),
        }
    }

    /// A stack that requires acme at this version, which is not installed.
    pub fn with_pinned_version(version: &str) -> Self {
        Self::new().stack(State::with_pinned_provider("acme", version))
    }

    /// A stack that requires acme 2.4.0, which is installed.
    pub fn with_installed_plugin() -> Self {
        Self::with_installed_binary(binary_with_reported_version("2.4.0"))
    }

    /// A stack that requires acme 2.4.0, which is cached with this binary.
    pub fn with_installed_binary(binary: PluginBinary) -> Self {
        Self::with_pinned_version("2.4.0").cached_plugin("2.4.0", binary)
    }

    /// A stack that has one more resource, with this name and these fields.
    pub fn with_resource(name: &str, fields: &serde_json::Value) -> Self {
        Self::new().stack(State::with_pinned_provider("acme", "1.0.0").named_queue(name, fields))
    }

    /// An empty stack in this self-managed backend.
    pub fn with_backend(backend: StackBackendInfo) -> Self {
        Self::new().stack(StackState { backend: Some(backend), ..StackState::default() })
    }

    /// A scenario with only a log. The CLI version is unknown unless the log shows it.
    pub fn from_log(text: &str) -> Self {
        let mut scenario = Self { machine: Machine::unknown("no machine"), ..Self::new() };
        scenario.cli.version_source = CliVersionSource::AssumedLatest(String::new());
        scenario.log = crate::logs::read::parse_log_text(text);
        if let MaybeKnown::Is(version) =
            crate::logs::read::infer_machine_details_from_log(&scenario.log).cli_version
        {
            scenario.cli.version = version;
            scenario.cli.version_source = CliVersionSource::InstalledCli;
        }
        scenario
    }

    pub fn stack(mut self, stack: impl Into<StackState>) -> Self {
        self.stacks.push(stack.into());
        crate::diagnose::analysis::references::resolve_stack_references(&mut self.stacks, &[]);
        self
    }

    pub fn lost_checkpoint(mut self, checkpoint: LostCheckpoint) -> Self {
        self.lost_checkpoints.push(checkpoint);
        self
    }

    /// Sets the version of the Pulumi CLI.
    pub fn cli(mut self, version_text: &str) -> Self {
        self.cli.version = version(version_text);
        self.cli.version_source = CliVersionSource::InstalledCli;
        self
    }

    pub fn machine(mut self, change: impl FnOnce(&mut Machine)) -> Self {
        change(&mut self.machine);
        self
    }

    pub fn platform(self, platform: &str) -> Self {
        self.machine(|machine| machine.platform = platform.parse().ok())
    }

    pub fn environment(self, change: impl FnOnce(&mut PulumiEnvVarSettings)) -> Self {
        let mut environment = PulumiEnvVarSettings::default();
        change(&mut environment);
        self.machine(|machine| machine.settings = MaybeKnown::Is(environment))
    }

    pub fn cached_plugin(mut self, version: &str, binary: PluginBinary) -> Self {
        let name = format!("resource-acme-v{version}");
        let file = "pulumi-resource-acme";
        let folder = directory_listing(&format!("/cache/{name}"), Some(file));
        self.machine.binaries.insert(folder.path.join(file), binary);
        let contents = Some(PluginFolder { listing: folder, script: None });
        let MaybeKnown::Is(cache) = &mut self.machine.cache else { unreachable!() };
        cache.push(CacheEntry {
            name,
            contents,
            is_symlink: false,
            is_partly_installed: false,
            size_in_bytes: None,
        });
        self
    }

    /// Puts a plugin on PATH. `plugin` is the kind and name, such as `resource-acme`.
    pub fn plugin_on_path(mut self, plugin: &str, version: &str) -> Self {
        let file = format!("pulumi-{plugin}");
        let folder = directory_listing("/bin", Some(&file));
        self.machine
            .binaries
            .insert(folder.path.join(&file), binary_with_reported_version(version));
        let MaybeKnown::Is(search_path) = &mut self.machine.search_path else { unreachable!() };
        search_path.entries.push(SearchPathEntry { folder, is_relative: false });
        self
    }

    pub fn project(mut self, change: impl FnOnce(&mut Project)) -> Self {
        let file = MachinePath::parse("/shop/Pulumi.yaml");
        change(self.project.get_or_insert_with(|| Project::new(file, "shop")));
        self
    }

    pub fn runtime(self, name: &str) -> Self {
        self.project(|project| project.runtime = Some(name.into()))
    }

    /// Adds a provider SDK to the project's dependencies.
    pub fn sdk(self, package: &str, version_text: &str) -> Self {
        let sdk = Sdk {
            package: package.into(),
            package_version: version(version_text),
            plugin: package.into(),
            plugin_version: version(version_text),
            download_url: None,
            url_is_masked: false,
            file: MachinePath::parse("/shop/package.json"),
            is_plugin_guessed: false,
            core_sdk_requirement: None,
            installed_files: None,
        };
        self.project(|project| project.sdks.push(sdk))
    }

    pub fn require_version_range(mut self, package: &str, range: &str) -> Self {
        let allowed = PackageVersionRange::new(package, Some(range)).unwrap();
        self.version_requirements.push(VersionRequirement { allowed, reason: "policy".into() });
        self
    }

    pub fn upgrade_to(mut self, target: &str) -> Self {
        self.upgrade_plan.get_or_insert_default().add_target(target.parse().unwrap());
        self
    }

    fn with_analysis_input<T>(&self, use_input: impl FnOnce(AnalysisInput) -> T) -> T {
        use_input(AnalysisInput {
            scanned_machine: &self.machine,
            skips_machine_inspection: false,
            decrypt_secrets_for_rehearsal: false,
            cli: &self.cli,
            platform: self.machine.platform.as_ref(),
            project: self.project.as_ref(),
            stacks: &self.stacks,
            lost_checkpoints: &self.lost_checkpoints,
            log: &self.log,
            known_bugs: &KnownBugs::default(),
            version_requirements: &self.version_requirements,
            state_query_ids_in_snapshot: None,
            upgrade_plan: self.upgrade_plan.as_ref(),
        })
    }

    /// Asserts that the check's advice follows the safety rules on old and new CLI versions, and
    /// with SST.
    pub fn assert_advice_is_safe(&self, check: Check) {
        let with_pulumi =
            audit::TESTED_CLI_VERSIONS.map(|version_text| (version_text, DeploymentTool::Pulumi));
        for (version_text, deployment_tool) in
            with_pulumi.into_iter().chain([("3.215.0", DeploymentTool::Sst)])
        {
            let stacks: Vec<_> =
                self.stacks.iter().map(|it| StackState { deployment_tool, ..it.clone() }).collect();
            let cli = CliInUse {
                version: version(version_text),
                version_source: CliVersionSource::UserSpecified,
                kubernetes_operator_version: None,
            };
            self.with_analysis_input(|input| {
                let input = AnalysisInput { cli: &cli, stacks: &stacks, ..input };
                let command_writer = ShellCommandWriter {
                    deployment_tool,
                    sst: &Default::default(),
                    sst_directory: None,
                    buckets: &[],
                    platform: &input.assumed_platform(),
                    cli_behaviors: &input.cli_behaviors(),
                    stacks: input.stacks,
                    unique_stack_names: &[],
                    stack_in_log: None,
                    project: input.project,
                    current_project_name: None,
                    repair_run: None,
                    is_running_as_pulumi_plugin: false,
                };
                for finding in input
                    .with_check_context(&input.resolve_plugins(&input.required_plugins()), check)
                {
                    let finding = finding.adapted_to_deployment_tool(deployment_tool);
                    let scope = StacksToFix { stacks: &finding.stacks, is_update_blocked: false };
                    let steps = command_writer.write_steps(&finding.fix, scope);
                    audit::assert_safe(&steps, &cli.version);
                    if deployment_tool == DeploymentTool::Sst && self.lost_checkpoints.is_empty() {
                        audit::assert_free_of_pulumi_commands(&steps);
                    }
                    assert!(finding.severity == Severity::Note || !finding.fix.is_empty());
                }
            });
        }
    }

    pub fn run_check(&self, check: Check) -> Vec<Finding> {
        self.assert_advice_is_safe(check);
        self.with_analysis_input(|it| {
            it.with_check_context(&it.resolve_plugins(&it.required_plugins()), |it| {
                it.run_check(check)
            })
        })
    }

    /// Runs the check and returns its finding. Panics unless there is exactly one.
    pub fn expect_one_finding(&self, check: Check) -> Finding {
        let [finding] = self.run_check(check).try_into().unwrap();
        finding
    }

    /// Runs the check and lists each finding as `severity code`. Empty if there are no findings.
    pub fn finding_summary(&self, check: Check) -> String {
        summarize_findings(&self.run_check(check))
    }

    /// Runs the whole analysis and lists each finding as `severity code`.
    pub fn run_all_checks_and_summarize(&self) -> String {
        summarize_findings(&self.run_all_checks())
    }

    pub fn run_all_checks(&self) -> Vec<Finding> {
        self.with_analysis_input(|it| analyse(it, &it.required_plugins()).findings)
    }
}

fn summarize_findings(findings: &[Finding]) -> String {
    findings.iter().map(|it| format!("{} {}", it.severity, it.code)).collect::<Vec<_>>().join(", ")
}
