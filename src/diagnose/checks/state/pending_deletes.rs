//! `pending-deletes`: a replacement stopped halfway, and the next update will finish it.

use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::{FixStepPurpose, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, listing};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::PendingDeletes;

const NEXT_UPDATE_DELETES_NOTE: &str = "The next update deletes every entry marked `delete`, \
    whatever the program declares, and even if the entry has `protect`.";
const REMOVE_PENDING_DELETE_ENTRIES_ADVICE: &str = "remove only the entries for these URNs that \
    have `\"delete\": true`. Keep the other entries with the same URNs";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, _, health| {
        let deletes = &health.pending_deletes;
        if !deletes.old_copies_still_in_use.is_empty() {
            Some(finding_for_delete_of_live_object(stack_name, deletes))
        } else if !deletes.old_copies_possibly_in_use.is_empty() {
            Some(possibly_unsafe_delete_finding(stack_name, deletes))
        } else {
            unfinished_replacements_finding(stack_name, deletes)
        }
    })
}

/// Describes how many unfinished replacements the stack has besides those that the finding lists.
///
/// The text does not suggest finishing them with an update. An update deletes every entry marked
/// `delete`, including the listed ones, whose cloud objects may still be in use by live resources.
fn describe_unlisted_replacements(deletes: &PendingDeletes, listed_count: usize) -> Option<String> {
    let total_count = deletes.old_copies.count.saturating_add(deletes.pending_replacements.count);
    (total_count > listed_count).then(|| {
        let others =
            text::count_with_noun(total_count - listed_count, "more unfinished replacement");
        format!("The stack has {others}. Fix the ones listed here, then scan the stack again.")
    })
}

fn finding_for_delete_of_live_object(stack_name: &str, deletes: &PendingDeletes) -> Finding {
    let urns = &deletes.old_copies_still_in_use;
    let count = text::count_with_noun(urns.count, "pending delete");
    let message = format!(
        "{stack_name} has {count} that would delete a cloud object still used by a resource that \
         is not marked for deletion"
    );
    let finding = Finding::new(Code::PendingDeletes, Severity::Error, message)
        .with_evidence(
            "A resource marked `delete` has the same type, ID and cloud location (such as the \
             region) as a resource that is not marked for deletion.",
        )
        .with_evidence(NEXT_UPDATE_DELETES_NOTE)
        .with_evidence_sentences(describe_unlisted_replacements(deletes, urns.count))
        .with_fix_steps([Step::precaution("Do not run an update until the state is fixed.")])
        .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
            REMOVE_PENDING_DELETE_ENTRIES_ADVICE,
        ));
    listing::with_resource_urns(finding, urns)
}

fn possibly_unsafe_delete_finding(stack_name: &str, deletes: &PendingDeletes) -> Finding {
    let urns = &deletes.old_copies_possibly_in_use;
    let count = text::count_with_noun(urns.count, "pending delete");
    let message = format!(
        "{stack_name} has {count} with the same ID as a resource that is not marked for \
         deletion"
    );
    let finding = Finding::new(Code::PendingDeletes, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_evidence(
            "The state does not show whether the two resources with this ID are the same cloud \
             object.",
        )
        .with_evidence(NEXT_UPDATE_DELETES_NOTE)
        .with_evidence_sentences(describe_unlisted_replacements(deletes, urns.count))
        .with_follow_up_question(Some(
            "Do the two entries in the state, with and without `delete`, refer to the same object \
             in the cloud?",
        ))
        .with_fix_step(
            "Before any update, check in the cloud whether the two entries are separate objects. \
             If there are two objects, delete the old one in the cloud. If both entries are the \
             same object, do not delete it.",
        )
        .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
            REMOVE_PENDING_DELETE_ENTRIES_ADVICE,
        ));
    listing::with_resource_urns(finding, urns)
}

