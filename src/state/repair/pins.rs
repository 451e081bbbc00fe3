//! Changes the version and the download URL of the plugin that a provider needs.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit, RepairError};
use super::json;
use super::json::PathSegment::Property;
use super::providers::{self, INPUTS_KEY, INTERNAL_KEY, OUTPUTS_KEY};
use super::rename::{self, ProviderRename};
use super::request::RepairRequest;
use super::resource::ResourceUnderRepair;
use crate::core::urn::{DefaultProviderName, Urn, redact_urn};
use crate::core::{Severity, Version, redact, text};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{RepairFlag, StackId};

/// The new plugin version and download URL that `--repin` and `--download-url` request for one
/// provider.
#[derive(Default)]
struct VersionOrUrlChange<'a> {
    version: Option<Version>,
    download_url: Option<&'a str>,
}

/// Applies `--repin` and `--download-url`. All flags are matched against the original providers
/// before any provider is changed, so the order of the flags does not matter.
pub fn apply_version_and_url_changes(
    draft: &mut StateUnderRepair,
    request: &RepairRequest,
) -> Result<(), RepairError> {
    let mut changes = BTreeMap::<usize, VersionOrUrlChange>::new();
    for flag in request.flags {
        collect_version_and_url_changes(draft, flag, &mut changes)
            .map_err(|why| why.prefixed_with_flag(flag))?;
    }
    let mut renames = Vec::new();
    let mut downgrades = Vec::new();
    for (position, VersionOrUrlChange { version, download_url: url }) in changes {
        let provider = &mut draft.resources[position];
        let stored_name =
            Urn::parse(&provider.urn).and_then(|urn| DefaultProviderName::parse(urn.name));
        let mut name = if provider.is_default_provider() { stored_name.clone() } else { None };
        let mut edits = Vec::new();
        if let Some(url) = url {
            let url_is_in_name = sdk_uses_url(request, provider, url).unwrap_or(version.is_some());
            let name = if url_is_in_name { name.as_mut() } else { None };
            edits.extend(set_download_url(provider, url, name));
        }
        if let Some(to) = &version {
            let from = plugin_version(provider);
            edits.extend(set_version(provider, to, name.as_mut()));
            downgrades.extend(from.filter(|from| from > to).map(|it| (position, it, to.clone())));
        }
        let name =
            name.filter(|name| Some(name) != stored_name.as_ref()).map(|name| name.to_string());
        renames.extend(edits.pop().map(|edit| {
            draft.edits.append(&mut edits);
            ProviderRename { resource_index: position, new_name: name, edit }
        }));
    }
    if !downgrades.is_empty() {
        let findings = build_downgrade_findings(draft, &downgrades);
        draft.findings.extend(findings);
    }
    rename::rename_providers(draft, renames)
}

