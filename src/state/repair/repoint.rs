//! Moves resources from one provider to another. The user can request a move with the `--repoint`
//! flag. A resource is also moved automatically if its provider is missing from the state, there is
//! exactly one possible replacement, and the resource's stored region and account match that
//! replacement.

use foldhash::{HashMap, HashSet};

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit, RepairError};
use super::moves::ProviderReferenceRewrites;
use super::providers::{self, ProviderConfigComparison};
use super::resource::{ResourceUnderRepair, urn_of_provider_reference};
use crate::core::urn::{self, matches_name_or_urn, redact_urn};
use crate::core::{remove_duplicates, text};
use crate::state::facts::graph::ProviderCloudLocations;

const WRONG_ACCOUNT_WARNING: &str = "Pulumi does not check that the new provider has the same \
    account and region. If the account or region differs, a refresh will not find the resources \
    and will remove them from the state.";

/// A planned move of one provider's resources to another provider.
struct ProviderReassignment {
    from: String,
    to: String,
    edit_description_suffix: &'static str,
    cautions: Vec<String>,
}

pub fn apply_repoint_flag(
    draft: &mut StateUnderRepair,
    from: &str,
    to: &str,
) -> Result<(), RepairError> {
    let repoints = plan_provider_reassignments(draft, from, to)?;
    draft.providers_replaced_on_request.extend(repoints.iter().map(|it| it.from.clone()));
    apply_provider_reassignments(draft, repoints);
    Ok(())
}

fn plan_provider_reassignments(
    draft: &StateUnderRepair,
    from: &str,
    to: &str,
) -> Result<Vec<ProviderReassignment>, RepairError> {
    let mut used_references: Vec<_> =
        draft.resources.iter().filter_map(|it| it.provider.as_deref()).collect();
    remove_duplicates(&mut used_references);
    let sources: Vec<_> = used_references
        .iter()
        .copied()
        .filter(|it| matches_name_or_urn(urn_of_provider_reference(it), from))
        .collect();
    let live = draft.providers().map(|(_, it)| it).filter(|it| it.is_live());
    let mut targets: Vec<_> = live.clone().filter(|it| matches_name_or_urn(&it.urn, to)).collect();
    if sources.is_empty() {
        let available =
            format_provider_names(used_references.iter().map(|it| urn_of_provider_reference(it)));
        return Err(RepairError(format!(
            "no resource uses a provider named {}; the resources use {available}",
            redact_urn(from)
        )));
    }
    let Some(target_name) = targets.first().map(|it| DisplayName(&it.urn).to_string()) else {
        let available = format_provider_names(live.map(|it| &*it.urn));
        return Err(RepairError(format!(
            "the provider {} is not in the state, or is marked for deletion; available providers: \
             {available}",
            redact_urn(to)
        )));
    };
    targets.retain(|target| {
        sources
            .iter()
            .any(|source| package_of_provider_reference(source) == target.provider_package())
    });
    let target = match targets[..] {
        [target] => target,
        [] => {
            return Err(RepairError(format!(
                "{target_name} belongs to a different package than {}, so Pulumi would use the \
                 wrong plugin",
                DisplayName(urn_of_provider_reference(sources[0]))
            )));
        }
        _ => return Err(RepairError::ambiguous_name(targets.iter().map(|it| &*it.urn))),
    };
    let is_source = |it: &&str| {
        package_of_provider_reference(it) == target.provider_package()
            && Some(*it) != target.reference_to_this_provider.as_deref()
    };
    let sources: Vec<_> = sources.into_iter().filter(is_source).collect();
    let Some(first) = sources.first() else {
        return Err(RepairError(
            "the resources already use the provider that you want to point them at".into(),
        ));
    };
    if sources
        .iter()
        .any(|other| urn_of_provider_reference(other) != urn_of_provider_reference(first))
    {
        return Err(RepairError::ambiguous_name(
            sources.iter().map(|it| urn_of_provider_reference(it)),
        ));
    }
    let present = draft.providers_by_reference();
    let repoint = |source: &str| {
        let caution = match present
            .get(source)
            .map(|source| providers::compare_configuration(source, target))
        {
            Some(ProviderConfigComparison::Equal) => None,
            Some(ProviderConfigComparison::Differs(keys)) => Some(format!(
                "The new provider's configuration differs in {keys}. {WRONG_ACCOUNT_WARNING}"
            )),
            Some(
                ProviderConfigComparison::UnknownDueToEncryption(_)
                | ProviderConfigComparison::TooDeeplyNested,
            )
            | None => Some(WRONG_ACCOUNT_WARNING.into()),
        };
        let program_caution = "The program must also use the new provider for these resources, or \
            the next update moves them back to the old provider, which may replace them.";
        ProviderReassignment::new(
            source,
            target,
            "",
            caution.into_iter().chain([program_caution.into()]).collect(),
        )
    };
    Ok(sources.into_iter().map(repoint).collect())
}

fn package_of_provider_reference(reference: &str) -> Option<&str> {
    urn::parse_provider_reference(reference)?.provider_package()
}

fn format_provider_names<'a>(urns: impl Iterator<Item = &'a str>) -> String {
    const MAX_LISTED_NAMES: usize = 10;
    let mut names: Vec<_> = urns.map(|urn| DisplayName(urn).to_string()).collect();
    remove_duplicates(&mut names);
    let more = names.len().checked_sub(MAX_LISTED_NAMES).filter(|more| *more > 0);
    names.truncate(MAX_LISTED_NAMES);
    names.extend(more.map(|more| format!("{more} more")));
    if names.is_empty() { "none".into() } else { text::join_with_and(names) }
}

