//! The report types that hold what `explain` learned from the logs, such as the command, the
//! versions and the error. These details are reported even if the cause of the error was not found.

use super::issue_search;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{DeploymentTool, ErrorOrigin, Version};
use crate::diagnose::checks::AnalysisInput;
use crate::diagnose::finding::{Evidence, Finding};
use crate::logs::facts::ProgramRuntime;
use crate::plugins::facts::Kind;

super::report_part! {
    /// The details that a log shows about a failed Pulumi run. A field is null or empty if the log
    /// does not show that detail.
    pub struct Understood {
        /// Pulumi's subcommand, such as `up` or `stack import`.
        pub command: Option<String>,
        /// The version of the Pulumi CLI that the failed run used, if known.
        pub cli_version: Option<String>,
        /// The OS and architecture, such as `darwin-arm64`.
        pub platform: Option<String>,
        /// The program's runtime, such as `nodejs`.
        pub runtime: Option<String>,
        /// The plugins that the log mentions.
        pub plugins: Vec<NamedPlugin>,
        /// The type of the resource that the error is about.
        pub resource: Option<String>,
        /// The error that ended the run, with resource values and secrets removed.
        pub error: Option<String>,
        /// The errors that wrap `error`, outermost first, with values and secrets removed.
        pub wrapped_in: Vec<String>,
        /// The component that raised the error, such as a provider or the program.
        pub origin: Option<ErrorOrigin>,
        /// A link that searches GitHub issues for the error. The search terms are only words from
        /// `error`.
        pub search: Option<String>,
        /// The provider that the error message mentions.
        #[serde(skip)]
        pub(crate) provider: Option<String>,
        #[serde(skip)]
        pub(crate) error_line: usize,
        /// The additional details that the report asks the user for, to help find the cause of the
        /// error.
        #[serde(skip)]
        pub(crate) information_to_request: Vec<String>,
        /// True if no finding explains the error. In that case, the last item of `Report::errors`
        /// says that no cause was found.
        #[serde(skip)]
        pub(crate) is_unexplained: bool,
    }

    /// A plugin that a log mentions.
    pub struct NamedPlugin {
        /// The plugin's name.
        pub name: String,
        /// The plugin's version, if the log shows it.
        pub version: Option<String>,
    }
}

impl Understood {
    pub(crate) fn from_analysis_of_log(input: AnalysisInput, findings: &[Finding]) -> Self {
        let log = input.log;
        let first = findings.first().filter(|it| it.explains_fatal_error);
        let quote = first.and_then(|it| it.evidence.iter().find_map(Evidence::as_log_quote));
        let error =
            quote.and_then(|it| log.fatal_error_in_same_log(it)).or(log.fatal_errors.last());
        let is_provider = |name: &str| {
            name != "pulumi"
                && !CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Language, name)
        };
        let plugins = log.mentioned_plugins().into_iter().filter(|(name, _)| is_provider(name));
        let named = |(name, version): (&str, Option<&Version>)| NamedPlugin {
            name: name.into(),
            version: version.map(ToString::to_string),
        };
        let mut understood = Self {
            command: log.failed_command().map(|it| it.command.clone()),
            cli_version: input.cli.known_version().map(ToString::to_string),
            platform: input.platform.map(ToString::to_string),
            runtime: log.first_event_of_type::<ProgramRuntime>().map(|it| it.name.clone()),
            plugins: plugins.map(named).collect(),
            resource: error.and_then(|it| it.resource_type.clone()),
            error: error.map(|it| it.message.to_string()),
            wrapped_in: error
                .iter()
                .flat_map(|it| &it.wrapping_errors)
                .map(ToString::to_string)
                .collect(),
            origin: error.and_then(|it| it.error_origin),
            search: error.and_then(issue_search::issue_search_url),
            provider: error.and_then(|it| it.provider.clone()),
            error_line: error.map_or(0, |it| it.position.line_number),
            ..Self::default()
        };
        understood.information_to_request =
            understood.details_to_ask_user_for(input.deployment_tool_of(&[]));
        understood
    }

    fn details_to_ask_user_for(&self, deployment_tool: DeploymentTool) -> Vec<String> {
        let has_no_versions =
            self.cli_version.is_none() || self.plugins.iter().all(|it| it.version.is_none());
        let has_output = self.error.is_some();
        let parts = [
            (!has_output, "the whole output of the command that fails"),
            (self.command.is_none(), "the exact command that was run"),
            (!deployment_tool.is_pulumi(), "the file `.sst/log/pulumi.log`"),
            (
                has_no_versions && deployment_tool.is_pulumi(),
                "the output of `pulumi about` from the machine where the failure happens",
            ),
            (
                has_output && self.origin == Some(ErrorOrigin::Provider),
                "the code of the resource that fails, and the last provider version that worked",
            ),
        ];
        let missing: Vec<_> = parts
            .into_iter()
            .filter(|(is_missing, _)| *is_missing)
            .map(|(_, words)| words.into())
            .collect();
        if missing.is_empty() {
            vec![
                "the file that `stackscan snapshot` writes on the machine where Pulumi fails"
                    .into(),
            ]
        } else {
            missing
        }
    }
}
