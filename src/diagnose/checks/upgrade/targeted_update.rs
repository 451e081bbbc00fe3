//! `target-across-provider-change`: an update uses `--target` while the default provider is
//! changing.

use std::collections::HashSet;

use crate::core::Severity;
use crate::diagnose::advice::{FixStepPurpose, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::outdated_providers;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::TargetFailedOnProviderChange;
use crate::state::facts::{StackId, StoredProvider};

const FULL_UPDATE_ADVICE: &str = "Run one update without `--target` first.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let changing_providers = default_providers_being_replaced(context);
    let Some(line) = context.log.first_event_of_type::<TargetFailedOnProviderChange>() else {
        let split_packages = packages_with_several_default_providers(
            context,
            changing_providers.iter().map(|(id, _)| *id).collect(),
        );
        let providers_to_report = changing_providers
            .into_iter()
            .filter(|(id, it)| split_packages.contains(&(*id, &*it.package)));
        return providers_to_report
            .map(|(id, provider)| targeted_update_finding(id, provider))
            .collect();
    };
    let logged_plugin = context
        .log
        .events_of_type::<TargetFailedOnProviderChange>()
        .find_map(|it| it.event.plugin.as_deref());
    let message = "`--target` cannot be used while the default provider is changing";
    let finding = Finding::from_log(Code::TargetAcrossProviderChange, line.quote, message)
        .with_plugin(
            logged_plugin.or(changing_providers.first().map(|(_, provider)| &*provider.package)),
        )
        .with_evidence(
            "The untargeted resources stay on the old provider, which the program no longer \
             registers.",
        )
        .with_fix_stack_action(FULL_UPDATE_ADVICE, StackAction::Update)
        .with_alternative_fix("Or go back to the old SDK version for the targeted update.");
    vec![finding]
}

/// Returns the default providers that manage at least one resource, and that the next update
/// without `--target` will replace with another version.
fn default_providers_being_replaced<'a>(
    context: &CheckContext<'a>,
) -> Vec<(StackId, &'a StoredProvider)> {
    let outdated_providers_in_state = outdated_providers::find_outdated_providers(context)
        .into_iter()
        .map(|outdated| (outdated.stack, outdated.provider));
    let upgraded = (context.stacks_with_ids()).flat_map(|(id, stack)| {
        context.find_provider_upgrades(stack).into_iter().map(move |it| (id, it.provider))
    });
    outdated_providers_in_state
        .chain(upgraded)
        .filter(|(_, it)| it.is_default() && it.resource_count > 0)
        .collect()
}

/// Finds the packages whose resources are spread over several default providers. An update with
/// `--target` causes this, by leaving the untargeted resources on the old provider.
///
/// A state has no other sign that the user relies on `--target`, so only these packages get a note
/// about that flag.
fn packages_with_several_default_providers<'a>(
    context: &CheckContext<'a>,
    stack_ids: HashSet<StackId>,
) -> HashSet<(StackId, &'a str)> {
    let mut seen = HashSet::new();
    let mut split_packages = HashSet::new();
    for id in stack_ids {
        let stack = &context.stacks[id.0];
        let in_use = stack.providers.iter().filter(|it| it.is_default() && it.resource_count > 0);
        split_packages.extend(in_use.map(|it| (id, &*it.package)).filter(|key| !seen.insert(*key)));
    }
    split_packages
}

fn targeted_update_finding(stack: StackId, provider: &StoredProvider) -> Finding {
    let package = &*provider.package;
    let message = format!(
        "An update with `--target` will fail while the default {package} provider is changing"
    );
    Finding::new(Code::TargetAcrossProviderChange, Severity::Note, message)
        .with_plugin(package)
        .mergeable_by_plugin()
        .with_stacks([stack])
        .with_fix_steps([
            Step::text_only(FULL_UPDATE_ADVICE).with_purpose(FixStepPurpose::UpdateStack)
        ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    #[test]
    fn the_engine_error_is_reported() {
        let log = "x has not been registered yet, this is due to a change of providers";
        assert_eq!(
            Scenario::from_log(log).finding_summary(check),
            "error target-across-provider-change"
        );
    }

    #[test]
    fn only_a_partly_upgraded_stack_gets_the_note() {
        let half = State::with_pinned_provider("acme", "2.4.0").provider("acme", "2.5.0");
        let half = Scenario::new().stack(half.named_queue("moved", &serde_json::json!({})));
        assert_eq!(
            half.sdk("acme", "2.5.0").finding_summary(check),
            "note target-across-provider-change"
        );
        assert_eq!(
            Scenario::with_installed_plugin().sdk("acme", "2.5.0").finding_summary(check),
            ""
        );
        assert_eq!(
            Scenario::with_installed_plugin().upgrade_to("acme@2.5.0").finding_summary(check),
            ""
        );
    }

    #[test]
    fn an_unchanged_provider_is_fine() {
        assert_eq!(
            Scenario::with_installed_plugin().sdk("acme", "2.4.0").finding_summary(check),
            ""
        );
    }
}
