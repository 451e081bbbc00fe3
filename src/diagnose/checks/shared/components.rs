//! Resources that a packaged component creates. The program does not declare them, so no edit to
//! it can change them.

use std::collections::{BTreeMap, HashSet};

use crate::core::knowledge::catalogue;
use crate::core::urn::{self, Urn};
use crate::diagnose::advice::Step;
use crate::diagnose::finding::Finding;
use crate::state::facts::Stack;

/// Divides each finding by who declares its resources, and gives a component's share its own fix.
pub fn by_declarer(stack: &Stack, findings: Vec<Finding>) -> Vec<Finding> {
    if findings.is_empty() {
        return findings;
    }
    let provided: HashSet<_> = stack.all_providers().map(|it| &*it.package).collect();
    // A published package with no provider can only be a library of components, as awsx is in Node.
    let is_packaged = |token: &&str| {
        let package = urn::package_of(token);
        stack.components.contains_key(*token)
            || !provided.contains(package) && catalogue::has_package(package)
    };
    let mut divided = Vec::new();
    for mut finding in findings {
        if finding.fix.is_empty() {
            divided.push(finding);
            continue;
        }
        let mut shares = BTreeMap::<_, Vec<_>>::new();
        for resource in std::mem::take(&mut finding.resources) {
            // The outermost component is the one that the program names.
            let component = ancestors(&resource).find(is_packaged).map(str::to_owned);
            shares.entry(component).or_default().push(resource);
        }
        divided.extend(shares.into_iter().map(|(component, resources)| {
            let share = finding.clone().resources(resources);
            match component {
                Some(token) => of_component(share, &token),
                None => share,
            }
        }));
    }
    divided
}

fn ancestors(resource: &str) -> impl Iterator<Item = &str> {
    let types = Urn::parse(resource).and_then(|urn| urn.qualified_type.rsplit_once('$'));
    types.into_iter().flat_map(|(ancestors, _)| ancestors.split('$'))
}

fn of_component(mut finding: Finding, token: &str) -> Finding {
    let (package, cause) = (urn::package_of(token), finding.cause);
    finding.fix = vec![
        Step::say(format!(
            "Upgrade {package} to a release that supports the target, as its component {token} \
             creates these resources."
        )),
        Step::alternative(
            "Or change the program, if it declares them itself with that component as parent.",
        ),
    ];
    finding.cause((cause, token))
}
