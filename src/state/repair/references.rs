//! Removes dependencies on URNs that are not in the state.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit};
use super::json::PathSegment::Field;
use super::json::{self, JsonValueChange};
use super::request::RepairRequest;
use super::resource::DEPENDENCY_FIELDS;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::urn::{Urn, redact_urn};
use crate::core::{Confidence, Severity, text};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::StackId;

/// The maximum number of evidence lines in the warning about missing resources. Each line explains
/// why one resource was not restored.
const MAX_EVIDENCE_LINES: usize = 5;

/// The resources that depend on one missing resource.
#[derive(Default)]
struct DependentsOfMissingResource {
    urns: Vec<String>,
    /// Whether any of these resources names the missing resource in its `deletedWith` option.
    has_deleted_with_reference: bool,
}

pub fn remove_missing_dependencies(draft: &mut StateUnderRepair, request: &RepairRequest) {
    let urns = draft.urns();
    let dependency_urns = draft.resources.iter().flat_map(|it| &it.dependencies);
    let missing_urns: HashSet<_> =
        dependency_urns.filter(|urn| !urns.contains(&***urn)).map(|it| it.to_string()).collect();
    if missing_urns.is_empty() {
        return;
    }
    let mut dependents_by_missing_urn = BTreeMap::<String, DependentsOfMissingResource>::new();
    let is_missing = |urn: &str| missing_urns.contains(urn);
    for resource in &mut draft.resources {
        let removed: Vec<_> = resource.dependencies.extract_if(.., |urn| is_missing(urn)).collect();
        if removed.is_empty() {
            continue;
        }
        let deleted_with = json::get_decoded_string(&resource.json, &[Field("deletedWith")]);
        for urn in removed {
            let is_deleted_with = deleted_with.as_ref() == Some(&urn);
            let dependents = dependents_by_missing_urn.entry(urn.into_owned()).or_default();
            dependents.has_deleted_with_reference |= is_deleted_with;
            dependents.urns.push(resource.urn.to_string());
        }
        let mut change = |urn: &str| {
            if json::decode_string(urn).is_some_and(|urn| is_missing(&urn)) {
                JsonValueChange::Remove
            } else {
                JsonValueChange::Keep
            }
        };
        for field in DEPENDENCY_FIELDS {
            resource.edit_json(|json| json::update(json, field, &mut change));
        }
    }
    let warning = build_missing_resources_finding(draft, dependents_by_missing_urn.keys(), request);
    draft.findings.extend(warning);
    for (urn, DependentsOfMissingResource { mut urns, has_deleted_with_reference }) in
        dependents_by_missing_urn
    {
        urns.dedup();
        let count = text::count_with_noun(urns.len(), "resource");
        let text = format!(
            "In {count}, remove the references to {}, which is missing from the state.",
            DisplayName(&urn)
        );
        let caution = has_deleted_with_reference.then_some(
            "This edit removes `deletedWith`. When you later delete a resource that had \
             `deletedWith`, Pulumi asks the provider to delete it instead of skipping the delete.",
        );
        let edit = RepairEdit::new(EditKind::DropReference, text).with_resources(urns);
        draft.edits.push(edit.with_risk_warnings(caution));
    }
}

/// Builds a warning that lists the resources that the state refers to but does not contain. Once
/// `repair` removes those references, a scan can no longer detect that the resources are missing.
fn build_missing_resources_finding<'a>(
    draft: &StateUnderRepair,
    missing_urns: impl Iterator<Item = &'a String>,
    request: &RepairRequest,
) -> Option<Finding> {
    let packages = draft.packages_with_custom_resources();
    let may_be_managed = |urn: &&String| {
        Urn::parse(urn).is_some_and(|urn| {
            urn.provider_package().is_none()
                && KNOWN_PLUGINS.may_be_custom_resource(urn.type_without_parents(), |package| {
                    packages.contains(package)
                })
        })
    };
    let urns: Vec<_> = missing_urns.filter(may_be_managed).collect();
    if urns.is_empty() {
        return None;
    }
    let history_matches =
        urns.iter().filter_map(|urn| Some((urn, request.resources_found_in_history.get(*urn)?)));
    let in_history = history_matches.take(MAX_EVIDENCE_LINES).map(|(urn, history_match)| {
        let reason = if history_match.possibly_deleted_from_cloud {
            "a later update may have deleted it, or it was moved or removed on purpose"
        } else {
            "either another resource now has the same id, or this resource's secrets can no \
             longer be decrypted"
        };
        format!(
            "{} is in the older state {}, but was not restored: {reason}.",
            DisplayName(urn),
            history_match.file
        )
    });
    let message = format!(
        "The state is missing {}. The next update creates any missing resource that the program \
         still declares",
        text::count_with_noun(urns.len(), "resource")
    );
    let finding = Finding::new(Code::ResourceLost, Severity::Warning, message)
        .with_confidence(Confidence::Possible)
        .with_stacks([StackId(0)])
        .with_resources(urns.iter().map(|urn| redact_urn(urn)))
        .with_evidence("Resources that depend on a recreated resource may be replaced too.")
        .with_evidence_sentences(in_history)
        .with_fix_step(
            "If these resources were deleted or removed from the program on purpose, there is \
            nothing to do.",
        )
        .with_alternative_fix(
            "Or, if the objects still exist, run this repair again with `--restore NAME` for each \
             resource. If the backend's history does not have these resources, add \
             `--restore-from FILE` with an older state that does.",
        );
    Some(finding)
}
