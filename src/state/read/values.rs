//! Checks each resource's property values against known bugs, breaking changes and provider
//! schemas. The values are parsed only when a check needs them, and are discarded once the results
//! are recorded.

use std::cell::LazyCell;
use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem::{Finder, find};
use serde_json::Value;

use super::entry::ResourceEntry;
use super::loading::special_values::{QUOTED_BYTE_STRING_SIGNATURE, QUOTED_FLOAT_SIGNATURE};
use super::plan::{StateQueryWithId, StateReadPlan};
use super::stored_values::parse_resource_values;
use super::{predicate, schema_check};
use crate::core::urn::{self, Urn, redact_urn};
use crate::state::facts::graph::ResourceFlags;
use crate::state::facts::signature::SPECIAL_VALUE_KEY;
use crate::state::facts::{
    QueryMatchCertainty, SchemaMismatch, StackState, StateQueryMatch, StoredProvider,
};
use crate::upgrade::knowledge::sdk_changes;

/// Kinds of property value that older CLIs cannot read. The state's `features` list does not
/// declare them, so they are found by searching each resource's JSON.
///
/// Each pair holds the kind's name in `cli.toml`, and the signature string that marks such a value
/// in the JSON.
const VALUE_KINDS_OLD_CLIS_REJECT: [(&str, &[u8]); 2] =
    [("NaN or infinity", QUOTED_FLOAT_SIGNATURE), ("a byte string", QUOTED_BYTE_STRING_SIGNATURE)];
static SPECIAL_VALUE_KEY_FINDER: LazyLock<Finder> =
    LazyLock::new(|| Finder::new(SPECIAL_VALUE_KEY));

/// Checks the resources of one deployment against known bugs, breaking changes and provider
/// schemas.
pub struct ResourceValueChecker<'p> {
    plan: &'p StateReadPlan<'p>,
    /// The queries to run on each resource. A query selects the resources affected by a known bug
    /// or by a change in a major version. The list starts with the queries that apply to every
    /// state, and a package's queries are added when one of its providers is found to be at a
    /// version with a known bug.
    queries: Vec<StateQueryWithId<'p>>,
    /// A cache of the items in `queries` that apply to each resource type, keyed by type token.
    queries_by_type: HashMap<Box<str>, Vec<StateQueryWithId<'p>>>,
    /// The known bugs and breaking changes that affect a provider itself, keyed by the provider's
    /// index in the stack. Each item holds the id of the bug or change, and how certain the match
    /// is. Every resource that uses the provider is recorded as affected too.
    matched_queries_by_provider: HashMap<usize, Vec<(&'p str, QueryMatchCertainty)>>,
}

impl<'p> ResourceValueChecker<'p> {
    pub fn new(plan: &'p StateReadPlan) -> Self {
        let queries = plan.queries_for_every_state();
        Self {
            plan,
            queries,
            queries_by_type: HashMap::default(),
            matched_queries_by_provider: HashMap::default(),
        }
    }

    pub fn add_known_bug_queries_for(&mut self, provider: &StoredProvider) {
        if self.queries.iter().any(|query| query.package == provider.package) {
            return;
        }
        let added = self.plan.known_bug_queries_for_provider(provider);
        if !added.is_empty() {
            self.queries.extend(added);
            self.queries_by_type.clear();
        }
    }

