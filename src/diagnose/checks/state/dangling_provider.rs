//! `dangling-provider`: a resource's provider is missing from the state, or comes after the
//! resource.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::urn::Urn;
use crate::core::{Severity, text};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::checks::shared::integrity_faults::{
    self, IntegrityErrorFix, IntegrityFaultSummary,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{StateEditAborted, UnknownProvider};
use crate::state::facts::{IntegrityError, IntegrityErrorKind, StackId, StackState};

/// The maximum number of providers to suggest as replacements for a missing provider.
const MAX_SUGGESTED_PROVIDERS: usize = 5;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings: Vec<_> =
        context.stacks_with_ids().flat_map(|(id, stack)| check_stack(context, id, stack)).collect();
    // Ignore the log if it shows that Pulumi rejected a state edit. The error is then about the
    // edited state, which was never saved.
    if context.log.has_event_of_type::<StateEditAborted>() {
        return findings;
    }
    for line in context.log.events_of_type::<UnknownProvider>() {
        if !findings.iter().any(|finding| finding.plugin.as_ref() == Some(&line.plugin)) {
            let message = format!(
                "A resource refers to a provider for {} that is no longer in the state",
                line.plugin
            );
            let finding = Finding::from_log(Code::DanglingProvider, line.quote, message)
                .with_plugin(&*line.plugin)
                .with_expected_version(line.wanted.as_ref());
            findings.push(finding.with_fix_steps(integrity_faults::state_scan_and_repair_steps()));
        }
    }
    findings
}

fn check_stack(context: &CheckContext, id: StackId, stack: &StackState) -> Vec<Finding> {
    let mut by_provider = BTreeMap::<_, Vec<&IntegrityError>>::new();
    for fault in &stack.integrity_errors {
        if fault.kind == IntegrityErrorKind::UnknownProvider
            && integrity_faults::cli_rejects_state_with_fault(context, fault)
        {
            let provider = (fault.target.as_deref().unwrap_or(""), fault.target_comes_later);
            by_provider.entry(provider).or_default().push(fault);
        }
    }
    if by_provider.is_empty() {
        return Vec::new();
    }
    let fault_summary = IntegrityFaultSummary::for_stack(context, stack);
    let providers_by_package = provider_names_by_package(stack);
    let finding = |((provider, comes_later), faults): ((&str, bool), Vec<&IntegrityError>)| {
        let package = Urn::parse(provider).and_then(|urn| urn.provider_package());
        let problem =
            if comes_later { "is listed after its resources" } else { "is not in the state" };
        let message = format!(
            "Pulumi rejects the state of {}: the provider of {} {problem}",
            context.stack_name(id),
            text::count_with_noun(faults.len(), "resource")
        );
        // The fix must be safe for every resource, so base it on the worst case, if there is one: a
        // resource whose region or account differs from that of the provider that would replace the
        // missing one.
        let worst_fault =
            faults.iter().find(|it| it.lacks_safe_substitute_provider).unwrap_or(&faults[0]);
        let line = package
            .and_then(|package| context.log.first_event_for_plugin::<UnknownProvider>(package));
        Finding::new(Code::DanglingProvider, Severity::Error, message)
            .with_plugin(package)
            .with_cause_id((id, provider))
            .with_stack_named_in_message(id)
            .with_resources(faults.iter().flat_map(|fault| &fault.urn))
            .with_log_quotes(line.map(|line| line.quote))
            .with_evidence(format!("The resources refer to {provider}."))
            .with_evidence_sentences(worst_fault.lacks_safe_substitute_provider.then_some(
                "One of the resources is in a different region, account or project than the \
                 provider that is now in the state. A refresh with that provider would remove the \
                 resource from the state.",
            ))
            .with_evidence_sentences(integrity_faults::note_that_preview_may_pass(context, stack))
            .with_fix_steps(fix_steps_for_fault(
                context,
                stack,
                fault_summary,
                package.and_then(|it| providers_by_package.get(it)),
                worst_fault,
            ))
    };
    by_provider.into_iter().map(finding).collect()
}

