//! Restores missing entries from older states: the `--restore-from` file and the backend's history.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit, RepairError};
use super::envelope::{self, DEPLOYMENT_KEY};
use super::json;
use super::json::PathSegment::Field;
use super::providers::may_contain_ciphertext;
use super::request::RepairRequest;
use super::resource::{ResourceUnderRepair, urn_of_provider_reference};
use crate::core::remove_duplicates;
use crate::core::urn::{Urn, matches_name_or_urn};
use crate::state::facts::graph::{CloudLocation, IdHash, ResourceFlags};
use crate::state::facts::{RepairFlag, StateWithText};
use crate::state::knowledge::health::{RESOURCE_ID_RULES, is_unimportable_type};

/// An older copy of the state, with an index for finding its resources by URN or provider
/// reference.
struct OlderCopyOfState<'t> {
    state: &'t StateWithText,
    /// The user specified this state with `--restore-from`.
    is_user_specified: bool,
    /// This state has the same secrets provider as the current one, so its secrets can be
    /// decrypted.
    uses_current_secrets_provider: bool,
    resources: Vec<ResourceUnderRepair<'t>>,
    /// Maps URNs and provider references (`<URN>::<id>`) to indexes into `resources`. An entry
    /// marked `delete` cannot be looked up by its URN.
    index_by_urn_or_reference: HashMap<String, usize>,
    /// The URNs of the resources that were replaced, and whose old cloud object Pulumi had yet to
    /// delete.
    urns_with_pending_delete: HashSet<String>,
}

/// Why an entry should be restored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RestoreReason {
    /// The user asked to restore this resource with `--restore`.
    Requested,
    /// Pulumi rejects the state without this provider or parent.
    RequiredProviderOrParent,
    /// Another resource depends on the entry. Restoring it is optional, because the dependency can
    /// be removed instead.
    DependencyOfAnotherResource,
}

/// A URN or provider reference whose entry is missing from the state.
struct ResourceToRestore {
    urn_or_reference: String,
    reason: RestoreReason,
}

/// Restores missing entries, and recursively the entries that they depend on.
pub fn restore_missing_entries<'t>(
    draft: &mut StateUnderRepair<'t>,
    request: &RepairRequest<'t>,
) -> Result<(), RepairError> {
    let sources = load_older_states(draft, request)?;
    let mut to_restore = find_entries_requested_by_flags(draft, &sources, request.flags)?;
    if sources.is_empty() {
        return Ok(());
    }
    let mut present: HashSet<_> =
        draft.resources.iter().flat_map(urn_and_provider_reference).collect();
    to_restore
        .extend(draft.resources.iter().rev().flat_map(|it| missing_dependencies(it, &present)));
    if let Some(user_specified) = sources.iter().find(|source| source.is_user_specified)
        && !to_restore
            .iter()
            .any(|it| sources.iter().any(|source| source.find(&it.urn_or_reference).is_some()))
    {
        return Err(RepairError(format!(
            "--restore-from {}: this copy of {} contains none of the missing resources that the \
             current state refers to; to restore a resource that nothing refers to, add \
             `--restore NAME`",
            user_specified.state.stack.source,
            user_specified.state.stack.display_name()
        )));
    }
    let owners = ManagedResourcesById::new(draft);
    let mut tried = HashSet::default();
    while let Some(ResourceToRestore { urn_or_reference, reason }) = to_restore.pop() {
        let found =
            sources.iter().find_map(|source| Some((source, source.find(&urn_or_reference)?)));
        let Some((source, entry)) = found else { continue };
        if present.contains(&*entry.urn) || !tried.insert((urn_or_reference, reason)) {
            continue;
        }
        if !may_restore(entry, reason, source, &sources, &owners, request)? {
            continue;
        }
        present.extend(urn_and_provider_reference(entry));
        to_restore.extend(missing_dependencies(entry, &present));
        restore_entry(draft, entry.clone(), source);
    }
    Ok(())
}

