//! Specifies which data to collect from resources while a state is read. The choice is made before
//! any state is read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::callback::ReadCallback;
use crate::state::facts::graph::ResourceGraph;
use crate::state::facts::{CHECKS_ABSENT_FROM_OLD_SNAPSHOTS, IntegrityError, StoredProvider};
use crate::state::knowledge::StateQuery;
use crate::upgrade::knowledge::known_bugs::{
    CLI_PACKAGE, KnownBug, KnownBugs, PackageVersionInUse,
};
use crate::upgrade::knowledge::{majors, sdk_changes};
use crate::upgrade::read::schema::TargetAndCurrentSchemas;

/// A function that finds the integrity errors in a state's resource graph.
pub type IntegrityCheck = fn(&ResourceGraph) -> Vec<IntegrityError>;

/// Settings that say what to collect while a state is read. They include the queries that find
/// resources affected by known bugs and breaking changes, and the integrity check to run on the
/// resource graph.
pub struct StateReadPlan<'k> {
    known_bugs: &'k KnownBugs,
    /// Whether to look for the resources affected by every known bug and breaking change, so that
    /// an upgrade to any version can be checked. If false, only the provider versions in the state
    /// are considered.
    pub(super) checks_upgrade_to_any_version: bool,
    pub check_integrity: IntegrityCheck,
    /// The schemas to compare resources with, keyed by package.
    pub schemas: BTreeMap<String, TargetAndCurrentSchemas>,
    /// Whether to also look for problems that arise only with older CLI versions: resources
    /// affected by known CLI bugs, and values that older CLIs cannot read, such as NaN.
    pub checks_older_cli_compatibility: bool,
    /// Whether each state will be read a second time, in which case the input that it came from
    /// must stay available. A second read is needed for `--rehearse`, and to compare resources with
    /// the types in an installed provider SDK.
    pub will_reread_states: bool,
    /// Whether to run `pulumi stack export` a second time, with `--show-secrets`, for each stack
    /// that is read through the Pulumi CLI. `--rehearse` gives the decrypted secrets to plugins.
    /// All other checks use the normal export, because they would report the decrypted secrets as
    /// stored in plaintext.
    pub exports_secrets_for_rehearsal: bool,
    /// Whether to record the URN and id hash of each resource that is not marked `delete`, which
    /// `stackscan diff` needs.
    pub collects_current_urns_and_ids: bool,
    /// Whether to fill in `StackState::resources_by_type_and_provider`.
    pub collects_resources_by_type: bool,
    /// A callback that receives each resource as it is read.
    pub on_event: Option<ReadCallback<'k>>,
}

/// A query that finds the resources affected by one known bug or breaking change, together with the
/// id of that bug or change. The query's matches are stored under the id.
#[derive(Clone, Copy)]
pub struct StateQueryWithId<'k> {
    pub id: &'k str,
    pub package: &'k str,
    pub query: &'k StateQuery,
}

impl<'k> StateReadPlan<'k> {
    /// Creates a plan for checking only the provider versions that the state pins. Reading with
    /// this plan is fast, because the property values of most resources are not parsed.
    pub fn for_checking_pinned_versions(
        bugs: &'k KnownBugs,
        check_integrity: IntegrityCheck,
    ) -> Self {
        Self {
            known_bugs: bugs,
            checks_upgrade_to_any_version: false,
            check_integrity,
            schemas: BTreeMap::new(),
            checks_older_cli_compatibility: false,
            will_reread_states: false,
            exports_secrets_for_rehearsal: false,
            collects_current_urns_and_ids: false,
            collects_resources_by_type: false,
            on_event: None,
        }
    }

    /// Creates a plan that skips the integrity checks, for callers that need only the name, size or
    /// resources of a stack.
    pub fn without_integrity_checks() -> Self {
        static BUILT_IN_BUGS: LazyLock<KnownBugs> = LazyLock::new(KnownBugs::default);
        Self::for_checking_pinned_versions(&BUILT_IN_BUGS, |_| Vec::new())
    }

    /// Creates settings that look for the resources affected by every known bug and breaking
    /// change. An upgrade to any version can then be checked, either in this run or later from a
    /// file written by `stackscan snapshot`.
    pub fn for_checking_any_upgrade(bugs: &'k KnownBugs, check_integrity: IntegrityCheck) -> Self {
        Self {
            checks_upgrade_to_any_version: true,
            checks_older_cli_compatibility: true,
            ..Self::for_checking_pinned_versions(bugs, check_integrity)
        }
    }

    /// The queries to run on every state, regardless of which providers it has. Each query finds
    /// the resources affected by one known bug or breaking change.
    pub fn queries_for_every_state(&self) -> Vec<StateQueryWithId<'k>> {
        if self.checks_upgrade_to_any_version {
            let major_version_queries = majors::all_major_versions().flat_map(|major| {
                let package = &*major.package;
                major.changes.iter().map(move |it| StateQueryWithId {
                    id: &it.id,
                    package,
                    query: &it.state,
                })
            });
            self.known_bugs
                .all()
                .filter_map(state_query_of_bug)
                .chain(major_version_queries)
                .collect()
        } else if self.checks_older_cli_compatibility {
            self.known_bugs.bugs_in_package(CLI_PACKAGE).filter_map(state_query_of_bug).collect()
        } else {
            Vec::new()
        }
    }

    /// Returns one query for each known bug in the provider's package. The bugs of other versions
    /// are included, because they decide which version is safe to recommend. The list is empty if
    /// the provider's own version has no known bug.
    pub fn known_bug_queries_for_provider(
        &self,
        provider: &StoredProvider,
    ) -> Vec<StateQueryWithId<'k>> {
        let Some(version) = &provider.package_version else { return Vec::new() };
        let usage = PackageVersionInUse {
            previous_version: Some(version),
            ..PackageVersionInUse::new(version)
        };
        let bugs = || self.known_bugs.bugs_in_package(&provider.package);
        if self.checks_upgrade_to_any_version
            || !bugs().any(|bug| !bug.log_only && bug.affects_version(usage))
        {
            return Vec::new();
        }
        bugs().filter_map(state_query_of_bug).collect()
    }

    /// Returns the ids of the checks whose data is collected from every stack. `stackscan snapshot`
    /// saves these ids, so that a later run can tell which checks the file has data for.
    ///
    /// Each id names a known bug, a breaking change or one of [`CHECKS_ABSENT_FROM_OLD_SNAPSHOTS`].
    pub fn evaluated_state_query_ids(&self) -> BTreeSet<String> {
        let queries = self.queries_for_every_state().into_iter().map(|query| query.id);
        let change_list_ids = sdk_changes::all_sdk_change_lists()
            .iter()
            .filter(|_| self.checks_upgrade_to_any_version)
            .map(|change_list| change_list.id);
        queries
            .chain(change_list_ids)
            .chain(CHECKS_ABSENT_FROM_OLD_SNAPSHOTS.map(|check| check.check_id))
            .map(String::from)
            .collect()
    }
}

fn state_query_of_bug(bug: &KnownBug) -> Option<StateQueryWithId<'_>> {
    Some(StateQueryWithId { id: &bug.id, package: &bug.package, query: bug.state.as_ref()? })
}
