//! A finding in the report: the cause of a problem, the evidence for it, and the fix.

use serde::Serialize;

use super::plugin::Candidate;
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::RenderedFixStep;
use crate::diagnose::code::Code;
use crate::preview::facts::ReplacementOrigin;

/// One problem. It is reported once, however many stacks and resources it affects.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The kind of problem. `stackscan codes` lists all codes, and later versions may add more.
    #[cfg_attr(test, schemars(with = "String"))]
    pub code: Code,
    /// How serious the problem is.
    pub severity: Severity,
    /// How sure stackscan is of the cause.
    pub confidence: Confidence,
    /// The name of the affected plugin.
    pub plugin: Option<String>,
    /// The version that the stack or the project needs. For most codes, this is a version of the
    /// affected plugin. For `cli-too-old`, it is a version of the Pulumi CLI.
    pub wanted: Option<String>,
    /// The plugin version that Pulumi runs. For `cli-too-old`, this is the version of the Pulumi
    /// CLI.
    pub found: Option<String>,
    /// The affected stacks. Empty for a problem with the project or the machine.
    pub stacks: Vec<String>,
    /// The URNs of the affected resources.
    pub resources: Vec<String>,
    /// The paths of the affected files.
    pub paths: Vec<String>,
    /// The file and line that the user should edit, if any.
    pub location: Option<Location>,
    /// The cause in one sentence.
    pub message: String,
    /// The evidence for the cause. Lines from a log are quoted with their line numbers.
    pub evidence: Vec<String>,
    /// A sentence that says which Pulumi operations the problem affects.
    pub affects: Option<String>,
    /// The steps that fix the problem. Errors and warnings always have at least one.
    pub fix: Vec<Fix>,
    /// A question for the user, whose answer would confirm the cause.
    pub ask: Option<String>,
    /// The URL of a related bug report or guide.
    pub reference: Option<String>,
    /// For `alias-missing`, the aliases to add. Children that inherit an alias are not listed.
    pub aliases: Vec<AliasPair>,
    /// Why the resource is replaced. Set only for a replacement in a preview.
    pub origin: Option<ReplacementOrigin>,
    /// If this resource is replaced because another resource is recreated, the URN of that other
    /// resource.
    pub caused_by: Option<String>,
    /// The error or warning that Pulumi is expected to print because of this problem.
    #[serde(skip)]
    pub(crate) predicted_pulumi_message: Option<String>,
    /// True if `predicted_pulumi_message` is a warning, and false if it is an error.
    #[serde(skip)]
    pub(crate) is_predicted_message_a_warning: bool,
    /// The locations where Pulumi looks for the plugin, in order.
    #[serde(skip)]
    pub(crate) plugin_search: Vec<Candidate>,
    /// Lines of a file to show verbatim, each with its line number.
    #[serde(skip)]
    pub(crate) file_excerpt: Vec<(usize, String)>,
    /// For each line of `evidence`, whether it is quoted from a log.
    #[serde(skip)]
    pub(crate) evidence_is_log_quote: Vec<bool>,
    /// Where the first quoted log line comes from, as (log index, line number).
    #[serde(skip)]
    pub(crate) first_quoted_log_line_position: Option<(usize, usize)>,
    /// The file paths in `paths` that the finding's evidence already mentions.
    #[serde(skip)]
    pub(crate) mentioned_paths: Vec<String>,
    /// Whether this finding explains the fatal error in a log.
    #[serde(skip)]
    pub(crate) explains_error: bool,
    /// True if `message` already contains the name of the only affected stack.
    #[serde(skip)]
    pub(crate) message_includes_stack_name: bool,
}

/// A renamed or moved resource, and the alias that it needs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AliasPair {
    /// The resource's new URN.
    pub resource: String,
    /// The resource's old URN, which must be added as an alias.
    pub alias: String,
}

/// One step of a fix.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fix {
    /// The instruction for the user.
    pub text: String,
    /// A command that performs the step, quoted for the platform's shell.
    pub command: Option<String>,
    /// Source code to add to the program.
    pub snippet: Option<String>,
    /// Whether this step starts an alternative to the steps before it.
    #[serde(skip)]
    pub(crate) starts_alternative_fix: bool,
}

impl Fix {
    pub(super) fn from_step(
        RenderedFixStep { text, command, starts_alternative_fix }: RenderedFixStep,
    ) -> Self {
        Self { text, command, snippet: None, starts_alternative_fix }
    }

    /// The command or the source code, whichever the step has.
    pub(crate) fn text_to_copy(&self) -> Option<&str> {
        self.command.as_deref().or(self.snippet.as_deref())
    }

    pub(crate) fn from_text(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None, snippet: None, starts_alternative_fix: false }
    }
}

/// A line in a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// The path of the file.
    pub path: String,
    /// The line number, starting at 1.
    pub line: usize,
}
