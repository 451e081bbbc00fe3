//! `shared-cloud-id`: several live resources manage one object, so deleting any takes it from all.

use crate::core::urn::{self, Urn};
use crate::core::{Confidence, Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{listing, remedies};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{SharedObjects, Urns};

/// How many objects get a sentence of their own.
const MAX_DESCRIBED: usize = 5;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let sharing = context.each_health().filter(|(_, _, health)| health.shared.count > 0);
    sharing.map(|(id, _, it)| finding(context.name_of(id), &it.shared).named_stack(id)).collect()
}

fn finding(name: &str, SharedObjects { count, owners }: &SharedObjects) -> Finding {
    let objects = text::count(*count, "object");
    let message = format!("{name} has {objects} that more than one resource manages");
    let finding = Finding::new(Code::SharedCloudId, Severity::Warning, message)
        .confidence(Confidence::Likely)
        .evidence(owners.iter().take(MAX_DESCRIBED).filter_map(describe))
        .because("To remove or replace one of them deletes the object that the others still use.")
        .evidence((*count > owners.len()).then(|| {
            format!("Only the resources of the first {} objects are listed.", owners.len())
        }))
        .fix(
            "First check in the cloud that they are one object. If each has its own, change nothing, \
             because the steps below would leave an object unmanaged.",
        )
        .fix(
            "Choose one resource to keep for each object, and take the others out of the program. \
             Run no update yet, as it would delete the object.",
        )
        .steps(remedies::edit_state(
            "remove the entries of the others, and put the kept URN wherever one of theirs is \
             referred to. Do not mark them `delete`",
        ));
    owners.iter().fold(finding, listing::about)
}

fn describe(owners: &Urns) -> Option<String> {
    let urns = || owners.listed.iter().filter_map(|it| Urn::parse(it));
    let kind = urn::display_type(urns().next()?.own_type());
    Some(format!(
        "{} have one id, and are each of the type {kind}.",
        listing::keys(urns().map(|it| it.name))
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};

    /// `a` and `b` with one id, unless their fields say otherwise.
    fn pair(a: &Value, b: &Value) -> Scenario {
        let with_id = |fields: &Value| {
            let mut fields = fields.clone();
            fields.as_object_mut().unwrap().entry("id").or_insert("same".into());
            fields
        };
        let state = State::configured("acme", &json!({"region": "east"}));
        Scenario::new().stack(state.named("a", &with_id(a)).named("b", &with_id(b)))
    }

    #[test]
    fn an_object_that_was_imported_again_is_shared() {
        let imported = json!({"inputs": {"region": "east", "zoneId": "z", "size": "large"}});
        assert_eq!(pair(&json!({}), &imported).only(check).resources, [urn("a"), urn("b")]);
    }

    #[test]
    fn an_entry_that_cannot_delete_the_object_shares_nothing() {
        for fields in [
            json!({"external": true}),
            json!({"retainOnDelete": true}),
            json!({"delete": true}),
            json!({"pendingReplacement": true}),
            json!({"viewOf": urn("a")}),
            json!({"type": "acme:index:QueuePolicy"}),
            json!({"urn": urn("a")}),
        ] {
            assert_eq!(pair(&json!({}), &fields).summary(check), "", "{fields}");
        }
    }

    #[test]
    fn a_name_is_unique_only_in_its_place() {
        assert_eq!(pair(&json!({"outputs": {"region": "west"}}), &json!({})).summary(check), "");
        for (side, key) in [
            ("inputs", "bucket"),
            ("inputs", "apiId"),
            ("inputs", "scalableDimension"),
            ("outputs", "arn"),
        ] {
            let (a, b) = (json!({side: {key: "a"}}), json!({side: {key: "b"}}));
            assert_eq!(pair(&a, &b).summary(check), "", "{key}");
            assert_eq!(pair(&a, &a).summary(check), "warning shared-cloud-id", "{key}");
        }
    }

    #[test]
    fn encrypted_places_are_not_taken_to_be_equal() {
        let bucket = |ciphertext: &str| {
            json!({"inputs": {"bucket": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
                                         "ciphertext": ciphertext}}})
        };
        assert_eq!(pair(&bucket("a"), &bucket("b")).summary(check), "");
    }

    #[test]
    fn another_configuration_is_another_account() {
        let state = State::configured("acme", &json!({"context": "blue"}))
            .named("a", &json!({"id": "queue"}))
            .provider("acme", "2.0.0")
            .named("queue", &json!({}));
        assert_eq!(Scenario::new().stack(state).summary(check), "");
    }

    #[test]
    fn some_ids_name_no_object() {
        for fields in [
            json!({"id": "none"}),
            json!({"id": "2025-03-05T09:30:00Z"}),
            json!({"type": "random:index/randomPet:RandomPet"}),
            json!({"type": "aws:autoscaling/notification:Notification"}),
            json!({"type": "digitalocean:index/projectResources:ProjectResources"}),
            json!({"type": "kubernetes:apps/v1:DeploymentPatch"}),
        ] {
            assert_eq!(pair(&fields, &fields).summary(check), "", "{fields}");
        }
    }
}
