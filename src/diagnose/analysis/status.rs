//! Summarizes the findings about each plugin as one status.

use std::collections::HashMap;

use crate::core::{Severity, Source, Version};
use crate::diagnose::code::PluginStatus;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::plugins::lookup::PluginRequestWithResult;

/// The status that the report shows for each plugin, such as "missing" or "shadowed", keyed by the
/// plugin's name and required version. The status comes from the most severe finding about the
/// plugin, and is stored with that finding's severity.
pub struct PluginStatuses<'a>(HashMap<(&'a str, Option<&'a Version>), (Severity, PluginStatus)>);

impl<'a> PluginStatuses<'a> {
    pub fn from_findings(findings: &'a [Finding]) -> Self {
        let mut worst = HashMap::new();
        for finding in findings
            .iter()
            .filter(|finding| finding.deduplication_role != DeduplicationRole::Inconclusive)
        {
            let Some((plugin, status)) =
                finding.plugin.as_deref().zip(finding.code.plugin_status())
            else {
                continue;
            };
            // A finding that is only a note does not affect the plugin's status. The exception is
            // the note that Pulumi will download the plugin, because the report should show that
            // plugin as "missing".
            if finding.severity == Severity::Note && status != PluginStatus::Missing {
                continue;
            }
            // `for_plugin` looks up a language host without a version, so store its status without
            // one. For a language host, `finding.expected_version` is the CLI's version, and a key
            // with that version would never be found.
            let is_host = status == PluginStatus::VersionDiffersFromCli;
            let key = (plugin, if is_host { None } else { finding.expected_version.as_ref() });
            let rank = (finding.severity, status);
            worst.entry(key).and_modify(|it| *it = rank.max(*it)).or_insert(rank);
        }
        Self(worst)
    }

    /// The plugin's status, and the severity of the finding that determined it.
    pub fn for_plugin(
        &self,
        resolved: &PluginRequestWithResult,
    ) -> (PluginStatus, Option<Severity>) {
        let PluginRequestWithResult { request, lookup } = resolved;
        match self.0.get(&(&*request.name, request.version.as_ref())) {
            Some((severity, status)) => (*status, Some(*severity)),
            None if lookup.selected_plugin_source() == Source::Unknown => {
                (PluginStatus::NotChecked, None)
            }
            None => (PluginStatus::Ok, None),
        }
    }
}