/// The names of the state's providers for one package.
#[derive(Default)]
struct ProviderNamesForPackage<'a> {
    default_provider_names: BTreeSet<&'a str>,
    /// The names of the package's first few providers, to suggest as replacements for a missing
    /// provider.
    suggested_provider_names: BTreeSet<&'a str>,
}

fn provider_names_by_package(stack: &StackState) -> BTreeMap<&str, ProviderNamesForPackage<'_>> {
    let mut packages = BTreeMap::<_, ProviderNamesForPackage>::new();
    for provider in &stack.providers {
        let Some(urn) = Urn::parse(&provider.urn) else { continue };
        let package_providers = packages.entry(&*provider.package).or_default();
        package_providers
            .default_provider_names
            .extend(urn.is_default_provider().then_some(urn.name));
        package_providers.suggested_provider_names.extend(
            (package_providers.suggested_provider_names.len() < MAX_SUGGESTED_PROVIDERS)
                .then_some(urn.name),
        );
    }
    packages
}

fn fix_steps_for_fault(
    context: &CheckContext,
    stack: &StackState,
    fault_summary: IntegrityFaultSummary,
    package_providers: Option<&ProviderNamesForPackage>,
    fault: &IntegrityError,
) -> Vec<Step> {
    let missing_provider = fault.target.as_deref().and_then(Urn::parse);
    let default_provider_count = package_providers.map_or(0, |it| it.default_provider_names.len());
    let fix = if fault.target_comes_later && fault_summary.has_cycle {
        IntegrityErrorFix::ManualEdit(
            "remove one of the references that form the cycle, then move the provider before its \
             resources",
        )
    } else if fault.target_comes_later {
        IntegrityErrorFix::RunRepairCommand("move the provider before the resources that use it")
    } else if fault.live_provider_id.is_none()
        && integrity_faults::find_history_copy_containing_missing_entry(stack, fault).is_some()
    {
        IntegrityErrorFix::RestoreFromHistory
    } else if fault.live_provider_id.is_some() && fault.lacks_safe_substitute_provider {
        return steps_for_changed_region_or_account(missing_provider.as_ref());
    } else if fault.lacks_safe_substitute_provider {
        IntegrityErrorFix::RestoreFromOlderState
    } else if fault.live_provider_id.is_some() {
        IntegrityErrorFix::RunRepairCommand("point the resources at the provider's current ID")
    } else if default_provider_count == 1
        && missing_provider.as_ref().is_some_and(Urn::is_default_provider)
    {
        IntegrityErrorFix::RunRepairCommand(
            "point the resources at the package's only default provider",
        )
    } else {
        IntegrityErrorFix::RestoreFromOlderState
    };
    let mut steps = integrity_faults::steps_to_fix_integrity_fault(context, fault_summary, &fix);
    // Offer `--repoint` only as an alternative. The remaining providers may use a different region
    // or account, so only the user can tell whether one of them is a safe substitute.
    if let (
        IntegrityErrorFix::RestoreFromOlderState,
        Some(missing_provider),
        Some(package_providers),
    ) = (fix, &missing_provider, package_providers)
    {
        steps.push(Step::alternative(format!(
            "Or, if you know that another provider has the same account and region as the missing \
             provider, switch the resources to it: use `--repoint {}=NAME` instead of \
             `--restore-from`. The providers in the state are: {}.",
            missing_provider.name,
            text::join_with_and(&package_providers.suggested_provider_names)
        )));
    }
    steps
}

