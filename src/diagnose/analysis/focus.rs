//! Selects the findings that are relevant to each command.

use crate::core::Severity;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};

/// Whether `explain` should report this finding. `explain` reports findings that quote the log, and
/// problems with a specific stack or file.
pub fn is_relevant_to_log(finding: &Finding) -> bool {
    let has_stack_or_file = !finding.stacks.is_empty() || !finding.related_paths.is_empty();
    finding.is_from_log() || is_error_or_warning(finding) && has_stack_or_file
}

/// Whether `explain` should report this finding when the input is a stackscan snapshot. For a
/// snapshot, `explain` reports every error and warning.
pub fn is_relevant_when_explaining_snapshot(finding: &Finding) -> bool {
    finding.is_from_log() || is_error_or_warning(finding)
}

fn is_error_or_warning(finding: &Finding) -> bool {
    finding.severity > Severity::Note
        || finding.deduplication_role == DeduplicationRole::UnrelatedToLoggedError
}

/// Whether the `stackscan which` subcommand should report this finding. It reports findings about
/// `plugin`, and findings that can affect the lookup of any plugin.
pub fn is_relevant_to_plugin_lookup(plugin: &str, finding: &Finding) -> bool {
    finding.plugin.as_deref() == Some(plugin)
        || matches!(finding.code, Code::HomeInsidePackageManager | Code::PluginBroken)
}
