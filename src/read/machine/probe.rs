//! Starts a plugin and asks its version over gRPC, as Pulumi does. Only `--probe` leads here.

use std::time::Duration;

use super::build_info::length_prefixed;
use crate::base::{Known, MachinePath, Version, mask, text};
use crate::facts::{Binary, Defect, Kind};
use crate::sys::program::PluginError;
use crate::sys::{self, Host};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Adds what the running plugin shows to what inspection did.
pub fn probe(host: &Host, path: &MachinePath, kind: Kind, binary: &mut Binary) {
    match ask(host, path, kind) {
        Ok(version) => (binary.version, binary.version_inferred) = (Known::Is(version), false),
        Err(what) => {
            binary.version = Known::unknown("it did not answer the probe");
            binary.defect = Some(Defect::FailedProbe(what));
        }
    }
}

fn ask(host: &Host, path: &MachinePath, kind: Kind) -> Result<Option<Version>, String> {
    let service = match kind {
        Kind::Language => "LanguageRuntime",
        Kind::Analyzer => "Analyzer",
        _ => "ResourceProvider",
    };
    let method = format!("pulumirpc.{service}/GetPluginInfo");
    let programs = host.system.programs().map_err(PluginError::NotStarted);
    let reply = programs
        .and_then(|programs| programs.call_plugin(&host.path_to_open(path), &method, TIMEOUT))
        .map_err(describe)?;
    match version_in(&reply).ok_or("its reply is not a PluginInfo message")? {
        "" => Ok(None),
        text => Version::tolerant(text)
            .map(Some)
            .ok_or_else(|| "it reports something that is no version".into()),
    }
}

fn describe(error: PluginError) -> String {
    match error {
        PluginError::NotStarted(error) => {
            format!("it could not be started: {}", sys::describe(&error))
        }
        PluginError::TimedOut => format!("it gave no answer in {} s", TIMEOUT.as_secs()),
        PluginError::Exited => "it exited without printing a port".into(),
        PluginError::NoPort(line) => {
            format!("its first line is no port: \"{}\"", text::shorten(&mask::text(&line), 80))
        }
        PluginError::CallFailed(why) => {
            format!("its GetPluginInfo call failed: {}", text::shorten(&mask::text(&why), 200))
        }
    }
}

/// Field 1 of the message, which is all that `PluginInfo` has.
pub fn version_in(reply: &[u8]) -> Option<&str> {
    match reply.get(5..)? {
        [] => Some(""),
        [0x0a, field @ ..] => str::from_utf8(length_prefixed(field)?.0).ok(),
        _ => None,
    }
}
