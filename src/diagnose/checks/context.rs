//! The data that every check receives, and helpers for building findings from it.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::analysis_input::AnalysisInput;
use crate::core::knowledge::CliBehavior;
use crate::core::{Confidence, Severity, Version, text};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{
    ExpectedPulumiMessage, Finding, PluginReportedVersion, PluginSearchRow,
};
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{LookupCandidate, LookupContext, PluginCopy, PluginRequestWithResult};
use crate::state::facts::{StackId, StackState, StateHealth, StoredProvider};

/// An [`AnalysisInput`] plus the result of looking up each plugin. It dereferences to the
/// `AnalysisInput`.
pub struct CheckContext<'a> {
    pub analysis_input: AnalysisInput<'a>,
    pub plugin_lookup_context: LookupContext<'a>,
    /// The name that the report shows for each stack.
    pub stack_names: &'a [String],
    pub resolved_plugins: &'a [PluginRequestWithResult],
}

impl<'a> Deref for CheckContext<'a> {
    type Target = AnalysisInput<'a>;

    fn deref(&self) -> &AnalysisInput<'a> {
        &self.analysis_input
    }
}

/// A provider whose version an upgrade changes.
pub struct ProviderUpgrade<'a> {
    pub provider: &'a StoredProvider,
    pub current_version: Version,
    pub target_version: &'a Version,
}

impl<'a> CheckContext<'a> {
    /// Runs a check, and adapts each finding's advice to the tool (Pulumi or SST) that manages the
    /// affected stacks.
    pub fn run_check(&self, check: fn(&CheckContext) -> Vec<Finding>) -> Vec<Finding> {
        let adapt = |finding: Finding| {
            let deployment_tool = self.deployment_tool_of(&finding.stacks);
            finding.adapted_to_deployment_tool(deployment_tool)
        };
        check(self).into_iter().map(adapt).collect()
    }

    pub fn cli_has_behavior(&self, rule: CliBehavior) -> bool {
        self.plugin_lookup_context.cli_behaviors.has_behavior(rule)
    }

    /// Whether the CLI in use includes this plugin and cannot download it.
    pub fn plugin_ships_only_with_cli(&self, kind: Kind, name: &str) -> bool {
        self.plugin_lookup_context.cli_behaviors.is_bundled_and_not_downloadable(kind, name)
    }