/// Loads the older states to restore entries from. They are sorted newest first, so that the latest
/// version of each entry is restored.
fn load_older_states<'t>(
    draft: &StateUnderRepair,
    request: &RepairRequest<'t>,
) -> Result<Vec<OlderCopyOfState<'t>>, RepairError> {
    let user_specified = request.restore_from_state.map(|state| (state, true));
    let states = user_specified
        .into_iter()
        .chain(request.states_from_history.iter().map(|state| (state, false)));
    let mut sources = Vec::new();
    for (state, is_user_specified) in states {
        match OlderCopyOfState::new(state, is_user_specified, draft) {
            Ok(source) => sources.push(source),
            Err(error) if is_user_specified => return Err(error),
            Err(_) => {}
        }
    }
    sources.sort_by_key(|source| std::cmp::Reverse(source.state.stack.written_at));
    Ok(sources)
}

impl<'t> OlderCopyOfState<'t> {
    fn new(
        state: &'t StateWithText,
        is_user_specified: bool,
        current: &StateUnderRepair,
    ) -> Result<Self, RepairError> {
        let mut older = StateUnderRepair::from_state(state)?;
        envelope::convert_to_export(&mut older, state)?;
        let mut index_by_urn_or_reference = HashMap::default();
        for (position, resource) in older.resources.iter().enumerate() {
            if resource.is_live() {
                index_by_urn_or_reference.insert(resource.urn.to_string(), position);
            }
            index_by_urn_or_reference.extend(
                resource.reference_to_this_provider.as_deref().map(|it| (it.to_owned(), position)),
            );
        }
        // An old copy can have the same id as a resource that is in use. Deleting its cloud object
        // would then destroy that resource.
        let ids_in_use: HashSet<_> = (older.resources.iter().chain(&current.resources))
            .filter(|it| it.is_live())
            .map(|it| it.id_hash)
            .collect();
        let urns_with_pending_delete = (older.resources.iter())
            .filter(|it| !it.is_live() && it.manages_cloud_object())
            .filter(|it| !it.flags.contains(ResourceFlags::RETAIN_ON_DELETE))
            .filter(|it| !ids_in_use.contains(&it.id_hash))
            .map(|it| it.urn.to_string())
            .collect();
        let uses_current_secrets_provider = secrets_provider(&older) == secrets_provider(current);
        Ok(Self {
            state,
            is_user_specified,
            uses_current_secrets_provider,
            urns_with_pending_delete,
            resources: older.resources,
            index_by_urn_or_reference,
        })
    }

    /// Looks up a resource in this older state by URN or provider reference (`<URN>::<id>`).
    ///
    /// If the user passed this state to `--restore-from`, a provider reference that has no exact
    /// match is looked up by its URN alone. The provider found that way has a different id than its
    /// resources refer to, so `replace_missing_providers` corrects their references later.
    fn find(&self, urn_or_reference: &str) -> Option<&ResourceUnderRepair<'t>> {
        let entry = |key: &str| Some(&self.resources[*self.index_by_urn_or_reference.get(key)?]);
        let can_match_other_id =
            |entry: &&ResourceUnderRepair| self.is_user_specified && entry.is_provider();
        entry(urn_or_reference).or_else(|| {
            entry(urn_of_provider_reference(urn_or_reference)).filter(can_match_other_id)
        })
    }
}

fn urn_and_provider_reference(resource: &ResourceUnderRepair) -> impl Iterator<Item = String> {
    [&resource.urn]
        .into_iter()
        .chain(&resource.reference_to_this_provider)
        .map(|key| key.to_string())
}

fn missing_dependencies(
    resource: &ResourceUnderRepair,
    present: &HashSet<String>,
) -> Vec<ResourceToRestore> {
    let dependencies =
        resource.dependencies.iter().map(|key| (key, RestoreReason::DependencyOfAnotherResource));
    let required = resource
        .parent
        .iter()
        .chain(&resource.provider)
        .map(|it| (it, RestoreReason::RequiredProviderOrParent));
    let absent = dependencies.chain(required).filter(|(key, _)| !present.contains(&***key));
    absent
        .map(|(key, reason)| ResourceToRestore { urn_or_reference: key.to_string(), reason })
        .collect()
}

