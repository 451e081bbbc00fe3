//! `init-failed`: a resource was created or updated, and never became ready.

use crate::core::{Severity, text};
use crate::diagnose::advice::StackAction;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::listing;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, _, health| {
        if health.init_failed.is_empty() {
            return None;
        }
        let count = text::count_with_noun(health.init_failed.count, "resource");
        let message = format!("{stack_name} has {count} that never became ready");
        let finding = Finding::new(Code::InitFailed, Severity::Note, message)
            .with_evidence(
                "The provider's error is in `initErrors`. The error is not shown here because it \
                 may contain sensitive values.",
            )
            .with_fix_step(
                "Read `initErrors` in the state, and fix the cause in the cloud or in the program.",
            )
            .with_fix_stack_action(
                "Run an update to make the provider try again.",
                StackAction::Update,
            );
        Some(listing::with_resource_urns(finding, &health.init_failed))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, urn};

    #[test]
    fn finding_shows_the_resource_but_not_the_error_text() {
        let finding = Scenario::with_resource("api", &json!({"initErrors": ["hunter2"]}))
            .expect_one_finding(check);
        assert_eq!((finding.severity, &finding.resources), (Severity::Note, &vec![urn("api")]));
        assert!(!format!("{finding:?}").contains("hunter2"));
    }

    #[test]
    fn empty_init_errors_output_properties_and_deleted_entries_are_ignored() {
        for fields in [
            json!({"initErrors": []}),
            json!({"initErrors": null}),
            json!({"outputs": {"initErrors": ["a"]}}),
            json!({"initErrors": ["a"], "delete": true}),
        ] {
            assert_eq!(
                Scenario::with_resource("api", &fields).finding_summary(check),
                "",
                "{fields}"
            );
        }
    }
}
