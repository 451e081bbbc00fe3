//! The report types that only the `history` command uses.

use super::change::Change;
use crate::core::{Severity, time};
use crate::diagnose::analysis::changes::DiffEntry;
use crate::diagnose::analysis::history::{StackTimeline, TimelineEntry};
use crate::diagnose::code::Code;
use crate::input::facts::SavedStateLocation;

super::report_part! {
    /// One update, refresh or destroy of a stack. Fields that the backend does not record are null.
    pub struct Update {
        /// The stack's name.
        pub stack: String,
        /// When the update ended, in RFC 3339 format.
        pub time: Option<String>,
        /// Pulumi's name for the operation, such as `update`, `refresh` or `destroy`.
        pub kind: Option<String>,
        /// Pulumi's name for the outcome, such as `succeeded` or `failed`.
        pub result: Option<String>,
        /// The author of the Git commit that was checked out for this update. Someone else may have
        /// run the update.
        pub author: Option<String>,
        /// The Git commit that was checked out.
        pub commit: Option<String>,
        /// The Pulumi version that ran the update.
        pub written_by: Option<String>,
        /// In a self-managed backend, the file that contains the state after this update.
        pub checkpoint: Option<String>,
        /// The update's number in Pulumi Cloud.
        pub version: Option<u64>,
        /// The number of resources in the state after this update.
        pub resources: Option<usize>,
        /// Whether Pulumi can load the state that this update wrote. Null if that state was not
        /// read.
        pub loadable: Option<bool>,
        /// The differences between the state after this update and the most recent earlier state
        /// that could be read.
        pub changes: Vec<Change>,
        /// The codes of the errors and warnings that first appeared with this update.
        #[cfg_attr(test, schemars(with = "Vec<String>"))]
        pub new_findings: Vec<Code>,
        /// Whether an earlier state was available to compute `changes` from.
        #[serde(skip)]
        pub(crate) was_compared: bool,
        #[serde(skip)]
        pub(crate) worst_new_severity: Option<Severity>,
    }

    /// A summary of one stack's update history.
    pub struct StackHistory {
        /// The stack's name.
        pub stack: String,
        /// How many updates are older than those in `updates`.
        pub older_updates: usize,
        /// How the current state differs from the state that the last update wrote.
        ///
        /// Null means that the two states appear identical, or that one of them could not be read.
        /// An empty list means that the state has been rewritten since the update, but only in ways
        /// that stackscan does not track.
        pub changes_since_last_update: Option<Vec<Change>>,
    }
}

/// Returns the updates of all stacks, oldest first, and a summary for each stack.
pub fn list_updates_and_histories(
    timelines: Vec<StackTimeline>,
) -> (Vec<Update>, Vec<StackHistory>) {
    let mut histories = Vec::new();
    let mut updates = Vec::new();
    for timeline in timelines {
        // Use the latest time seen so far in this stack as the sort key, instead of the update's
        // own time. This keeps a stack's updates in order even if a machine's clock was wrong.
        let mut latest = None;
        for entry in timeline.entries {
            latest = latest.max(entry.update_record.end_or_start_time);
            updates.push((latest, Update::from_entry(&timeline.stack_name, entry)));
        }
        histories.push(StackHistory {
            stack: timeline.stack_name,
            older_updates: timeline.omitted_update_count,
            changes_since_last_update: timeline.changes_since_last_update.map(to_changes),
        });
    }
    updates.sort_by_key(|(time, _)| *time);
    (updates.into_iter().map(|(_, update)| update).collect(), histories)
}

fn to_changes(differences: Vec<DiffEntry>) -> Vec<Change> {
    differences.into_iter().map(Change::from_difference).collect()
}

impl Update {
    fn from_entry(stack: &str, entry: TimelineEntry) -> Self {
        let TimelineEntry {
            update_record: record,
            written_by_cli_version,
            resource_count,
            is_loadable,
            changes,
            new_problems,
        } = entry;
        let (checkpoint, version) = match record.saved_state_location {
            Some(SavedStateLocation::File { path, .. }) => (Some(path.to_string()), None),
            Some(SavedStateLocation::VersionInPulumiCloud(version)) => (None, Some(version)),
            None => (None, None),
        };
        let mut new_findings: Vec<_> = new_problems.iter().map(|(code, _)| *code).collect();
        crate::core::remove_duplicates(&mut new_findings);
        Self {
            stack: stack.into(),
            time: record.end_or_start_time.and_then(time::format_rfc3339),
            kind: record.kind,
            result: record.result,
            author: record.author,
            commit: record.commit,
            written_by: written_by_cli_version,
            checkpoint,
            version,
            resources: resource_count,
            loadable: is_loadable,
            was_compared: changes.is_some(),
            changes: changes.map(to_changes).unwrap_or_default(),
            new_findings,
            worst_new_severity: new_problems.iter().map(|(_, severity)| *severity).max(),
        }
    }
}
