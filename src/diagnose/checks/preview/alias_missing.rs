//! `alias-missing`: a resource was renamed or moved, and Pulumi will delete it and create it again.

use std::collections::HashSet;

use crate::core::text::{count_with_noun, join_in_backticks, join_with_and};
use crate::core::urn::{redact_urn, resource_name_from_urn};
use crate::core::{Confidence, Severity};
use crate::diagnose::checks::shared::preview_context::{
    PreviewContext, describe_resource, has_same_known_input_value, step_suggesting_allow_flag,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Finding, MissingAlias};
use crate::preview::facts::{
    Alias, InputValueKind, Language, PlannedResource, RenamesOfResourceAndChildren,
};
use crate::preview::knowledge::physical_name_inputs;

/// The directories that npm, pip and Go install packages in.
const INSTALLED_PACKAGE_DIRECTORIES: [&str; 3] = ["node_modules/", "site-packages/", "pkg/mod/"];

pub fn check(context: &PreviewContext) -> Vec<Finding> {
    let providers_of_replaced: HashSet<_> = (context.preview.replacements.iter())
        .filter(|it| it.old.provider_urn != it.new.provider_urn)
        .filter_map(|it| it.new.provider_urn.as_ref())
        .collect();
    let groups = context.rename_matcher.renamed_resources_with_children();
    let providers_of_renamed: HashSet<_> =
        groups.iter().flatten().filter_map(|(_, new)| new.provider_urn.as_ref()).collect();
    let affects_cloud_resource = |(_, new): &(&PlannedResource, &PlannedResource)| {
        new.manages_cloud_object()
            || providers_of_replaced.contains(&new.urn)
            || providers_of_renamed.contains(&new.urn)
    };
    groups
        .iter()
        .filter(|group| group.iter().any(affects_cloud_resource))
        .map(|group| missing_alias_finding(context, group))
        .collect()
}

fn missing_alias_finding(
    context: &PreviewContext,
    group: &RenamesOfResourceAndChildren,
) -> Finding {
    let (old, new) = group[0];
    let consequence = match group.len() - 1 {
        0 if old.is_retained_on_delete => "stop managing it and create a new one".into(),
        0 => "delete it and create it again".into(),
        children if old.is_custom => {
            format!(
                "delete and recreate the resource and its {}",
                count_with_noun(children, "child resource")
            )
        }
        children => format!("delete and recreate its {}", count_with_noun(children, "resource")),
    };
    let message = format!(
        "{} {}, so Pulumi will {consequence}",
        describe_resource(old),
        describe_urn_change(old, new)
    );
    let is_certain =
        context.preview.is_complete && group.iter().any(|(old, new)| keeps_physical_name(old, new));
    let destroyed = group.iter().map(|(old, _)| old).filter(|old| old.is_custom);
    let mut finding = Finding::new(Code::AliasMissing, Severity::Error, message)
        .with_confidence(if is_certain { Confidence::Certain } else { Confidence::Likely })
        .with_resources(destroyed.map(|old| redact_urn(&old.urn)))
        .with_evidence_sentences(describe_evidence_of_rename(context, group))
        .with_fix_step(
            "Run the preview again, and check that nothing is deleted or replaced before you \
             update.",
        )
        .with_fix_steps([step_suggesting_allow_flag(
            "the new resource is not a rename of the old resource",
            old,
        )])
        .with_evidence_sentences((old.is_custom && group.len() > 1).then_some(
            "To accept this change with `--allow`, the patterns that you pass must also match \
             each child resource.",
        ));
    let needs_own_alias = |(old, new): &&(&PlannedResource, &PlannedResource)| {
        context.rename_matcher.inherited_alias(new).as_ref() != Some(&old.urn)
    };
    finding.missing_aliases = group
        .iter()
        .filter(needs_own_alias)
        .map(|(old, new)| build_missing_alias(context, old, new))
        .collect();
    finding
}

fn describe_urn_change(old: &PlannedResource, new: &PlannedResource) -> String {
    let (before, after) = (old.parsed_urn(), new.parsed_urn());
    let mut changes = Vec::new();
    if before.name != after.name {
        changes.push(format!("was renamed to `{}`", after.name));
    }
    if before.type_without_parents() != after.type_without_parents() {
        changes.push(format!("now has the type {}", after.type_without_parents()));
    }
    if Alias::new(&before, &after).has_no_parent {
        let parent = new.parent.as_deref().map(|it| format!("`{}`", resource_name_from_urn(it)));
        changes.push(format!("was moved to {}", parent.unwrap_or("the top level".into())));
    }
    join_with_and(changes)
}

/// Whether `old` and `new` set the same physical name. Physical names are unique in the cloud, so a
/// match shows that `new` is a rename of `old`.
fn keeps_physical_name(old: &PlannedResource, new: &PlannedResource) -> bool {
    physical_name_inputs(old.type_token())
        .iter()
        .any(|name| has_same_known_input_value(old, new, name))
}

