//! Finds resources that use an updated property of another resource as an input.
//!
//! An in-place update is harmless by itself, but the property's new value may cause a dependent
//! resource to be replaced. Only a real update returns that new value.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::setup::RehearsalSetup;
use crate::state::facts::StackId;
use crate::state::facts::signature::SPECIAL_VALUE_KEY;
use crate::state::read::unwrap_secret;
use crate::upgrade::facts::{OldPluginComparison, PluginReportedChange, PluginResponseKind};

/// A hash of a stored value. Encrypted secrets cannot be compared, so they all get the same hash
/// and are assumed to be equal.
#[derive(Clone, Copy, PartialEq)]
pub struct ValueHash(u64);

impl ValueHash {
    fn from_value(value: &Value) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        unwrap_secret(value).as_deref().map(Value::to_string).hash(&mut hasher);
        (!value.is_null()).then(|| Self(hasher.finish()))
    }
}

/// Returns the hash of each stored output that would be updated in place because of the upgrade,
/// according to `changes`. The hashes are later used to find other resources that have the same
/// value as an input. If a change does not name a property, any output except the id may change.
pub fn hash_updated_outputs(outputs: &Value, changes: &[PluginReportedChange]) -> Vec<ValueHash> {
    let is_caused_by_upgrade = |change: &&PluginReportedChange| {
        change.response.kind == PluginResponseKind::UpdatesInPlace
            && matches!(
                change.old_plugin_comparison,
                OldPluginComparison::DifferentResponse | OldPluginComparison::Unavailable
            )
    };
    let updates = || changes.iter().filter(is_caused_by_upgrade);
    let may_change = |name: &str| {
        updates().any(|update| match update.response.affected_property.as_deref() {
            Some(property) => property == name,
            None => name != "id",
        })
    };
    let outputs = outputs.as_object().into_iter().flatten();
    outputs
        .filter(|(name, _)| may_change(name))
        .filter_map(|(_, value)| ValueHash::from_value(value))
        .collect()
}

/// Returns the updated resources that have a changed output which another resource uses as an
/// input.
pub fn find_resources_with_dependents(
    setup: &RehearsalSetup,
    updated: &HashMap<(StackId, String), Vec<ValueHash>>,
) -> HashSet<(StackId, String)> {
    let stacks: HashSet<_> = updated.keys().map(|(stack, _)| Some(*stack)).collect();
    let mut with_dependents = HashSet::new();
    for source in
        setup.state_sources.iter().filter(|it| it.stack_ids.iter().any(|id| stacks.contains(id)))
    {
        let read = source.for_each_resource_entry(&*setup.host.system, |stack, entry| {
            let values = LazyCell::new(|| entry.parse_values());
            for (property, urn) in entry.property_dependencies() {
                let key = (stack, urn);
                let Some(outputs) = updated.get(&key) else { continue };
                // The input `property` depends on a resource that the upgrade updates. If `entry`
                // is too large to load, assume that the input uses one of that resource's updated
                // outputs.
                if values
                    .as_ref()
                    .is_none_or(|it| contains_any_output(&it["inputs"][&property], outputs))
                {
                    with_dependents.insert(key);
                }
            }
        });
        if read.is_err() {
            with_dependents.extend(
                updated.keys().filter(|it| source.stack_ids.contains(&Some(it.0))).cloned(),
            );
        }
    }
    with_dependents
}

fn contains_any_output(input: &Value, outputs: &[ValueHash]) -> bool {
    let contains_output = |part| contains_any_output(part, outputs);
    ValueHash::from_value(input).is_some_and(|it| outputs.contains(&it))
        || match input {
            Value::Array(items) => items.iter().any(contains_output),
            secret if secret.get(SPECIAL_VALUE_KEY).is_some() => {
                unwrap_secret(secret).is_some_and(|it| contains_any_output(&it, outputs))
            }
            Value::Object(members) => members.values().any(contains_output),
            _ => false,
        }
}
