//! `shared-cloud-id`: several live resources manage the same cloud object, so deleting any one of
//! them deletes the object for all of them.

use crate::core::urn::{self, Urn};
use crate::core::{Confidence, Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, listing};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{CloudObjectsWithMultipleOwners, UrnList};

/// A finding's evidence describes at most this many of the cloud objects that several resources
/// share.
const MAX_CLOUD_OBJECTS_IN_EVIDENCE: usize = 5;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, _, health| {
        let shared = &health.shared_cloud_objects;
        (shared.count > 0).then(|| shared_cloud_id_finding(stack_name, shared))
    })
}

fn shared_cloud_id_finding(
    stack_name: &str,
    CloudObjectsWithMultipleOwners { count, owner_urns_per_cloud_object: owners }: &CloudObjectsWithMultipleOwners,
) -> Finding {
    let objects = text::count_with_noun(*count, "object");
    let message = format!("{stack_name} has {objects} managed by more than one resource");
    let finding = Finding::new(Code::SharedCloudId, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_evidence_sentences(
            owners
                .iter()
                .take(MAX_CLOUD_OBJECTS_IN_EVIDENCE)
                .filter_map(describe_resources_sharing_id),
        )
        .with_evidence(
            "Removing or replacing one of these resources deletes the cloud object that the \
             others still use.",
        )
        .with_evidence_sentences((*count > owners.len()).then(|| {
            format!(
                "Only the resources of the first {} shared cloud objects are listed.",
                owners.len()
            )
        }))
        .with_fix_step(
            "First confirm in the cloud that these resources are the same object. If they are \
             separate objects, change nothing, because the steps below would leave an object \
             unmanaged.",
        )
        .with_fix_step(
            "Choose one resource to keep for each object, and remove the others from the program. \
             Do not run an update yet, because the update would delete the shared cloud object.",
        )
        .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
            "remove the entries of the resources that you removed from the program. Do not mark \
             them `delete`. Change every reference to a removed resource to the URN of the \
             resource that you kept",
        ));
    owners.iter().fold(finding, listing::with_resource_urns)
}

fn describe_resources_sharing_id(owners: &UrnList) -> Option<String> {
    let urns = || owners.listed.iter().filter_map(|it| Urn::parse(it));
    let type_name = urn::short_type_token(urns().next()?.type_without_parents());
    Some(format!(
        "{} have the same id and the same type, {type_name}.",
        listing::format_key_list(urns().map(|it| it.name))
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};

    /// A stack with resources `a` and `b`, which have the same ID unless their fields override it.
    fn scenario_with_two_resources(a: &Value, b: &Value) -> Scenario {
        let with_id = |fields: &Value| {
            let mut fields = fields.clone();
            fields.as_object_mut().unwrap().entry("id").or_insert("same".into());
            fields
        };
        let state = State::with_provider_settings("acme", &json!({"region": "east"}));
        Scenario::new().stack(state.named_queue("a", &with_id(a)).named_queue("b", &with_id(b)))
    }

    #[test]
    fn an_object_that_was_imported_again_is_shared() {
        let imported = json!({"inputs": {"region": "east", "zoneId": "z", "size": "large"}});
        assert_eq!(
            scenario_with_two_resources(&json!({}), &imported).expect_one_finding(check).resources,
            [urn("a"), urn("b")]
        );
    }

    #[test]
    fn entry_that_cannot_delete_the_object_is_not_reported() {
        for fields in [
            json!({"external": true}),
            json!({"retainOnDelete": true}),
            json!({"delete": true}),
            json!({"pendingReplacement": true}),
            json!({"viewOf": urn("a")}),
            json!({"type": "acme:index:QueuePolicy"}),
            json!({"urn": urn("a")}),
        ] {
            assert_eq!(
                scenario_with_two_resources(&json!({}), &fields).finding_summary(check),
                "",
                "{fields}"
            );
        }
    }

    #[test]
    fn same_id_in_different_locations_is_not_shared() {
        assert_eq!(
            scenario_with_two_resources(&json!({"outputs": {"region": "west"}}), &json!({}))
                .finding_summary(check),
            ""
        );
        for (side, key) in [
            ("inputs", "bucket"),
            ("inputs", "apiId"),
            ("inputs", "scalableDimension"),
            ("outputs", "arn"),
        ] {
            let (a, b) = (json!({side: {key: "a"}}), json!({side: {key: "b"}}));
            assert_eq!(scenario_with_two_resources(&a, &b).finding_summary(check), "", "{key}");
            assert_eq!(
                scenario_with_two_resources(&a, &a).finding_summary(check),
                "warning shared-cloud-id",
                "{key}"
            );
        }
    }

    #[test]
    fn encrypted_locations_are_not_assumed_equal() {
        let bucket = |ciphertext: &str| {
            json!({"inputs": {"bucket": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
                                         "ciphertext": ciphertext}}})
        };
        assert_eq!(
            scenario_with_two_resources(&bucket("a"), &bucket("b")).finding_summary(check),
            ""
        );
    }

    #[test]
    fn different_provider_configuration_counts_as_a_different_account() {
        let state = State::with_provider_settings("acme", &json!({"context": "blue"}))
            .named_queue("a", &json!({"id": "queue"}))
            .provider("acme", "2.0.0")
            .named_queue("queue", &json!({}));
        assert_eq!(Scenario::new().stack(state).finding_summary(check), "");
    }

    #[test]
    fn ids_that_do_not_identify_a_cloud_object_are_ignored() {
        for fields in [
            json!({"id": "none"}),
            json!({"id": "2025-03-05T09:30:00Z"}),
            json!({"type": "random:index/randomPet:RandomPet"}),
            json!({"type": "aws:autoscaling/notification:Notification"}),
            json!({"type": "digitalocean:index/projectResources:ProjectResources"}),
            json!({"type": "kubernetes:apps/v1:DeploymentPatch"}),
        ] {
            assert_eq!(
                scenario_with_two_resources(&fields, &fields).finding_summary(check),
                "",
                "{fields}"
            );
        }
    }
}
