//! The settings that providers need to start without credentials, and the phrases that identify
//! their errors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::core::knowledge::embedded::{self, ListWithSourceUrl};

pub static PLUGIN_REHEARSAL_RULES: LazyLock<PluginRehearsalRules> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/rehearsal.toml")));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginRehearsalRules {
    /// Words that mark a provider setting as a possible credential if they occur in its key. Such a
    /// setting is withheld from the plugin, because it may contain a credential, accompany one or
    /// run a command.
    #[serde(rename = "withheld_words")]
    pub words_marking_credentials: ListWithSourceUrl<String>,
    #[serde(rename = "identity_words")]
    pub words_marking_machine_identity: ListWithSourceUrl<String>,
    #[serde(rename = "missing_file")]
    missing_file_error_phrases: ListWithSourceUrl<String>,
    /// Phrases that suggest that an error was caused by a missing credential or setting.
    #[serde(rename = "about_access")]
    access_error_phrases: ListWithSourceUrl<String>,
    #[serde(rename = "unknown_key")]
    unknown_setting_error_phrases: ListWithSourceUrl<String>,
    #[serde(rename = "unknown_type")]
    unknown_resource_type_phrases: ListWithSourceUrl<String>,
    #[serde(rename = "offline")]
    network_error_phrases: ListWithSourceUrl<String>,
    /// The placeholder settings that let each provider start without credentials.
    #[serde(rename = "stand_ins")]
    offline_provider_configs: Vec<OfflineProviderConfig>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "the tests read the source"))]
struct OfflineProviderConfig {
    packages: Vec<String>,
    #[serde(default)]
    config: BTreeMap<String, String>,
    #[serde(default, rename = "withheld")]
    settings_withheld_from_plugin: Vec<String>,
    #[serde(default, rename = "variables")]
    environment_variables: BTreeMap<String, String>,
    source: String,
}

impl PluginRehearsalRules {
    fn offline_provider_configs_for(
        &self,
        package: &str,
    ) -> impl Iterator<Item = &OfflineProviderConfig> {
        self.offline_provider_configs
            .iter()
            .filter(move |it| it.packages.iter().any(|it| it == package))
    }

    pub fn placeholder_config_for(
        &self,
        package: &str,
    ) -> impl Iterator<Item = (&String, &String)> {
        self.offline_provider_configs_for(package).flat_map(|it| &it.config)
    }

    pub fn must_withhold_setting_from_plugin(&self, package: &str, key: &str) -> bool {
        self.offline_provider_configs_for(package)
            .flat_map(|it| &it.settings_withheld_from_plugin)
            .any(|it| it == key)
    }

    /// Returns the environment variables that let plugins start without credentials. Every plugin
    /// gets the variables of all providers, because a plugin may include another cloud's client
    /// library.
    pub fn offline_environment_variables(&self) -> BTreeMap<String, String> {
        self.offline_provider_configs
            .iter()
            .flat_map(|it| it.environment_variables.clone())
            .collect()
    }

    pub fn is_unknown_type_error(&self, message: &str) -> bool {
        contains_any_phrase(&self.unknown_resource_type_phrases, message)
    }

    pub fn is_unknown_key_error(&self, message: &str) -> bool {
        contains_any_phrase(&self.unknown_setting_error_phrases, message)
    }

    pub fn is_missing_file_error(&self, message: &str) -> bool {
        contains_any_phrase(&self.missing_file_error_phrases, message)
    }

    pub fn may_be_access_error(&self, message: &str) -> bool {
        contains_any_phrase(&self.access_error_phrases, message) || self.is_network_error(message)
    }

    pub fn is_network_error(&self, message: &str) -> bool {
        contains_any_phrase(&self.network_error_phrases, message)
    }
}

fn contains_any_phrase(phrases: &ListWithSourceUrl<String>, message: &str) -> bool {
    let message = message.to_lowercase();
    phrases.entries.iter().any(|phrase| message.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_list_has_a_source_url_and_every_phrase_is_lowercase() {
        let PluginRehearsalRules {
            words_marking_credentials,
            words_marking_machine_identity: machine_identity_setting_words,
            missing_file_error_phrases,
            access_error_phrases,
            unknown_setting_error_phrases,
            unknown_resource_type_phrases,
            network_error_phrases,
            offline_provider_configs,
        } = &*PLUGIN_REHEARSAL_RULES;
        assert!(offline_provider_configs.iter().all(|it| it.source.starts_with("https://")));
        for list in [
            words_marking_credentials,
            machine_identity_setting_words,
            missing_file_error_phrases,
            access_error_phrases,
            unknown_setting_error_phrases,
            unknown_resource_type_phrases,
            network_error_phrases,
        ] {
            assert!(list.source.starts_with("https://"));
            assert!(list.entries.iter().all(|it| *it == it.to_lowercase()));
        }
        assert!(
            PLUGIN_REHEARSAL_RULES
                .is_unknown_type_error("[pf/tfbridge] Unknown resource token: a:b:C")
        );
        assert!(
            PLUGIN_REHEARSAL_RULES
                .is_network_error("Get \"https://a\": proxyconnect tcp: connection refused")
        );
    }
}
