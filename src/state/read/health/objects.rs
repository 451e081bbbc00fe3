//! Finds resources in a state that refer to the same cloud object.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::core::json::ObjectMembers;
use crate::state::facts::graph::{
    CloudLocation, IdHash, InternedName, ProviderAccount, ResourceFlags, ResourceGraph,
    ResourceNode,
};
use crate::state::facts::{StateHealth, StoredProvider, UrnList};
use crate::state::knowledge::health::{RESOURCE_ID_RULES, is_unimportable_type};

/// The maximum number of cloud objects to list in `CloudObjectsWithMultipleOwners`. A cloud object
/// is shared if more than one resource manages it.
const MAX_LISTED_SHARED_CLOUD_OBJECTS: usize = 50;

pub fn hash_provider_account(provider: &StoredProvider, inputs: &ObjectMembers) -> ProviderAccount {
    let mut settings_hash = 0_u64;
    let mut location = CloudLocation::default();
    for (key, value) in &inputs.0 {
        let is_boolean_or_empty = matches!(value.trim_matches('"'), "true" | "false" | "null" | "");
        match &**key {
            "region" => location.record_property(true, b"region", value.as_bytes()),
            "version" | "pluginDownloadURL" | "defaultTags" | "__defaults" => {}
            "__internal" if !value.contains("envVarMappings") => {}
            _ if is_boolean_or_empty => {}
            _ => {
                settings_hash =
                    settings_hash.wrapping_add(FixedState::default().hash_one((key, value)))
            }
        }
    }
    // An explicit provider with no stored settings may use any cloud account. Hash its URN in place
    // of the missing settings, so that it is never treated as sharing an account with another
    // provider.
    if settings_hash == 0 && location.region_hash == 0 && !provider.is_default() {
        settings_hash = FixedState::default().hash_one(&provider.urn);
    }
    ProviderAccount {
        account_or_cluster_config_hash: settings_hash,
        region_hash: location.region_hash,
    }
}

/// The Azure subscription or the single AWS account that a provider's settings specify.
pub fn configured_account_id(inputs: &ObjectMembers) -> Option<String> {
    let aws_account = |key| {
        let mut numbers = inputs
            .get_ignoring_case(key)?
            .split(|c: char| !c.is_ascii_digit())
            .filter(|it| it.len() == 12);
        let account = numbers.next()?;
        numbers.next().is_none().then(|| account.to_owned())
    };
    let find_aws_account =
        || ["allowedAccountIds", "assumeRoles", "assumeRole"].into_iter().find_map(aws_account);
    inputs.text_field("subscriptionId").or_else(find_aws_account)
}

/// Whether an id starts with a timestamp such as `2025-03-05 09:30:00`. Such an id does not
/// identify a cloud object.
#[inline]
pub fn starts_with_timestamp(id: &str) -> bool {
    matches!(
        id.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', ..]
    )
}

pub fn find_shared_cloud_objects(graph: &ResourceGraph, health: &mut StateHealth) {
    for group in group_resources_by_type_and_id(graph) {
        let type_token = &graph.type_tokens[group[0].type_token];
        if !RESOURCE_ID_RULES.is_placeholder_id(group[0].id_hash)
            && RESOURCE_ID_RULES.id_identifies_cloud_object(type_token)
        {
            record_entries_sharing_cloud_object(graph, &group, health);
        }
    }
    if !health.pending_deletes.old_copies.is_empty() {
        record_pending_deletes_in_use_under_another_type(graph, health);
    }
}

/// Finds the entries marked `delete` that have the id and the ARN of a resource whose type is
/// another version of their own, as `Bucket` is of `BucketV2`. Other types do not count, because a
/// topic's policy also has the id and the ARN of its topic.
fn record_pending_deletes_in_use_under_another_type(
    graph: &ResourceGraph,
    health: &mut StateHealth,
) {
    let object = |node: &ResourceNode| {
        let type_name = unversioned_type_name(&graph.type_tokens[node.type_token]);
        (type_name, node.id_hash, node.cloud_location.arn_hash)
    };
    let with_arn = || graph.nodes().iter().filter(|node| node.cloud_location.arn_hash != 0);
    let mut live_types_by_object = HashMap::<_, HashSet<_>>::default();
    for node in with_arn().filter(|node| is_live(node)) {
        live_types_by_object.entry(object(node)).or_default().insert(node.type_token);
    }
    for old in with_arn().filter(|node| will_be_deleted_from_cloud(node)) {
        // If a live resource has exactly the same type, the entry has been recorded already.
        let live_types = live_types_by_object.get(&object(old));
        if live_types.is_some_and(|types| !types.contains(&old.type_token)) {
            health.pending_deletes.old_copies_possibly_in_use.add(&graph.urns[old.urn]);
        }
    }
}

/// The last part of a type token, without a suffix such as `V2`.
fn unversioned_type_name(type_token: &str) -> &str {
    let name = type_token.rsplit(':').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('V').unwrap_or(name)
}

fn is_live(node: &ResourceNode) -> bool {
    !node.flags.intersects(ResourceFlags::PENDING_DELETE | ResourceFlags::PENDING_REPLACEMENT)
}

/// Whether deleting the resource also deletes its cloud object.
fn owns_cloud_object(node: &ResourceNode) -> bool {
    !node.flags.intersects(ResourceFlags::EXTERNAL | ResourceFlags::RETAIN_ON_DELETE)
}

