//! `state-behind-program`: the state pins an older provider version than the SDK requests.

use crate::core::{Severity, Version};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, outdated_providers};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::StateHasOlderProviderVersion;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let from_log = context.log.events_of_type::<StateHasOlderProviderVersion>().map(|line| {
        outdated_provider_finding(
            context,
            Severity::Warning,
            &line.plugin,
            &line.found,
            &line.wanted,
        )
        .with_log_quotes([line.quote])
        .with_evidence(
            "Pulumi's version warning is harmless unless you need a fix from the \
             newer version.",
        )
    });
    let from_state =
        outdated_providers::find_outdated_providers(context).into_iter().map(|outdated| {
            // During an upgrade check, the program is expected to use a newer provider version than
            // the state.
            let is_harmless =
                context.upgrade_plan.is_some() || outdated.provider.resource_count == 0;
            let severity = if is_harmless { Severity::Note } else { Severity::Warning };
            outdated_provider_finding(
                context,
                severity,
                &outdated.provider.package,
                outdated.pinned_version,
                &outdated.sdk.package_version,
            )
            .with_stacks([outdated.stack])
            .with_paths([&outdated.sdk.file])
        });
    from_log.chain(from_state).collect()
}

fn outdated_provider_finding(
    context: &CheckContext,
    severity: Severity,
    package: &str,
    pinned: &Version,
    wanted: &Version,
) -> Finding {
    let message =
        format!("The program requests {package} {wanted}, but the state still pins {pinned}");
    Finding::new(Code::StateBehindProgram, severity, message)
        .with_plugin(package)
        .with_cause_id((pinned, wanted))
        .with_expected_version(wanted)
        .with_actual_version(pinned)
        .with_evidence(format!(
            "`refresh` and `destroy` keep using {pinned}, so that plugin version must stay \
             installed until the next update of the whole stack."
        ))
        .with_fix_steps(fix_steps::steps_to_update_whole_stack(
            context,
            package,
            wanted,
            "Run one update of the whole stack to move the resources to the new provider version.",
        ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    #[test]
    fn sdk_newer_than_the_state_is_a_warning() {
        let program = Scenario::with_pinned_version("2.4.0").sdk("acme", "2.5.0");
        assert_eq!(program.finding_summary(check), "warning state-behind-program");
    }

    #[test]
    fn an_explicit_provider_takes_its_version_from_the_sdk_too() {
        let mut stack = State::with_pinned_provider("acme", "2.4.0").read();
        stack.providers[0].urn = "urn:pulumi:dev::shop::pulumi:providers:acme::east".into();
        let program = Scenario::new().stack(stack).sdk("acme", "2.5.0");
        assert_eq!(program.finding_summary(check), "warning state-behind-program");
    }

    #[test]
    fn old_version_is_not_reported_while_a_nested_sdk_uses_it() {
        let program =
            Scenario::with_pinned_version("2.4.0").sdk("acme", "2.4.0").sdk("acme", "2.5.0");
        assert_eq!(program.finding_summary(check), "");
    }
}