/// Steps for when a provider was replaced by one for a different region, account or project.
///
/// The fix adds the old provider's entry back to the state. Both providers have the same URN, so
/// the fix must also mark the old entry `delete`.
fn steps_for_changed_region_or_account(provider: Option<&Urn>) -> Vec<Step> {
    let name = provider.map_or("NAME", |urn| urn.name);
    let mut steps = fix_steps::steps_to_edit_state_by_hand(&format!(
        "add the old entry for the provider {name} from an older copy of the state. Put it \
         before its resources, and set `\"delete\": true` on it"
    ));
    steps.push(Step::alternative(format!(
        "Or, if you know that the provider's current configuration can access these resources, \
         point them at the current provider: run `stackscan repair` with `--repoint \
         {name}={name}`."
    )));
    steps
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::advice::{Command, StackAction};
    use crate::diagnose::checks::scenario::{Scenario, State};
    use crate::state::facts::RepairFlag;

    const MISSING_PROVIDER: &str = "urn:pulumi:dev::shop::pulumi:providers:acme::gone::1";

    #[test]
    fn resources_with_the_same_missing_provider_are_one_finding() {
        let lost = json!({"provider": MISSING_PROVIDER});
        let state = State::with_pinned_provider("acme", "2.4.0")
            .named_queue("a", &lost)
            .named_queue("b", &lost);
        assert_eq!(Scenario::new().stack(state).expect_one_finding(check).resources.len(), 2);
    }

    #[test]
    fn a_resource_in_another_region_is_noticed_even_if_it_is_not_the_first() {
        let (urn, _) = MISSING_PROVIDER.rsplit_once("::").unwrap();
        let provider = json!({"urn": urn, "type": "pulumi:providers:acme", "id": "3",
                              "provider": "", "inputs": {"region": "us-east-1"}});
        let elsewhere =
            json!({"provider": format!("{urn}::2"), "id": "arn:aws:sns:eu-west-1:111111111111:b"});
        let state = (State::with_pinned_provider("acme", "2.4.0").named_queue("gone", &provider))
            .named_queue("a", &json!({"provider": MISSING_PROVIDER}));
        assert_eq!(repair_flags(state.clone()), []);
        let finding =
            Scenario::new().stack(state.named_queue("b", &elsewhere)).expect_one_finding(check);
        assert_eq!(finding.fix, steps_for_changed_region_or_account(Urn::parse(urn).as_ref()));
    }

    fn repair_flags(state: State) -> Vec<RepairFlag> {
        let flags = |step: Step| match step.command {
            Some(Command::ForEachStack(StackAction::Repair(repair))) => Some(repair.flags),
            _ => None,
        };
        Scenario::new()
            .stack(state)
            .expect_one_finding(check)
            .fix
            .into_iter()
            .find_map(flags)
            .unwrap()
    }

    #[test]
    fn repair_needs_an_older_state_unless_one_default_provider_is_left() {
        let default = json!({"provider": MISSING_PROVIDER.replace("gone", "default_1_0_0")});
        let one = || State::with_pinned_provider("acme", "2.4.0");
        let older = [RepairFlag::RestoreFrom("OLDER".into())];
        assert_eq!(repair_flags(one().named_queue("a", &default)), []);
        assert_eq!(repair_flags(one().provider("acme", "2.5.0").named_queue("a", &default)), older);
        assert_eq!(
            repair_flags(one().named_queue("a", &json!({"provider": MISSING_PROVIDER}))),
            older
        );
    }

    #[test]
    fn an_entry_that_awaits_replacement_needs_no_provider() {
        let lost = json!({"provider": MISSING_PROVIDER, "pendingReplacement": true});
        let state = State::with_pinned_provider("acme", "2.4.0").named_queue("a", &lost);
        let on = |cli| Scenario::new().stack(state.read()).cli(cli).finding_summary(check);
        assert_eq!([on("3.100.0"), on("3.101.0")], ["error dangling-provider", ""]);
    }

    #[test]
    fn only_a_live_provider_with_that_urn_is_proposed() {
        let proposed = |is_deleted| {
            let (urn, _) = MISSING_PROVIDER.rsplit_once("::").unwrap();
            let provider = json!({"urn": urn, "type": "pulumi:providers:acme", "id": "2",
                                  "provider": "", "delete": is_deleted});
            let state = State::with_pinned_provider("acme", "2.4.0").named_queue("gone", &provider);
            let stack = state.named_queue("a", &json!({"provider": MISSING_PROVIDER})).read();
            stack.integrity_errors[0].live_provider_id.clone()
        };
        assert_eq!([proposed(false), proposed(true)], [Some("2".into()), None]);
    }
}
