//! `dangling-provider`: a resource refers to a provider that does not come before it.

use std::collections::BTreeMap;

use crate::base::{Code, Severity, text};
use crate::checks::CheckContext;
use crate::checks::shared::refusals;
use crate::facts::log::{EditGivenUp, UnknownProvider};
use crate::facts::urn::Urn;
use crate::facts::{Fault, FaultKind, Stack, StackId};
use crate::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings: Vec<_> =
        context.each_stack().flat_map(|(id, stack)| stored(context, id, stack)).collect();
    // The fault is then in what the edit would have made.
    if context.log.has::<EditGivenUp>() {
        return findings;
    }
    for line in context.log.all::<UnknownProvider>() {
        if !findings.iter().any(|finding| finding.plugin.as_ref() == Some(&line.plugin)) {
            let message = format!(
                "A resource refers to a provider of {} that is no longer in the state",
                line.plugin
            );
            let finding = Finding::seen(Code::DanglingProvider, line.quote, message)
                .plugin(&*line.plugin)
                .wanted(line.wanted.as_ref());
            findings.push(finding.steps([refusals::scan_for_cure()]));
        }
    }
    findings
}

fn stored(context: &CheckContext, id: StackId, stack: &Stack) -> Vec<Finding> {
    let mut by_provider = BTreeMap::<_, Vec<&Fault>>::new();
    for fault in &stack.faults {
        if fault.kind == FaultKind::UnknownProvider && refusals::is_refused(context, fault) {
            let provider = (fault.target.as_deref().unwrap_or(""), fault.target_comes_later);
            by_provider.entry(provider).or_default().push(fault);
        }
    }
    let is_repairable = refusals::state_repair_cures(context, stack);
    let finding = |((provider, comes_later), faults): ((&str, bool), Vec<&Fault>)| {
        let package = Urn::parse(provider).and_then(|urn| urn.provider_package());
        let place =
            if comes_later { "comes after them in the state" } else { "is not in the state" };
        let message = format!(
            "Pulumi refuses {}: the provider of {} {place}",
            context.name_of(id),
            text::count(faults.len(), "resource")
        );
        let line = package.and_then(|package| context.log.about::<UnknownProvider>(package));
        Finding::new(Code::DanglingProvider, Severity::Error, message)
            .plugin(package)
            .cause((id, provider))
            .named_stack(id)
            .resources(faults.iter().flat_map(|fault| &fault.urn))
            .quoting(line.map(|line| line.quote))
            .because(format!("They refer to {provider}."))
            .evidence(refusals::remark_on_cloud(context, stack))
            .steps(refusals::cure(context, is_repairable, &edit(faults[0])))
    };
    by_provider.into_iter().map(finding).collect()
}

/// Another provider of the package may have another region or account, so none is ever proposed.
fn edit(fault: &Fault) -> String {
    match (&fault.live_provider_id, fault.target_comes_later) {
        (_, true) => "move the provider ahead of its resources".into(),
        (Some(id), false) => format!(
            "end the resources' `provider` with `::{id}`, the id that this provider has now"
        ),
        (None, false) => "restore the provider from an older export, ahead of its resources. \
                          Point them at another only if you know that it has the same account \
                          and region"
            .into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::checks::scenario::{Scenario, State};

    const GONE: &str = "urn:pulumi:dev::shop::pulumi:providers:acme::gone::1";

    #[test]
    fn resources_of_one_absent_provider_are_one_finding() {
        let lost = json!({"provider": GONE});
        let state = State::using("acme", "2.4.0").named("a", &lost).named("b", &lost);
        assert_eq!(Scenario::new().stack(state).only(check).resources.len(), 2);
    }

    #[test]
    fn an_entry_that_awaits_replacement_needs_no_provider() {
        let lost = json!({"provider": GONE, "pendingReplacement": true});
        let state = State::using("acme", "2.4.0").named("a", &lost);
        let on = |cli| Scenario::new().stack(state.read()).cli(cli).summary(check);
        assert_eq!([on("3.100.0"), on("3.101.0")], ["error dangling-provider", ""]);
    }

    #[test]
    fn only_a_live_provider_with_that_urn_is_proposed() {
        let proposed = |is_deleted| {
            let (urn, _) = GONE.rsplit_once("::").unwrap();
            let provider = json!({"urn": urn, "type": "pulumi:providers:acme", "id": "2",
                                  "provider": "", "delete": is_deleted});
            let state = State::using("acme", "2.4.0").named("gone", &provider);
            let stack = state.named("a", &json!({"provider": GONE})).read();
            stack.faults[0].live_provider_id.clone()
        };
        assert_eq!([proposed(false), proposed(true)], [Some("2".into()), None]);
    }
}
