//! Makes every reference follow a provider that is renamed, merged or left.

use std::borrow::Cow;

use foldhash::HashMap;

use super::draft::Draft;
use super::envelope::DEPLOYMENT;
use super::json::Key::{self, Each, Field, Property};
use super::json::{self, Change};
use super::resource::{DEPENDENCY_FIELDS, Resource};
use crate::core::urn::PROVIDER_PREFIX;
use crate::state::facts::signature::{REFERENCE, SIGNATURE};

/// How far down in a resource's values a reference is looked for. Each level is parsed again.
const MAX_DEPTH: usize = 64;
const OTHER_URN_FIELDS: [&[Key]; 3] =
    [&[Field("parent")], &[Field("viewOf")], &[Field("aliases"), Each]];

#[derive(Default)]
pub struct Moves {
    /// From one `<URN>::<id>` to another.
    pub references: HashMap<String, String>,
    /// Of the providers whose URN changes or goes.
    pub urns: HashMap<String, String>,
}

/// By an old reference or URN, the entries that had it.
pub type Users = HashMap<String, Vec<String>>;

impl Moves {
    pub fn apply(&self, draft: &mut Draft) -> Users {
        let mut users = Users::default();
        if self.references.is_empty() {
            return users;
        }
        for resource in &mut draft.resources {
            if !self.urns.is_empty() {
                for old in self.rename_in(resource) {
                    users.entry(old.clone()).or_default().push(resource.urn.to_string());
                }
            }
            let moved =
                resource.provider.as_deref().and_then(|it| self.references.get_key_value(it));
            if let Some((old, new)) = moved {
                users.entry(old.clone()).or_default().push(resource.urn.to_string());
                resource.provider = Some(new.clone().into());
            }
        }
        let pending = [DEPLOYMENT, Field("pending_operations"), Each, Field("resource")];
        let snippets = [DEPLOYMENT, Field("snippets"), Each, Field("references"), Each];
        let envelope = &mut draft.envelope;
        let mut update = |path: &[Key], change: &mut dyn FnMut(&str) -> Change| {
            if let Some(json) = json::update(envelope, path, change) {
                *envelope = json;
            }
        };
        update(&pending, &mut |json| self.renamed(json).map_or(Change::Keep, Change::Replace));
        update(&[&pending[..], &[Field("provider")]].concat(), &mut |it| {
            follow(&self.references, it)
        });
        update(&snippets, &mut |urn| follow(&self.urns, urn));
        users
    }

    /// Returns the old URNs that the entry had.
    fn rename_in(&self, resource: &mut Resource) -> Vec<&String> {
        let mut found = Vec::new();
        for urn in resource.parent.iter_mut().chain(&mut resource.dependencies) {
            if let Some((old, new)) = self.urns.get_key_value(&**urn) {
                *urn = new.clone().into();
                found.push(old);
            }
        }
        // Most entries name a provider only as their own, and need no parse.
        let mentions = resource.json.matches(PROVIDER_PREFIX).count();
        if (!found.is_empty() || mentions > usize::from(resource.provider.is_some()))
            && let Some(json) = self.renamed(&resource.json)
        {
            if found.is_empty() {
                found.extend(
                    self.urns.keys().filter(|old| resource.json.contains(&json::quote(old))),
                );
            }
            resource.json = json.into();
        }
        found
    }

    /// An entry with the new URNs in every field but `provider`. `None` if it has no old one.
    fn renamed(&self, entry: &str) -> Option<String> {
        let mut json = Cow::Borrowed(entry);
        for field in DEPENDENCY_FIELDS.into_iter().chain(OTHER_URN_FIELDS) {
            json = json::update(&json, field, &mut |urn| follow(&self.urns, urn))
                .map_or(json, Cow::Owned);
        }
        for values in ["inputs", "outputs"] {
            json = json::update(&json, &[Field(values)], &mut |it| self.in_value(it, 0))
                .map_or(json, Cow::Owned);
        }
        (json != entry).then(|| json.into_owned())
    }

    /// A value that only holds a URN's text is the user's own, and stays.
    fn in_value(&self, value: &str, depth: usize) -> Change {
        if depth > MAX_DEPTH || !value.contains(REFERENCE) {
            return Change::Keep;
        }
        let text = |key| json::get_text(value, &[Property(key)]);
        if text(SIGNATURE).is_none_or(|signature| signature != REFERENCE) {
            let inner = json::update(value, &[Each], &mut |it| self.in_value(it, depth + 1));
            return inner.map_or(Change::Keep, Change::Replace);
        }
        let reference = text("urn").zip(text("id")).map(|(urn, id)| format!("{urn}::{id}"));
        let new = reference.and_then(|it| self.references.get(&it)?.rsplit_once("::"));
        new.map_or(Change::Keep, |(urn, id)| {
            let value = json::set(value, &[Property("urn")], &json::quote(urn));
            Change::Replace(json::set(&value, &[Property("id")], &json::quote(id)))
        })
    }
}

fn follow(moves: &HashMap<String, String>, json: &str) -> Change {
    let new = json::text(json).and_then(|old| moves.get(&*old));
    new.map_or(Change::Keep, |new| Change::Replace(json::quote(new)))
}
