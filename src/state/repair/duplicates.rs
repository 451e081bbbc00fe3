//! Removes duplicate entries from the state's `resources` list. Entries are duplicates if they have
//! the same URN and certainly refer to the same cloud object. Entries marked `delete` are never
//! removed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit};
use super::json;
use super::json::PathSegment::Field;
use super::resource::ResourceUnderRepair;
use crate::core::{text, time};
use crate::state::facts::graph::{ProviderAccountOrReference, ResourceFlags, is_same_cloud_object};

/// The fields that affect the next update. The user is warned if duplicate entries differ in any of
/// them.
const FIELDS_THAT_AFFECT_UPDATES: [&str; 9] = [
    "inputs",
    "outputs",
    "provider",
    "parent",
    "protect",
    "external",
    "retainOnDelete",
    "deletedWith",
    "pendingReplacement",
];

/// The options that stop Pulumi from deleting an object. The kept entry inherits them from the
/// removed entries.
const DELETION_SAFEGUARDS: [&str; 2] = ["retainOnDelete", "protect"];

pub fn remove_duplicate_entries(draft: &mut StateUnderRepair) {
    let groups = find_duplicate_groups(draft);
    let missing_providers: HashSet<_> =
        draft.missing_provider_references().into_iter().map(String::from).collect();
    let mut dropped = HashSet::default();
    for mut group in groups {
        let resources = &draft.resources;
        group.sort_by_cached_key(|position| {
            Reverse(DuplicateKeepPriority::new(&resources[*position], &missing_providers))
        });
        let kept = &resources[group[0]];
        let others = || group[1..].iter().map(|position| &resources[*position]);
        let mut text = format!(
            "Keep only one of the {} entries for {}, because they all refer to the same cloud \
             object. The kept entry is {}.",
            group.len(),
            DisplayName(&kept.urn),
            DuplicateKeepPriority::new(kept, &missing_providers).describe_why_preferred_over(
                &DuplicateKeepPriority::new(&resources[group[1]], &missing_providers)
            )
        );
        let caution = describe_differences(kept, others());
        let is_external = |it: &ResourceUnderRepair| it.flags.contains(ResourceFlags::EXTERNAL);
        let external_caution = (is_external(kept) && !others().all(is_external)).then_some(
            "Pulumi will no longer manage this cloud object. If the program declares the resource, \
             and does not read it with `get`, give it the `import` option. Otherwise the next \
             update creates a second object.",
        );
        let is_only_on_removed_entries = |option: &&str| {
            !is_option_enabled(kept, option) && others().any(|it| is_option_enabled(it, option))
        };
        let lost_safeguards: Vec<_> =
            DELETION_SAFEGUARDS.into_iter().filter(is_only_on_removed_entries).collect();
        let kept = &mut draft.resources[group[0]];
        for option in lost_safeguards {
            kept.edit_json(|json| Some(json::set(json, &[Field(option)], "true")));
            text += &format!(" Copy `{option}` from a removed entry to the kept entry.");
        }
        let edit = RepairEdit::new(EditKind::DropDuplicate, text)
            .with_resources([&kept.urn])
            .with_risk_warnings(caution)
            .with_risk_warnings(external_caution);
        draft.edits.push(edit);
        dropped.extend(&group[1..]);
    }
    draft.remove_resources(&dropped);
}

/// Finds the groups of duplicate entries. Each group lists indexes into `draft.resources`.
fn find_duplicate_groups(draft: &StateUnderRepair) -> Vec<Vec<usize>> {
    let providers = draft.providers_by_reference();
    let location = |position: usize| {
        let resource = &draft.resources[position];
        let reference = resource.provider.as_deref();
        let provider = match reference.and_then(|it| providers.get(it)?.provider_account) {
            Some(account) => ProviderAccountOrReference::KnownAccount(account),
            None => ProviderAccountOrReference::Unknown(reference),
        };
        (resource.cloud_location, provider)
    };
    let mut first_positions = HashMap::default();
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for (position, it) in draft.resources.iter().enumerate() {
        if !it.is_live() || it.urn.is_empty() {
            continue;
        }
        let first = *first_positions.entry((&*it.urn, it.id_hash)).or_insert(position);
        if first == position || read_id_from_json(it) != read_id_from_json(&draft.resources[first])
        {
            continue;
        }
        // An entry joins a group of duplicates only if it is the same cloud object as both the
        // group's first entry and its most recently added entry. Comparing with the first entry
        // alone is not enough: if that entry has no region, it matches entries in any region, and
        // entries from different regions would end up in one group.
        let previous = groups.get(&first).and_then(|group| group.last()).unwrap_or(&first);
        let is_same = |other: usize| is_same_cloud_object(location(other), location(position));
        if it.id_hash.is_none() || is_same(first) && is_same(*previous) {
            groups.entry(first).or_insert_with(|| vec![first]).push(position);
        }
    }
    groups.into_values().collect()
}