    /// Iterates over the stacks with their [`StateHealth`], which describes secrets, pending
    /// deletes and similar. Skips any stack from a stackscan snapshot that has no health data.
    pub fn stacks_with_health_data(
        &self,
    ) -> impl Iterator<Item = (StackId, &'a StackState, &'a StateHealth)> + use<'a> {
        self.stacks_with_ids().filter_map(|(id, stack)| Some((id, stack, stack.health.as_ref()?)))
    }

    pub fn stack_name(&self, StackId(index): StackId) -> &'a str {
        &self.stack_names[index]
    }

    /// Iterates over the stacks that belong to the project. A stack of another project must not be
    /// compared with this project's SDKs.
    pub fn project_stacks(&self) -> impl Iterator<Item = (StackId, &'a StackState)> + use<'a> {
        let project = self.project;
        self.stacks_with_ids()
            .filter(move |(_, stack)| project.is_some_and(|it| it.owns_stack(stack)))
    }

    pub fn project_stack_ids(&self) -> impl Iterator<Item = StackId> + use<'a> {
        self.project_stacks().map(|(id, _)| id)
    }

    /// Runs `check` on each stack that has a [`StateHealth`], which describes the secrets, pending
    /// deletes and similar in its state. `check` receives the stack's name, and must include it in
    /// the finding's message.
    pub fn check_health_of_each_stack(
        &self,
        check: impl Fn(&str, &StackState, &StateHealth) -> Option<Finding>,
    ) -> Vec<Finding> {
        let findings = self.stacks_with_health_data().filter_map(|(id, stack, health)| {
            Some(check(self.stack_name(id), stack, health)?.with_stack_named_in_message(id))
        });
        findings.collect()
    }

    /// Runs `check` on each plugin that was found, with the copy that Pulumi will run.
    pub fn check_each_selected_plugin_copy(
        &self,
        check: fn(&CheckContext, &PluginRequestWithResult, &PluginCopy) -> Option<Finding>,
    ) -> Vec<Finding> {
        self.plugins_with_selected_copy()
            .filter_map(|(plugin, copy)| check(self, plugin, copy))
            .collect()
    }

    /// Iterates over the plugins that were found, each with the copy that Pulumi will run.
    pub fn plugins_with_selected_copy(
        &self,
    ) -> impl Iterator<Item = (&'a PluginRequestWithResult, &'a PluginCopy)> + use<'a> {
        self.resolved_plugins
            .iter()
            .filter_map(|plugin| Some((plugin, plugin.lookup.selected_copy.as_ref()?)))
    }

    /// Whether the stack's resource inputs were validated against the version that `package` is
    /// being upgraded to.
    pub fn has_checked_inputs_against_target_version(
        &self,
        stack: &StackState,
        package: &str,
    ) -> bool {
        self.upgrade_plan
            .is_some_and(|plan| plan.were_inputs_checked_against_target(stack, package))
    }

    /// The version that the stack's providers of `package` are being upgraded to, if any.
    pub fn target_version(&self, stack: &StackState, package: &str) -> Option<&'a Version> {
        self.upgrade_plan_for_stack(stack)?.target_version_of(package)
    }

    pub fn find_provider_upgrades(&self, stack: &'a StackState) -> Vec<ProviderUpgrade<'a>> {
        let to_upgrade = |provider: &'a StoredProvider| {
            let target_version = self.target_version(stack, &provider.package)?;
            Some(ProviderUpgrade {
                provider,
                current_version: provider.version_from_inputs_or_name()?,
                target_version,
            })
        };
        let mut upgrades: Vec<_> = stack.all_providers().filter_map(to_upgrade).collect();
        // Skip a package if one of its providers is already at the target version, which shows that
        // the program already uses that version. Any other providers of the package are then
        // explicit providers or belong to components, so upgrading the program's SDK does not
        // change their versions.
        let already_upgraded_packages: BTreeSet<_> = upgrades
            .iter()
            .filter(|it| it.current_version == *it.target_version)
            .map(|it| &it.provider.package)
            .collect();
        upgrades.retain(|it| !already_upgraded_packages.contains(&it.provider.package));
        upgrades
    }

    /// Whether Pulumi will start the plugin. Older CLIs start every provider in the state, even if
    /// no resource uses it.
    pub fn pulumi_starts_plugin(&self, request: &PluginLookupRequest) -> bool {
        request.is_needed_regardless_of_state
            || request.total_resources_using_plugin() > 0 && !request.is_version_before_upgrade
            || !self.cli_has_behavior(CliBehavior::StartsProvidersOnDemand)
    }

    /// The warning that Pulumi will print about a plugin's version.
    pub fn predicted_version_warning(
        &self,
        PluginRequestWithResult { request, lookup }: &PluginRequestWithResult,
    ) -> Option<String> {
        if self.pulumi_starts_plugin(request) {
            lookup.version_warning(request, self.plugin_lookup_context)
        } else {
            None
        }
    }

    /// Attaches a finding to a line of the project file and to the project's stacks.
    pub fn attach_to_project_file_line(&self, finding: Finding, line: usize) -> Finding {
        let Some(project) = self.project else { return finding };
        finding.with_file_location(&project.file, line).with_stacks(self.project_stack_ids())
    }

    /// Creates a finding about a plugin that Pulumi will look for.
    ///
    /// The severity is lowered to a warning if Pulumi never starts the plugin. In an upgrade, a
    /// finding about the old version of a plugin is lowered to a note, as long as that version's
    /// binary can still start.
    pub fn new_plugin_finding(
        &self,
        plugin: &PluginRequestWithResult,
        code: Code,
        severity: Severity,
        message: String,
    ) -> Finding {
        let request = &plugin.request;
        let can_start = plugin
            .lookup
            .selected_copy
            .as_ref()
            .is_some_and(|it| it.can_start_on(self.plugin_lookup_context.platform));
        let severity = if request.is_version_before_upgrade && can_start {
            Severity::Note
        } else if self.pulumi_starts_plugin(request) {
            severity
        } else {
            severity.min(Severity::Warning)
        };
        let confidence = if plugin.lookup.unchecked_locations.is_empty() {
            Confidence::Certain
        } else {
            Confidence::Likely
        };
        let mut finding = Finding::new(code, severity, message)
            .with_confidence(confidence)
            .with_plugin(&*request.name)
            .with_expected_version(request.version.as_ref())
            .with_stacks(request.stack_ids());
        if severity > Severity::Note {
            finding.affected_operations_text = self.describe_affected_operations(request);
        }
        finding
    }

    /// Creates a finding about the copy of the plugin that Pulumi will run. The path of that copy
    /// is used as the merge key (`cause_id`), so the report merges findings about the same file.
    pub fn finding_for_selected_plugin_copy(
        &self,
        plugin: &PluginRequestWithResult,
        code: Code,
        severity: Severity,
        message: String,
    ) -> Finding {
        let mut finding = self.new_plugin_finding(plugin, code, severity, message);
        let Some(selected_copy) = &plugin.lookup.selected_copy else { return finding };
        finding.predicted_pulumi_message =
            self.predicted_version_warning(plugin).map(ExpectedPulumiMessage::Warning);
        finding.actual_version = PluginReportedVersion::of_binary(&selected_copy.binary);
        if selected_copy.binary.version_inferred {
            finding.confidence = Confidence::Likely;
        }
        let finding = finding.with_paths(&selected_copy.path).with_cause_id(&selected_copy.path);
        match self.project.zip(selected_copy.project_file_line) {
            Some((project, line)) => finding.with_file_location(&project.file, line),
            None => finding,
        }
    }

    /// Lists each location searched and each copy found for a plugin, in the form that reports
    /// show.
    pub fn plugin_search_steps(&self, plugin: &PluginRequestWithResult) -> Vec<PluginSearchRow> {
        plugin.lookup.candidates.iter().map(describe_plugin_lookup_candidate).collect()
    }

    fn describe_affected_operations(&self, request: &PluginLookupRequest) -> Option<String> {
        if request.resource_counts_by_stack.is_empty() {
            let is_from_program =
                request.is_needed_regardless_of_state && self.log.events.is_empty();
            return is_from_program.then(|| "Affects `up` and `preview`.".into());
        }
        Some(if !self.cli_has_behavior(CliBehavior::StartsProvidersOnDemand) {
            "Affects every operation, because this CLI version starts every provider that is in \
             the state."
                .into()
        } else if request.is_needed_regardless_of_state {
            "Affects every operation.".into()
        } else if request.is_version_before_upgrade {
            "Affects any update that deletes or replaces a resource that still uses this plugin \
             version. Also affects `refresh` until the upgrade is done."
                .into()
        } else if request.total_resources_using_plugin() == 0 {
            "No resource uses this provider, so Pulumi starts it only for `import` or when the \
             program requests it."
                .into()
        } else {
            format!(
                "Affects `refresh` and `destroy` of {}. Also affects `up` and `preview` as long \
                 as the program still requests this plugin version.",
                text::count_with_noun(request.total_resources_using_plugin(), "resource")
            )
        })
    }
}

fn describe_plugin_lookup_candidate(
    LookupCandidate { search_location, plugin_copy, outcome, .. }: &LookupCandidate,
) -> PluginSearchRow {
    let step_for_location = PluginSearchRow {
        search_location: *search_location,
        outcome: outcome.clone(),
        ..PluginSearchRow::default()
    };
    let Some(copy) = plugin_copy else { return step_for_location };
    let (label, cached_version) = copy.cache_entry_name_and_version.clone().unzip();
    let detail = match &copy.pulumi_plugin_yaml {
        Some(script) => script
            .runtime
            .as_ref()
            .map(|runtime| format!("a script run by the {runtime} language host")),
        None => copy.binary.shim.as_ref().map(|shim| shim.describe()),
    };
    let reported_version = PluginReportedVersion::of_binary(&copy.binary);
    PluginSearchRow {
        is_copy_of_plugin: true,
        path: copy.path.clone(),
        version: cached_version.map(PluginReportedVersion::Version).or(reported_version),
        label_instead_of_path: label.or(copy.path.is_none().then(|| "a running process".into())),
        detail,
        ..step_for_location
    }
}
