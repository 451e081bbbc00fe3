//! `resource-will-be-replaced`: a preview shows that a resource will be replaced. The finding says
//! which properties force the replacement, and why they change.

use crate::core::Version;
use crate::core::text::join_in_backticks;
use crate::core::urn::{self, Urn, redact_urn, resource_name_from_urn};
use crate::diagnose::checks::shared::preview_context::{
    PreviewContext, describe_resource, step_suggesting_allow_flag,
};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::preview::facts::{
    ChangedProperties, ExplicitReplacementCause, PlannedResource, RecreatedResources, Replacement,
    ReplacementOrigin,
};
use crate::upgrade::knowledge::known_bugs::PackageVersionInUse;
use crate::upgrade::knowledge::majors;

pub fn check(context: &PreviewContext) -> Vec<Finding> {
    let replacements = &context.preview.replacements;
    let mut recreated = RecreatedResources::default();
    replacements.iter().for_each(|it| recreated.add_resource(&it.old, &it.new));
    context
        .rename_matcher
        .renamed_resources_with_children()
        .into_iter()
        .flatten()
        .for_each(|(old, new)| recreated.add_resource(old, new));
    let managed = replacements.iter().filter(|it| it.new.manages_cloud_object());
    managed.map(|replacement| replacement_finding(context, replacement, &recreated)).collect()
}

fn replacement_finding(
    context: &PreviewContext,
    replacement: &Replacement,
    recreated: &RecreatedResources,
) -> Finding {
    let Replacement { old, new, properties_forcing_replacement: forcing, .. } = replacement;
    let with_reason = |origin, reason: String| {
        let message = format!("{} will be replaced{reason}", describe_resource(new));
        let finding =
            context.destroyed_resource_finding(Code::ResourceWillBeReplaced, old, message);
        Finding { replacement_reason: Some(origin), ..finding }
    };
    let changed = ChangedProperties::new(context.preview, replacement, recreated);
    let recreated_source = changed
        .property_from_recreated_resource
        .map(|(property, source)| (property, resource_name_from_urn(&source.urn), &source.urn));

    // A replacement can have several causes. Report an explicit cause (such as a taint) or a change
    // in the program in preference to a recreated dependency, because the resource would be
    // replaced even if its dependencies were kept.
    let finding = if let Some(cause) = replacement.explicit_cause {
        let (reason, fix) = explicit_replacement_reason_and_fix(cause);
        with_reason(ReplacementOrigin::Program, format!(" because {reason}"))
            .with_fix_step(format!("To keep the resource, {fix}."))
    } else if !changed.set_by_program.is_empty() {
        let properties = join_in_backticks(&changed.set_by_program);
        with_reason(
            ReplacementOrigin::Program,
            format!(" because the program changes {properties}"),
        )
        .with_evidence_sentences(recreated_source.map(|(property, name, _)| {
            format!(
                "Even without the change in the program, `{property}` forces the replacement as \
                 long as `{name}` is recreated."
            )
        }))
        .with_fix_step(format!(
            "To keep the resource, undo the change to {properties}, or ignore the change with \
             `ignoreChanges`."
        ))
    } else if let Some((property, name, urn)) = recreated_source {
        let reason = match property {
            "provider" => format!(" because its provider `{name}` is recreated too"),
            "replaceWith" => {
                format!(" because its `replaceWith` option lists `{name}`, which is recreated too")
            }
            _ => format!(" because `{property}` comes from `{name}`, which is recreated too"),
        };
        let finding = with_reason(ReplacementOrigin::Dependency, reason);
        Finding { replacement_cause_urn: Some(redact_urn(urn)), ..finding }
            .with_fix_step(format!("To keep the resource, prevent `{name}` from being recreated."))
    } else if !changed.properties_with_unknown_values.is_empty() {
        let properties = join_in_backticks(&changed.properties_with_unknown_values);
        let reason = format!(" because another resource supplies a new value for {properties}");
        with_reason(ReplacementOrigin::Dependency, reason)
            .with_evidence(
                "The new value is not known until the update runs, so it may turn out to be the \
                 same.",
            )
            .with_fix_step(format!(
                "Find the resource that supplies {properties} in the program, and check why the \
                 preview changes that resource."
            ))
    } else if let Some((from, to)) = find_provider_upgrade(context, replacement) {
        let package = urn::package_of_type(new.type_token());
        let mut reason = format!(" by the change from {package} {from} to {to}");
        if !forcing.is_empty() {
            reason += ", because the new provider version reports a change in ";
            reason += &join_in_backticks(forcing);
        }
        let finding = with_reason(ReplacementOrigin::Provider, reason);
        with_upgrade_advice(context, finding, new, (&from, &to))
    } else if old.provider_urn != new.provider_urn || forcing.iter().any(|it| it == "provider") {
        let reason = " because its provider or that provider's configuration changes";
        with_reason(ReplacementOrigin::Program, reason.into()).with_fix_step(
            "To keep the resource, restore its `provider` option and that provider's settings, \
             such as the region.",
        )
    } else {
        let (reason, evidence) = if forcing.iter().all(|it| it == "id") {
            // `id` does not identify a real cause, so treat it as if no property were listed.
            // Pulumi lists `id` when the user forces a replacement with `--replace`.
            let evidence = "The preview does not say which property forces the replacement. \
                Someone may have requested the replacement explicitly.";
            (String::new(), evidence)
        } else {
            let evidence = "The preview shows no change in the input that forces the replacement. \
                The input may hold a secret that changed or that comes from a replaced resource, \
                or the resource may have drifted.";
            (format!(" because of {}", join_in_backticks(forcing)), evidence)
        };
        with_reason(ReplacementOrigin::Program, reason).with_evidence(evidence).with_fix_step(
            "Run `pulumi preview --diff` to see the change, and check for `--replace`, \
             `replaceOnChanges` or a tainted resource.",
        )
    };
    let is_deleted_first = replacement.deletes_before_creating && !old.is_retained_on_delete;
    finding
        .with_evidence_sentences(
            is_deleted_first
                .then_some("The old resource is deleted before the new one is created."),
        )
        .with_fix_steps([step_suggesting_allow_flag("the replacement is intended", new)])
}

