//! `provider-downgrade`: the target is older than the provider that wrote the state.

use super::Case;
use crate::base::{Code, Severity};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        for (provider, from, to) in case.moves(stack).into_iter().filter(|(_, from, to)| from > *to)
        {
            let package = &*provider.package;
            let message = format!(
                "{package} goes back from {from} to {to}, which may not read what {from} stored"
            );
            let finding = Finding::new(Code::ProviderDowngrade, Severity::Warning, message)
                .plugin(package)
                .wanted(Some(to))
                .found(Some(&from))
                .stacks([name])
                .fix(format!("Keep an export, and see that `pulumi preview` on {package} {to} replaces nothing."));
            findings.push(finding);
        }
    }
    findings
}
