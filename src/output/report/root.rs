//! The top level of the report.

use super::change::Change;
use super::edit::Edit;
use super::finding::{Finding, Fix};
use super::plugin::{CachedPlugin, Download, Plugin};
use super::problem::ErrorOrWarningSummary;
use super::reference::Reference;
use super::rehearsal::Rehearsal;
use super::structure::StackProvidersAndResources;
use super::understood::Understood;
use super::update::{StackHistory, Update};
use crate::core::{
    InputFailure, InputPaths, MachineInfoOrigin, NotCheckedTopic, Severity, Verdict, Version,
};
use crate::diagnose::analysis::IgnoreSummary;
use crate::input::facts::FileWithNewerState;
use crate::preview::facts::PreviewCounts;

super::report_part! {
    /// The result of a stackscan command. Every list field is always present, and its items are in
    /// a stable order.
    pub struct Report {
        /// The version of this JSON format. Adding a field does not change the version.
        pub schema_version: u32,
        /// The stacks that were read, in the order of the inputs.
        pub stacks: Vec<Stack>,
        /// Each plugin that is required, and where Pulumi finds it.
        pub plugins: Vec<Plugin>,
        /// The `StackReference` resources found in `stacks`. Each one shows that a stack reads the
        /// outputs of another stack.
        pub references: Vec<Reference>,
        /// The entries of the plugin cache. Only the `plugins` command sets this.
        pub cache: Vec<CachedPlugin>,
        /// Commands that install the missing plugins. Only the `plugins` command sets this.
        pub install: Vec<String>,
        /// The plugin archives that the commands in the `install` field would download. Only the
        /// `plugins` command sets this.
        pub downloads: Vec<Download>,
        /// The differences that `diff` found. Those that explain a failure come first.
        pub changes: Vec<Change>,
        /// The updates of all stacks, oldest first. Only the `history` command sets this.
        pub updates: Vec<Update>,
        /// A summary of each stack's history. Only the `history` command sets this.
        pub histories: Vec<StackHistory>,
        /// The problems that stackscan found. Problems with the same cause are merged into one
        /// finding. If a Pulumi run failed, the finding that best explains the failure comes first.
        pub findings: Vec<Finding>,
        /// What the logs show about the failed run. Only the `explain` command sets this.
        pub understood: Option<Understood>,
        /// The results of `--rehearse`, for each plugin.
        pub rehearsals: Vec<Rehearsal>,
        /// How many resources the preview changes. Only the `preview` command sets this.
        pub preview: Option<PreviewCounts>,
        /// The changes made to the state. Only the `repair` command sets this.
        pub edits: Vec<Edit>,
        /// The data that Pulumi discards when it imports the repaired state. Only `repair` sets
        /// this.
        pub import_drops: Vec<String>,
        /// The steps that import the repaired state, in order. Only `repair` sets this.
        pub next_steps: Vec<Fix>,
        /// The file that the repaired state was written to, if there is one.
        pub written: Option<String>,
        /// What could not be checked, and what would make the check possible.
        pub not_checked: Vec<String>,
        /// Inputs that could not be read. If there are any, the report is incomplete.
        pub errors: Vec<InputError>,
        /// How many findings were ignored by `--ignore` or `stackscan.toml`.
        pub ignored: usize,
        /// The ignore rules in `stackscan.toml` that matched no finding.
        pub stale_ignores: Vec<String>,
        /// The machine and the Pulumi version that the findings apply to.
        pub judged_by: Option<JudgedBy>,
        /// The command that made this report.
        #[serde(skip)]
        pub(crate) kind: ReportKind,
        /// The `project/stack` that a preview is for.
        #[serde(skip)]
        pub(crate) previewed_stack: Option<String>,
        /// The names of the two inputs of a `diff`.
        #[serde(skip)]
        pub(crate) input_names: [String; 2],
        /// How many errors and warnings a `diff` left out because both inputs have them.
        #[serde(skip)]
        pub(crate) shared_problem_count: usize,
        /// In a `diff`, every error and warning of the second input, including those that
        /// `findings` omits because the first input has them too.
        #[serde(skip)]
        pub(crate) all_problems: Vec<ErrorOrWarningSummary>,
        /// What each message in `not_checked` is about, such as the project or the log. Both lists
        /// have the same order.
        #[serde(skip)]
        pub(crate) not_checked_topics: Vec<NotCheckedTopic>,
        /// How many stacks `--only` left out, if it was given.
        #[serde(skip)]
        pub(crate) excluded_stack_count: Option<usize>,
        #[serde(skip)]
        pub(crate) repair_result: Option<RepairResult>,
        #[serde(skip)]
        pub(crate) import_obstacle: Option<ReasonNotToImportState>,
        /// A message about an output file that an earlier `repair` run left behind. If this run
        /// writes no file, it tries to remove the old one so that nobody imports it by mistake, and
        /// the message says whether that worked.
        #[serde(skip)]
        pub(crate) stale_output_message: Option<String>,
        #[serde(skip)]
        pub(crate) input_paths: InputPaths,
        /// The lowest finding severity that causes exit status 1. `None` if findings never affect
        /// the exit status.
        #[serde(skip)]
        pub(crate) fail_on: Option<Severity>,
        /// Whether the user passed `--fail-unchecked=false`. Without that flag, `upgrade` exits
        /// with status 3 (incomplete) if too little could be checked to call a stack's upgrade
        /// safe.
        #[serde(skip)]
        pub(crate) allows_unchecked_stacks: bool,
    }

    /// The machine and the Pulumi version that a report applies to.
    pub struct JudgedBy {
        /// The machine whose installed plugins were checked: `this machine`, `no machine`, the path
        /// of a file that describes the machine, or `the text` if the details come from a log.
        pub machine: String,
        /// The OS and architecture that the checks assumed, if known.
        pub platform: Option<String>,
        /// The Pulumi CLI version whose behaviour the checks assumed.
        pub cli_version: String,
        /// True if the CLI version could not be detected, so the newest known one was assumed.
        pub cli_guessed: bool,
        /// The date on which stackscan's built-in data about releases was collected. If parts were
        /// collected on different dates, this is the earliest. stackscan may not know about
        /// versions released after this date.
        pub knowledge_as_of: String,
        /// When `stackscan snapshot` recorded the machine, in RFC 3339 format. Null unless the
        /// machine's details come from a snapshot file that has this time.
        pub machine_recorded_at: Option<String>,
        #[serde(skip)]
        pub(crate) origin: MachineInfoOrigin,
    }

    /// A stack, as read from one state file.
    pub struct Stack {
        /// The input as the user gave it, or the file's path if it was found in a directory.
        pub source: String,
        /// The name by which the rest of the report refers to this stack. It is `project/stack`,
        /// plus `source` if two inputs have the same name.
        pub name: String,
        /// The project's name, if the state records it.
        pub project: Option<String>,
        /// The stack's name, if the state records it.
        pub stack: Option<String>,
        /// The Pulumi version that last wrote the state.
        pub written_by: Option<String>,
        /// When Pulumi last wrote the state, in RFC 3339 format.
        pub written_at: Option<String>,
        /// The number of resources, including providers and the stack itself.
        pub resources: usize,
        /// The number of operations that were started and have no recorded result.
        pub pending_operations: usize,
        /// The provider resources, in the order in which the state lists them.
        pub providers: Vec<Provider>,
        /// Whether the upgrade can go ahead. Only the `upgrade` command sets this.
        pub verdict: Option<Verdict>,
        /// Whether `--rehearse` tested this stack, and got a conclusive result for every resource
        /// that uses one of the tested plugins.
        pub rehearsed: bool,
        /// The reasons why too little could be checked to call this stack's upgrade safe. Empty
        /// unless the `verdict` field is `unchecked`.
        pub unchecked_because: Vec<String>,
        /// The steps needed to upgrade this stack, in order.
        pub steps: Vec<String>,
        #[serde(skip)]
        pub(crate) structure: StackProvidersAndResources,
        /// What an `upgrade` changes in this stack.
        #[serde(skip)]
        pub(crate) version_changes: Vec<VersionChange>,
    }

    /// A provider resource.
    pub struct Provider {
        /// The provider's URN.
        pub urn: String,
        /// The ID that Pulumi assigned to this provider resource.
        pub id: String,
        /// The name of the provider's package, such as `aws`.
        pub package: String,
        /// Whether this is a default provider, which Pulumi creates automatically.
        pub default: bool,
        /// The plugin that the provider needs. None for the provider built into the engine.
        pub plugin: Option<String>,
        /// The version of the provider's plugin. None if the state does not pin one.
        pub version: Option<String>,
        /// The number of resources that use this provider.
        pub resources: usize,
    }

    /// An input that could not be read, or a check that could not finish.
    pub struct InputError {
        /// The file or command-line flag that caused the error.
        pub source: String,
        /// The error message. It never contains a value from a state.
        pub message: String,
    }
}

