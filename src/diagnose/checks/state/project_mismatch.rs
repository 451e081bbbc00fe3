//! `project-mismatch`: URNs contain a different stack or project name than the program uses, so an
//! update treats those resources as removed.

use std::collections::BTreeSet;

use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::restore::MOVE_SETTINGS_BEFORE_RENAME_TEXT;
use crate::diagnose::checks::shared::{fix_steps, listing};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{ResourcesForeignToStack, StackState, UrnList};

const WHY_UPDATE_DELETES_RESOURCES: &str = "Every URN contains the stack name and the project \
    name. An update deletes resources whose URNs the program does not register.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::from_iter(check_renamed_project(context));
    for (id, stack, health) in context.stacks_with_health_data() {
        let stack_name = context.stack_name(id);
        let ResourcesForeignToStack { of_other_stacks, of_other_projects, extra_root_resources } =
            &health.resources_foreign_to_stack;
        let stack_findings = [
            check_urns_from_other_stack_or_project(
                stack_name,
                "stack",
                Severity::Error,
                of_other_stacks,
            )
            .map(|it| it.with_evidence("`pulumi stack import` rejects URNs from another stack.")),
            check_urns_from_other_stack_or_project(
                stack_name,
                "project",
                Severity::Warning,
                of_other_projects,
            ),
            check_extra_root_resources(stack_name, extra_root_resources),
            check_checkpoint_name_matches_urns(stack_name, stack),
        ];
        findings.extend(
            stack_findings.into_iter().flatten().map(|it| it.with_stack_named_in_message(id)),
        );
    }
    findings
}

fn check_urns_from_other_stack_or_project(
    stack_name: &str,
    urn_part: &str,
    severity: Severity,
    urns: &UrnList,
) -> Option<Finding> {
    (!urns.is_empty()).then(|| {
        let message = format!(
            "{stack_name} has {} from another {urn_part}",
            text::count_with_noun(urns.count, "URN")
        );
        let finding = Finding::new(Code::ProjectMismatch, severity, message)
            .with_evidence(WHY_UPDATE_DELETES_RESOURCES)
            .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
                "correct the stack name and project name in these URNs and in every reference to \
                 them. Remove an entry only if the same resource is also in another stack's \
                 state. If a corrected URN is already in the state, the two entries may be \
                 separate cloud objects: check in the cloud, and keep only the entry that you need",
            ));
        listing::with_resource_urns(finding, urns)
    })
}

fn check_extra_root_resources(stack_name: &str, urns: &UrnList) -> Option<Finding> {
    (!urns.is_empty()).then(|| {
        let message = format!("{stack_name} has {} root resources", urns.count.saturating_add(1));
        let finding = Finding::new(Code::ProjectMismatch, Severity::Warning, message)
            .with_evidence(
                "A program registers one `pulumi:pulumi:Stack`. An update deletes any extra root \
                 resources, and also deletes their children unless the program registers those \
                 children.",
            )
            .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
                "remove only the root resources listed here, and change every reference to them \
                 (for example their children's `parent`) to the URN of the remaining \
                 `pulumi:pulumi:Stack` resource",
            ));
        listing::with_resource_urns(finding, urns)
    })
}

/// Reports a checkpoint whose file name does not match its URNs. A self-managed backend takes the
/// stack name from the file, which may have been copied or moved.
fn check_checkpoint_name_matches_urns(stack_name: &str, stack: &StackState) -> Option<Finding> {
    if !stack.is_checkpoint_in_backend() {
        return None;
    }
    let stored_name = stack.full_name.as_deref()?;
    stack.has_urns_of_other_stack(stored_name).then(|| {
        let message = format!(
            "The checkpoint of {stored_name} contains the URNs of a different stack, {stack_name}"
        );
        Finding::new(Code::ProjectMismatch, Severity::Warning, message)
            .with_evidence(WHY_UPDATE_DELETES_RESOURCES)
            .with_fix_step("Do not run an update on this stack.")
            .with_fix_step(format!(
                "If the checkpoint file was moved, or was restored from before the stack was \
                 renamed, make a backup. Then rename or move the file to match the stack and \
                 project in its URNs, and use `pulumi stack rename`. \
                 {MOVE_SETTINGS_BEFORE_RENAME_TEXT} Update only if a preview replaces nothing."
            ))
            .with_fix_step(
                "If the file is instead a copy of another stack's file, move it out of the backend.",
            )
    })
}

