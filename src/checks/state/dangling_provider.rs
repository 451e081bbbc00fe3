//! `dangling-provider`: a resource refers to a provider that does not come before it.

use std::collections::BTreeMap;

use crate::advice::Step;
use crate::base::{Code, Severity, text};
use crate::checks::CheckContext;
use crate::checks::shared::remedies;
use crate::facts::log::UnknownProvider;
use crate::facts::urn::Urn;
use crate::facts::{FaultKind, Stack, StackId};
use crate::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings: Vec<_> =
        context.each_stack().flat_map(|(id, stack)| stored(context, id, stack)).collect();
    for line in context.log.all::<UnknownProvider>() {
        if !findings.iter().any(|finding| finding.plugin.as_ref() == Some(&line.plugin)) {
            let message = format!(
                "A resource refers to a provider of {} that is no longer in the state",
                line.plugin
            );
            let finding = Finding::seen(Code::DanglingProvider, line.quote, message)
                .plugin(&*line.plugin)
                .wanted(line.wanted.as_ref());
            findings.push(finding.steps(steps(None, false)));
        }
    }
    findings
}

fn stored(context: &CheckContext, id: StackId, stack: &Stack) -> Vec<Finding> {
    let mut by_provider = BTreeMap::<_, Vec<_>>::new();
    for fault in stack.faults.iter().filter(|fault| fault.kind == FaultKind::UnknownProvider) {
        let provider = (fault.target.as_deref().unwrap_or(""), fault.target_comes_later);
        by_provider.entry(provider).or_default().extend(&fault.urn);
    }
    let finding = |((provider, comes_later), resources): ((&str, bool), Vec<&String>)| {
        let package = Urn::parse(provider).and_then(|urn| urn.provider_package());
        let place =
            if comes_later { "comes after them in the state" } else { "is not in the state" };
        let message = format!(
            "Pulumi refuses {}: the provider of {} {place}",
            context.name_of(id),
            text::count(resources.len(), "resource")
        );
        let other = stack.providers.iter().find(|it| !comes_later && Some(&*it.package) == package);
        let line = package.and_then(|package| context.log.about::<UnknownProvider>(package));
        Finding::new(Code::DanglingProvider, Severity::Error, message)
            .plugin(package)
            .cause((id, provider))
            .named_stack(id)
            .resources(resources)
            .quoting(line.map(|line| line.quote))
            .because(format!("They refer to {provider}."))
            .evidence(
                other.map(|other| format!("The state does have {}::{}.", other.urn, other.id)),
            )
            .steps(steps(Some(id), comes_later))
    };
    by_provider.into_iter().map(finding).collect()
}

fn steps(stack: Option<StackId>, comes_later: bool) -> Vec<Step> {
    let what = if comes_later {
        "move the provider ahead of its resources"
    } else {
        "set the resources' `provider` to the URN and id of one that is there, or restore the \
         missing one"
    };
    remedies::edit_state(what, stack)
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
        assert_eq!(Scenario::new().stack(state).summary(check), "");
    }
}
