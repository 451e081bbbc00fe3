//! `stale-dynamic-provider`: the provider code that the state stores for a dynamic resource
//! requires a module that no longer exists.

use std::collections::BTreeSet;

use crate::core::urn::ResourceTypeAndNameHash;
use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::listing;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{DynamicResourceGroup, MAX_LISTED_ITEMS, MissingModule, UrnList};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, _, health| {
        missing_module_finding(stack_name, &health.dynamic_resources_by_modules)
    })
}

fn missing_module_finding(stack_name: &str, groups: &[DynamicResourceGroup]) -> Option<Finding> {
    let mut stale = UrnList::default();
    let mut packages = BTreeSet::new();
    for group in groups {
        let Some(missing_modules) = group.missing_modules.as_ref().filter(|it| !it.is_empty())
        else {
            continue;
        };
        stale.count = stale.count.saturating_add(group.resources.count);
        let remaining_capacity = MAX_LISTED_ITEMS - stale.listed.len();
        stale.listed.extend(group.resources.listed.iter().take(remaining_capacity).cloned());
        stale.keys_of_omitted_resources.extend(
            group
                .resources
                .listed
                .iter()
                .skip(remaining_capacity)
                .map(|it| ResourceTypeAndNameHash::from_urn(it)),
        );
        stale.keys_of_omitted_resources.extend(&group.resources.keys_of_omitted_resources);
        packages.extend(missing_modules.iter().filter_map(|module| match module {
            MissingModule::InNpmPackage(package) => Some(package),
            MissingModule::File => None,
        }));
    }
    if stale.is_empty() {
        return None;
    }
    let count = text::count_with_noun(stale.count, "dynamic resource");
    let message = format!(
        "{stack_name} has {count} whose provider code in the state requires a module that no \
         longer exists"
    );
    let package_evidence = (!packages.is_empty()).then(|| {
        format!(
            "The provider code saved in the state loads files from {}, but the project no longer \
             has those files.",
            listing::format_key_list(packages)
        )
    });
    let finding = Finding::new(Code::StaleDynamicProvider, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_evidence_sentences(package_evidence)
        .with_evidence(
            "For `refresh`, `destroy` and any delete, Pulumi runs the provider code saved in the \
             state's `__provider` property. The `require` paths in the saved code are from the \
             last update.",
        )
        .with_fix_steps([
            Step::with_stack_action(
                "If the program still declares these resources, run an update to save the dynamic \
                 provider's current code in the state.",
                StackAction::Update,
            ),
            Step::start_alternative_fix_if("if you want to delete these resources"),
            Step::text_only(
                "Put the missing dependency back, with the same version and path as before. Keep \
                 it until the resources are deleted.",
            ),
        ]);
    Some(listing::with_resource_urns(finding, &stale))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};

    fn scenario_with_missing_modules(absent: Option<&[MissingModule]>) -> Scenario {
        let code = "const a = require(\"fs\");\nconst b = require(\"left-pad/index.js\");";
        let fields =
            json!({"type": "pulumi-nodejs:dynamic/app:Job", "outputs": {"__provider": code}});
        let mut stack =
            State::empty().provider("pulumi-nodejs", "").named_queue("job", &fields).read();
        let code = &mut stack.health.as_mut().unwrap().dynamic_resources_by_modules[0];
        assert_eq!(Vec::from_iter(&code.required_modules), ["left-pad/index.js"]);
        code.missing_modules = absent.map(|it| it.iter().cloned().collect());
        Scenario::new().stack(stack)
    }

    #[test]
    fn missing_module_is_a_warning() {
        let finding =
            scenario_with_missing_modules(Some(&[MissingModule::InNpmPackage("left-pad".into())]))
                .expect_one_finding(check);
        assert_eq!((finding.severity, finding.resources), (Severity::Warning, vec![urn("job")]));
    }

    #[test]
    fn present_or_unchecked_module_is_not_reported() {
        assert_eq!(
            scenario_with_missing_modules(Some(&[])).finding_summary(check)
                + &scenario_with_missing_modules(None).finding_summary(check),
            ""
        );
    }
}
