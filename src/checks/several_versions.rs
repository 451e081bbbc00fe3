//! `provider-several-versions`: one stack uses several versions of a package.

use std::collections::{BTreeMap, BTreeSet};

use super::Case;
use crate::base::{Code, Severity, text};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        let mut versions = BTreeMap::<&str, BTreeSet<_>>::new();
        for provider in &stack.providers {
            versions.entry(&provider.package).or_default().extend(&provider.package_version);
        }
        for (package, versions) in versions.into_iter().filter(|(_, versions)| versions.len() > 1) {
            let listed = text::list(versions);
            let message =
                format!("One stack has {package} {listed}, and each needs its own plugin");
            let finding = Finding::new(Code::ProviderSeveralVersions, Severity::Note, message);
            findings.push(finding.plugin(package).stacks([name]));
        }
    }
    findings
}
