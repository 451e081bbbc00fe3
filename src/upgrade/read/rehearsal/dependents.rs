//! An update in place is harmless by itself. But another resource may take the updated property as an
//! input, and whether that one is replaced depends on the new value, which only an update returns.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::setup::Setup;
use crate::state::facts::StackId;
use crate::state::facts::signature::SIGNATURE;
use crate::state::read::reveal;
use crate::upgrade::facts::{Control, Reaction, Remark};

/// Stands for a stored value. All encrypted secrets have the same one, as any two may be equal.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    fn of(value: &Value) -> Option<Self> {
        let known =
            if value.get(SIGNATURE).is_some() { reveal(value) } else { Some(Cow::Borrowed(value)) };
        let mut hasher = DefaultHasher::new();
        known.as_deref().map(Value::to_string).hash(&mut hasher);
        (!value.is_null()).then(|| Self(hasher.finish()))
    }
}

/// Those of the stored outputs that the move would update.
pub fn updated_outputs(outputs: &Value, remarks: &[Remark]) -> Vec<Fingerprint> {
    let is_by_move = |it: &&Remark| {
        it.said.kind == Reaction::Updates
            && matches!(it.control, Control::Differs | Control::Absent)
    };
    let paths = remarks.iter().filter(is_by_move).filter_map(|it| it.said.property.as_deref());
    paths.filter_map(|path| Fingerprint::of(&outputs[path.split(['.', '[']).next()?])).collect()
}

/// Of the updated resources, those that hand one of these outputs to another resource.
pub fn with_dependents(
    setup: &Setup,
    updated: &HashMap<(StackId, String), Vec<Fingerprint>>,
) -> HashSet<(StackId, String)> {
    let stacks: HashSet<_> = updated.keys().map(|(stack, _)| Some(*stack)).collect();
    let mut found = HashSet::new();
    for source in setup.sources.iter().filter(|it| it.stacks.iter().any(|id| stacks.contains(id))) {
        let read = source.each_entry(&*setup.host.system, |stack, entry| {
            let values = LazyCell::new(|| entry.values());
            for (property, urn) in entry.property_dependencies() {
                let key = (stack, urn);
                let Some(outputs) = updated.get(&key) else { continue };
                // What is too large to hold may be anything.
                if values.as_ref().is_none_or(|it| holds_any(&it["inputs"][&property], outputs)) {
                    found.insert(key);
                }
            }
        });
        if read.is_err() {
            found.extend(updated.keys().filter(|it| source.stacks.contains(&Some(it.0))).cloned());
        }
    }
    found
}

fn holds_any(input: &Value, outputs: &[Fingerprint]) -> bool {
    let holds = |part| holds_any(part, outputs);
    Fingerprint::of(input).is_some_and(|it| outputs.contains(&it))
        || match input {
            Value::Array(items) => items.iter().any(holds),
            secret if secret.get(SIGNATURE).is_some() => {
                reveal(secret).is_some_and(|it| holds_any(&it, outputs))
            }
            Value::Object(members) => members.values().any(holds),
            _ => false,
        }
}