/// Reports that none of the stacks belong to the project, which suggests that the project was
/// renamed. Reports nothing for `stackscan upgrade`, which lists those stacks as not checked.
fn check_renamed_project(context: &CheckContext) -> Option<Finding> {
    if context.upgrade_plan.is_some() {
        return None;
    }
    // Skip SST apps, because renaming an app starts a new state and leaves the old state unchanged.
    let project = context.project.filter(|project| project.deployment_tool().is_pulumi())?;
    let stacks = context.stacks.iter().filter(|stack| stack.deployment_tool.is_pulumi());
    let stack_projects: BTreeSet<_> = stacks.flat_map(|stack| &stack.project).collect();
    if stack_projects.is_empty() || context.project_stacks().next().is_some() {
        return None;
    }
    let message = format!(
        "The project is named `{}`, but the stacks belong to {}",
        project.name,
        listing::format_key_list(stack_projects)
    );
    let finding = Finding::new(Code::ProjectMismatch, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_paths([&project.file])
        .with_stacks(context.stacks_with_ids().map(|(id, _)| id))
        .with_evidence(WHY_UPDATE_DELETES_RESOURCES)
        .with_follow_up_question(Some(
            "Was this project renamed, or do the stacks belong to another program?",
        ))
        .with_fix_step(
            "If the project was renamed, restore its old `name` before running any update.",
        )
        .with_fix_stack_action("Keep a copy of the state.", StackAction::BackUpState)
        .with_fix_step(
            "If you still want to rename the project, run `pulumi stack rename` on each stack with \
             a full name that includes the new project. That command rewrites the URNs. Then \
             change `name` in the project file, and the project prefix of the keys in each \
             `Pulumi.STACK.yaml`. Update only if a preview replaces nothing.",
        )
        .with_fix_steps([Step::start_alternative_fix_if("if the stacks belong to another program")])
        .with_fix_step("Pass that program's directory to `--project`.");
    Some(finding)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::core::urn::ROOT_STACK_TYPE;
    use crate::diagnose::checks::scenario::{Scenario, State};
    use crate::input::facts::StackBackendInfo;

    #[test]
    fn urn_from_another_stack_is_an_error_and_from_another_project_a_warning() {
        let summary =
            |urn: &str| Scenario::with_resource("a", &json!({"urn": urn})).finding_summary(check);
        assert_eq!(summary("urn:pulumi:prod::shop::a:b:C::a"), "error project-mismatch");
        assert_eq!(summary("urn:pulumi:dev::shop2::a:b:C::a"), "warning project-mismatch");
    }

    #[test]
    fn the_root_that_the_program_registers_is_kept() {
        let urn = |name: &str| format!("urn:pulumi:dev::shop::{ROOT_STACK_TYPE}::{name}");
        let root =
            |name| json!({"urn": urn(name), "type": ROOT_STACK_TYPE, "custom": false, "id": ""});
        let state =
            State::empty().named_queue("a", &root("other")).named_queue("b", &root("shop-dev"));
        assert_eq!(
            Scenario::new().stack(state).expect_one_finding(check).resources,
            [urn("other")]
        );
    }

    #[test]
    fn a_project_with_none_of_the_stacks_may_have_been_renamed() {
        let renamed = || Scenario::with_installed_plugin().project(|it| it.name = "store".into());
        assert_eq!(renamed().finding_summary(check), "warning project-mismatch");
        let own = StackState { project: Some("store".into()), ..StackState::default() };
        assert_eq!(renamed().stack(own).finding_summary(check), "");
        assert_eq!(renamed().upgrade_to("acme@3.0.0").finding_summary(check), "");
    }

    #[test]
    fn checkpoint_name_must_match_its_urns() {
        let stored_as = |name: &str| {
            let (backend, full_name) = (Some(StackBackendInfo::default()), Some(name.into()));
            let stack = StackState {
                backend,
                full_name,
                ..State::with_pinned_provider("acme", "1.0.0").read()
            };
            Scenario::new().stack(stack).finding_summary(check)
        };
        assert_eq!(stored_as("organization/shop/prod"), "warning project-mismatch");
        assert_eq!(stored_as("organization/shop/dev") + &stored_as("dev"), "");
    }

    #[test]
    fn missing_root_and_foreign_urns_in_outputs_are_not_reported() {
        let outputs = json!({"outputs": {"vpc": "urn:pulumi:prod::net::a:b:C::a"}});
        let state = State::with_pinned_provider("acme", "1.0.0").named_queue("reference", &outputs);
        assert_eq!(Scenario::new().stack(state).runtime("yaml").finding_summary(check), "");
    }
}
