//! The input to the `stackscan preview` checks, and helpers for building their findings.

use crate::core::Severity;
use crate::core::urn::{self};
use crate::diagnose::advice::Step;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::preview::facts::{InputValueKind, Language, PlannedResource, Preview, RenameMatcher};
use crate::preview::knowledge::{DeletionImpact, DeletionImpactPatterns};
use crate::state::facts::StackState;
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub struct PreviewContext<'a> {
    pub preview: &'a Preview,
    pub rename_matcher: RenameMatcher<'a>,
    /// The language of the project, if its Pulumi.yaml was found.
    pub language: Option<Language>,
    pub resource_type_patterns: &'a DeletionImpactPatterns,
    pub known_bugs: &'a KnownBugs,
    /// The stacks from `--state`.
    pub stacks: &'a [StackState],
}

impl PreviewContext<'_> {
    /// A finding about a resource that the update destroys. The severity depends on the resource
    /// type, and is highest for types that store data.
    pub fn destroyed_resource_finding(
        &self,
        code: Code,
        resource: &PlannedResource,
        message: String,
    ) -> Finding {
        let (severity, consequence) = match self
            .resource_type_patterns
            .classify(resource.type_token())
        {
            DeletionImpact::HoldsData if resource.is_retained_on_delete => (
                Severity::Warning,
                Some(
                    "`retainOnDelete` keeps the old resource, but the new resource starts without \
                     the old data.",
                ),
            ),
            DeletionImpact::HoldsData => (
                Severity::Error,
                Some("This type of resource holds data or keys, which will be lost."),
            ),
            DeletionImpact::RoutinelyRecreated => (Severity::Note, None),
            DeletionImpact::Unclassified => (Severity::Warning, None),
        };
        finding_for_resource(code, severity, resource, message).with_evidence_sentences(consequence)
    }
}

pub fn finding_for_resource(
    code: Code,
    severity: Severity,
    resource: &PlannedResource,
    message: String,
) -> Finding {
    Finding::new(code, severity, message)
        .with_plugin(urn::plugin_package_of_type(resource.type_token()))
        .with_resources([urn::redact_urn(&resource.urn)])
}

/// Formats a resource's type and name for a message, for example "aws:s3:Bucket `assets`".
pub fn describe_resource(resource: &PlannedResource) -> String {
    format!("{} `{}`", urn::short_type_token(resource.type_token()), resource.name())
}

/// Whether `old` and `new` set the input `name` to the same plain value. Secret, unknown and
/// generated values never count as the same.
pub fn has_same_known_input_value(
    old: &PlannedResource,
    new: &PlannedResource,
    name: &str,
) -> bool {
    let inputs = old.input(name).zip(new.input(name));
    inputs.is_some_and(|(before, after)| {
        after.kind == InputValueKind::OrdinaryValue && before.hash == after.hash
    })
}

/// An alternative fix step that tells the user how to mark the change as intended, with `--allow`
/// or `[[ignore]]`.
pub fn step_suggesting_allow_flag(condition: &str, resource: &PlannedResource) -> Step {
    // Suggest the URN and not the name, because `--allow main` would match every resource named
    // `main`.
    let urn = if resource.is_custom { "its URN".into() } else { format!("`{}`", resource.urn) };
    Step::alternative(format!(
        "Or, if {condition}, accept the change by passing {urn} to `--allow`. You can also accept \
         the change with an `[[ignore]]` entry in stackscan.toml."
    ))
}

#[cfg(test)]
pub mod test_support {
    use serde_json::{Value, json};

    use super::*;

    pub fn urn(qualified_type: &str, name: &str) -> String {
        format!("urn:pulumi:dev::shop::{qualified_type}::{name}")
    }

    /// Builds the JSON of one preview step. `old` and `new` are the resource's inputs before and
    /// after the step. Pass `Null` to omit the old or new state.
    pub fn preview_step(op: &str, type_token: &str, name: &str, old: Value, new: Value) -> Value {
        let state =
            |inputs: Value| (!inputs.is_null()).then(|| json!({"custom": true, "inputs": inputs}));
        json!({"op": op, "urn": urn(type_token, name), "oldState": state(old), "newState": state(new)})
    }

    pub fn run_check_on_preview_steps(
        check: fn(&PreviewContext) -> Vec<Finding>,
        steps: &[Value],
    ) -> Vec<Finding> {
        run_on_preview_text(check, &json!({"steps": steps, "changeSummary": {}}).to_string(), &[])
    }

    pub fn run_on_preview_text(
        check: fn(&PreviewContext) -> Vec<Finding>,
        text: &str,
        stacks: &[StackState],
    ) -> Vec<Finding> {
        let (preview, error) = crate::preview::read::read(text.as_bytes());
        assert!(error.is_none(), "{error:?}");
        check(&PreviewContext {
            preview: &preview,
            rename_matcher: RenameMatcher::new(&preview),
            language: Some(Language::Node),
            resource_type_patterns: &DeletionImpactPatterns::default(),
            known_bugs: &KnownBugs::default(),
            stacks,
        })
    }
}
