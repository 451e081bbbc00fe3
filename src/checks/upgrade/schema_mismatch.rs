//! `resource-type-removed`, `resource-type-renamed` and `input-incompatible`, by a target's schema.

use std::collections::HashSet;

use crate::base::{Code, Confidence, Severity};
use crate::checks::CheckContext;
use crate::checks::shared::components;
use crate::facts::{InputProblem, MismatchKind, SchemaMismatch};
use crate::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.each_stack().filter(|(_, it)| !it.schema_mismatches.is_empty()) {
        let moving: HashSet<_> = (stack.all_providers())
            .filter(|it| it.package_version.as_ref() != context.target_of(stack, &it.package))
            .map(|it| &it.package)
            .collect();
        let mut found = Vec::new();
        for SchemaMismatch { package, urn, type_token, kind } in &stack.schema_mismatches {
            let target = context.target_of(stack, package);
            // Providers have types and stored shapes that their own schemas lack.
            if target.is_none() || moving.contains(package) {
                let finding = finding(type_token, kind).plugin(&**package).wanted(target);
                found.push(finding.stacks([id]).resources([urn]));
            }
        }
        findings.extend(components::by_declarer(stack, found));
    }
    findings
}

fn finding(token: &str, kind: &MismatchKind) -> Finding {
    let of_type = match kind {
        MismatchKind::TypeRemoved => {
            let message = format!("The target's schema has no type {token}");
            Finding::new(Code::ResourceTypeRemoved, Severity::Warning, message)
                .confidence(Confidence::Likely)
                .fix(format!(
                    "Move each {token} to its successor with an alias, or take it out of the \
                     state first."
                ))
        }
        MismatchKind::TypeRenamed { to } => {
            let message = format!("The target renames {token} to {to}");
            Finding::new(Code::ResourceTypeRenamed, Severity::Warning, message).fix(format!(
                "Use {to} in the program. The provider has an alias, so nothing is replaced."
            ))
        }
        MismatchKind::TypeDeprecated => deprecated(token),
        MismatchKind::Input { property, problem, ignored } => {
            return of_input(token, property, *problem, *ignored).cause((token, property, problem));
        }
    };
    of_type.cause(token)
}

fn deprecated(what: &str) -> Finding {
    Finding::new(Code::MajorUpgrade, Severity::Note, format!("The target deprecates {what}"))
}

fn of_input(token: &str, property: &str, problem: InputProblem, is_ignored: bool) -> Finding {
    let input = format!("`{property}` of {token}");
    let message = match problem {
        InputProblem::Deprecated => return deprecated(&input),
        InputProblem::Removed => format!("{input} is not in the target"),
        InputProblem::Required => format!("{input} is required by the target, and not set"),
        InputProblem::Shape { stored, expected } => {
            format!("{input} is stored as {stored}, and the target expects {expected}")
        }
    };
    let finding = Finding::new(Code::InputIncompatible, Severity::Warning, message)
        .confidence(Confidence::Likely)
        .fix(format!("Change `{property}` of each {token} in the program."));
    if !is_ignored {
        return finding;
    }
    finding.fix(
        "Take it out of `ignoreChanges` for that update, or the new provider receives the stored \
         value.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::scenario::{Scenario, State, urn};

    fn removed_type_moved_to(target: &str) -> String {
        let mut stack = State::using("acme", "2.4.0").read();
        stack.schema_mismatches.push(SchemaMismatch {
            package: "acme".into(),
            urn: urn("a"),
            type_token: "acme:index:Queue".into(),
            kind: MismatchKind::TypeRemoved,
        });
        Scenario::new().stack(stack).upgrade_to(target).summary(check)
    }

    #[test]
    fn a_type_that_the_target_lacks_is_a_warning() {
        assert_eq!(removed_type_moved_to("acme@3.0.0"), "warning resource-type-removed");
    }

    #[test]
    fn a_child_of_a_packaged_component_asks_for_an_upgrade_of_that_package() {
        let fix_below = |parent: &str| {
            let component = serde_json::json!({"type": "kit:index:Net", "custom": false});
            let state = State::using("acme", "2.4.0").provider("kit", "1.0.0");
            let mut stack = state.named("net", &component).read();
            stack.schema_mismatches.push(SchemaMismatch {
                package: "acme".into(),
                urn: format!("urn:pulumi:dev::shop::{parent}$acme:index:Queue::a"),
                type_token: "acme:index:Queue".into(),
                kind: MismatchKind::TypeRemoved,
            });
            Scenario::new().stack(stack).upgrade_to("acme@3.0.0").only(check).fix.remove(0).text
        };
        assert!(fix_below("my:index:App$kit:index:Net").starts_with("Upgrade kit "));
        assert!(fix_below("eks:index:Cluster").starts_with("Upgrade eks "));
        for own in ["my:index:App", "acme:index:Topic"] {
            assert!(!fix_below(own).starts_with("Upgrade"), "{own}");
        }
    }

    #[test]
    fn a_stack_that_is_on_the_target_already_is_fine() {
        assert_eq!(removed_type_moved_to("acme@2.4.0"), "");
    }
}
