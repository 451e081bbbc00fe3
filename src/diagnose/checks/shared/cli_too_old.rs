//! Helpers for building `cli-too-old` findings.

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Severity, Version};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::RunByKubernetesOperator;

/// Creates a `cli-too-old` finding. Findings that need the same CLI version get the same cause ID,
/// so the report merges them even if their evidence differs.
pub fn cli_too_old_finding(
    context: &CheckContext,
    severity: Severity,
    needed_version: Option<&Version>,
    message: String,
) -> Finding {
    let finding = Finding::new(Code::CliTooOld, severity, message)
        .with_expected_version(needed_version)
        .with_actual_version(context.cli.known_version())
        .with_fix_steps([upgrade_cli_step(context, needed_version)]);
    if needed_version.is_some() { finding.with_cause_id(needed_version) } else { finding }
}

/// Describes the CLI in use for the start of a sentence, for example `Pulumi 3.109.0`. If the CLI
/// runs in the Kubernetes operator, the text includes the operator version.
pub fn describe_cli(context: &CheckContext) -> String {
    match (context.cli.known_version(), &context.cli.kubernetes_operator_version) {
        (Some(cli), Some(operator)) => format!("Pulumi {cli}, in operator {operator},"),
        (Some(cli), None) => format!("Pulumi {cli}"),
        (None, _) => "The CLI".into(),
    }
}

/// A step that upgrades the CLI. Version 1 of the Kubernetes operator bundles the CLI, so its users
/// are told to upgrade the operator instead.
fn upgrade_cli_step(context: &CheckContext, needed_version: Option<&Version>) -> Step {
    let Some(needed_version) = needed_version else {
        return Step::text_only("Upgrade the Pulumi CLI.");
    };
    let operator = context.cli.kubernetes_operator_version.as_ref();
    Step::text_only(if operator.is_some_and(|operator| operator.major() > 1) {
        format!(
            "Use Pulumi {needed_version} or later in the Kubernetes operator's workspace image."
        )
    } else if operator.is_none() && !context.log.has_event_of_type::<RunByKubernetesOperator>() {
        format!("Use Pulumi {needed_version} or later.")
    } else if let Some(operator_version) =
        CLI_VERSION_HISTORY.first_kubernetes_operator_with_cli(needed_version)
    {
        format!(
            "Use Kubernetes operator {operator_version} or later, whose image has Pulumi \
             {needed_version} or later."
        )
    } else {
        format!(
            "No 1.x version of the Kubernetes operator includes Pulumi {needed_version}. Build \
             your own image, or upgrade to operator 2."
        )
    })
}
