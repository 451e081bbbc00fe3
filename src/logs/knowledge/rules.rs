//! The rules that logs are matched against. `docs/extending.md` describes each field.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::embedded::{self, EmbeddedFiles};
use crate::core::{Confidence, ErrorOrigin, Severity};
use crate::diagnose::code::Code;
use crate::logs::facts::{Event, GenericRuleMatch, NamedCaptures};
use crate::plugins::facts::Kind;

const EMBEDDED_RULE_FILES: EmbeddedFiles = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

pub static LOG_RULES: LazyLock<Vec<Arc<LogRule>>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct RuleFile {
        rule: Vec<Arc<LogRule>>,
    }
    EMBEDDED_RULE_FILES
        .iter()
        .flat_map(|(_, text)| embedded::parse_embedded_toml::<RuleFile>(text).rule)
        .collect()
});

/// A rule that recognizes a message in a log and says what the message means. A rule that sets none
/// of the keys `shows`, `origin` and `finding` is only used as a condition in other rules.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogRule {
    pub id: Arc<str>,
    pub phrases: Vec<String>,
    pub patterns: Vec<String>,
    /// A pattern for one row of a table in the log message. It is matched repeatedly against the
    /// text of the rule's `table` capture group.
    pub each: Option<String>,
    /// Whether a finding quotes the whole log line instead of only the matched text. Used for Go
    /// stack traces.
    pub quote_line: bool,
    /// Whether the rule only applies inside the error that ended the run.
    pub in_error: bool,

    /// The kind of event that a match of this rule produces, from the list in `facts/events.rs`.
    shows: Option<String>,
    /// Fixed values for the event fields that the rule's pattern does not capture.
    set: Map<String, Value>,
    /// Where the matched error comes from, such as Pulumi itself, a provider or the user's program.
    pub origin: Option<ErrorOrigin>,
    pub finding: Option<FindingTemplate>,

    /// A link to the source code that prints the message, or to a bug report that quotes the
    /// message.
    pub source: String,
    pub examples: Vec<String>,
    /// The named captures that the rule must produce when it is tested against the first entry in
    /// `examples`.
    pub captures: NamedCaptures,
    /// Text that resembles the examples, but that the rule must not match.
    pub near_miss: String,
}

/// The finding that a rule reports when its conditions are met.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindingTemplate {
    /// Conditions that the log must also meet for the finding to be reported. A condition is the id
    /// of another rule that must match, or a failed command such as `pulumi refresh`. `a|b` means
    /// either `a` or `b`.
    #[serde(default)]
    pub with: Vec<String>,
    /// Conditions that suppress the finding if the log meets any of them. As in the `with` field, a
    /// condition is the id of another rule that matches, or a failed command such as `pulumi
    /// refresh`.
    #[serde(default)]
    pub unless: Vec<String>,
    /// A version-dependent CLI behavior. If set, the finding is reported only if the CLI version is
    /// known to have that behavior.
    pub cli_has: Option<CliBehavior>,
    /// A version range for each package. The finding is reported only if each package's version is
    /// known and is in its range. The key `pulumi` means the CLI.
    #[serde(default)]
    pub versions: BTreeMap<String, String>,

    pub code: Code,
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    /// The codes of the findings that are only symptoms of this finding's problem.
    #[serde(default)]
    pub outranks: Vec<Code>,
    /// Whether this finding is a fallback, which is dropped if there is a more specific finding.
    #[serde(default)]
    pub last_resort: bool,
    /// The plugin that the finding is about. Used if the log rule that reports the finding does not
    /// capture a plugin name from the log.
    pub plugin: Option<PluginNameSource>,
    /// The kind of the plugin that the finding is about.
    #[serde(rename = "kind", default)]
    pub plugin_kind: Kind,
    pub message: String,
    pub fix: Vec<FixStepTemplate>,
    /// A question that the user can answer to confirm the finding.
    pub ask: Option<String>,
}

impl LogRule {
    /// Builds a rule from a `log` pattern in a user's known-bad file, the TOML file that lists
    /// provider versions with known bugs.
    pub fn from_pattern(pattern: &str) -> Self {
        Self { id: pattern.into(), patterns: vec![pattern.into()], ..Self::default() }
    }

    /// Builds the event for one match. Fails if a field is missing, unknown or of the wrong type.
    pub fn event_from_captures(
        &self,
        captures: &NamedCaptures,
    ) -> Result<Event, serde_json::Error> {
        let Some(name) = &self.shows else {
            let is_problem = self.finding.is_some() || self.origin.is_some();
            return Ok(Event::GenericRuleMatch(GenericRuleMatch {
                captures: captures.clone(),
                is_problem,
            }));
        };
        let captured = captures.iter().map(|(name, text)| (name.clone(), Value::from(&**text)));
        let fields: Map<_, _> = captured.chain(self.set.clone()).collect();
        Event::deserialize(Value::from_iter([(&**name, fields)]))
    }

    pub fn matches_plugin_ls_rows(&self) -> bool {
        self.shows.as_deref() == Some("cached")
    }
}

/// Where a log rule's finding gets its plugin name from.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginNameSource {
    /// Use the name of the provider that is mentioned in the error that ended the Pulumi run.
    Failing,
    #[serde(untagged)]
    Named(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum FixStepTemplate {
    /// A fix step that is only text.
    TextOnly(String),
    /// A fix step with a command and the text that describes it.
    Run(FixStepCommand, String),
}

/// The command that a log rule's fix step runs. Rule files choose from this list and never contain
/// command lines, so that their commands are quoted as safely as those in stackscan's other fixes.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixStepCommand {
    /// Marks the fix step as the start of an alternative to the steps before it. The step has no
    /// command, and its text starts with "Or".
    Alternative,
    /// The fix step has text but no command. It is shown to users of the `pulumi` CLI, and hidden
    /// from users of SST.
    PulumiOnly,
    /// Marks a text-only fix step that is shown to users of SST, and hidden from users of the
    /// `pulumi` CLI.
    SstOnly,
    Update,
    /// Exports the state as a backup.
    Copy,
    Preview,
    Refresh,
    /// Runs stackscan on the stack.
    Scan,
    /// Tells the user to export the state, edit it as the step's text says, import it and run a
    /// preview.
    Edit,
    /// Runs `stackscan repair`, imports the repaired state, and runs a preview.
    Repair,
    /// Replaces the provider settings in the state with the program's current settings, using a
    /// refresh or an update, depending on the CLI version.
    Reconfigure,
    /// Installs the plugin that the finding is about.
    Install,
    /// Installs the program's dependencies.
    InstallPackages,
    ListCoreSdks,
    UpgradeCoreSdk,
    /// Converts a self-managed backend from the legacy layout to the current layout.
    UpgradeBackend,
    ScanKustomization,
}