/// Returns the reason for the replacement, and how to avoid it.
fn explicit_replacement_reason_and_fix(
    cause: ExplicitReplacementCause,
) -> (&'static str, &'static str) {
    match cause {
        ExplicitReplacementCause::Taint => {
            ("it is tainted", "run `pulumi state untaint` with the resource's URN")
        }
        ExplicitReplacementCause::ReplacementTrigger => {
            ("its `replacementTrigger` changes", "restore the old value of `replacementTrigger`")
        }
        ExplicitReplacementCause::Import => (
            "its `import` option names a cloud object other than the one in the state",
            "remove the `import` option, or import that object under a new name",
        ),
        ExplicitReplacementCause::SwitchedToExternalResource => (
            "the program now reads a different cloud object with `get`",
            "declare the resource in the program again, and use a new resource name in the `get` \
             call",
        ),
    }
}

/// The old and new versions of the resource's provider, if they differ.
fn find_provider_upgrade(
    context: &PreviewContext,
    Replacement { old, new, .. }: &Replacement,
) -> Option<(Version, Version)> {
    let default_version = |resource: &PlannedResource| {
        Urn::parse(resource.provider_urn.as_deref()?)
            .filter(Urn::is_default_provider)?
            .version_from_provider_name()
    };
    let explicit = || context.preview.provider_upgrades.get(new.provider_urn.as_deref()?).cloned();
    default_version(old).zip(default_version(new)).or_else(explicit).filter(|(from, to)| from != to)
}

