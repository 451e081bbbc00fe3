//! Gives default providers the names that the engine would, and merges those that get one name.

use foldhash::{HashMap, HashSet};

use super::draft::Draft;
use super::edit::{Edit, Named, Refusal};
use super::json;
use super::json::Key::Field;
use super::moves::Moves;
use super::providers::{self, Likeness};
use super::resource::{Resource, urn_of};
use crate::core::text;
use crate::core::urn::{Urn, safe_urn};

/// A provider that has been edited, and may need another name for it.
pub struct Rename {
    pub position: usize,
    pub name: Option<String>,
    pub edit: Edit,
}

pub fn apply(draft: &mut Draft, renames: Vec<Rename>) -> Result<(), Refusal> {
    let leaving: HashSet<_> =
        renames.iter().filter(|it| it.name.is_some()).map(|it| it.position).collect();
    let staying =
        draft.providers().filter(|(position, it)| it.is_live() && !leaving.contains(position));
    let mut holders: HashMap<_, _> =
        staying.map(|(position, it)| (it.urn.to_string(), position)).collect();
    let (mut moves, mut merged, mut edits) = (Moves::default(), HashSet::default(), Vec::new());
    for Rename { position, name, mut edit } in renames {
        let provider = &draft.resources[position];
        let (old_urn, old_reference) = (provider.urn.to_string(), reference(provider));
        let Some((name, urn)) = name.as_deref().zip(Urn::parse(&old_urn)) else {
            edits.push((edit.changing([&old_urn]), None));
            continue;
        };
        let new_urn = Urn { name, ..urn }.to_string();
        let holder = if provider.is_live() {
            *holders.entry(new_urn.clone()).or_insert(position)
        } else {
            position
        };
        if holder == position {
            set_urn(&mut draft.resources[position], &new_urn);
            edit.text += &format!(" It becomes {}", shown_name(&new_urn));
        } else {
            if !draft.vacated.contains(&old_reference) {
                may_merge(provider, &draft.resources[holder])?;
            }
            merged.insert(position);
            edit.text += &format!(" It is merged into {}", shown_name(&new_urn));
        }
        moves.references.insert(old_reference.clone(), reference(&draft.resources[holder]));
        edits.push((edit.changing([&new_urn]), Some(old_reference)));
        moves.urns.insert(old_urn, new_urn);
    }
    draft.remove(&merged);
    let mut users_of = moves.apply(draft);
    for (mut edit, old_reference) in edits {
        if let Some(old_reference) = old_reference {
            let users = users_of.remove(&old_reference).unwrap_or_default();
            edit.text += &format!(", with its {}.", text::count(users.len(), "resource"));
            let others = users_of.remove(urn_of(&old_reference)).unwrap_or_default();
            edit = edit.changing(users).changing(others);
        }
        draft.edits.push(edit);
    }
    Ok(())
}

fn shown_name(urn: &str) -> String {
    Urn::parse(&safe_urn(urn)).map(|urn| urn.name.into()).unwrap_or_default()
}

fn reference(provider: &Resource) -> String {
    provider.provides.as_deref().unwrap_or_default().into()
}

fn set_urn(provider: &mut Resource, urn: &str) {
    let id = reference(provider).split_off(provider.urn.len());
    provider.provides = Some(format!("{urn}{id}").into());
    provider.urn = urn.to_owned().into();
    provider.edit(|json| Some(json::set(json, &[Field("urn")], &json::quote(urn))));
}

fn may_merge(provider: &Resource, holder: &Resource) -> Result<(), Refusal> {
    let why = match providers::compare(provider, holder) {
        Likeness::Equal => return Ok(()),
        Likeness::Differs(keys) => format!("they differ in {keys}"),
        Likeness::Encrypted(keys) => {
            format!("they cannot be compared in {keys}, which is encrypted")
        }
    };
    Err(Refusal(format!(
        "{} would be merged into {}, but {why}. If you know that both reach the same account and \
         region, add `--repoint {}={}`",
        Named(&provider.urn),
        Named(&holder.urn),
        shown_name(&provider.urn),
        shown_name(&holder.urn)
    )))
}
