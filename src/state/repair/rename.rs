//! Renames default providers to the names that the Pulumi engine would give them, and merges
//! providers that end up with the same name.

use foldhash::{HashMap, HashSet};

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, RepairEdit, RepairError};
use super::json::PathSegment::Field;
use super::moves::ProviderReferenceRewrites;
use super::providers::{self, ProviderConfigComparison};
use super::resource::{ResourceUnderRepair, urn_of_provider_reference};
use crate::core::text;
use crate::core::urn::{Urn, redact_urn};

/// A provider that was edited and may need a new name as a result.
pub struct ProviderRename {
    pub resource_index: usize,
    pub new_name: Option<String>,
    pub edit: RepairEdit,
}

pub fn rename_providers(
    draft: &mut StateUnderRepair,
    renames: Vec<ProviderRename>,
) -> Result<(), RepairError> {
    let renamed: HashSet<_> =
        renames.iter().filter(|it| it.new_name.is_some()).map(|it| it.resource_index).collect();
    let unchanged =
        draft.providers().filter(|(position, it)| it.is_live() && !renamed.contains(position));
    let mut index_by_urn: HashMap<_, _> =
        unchanged.map(|(position, it)| (it.urn.to_string(), position)).collect();
    let mut moves = ProviderReferenceRewrites::default();
    let mut merged = HashSet::default();
    let mut edits = Vec::new();
    for ProviderRename { resource_index: position, new_name: name, mut edit } in renames {
        let provider = &draft.resources[position];
        let old_urn = provider.urn.to_string();
        let old_reference = provider_reference(provider);
        let Some((name, urn)) = name.as_deref().zip(Urn::parse(&old_urn)) else {
            edits.push((edit.with_resources([&old_urn]), None));
            continue;
        };
        let new_urn = Urn { name, ..urn }.to_string();
        let surviving_index = if provider.is_live() {
            *index_by_urn.entry(new_urn.clone()).or_insert(position)
        } else {
            position
        };
        if surviving_index == position {
            set_urn(&mut draft.resources[position], &new_urn);
            edit.description += &format!(" The provider is renamed to {}", redacted_name(&new_urn));
        } else {
            if !draft.providers_replaced_on_request.contains(&old_reference) {
                check_providers_can_merge(provider, &draft.resources[surviving_index])?;
            }
            merged.insert(position);
            edit.description +=
                &format!(" The provider is merged into {}", redacted_name(&new_urn));
        }
        moves
            .new_reference_by_old
            .insert(old_reference.clone(), provider_reference(&draft.resources[surviving_index]));
        edits.push((edit.with_resources([&new_urn]), Some(old_reference)));
        moves.new_urn_by_old.insert(old_urn, new_urn);
    }
    draft.remove_resources(&merged);
    let mut urns_by_provider = moves.apply(draft);
    for (mut edit, old_reference) in edits {
        if let Some(old_reference) = old_reference {
            let users = urns_by_provider.remove(&old_reference).unwrap_or_default();
            edit.description +=
                &format!(", with its {}.", text::count_with_noun(users.len(), "resource"));
            let other_referrers = urns_by_provider
                .remove(urn_of_provider_reference(&old_reference))
                .unwrap_or_default();
            edit = edit.with_resources(users).with_resources(other_referrers);
        }
        draft.edits.push(edit);
    }
    Ok(())
}

fn redacted_name(urn: &str) -> String {
    Urn::parse(&redact_urn(urn)).map(|urn| urn.name.into()).unwrap_or_default()
}

fn provider_reference(provider: &ResourceUnderRepair) -> String {
    provider.reference_to_this_provider.as_deref().unwrap_or_default().into()
}

fn set_urn(provider: &mut ResourceUnderRepair, urn: &str) {
    let id = provider_reference(provider).split_off(provider.urn.len());
    provider.reference_to_this_provider = Some(format!("{urn}{id}").into());
    provider.urn = urn.to_owned().into();
    provider.set_string(&[Field("urn")], urn);
}

fn check_providers_can_merge(
    provider: &ResourceUnderRepair,
    merge_target: &ResourceUnderRepair,
) -> Result<(), RepairError> {
    let why = match providers::compare_configuration(provider, merge_target) {
        ProviderConfigComparison::Equal => return Ok(()),
        ProviderConfigComparison::Differs(keys) => format!("their configurations differ in {keys}"),
        ProviderConfigComparison::UnknownDueToEncryption(keys) => {
            format!("their values for {keys} are encrypted and cannot be compared")
        }
        ProviderConfigComparison::TooDeeplyNested => {
            "their configurations are too deeply nested to compare".into()
        }
    };
    Err(RepairError(format!(
        "{} would be merged into {}, but {why}. If you know that both providers use the same \
         account and region, add `--repoint {}={}`",
        DisplayName(&provider.urn),
        DisplayName(&merge_target.urn),
        redacted_name(&provider.urn),
        redacted_name(&merge_target.urn)
    )))
}
