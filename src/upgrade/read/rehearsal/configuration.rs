//! Configures a plugin as the Pulumi engine does: it calls `CheckConfig`, then calls `DiffConfig`
//! and `Configure` with the inputs that `CheckConfig` returned.

use std::collections::BTreeSet;

use serde_json::Value;

use super::conclusion::PluginResponseWithCaveat;
use super::path;
use super::plugin::PluginProcess;
use super::resource::map_nested_objects;
use super::settings::ProviderSettings;
use crate::core::sys::plugin::GrpcMethod;
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::plugins::read::wire::{self, CheckFailure, JsonObject, json_to_protobuf_struct};
use crate::state::facts::signature::{SECRET_SIGNATURE, SPECIAL_VALUE_KEY};
use crate::upgrade::facts::{
    InconclusiveReason, OldAndNewPlugins, PluginResponse, PluginResponseKind, RehearsalSkipReason,
};
use crate::upgrade::knowledge::rehearsal::PLUGIN_REHEARSAL_RULES;

/// The provider name that is sent to every plugin. A real provider's name and ID are not used,
/// because one plugin process checks the resources of many providers.
const PLACEHOLDER_PROVIDER_NAME: &str = "default";
const PLACEHOLDER_PROVIDER_ID: &str = "00000000-0000-4000-8000-000000000000";

/// The settings that a plugin was configured with, and what the plugin reported about them.
pub struct AppliedConfiguration {
    pub provider_settings: JsonObject,
    pub plugin_responses: Vec<PluginResponseWithCaveat>,
}

/// Configures the plugin. Settings that the plugin rejects are recorded and dropped, so the
/// resources can still be checked.
pub fn configure_plugin(
    process: &mut PluginProcess,
    plugins: &OldAndNewPlugins,
    settings: &ProviderSettings,
    provider_settings: JsonObject,
) -> Result<AppliedConfiguration, RehearsalSkipReason> {
    let mut stored = provider_settings.clone();
    stored.extend(
        plugins.pinned_version.as_ref().map(|it| ("version".into(), it.to_string().into())),
    );
    let mut configuration =
        AppliedConfiguration { provider_settings, plugin_responses: Vec::new() };
    configuration.call_check_config(process, &plugins.package, settings, &stored)?;
    configuration.call_diff_config(process, &plugins.package, settings, &stored)?;
    configuration.call_configure(process, &plugins.package)?;
    Ok(configuration)
}

impl AppliedConfiguration {
    fn call_check_config(
        &mut self,
        process: &mut PluginProcess,
        package: &str,
        settings: &ProviderSettings,
        stored: &JsonObject,
    ) -> Result<(), RehearsalSkipReason> {
        let (urn, type_token) = provider_urn_and_type(package);
        let olds = json_to_protobuf_struct(stored);
        let news = json_to_protobuf_struct(&self.provider_settings);
        let name = PLACEHOLDER_PROVIDER_NAME.into();
        let request =
            wire::CheckRequest { urn, olds, news, type_token, name, ..Default::default() };
        let reply =
            process.call_setup_method::<wire::CheckResponse>(GrpcMethod::CheckConfig, &request)?;
        let reply = reply
            .map_err(|error_text| self.record_configuration_failure(process, &error_text))
            .unwrap_or_default();
        let Some(wire::CheckResponse { inputs, failures }) = reply else { return Ok(()) };
        let redactor = process.build_value_redactor(&self.provider_settings);
        if let Some(inputs) = inputs.filter(|it| !it.fields.is_empty()) {
            self.provider_settings = unwrap_secrets(&wire::protobuf_struct_to_json(inputs));
        }
        for failure in failures {
            let Some(key) = find_rejected_setting_key(&failure, settings) else { continue };
            self.provider_settings.remove(&key);

            let response = PluginResponse {
                kind: PluginResponseKind::RejectsInput,
                affected_property: path::property_name_if_safe_to_show(&key),
                plugin_message: Some(redactor.redact(&failure.reason)),
            };
            if !self
                .plugin_responses
                .iter()
                .any(|it| it.response.has_same_kind_and_property(&response))
            {
                self.plugin_responses.push(response.into());
            }
        }
        Ok(())
    }

