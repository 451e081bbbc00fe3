//! The result counts for each plugin that was tested with `--rehearse`.

use std::collections::BTreeMap;

use crate::state::facts;

super::report_part! {
    /// The results of `--rehearse` for one version of a plugin. `--rehearse` starts the plugin and
    /// asks what it would do to each of its resources in the stacks' states.
    pub struct Rehearsal {
        /// The plugin's name.
        pub plugin: String,
        /// The plugin version that `--rehearse` was to test. It is set even if the test could not
        /// run.
        pub version: Option<String>,
        /// The number of resources that `--rehearse` tested. The count includes resources on which
        /// the plugin crashed, but not resources on which it timed out.
        pub asked: usize,
        /// The number of resources that `--rehearse` tested and that the plugin would not change.
        pub unchanged: usize,
        /// The number of resources for which `--rehearse` was inconclusive, because the change or
        /// error that the plugin reported may have a cause other than the upgrade. Examples are a
        /// placeholder that was sent instead of a secret, a missing file, and a failure that also
        /// happens with the current plugin version. These resources are not counted in `unchanged`.
        pub inconclusive: usize,
        /// The URNs of the resources that are counted in `inconclusive`.
        pub inconclusive_resources: Vec<String>,
        /// The number of resources that `--rehearse` could not test. The report's `errors` list
        /// says why.
        pub not_asked: usize,
        /// The URNs of the resources that `--rehearse` could not test. A URN is missing from this
        /// list if the resource could not be read from the stack's state.
        pub not_asked_resources: Vec<String>,
    }
}

pub(super) fn rehearsal_totals_by_plugin_version(stacks: &[facts::StackState]) -> Vec<Rehearsal> {
    let mut by_release = BTreeMap::<_, Rehearsal>::new();
    for rehearsal in stacks.iter().flat_map(|stack| &stack.provider_upgrade_rehearsals) {
        let totals = by_release
            .entry((&rehearsal.plugin_name, &rehearsal.tested_version))
            .or_insert_with(|| Rehearsal {
                plugin: rehearsal.plugin_name.clone(),
                version: rehearsal.tested_version.as_ref().map(ToString::to_string),
                ..Rehearsal::default()
            });
        totals.asked += rehearsal.checked_resource_count();
        totals.unchanged += rehearsal.unchanged_resource_count();
        totals.inconclusive += rehearsal.resources_with_inconclusive_result().len();
        totals.inconclusive_resources.extend(
            rehearsal.resources_with_inconclusive_result().iter().map(|(urn, _)| urn.clone()),
        );
        totals.not_asked += rehearsal.skipped_count();
        totals
            .not_asked_resources
            .extend(rehearsal.skipped_resources.iter().flat_map(|it| it.urns.clone()));
    }
    by_release.into_values().collect()
}
