//! The `stackscan which` command.

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::knowledge::catalogue;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{NotCheckedTopic, Version};
use crate::diagnose::analysis::focus;
use crate::output::report::{Report, ReportKind};
use crate::plugins::facts::{Kind, PluginLookupRequest};

/// Lists every location that Pulumi searches for one plugin, in order, and why each copy is used or
/// skipped.
pub fn which(
    kind: Kind,
    name: &str,
    version: Option<Version>,
    options: &Options,
) -> Result<Report, Error> {
    let is_host = name.starts_with("pulumi-language-")
        || CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Language, name);
    let kind = if kind == Kind::Resource && is_host { Kind::Language } else { kind };
    let name = name.trim_start_matches(&format!("pulumi-{kind}-"));
    RunConfig::load_config_and_run(options, |config| {
        let mut collected =
            CollectedInputs::gather(Vec::new(), config, StateReadMode::ForPinnedVersions)?;
        // Do not report SDKs that could not be read, because this command looks up only one plugin.
        if let Some(project) = &mut collected.project {
            project.not_checked_messages.clear();
        }
        let mut analysis = collected.inspect_binaries_and_analyse(&[
            PluginLookupRequest::new_needed_regardless_of_state(kind, name, version),
        ]);
        analysis.findings.retain(|finding| focus::is_relevant_to_plugin_lookup(name, finding));
        let is_found =
            analysis.plugins.iter().any(|it| it.resolved_plugin.lookup.selected_copy.is_some());
        if kind == Kind::Resource
            && !is_found
            && let Some(hint) = catalogue::did_you_mean_hint(name)
        {
            collected.not_checked_items.push(NotCheckedTopic::InstalledPluginsOrCli.with_message(
                format!(
                    "No plugin named {name} is published. Could not check whether it is a private \
                     plugin.{hint}"
                ),
            ));
        }
        analysis.apply_ignore_rules(&config.ignore_rules, &[], &collected.stacks);
        Ok(collected.build_report_of_kind(ReportKind::Which, analysis))
    })
}