    /// Records the known bugs, breaking changes and schema mismatches that affect one resource.
    /// `provider` is the index in `stack.providers` of the resource's provider, or of the resource
    /// itself if it is a provider.
    pub fn check_resource(
        &mut self,
        entry: &ResourceEntry,
        json: &[u8],
        provider: Option<usize>,
        stack: &mut StackState,
    ) {
        if self.plan.checks_older_cli_compatibility && SPECIAL_VALUE_KEY_FINDER.find(json).is_some()
        {
            for (name, _) in VALUE_KINDS_OLD_CLIS_REJECT
                .iter()
                .filter(|(_, signature)| find(json, signature).is_some())
            {
                *stack.version_dependent_field_counts.entry((*name).into()).or_default() += 1;
            }
        }
        // Skip resources marked `delete`. The old provider version deletes them, so the upgrade
        // does not affect them.
        if entry.flags.contains(ResourceFlags::PENDING_DELETE) {
            return;
        }
        let values = LazyCell::new(|| parse_resource_values(json));
        if !entry.flags.contains(ResourceFlags::EXTERNAL) && !self.queries.is_empty() {
            self.record_state_query_matches(entry, || values.as_ref(), provider, stack);
        }
        if self.plan.checks_upgrade_to_any_version {
            check_breaking_sdk_changes(entry, || values.as_ref(), provider, stack);
        }
        let package = match provider {
            Some(index) => &stack.providers[index].package,
            None => urn::package_of_type(&entry.type_token),
        };
        if let Some(schemas) = self.plan.schemas.get(package)
            && entry.flags.contains(ResourceFlags::CUSTOM)
        {
            let budget = schema_check::SchemaCheckWorkBudget::default();
            let managed_values =
                values.as_ref().filter(|_| !entry.flags.contains(ResourceFlags::EXTERNAL));
            let kinds = schema_check::find_mismatches(
                &entry.type_token,
                managed_values,
                &schemas.target,
                schemas.current.as_ref(),
                &budget,
            );
            let package = package.to_owned();
            if budget.is_exhausted() {
                stack.add_resource_with_unchecked_values(&entry.urn);
            }
            stack.schema_mismatches.extend(kinds.into_iter().map(|kind| SchemaMismatch {
                package: package.clone(),
                urn: redact_urn(&entry.urn),
                type_token: entry.type_token.to_string(),
                kind,
            }));
        }
        if LazyCell::get(&values).is_some_and(Option::is_none) {
            stack.add_resource_with_unchecked_values(&entry.urn);
        }
    }

    fn record_state_query_matches<'v>(
        &mut self,
        entry: &ResourceEntry,
        values: impl Fn() -> Option<&'v Value>,
        provider_index: Option<usize>,
        stack: &mut StackState,
    ) {
        let mut record = |id: &str, urn: &str, certainty| {
            let query_match = StateQueryMatch { urn: redact_urn(urn), provider_index, certainty };
            stack.affected_resources_by_query_id.entry(id.into()).or_default().push(query_match);
        };
        for &(id, certainty) in provider_index
            .and_then(|it| self.matched_queries_by_provider.get(&it))
            .into_iter()
            .flatten()
        {
            record(id, &entry.urn, certainty);
        }
        if !self.queries_by_type.contains_key(&*entry.type_token) {
            let applicable =
                self.queries.iter().filter(|query| query.query.matches_type(&entry.type_token));
            self.queries_by_type
                .insert(entry.type_token.as_ref().into(), applicable.copied().collect());
        }
        for StateQueryWithId { id, query, .. } in &self.queries_by_type[&*entry.type_token] {
            let parent_type =
                || Urn::parse(&entry.parent).map(|parent| parent.type_without_parents());
            if query.parent_type.as_deref().is_some_and(|wanted| parent_type() != Some(wanted)) {
                continue;
            }
            let Some(certainty) = predicate::evaluate_query(query, &values) else { continue };
            if query.names_parent {
                record(id, &entry.parent, certainty);
            }
            match provider_index {
                Some(index) if query.names_users => {
                    self.matched_queries_by_provider.entry(index).or_default().push((id, certainty))
                }
                _ => record(id, &entry.urn, certainty),
            }
        }
    }
}

/// Records which SDK changes would affect a resource if its provider were upgraded from the pinned
/// version to a later major version. The property values of `external` resources are not checked,
/// because the program does not set their inputs.
fn check_breaking_sdk_changes<'v>(
    entry: &ResourceEntry,
    values: impl Fn() -> Option<&'v Value>,
    provider_index: Option<usize>,
    stack: &mut StackState,
) {
    let package = urn::package_of_type(&entry.type_token);
    let pinned =
        provider_index.and_then(|index| stack.providers[index].version_from_inputs_or_name());
    let later_change_lists = sdk_changes::sdk_change_lists_for_package(package)
        .filter(|it| it.applies_to_upgrade(pinned.as_ref(), &it.new_sdk_version));
    for change in
        later_change_lists.flat_map(|change_list| change_list.changes_for_type(&entry.type_token))
    {
        let has_inputs = entry.flags & (ResourceFlags::CUSTOM | ResourceFlags::EXTERNAL)
            == ResourceFlags::CUSTOM;
        let values_set_by_program = || if has_inputs { values() } else { None };
        if let Some(certainty) =
            predicate::evaluate_query(&change.state_query, values_set_by_program)
        {
            let query_match =
                StateQueryMatch { urn: redact_urn(&entry.urn), provider_index, certainty };
            stack
                .affected_resources_by_query_id
                .entry(change.id.clone())
                .or_default()
                .push(query_match);
        }
    }
}