/// Adds a fix to the finding. Also adds any known bug or migration step that applies to upgrading
/// the provider from version `from` to version `to`.
fn with_upgrade_advice(
    context: &PreviewContext,
    finding: Finding,
    resource: &PlannedResource,
    (from, to): (&Version, &Version),
) -> Finding {
    let type_token = resource.type_token();
    let package = urn::package_of_type(type_token);
    let usage =
        PackageVersionInUse { previous_version: Some(from), ..PackageVersionInUse::new(to) };
    let bug = context.known_bugs.bugs_in_package(package).find(|bug| {
        bug.replaces
            && bug.affects_version(usage)
            && bug.state.as_ref().is_none_or(|it| it.matches_type(type_token))
    });
    let major = majors::major_versions_of_package(package)
        .iter()
        .rfind(|major| major.is_crossed_by_upgrade(from, to));
    let fix = match bug.and_then(|bug| bug.fixed.as_ref()) {
        Some(fixed) => format!(
            "To keep the resource, use {package} {fixed} or later, or go back \
             to {from}."
        ),
        None => format!(
            "To keep the resource, go back to {package} {from}, or list the property in \
             `ignoreChanges`."
        ),
    };
    finding
        .with_actual_version(from)
        .with_expected_version(to)
        .with_evidence("The program gives the resource the same inputs as before.")
        .with_evidence_sentences(
            bug.map(|bug| format!("This is a known bug: {package} {to} {}.", bug.effect)),
        )
        .with_evidence_sentences(
            major
                .and_then(|it| it.advice_for_first_pulumi_up.as_ref())
                .map(|step| format!("The migration guide has a step for this upgrade: {step}")),
        )
        .with_fix_step(fix)
        .with_reference_url(bug.map(|it| &*it.source).or(major.map(|it| &*it.migration_guide_url)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::core::urn::UNKNOWN_VALUE_PLACEHOLDER;
    use crate::diagnose::checks::shared::preview_context::test_support::{
        preview_step, run_check_on_preview_steps, urn,
    };

    fn replace(name: &str, before: &str, after: &str) -> Value {
        let mut step =
            preview_step("replace", "a:b:C", name, json!({"key": before}), json!({"key": after}));
        step["replaceReasons"] = json!(["key"]);
        step["oldState"]["id"] = format!("id-of-{name}").into();
        step
    }

    fn origins(steps: &[Value]) -> Vec<(ReplacementOrigin, Option<String>)> {
        run_check_on_preview_steps(check, steps)
            .into_iter()
            .map(|it| (it.replacement_reason.unwrap(), it.replacement_cause_urn))
            .collect()
    }

    #[test]
    fn a_cascade_is_followed_without_declared_dependencies() {
        let expected = [
            (ReplacementOrigin::Program, None),
            (ReplacementOrigin::Dependency, Some(urn("a:b:C", "vpc"))),
        ];
        assert_eq!(
            origins(&[
                replace("vpc", "x", "y"),
                replace("subnet", "id-of-vpc", UNKNOWN_VALUE_PLACEHOLDER)
            ]),
            expected
        );
    }

    #[test]
    fn only_the_property_that_comes_from_the_recreated_resource_is_named() {
        let mut subnet = replace("subnet", "id-of-vpc", UNKNOWN_VALUE_PLACEHOLDER);
        subnet["replaceReasons"] = json!(["cidr", "key"]);
        let findings = run_check_on_preview_steps(check, &[replace("vpc", "x", "y"), subnet]);
        assert!(findings[1].message.contains("because `key` comes from `vpc`"));
    }

    #[test]
    fn the_program_is_blamed_if_its_own_change_would_force_the_replacement_anyway() {
        let mut subnet = replace("subnet", "id-of-vpc", UNKNOWN_VALUE_PLACEHOLDER);
        subnet["replaceReasons"] = json!(["cidr", "key"]);
        subnet["newState"]["inputs"]["cidr"] = "10.0.0.0/24".into();
        let findings = run_check_on_preview_steps(check, &[replace("vpc", "x", "y"), subnet]);
        assert!(findings[1].message.ends_with("because the program changes `cidr`"));
    }

    #[test]
    fn a_cascade_is_followed_through_a_nested_value_and_without_a_named_property() {
        let mut subnet = replace("subnet", "", "");
        subnet["oldState"]["inputs"] = json!({"key": {"vpc": ["id-of-vpc"]}});
        subnet["newState"]["inputs"] = json!({"key": {"vpc": [UNKNOWN_VALUE_PLACEHOLDER]}});
        let mut deleted_first = subnet.clone();
        deleted_first["replaceReasons"] = Value::Null;
        deleted_first["oldState"]["pendingReplacement"] = true.into();
        for step in [subnet, deleted_first] {
            assert_eq!(
                origins(&[replace("vpc", "x", "y"), step])[1],
                (ReplacementOrigin::Dependency, Some(urn("a:b:C", "vpc")))
            );
        }
    }

    #[test]
    fn an_unknown_value_is_blamed_on_the_program_only_if_no_other_resource_changes() {
        let subnet = replace("subnet", "zone", UNKNOWN_VALUE_PLACEHOLDER);
        let other = replace("vpc", "x", "y");
        assert_eq!(origins(&[other, subnet.clone()])[1], (ReplacementOrigin::Dependency, None));
        assert_eq!(origins(&[subnet]), [(ReplacementOrigin::Program, None)]);
    }

    #[test]
    fn the_forcing_property_is_also_read_from_the_detailed_diff() {
        for key in ["kind", "diffKind"] {
            let mut step = replace("a", "x", "y");
            step["replaceReasons"] = Value::Null;
            step["detailedDiff"] = json!({"key[0]": {key: "update-replace"}, "b": {key: "update"}});
            let message = &run_check_on_preview_steps(check, &[step])[0].message;
            assert!(message.ends_with("because the program changes `key`"), "{message}");
        }
    }

    #[test]
    fn a_resource_option_that_causes_the_replacement_is_named() {
        for (side, key, value, reason) in [
            ("oldState", "taint", json!(true), "it is tainted"),
            ("newState", "replacementTrigger", json!(2), "its `replacementTrigger` changes"),
            ("newState", "importID", json!("other"), "its `import` option"),
            ("newState", "external", json!(true), "with `get`"),
            (
                "newState",
                "replaceWith",
                json!([urn("a:b:C", "vpc")]),
                "its `replaceWith` option lists `vpc`",
            ),
        ] {
            let mut step = replace("a", "x", "x");
            step["replaceReasons"] = Value::Null;
            step["oldState"]["pendingReplacement"] = true.into();
            step["oldState"]["replacementTrigger"] = 1.into();
            step[side][key] = value;
            let findings = run_check_on_preview_steps(check, &[replace("vpc", "x", "y"), step]);
            assert!(findings[1].message.contains(reason), "{}", findings[1].message);
        }
    }

    #[test]
    fn a_provider_upgrade_is_blamed_only_if_the_input_is_unchanged() {
        for (after, origin) in
            [("x", ReplacementOrigin::Provider), ("y", ReplacementOrigin::Program)]
        {
            let mut step = replace("a", "x", after);
            for (state, name) in [("oldState", "default_1_0_0"), ("newState", "default_2_0_0")] {
                step[state]["provider"] = format!("{}::1", urn("pulumi:providers:a", name)).into();
            }
            assert_eq!(origins(&[step]), [(origin, None)]);
        }
    }

    #[test]
    fn an_update_in_place_is_not_reported() {
        assert_eq!(
            run_check_on_preview_steps(
                check,
                &[preview_step("update", "a:b:C", "a", json!({}), json!({"key": 1}))]
            ),
            []
        );
    }
}