fn is_option_enabled(resource: &ResourceUnderRepair, option: &str) -> bool {
    json::get(&resource.json, &[Field(option)]) == Some("true")
}

/// Reads the entry's id from its JSON. The graph stores only a hash of the id, and a hash collision
/// must not cause an entry to be removed.
fn read_id_from_json<'a>(resource: &'a ResourceUnderRepair) -> std::borrow::Cow<'a, str> {
    let id = json::get(&resource.json, &[Field("id")]).unwrap_or_default();
    json::decode_string(id).unwrap_or(id.into())
}

/// The criteria for choosing which duplicate to keep, most important first. On a tie, the first
/// entry in the file is kept. That entry is likely the newest, because Pulumi writes updated
/// resources first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DuplicateKeepPriority {
    /// An `external` entry is the safest to keep, because Pulumi never deletes its cloud object.
    is_external: bool,
    has_provider: bool,
    is_not_pending_replacement: bool,
    has_retain_on_delete: bool,
    is_protected: bool,
    modified: Option<SystemTime>,
}

impl DuplicateKeepPriority {
    fn new(resource: &ResourceUnderRepair, missing_providers: &HashSet<String>) -> Self {
        let modified = json::get_decoded_string(&resource.json, &[Field("modified")]);
        Self {
            is_external: resource.flags.contains(ResourceFlags::EXTERNAL),
            has_provider: (resource.provider.as_deref())
                .is_none_or(|it| !missing_providers.contains(it)),
            is_not_pending_replacement: !resource
                .flags
                .contains(ResourceFlags::PENDING_REPLACEMENT),
            has_retain_on_delete: is_option_enabled(resource, "retainOnDelete"),
            is_protected: is_option_enabled(resource, "protect"),
            modified: modified.and_then(|time| time::parse_rfc3339(&time)),
        }
    }

    /// Describes why this duplicate was kept instead of `runner_up`, the second-best duplicate.
    fn describe_why_preferred_over(&self, runner_up: &Self) -> &'static str {
        if self.is_external != runner_up.is_external {
            "the one marked `external`, so Pulumi never deletes the cloud object"
        } else if self.has_provider != runner_up.has_provider {
            "the one whose provider is in the state"
        } else if self.is_not_pending_replacement != runner_up.is_not_pending_replacement {
            "the one that is not pending replacement"
        } else if self.has_retain_on_delete != runner_up.has_retain_on_delete {
            "the one with `retainOnDelete`"
        } else if self.is_protected != runner_up.is_protected {
            "the protected one"
        } else if self.modified != runner_up.modified {
            "the one modified last"
        } else {
            "the first in the file"
        }
    }
}

fn describe_differences<'a>(
    kept: &ResourceUnderRepair,
    others: impl Iterator<Item = &'a ResourceUnderRepair<'a>>,
) -> Option<String> {
    let parse = |it: &ResourceUnderRepair| {
        serde_json::from_str::<Map<String, Value>>(&it.json).unwrap_or_default()
    };
    let kept_fields = parse(kept);
    let mut differs = [false; FIELDS_THAT_AFFECT_UPDATES.len()];
    for other in others.map(parse) {
        for (field, differs) in FIELDS_THAT_AFFECT_UPDATES.iter().zip(&mut differs) {
            *differs |= kept_fields.get(*field) != other.get(*field);
        }
    }
    let fields = FIELDS_THAT_AFFECT_UPDATES.iter().zip(differs).filter(|(_, differs)| *differs);
    let fields = text::join_in_backticks(fields.map(|(field, _)| field));
    (!fields.is_empty()).then(|| {
        format!("The duplicate entries differ in {fields}, so the kept entry may be out of date.")
    })
}
