//! The report as a whole.

use super::change::Change;
use super::edit::Edit;
use super::finding::{Finding, Fix};
use super::plugin::{CachedPlugin, Download, Plugin};
use super::rehearsal::Rehearsal;
use super::structure::Structure;
use super::understood::Understood;
use crate::core::{Failure, MachineOrigin, Places, Severity, Verdict};
use crate::diagnose::analysis::Ignored;
use crate::input::facts::NewerState;

super::report_part! {
    /// What a command found. Every list is always present, in a stable order.
    pub struct Report {
        /// The version of this shape. Fields may be added without changing it.
        pub schema_version: u32,
        /// The stacks that were read, in the order of the inputs.
        pub stacks: Vec<Stack>,
        /// Each distinct plugin that was asked for, and where it is found.
        pub plugins: Vec<Plugin>,
        /// The plugin cache. Only `plugins` fills this.
        pub cache: Vec<CachedPlugin>,
        /// Commands that install what is missing. Only `plugins` fills this.
        pub install: Vec<String>,
        /// The archives that those commands would download. Only `plugins` fills this.
        pub downloads: Vec<Download>,
        /// What differs, with what explains a failure first. Only `diff` fills this.
        pub changes: Vec<Change>,
        /// One finding for each cause, the best explanation first.
        pub findings: Vec<Finding>,
        /// What was read from the texts. Only `explain` fills this.
        pub understood: Option<Understood>,
        /// Each plugin that `--rehearse` asked, or was to ask.
        pub rehearsals: Vec<Rehearsal>,
        /// What was changed in the state. Only `repair` fills this.
        pub edits: Vec<Edit>,
        /// What an import of the repaired state loses. Only `repair` fills this.
        pub import_drops: Vec<String>,
        /// How to import the repaired state, in order. Only `repair` fills this.
        pub next_steps: Vec<Fix>,
        /// The file that holds the repaired state, if there is one.
        pub written: Option<String>,
        /// What could not be checked, and how to supply it.
        pub not_checked: Vec<String>,
        /// Inputs that could not be read. With any, the report is incomplete.
        pub errors: Vec<InputError>,
        /// How many findings were left out on request.
        pub ignored: usize,
        /// Ignores in `stackscan.toml` that matched no finding.
        pub stale_ignores: Vec<String>,
        /// The machine and the CLI release that the findings are for.
        pub judged_by: Option<JudgedBy>,
        #[serde(skip)]
        pub(crate) layout: Layout,
        /// The names of the two inputs of a `diff`.
        #[serde(skip)]
        pub(crate) sides: [String; 2],
        /// How many errors and warnings a `diff` left out, as both sides have them.
        #[serde(skip)]
        pub(crate) old_problems: usize,
        /// How many stacks `--only` left out, if it was given.
        #[serde(skip)]
        pub(crate) left_out: Option<usize>,
        #[serde(skip)]
        pub(crate) ending: Option<Ending>,
        #[serde(skip)]
        pub(crate) no_import: Option<NoImport>,
        /// What became of an earlier file at the path of a `repair` that wrote none.
        #[serde(skip)]
        pub(crate) stale_output: Option<String>,
        #[serde(skip)]
        pub(crate) places: Places,
        #[serde(skip)]
        pub(crate) fail_on: Option<Severity>,
        #[serde(skip)]
        pub(crate) allows_unchecked: bool,
    }

    /// The machine and the CLI release that a report was judged by.
    pub struct JudgedBy {
        /// `this machine`, `no machine`, or the file that described one.
        pub machine: String,
        /// The platform whose rules were used, if it is known.
        pub platform: Option<String>,
        /// The Pulumi release whose rules were used.
        pub cli_version: String,
        /// Whether that is merely the newest release known.
        pub cli_guessed: bool,
        /// The date of the oldest part of the built-in knowledge. Later releases may be unknown.
        pub knowledge_as_of: String,
        /// When the machine's snapshot was taken, in the form of RFC 3339, if it says.
        pub machine_recorded_at: Option<String>,
        #[serde(skip)]
        pub(crate) origin: MachineOrigin,
    }

    /// One state file.
    pub struct Stack {
        /// The input as it was given, or as found under the directory given.
        pub source: String,
        /// The name that the rest of the report uses: `project/stack`, with the source if needed.
        pub name: String,
        /// The project, if the file names it.
        pub project: Option<String>,
        /// The stack, if the file names it.
        pub stack: Option<String>,
        /// The CLI release that last wrote it.
        pub written_by: Option<String>,
        /// When Pulumi last wrote it, in the form of RFC 3339.
        pub written_at: Option<String>,
        /// Every entry, the stack itself and providers included.
        pub resources: usize,
        /// Operations that were started and have no result.
        pub pending_operations: usize,
        /// The providers in the file, in its order.
        pub providers: Vec<Provider>,
        /// Whether the move can go ahead. Only `upgrade` gives one.
        pub verdict: Option<Verdict>,
        /// Whether `--rehearse` put resources to a plugin, and left out none that it covers.
        pub rehearsed: bool,
        /// Why the verdict is `unchecked`. Empty for any other.
        pub unchecked_because: Vec<String>,
        /// What to do before the move, in order.
        pub steps: Vec<String>,
        #[serde(skip)]
        pub(crate) structure: Structure,
    }

    /// A provider resource.
    pub struct Provider {
        /// Its URN.
        pub urn: String,
        /// Its id.
        pub id: String,
        /// The package that it provides.
        pub package: String,
        /// Whether Pulumi takes it for a default provider.
        pub default: bool,
        /// The plugin that it needs. None for the provider built into the engine.
        pub plugin: Option<String>,
        /// That plugin's version. None when it is unpinned.
        pub version: Option<String>,
        /// The resources that refer to it.
        pub resources: usize,
    }

    /// An input that could not be read, or a question that got no answer.
    pub struct InputError {
        /// The file or flag.
        pub source: String,
        /// What is wrong. It never quotes a value from a state.
        pub message: String,
    }
}

