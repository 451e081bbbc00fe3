//! A running plugin that is configured as the Pulumi engine would configure it, and is restarted
//! when it crashes or hangs.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::conclusion::PluginResponseWithCaveat;
use super::configuration::{self, AppliedConfiguration};
use super::placeholders::ValueEncodingOptions;
use super::plugin::{PluginCallFailure, PluginProcess};
use super::settings::ProviderSettings;
use super::setup::RehearsalSetup;
use crate::core::redact::ResourceValueRedactor;
use crate::core::sys::parallel;
use crate::core::sys::plugin::{GrpcMethod, PluginCallError, PluginConnection, PluginReply};
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::core::{MachinePath, Version};
use crate::plugins::read::wire::{self, ProviderParameterization};
use crate::upgrade::facts::{OldAndNewPlugins, RehearsalSkipReason};
use crate::upgrade::read::schema::Schema;

/// After a plugin crashes this many times on one resource type, the remaining resources of that
/// type are skipped, because every crash requires a restart.
const MAX_CRASHES_PER_RESOURCE_TYPE: usize = 100;
/// After a plugin hangs this many times on one resource type, the remaining resources of that type
/// are skipped, because every hang takes a full timeout.
const MAX_HANGS_PER_RESOURCE_TYPE: usize = 2;
/// After a plugin hangs this many times in total, all remaining resources are skipped.
const MAX_TOTAL_PLUGIN_HANGS: usize = 10;

/// Caches the two most recently fetched schemas, which are those of the old and the new plugin
/// version. Two are enough, because all providers that use the same plugin are checked
/// consecutively.
#[derive(Default)]
pub struct SchemaCache(Mutex<VecDeque<CachedSchema>>);

type CachedSchema = (MachinePath, Option<ProviderParameterization>, Option<Arc<Schema>>);

#[derive(Clone, Copy)]
pub struct PluginSessionContext<'a> {
    pub rehearsal_setup: &'a RehearsalSetup<'a>,
    pub old_and_new_plugins: &'a OldAndNewPlugins,
    pub settings: &'a ProviderSettings,
    pub schema_cache: &'a SchemaCache,
}

/// A configured plugin process that checks resources, and is restarted if it crashes or hangs.
pub struct PluginSession<'a> {
    context: PluginSessionContext<'a>,
    process: PluginProcess<'a>,
    pub schema: Option<Arc<Schema>>,
    configuration: AppliedConfiguration,
    crash_count_by_resource_type: HashMap<String, usize>,
    hang_count_by_resource_type: HashMap<String, usize>,
}

impl<'a> PluginSession<'a> {
    pub fn open(
        context: PluginSessionContext<'a>,
        path: &'a MachinePath,
        version: Option<&Version>,
    ) -> Result<Self, RehearsalSkipReason> {
        let PluginSessionContext {
            rehearsal_setup: setup,
            old_and_new_plugins: plugins,
            settings,
            schema_cache,
        } = context;
        let mut process = PluginProcess::new(setup, path, settings.package_parameter.as_ref());
        let schema = schema_cache.get_or_fetch(&mut process, &plugins.package)?;
        let mut attempt =
            |config| configuration::configure_plugin(&mut process, plugins, settings, config);
        let without_credentials =
            settings.initial_provider_config(&plugins.package, version, schema.as_deref());
        // The stored credentials are never sent to the plugin. First try to configure the plugin
        // with those settings left out, because a provider may reject a placeholder value that has
        // the wrong format. If that fails, retry with a placeholder value for each removed
        // credential.
        let with_credentials = settings.with_placeholder_credentials(&without_credentials);
        let configuration = match (attempt(without_credentials), with_credentials) {
            (Err(first @ RehearsalSkipReason::ConfigureFailed { .. }), Some(config)) => {
                attempt(config).or(Err(first))?
            }
            (first, _) => first?,
        };

        Ok(Self {
            context,
            process,
            schema,
            configuration,
            crash_count_by_resource_type: HashMap::new(),
            hang_count_by_resource_type: HashMap::new(),
        })
    }

    /// What the plugin reported about the stored configuration.
    pub fn provider_config_responses(&self) -> &[PluginResponseWithCaveat] {
        &self.configuration.plugin_responses
    }

