//! The report that every command returns. Its types are the JSON contract, and hold no facts.

mod finding;
mod ignore;
mod settle;

use serde::Serialize;

pub use finding::{Finding, Fix, Location};
pub use ignore::Ignore;

use crate::base::{Severity, Source};

/// The values of [`JudgedBy::machine`] that name no file.
pub(crate) const THIS_MACHINE: &str = "this machine";
pub(crate) const NO_MACHINE: &str = "no machine";

/// Declares a public part of the report.
macro_rules! report_part {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Default, PartialEq, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $item
    )*};
}

report_part! {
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
        /// One finding for each cause, the best explanation first.
        pub findings: Vec<Finding>,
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
        pub(crate) view: View,
        #[serde(skip)]
        pub(crate) fail_on: Option<Severity>,
    }

    /// The setting that a report holds for.
    pub struct JudgedBy {
        /// `this machine`, `no machine`, or the file that described one.
        pub machine: String,
        /// The platform whose rules were used, if it is known.
        pub platform: Option<String>,
        /// The Pulumi release whose rules were used.
        pub cli_version: String,
        /// Whether that is merely the newest release known.
        pub cli_guessed: bool,
        /// The day on which the built-in knowledge was last brought up to date.
        pub knowledge_as_of: String,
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
        /// Every entry, the stack itself and providers included.
        pub resources: usize,
        /// Operations that were started and have no result.
        pub pending_operations: usize,
        /// The providers in the file, in its order.
        pub providers: Vec<Provider>,
        /// Whether the move can go ahead. Only `upgrade` gives one.
        pub verdict: Option<Verdict>,
        /// What to do before the move, in order.
        pub steps: Vec<String>,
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

    /// A request for a plugin, or for kustomize one config object.
    pub struct Plugin {
        /// Such as `resource` or `language`; for kustomize, the class of plugin.
        pub kind: String,
        /// The plugin's name; for kustomize, the object's kind.
        pub name: String,
        /// The version asked for.
        pub version: Option<String>,
        /// The stacks that need it.
        pub stacks: Vec<String>,
        /// The resources that use it, over all those stacks.
        pub resources: usize,
        /// The outcome in a word or two, for people.
        pub status: String,
        /// What will run.
        pub resolution: Resolution,
        /// Every copy that was found, in the order of the search.
        pub candidates: Vec<Candidate>,
        /// The candidates, and the places that had none.
        #[serde(skip)]
        pub(crate) search: Vec<Candidate>,
        /// For a person: the version that will run, or the file and line of a config object.
        #[serde(skip)]
        pub(crate) summary: String,
    }

    /// The copy of a plugin that wins.
    pub struct Resolution {
        /// Where it is found.
        pub source: Source,
        /// Its absolute path, with links not followed.
        pub path: Option<String>,
        /// The version that it will report: empty for none, null if unknown.
        pub version: Option<String>,
        /// The warning that Pulumi will print, word for word.
        pub warning: Option<String>,
        /// False if a place that is tried earlier could not be seen.
        pub certain: bool,
    }

    /// One copy of a plugin.
    pub struct Candidate {
        /// Where it lies.
        pub source: Source,
        /// Its absolute path.
        pub path: Option<String>,
        /// Its version; for a cache entry, the one in the entry's name.
        pub version: Option<String>,
        /// Why it wins or loses.
        pub verdict: String,
        /// More about it, such as where a shim leads.
        pub detail: Option<String>,
        /// A shorter name for the path.
        #[serde(skip)]
        pub(crate) label: Option<String>,
    }

    /// An entry of the plugin cache.
    pub struct CachedPlugin {
        /// Such as `resource`.
        pub kind: String,
        /// The plugin's name.
        pub name: String,
        /// The version in the entry's name.
        pub version: String,
        /// Whether the stacks or the project need it.
        pub needed: bool,
        /// Its size, if known.
        pub bytes: Option<u64>,
        /// Why it is needed, or why it should stay all the same.
        pub keep_because: Option<String>,
        /// The command that removes it, if that is safe as far as was checked.
        pub remove: Option<String>,
    }

    /// An input that could not be read, or a question that got no answer.
    pub struct InputError {
        /// The file or flag.
        pub source: String,
        /// What is wrong. It never quotes a value from a state.
        pub message: String,
    }
}

/// Whether a stack can make a move.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// No error or warning concerns it, as far as was checked.
    Safe,
    /// A warning concerns it.
    NeedsEdits,
    /// An error concerns it.
    Blocked,
}

/// Which command made the report, and so what a person wants to see first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Scan,
    Which,
    Explain,
    Upgrade,
    Plugins,
    Kustomize,
}

impl Report {
    pub(crate) fn new(view: View) -> Self {
        Self { schema_version: 1, view, ..Self::default() }
    }

    /// 3 if the report is incomplete, else 1 if a finding reaches the `fail_on` level, else 0.
    pub fn exit_status(&self) -> u8 {
        let fails = |finding: &Finding| self.fail_on.is_some_and(|level| finding.severity >= level);
        if self.errors.is_empty() { u8::from(self.findings.iter().any(fails)) } else { 3 }
    }

    pub(crate) fn add_error(&mut self, source: impl ToString, message: impl ToString) {
        self.errors.push(InputError { source: source.to_string(), message: message.to_string() });
    }
}

impl Candidate {
    pub(crate) fn is_winner(&self) -> bool {
        self.verdict == "wins"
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
