//! Starts a plugin process and prepares it to be configured.

use prost::Message;

use super::placeholders::ValueEncodingOptions;
use super::setup::RehearsalSetup;
use crate::core::redact::{self, ResourceValueRedactor};
use crate::core::sys::plugin::{
    GrpcMethod, PluginCallError, PluginConnection, PluginLaunchOptions, PluginStartError,
};
use crate::core::{MachinePath, sys};
use crate::plugins::read::wire::{self, JsonObject, ProviderParameterization};
use crate::upgrade::facts::RehearsalSkipReason;
use crate::upgrade::knowledge::rehearsal::PLUGIN_REHEARSAL_RULES;

/// Why a plugin call for a resource returned no response.
#[derive(Clone)]
pub enum PluginCallFailure {
    /// The call returned this error message. The message is not redacted, and may contain values
    /// from the state.
    ReturnedError(String),
    /// The plugin crashed with this message. The message is not redacted, and may contain values
    /// from the state.
    Died(String),
    Unimplemented,
    MustSkipResource(RehearsalSkipReason),
}

/// The result of a call such as `Handshake` or `Configure`. `Ok(None)` means that the plugin does
/// not implement the method. `Err` has the message with which the plugin failed or crashed.
pub type PluginStartupCallResult<T> = Result<Option<T>, String>;

pub struct PluginProcess<'a> {
    rehearsal_setup: &'a RehearsalSetup<'a>,
    pub path: &'a MachinePath,
    pub package_parameter: Option<&'a ProviderParameterization>,
    /// The connection to the running plugin. `None` after a crash or a hang, until the plugin is
    /// restarted.
    connection: Option<Box<dyn PluginConnection>>,
    pub value_encoding: ValueEncodingOptions<'static>,
    /// Whether the plugin reported its capabilities in `Handshake`. If so, the capabilities in the
    /// `Configure` response are ignored.
    pub is_handshake_done: bool,
}

impl<'a> PluginProcess<'a> {
    pub fn new(
        setup: &'a RehearsalSetup,
        path: &'a MachinePath,
        package_parameter: Option<&'a ProviderParameterization>,
    ) -> Self {
        let value_encoding = ValueEncodingOptions::default();
        Self {
            rehearsal_setup: setup,
            path,
            package_parameter,
            connection: None,
            value_encoding,
            is_handshake_done: false,
        }
    }

    pub fn is_running(&self) -> bool {
        self.connection.is_some()
    }

    pub fn stop(&mut self) {
        self.connection = None;
    }

    pub fn ensure_started(
        &mut self,
    ) -> Result<&mut Box<dyn PluginConnection>, RehearsalSkipReason> {
        if self.connection.is_none() {
            self.start().inspect_err(|_| self.stop())?;
        }
        self.connection.as_mut().ok_or(RehearsalSkipReason::NoResponse)
    }

    fn start(&mut self) -> Result<(), RehearsalSkipReason> {
        let RehearsalSetup { host, program_launcher, cli_version, timeout, .. } =
            *self.rehearsal_setup;
        let path = host.path_to_open(self.path);
        let variables = PLUGIN_REHEARSAL_RULES.offline_environment_variables();
        let launch = PluginLaunchOptions {
            path: &path,
            isolated_environment: Some(&variables),
            cli_version: Some(cli_version),
            timeout,
        };
        let redactor = self.build_value_redactor(&JsonObject::new());
        let to_start_failure =
            |error_text: String| RehearsalSkipReason::StartFailed(redactor.redact(&error_text));
        let plugin = program_launcher.start_plugin(&launch).map_err(|error| match error {
            PluginStartError::TimedOut => RehearsalSkipReason::NoResponse,
            PluginStartError::NotStarted(error) => RehearsalSkipReason::StartFailed(
                redact::redact_text(&sys::describe_io_error(&error)),
            ),
            PluginStartError::Exited(error_text) | PluginStartError::NoPort(error_text) => {
                to_start_failure(error_text.into_raw_text())
            }
        })?;
        let request = wire::HandshakeRequest {
            engine_address: plugin.engine_address(),
            configure_with_urn: true,
            supports_views: true,
            supports_refresh_before_update: true,
            invoke_with_preview: true,
        };
        self.connection = Some(plugin);
        let reply =
            self.call_setup_method::<wire::HandshakeResponse>(GrpcMethod::Handshake, &request)?;
        if let Some(reply) = reply.map_err(to_start_failure)? {
            self.value_encoding.accepts_secrets = reply.accept_secrets;
            self.value_encoding.accepts_resource_references = reply.accept_resources;
            self.is_handshake_done = true;
        }
        if let Some(package_parameter) = self.package_parameter {
            let request = wire::ParameterizeRequest { value: Some(package_parameter.clone()) };
            self.call_setup_method::<()>(GrpcMethod::Parameterize, &request)?
                .map_err(to_start_failure)?;
        }
        Ok(())
    }

    /// Calls a gRPC method that sets up the plugin, such as `Handshake` or `Configure`. These calls
    /// are made before any resource is sent to the plugin.
    pub fn call_setup_method<T: Message + Default>(
        &mut self,
        method: GrpcMethod,
        request: &impl Message,
    ) -> Result<PluginStartupCallResult<T>, RehearsalSkipReason> {
        let reply = self.ensure_started()?.call(method, request.encode_to_vec().into());
        match reply.map_err(|error| self.classify_error(error)) {
            Ok(reply) => {
                T::decode(reply).map(|it| Ok(Some(it))).or(Err(RehearsalSkipReason::NoResponse))
            }
            Err(PluginCallFailure::Unimplemented) => Ok(Ok(None)),
            Err(
                PluginCallFailure::ReturnedError(error_text) | PluginCallFailure::Died(error_text),
            ) => Ok(Err(error_text)),
            Err(PluginCallFailure::MustSkipResource(skip_reason)) => Err(skip_reason),
        }
    }

    pub fn classify_error(&mut self, error: PluginCallError) -> PluginCallFailure {
        let unmet_cli_requirement =
            self.connection.as_ref().and_then(|plugin| plugin.unmet_cli_requirement());
        match (error, unmet_cli_requirement) {
            (PluginCallError::Unimplemented, _) => PluginCallFailure::Unimplemented,
            (PluginCallError::Failed(_), Some(range)) => PluginCallFailure::MustSkipResource(
                RehearsalSkipReason::UnsupportedCliVersion(range),
            ),
            (PluginCallError::Failed(message), None) => {
                PluginCallFailure::ReturnedError(message.into_raw_text())
            }
            (PluginCallError::Died, _) => PluginCallFailure::Died(
                self.connection
                    .take()
                    .map(|it| it.stop_and_get_exit_message().into_raw_text())
                    .unwrap_or_default(),
            ),
            (PluginCallError::TimedOut | PluginCallError::NotSent, _) => {
                self.stop();
                PluginCallFailure::MustSkipResource(RehearsalSkipReason::NoResponse)
            }
        }
    }

    pub fn build_value_redactor(&self, config: &JsonObject) -> ResourceValueRedactor {
        let redactor = ResourceValueRedactor::default().with_object_to_mask(config);
        self.package_parameter.iter().fold(redactor, |redactor, it| {
            redactor.with_text_to_mask(&String::from_utf8_lossy(&it.value))
        })
    }
}
