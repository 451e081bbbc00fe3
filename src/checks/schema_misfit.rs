//! `resource-type-removed`, `resource-type-renamed` and `input-incompatible`, by a target's schema.

use super::Case;
use crate::base::{Code, Confidence, Severity};
use crate::facts::{InputProblem, Misfit, MisfitKind};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let of_stack = |(name, stack): (&str, &crate::facts::Stack)| -> Vec<_> {
        let placed = |misfit: &Misfit| {
            let finding = finding(misfit)
                .plugin(&*misfit.package)
                .wanted(case.target_of(stack, &misfit.package));
            finding.stacks([name]).resources([&misfit.urn])
        };
        // Providers have types and stored shapes that their own schemas lack.
        let is_moving = |misfit: &&Misfit| {
            let target = case.target_of(stack, &misfit.package);
            target.is_none()
                || stack
                    .providers_of(&misfit.package)
                    .any(|it| it.package_version.as_ref() != target)
        };
        stack.misfits.iter().filter(is_moving).map(placed).collect()
    };
    case.named_stacks().flat_map(of_stack).collect()
}

fn finding(Misfit { type_token: token, kind, .. }: &Misfit) -> Finding {
    let warning = |code, message: String| Finding::new(code, Severity::Warning, message);
    match kind {
        MisfitKind::TypeRemoved => warning(
            Code::ResourceTypeRemoved,
            format!("The target's schema has no type {token}"),
        )
        .confidence(Confidence::Likely)
        .fix(format!(
            "Move each {token} to its successor with an alias, or take it out of the state first."
        )),
        MisfitKind::TypeRenamed { to } => {
            warning(Code::ResourceTypeRenamed, format!("The target renames {token} to {to}")).fix(
                format!(
                    "Use {to} in the program. The provider has an alias, so nothing is replaced."
                ),
            )
        }
        MisfitKind::TypeDeprecated => Finding::new(
            Code::MajorUpgrade,
            Severity::Note,
            format!("The target deprecates {token}"),
        ),
        MisfitKind::Input { property, problem, ignored } => {
            let what = match problem {
                InputProblem::Deprecated => {
                    return Finding::new(
                        Code::MajorUpgrade,
                        Severity::Note,
                        format!("The target deprecates `{property}` of {token}"),
                    );
                }
                InputProblem::Removed => "is not in the target".into(),
                InputProblem::Required => "is required by the target, and not set".into(),
                InputProblem::Shape { stored, expected } => {
                    format!("is stored as {stored}, and the target expects {expected}")
                }
            };
            let finding =
                warning(Code::InputIncompatible, format!("`{property}` of {token} {what}"))
                    .confidence(Confidence::Likely);
            let finding =
                finding.fix(format!("Change `{property}` of each {token} in the program."));
            if *ignored {
                finding.fix("Take it out of `ignoreChanges` for that update, or the new provider receives the stored value.")
            } else {
                finding
            }
        }
    }
}
