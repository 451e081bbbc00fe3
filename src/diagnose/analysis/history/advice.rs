//! Adds history to findings: which update introduced the problem, and how to roll it back.

use std::collections::HashSet;

use super::timeline::{Rollback, StackTimeline, WhenProblemAppeared, prevents_loading_state};
use crate::core::text::count_with_noun;
use crate::core::urn::resource_name_from_urn;
use crate::core::{ChangeKind, time};
use crate::diagnose::advice::{StackAction, Step};
use crate::diagnose::analysis::changes::DiffEntry;
use crate::diagnose::checks::listing;
use crate::diagnose::checks::restore::{PREVIEW_AFTER_RESTORE_TEXT, restore_checkpoint_steps};
use crate::diagnose::finding::Finding;
use crate::input::facts::{SavedStateLocation, UpdateRecord};
use crate::state::facts::{StackId, StackState};

/// The maximum number of stacks for which a finding says which update introduced the problem.
const MAX_STACKS_WITH_HISTORY_PER_FINDING: usize = 3;
const MAX_LISTED_RESOURCE_NAMES: usize = 10;
const SHORT_COMMIT_LENGTH: usize = 7;

pub fn add_history_to_findings(
    findings: &mut Vec<Finding>,
    timelines: &[StackTimeline],
    stacks: &[StackState],
) {
    let mut stacks_with_rollback = HashSet::new();
    let with_history = |mut finding: Finding| {
        let finding_timelines: Vec<_> = (timelines.iter())
            .filter_map(|it| Some((it, it.current_stack.filter(|id| finding.stacks.contains(id))?)))
            .take(MAX_STACKS_WITH_HISTORY_PER_FINDING)
            .collect();
        for (timeline, id) in finding_timelines {
            let start = timeline.first_appearance_by_finding_code.get(&finding.code);
            let sentence = start.map(|start| describe_when_problem_started(timeline, *start));
            let prefix = if finding.stacks.len() > 1 {
                format!("{}: ", timeline.stack_name)
            } else {
                String::new()
            };
            finding = finding.with_evidence_sentences(sentence.map(|it| prefix + &it));
            if let Some(rollback) =
                timeline.possible_rollback.as_ref().filter(|_| prevents_loading_state(&finding))
                && stacks_with_rollback.insert(id)
            {
                finding = match &rollback.old_stack_name {
                    Some(old_name) => finding.with_evidence(format!(
                        "Do not roll back. The last state that Pulumi can load has the URNs of \
                         {old_name}, so the next update would delete and recreate every resource."
                    )),
                    None => finding.with_fix_steps(rollback_steps(
                        timeline,
                        rollback,
                        id,
                        &stacks[id.0],
                    )),
                };
            }
        }
        finding
    };
    *findings = std::mem::take(findings).into_iter().map(with_history).collect();
}

fn describe_when_problem_started(timeline: &StackTimeline, start: WhenProblemAppeared) -> String {
    let update = |index: usize| describe_update(&timeline.entries[index].update_record);
    match start {
        // Say "first appears" instead of "was caused by", because the cause may be something that
        // happened just before the update.
        WhenProblemAppeared::InUpdateAtIndex(index) => {
            format!("The problem first appears in the state left by {}.", update(index))
        }
        WhenProblemAppeared::InOrBeforeUpdate(index) => format!(
            "The problem is already in the state left by {}. The state before that update is not \
             available.",
            update(index)
        ),
        WhenProblemAppeared::BeforeOldestTimelineEntry => {
            "The problem is older than the updates that stackscan read from the history. Use \
             `--limit` to read more."
                .into()
        }
        WhenProblemAppeared::AfterLastReadableUpdate(index) => format!(
            "The problem appeared after the last state in the history, which is from {}. The cause \
             is an interrupted or running update, an import or an edit of the state.",
            update(index)
        ),
    }
}

/// Returns text such as "the failed update of 2026-03-05T09:30:00Z (commit 4f2a9c1 by ci)".
fn describe_update(record: &UpdateRecord) -> String {
    let failed = if record.result.as_deref() == Some("failed") { "failed " } else { "" };
    let kind = record.kind.as_deref().unwrap_or("update");
    let time =
        record.end_or_start_time.and_then(time::format_rfc3339).map(|time| format!(" of {time}"));
    let commit = record.commit.as_ref().map(|commit| {
        let commit: String = commit.chars().take(SHORT_COMMIT_LENGTH).collect();
        let author = record.author.as_ref().map(|author| format!(" by {author}"));
        format!(" (commit {commit}{})", author.unwrap_or_default())
    });
    format!("the {failed}{kind}{}{}", time.unwrap_or_default(), commit.unwrap_or_default())
}

