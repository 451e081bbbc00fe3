//! The [`Finding`] type, and the builder methods that checks use to create one.

use std::hash::Hash;

use super::parts::{
    CauseId, DeduplicationRole, Evidence, ExpectedPulumiMessage, MissingAlias,
    PluginReportedVersion, PluginSearchRow,
};
use crate::core::urn::ResourceTypeAndNameHash;
use crate::core::{Confidence, DeploymentTool, MachinePath, Severity, Version};
use crate::diagnose::advice::{
    Command, StackAction, Step, adapt_steps_to_deployment_tool, reword_for_deployment_tool,
};
use crate::diagnose::code::{BlockedCommands, Code, FixCategory};
use crate::logs::facts::{LogMessageKind, LogQuote};
use crate::preview::facts::ReplacementOrigin;
use crate::state::facts::StackId;

/// One problem, with its evidence and its fix. The text fields are only for display: program logic
/// must use the other fields.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub confidence: Confidence,
    /// Identifies the underlying problem. Findings with the same code, severity, plugin and cause
    /// id are merged. A finding with no cause id is never merged.
    pub cause_id: Option<CauseId>,
    /// Tags the finding for the rules in `analysis/replace/`, which drop a finding from the report
    /// when another finding explains the same problem better.
    pub deduplication_role: DeduplicationRole,
    /// Whether this finding explains the fatal error in a log. If a finding with this flag is
    /// dropped as a mere symptom of another finding, the other finding inherits the flag.
    pub explains_fatal_error: bool,
    /// Which Pulumi commands the problem prevents. Defaults to [`Code::blocked_commands`].
    pub blocked_commands: Option<BlockedCommands>,
    /// The codes of other findings that this problem may cause as symptoms. A finding that comes
    /// from a log and has one of these codes is dropped from the report, unless the two findings
    /// name different plugins.
    pub symptom_finding_codes: &'static [Code],
    pub plugin: Option<String>,
    pub expected_version: Option<Version>,
    pub actual_version: Option<PluginReportedVersion>,
    pub stacks: Vec<StackId>,
    /// In a monorepo, the index of the project that the finding belongs to.
    pub project_index: Option<usize>,
    /// Whether the message already includes the stack name, so the report can omit it.
    pub message_includes_stack_name: bool,
    pub resources: Vec<String>,
    /// The affected resources that were left out of `resources` to keep that list short. `diff` and
    /// ignore rules take them into account.
    pub unlisted_affected_resources: Vec<ResourceTypeAndNameHash>,
    pub related_paths: Vec<MachinePath>,
    /// The file and line to edit.
    pub location: Option<(MachinePath, usize)>,
    pub message: String,
    pub evidence: Vec<Evidence>,
    /// A sentence that says which Pulumi commands the problem affects.
    pub affected_operations_text: Option<String>,
    pub fix: Vec<Step>,
    /// Steps to list at the end of a stack's upgrade instructions, after the steps of all other
    /// findings.
    pub steps_to_finish_upgrade: Vec<String>,
    /// A request for information that would confirm an uncertain finding.
    pub follow_up_question: Option<String>,
    pub reference_url: Option<String>,
    pub predicted_pulumi_message: Option<ExpectedPulumiMessage>,
    pub plugin_search_steps: Vec<PluginSearchRow>,
    /// File lines to show verbatim, with their line numbers.
    pub file_excerpt: Vec<(usize, String)>,
    /// For `alias-missing`, the aliases to add to the program.
    pub missing_aliases: Vec<MissingAlias>,
    /// Why the resource will be replaced, if the finding is about a replacement in a preview.
    pub replacement_reason: Option<ReplacementOrigin>,
    /// If the resource is replaced because one of its dependencies is recreated, the URN of that
    /// dependency.
    pub replacement_cause_urn: Option<String>,
    /// The original findings, if this finding was made by merging several. They are kept so that
    /// this finding can be rebuilt from the remaining originals when the user ignores it for only
    /// some of its stacks.
    pub findings_before_merge: Vec<Finding>,
}