fn collect_version_and_url_changes<'a>(
    draft: &StateUnderRepair,
    flag: &'a RepairFlag,
    changes: &mut BTreeMap<usize, VersionOrUrlChange<'a>>,
) -> Result<(), RepairError> {
    let conflict = || {
        Err(RepairError(
            "an earlier flag sets a different version or download URL for the same \
            provider"
                .into(),
        ))
    };
    match flag {
        RepairFlag::Repin { package, from, to } => {
            let to: Version = to.parse().map_err(|error| RepairError(format!("{error}")))?;
            for position in providers_matching_repin_flag(draft, package, from.as_ref())? {
                if changes
                    .entry(position)
                    .or_default()
                    .version
                    .replace(to.clone())
                    .is_some_and(|it| it != to)
                {
                    return conflict();
                }
            }
        }
        RepairFlag::DownloadUrl { package, url } => {
            for (position, _) in providers_of_package_or_plugin(draft, package)? {
                if changes
                    .entry(position)
                    .or_default()
                    .download_url
                    .replace(url)
                    .is_some_and(|it| it != url)
                {
                    return conflict();
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// The providers of the package `name`, and the parameterized providers whose base plugin is
/// `name`.
fn providers_of_package_or_plugin<'a>(
    draft: &'a StateUnderRepair,
    name: &str,
) -> Result<Vec<(usize, &'a ResourceUnderRepair<'a>)>, RepairError> {
    let is_match = |it: &ResourceUnderRepair| {
        it.provider_package() == Some(name)
            || providers::parameterization_base_plugin_name(it).as_deref() == Some(name)
    };
    let matching: Vec<_> = draft.providers().filter(|(_, it)| is_match(it)).collect();
    if matching.is_empty() {
        let packages: BTreeSet<_> =
            draft.providers().filter_map(|(_, it)| it.provider_package()).collect();
        let available =
            if packages.is_empty() { "none".into() } else { text::join_with_and(packages) };
        return Err(RepairError(format!(
            "the state has no provider for {name}; packages with a provider: {available}"
        )));
    }
    Ok(matching)
}

fn providers_matching_repin_flag(
    draft: &StateUnderRepair,
    name: &str,
    from: Option<&Version>,
) -> Result<Vec<usize>, RepairError> {
    let mut matching = providers_of_package_or_plugin(draft, name)?;
    let versions: BTreeSet<_> = matching.iter().filter_map(|(_, it)| plugin_version(it)).collect();
    for (_, provider) in matching.iter().filter(|(_, it)| providers::is_parameterized(it)) {
        let plugin = providers::parameterization_base_plugin_name(provider).unwrap_or_default();
        if plugin != name || !providers::has_internal_key_in_inputs(provider) {
            return Err(RepairError(format!(
                "{} is parameterized, so changing its package version requires a new SDK and a \
                 Pulumi update; to change the version of its base plugin instead, use `--repin \
                 {plugin}=VERSION`",
                DisplayName(&provider.urn)
            )));
        }
    }
    matching.retain(|(_, it)| from.is_none_or(|from| plugin_version(it).as_ref() == Some(from)));
    if let (Some(from), []) = (from, &matching[..]) {
        let available =
            if versions.is_empty() { "no version".into() } else { text::join_with_and(versions) };
        return Err(RepairError(format!(
            "no {name} provider has version {from}; the state pins {available}"
        )));
    }
    Ok(matching.into_iter().map(|(position, _)| position).collect())
}

fn plugin_version(provider: &ResourceUnderRepair) -> Option<Version> {
    if providers::is_parameterized(provider) {
        providers::read_version_at_path(
            provider,
            &providers::json_path_of_internal_input(provider, "version"),
        )
    } else {
        providers::package_version(provider)
    }
}

/// Whether the program's SDK uses `url` as the plugin's download URL. `None` if the SDK is not
/// known.
fn sdk_uses_url(
    request: &RepairRequest,
    provider: &ResourceUnderRepair,
    url: &str,
) -> Option<bool> {
    let sdk = request
        .sdks
        .iter()
        .find(|sdk| Some(&*sdk.package) == provider.provider_package() && !sdk.is_plugin_guessed)?;
    Some(sdk.download_url.as_ref() == Some(&redact::redact_url(url)))
}

fn set_download_url(
    provider: &mut ResourceUnderRepair,
    url: &str,
    name: Option<&mut DefaultProviderName>,
) -> Option<RepairEdit> {
    const DOWNLOAD_URL_KEY: &str = "pluginDownloadURL";
    let path = providers::json_path_of_internal_input(provider, DOWNLOAD_URL_KEY);
    if json::get_decoded_string(&provider.json, &path).is_some_and(|stored| stored == url) {
        return None;
    }
    if providers::has_internal_key_in_inputs(provider) {
        provider.set_string(&path, url);
    } else {
        providers::set_input_and_output(provider, DOWNLOAD_URL_KEY, url);
    }
    let keeps_name = name.map(|name| name.set_url(url)).is_none() && provider.is_default_provider();
    let text = format!(
        "Set the download URL of {} to {}.",
        DisplayName(&provider.urn),
        redact::redact_url(url)
    );
    let edit = RepairEdit::new(EditKind::DownloadUrl, text)
        .with_risk_warnings([
            "The program must specify the same download URL, or the next update reverts this \
             change.",
        ])
        .with_risk_warnings(keeps_name.then_some(
            "This provider was not renamed, although a default provider's name includes its \
             download URL: stackscan could not confirm that the program's SDK uses the new URL. \
             After you switch the SDK to the new URL, run one update of the whole stack before \
             any update with `--target`.",
        ))
        .with_risk_warnings(
            (*redact::redact_url(url) != *url)
                .then_some("The URL's credentials are stored in plain text."),
        );
    Some(edit)
}

fn set_version(
    provider: &mut ResourceUnderRepair,
    to: &Version,
    name: Option<&mut DefaultProviderName>,
) -> Option<RepairEdit> {
    let from = plugin_version(provider);
    let is_parameterized = providers::is_parameterized(provider);
    // Do not rename a parameterized provider. Its name contains the package version, and only the
    // base plugin's version changes here.
    let is_renamed = !is_parameterized && name.is_some_and(|name| name.set_version(to));
    if from.as_ref().is_some_and(|from| from.to_string() == to.to_string()) {
        let text = format!("Keep {} at {to}.", DisplayName(&provider.urn));
        return is_renamed.then(|| RepairEdit::new(EditKind::Repin, text));
    }
    if is_parameterized {
        provider.set_string(&[INPUTS_KEY, INTERNAL_KEY, Property("version")], &to.to_string());
    } else {
        providers::set_input_and_output(provider, "version", &to.to_string());
    }
    let had_checksums = providers::remove_input_and_output(provider, "pluginChecksums")
        | provider.edit_json(|json| {
            json::remove(json, &[INPUTS_KEY, INTERNAL_KEY, Property("pluginChecksums")])
        });
    let text = format!(
        "Move {}{}{} to {to}{}.",
        if is_parameterized { "the plugin of " } else { "" },
        DisplayName(&provider.urn),
        from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default(),
        if had_checksums { ", and remove the old version's checksums" } else { "" },
    );
    let is_major = from.is_some_and(|from| from.major() != to.major());
    let edit = RepairEdit::new(EditKind::Repin, text)
        .with_risk_warnings([
            "Changing the version in the state bypasses a check: in a normal upgrade, the new \
             provider compares the old and new configuration and may request replacements. This \
             edit also does not migrate the stored resource values to the new version."
                .into(),
            format!("The program must also use {to}, or the next update reverts this change."),
        ])
        .with_risk_warnings(is_major.then_some(
            "The new provider has a different major version, and may not be able to read the \
             stored resource values.",
        ));
    Some(edit)
}

/// Builds a warning for each downgraded provider. Each item of `downgrades` is the provider's
/// position, old version and new version.
fn build_downgrade_findings(
    draft: &StateUnderRepair,
    downgrades: &[(usize, Version, Version)],
) -> Vec<Finding> {
    let mut users = HashMap::<_, Vec<_>>::default();
    for resource in &draft.resources {
        users.entry(&resource.provider).or_default().push(resource);
    }
    let finding = |(position, from, to): &(usize, Version, Version)| {
        let provider = &draft.resources[*position];
        let provider_users = users.remove(&provider.reference_to_this_provider).unwrap_or_default();
        let versioned = provider_users.into_iter().filter(|it| has_nonzero_schema_version(it));
        Some(build_downgrade_finding(
            provider.provider_package()?,
            from,
            to,
            versioned.map(|it| redact_urn(&it.urn)).collect(),
        ))
    };
    downgrades.iter().filter_map(finding).collect()
}

/// Whether the resource stores a non-zero schema version. Bridged providers reject a resource whose
/// schema version is higher than their own.
fn has_nonzero_schema_version(resource: &ResourceUnderRepair) -> bool {
    let meta = json::get_decoded_string(&resource.json, &[OUTPUTS_KEY, Property("__meta")])
        .unwrap_or_default();
    json::get(&meta, &[Property("schema_version")]).is_some_and(|it| it.trim_matches('"') != "0")
}

fn build_downgrade_finding(
    package: &str,
    from: &Version,
    to: &Version,
    urns_with_schema_version: Vec<String>,
) -> Finding {
    let message = format!(
        "{package} is downgraded from {from} to {to}, which may not be able to read the state \
         that {from} wrote"
    );
    Finding::new(Code::ProviderDowngrade, Severity::Warning, message)
        .with_plugin(package)
        .with_cause_id((from, to))
        .with_expected_version(to)
        .with_actual_version(from)
        .with_stacks([StackId(0)])
        .with_evidence_sentences((!urns_with_schema_version.is_empty()).then_some(
            "The state records a schema version for these resources. The older provider rejects \
             a resource whose schema version is newer than it supports. `repair` leaves the schema \
             version unchanged, because lowering it would not convert the data to the older format.",
        ))
        .with_resources(urns_with_schema_version)
        .with_fix_step(format!(
            "If a preview on {to} fails or replaces anything, do not run an update, and go back to \
             {from}."
        ))
        .with_alternative_fix(format!(
            "Or, if nothing has changed since the provider was upgraded to {from}, use an export \
             from before that upgrade instead of the repaired state."
        ))
}