/// Which command made the report, and so what a person wants to see first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Scan,
    Which,
    Explain,
    Upgrade,
    Plugins,
    Kustomize,
    Repair,
    Diff,
}

impl Layout {
    /// Such a report shows each search in full, so its findings need not.
    pub fn is_about_search(self) -> bool {
        matches!(self, Self::Which | Self::Kustomize)
    }
}

/// What became of a repaired state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Pulumi would still refuse it.
    Withheld,
    /// It is sound, and in no file.
    Planned,
    Written,
    /// The caller saves it.
    HandedOver,
}

/// Why importing a repaired state would be no improvement.
#[derive(Debug, Clone, PartialEq)]
pub enum NoImport {
    NoEdits,
    NoResources,
    Outdated(NewerState),
    /// Pulumi cannot import into a stack whose checkpoint it cannot read.
    CheckpointLost,
}

impl Report {
    pub(super) fn new(
        layout: Layout,
        failures: &[Failure],
        ignored: Ignored,
        fail_on: Option<Severity>,
    ) -> Self {
        let error =
            |it: &Failure| InputError { source: it.source.clone(), message: it.message.clone() };
        let mut errors: Vec<_> = failures.iter().map(error).collect();
        errors.dedup();
        let Ignored { findings: ignored, stale: stale_ignores } = ignored;
        Self {
            schema_version: 1,
            errors,
            ignored,
            stale_ignores,
            layout,
            fail_on,
            ..Self::default()
        }
    }

    /// 3 if the report is incomplete, else 1 if a finding reaches the `fail_on` level or a
    /// repaired state would still be refused, else 0.
    pub fn exit_status(&self) -> u8 {
        let fails = |finding: &Finding| self.fail_on.is_some_and(|level| finding.severity >= level);
        let is_withheld = self.ending == Some(Ending::Withheld);
        if self.is_complete() {
            u8::from(is_withheld || self.findings.iter().any(fails))
        } else {
            3
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.errors.is_empty() && !self.fails_as_unchecked()
    }

    pub(crate) fn fails_as_unchecked(&self) -> bool {
        !self.allows_unchecked
            && self.stacks.iter().any(|stack| stack.verdict == Some(Verdict::Unchecked))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_json_schema_is_true() {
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
