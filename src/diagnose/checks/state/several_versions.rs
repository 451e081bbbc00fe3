//! `provider-several-versions`: one stack uses several versions of a package.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::{Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.stacks_with_ids() {
        let mut versions_by_package = BTreeMap::<&str, BTreeSet<_>>::new();
        for provider in &stack.providers {
            versions_by_package
                .entry(&provider.package)
                .or_default()
                .extend(&provider.package_version);
        }
        for (package, versions) in versions_by_package.into_iter().filter(|(_, it)| it.len() > 1) {
            let listed = text::join_with_and(&versions);
            let message = format!(
                "{package} {listed} are used in the same stack, and each version needs its own \
                 plugin"
            );
            let finding = Finding::new(Code::ProviderSeveralVersions, Severity::Note, message);
            findings.push(finding.with_plugin(package).with_cause_id(versions).with_stacks([id]));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    #[test]
    fn two_versions_in_one_stack_are_a_note() {
        let stack = Scenario::new()
            .stack(State::with_pinned_provider("acme", "1.0.0").provider("acme", "2.0.0"));
        assert_eq!(stack.finding_summary(check), "note provider-several-versions");
    }

    #[test]
    fn two_versions_in_separate_stacks_are_not_reported() {
        assert_eq!(
            Scenario::with_pinned_version("1.0.0")
                .stack(State::with_pinned_provider("acme", "2.0.0"))
                .finding_summary(check),
            ""
        );
    }
}