/// An upgrade of one package, or of Pulumi itself.
#[derive(Debug, Clone, PartialEq)]
pub struct VersionChange {
    pub package_name: String,
    /// The versions in use before the upgrade, as far as they are known.
    pub current_versions: Vec<Version>,
    pub target_version: Version,
}

/// The stackscan command that made a report. The command decides which sections are shown, and in
/// which order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReportKind {
    #[default]
    Scan,
    Which,
    Explain,
    Upgrade,
    Plugins,
    Kustomize,
    Repair,
    Diff,
    Preview,
    History,
}

impl ReportKind {
    /// Whether the report lists every location where each plugin is searched for. If so, findings
    /// do not repeat those locations.
    pub fn lists_all_plugin_search_locations(self) -> bool {
        matches!(self, Self::Which | Self::Kustomize)
    }
}

/// What happened to the repaired state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RepairResult {
    /// Pulumi would still reject the state, so it was not written.
    StillInvalid,
    /// The state is valid, but no output file was requested.
    NotWritten,
    Written,
    /// The state was returned to the library caller, who saves it.
    ReturnedToLibraryCaller,
}

/// Why the repaired state should not be imported.
#[derive(Debug, Clone, PartialEq)]
pub enum ReasonNotToImportState {
    NoEdits,
    RepairedStateHasNoResources,
    /// The backend has a newer state than the one that was repaired.
    BackendHasNewerState(FileWithNewerState),
    /// The stack's checkpoint in the backend is missing or damaged. Pulumi cannot import a state
    /// into a stack whose checkpoint it cannot read.
    CheckpointLost,
    /// The input is SST's stored state, but it is an export, which SST cannot load.
    StoredStateIsExport,
}

