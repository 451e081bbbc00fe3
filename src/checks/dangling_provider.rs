//! `dangling-provider`: a resource refers to a provider that does not come before it.

use std::collections::BTreeMap;

use super::Case;
use crate::base::{Code, Severity, text};
use crate::facts::urn::Urn;
use crate::facts::{FaultKind, Sign, Stack};
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for fault in stack.faults.iter().filter(|fault| fault.kind == FaultKind::UnknownProvider) {
            by_provider
                .entry((fault.target.as_deref().unwrap_or(""), fault.target_comes_later))
                .or_default()
                .extend(&fault.urn);
        }
        for ((provider, comes_later), resources) in by_provider {
            let package = Urn::parse(provider).and_then(|urn| urn.provider_package());
            let place =
                if comes_later { "comes after them in the state" } else { "is not in the state" };
            let message = format!(
                "Pulumi refuses {name}: the provider of {} {place}",
                text::count(resources.len(), "resource")
            );
            let other = stack
                .providers
                .iter()
                .find(|other| Some(&*other.package) == package)
                .filter(|_| !comes_later);
            let finding = Finding::new(Code::DanglingProvider, Severity::Error, message)
                .plugin(package)
                .cause(format!("{name} {provider}"))
                .stacks([name])
                .resources(resources)
                .quoting(
                    package.and_then(|package| case.paste.about(Sign::UnknownProvider, package)),
                )
                .because(format!("They refer to {provider}."))
                .evidence(
                    other.map(|other| format!("The state does have {}::{}.", other.urn, other.id)),
                );
            findings.push(finding.fixes(fixes(case, Some(stack), comes_later)));
        }
    }
    for symptom in case.paste.all(Sign::UnknownProvider) {
        if !findings.iter().any(|finding| finding.plugin.as_deref() == symptom.plugin()) {
            let message = format!(
                "A resource refers to a provider of {} that is no longer in the state",
                symptom.plugin().unwrap_or("its package")
            );
            findings.push(
                Finding::seen(Code::DanglingProvider, symptom, message)
                    .wanted(symptom.wanted())
                    .fixes(fixes(case, None, false)),
            );
        }
    }
    findings
}

fn fixes(case: &Case, stack: Option<&Stack>, comes_later: bool) -> [Fix; 2] {
    let what = if comes_later {
        "move the provider ahead of its resources"
    } else {
        "set the resources' `provider` to the URN and id of one that is there, or restore the missing one"
    };
    case.edit_state(what, stack)
}