    pub fn value_encoding(&self) -> ValueEncodingOptions<'_> {
        let may_receive_secrets = self.context.rehearsal_setup.sends_real_secrets;
        ValueEncodingOptions {
            schema: self.schema.as_deref(),
            may_receive_secrets,
            ..self.process.value_encoding
        }
    }

    /// Whether the plugin is running without a provider setting that it might get in a real `pulumi
    /// preview`. This happens if stackscan withheld or altered the setting. It also happens if the
    /// provider supports the setting but the state does not have it, because the value could come
    /// from an environment variable.
    pub fn is_setting_missing(&self, key: &str) -> bool {
        let provider = self.schema.as_ref().and_then(|it| it.find_resource(PROVIDER_TYPE_PREFIX));
        let is_in_schema = provider.is_some_and(|(_, it)| it.inputs.contains_key(key));
        self.context.settings.omitted_or_altered_keys.contains(key)
            || is_in_schema && !self.configuration.provider_settings.contains_key(key)
    }

    pub fn build_value_redactor(&self) -> ResourceValueRedactor {
        self.process.build_value_redactor(&self.configuration.provider_settings)
    }

    /// Sends the requests as one batch. Each request is paired with its resource's type token.
    pub fn send_request_batch(
        &mut self,
        method: GrpcMethod,
        requests: &[(&str, Bytes)],
    ) -> Vec<Result<Bytes, PluginCallFailure>> {
        let to_send: Vec<_> =
            (0..requests.len()).filter(|at| !self.should_skip_type(requests[*at].0)).collect();
        let mut replies: Vec<PluginReply> = vec![Err(PluginCallError::NotSent); requests.len()];
        if to_send.len() > 1
            && let Ok(plugin) = self.ensure_configured()
        {
            let sent = to_send.iter().map(|at| requests[*at].1.clone()).collect();
            (to_send.iter().zip(plugin.call_concurrently(method, sent)))
                .for_each(|(at, reply)| replies[*at] = reply);
        }
        let is_fatal = |it: &&PluginReply| {
            matches!(it, Err(PluginCallError::Died | PluginCallError::TimedOut))
        };
        let fatal_count = replies.iter().filter(is_fatal).count();
        if fatal_count > 0 {
            self.process.stop();
        }
        // When the plugin crashes or hangs on one request, the other concurrent requests fail too.
        // Retry the failed requests one at a time.
        let handle_reply =
            |(reply, (type_token, request)): (PluginReply, &(&str, Bytes))| match reply {
                Err(PluginCallError::TimedOut) if fatal_count == 1 => {
                    self.handle_reply(type_token, reply)
                }
                Err(
                    PluginCallError::Died | PluginCallError::TimedOut | PluginCallError::NotSent,
                ) => self.send_request(method, type_token, request.clone()),
                _ => self.handle_reply(type_token, reply),
            };
        replies.into_iter().zip(requests).map(handle_reply).collect()
    }

    pub fn send_request(
        &mut self,
        method: GrpcMethod,
        type_token: &str,
        request: Bytes,
    ) -> Result<Bytes, PluginCallFailure> {
        if self.should_skip_type(type_token) {
            return Err(PluginCallFailure::MustSkipResource(RehearsalSkipReason::TooManyFailures));
        }
        let reply = self
            .ensure_configured()
            .map_err(PluginCallFailure::MustSkipResource)?
            .call(method, request);
        self.handle_reply(type_token, reply)
    }

    fn should_skip_type(&self, type_token: &str) -> bool {
        self.crash_count_by_resource_type.get(type_token) >= Some(&MAX_CRASHES_PER_RESOURCE_TYPE)
            || self.hang_count_by_resource_type.get(type_token)
                >= Some(&MAX_HANGS_PER_RESOURCE_TYPE)
            || self.hang_count_by_resource_type.values().sum::<usize>() >= MAX_TOTAL_PLUGIN_HANGS
    }

    fn handle_reply(
        &mut self,
        type_token: &str,
        reply: PluginReply,
    ) -> Result<Bytes, PluginCallFailure> {
        match reply {
            Err(PluginCallError::Died) => {
                *self.crash_count_by_resource_type.entry(type_token.into()).or_default() += 1
            }
            Err(PluginCallError::TimedOut) => {
                *self.hang_count_by_resource_type.entry(type_token.into()).or_default() += 1
            }
            _ => {}
        }
        reply.map_err(|error| self.process.classify_error(error))
    }

    fn ensure_configured(&mut self) -> Result<&mut Box<dyn PluginConnection>, RehearsalSkipReason> {
        if !self.process.is_running() {
            let configured = self
                .configuration
                .call_configure(&mut self.process, &self.context.old_and_new_plugins.package);
            // Count a failed plugin restart toward `MAX_TOTAL_PLUGIN_HANGS`, so that restarts are
            // not retried forever.
            configured.inspect_err(|_| {
                *self.hang_count_by_resource_type.entry(String::new()).or_default() += 1
            })?;
        }
        self.process.ensure_started()
    }
}

impl SchemaCache {
    fn get_or_fetch(
        &self,
        process: &mut PluginProcess,
        package: &str,
    ) -> Result<Option<Arc<Schema>>, RehearsalSkipReason> {
        let path = process.path;
        let parameter = process.package_parameter;
        let mut cached = parallel::lock(&self.0);
        if let Some((.., schema)) =
            cached.iter().find(|it| (&it.0, it.1.as_ref()) == (path, parameter))
        {
            return Ok(schema.clone());
        }
        let ProviderParameterization { name, version, .. } = parameter.cloned().unwrap_or_default();
        let request = wire::SchemaRequest { subpackage_name: name, subpackage_version: version };
        let reply =
            process.call_setup_method::<wire::SchemaResponse>(GrpcMethod::GetSchema, &request)?;
        let schema = reply.ok().flatten().and_then(|it| Schema::parse(&it.schema, package).ok());
        let schema = schema.map(Arc::new);
        cached.push_front((path.clone(), parameter.cloned(), schema.clone()));
        cached.truncate(2);
        Ok(schema)
    }
}
