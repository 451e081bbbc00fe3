//! Puts absent entries back from older states: the one that `--restore-from` names, and those in
//! the backend's history.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::draft::Draft;
use super::edit::{Edit, EditKind, Named, Refusal};
use super::envelope::{self, DEPLOYMENT};
use super::json;
use super::json::Key::Field;
use super::providers::has_ciphertext;
use super::request::Request;
use super::resource::{Resource, urn_of};
use crate::core::urn::{is_called, safe_urn};
use crate::core::{drop_repeats, text};
use crate::state::facts::graph::{IdHash, Place};
use crate::state::facts::{RepairFlag, WholeState};

/// An older state, indexed for looking entries up.
struct Source<'t> {
    state: &'t WholeState,
    /// The user chose it with `--restore-from`.
    is_named: bool,
    /// Pulumi can still decrypt its secrets.
    shares_key: bool,
    resources: Vec<Resource<'t>>,
    /// The live entries by their URN, and every provider by its reference too.
    positions: HashMap<String, usize>,
}

/// Why an entry is wanted back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    /// `--restore` names it.
    Requested,
    /// Pulumi refuses the state without this provider or parent.
    Required,
    /// The reference could be dropped instead.
    Dependency,
}

/// A URN or a provider reference that leads nowhere.
struct Wanted {
    key: String,
    need: Need,
}

/// Also takes what the restored entries need in turn.
pub fn from_older_states<'t>(draft: &mut Draft<'t>, request: &Request<'t>) -> Result<(), Refusal> {
    let sources = sources(draft, request)?;
    let mut wanted = requested(draft, &sources, request.flags)?;
    if sources.is_empty() {
        return Ok(());
    }
    let mut present: HashSet<_> = draft.resources.iter().flat_map(keys_of).collect();
    wanted.extend(draft.resources.iter().rev().flat_map(|it| needs_of(it, &present)));
    if let Some(named) = sources.iter().find(|source| source.is_named)
        && !wanted.iter().any(|it| sources.iter().any(|source| source.find(&it.key).is_some()))
    {
        return Err(Refusal(format!(
            "--restore-from {}: nothing in the state refers to an entry that only this copy of {} \
             has; to restore a resource that nothing refers to, add `--restore NAME`",
            named.state.stack.source,
            named.state.stack.title()
        )));
    }
    let owners = Owners::of(draft);
    let mut tried = HashSet::default();
    while let Some(Wanted { key, need }) = wanted.pop() {
        let found = sources.iter().find_map(|source| Some((source, source.find(&key)?)));
        let Some((source, entry)) = found else { continue };
        if present.contains(&*entry.urn) || !tried.insert((key, need)) {
            continue;
        }
        if !may_restore(entry, need, source, &sources, &owners, request)? {
            continue;
        }
        present.extend(keys_of(entry));
        wanted.extend(needs_of(entry, &present));
        put_back(draft, entry.clone(), source);
    }
    Ok(())
}

/// The newest first, so that an entry comes back as it last was.
fn sources<'t>(draft: &Draft, request: &Request<'t>) -> Result<Vec<Source<'t>>, Refusal> {
    let named = request.older.map(|state| (state, true));
    let states = named.into_iter().chain(request.history.iter().map(|state| (state, false)));
    let mut sources = Vec::new();
    for (state, is_named) in states {
        match Source::of(state, is_named, draft) {
            Ok(source) => sources.push(source),
            Err(refusal) if is_named => return Err(refusal),
            Err(_) => {}
        }
    }
    sources.sort_by_key(|source| std::cmp::Reverse(source.state.stack.written_at));
    Ok(sources)
}

impl<'t> Source<'t> {
    fn of(state: &'t WholeState, is_named: bool, current: &Draft) -> Result<Self, Refusal> {
        let mut older = Draft::of(state)?;
        envelope::make_export(&mut older, state)?;
        let mut positions = HashMap::default();
        for (position, resource) in older.resources.iter().enumerate() {
            if resource.is_live() {
                positions.insert(resource.urn.to_string(), position);
            }
            positions.extend(resource.provides.as_deref().map(|it| (it.to_owned(), position)));
        }
        let shares_key = secrets_provider(&older) == secrets_provider(current);
        Ok(Self { state, is_named, shares_key, resources: older.resources, positions })
    }

    /// In the copy that the user named, a provider with the same URN and another id will do. Its
    /// resources are then repointed like those of any replaced provider.
    fn find(&self, key: &str) -> Option<&Resource<'t>> {
        let entry = |key: &str| Some(&self.resources[*self.positions.get(key)?]);
        let with_other_id =
            || entry(urn_of(key)).filter(|it| self.is_named && it.provides.is_some());
        entry(key).or_else(with_other_id)
    }
}

fn keys_of(resource: &Resource) -> impl Iterator<Item = String> {
    [&resource.urn].into_iter().chain(&resource.provides).map(|key| key.to_string())
}

fn needs_of(resource: &Resource, present: &HashSet<String>) -> Vec<Wanted> {
    let dependencies = resource.dependencies.iter().map(|key| (key, Need::Dependency));
    let required = resource.parent.iter().chain(&resource.provider).map(|it| (it, Need::Required));
    let absent = dependencies.chain(required).filter(|(key, _)| !present.contains(&***key));
    absent.map(|(key, need)| Wanted { key: key.to_string(), need }).collect()
}