pub fn replace_missing_providers(draft: &mut StateUnderRepair) {
    let missing_references = draft.missing_provider_references();
    if missing_references.is_empty() {
        return;
    }
    let mut by_urn = HashMap::<_, Vec<_>>::default();
    let mut default_providers_by_package = HashMap::<_, Vec<_>>::default();
    for (_, provider) in draft.providers().filter(|(_, it)| it.is_live()) {
        by_urn.entry(&*provider.urn).or_default().push(provider);
        if provider.is_default_provider() {
            default_providers_by_package
                .entry(provider.provider_package())
                .or_default()
                .push(provider);
        }
    }
    let repoint = |reference: &str| {
        let urn = urn::parse_provider_reference(reference)?;
        if let Some(with_same_urn) = by_urn.get(urn_of_provider_reference(reference)) {
            let [target] = with_same_urn[..] else { return None };
            let caution = format!(
                "The provider in the state has the same URN as the missing provider, but may have \
                 different settings. {WRONG_ACCOUNT_WARNING}"
            );
            return Some(ProviderReassignment::new(
                reference,
                target,
                ", which has a new id",
                vec![caution],
            ));
        }
        let [target] = default_providers_by_package.get(&urn.provider_package())?[..] else {
            return None;
        };
        let caution = format!(
            "The default provider uses the stack's configuration, which may have changed. \
             {WRONG_ACCOUNT_WARNING}"
        );
        let description_suffix = ", the package's only default provider";
        urn.is_default_provider().then(|| {
            let versions = urn.version_from_provider_name().zip(providers::package_version(target));
            let change =
                versions.filter(|(old, new)| *old != new.without_prerelease()).map(|(old, new)| {
                    format!(
                        "The resources move from provider version {old} to {new}, but their stored \
                         values are not migrated and stay in the format of {old}."
                    )
                });
            ProviderReassignment::new(
                reference,
                target,
                description_suffix,
                change.into_iter().chain([caution]).collect(),
            )
        })
    };
    let mut repoints: Vec<_> = missing_references.into_iter().filter_map(repoint).collect();
    let unsafe_to_repoint = providers_unsafe_to_replace(draft, &repoints);
    repoints.retain(|it| !unsafe_to_repoint.contains(it.from.as_str()));
    apply_provider_reassignments(draft, repoints);
}

/// Returns the references of the missing providers that must not be replaced automatically.
///
/// Replacing a provider is unsafe if the region, account or project of one of its resources
/// conflicts with the new provider. It is also unsafe if one of its resources shares a URN with
/// another entry. The two entries may be different cloud objects, and they could be mistaken for
/// duplicates once they have the same provider.
fn providers_unsafe_to_replace<'a>(
    draft: &'a StateUnderRepair,
    repoints: &[ProviderReassignment],
) -> HashSet<&'a str> {
    let targets: HashMap<_, _> = repoints.iter().map(|it| (&*it.from, &*it.to)).collect();
    let mut scopes: HashMap<_, _> = draft
        .providers_by_reference()
        .into_iter()
        .map(|(reference, it)| {
            (reference, ProviderCloudLocations::from_configured_location(it.cloud_location))
        })
        .collect();
    let mut live_entries = HashMap::<&str, usize>::default();
    for resource in &draft.resources {
        if let Some(scope) = resource.provider.as_deref().and_then(|it| scopes.get_mut(it)) {
            scope.add_resource(resource.cloud_location);
        }
        *live_entries.entry(&resource.urn).or_default() += usize::from(resource.is_live());
    }
    let unsafe_source = |resource: &'a ResourceUnderRepair| {
        let source = resource.provider.as_deref()?;
        let is_elsewhere =
            scopes.get(targets.get(source)?)?.excludes_location(resource.cloud_location);
        (is_elsewhere || live_entries[&*resource.urn] > 1).then_some(source)
    };
    draft.resources.iter().filter_map(unsafe_source).collect()
}

impl ProviderReassignment {
    fn new(
        from: &str,
        to: &ResourceUnderRepair,
        edit_description_suffix: &'static str,
        cautions: Vec<String>,
    ) -> Self {
        let to = to.reference_to_this_provider.as_deref().unwrap_or_default().into();
        Self { from: from.into(), to, edit_description_suffix, cautions }
    }
}

fn apply_provider_reassignments(draft: &mut StateUnderRepair, repoints: Vec<ProviderReassignment>) {
    let references = repoints.iter().map(|it| (it.from.clone(), it.to.clone())).collect();
    let mut users = ProviderReferenceRewrites {
        new_reference_by_old: references,
        ..ProviderReferenceRewrites::default()
    }
    .apply(draft);
    for ProviderReassignment { from, to, edit_description_suffix, cautions } in repoints {
        let users = users.remove(&from).unwrap_or_default();
        let count = text::count_with_noun(users.len(), "resource");
        let from = urn_of_provider_reference(&from);
        let to = urn_of_provider_reference(&to);
        let source =
            if from == to { String::new() } else { format!(" from {}", DisplayName(from)) };
        let text = format!("Move {count}{source} to {}{edit_description_suffix}.", DisplayName(to));
        draft.edits.push(
            RepairEdit::new(EditKind::Repoint, text)
                .with_resources(users)
                .with_risk_warnings(cautions),
        );
    }
}
