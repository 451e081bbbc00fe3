//! `no-build-for-platform`: the requested version is older than the plugin's first build for this
//! platform.

use crate::core::Severity;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{InstallFailed, NotFound};
use crate::plugins::lookup::PluginRequestWithResult;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    if context.platform.is_none() {
        return Vec::new();
    }
    context
        .resolved_plugins
        .iter()
        .filter_map(|plugin| check_build_exists_for_platform(context, plugin))
        .collect()
}

fn check_build_exists_for_platform(
    context: &CheckContext,
    plugin: &PluginRequestWithResult,
) -> Option<Finding> {
    let PluginRequestWithResult { request, lookup } = plugin;
    let platform = context.plugin_lookup_context.platform;
    let first_build = KNOWN_PLUGINS.first_build_for_platform(&request.name, platform)?;
    let is_older = *request.version.as_ref()? < first_build.version;
    if !is_older || request.download_url.is_some() || lookup.selected_copy.is_some() {
        return None;
    }
    let is_needed_now = lookup.is_missing || request.is_needed_regardless_of_state;
    let severity = if is_needed_now { Severity::Error } else { Severity::Warning };
    let message = format!(
        "{request} has no build for {platform}; the first version built for that platform is {}",
        first_build.version
    );
    let finding = (context.new_plugin_finding(plugin, Code::NoBuildForPlatform, severity, message))
        .with_cause_id(&request.version)
        .with_log_quotes(
            context.log.first_event_for_plugin::<NotFound>(&request.name).map(|it| it.quote),
        )
        .with_log_quotes(
            context.log.first_event_for_plugin::<InstallFailed>(&request.name).map(|it| it.quote),
        )
        .with_reference_url(&*first_build.source)
        .with_fix_steps(fix_steps::upgrade_steps_for_missing_build(
            context,
            request,
            Some(&first_build.version),
        ));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    fn summary_for_random_provider(version: &str, platform: &str) -> String {
        Scenario::new()
            .stack(State::with_pinned_provider("random", version))
            .platform(platform)
            .finding_summary(check)
    }

    #[test]
    fn a_version_before_the_first_build_is_an_error() {
        assert_eq!(
            summary_for_random_provider("2.0.0", "darwin-arm64"),
            "error no-build-for-platform"
        );
    }

    #[test]
    fn a_later_version_or_another_platform_is_fine() {
        assert_eq!(
            summary_for_random_provider("3.1.0", "darwin-arm64")
                + &summary_for_random_provider("2.0.0", "linux-amd64"),
            ""
        );
    }
}