/// The entries requested with `--restore`.
fn find_entries_requested_by_flags(
    draft: &StateUnderRepair,
    sources: &[OlderCopyOfState],
    flags: &[RepairFlag],
) -> Result<Vec<ResourceToRestore>, RepairError> {
    let mut to_restore = Vec::new();
    for flag in flags {
        let RepairFlag::Restore(name) = flag else { continue };
        let present = draft.urns();
        let entries = sources.iter().flat_map(|source| &source.resources);
        let mut urns: Vec<_> = entries
            .filter(|it| {
                it.is_live() && !present.contains(&*it.urn) && matches_name_or_urn(&it.urn, name)
            })
            // Ignore resources from a state that was saved before the stack or project was renamed,
            // because their URNs contain the old name.
            .filter(|it| has_same_stack_and_project(draft, it))
            .map(|it| &*it.urn)
            .collect();
        remove_duplicates(&mut urns);
        let error = match urns[..] {
            [urn] => {
                to_restore.push(ResourceToRestore {
                    urn_or_reference: urn.into(),
                    reason: RestoreReason::Requested,
                });
                continue;
            }
            [] => RepairError(
                "no resource with that name is both missing from the current state and present in \
                 an older state; use `--restore-from` to specify a copy of the state that has the \
                 resource"
                    .into(),
            ),
            _ => RepairError::ambiguous_name(urns),
        };
        return Err(error.prefixed_with_flag(flag));
    }
    Ok(to_restore)
}

fn has_same_stack_and_project(draft: &StateUnderRepair, entry: &ResourceUnderRepair) -> bool {
    let root = draft.resources.iter().find(|it| it.is_root_stack());
    let urns = root.and_then(|root| Urn::parse(&root.urn).zip(Urn::parse(&entry.urn)));
    urns.is_none_or(|(root, entry)| (root.stack, root.project) == (entry.stack, entry.project))
}

/// The resources of the current state that manage a cloud object, keyed by the hash of their id.
struct ManagedResourcesById(HashMap<IdHash, Vec<ManagedResource>>);

struct ManagedResource {
    urn: String,
    type_token: String,
    provider: Option<String>,
    cloud_location: CloudLocation,
    parent_and_dependency_urns: Vec<String>,
}

impl ManagedResourcesById {
    fn new(draft: &StateUnderRepair) -> Self {
        let mut owners = HashMap::<_, Vec<_>>::default();
        for resource in draft.resources.iter().filter(|it| it.manages_cloud_object()) {
            let Some(id) = resource.id_hash else { continue };
            let references = resource.parent.iter().chain(&resource.dependencies);
            owners.entry(id).or_default().push(ManagedResource {
                urn: resource.urn.to_string(),
                type_token: resource.type_token.to_string(),
                provider: resource.provider.as_deref().map(String::from),
                cloud_location: resource.cloud_location,
                parent_and_dependency_urns: references.map(|urn| urn.to_string()).collect(),
            });
        }
        Self(owners)
    }

    /// Returns the URN of the resource in the current state that manages the same cloud object as
    /// `entry`, for example because `entry` was renamed. If there is such a resource, restoring
    /// `entry` would make the next update delete the cloud object.
    ///
    /// An equal id is not proof: a bucket policy has the same id as its bucket, and two clusters
    /// can each have a namespace with the same id.
    fn find_resource_managing_same_object(
        &self,
        entry: &ResourceUnderRepair,
        source: &OlderCopyOfState,
    ) -> Option<&str> {
        let manages_same_object = |owner: &&ManagedResource| {
            // A resource that was already in the older state cannot be `entry` under a new name.
            let is_new = !source.index_by_urn_or_reference.contains_key(&owner.urn);
            if owner.cloud_location.conflicts_with(&entry.cloud_location) {
                return false;
            }
            if owner.type_token != entry.type_token {
                return is_new
                    && !owner.parent_and_dependency_urns.iter().any(|it| *it == entry.urn);
            }
            // Two resources can have shared the object all along, if it was imported twice.
            let both_have_arns =
                owner.cloud_location.arn_hash != 0 && entry.cloud_location.arn_hash != 0;
            let has_same_provider = owner.provider.as_deref() == entry.provider.as_deref();
            let has_same_place = has_same_provider && owner.cloud_location == entry.cloud_location;
            let was_shared =
                both_have_arns || has_same_place && !is_unimportable_type(&entry.type_token);
            is_new || was_shared && RESOURCE_ID_RULES.id_identifies_cloud_object(&entry.type_token)
        };
        if !entry.manages_cloud_object() || RESOURCE_ID_RULES.is_placeholder_id(entry.id_hash) {
            return None;
        }
        let owners = self.0.get(&entry.id_hash?)?;
        owners.iter().find(manages_same_object).map(|owner| &*owner.urn)
    }
}