fn will_be_deleted_from_cloud(node: &ResourceNode) -> bool {
    node.flags.contains(ResourceFlags::PENDING_DELETE) && owns_cloud_object(node)
}

/// The groups of two or more entries with the same type and id, in file order.
fn group_resources_by_type_and_id(graph: &ResourceGraph) -> Vec<Vec<&ResourceNode>> {
    let skipped = ResourceFlags::VIEW | ResourceFlags::ID_IS_TIMESTAMP;
    let nodes_with_keys = || {
        let custom = graph.nodes().iter().filter(|node| {
            node.flags & (ResourceFlags::CUSTOM | skipped) == ResourceFlags::CUSTOM
                && node.reference_to_this_provider.is_none()
        });
        custom.filter_map(|node| Some(((node.type_token, node.id_hash?), node)))
    };
    // Count entries by hash first, so that only the few possible duplicates need to be sorted.
    let mut counts = vec![0_u8; (8 * graph.nodes().len()).next_power_of_two()];
    let mask = counts.len() - 1;
    let slot = |(type_token, id): (InternedName, IdHash)| {
        id.as_usize().wrapping_add(type_token.index()) & mask
    };
    nodes_with_keys().for_each(|(key, _)| counts[slot(key)] = counts[slot(key)].saturating_add(1));
    let mut candidates: Vec<_> =
        nodes_with_keys().filter(|(key, _)| counts[slot(*key)] > 1).collect();
    candidates.sort_unstable_by_key(|(key, node)| (*key, std::ptr::from_ref(*node)));
    let groups = candidates.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    let mut groups: Vec<Vec<_>> =
        groups.map(|group| group.iter().map(|(_, node)| *node).collect()).collect();
    groups.sort_by_key(|group| std::ptr::from_ref(group[0]));
    groups
}

/// Tells apart cloud objects that have the same type and id. Two resources manage the same cloud
/// object only if they also have the same `CloudObjectIdentity`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CloudObjectIdentity {
    Arn(u32),
    ProviderAndCloudLocation {
        /// `Ok` holds a hash of the provider settings that select a cloud account or cluster. If
        /// the provider is not in the state, `Err` holds the resource's provider reference instead.
        account_hash_or_provider_reference: Result<u64, Option<InternedName>>,
        region_hash: u32,
        enclosing_cloud_objects_hash: u32,
        referenced_cloud_objects_hash: u32,
    },
}

fn record_entries_sharing_cloud_object(
    graph: &ResourceGraph,
    group: &[&ResourceNode],
    health: &mut StateHealth,
) {
    // The entries in `group` have the same type and id. Tell them apart by a property only if all
    // of them have it, because an imported resource stores different inputs than a resource that
    // the program created.
    let all_have =
        |part: fn(&CloudLocation) -> u32| group.iter().all(|node| part(&node.cloud_location) != 0);
    let by_arn = all_have(|location| location.arn_hash);
    let by_containers = all_have(|location| location.enclosing_cloud_objects_hash);
    let by_references = all_have(|location| location.referenced_cloud_objects_hash);
    let mut objects = BTreeMap::<_, Vec<&ResourceNode>>::new();
    for &node in group {
        let location = node.cloud_location;
        let account = node.provider.and_then(|reference| graph.provider_accounts.get(&reference));
        let location_key = CloudObjectIdentity::ProviderAndCloudLocation {
            account_hash_or_provider_reference: account
                .map(|it| it.account_or_cluster_config_hash)
                .ok_or(node.provider),
            region_hash: if location.region_hash == 0 {
                account.map_or(0, |it| it.region_hash)
            } else {
                location.region_hash
            },
            enclosing_cloud_objects_hash: if by_containers {
                location.enclosing_cloud_objects_hash
            } else {
                0
            },
            referenced_cloud_objects_hash: if by_references {
                location.referenced_cloud_objects_hash
            } else {
                0
            },
        };
        objects
            .entry(if by_arn { CloudObjectIdentity::Arn(location.arn_hash) } else { location_key })
            .or_default()
            .push(node);
    }
    let may_be_live = !by_arn && group.iter().any(|node| is_live(node));
    let is_same_object_certain =
        by_arn || !is_unimportable_type(&graph.type_tokens[group[0].type_token]);
    for entries in objects.values() {
        let has_live = entries.iter().any(|node| is_live(node));
        for old in entries.iter().filter(|node| will_be_deleted_from_cloud(node)) {
            if has_live && is_same_object_certain {
                health.pending_deletes.old_copies_still_in_use.add(&graph.urns[old.urn]);
            } else if may_be_live {
                health.pending_deletes.old_copies_possibly_in_use.add(&graph.urns[old.urn]);
            }
        }
        let live_owners = entries.iter().filter(|node| is_live(node) && owns_cloud_object(node));
        let live: BTreeSet<_> = live_owners.map(|node| node.urn).collect();
        if live.len() > 1 && is_same_object_certain {
            health.shared_cloud_objects.count += 1;
            if health.shared_cloud_objects.owner_urns_per_cloud_object.len()
                < MAX_LISTED_SHARED_CLOUD_OBJECTS
            {
                let mut urns = UrnList::default();
                live.into_iter().for_each(|urn| urns.add(&graph.urns[urn]));
                health.shared_cloud_objects.owner_urns_per_cloud_object.push(urns);
            }
        }
    }
}
