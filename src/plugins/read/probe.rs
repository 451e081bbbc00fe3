//! Starts a plugin and requests its version over gRPC, as Pulumi does. Used only with `--probe`.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::core::sys::plugin::{
    GrpcMethod, PluginCallError, PluginLaunchOptions, PluginStartError,
};
use crate::core::sys::{self, HostSystem};
use crate::core::{MachinePath, MaybeKnown, Version};
use crate::plugins::facts::{BinaryDefect, Kind, PluginBinary};
use crate::plugins::read::wire::PluginInfo;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts the plugin, and updates `binary` with the version that it reports or the reason it
/// failed.
pub fn probe_plugin_version(
    host: &HostSystem,
    path: &MachinePath,
    kind: Kind,
    binary: &mut PluginBinary,
) {
    match request_plugin_version(host, path, kind) {
        Ok(version) => {
            binary.version = MaybeKnown::Is(version);
            binary.version_inferred = false;
        }
        Err(reason) => {
            binary.version = MaybeKnown::unknown("the plugin did not respond to `--probe`");
            binary.defect = Some(BinaryDefect::FailedProbe(reason));
        }
    }
}

fn request_plugin_version(
    host: &HostSystem,
    path: &MachinePath,
    kind: Kind,
) -> Result<Option<Version>, String> {
    let method = match kind {
        Kind::Language => GrpcMethod::LanguageInfo,
        Kind::Analyzer => GrpcMethod::AnalyzerInfo,
        _ => GrpcMethod::ProviderInfo,
    };
    let launch = PluginLaunchOptions {
        path: &host.path_to_open(path),
        isolated_environment: None,
        cli_version: None,
        timeout: PROBE_TIMEOUT,
    };
    let programs = host.system.program_launcher().map_err(PluginStartError::NotStarted);
    let mut plugin =
        programs.and_then(|it| it.start_plugin(&launch)).map_err(describe_start_error)?;
    let reply = plugin.call(method, Bytes::new()).map_err(|error| match error {
        PluginCallError::Failed(why) => {
            format!("the plugin's `GetPluginInfo` call failed: {}", why.redacted().shortened(200))
        }
        PluginCallError::Unimplemented => "the plugin does not implement `GetPluginInfo`".into(),
        PluginCallError::Died => "the plugin exited during the `GetPluginInfo` call".into(),
        PluginCallError::TimedOut | PluginCallError::NotSent => {
            describe_start_error(PluginStartError::TimedOut)
        }
    })?;
    let info = PluginInfo::decode(reply)
        .map_err(|_| "the plugin's reply is not a `PluginInfo` message")?;
    match &*info.version {
        "" => Ok(None),
        text => Version::parse_tolerant(text)
            .map(Some)
            .ok_or_else(|| "the plugin reports an invalid version".into()),
    }
}

fn describe_start_error(error: PluginStartError) -> String {
    match error {
        PluginStartError::NotStarted(error) => {
            format!("the plugin could not be started: {}", sys::describe_io_error(&error))
        }
        PluginStartError::TimedOut => {
            format!("the plugin did not respond within {} seconds", PROBE_TIMEOUT.as_secs())
        }
        PluginStartError::Exited(_) => "the plugin exited without printing a port".into(),
        PluginStartError::NoPort(line) => {
            format!(
                "the plugin's first line of output is not a port number: \"{}\"",
                line.redacted().shortened(80)
            )
        }
    }
}
