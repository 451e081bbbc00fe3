//! Migrates the files that `stackscan snapshot` wrote in version 0.1.0. Those files list the
//! resources affected by each breaking change under a hand-written ID, such as `aws-7-ec2-eip-vpc`.
//! This module maps each such ID to the generated ID for the same change.

use std::collections::HashSet;

use crate::core::urn::Urn;
use crate::state::facts::{SchemaMismatchKind, StackState};
use crate::upgrade::knowledge::majors;
use crate::upgrade::knowledge::sdk_changes::{self, SdkChange};

pub fn migrate_breaking_change_ids(stack: &mut StackState) {
    let current: HashSet<_> =
        majors::all_major_versions().flat_map(|it| &it.changes).map(|it| &it.id).collect();
    let mut migrated = Vec::new();
    for change_list in sdk_changes::all_sdk_change_lists() {
        let prefix = format!("{}-", change_list.prefix_of_change_ids());
        let old = stack
            .affected_resources_by_query_id
            .iter()
            .filter(|(id, _)| id.starts_with(&prefix) && !current.contains(id));
        for (id, answer) in old.flat_map(|(id, answers)| answers.iter().map(move |it| (id, it))) {
            let changes = Urn::parse(&answer.urn)
                .map_or(&[][..], |urn| change_list.changes_for_type(urn.type_without_parents()));
            let change = changes.iter().rfind(|change| old_id_matches_sdk_change(id, change));
            migrated.extend(change.map(|change| (change.id.clone(), answer.clone())));
        }
    }
    for (id, answer) in migrated {
        stack.affected_resources_by_query_id.entry(id).or_default().push(answer);
    }
}

/// Whether `old_id`, the ID that stackscan 0.1.0 gave to a breaking change, refers to this change
/// in a provider's SDK. For a change to an input property, `old_id` must end in the property's
/// name.
fn old_id_matches_sdk_change(old_id: &str, change: &SdkChange) -> bool {
    let SchemaMismatchKind::InputMismatch { property, .. } = &change.kind else { return true };
    let name = property.rsplit('.').next().unwrap_or_default().to_lowercase();
    old_id.replace('-', "").ends_with(&name)
}