fn unfinished_replacements_finding(stack_name: &str, deletes: &PendingDeletes) -> Option<Finding> {
    let PendingDeletes { old_copies, pending_replacements, .. } = deletes;
    let parts = [(old_copies, "pending delete"), (pending_replacements, "pending replacement")];
    let parts = parts.iter().filter(|(urns, _)| !urns.is_empty());
    let counts: Vec<_> =
        parts.map(|(urns, noun)| text::count_with_noun(urns.count, noun)).collect();
    if counts.is_empty() {
        return None;
    }
    let message = format!("{stack_name} has {}", text::join_with_and(counts));
    let mut finding = Finding::new(Code::PendingDeletes, Severity::Warning, message)
        .with_evidence_sentences((!old_copies.is_empty()).then_some(NEXT_UPDATE_DELETES_NOTE))
        .with_evidence_sentences((!pending_replacements.is_empty()).then_some(
            "The cloud object of an entry marked `pendingReplacement` has been deleted, unless the \
             entry has `retainOnDelete`. The next update creates a new object.",
        ))
        .with_fix_steps([
            Step::precaution("Make sure that no update is running."),
            Step::with_stack_action("Keep a copy of the state.", StackAction::BackUpState)
                .with_purpose(FixStepPurpose::PrepareForFix),
            Step::with_stack_action(
                "Run one update to finish the replacements.",
                StackAction::Update,
            ),
        ]);
    if !old_copies.is_empty() {
        finding = finding
            .with_fix_steps([Step::start_alternative_fix_if(
                "if every update fails on the same delete",
            )])
            .with_fix_step(
                "Delete the old object in the cloud, or confirm that it is already gone.",
            )
            .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
                "remove only the old object's entry, which has `\"delete\": true`. Keep the other \
                 entries with the same URN",
            ));
    }
    Some(listing::with_resource_urns(
        listing::with_resource_urns(finding, old_copies),
        pending_replacements,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};
    use crate::state::facts::MAX_LISTED_ITEMS;

    /// A stack with the live resource `queue` and an entry `old` that is pending deletion.
    fn scenario_with_pending_delete(mut fields: Value) -> Scenario {
        fields["delete"] = true.into();
        Scenario::with_resource("old", &fields)
    }

    fn advises_update(finding: &Finding) -> bool {
        finding.fix.iter().any(|step| step.purpose == FixStepPurpose::UpdateStack)
    }

    #[test]
    fn a_delete_of_a_live_object_is_an_error_under_any_urn() {
        let finding = scenario_with_pending_delete(json!({"id": "queue", "protect": true}))
            .expect_one_finding(check);
        assert_eq!((finding.severity, &finding.resources), (Severity::Error, &vec![urn("old")]));
        assert!(!advises_update(&finding));
    }

    #[test]
    fn different_provider_version_still_deletes_the_same_object() {
        let state = State::with_pinned_provider("acme", "1.0.0")
            .provider("acme", "2.0.0")
            .named_queue("queue", &json!({"delete": true}));
        assert_eq!(Scenario::new().stack(state).finding_summary(check), "error pending-deletes");
    }

    #[test]
    fn delete_that_affects_no_live_resource_is_a_warning() {
        for fields in [
            json!({}),
            json!({"id": "queue", "retainOnDelete": true}),
            json!({"id": "queue", "external": true}),
        ] {
            let finding = scenario_with_pending_delete(fields).expect_one_finding(check);
            assert!(finding.severity == Severity::Warning && advises_update(&finding));
        }
    }

    #[test]
    fn same_id_in_another_location_asks_the_user() {
        let finding =
            scenario_with_pending_delete(json!({"id": "queue", "inputs": {"region": "west"}}))
                .expect_one_finding(check);
        assert!(finding.severity == Severity::Warning && finding.follow_up_question.is_some());
        assert!(!advises_update(&finding));
    }

    #[test]
    fn same_id_and_arn_under_another_type_asks_the_user() {
        let advises_update_with = |old_type: &str, old_arn: &str| {
            let fields = |arn: &str| json!({"id": "logs", "outputs": {"arn": arn}});
            let mut old = fields(old_arn);
            old["delete"] = true.into();
            let state = State::with_pinned_provider("acme", "1.0.0")
                .resource("acme:index:Bucket", &fields("arn:aws:s3:::logs"))
                .resource(old_type, &old);
            advises_update(&Scenario::new().stack(state).expect_one_finding(check))
        };
        assert!(!advises_update_with("acme:index:BucketV2", "arn:aws:s3:::logs"));
        assert!(advises_update_with("acme:index:BucketPolicy", "arn:aws:s3:::logs"));
        assert!(advises_update_with("acme:index:BucketV2", "arn:aws-cn:s3:::logs"));
    }

    #[test]
    fn many_pending_replacements_are_one_finding() {
        let add = |state: State, n: usize| {
            state.named_queue(&n.to_string(), &json!({"pendingReplacement": true}))
        };
        let state = (0..300).fold(State::with_pinned_provider("acme", "1.0.0"), add);
        let finding = Scenario::new().stack(state).expect_one_finding(check);
        assert_eq!(finding.message, "shop/dev has 300 pending replacements");
        assert_eq!(finding.resources.len(), MAX_LISTED_ITEMS);
    }

    #[test]
    fn stack_without_pending_deletes_is_not_reported() {
        assert_eq!(Scenario::with_installed_plugin().finding_summary(check), "");
    }
}