    fn call_diff_config(
        &mut self,
        process: &mut PluginProcess,
        package: &str,
        settings: &ProviderSettings,
        stored: &JsonObject,
    ) -> Result<(), RehearsalSkipReason> {
        let (urn, type_token) = provider_urn_and_type(package);
        let request = wire::DiffRequest {
            id: PLACEHOLDER_PROVIDER_ID.into(),
            urn,
            type_token,
            name: PLACEHOLDER_PROVIDER_NAME.into(),
            olds: json_to_protobuf_struct(stored),
            old_inputs: json_to_protobuf_struct(stored),
            news: json_to_protobuf_struct(&self.provider_settings),
            ..Default::default()
        };
        let reply =
            process.call_setup_method::<wire::DiffResponse>(GrpcMethod::DiffConfig, &request)?;
        let reply = reply
            .map_err(|error_text| self.record_configuration_failure(process, &error_text))
            .unwrap_or_default();
        let replaced = reply
            .iter()
            .flat_map(path::changed_paths_with_replace_flag)
            .filter(|(_, replaces)| *replaces);
        let keys: BTreeSet<_> = replaced.filter_map(|(path, _)| path.into_iter().next()).collect();
        for key in keys {
            let property = path::property_name_if_safe_to_show(&key);
            if self.plugin_responses.iter().all(|it| it.response.affected_property != property) {
                self.plugin_responses.push(PluginResponseWithCaveat {
                    response: PluginResponse {
                        affected_property: property,
                        ..PluginResponse::new(PluginResponseKind::ReplacesResource)
                    },
                    inconclusive_reason: settings
                        .omitted_or_altered_keys
                        .contains(&key)
                        .then_some(InconclusiveReason::ProviderSettingUnavailable),
                });
            }
        }
        Ok(())
    }

    pub fn call_configure(
        &self,
        process: &mut PluginProcess,
        package: &str,
    ) -> Result<(), RehearsalSkipReason> {
        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let variables = (self.provider_settings.iter().filter(|(key, _)| *key != "version"))
            .map(|(key, value)| (format!("{package}:config:{key}"), as_text(value)));
        let (urn, type_token) = provider_urn_and_type(package);
        let request = wire::ConfigureRequest {
            variables: variables.collect(),
            args: json_to_protobuf_struct(&self.provider_settings),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            id: PLACEHOLDER_PROVIDER_ID.into(),
            urn,
            name: PLACEHOLDER_PROVIDER_NAME.into(),
            type_token,
        };
        let reply =
            process.call_setup_method::<wire::ConfigureResponse>(GrpcMethod::Configure, &request);
        let rejection = |error_text: String| RehearsalSkipReason::ConfigureFailed {
            plugin_message: process
                .build_value_redactor(&self.provider_settings)
                .redact(&error_text),
            may_be_missing_credentials: PLUGIN_REHEARSAL_RULES.may_be_access_error(&error_text),
        };
        // After `Configure` fails, later responses from the process are unreliable, so stop it.
        let reply = reply.and_then(|it| it.map_err(rejection)).inspect_err(|_| process.stop())?;
        if !process.is_handshake_done
            && let Some(reply) = reply
        {
            process.value_encoding.accepts_secrets = reply.accept_secrets;
            process.value_encoding.accepts_resource_references = reply.accept_resources;
        }
        Ok(())
    }

    fn record_configuration_failure(&mut self, process: &PluginProcess, error_text: &str) {
        let plugin_message =
            Some(process.build_value_redactor(&self.provider_settings).redact(error_text))
                .filter(|it| !it.is_empty());
        self.plugin_responses.push(PluginResponseWithCaveat {
            response: PluginResponse {
                plugin_message,
                ..PluginResponse::new(PluginResponseKind::ConfigurationFailed)
            },
            inconclusive_reason: PLUGIN_REHEARSAL_RULES
                .may_be_access_error(error_text)
                .then_some(InconclusiveReason::ProviderSettingUnavailable),
        });
    }
}

/// Returns the key of the stored setting that a `CheckConfig` failure is about.
///
/// Returns `None` if the failure is about a credential or setting that stackscan did not send to
/// the plugin. The later `Configure` call shows whether the plugin can work without that value.
fn find_rejected_setting_key(
    failure: &CheckFailure,
    settings: &ProviderSettings,
) -> Option<String> {
    let is_unknown_key = PLUGIN_REHEARSAL_RULES.is_unknown_key_error(&failure.reason);
    if failure.property.is_empty() && !is_unknown_key {
        return None;
    }
    let key = path::find_path_in_check_failure(
        failure,
        settings.sanitized_values.keys().map(String::as_str),
    )
    .into_iter()
    .next()?;
    let is_unaltered = !settings.omitted_or_altered_keys.contains(&key);
    (settings.sanitized_values.contains_key(&key) && (is_unaltered || is_unknown_key))
        .then_some(key)
}

/// Returns the URN and the type token to use for the provider.
fn provider_urn_and_type(package: &str) -> (String, String) {
    let token = format!("{PROVIDER_TYPE_PREFIX}{package}");
    (format!("urn:pulumi:rehearsal::rehearsal::{token}::{PLACEHOLDER_PROVIDER_NAME}"), token)
}

/// Replaces each secret in a `CheckConfig` reply with its plain value. stackscan sends placeholder
/// values instead of real credentials, and plugins return those values marked as secret.
fn unwrap_secrets(values: &JsonObject) -> JsonObject {
    map_nested_objects(values, &|object| {
        for value in object.values_mut().filter(|it| it[SPECIAL_VALUE_KEY] == SECRET_SIGNATURE) {
            *value = value["value"].take();
        }
    })
}
