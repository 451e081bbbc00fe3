//! `provider-downgrade`: the version that `stackscan upgrade` checks is older than the provider
//! version that wrote the state.

use crate::core::Severity;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::context::ProviderUpgrade;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let check_stack = |(id, stack)| {
        let downgrades = context
            .find_provider_upgrades(stack)
            .into_iter()
            .filter(|it| it.current_version > *it.target_version);
        downgrades.map(move |it| provider_downgrade_finding(&it).with_stacks([id]))
    };
    context.stacks_with_ids().flat_map(check_stack).collect()
}

fn provider_downgrade_finding(
    ProviderUpgrade { provider, current_version: from, target_version: to }: &ProviderUpgrade,
) -> Finding {
    let package = &*provider.package;
    let message = format!(
        "{package} is downgraded from {from} to {to}, which may not be able to read state written \
         by {from}"
    );
    Finding::new(Code::ProviderDowngrade, Severity::Warning, message)
        .with_plugin(package)
        .with_cause_id((from, to))
        .with_expected_version(*to)
        .with_actual_version(from)
        .with_fix_step(format!(
            "Keep an export of the state, and check that `pulumi preview` with {package} {to} \
             shows no replacements."
        ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn an_older_target_is_a_warning() {
        let upgrade = Scenario::with_pinned_version("2.4.0").upgrade_to("acme@2.1.0");
        assert_eq!(upgrade.finding_summary(check), "warning provider-downgrade");
    }

    #[test]
    fn a_newer_target_is_fine() {
        assert_eq!(
            Scenario::with_pinned_version("2.4.0").upgrade_to("acme@2.5.0").finding_summary(check),
            ""
        );
    }
}
