//! Reads the environment variables that affect Pulumi's plugin lookup. No other variable is stored.

use crate::core::sys::HostSystem;
use crate::input::facts::has_s3_endpoint;
use crate::plugins::facts::{AttachedPlugin, PulumiEnvVarSettings};

pub fn read_pulumi_environment(host: &HostSystem) -> PulumiEnvVarSettings {
    // Pulumi does not trim whitespace, and does not accept `yes` or `on` as true.
    let truthy =
        |name| host.env_var(name).is_some_and(|v| v == "1" || v.eq_ignore_ascii_case("true"));
    let set = |name| host.non_empty_env_var(name).is_some();
    let attachments = |name| parse_attached_plugins(host.env_var(name).unwrap_or_default());
    PulumiEnvVarSettings {
        ignore_ambient_plugins: truthy("PULUMI_IGNORE_AMBIENT_PLUGINS"),
        has_ignore_ambient_plugins_var: host.env_var("PULUMI_IGNORE_AMBIENT_PLUGINS").is_some(),
        // Pulumi treats this variable as enabled if it has any non-empty value, even `false`.
        legacy_plugin_search_enabled: set("PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH"),
        dev: truthy("PULUMI_DEV"),
        automatic_downloads_disabled: truthy("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"),
        has_download_url_overrides: set("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"),
        allow_legacy_backend: truthy("PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR"),
        backend_has_s3_endpoint: host.env_var("PULUMI_BACKEND_URL").is_some_and(has_s3_endpoint),
        attached_providers: attachments("PULUMI_DEBUG_PROVIDERS"),
        attached_language_hosts: attachments("PULUMI_DEBUG_LANGUAGES"),
        chocolatey_root: host
            .non_empty_env_var("ChocolateyInstall")
            .map(|root| host.absolute_path(root)),
    }
}

/// Parses the value of `PULUMI_DEBUG_PROVIDERS` or `PULUMI_DEBUG_LANGUAGES`, a comma-separated list
/// of `name:port` items. Only the first item for each name is used, and an empty port means that
/// the plugin is not attached.
fn parse_attached_plugins(value: &str) -> Vec<AttachedPlugin> {
    let mut seen = std::collections::BTreeSet::new();
    let items = value
        .split(',')
        .map(|item| item.split_once(':').map_or((item, None), |(n, p)| (n, Some(p))));
    items
        .filter(|(name, port)| !name.is_empty() && seen.insert(*name) && *port != Some(""))
        .map(|(name, port)| AttachedPlugin {
            name: name.into(),
            port: port.and_then(|p| p.parse().ok()),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_port_listed_for_an_attached_plugin_is_used() {
        let found: Vec<_> = parse_attached_plugins("a:,a:1,b:2,b:3,c,d:x")
            .into_iter()
            .map(|a| (a.name, a.port))
            .collect();
        assert_eq!(found, [("b".into(), Some(2)), ("c".into(), None), ("d".to_owned(), None)]);
    }
}