/// The entries that `--restore` names.
fn requested(
    draft: &Draft,
    sources: &[Source],
    flags: &[RepairFlag],
) -> Result<Vec<Wanted>, Refusal> {
    let mut wanted = Vec::new();
    for flag in flags {
        let RepairFlag::Restore(name) = flag else { continue };
        let present = draft.urns();
        let entries = sources.iter().flat_map(|source| &source.resources);
        let mut urns: Vec<_> = entries
            .filter(|it| it.is_live() && !present.contains(&*it.urn) && is_called(&it.urn, name))
            .map(|it| &*it.urn)
            .collect();
        drop_repeats(&mut urns);
        let why = match urns[..] {
            [urn] => {
                wanted.push(Wanted { key: urn.into(), need: Need::Requested });
                continue;
            }
            [] => "no older state has a resource of that name which this one has lost; name a \
                   copy that has it with --restore-from"
                .into(),
            _ => format!(
                "that name fits {}; give one of these URNs",
                text::list(urns.into_iter().map(safe_urn))
            ),
        };
        return Err(Refusal(why).of(flag));
    }
    Ok(wanted)
}

/// The managed entries of the current state, by their id.
struct Owners(HashMap<IdHash, Vec<Owner>>);

struct Owner {
    urn: String,
    type_token: String,
    place: Place,
    refers_to: Vec<String>,
}

impl Owners {
    fn of(draft: &Draft) -> Self {
        let mut owners = HashMap::<_, Vec<_>>::default();
        for resource in draft.resources.iter().filter(|it| it.is_managed()) {
            let Some(id) = resource.id else { continue };
            let references = resource.parent.iter().chain(&resource.dependencies);
            owners.entry(id).or_default().push(Owner {
                urn: resource.urn.to_string(),
                type_token: resource.type_token.to_string(),
                place: resource.place,
                refers_to: references.map(|urn| urn.to_string()).collect(),
            });
        }
        Self(owners)
    }

    /// The URN under which the entry's object is managed now, as after a rename. With both entries
    /// in the state, the next update would delete the object.
    ///
    /// A bucket's policy has the bucket's id too, but it refers to the bucket, or was there beside it.
    fn successor_of(&self, entry: &Resource, source: &Source) -> Option<&str> {
        let is_successor = |owner: &&Owner| {
            let is_new = !source.positions.contains_key(&owner.urn);
            let is_user = owner.refers_to.iter().any(|urn| *urn == entry.urn);
            is_new
                && !owner.place.contradicts(&entry.place)
                && (owner.type_token == entry.type_token || !is_user)
        };
        let owners = self.0.get(&entry.id?).filter(|_| entry.is_managed())?;
        owners.iter().find(is_successor).map(|owner| &*owner.urn)
    }
}

/// Fails where the user asked for an entry that cannot come back.
fn may_restore(
    entry: &Resource,
    need: Need,
    source: &Source,
    sources: &[Source],
    owners: &Owners,
    request: &Request,
) -> Result<bool, Refusal> {
    let is_in_named_copy = sources.iter().any(|it| it.is_named && it.find(&entry.urn).is_some());
    let is_insisted_on = need == Need::Requested || need == Need::Required && is_in_named_copy;
    let refuse = |why: String| {
        let source = &source.state.stack.source;
        Err(Refusal(format!("{} cannot be restored from {source}: {why}", Named(&entry.urn))))
    };
    if let Some(successor) = owners.successor_of(entry, source) {
        let why = format!("{} now manages the same object", Named(successor));
        return if is_insisted_on { refuse(why) } else { Ok(false) };
    }
    if !source.shares_key && has_ciphertext(&entry.json) {
        let why = "it holds secrets, and the stack's secrets provider has changed since, so Pulumi \
                   could not decrypt them; use a later copy";
        return if is_insisted_on || source.is_named { refuse(why.into()) } else { Ok(false) };
    }
    let may_have_been_deleted =
        request.in_history.get(&*entry.urn).is_some_and(|it| it.may_have_been_deleted);
    let is_harmless_provider = need == Need::Required && entry.provides.is_some();
    Ok(is_insisted_on || is_harmless_provider || !may_have_been_deleted)
}

fn put_back<'t>(draft: &mut Draft<'t>, mut entry: Resource<'t>, source: &Source) {
    let caution = if entry.provides.is_some() {
        Some("Its configuration is as old as that copy, and `refresh` and `destroy` use it.")
    } else {
        entry.is_managed().then_some(
            "Its values are as old as that copy. If its object may be gone, run `pulumi refresh` \
             after the import. If the program no longer declares it, the next update deletes the \
             object.",
        )
    };
    let text = format!("Put {} back, as {} has it.", Named(&entry.urn), source.state.stack.source);
    draft.edits.push(Edit::new(EditKind::Restore, text).changing([&entry.urn]).caution(caution));
    entry.json.to_mut();
    draft.resources.push(Resource { start: None, ..entry });
}

fn secrets_provider(draft: &Draft) -> Option<Value> {
    serde_json::from_str(json::get(&draft.envelope, &[DEPLOYMENT, Field("secrets_providers")])?)
        .ok()
}
