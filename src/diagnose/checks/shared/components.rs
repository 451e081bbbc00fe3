//! Advice for resources that are created by a component from another package, such as awsx. The
//! program does not declare those resources, so editing the program cannot change them.

use std::collections::{BTreeMap, HashSet};

use crate::core::knowledge::catalogue;
use crate::core::urn::{self, Urn};
use crate::diagnose::advice::Step;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackState;

/// Splits each finding by what creates its resources: the program itself, or a component from
/// another package. The fix for a component's resources is to upgrade that package.
pub fn split_findings_by_component(stack: &StackState, findings: Vec<Finding>) -> Vec<Finding> {
    if findings.is_empty() {
        return findings;
    }
    let packages_with_provider: HashSet<_> = stack.all_providers().map(|it| &*it.package).collect();
    // A package with custom resources would have a provider in the state. So if stackscan knows the
    // package (for example, as a published plugin) but the state has no provider for it, the
    // package must be a library of components, such as awsx in Node.js.
    let is_packaged_component = |type_token: &&str| {
        let package = urn::package_of_type(type_token);
        stack.component_counts_by_type.contains_key(*type_token)
            || !packages_with_provider.contains(package) && catalogue::is_known_package(package)
    };
    let mut split_findings = Vec::new();
    for mut finding in findings {
        if finding.fix.is_empty() {
            split_findings.push(finding);
            continue;
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for resource in std::mem::take(&mut finding.resources) {
            // Use the outermost component, because that is the one the program declares.
            let component =
                ancestor_types(&resource).find(is_packaged_component).map(str::to_owned);
            groups.entry(component).or_default().push(resource);
        }
        split_findings.extend(groups.into_iter().map(|(component, resources)| {
            let part = finding.clone().with_resources(resources);
            match component {
                Some(type_token) => with_component_upgrade_advice(part, &type_token),
                None => part,
            }
        }));
    }
    split_findings
}

fn ancestor_types(resource: &str) -> impl Iterator<Item = &str> {
    let types = Urn::parse(resource).and_then(|urn| urn.qualified_type.rsplit_once('$'));
    types.into_iter().flat_map(|(ancestors, _)| ancestors.split('$'))
}

fn with_component_upgrade_advice(mut finding: Finding, type_token: &str) -> Finding {
    let package = urn::package_of_type(type_token);
    let cause = finding.cause_id;
    finding.fix = vec![
        Step::text_only(format!(
            "Upgrade {package} to a version that supports the new provider version. Its \
             component {type_token} creates these resources."
        )),
        Step::alternative(
            "Or, if your program declares these resources and uses the component only as their \
             parent, adapt the resources to the new provider version in your program.",
        ),
    ];
    finding.with_cause_id((cause, type_token))
}