fn rollback_steps(
    timeline: &StackTimeline,
    rollback: &Rollback,
    id: StackId,
    stack: &StackState,
) -> Vec<Step> {
    let record = &timeline.entries[rollback.last_loadable_update_index].update_record;
    let restore = match (&record.saved_state_location, &stack.full_name, &stack.backend) {
        (
            Some(SavedStateLocation::File { path, restore_destination }),
            Some(name),
            Some(backend),
        ) => restore_checkpoint_steps(
            name,
            stack.deployment_tool,
            backend.state_directory.as_ref(),
            path,
            restore_destination,
        ),
        (Some(SavedStateLocation::VersionInPulumiCloud(version)), ..) => vec![
            Step::with_stack_action(
                "Export the older state.",
                StackAction::ExportEarlierStateVersion(*version),
            ),
            Step::with_stack_action("Import the older state.", StackAction::ImportEditedFile),
            Step::with_stack_action(
                format!("Run a preview. {PREVIEW_AFTER_RESTORE_TEXT}"),
                StackAction::Preview,
            ),
        ],
        _ => return Vec::new(),
    };
    let heading = format!(
        "Or roll {} back to the last state that Pulumi can load, which was left by {}:",
        timeline.stack_name,
        describe_update(record)
    );
    let later_updates = timeline.entries.len() - rollback.last_loadable_update_index - 1;
    let caution = describe_what_rollback_loses(&rollback.undone_changes, later_updates, stack);
    let secrets_caution = rollback.secrets_provider_has_changed.then(|| {
        "The older state uses a different passphrase or secrets provider. To decrypt it, you need \
         the old passphrase or key, and the stack's settings file from when that state was saved."
            .to_owned()
    });
    let preparation =
        [Some(caution), secrets_caution, Some("Make sure that no update is running.".into())]
            .into_iter()
            .flatten()
            .map(Step::precaution);
    ([Step::alternative(heading)].into_iter().chain(preparation).chain(restore))
        .map(|step| Step { stacks: Some(vec![id]), ..step })
        .collect()
}

fn describe_what_rollback_loses(
    changes: &[DiffEntry],
    later_updates: usize,
    current: &StackState,
) -> String {
    let resources = |before: bool, after: bool| {
        let changes = changes.iter().filter(|it| {
            it.kind == ChangeKind::Resource
                && (it.value_before.is_some(), it.value_after.is_some()) == (before, after)
        });
        list_resource_names(changes.map(|it| &*it.changed_item_name).collect())
    };
    let updates = match later_updates {
        0 => String::new(),
        count => format!(", including {}", count_with_noun(count, "later update")),
    };
    let pending = current.pending_operations.iter().map(|it| &*it.urn).collect();
    let effects = [
        resources(false, true).map(|it| {
            format!("Pulumi will stop tracking {it}, which will still exist in the cloud.")
        }),
        resources(true, true).map(|it| format!("The state will again record the old ID for {it}.")),
        resources(true, false).map(|it| {
            format!("Pulumi will again track {it}, which may no longer exist in the cloud.")
        }),
        resources(false, true).and(resources(true, false)).map(|_| {
            "If one of these resources was only renamed, the rollback restores its old name. Redo \
             the rename in the state before you update, or Pulumi will delete the resource."
                .into()
        }),
        list_resource_names(pending)
            .map(|it| format!("Pulumi will forget the pending operations on {it}.")),
    ];
    let opening = format!(
        "Check what you would lose. The rollback discards every change made since that state was \
         saved{updates}. Edits such as `pulumi state protect` are undone too."
    );
    [opening].into_iter().chain(effects.into_iter().flatten()).collect::<Vec<_>>().join(" ")
}

fn list_resource_names(urns: Vec<&str>) -> Option<String> {
    let names: Vec<_> = urns.into_iter().map(resource_name_from_urn).collect();
    (!names.is_empty()).then(|| {
        listing::format_names_with_limit(&names, MAX_LISTED_RESOURCE_NAMES, "more resource")
    })
}