impl Finding {
    pub fn new(code: Code, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            code,
            severity,
            confidence: Confidence::Certain,
            cause_id: None,
            deduplication_role: DeduplicationRole::NoSpecialRole,
            explains_fatal_error: false,
            blocked_commands: code.blocked_commands(),
            symptom_finding_codes: &[],
            plugin: None,
            expected_version: None,
            actual_version: None,
            stacks: Vec::new(),
            project_index: None,
            message_includes_stack_name: false,
            resources: Vec::new(),
            unlisted_affected_resources: Vec::new(),
            related_paths: Vec::new(),
            location: None,
            message: message.into(),
            evidence: Vec::new(),
            affected_operations_text: None,
            fix: Vec::new(),
            steps_to_finish_upgrade: Vec::new(),
            follow_up_question: None,
            reference_url: None,
            predicted_pulumi_message: None,
            plugin_search_steps: Vec::new(),
            file_excerpt: Vec::new(),
            missing_aliases: Vec::new(),
            replacement_reason: None,
            replacement_cause_urn: None,
            findings_before_merge: Vec::new(),
        }
    }

    /// Creates an error finding whose evidence is a line of a log.
    pub fn from_log(code: Code, quote: &LogQuote, message: impl Into<String>) -> Self {
        Self::new(code, Severity::Error, message).with_log_quotes([quote])
    }

    /// Adapts the fix to the tool that the user runs (Pulumi or SST): removes the steps meant for
    /// the other tool, and rewords the remaining steps.
    pub fn adapted_to_deployment_tool(mut self, deployment_tool: DeploymentTool) -> Self {
        self.fix = adapt_steps_to_deployment_tool(self.fix, deployment_tool);
        if deployment_tool.is_pulumi() {
            return self;
        }
        for text in self.follow_up_question.iter_mut().chain(&mut self.steps_to_finish_upgrade) {
            *text = reword_for_deployment_tool(text, deployment_tool);
        }
        let sst_note = match self.code.fix_category() {
            _ if self.fix.is_empty() => return self,
            _ if matches!(self.code, Code::CoreSdkMismatch | Code::UsageError) => return self,
            FixCategory::Cli => {
                "SST installs and runs its own Pulumi CLI. To change that CLI, change the SST release."
            }
            FixCategory::ProviderVersion | FixCategory::MajorVersionMigration => {
                "To change a provider's version in SST, set it under `providers` in `sst.config.ts`, and run `sst install`."
            }
            _ => return self,
        };
        self.with_evidence(sst_note)
    }

    /// The findings that were merged into this one, or this finding alone if it is not a merge.
    pub fn unmerged_findings(&self) -> &[Self] {
        if self.findings_before_merge.is_empty() {
            std::slice::from_ref(self)
        } else {
            &self.findings_before_merge
        }
    }

    /// Whether the evidence includes a line of a log.
    pub fn is_from_log(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.as_log_quote().is_some())
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn with_confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    /// Sets the values that identify the underlying problem, such as a path. Findings with equal
    /// values are merged.
    pub fn with_cause_id(self, key: impl Hash) -> Self {
        Self { cause_id: Some(CauseId::from_hash_of(key)), ..self }
    }

    /// Marks this finding to be merged with the others that have the same code, severity and
    /// plugin.
    pub fn mergeable_by_plugin(self) -> Self {
        self.with_cause_id(())
    }

    pub fn with_blocked_commands(self, blocked: impl Into<Option<BlockedCommands>>) -> Self {
        Self { blocked_commands: blocked.into(), ..self }
    }

    pub fn with_role(self, role: DeduplicationRole) -> Self {
        Self { deduplication_role: role, ..self }
    }

    pub fn with_plugin<'a>(self, name: impl Into<Option<&'a str>>) -> Self {
        Self { plugin: name.into().map(str::to_owned), ..self }
    }

    pub fn with_expected_version<'a>(self, version: impl Into<Option<&'a Version>>) -> Self {
        Self { expected_version: version.into().cloned(), ..self }
    }

    pub fn with_actual_version<'a>(self, version: impl Into<Option<&'a Version>>) -> Self {
        Self { actual_version: version.into().cloned().map(PluginReportedVersion::Version), ..self }
    }

    /// Sets the version that the plugin reports. `None` means that it reports an empty version.
    pub fn with_version_reported_by_plugin(self, version: Option<&Version>) -> Self {
        Self { actual_version: Some(version.cloned().into()), ..self }
    }

    pub fn with_stacks(mut self, stacks: impl IntoIterator<Item = StackId>) -> Self {
        self.stacks.extend(stacks);
        self
    }

    /// Makes `stack` the finding's only stack, and records that the message already names it.
    pub fn with_stack_named_in_message(self, stack: StackId) -> Self {
        Self { stacks: vec![stack], message_includes_stack_name: true, ..self }
    }

    pub fn with_resources(mut self, urns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.resources.extend(urns.into_iter().map(Into::into));
        self
    }

    pub fn with_paths<'a>(mut self, paths: impl IntoIterator<Item = &'a MachinePath>) -> Self {
        self.related_paths.extend(paths.into_iter().cloned());
        self
    }

    pub fn with_file_location(self, path: &MachinePath, line: usize) -> Self {
        Self { location: Some((path.clone(), line)), ..self }.with_paths([path])
    }

    pub fn with_evidence(self, sentence: impl Into<String>) -> Self {
        self.with_evidence_sentences([sentence])
    }

    pub fn with_evidence_sentences(
        mut self,
        sentences: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.evidence.extend(sentences.into_iter().map(|it| Evidence::Sentence(it.into())));
        self
    }

    pub fn with_log_quotes<'a>(mut self, quotes: impl IntoIterator<Item = &'a LogQuote>) -> Self {
        quotes.into_iter().for_each(|quote| self.add_log_quote(quote));
        self
    }

    pub fn add_log_quote(&mut self, quote: &LogQuote) {
        self.explains_fatal_error |= quote.message_kind == LogMessageKind::FatalError;
        self.evidence.push(Evidence::Quote(quote.clone()));
    }

    /// Adds a fix step that has no command.
    pub fn with_fix_step(self, text: impl Into<String>) -> Self {
        self.with_fix_steps([Step::text_only(text)])
    }

    pub fn with_alternative_fix(self, text: impl Into<String>) -> Self {
        self.with_fix_steps([Step::alternative(text)])
    }

    pub fn with_fix_command(self, text: impl Into<String>, command: Command) -> Self {
        self.with_fix_steps([Step::with_command(text, command)])
    }

    pub fn with_fix_stack_action(self, text: impl Into<String>, action: StackAction) -> Self {
        self.with_fix_steps([Step::with_stack_action(text, action)])
    }

    pub fn with_fix_steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.fix.extend(steps);
        self
    }

    pub fn with_follow_up_question(self, question: Option<impl Into<String>>) -> Self {
        Self { follow_up_question: question.map(Into::into), ..self }
    }

    pub fn with_reference_url<'a>(self, url: impl Into<Option<&'a str>>) -> Self {
        Self { reference_url: url.into().map(str::to_owned), ..self }
    }

    pub fn with_search_steps(self, plugin_search_steps: Vec<PluginSearchRow>) -> Self {
        Self { plugin_search_steps, ..self }
    }
}