/// Whether a missing resource can be restored from `source`. If it cannot, and the user asked for
/// that resource, returns an error instead of `false`.
fn may_restore(
    entry: &ResourceUnderRepair,
    reason: RestoreReason,
    source: &OlderCopyOfState,
    sources: &[OlderCopyOfState],
    owners: &ManagedResourcesById,
    request: &RepairRequest,
) -> Result<bool, RepairError> {
    let is_in_user_specified_state =
        sources.iter().any(|it| it.is_user_specified && it.find(&entry.urn).is_some());
    let is_explicit = reason == RestoreReason::Requested
        || reason == RestoreReason::RequiredProviderOrParent && is_in_user_specified_state;
    let refuse = |why: String| {
        let source = &source.state.stack.source;
        Err(RepairError(format!(
            "{} cannot be restored from {source}: {why}",
            DisplayName(&entry.urn)
        )))
    };
    if let Some(successor) = owners.find_resource_managing_same_object(entry, source) {
        let why = format!("{} now manages the same cloud object", DisplayName(successor));
        return if is_explicit { refuse(why) } else { Ok(false) };
    }
    if !source.uses_current_secrets_provider && may_contain_ciphertext(&entry.json) {
        let why = "the resource contains secrets, and the stack's secrets provider has changed \
            since that copy of the state was saved, so Pulumi could not decrypt the secrets; use \
            a newer copy";
        return if is_explicit || source.is_user_specified {
            refuse(why.into())
        } else {
            Ok(false)
        };
    }
    let may_have_been_deleted = request
        .resources_found_in_history
        .get(&*entry.urn)
        .is_some_and(|it| it.possibly_deleted_from_cloud);
    let is_harmless_provider =
        reason == RestoreReason::RequiredProviderOrParent && entry.is_provider();
    Ok(is_explicit || is_harmless_provider || !may_have_been_deleted)
}

fn restore_entry<'t>(
    draft: &mut StateUnderRepair<'t>,
    mut entry: ResourceUnderRepair<'t>,
    source: &OlderCopyOfState,
) {
    let caution = if entry.is_provider() {
        Some(
            "The restored provider's configuration comes from the older state and may be out of \
             date. `refresh` and `destroy` will use that configuration.",
        )
    } else {
        entry.manages_cloud_object().then_some(
            "The restored values come from the older state and may be out of date. If the cloud \
             object may have been deleted, run `pulumi refresh` after you import the repaired \
             state. If the program no longer declares the resource, the next update deletes the \
             cloud object.",
        )
    };
    let text = format!("Restore {} from {}.", DisplayName(&entry.urn), source.state.stack.source);
    draft.edits.push(
        RepairEdit::new(EditKind::Restore, text)
            .with_resources([&entry.urn])
            .with_risk_warnings(caution)
            .with_risk_warnings(source.urns_with_pending_delete.contains(&*entry.urn).then_some(
                "The older state also has an old copy of this resource, which was replaced and \
                 was waiting to be deleted. The old copy is not restored. If its cloud object \
                 still exists and nothing uses it, delete that object yourself.",
            )),
    );
    entry.json.to_mut();
    draft.resources.push(ResourceUnderRepair { offset_in_original_text: None, ..entry });
}

fn secrets_provider(draft: &StateUnderRepair) -> Option<Value> {
    serde_json::from_str(json::get(
        &draft.state_json_without_resources,
        &[DEPLOYMENT_KEY, Field("secrets_providers")],
    )?)
    .ok()
}
