//! Reads which plugin a provider resource needs, as Pulumi's `providers/registry.go` does.

use super::entry::ResourceEntry;
use crate::core::json::{self, ObjectMembers};
use crate::core::urn::{is_valid_plugin_name, redact_urn, url_to_provider_name_suffix};
use crate::core::{Version, redact};
use crate::state::facts::StoredProvider;

/// The engine's own provider, which has no plugin.
pub const BUILT_IN_PACKAGE: &str = "pulumi";

pub fn read_provider(
    entry: &ResourceEntry,
    package: &str,
    inputs: &ObjectMembers,
) -> StoredProvider {
    let internal = inputs.get_case_sensitive("__internal");
    let engine_inputs = internal.map(ObjectMembers::parse);
    let engine_inputs = engine_inputs.as_ref().unwrap_or(inputs);
    let is_parameterized = engine_inputs.get_case_sensitive("parameterization").is_some();

    let mut has_malformed_inputs = internal.is_some_and(|json| !json.starts_with('{'));
    let mut parse_version = |json: Option<&str>| {
        let parsed = json::decode_string(json?).and_then(|text| Version::parse_tolerant(&text));
        has_malformed_inputs |= parsed.is_none();
        parsed
    };
    let package_version = parse_version(inputs.get_case_sensitive("version"));
    let plugin_version = if is_parameterized {
        parse_version(engine_inputs.get_case_sensitive("version"))
    } else {
        package_version.clone()
    };

    // The plugin's name is stored as `name` inside the `__internal` input. If there is no
    // `__internal` input, `name` is read from the provider's top-level inputs, where it may be an
    // ordinary setting instead. So keep the name only if it is a valid plugin name.
    let name = engine_inputs
        .get_case_sensitive("name")
        .and_then(json::decode_string)
        .filter(|name| is_valid_plugin_name(name));
    let url = engine_inputs
        .get_case_sensitive("pluginDownloadURL")
        .and_then(json::decode_string)
        .filter(|url| !url.is_empty());
    StoredProvider {
        urn: match &url {
            Some(url) => redact_provider_urn(&entry.urn, url),
            None => redact_urn(&entry.urn),
        },
        id: entry.id.to_string(),
        package: package.into(),
        package_version,
        plugin_name: (package != BUILT_IN_PACKAGE)
            .then(|| name.as_deref().unwrap_or(package).into()),
        plugin_version,
        download_url: url.as_deref().map(redact::redact_url),
        url_is_masked: url.as_deref().is_some_and(|url| *redact::redact_url(url) != *url),
        is_parameterized,
        has_engine_internal_input: internal.is_some(),
        has_malformed_inputs,
        resource_count: 0,
    }
}

/// Redacts a provider's URN. A default provider's name ends in its download URL, including any
/// credentials.
fn redact_provider_urn(urn: &str, url: &str) -> String {
    match urn.strip_suffix(&url_to_provider_name_suffix(url)) {
        Some(start) => format!("{start}{}", url_to_provider_name_suffix(&redact::redact_url(url))),
        None => redact_urn(urn),
    }
}