fn describe_evidence_of_rename(
    context: &PreviewContext,
    group: &RenamesOfResourceAndChildren,
) -> Vec<String> {
    let has_same_inputs = |old: &PlannedResource, new: &PlannedResource| {
        old.inputs.len() == new.inputs.len()
            && old.inputs.iter().zip(&new.inputs).all(|(before, after)| {
                after.kind == InputValueKind::Unknown
                    || before.hash == after.hash
                    || before.hash_without_resource_name == after.hash_without_resource_name
            })
    };
    let changed = group.iter().filter(|(old, new)| new.is_custom && !has_same_inputs(old, new));
    let changed: Vec<_> = changed.map(|(_, new)| new.name()).collect();
    let mut sentences = vec![if changed.is_empty() {
        "The old and new resources have the same type, provider and inputs.".into()
    } else {
        format!(
            "The inputs of {} changed too, so Pulumi may still plan an update or a replacement \
             after you add the alias.",
            join_in_backticks(changed)
        )
    }];
    if group
        .iter()
        .flat_map(|(_, new)| &new.inputs)
        .any(|input| input.kind == InputValueKind::Secret)
    {
        sentences.push("Secret inputs could not be compared, because a preview hides them.".into());
    }
    if group.iter().any(|(old, _)| old.is_protected) {
        sentences.push(
            "`protect` makes Pulumi refuse the delete. Add the alias instead of removing the \
             protection."
                .into(),
        );
    }
    if !context.preview.is_complete {
        sentences.push(
            "The preview is incomplete, so the old resource may have been renamed to another \
             resource that the preview does not show."
                .into(),
        );
    }
    sentences
}

fn build_missing_alias(
    context: &PreviewContext,
    old: &PlannedResource,
    new: &PlannedResource,
) -> MissingAlias {
    let extension = new.declared_at.as_ref().and_then(|(file, _)| file.rsplit('.').next());
    let language = context.language.or(extension.and_then(Language::from_runtime_or_extension));
    // Show the file and line where Pulumi says that the resource is declared, unless the file is in
    // an installed package, which the user should not edit.
    let source_location = (new.declared_at.as_ref())
        .filter(|(file, _)| !INSTALLED_PACKAGE_DIRECTORIES.iter().any(|it| file.contains(it)))
        .map(|(file, line)| format!(" ({file}:{line})"))
        .unwrap_or_default();
    let hint = if language.is_none() {
        " The `aliases` option is shown in TypeScript, because no Pulumi project was found."
    } else {
        ""
    };
    MissingAlias {
        new_urn: redact_urn(&new.urn),
        old_urn: redact_urn(&old.urn),
        where_to_add_alias: format!(
            "Add this resource option to `{}`{source_location}.{hint}",
            new.name()
        ),
        aliases_option_snippet: Alias::new(&old.parsed_urn(), &new.parsed_urn())
            .to_source_code(language.unwrap_or(Language::Node)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value::Null, json};

    use super::*;
    use crate::diagnose::checks::shared::preview_context::test_support::{
        preview_step, run_check_on_preview_steps,
    };

    fn aliases(old: serde_json::Value, new: serde_json::Value) -> Vec<String> {
        let steps = [
            preview_step("create", "a:b:C", "new", Null, new),
            preview_step("delete", "a:b:C", "old", old, Null),
        ];
        run_check_on_preview_steps(check, &steps)
            .into_iter()
            .flat_map(|it| it.missing_aliases)
            .map(|it| it.aliases_option_snippet)
            .collect()
    }

    #[test]
    fn auto_names_and_name_tags_do_not_hide_a_rename() {
        let inputs = |name: &str, suffix: &str| {
            let auto_name = format!("{name}-{suffix}");
            json!({"metadata": {"name": auto_name}, "tags": {"Name": name}, "size": 1})
        };
        assert_eq!(
            aliases(inputs("old", "0a1b2c3"), inputs("new", "4d5e6f7")),
            [r#"aliases: [{ name: "old" }]"#]
        );
    }

    #[test]
    fn the_fix_never_points_at_a_line_in_an_installed_package() {
        let where_to_add = |file: &str| {
            let mut create = preview_step("create", "a:b:C", "new", Null, json!({}));
            create["newState"]["sourcePosition"] = format!("project:///{file}#80").into();
            let steps = [create, preview_step("delete", "a:b:C", "old", json!({}), Null)];
            run_check_on_preview_steps(check, &steps)[0].missing_aliases[0]
                .where_to_add_alias
                .clone()
        };
        assert!(where_to_add("main.py").contains("(main.py:80)"));
        assert!(!where_to_add("venv/lib/site-packages/a/provider.py").contains("provider.py"));
    }

    #[test]
    fn a_changed_or_unexplained_input_gives_no_alias() {
        for new in [
            json!({"size": 2}),
            json!({"size": crate::core::urn::UNKNOWN_VALUE_PLACEHOLDER}),
            json!({}),
        ] {
            assert_eq!(aliases(json!({"size": 1}), new), [""; 0]);
        }
    }
}
