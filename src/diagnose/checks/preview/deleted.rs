//! `resource-will-be-deleted`: the update deletes a resource that does not appear to have been
//! renamed.

use std::collections::HashMap;

use crate::core::Severity;
use crate::core::text::join_in_backticks;
use crate::core::urn::resource_name_from_urn;
use crate::diagnose::checks::shared::preview_context::{
    PreviewContext, describe_resource, finding_for_resource, step_suggesting_allow_flag,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::preview::facts::{IndirectDeleteCause, InputValueKind, PlannedResource};
use crate::preview::knowledge::physical_name_inputs;

pub fn check(context: &PreviewContext) -> Vec<Finding> {
    let mut creates_by_name = HashMap::new();
    for create in context.rename_matcher.creates_that_are_not_renames() {
        creates_by_name.extend(logical_and_physical_name_keys(create).map(|name| (name, create)));
    }
    let deletes = context.rename_matcher.deletes_that_are_not_renames();
    let destroyed =
        deletes.filter(|(old, _)| old.manages_cloud_object() && !old.is_retained_on_delete);
    let finding = |(old, creates_with_same_inputs): (&PlannedResource, Vec<&PlannedResource>)| {
        if old.is_imported_as_another_resource {
            return deleted_after_import_finding(old);
        }
        let hint = if creates_with_same_inputs.is_empty() {
            logical_and_physical_name_keys(old).find_map(|name| creates_by_name.get(&name)).map(
                |new| {
                    format!(
                        "The new resource `{}` has the same name and type as the deleted one, but \
                         different settings.",
                        new.name()
                    )
                },
            )
        } else {
            let names = join_in_backticks(creates_with_same_inputs.iter().map(|new| new.name()));
            let mut inputs = creates_with_same_inputs.iter().flat_map(|new| &new.inputs);
            let exception = if inputs.any(|input| input.kind == InputValueKind::Unknown) {
                ", apart from values that are not known until the update runs"
            } else {
                ""
            };
            Some(format!(
                "The preview creates {names} with the same inputs as the deleted resource\
                 {exception}. stackscan cannot confirm that the resource was renamed."
            ))
        };
        let fix = if hint.is_some() {
            format!(
                "If `{}` was renamed or moved, add its old name or parent to the `aliases` \
                 option of the resource that takes its place.",
                old.name()
            )
        } else {
            "To keep the resource, put it back into the program.".into()
        };
        context
            .destroyed_resource_finding(
                Code::ResourceWillBeDeleted,
                old,
                format!("{} will be deleted", describe_resource(old)),
            )
            .with_evidence_sentences(old.deleted_with.as_deref().map(|urn| {
                format!(
                    "It is deleted together with `{}`, because of its `deletedWith` option.",
                    resource_name_from_urn(urn)
                )
            }))
            .with_evidence_sentences(hint)
            .with_fix_step(fix)
            .with_fix_steps([step_suggesting_allow_flag("the delete is intended", old)])
    };
    // An incomplete preview may end before the step that creates the resource again.
    let indirect = (context.preview.indirect_deletes.iter())
        .filter(|(old, _)| old.manages_cloud_object() && context.preview.is_complete)
        .map(|(old, cause)| side_effect_delete_finding(context, old, *cause));
    destroyed.map(finding).chain(indirect).collect()
}

fn deleted_after_import_finding(old: &PlannedResource) -> Finding {
    let message = format!(
        "{} will be deleted, just after another resource imports the same cloud object",
        describe_resource(old)
    );
    finding_for_resource(Code::ResourceWillBeDeleted, Severity::Error, old, message)
        .with_evidence(
            "Both resources have the same id, so deleting the old resource destroys the cloud \
             object that was just imported.",
        )
        .with_fix_step(format!(
            "Remove the `import` option from the new resource, and add the old name or parent of \
             `{}` to its `aliases` option instead.",
            old.name()
        ))
}

fn side_effect_delete_finding(
    context: &PreviewContext,
    old: &PlannedResource,
    cause: IndirectDeleteCause,
) -> Finding {
    let resource = describe_resource(old);
    let (message, evidence, fix) = match cause {
        IndirectDeleteCause::DependsOnReplaced => (
            format!(
                "{resource} will be deleted, because a resource that it depends on is replaced"
            ),
            "Pulumi first deletes the resource that it is replacing, and everything that depends \
             on that resource. The preview shows no step that creates the dependent resource \
             again.",
            "To keep the resource, keep it in the program and prevent the replacement.",
        ),
        IndirectDeleteCause::LeftByFailedUpdate => (
            format!("The old cloud object of {resource} will be deleted"),
            "An earlier update replaced the resource, but failed before it deleted the old object.",
            "Before you update, scan the stack's state with stackscan. If the old object has the \
             same id as its replacement, do not update, because that would delete the object in \
             use. Otherwise, check that nothing needs the old object, and copy any data out of it.",
        ),
        IndirectDeleteCause::DeletedWith => (
            format!(
                "{resource} will be deleted together with `{}`",
                resource_name_from_urn(old.deleted_with.as_deref().unwrap_or_default())
            ),
            "The `deletedWith` option says that the cloud deletes this resource along with the \
             resource that the option names. Pulumi will keep this resource in the state, and \
             will not create it again.",
            "To keep the resource, prevent the resource in its `deletedWith` option from being \
             replaced.",
        ),
    };
    let old = &PlannedResource { is_retained_on_delete: false, ..old.clone() };
    context
        .destroyed_resource_finding(Code::ResourceWillBeDeleted, old, message)
        .with_evidence(evidence)
        .with_fix_step(fix)
        .with_fix_steps([step_suggesting_allow_flag("the delete is intended", old)])
}

/// Returns lookup keys for matching a deleted resource with a created one of the same type. There
/// is one key for the logical name, and one for each input that sets the physical name.
fn logical_and_physical_name_keys(
    resource: &PlannedResource,
) -> impl Iterator<Item = (&str, &str, u64)> {
    let type_token = resource.type_token();
    let inputs =
        physical_name_inputs(type_token).into_iter().filter_map(|name| resource.input(&name));
    let physical = inputs
        .filter(|it| it.kind == InputValueKind::OrdinaryValue)
        .map(move |it| (type_token, "", it.hash));
    physical.chain([(type_token, resource.name(), 0)])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value::Null, json};

    use super::*;
    use crate::core::Severity::{Error, Note, Warning};
    use crate::diagnose::checks::shared::preview_context::test_support::{
        preview_step, run_check_on_preview_steps, urn,
    };

    #[test]
    fn the_severity_depends_on_the_type() {
        let types = ["aws:rds/instance:Instance", "a:b:C", "aws:ecs/taskDefinition:TaskDefinition"];
        let findings = run_check_on_preview_steps(
            check,
            &types.map(|it| preview_step("delete", it, "a", json!({}), Null)),
        );
        assert_eq!(Vec::from_iter(findings.iter().map(|it| it.severity)), [Error, Warning, Note]);
    }

    #[test]
    fn components_providers_and_retained_resources_are_not_reported() {
        let mut steps = ["a:b:C", "a:b:D", "pulumi:providers:aws"]
            .map(|it| preview_step("delete", it, "a", json!({}), Null));
        steps[0]["oldState"]["custom"] = false.into();
        steps[1]["oldState"]["retainOnDelete"] = true.into();
        assert_eq!(run_check_on_preview_steps(check, &steps), []);
    }

    #[test]
    fn a_retained_resource_is_reported_if_it_is_deleted_with_a_destroyed_resource() {
        let reported_count = |is_bucket_retained: bool| {
            let mut steps = ["line", "file", "bucket"]
                .map(|name| preview_step("delete", "a:b:C", name, json!({}), Null));
            for (step, is_retained) in steps.iter_mut().zip([true, true, is_bucket_retained]) {
                step["oldState"]["retainOnDelete"] = is_retained.into();
            }
            steps[0]["oldState"]["deletedWith"] = steps[1]["urn"].clone();
            steps[1]["oldState"]["deletedWith"] = steps[2]["urn"].clone();
            run_check_on_preview_steps(check, &steps).len()
        };
        assert_eq!([reported_count(false), reported_count(true)], [3, 0]);
    }

    fn messages(steps: &[serde_json::Value]) -> Vec<String> {
        run_check_on_preview_steps(check, steps).into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn a_delete_for_a_replacement_is_reported_only_if_there_is_no_replacement() {
        let mut delete = preview_step("delete-replaced", "a:b:C", "a", json!({}), Null);
        let replace = preview_step("replace", "a:b:C", "a", json!({}), json!({}));
        assert_eq!(messages(&[delete.clone(), replace.clone()]), [""; 0]);
        assert_eq!(messages(&[replace, delete.clone()]), [""; 0]);
        assert!(messages(&[delete.clone()])[0].ends_with("depends on is replaced"));
        delete["oldState"]["delete"] = true.into();
        assert!(messages(&[delete])[0].starts_with("The old cloud object of"));
    }

    #[test]
    fn an_unchanged_resource_is_reported_if_it_is_deleted_with_a_replaced_resource() {
        let volume = preview_step("replace", "a:b:C", "volume", json!({}), json!({}));
        let mut file = preview_step("same", "a:b:D", "file", json!({}), json!({}));
        file["newState"]["deletedWith"] = volume["urn"].clone();
        assert_eq!(messages(&[file.clone()]), [""; 0]);
        assert_eq!(
            messages(&[volume, file]),
            ["a:b:D `file` will be deleted together with `volume`"]
        );
    }

    #[test]
    fn deleting_an_object_that_the_update_imports_is_an_error() {
        let mut import = preview_step("import", "a:b:C", "new", Null, json!({}));
        import["newState"]["importID"] = "id-1".into();
        let severity = |(id, provider): (&str, &str)| {
            let mut delete = preview_step("delete", "a:b:C", "old", json!({}), Null);
            delete["oldState"]["id"] = id.into();
            delete["oldState"]["provider"] =
                format!("{}::1", urn("pulumi:providers:a", provider)).into();
            run_check_on_preview_steps(check, &[import.clone(), delete])[0].severity
        };
        let deletes = [("id-1", "default"), ("id-2", "default"), ("id-1", "europe")];
        assert_eq!(deletes.map(severity), [Error, Warning, Warning]);
    }

    #[test]
    fn a_create_with_the_same_cloud_name_is_mentioned() {
        let steps = [
            preview_step("create", "a:b:C", "new", Null, json!({"name": "x", "size": 2})),
            preview_step("delete", "a:b:C", "old", json!({"name": "x", "size": 1}), Null),
        ];
        assert!(
            format!("{:?}", run_check_on_preview_steps(check, &steps)[0].evidence)
                .contains("`new`")
        );
    }
}
