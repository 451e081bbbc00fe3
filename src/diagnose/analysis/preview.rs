//! Checks the output of `pulumi preview` for destructive changes.

use std::cmp::Reverse;

use super::Analysis;
use super::resolve::unique_stack_names;
use crate::core::{NotCheckedItem, NotCheckedTopic, text};
use crate::diagnose::checks::{PREVIEW_CHECKS, PreviewContext};

pub fn analyse_preview(context: &PreviewContext) -> Analysis {
    let mut findings: Vec<_> = PREVIEW_CHECKS.iter().flat_map(|check| check(context)).collect();
    // The sort is stable, so among equally severe findings, a replacement stays ahead of the
    // further replacements that it causes.
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Analysis {
        stack_names: unique_stack_names(context.stacks),
        findings,
        not_checked_items: [
            warn_about_deletes_not_previewed(context),
            describe_unchecked_stack_outputs(context),
        ]
        .into_iter()
        .flatten()
        .collect(),
        ..Analysis::default()
    }
}

fn warn_about_deletes_not_previewed(
    PreviewContext { preview, .. }: &PreviewContext,
) -> Option<NotCheckedItem> {
    let deletes_first = preview.replacements.iter().any(|it| it.deletes_before_creating);
    (deletes_first && !preview.shows_replacement_steps).then(|| {
        NotCheckedTopic::Stacks.with_message(
            "The update deletes a resource before creating its replacement, which can delete \
             other resources that this preview does not show. Run the preview again with \
             `--show-replacement-steps`.",
        )
    })
}

fn describe_unchecked_stack_outputs(context: &PreviewContext) -> Option<NotCheckedItem> {
    let has_stacks = !context.stacks.is_empty();
    let Some(removed) = &context.preview.removed_outputs else {
        let topic =
            if has_stacks { NotCheckedTopic::Stacks } else { NotCheckedTopic::RoutineLimitation };
        return Some(topic.with_message(
            "Could not check whether the update removes stack outputs, because only an engine \
             event log shows the new outputs.",
        ));
    };
    (!removed.is_empty() && !has_stacks).then(|| {
        NotCheckedTopic::Stacks.with_message(format!(
            "The update removes {}. To check whether other stacks read this stack's outputs, pass \
             the backend to `--state`.",
            text::count_with_noun(removed.len(), "stack output")
        ))
    })
}
