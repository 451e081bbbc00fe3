//! `replacement-name-conflict`: a replacement is created while the old resource still exists, and
//! both have the same physical name.

use crate::core::{Confidence, Severity};
use crate::diagnose::checks::shared::preview_context::{
    PreviewContext, describe_resource, finding_for_resource, has_same_known_input_value,
    step_suggesting_allow_flag,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::preview::facts::Replacement;
use crate::preview::knowledge::{DeletionImpact, physical_name_inputs};

pub fn check(context: &PreviewContext) -> Vec<Finding> {
    let creates_first = context
        .preview
        .replacements
        .iter()
        .filter(|it| it.new.manages_cloud_object() && !it.deletes_before_creating);
    creates_first
        .filter_map(|replacement| check_replacement_name_conflict(context, replacement))
        .collect()
}

fn check_replacement_name_conflict(
    context: &PreviewContext,
    Replacement { old, new, properties_forcing_replacement, .. }: &Replacement,
) -> Option<Finding> {
    let name_inputs = physical_name_inputs(new.type_token());
    // If a change to the physical name causes the replacement, the old and new names cannot
    // conflict.
    if name_inputs.iter().any(|name| properties_forcing_replacement.contains(name)) {
        return None;
    }
    let unchanged_input =
        name_inputs.iter().find(|name| has_same_known_input_value(old, new, name))?;
    let message = format!(
        "The replacement of {} is created while the old resource still exists, and has the same \
         `{unchanged_input}`",
        describe_resource(new)
    );
    let mut finding = finding_for_resource(
        Code::ReplacementNameConflict,
        Severity::Warning,
        new,
        message,
    )
    .with_confidence(Confidence::Likely)
    .with_evidence(
        "If this name must be unique in the cloud, either the create fails, or both resources \
         refer to the same cloud object, so deleting the old resource also deletes the new one.",
    )
    .with_fix_step(format!(
        "Give the replacement another `{unchanged_input}`, or leave `{unchanged_input}` out so \
         that Pulumi generates one."
    ));
    // Do not suggest `deleteBeforeReplace` for a resource that stores data. If the create then
    // failed, the old resource and its data would already be gone.
    if context.resource_type_patterns.classify(new.type_token()) != DeletionImpact::HoldsData {
        finding = finding.with_alternative_fix(
            "Or set the `deleteBeforeReplace` option, but only if the resource holds no data, and \
             it is acceptable for it not to exist for a while.",
        );
    }
    Some(finding.with_fix_steps([step_suggesting_allow_flag(
        "the name does not have to be unique in the cloud",
        new,
    )]))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::shared::preview_context::test_support::{
        preview_step, run_check_on_preview_steps,
    };

    fn replace(type_token: &str, inputs: Value) -> Value {
        preview_step("replace", type_token, "a", inputs.clone(), inputs)
    }

    #[test]
    fn only_a_resource_without_data_is_told_to_delete_first() {
        for (type_token, is_advised) in
            [("aws:iam/role:Role", true), ("aws:dynamodb/table:Table", false)]
        {
            let fix = format!(
                "{:?}",
                run_check_on_preview_steps(check, &[replace(type_token, json!({"name": "x"}))])[0]
                    .fix
            );
            assert_eq!(fix.contains("deleteBeforeReplace"), is_advised);
        }
    }

    #[test]
    fn generated_names_and_deleting_first_cause_no_conflict() {
        let mut deletes_before_creating = replace("a:b:C", json!({"name": "x"}));
        deletes_before_creating["oldState"]["pendingReplacement"] = true.into();
        let generated =
            [json!({"name": "x", "__defaults": ["name"]}), json!({"name": "a-0123abc"})];
        assert_eq!(
            run_check_on_preview_steps(check, &generated.map(|it| replace("a:b:C", it))),
            []
        );
        assert_eq!(run_check_on_preview_steps(check, &[deletes_before_creating]), []);
    }
}