impl Report {
    pub(super) fn new(
        kind: ReportKind,
        failures: &[InputFailure],
        ignored: IgnoreSummary,
        fail_on: Option<Severity>,
    ) -> Self {
        let error = |it: &InputFailure| InputError {
            source: it.input_name.clone(),
            message: it.message.clone(),
        };
        let mut errors: Vec<_> = failures.iter().map(error).collect();
        errors.dedup();
        let IgnoreSummary { ignored_finding_count: ignored, unused_rules: stale_ignores } = ignored;
        Self { schema_version: 1, errors, ignored, stale_ignores, kind, fail_on, ..Self::default() }
    }

    /// The exit status: 3 if the report is incomplete, 1 if a finding reaches the `fail_on` level
    /// or a repaired state is still invalid, and otherwise 0.
    pub fn exit_status(&self) -> u8 {
        let fails = |finding: &Finding| self.fail_on.is_some_and(|level| finding.severity >= level);
        let is_invalid = self.repair_result == Some(RepairResult::StillInvalid);
        if self.is_complete() { u8::from(is_invalid || self.findings.iter().any(fails)) } else { 3 }
    }

    /// Returns each message in `not_checked`, together with what the message is about, such as the
    /// project or the log. That is not recorded for a message that a library user added, so such a
    /// message gets `NotCheckedTopic::Inputs`.
    pub(crate) fn not_checked_messages_with_topics(
        &self,
    ) -> impl Iterator<Item = (NotCheckedTopic, &str)> {
        let topics = self
            .not_checked_topics
            .iter()
            .copied()
            .chain(std::iter::repeat(NotCheckedTopic::Inputs));
        topics.zip(self.not_checked.iter().map(String::as_str))
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.errors.is_empty() && !self.fails_due_to_unchecked_stacks()
    }

    pub(crate) fn fails_due_to_unchecked_stacks(&self) -> bool {
        !self.allows_unchecked_stacks
            && self.stacks.iter().any(|stack| stack.verdict == Some(Verdict::Unchecked))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_json_schema_is_up_to_date() {
        let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        let schema = settings.into_generator().into_root_schema_for::<super::Report>();
        let schema = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == schema, "run `UPDATE_DOCS=1 cargo test`");
    }
}
