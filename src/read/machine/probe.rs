//! Starts a plugin and asks its version over gRPC, as Pulumi does. Only `--probe` leads here.

use std::error::Error;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::build_info::length_prefixed;
use crate::base::{Known, MachinePath, Version, mask, text};
use crate::facts::{Binary, Defect, Kind};
use crate::sys::process::Child;
use crate::sys::{self, Disk};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT: usize = 4096;

/// Adds what the running plugin shows to what inspection did.
pub fn probe(disk: &Disk, path: &MachinePath, kind: Kind, binary: &mut Binary) {
    match ask(disk, path, kind) {
        Ok(version) => (binary.version, binary.version_inferred) = (Known::Is(version), false),
        Err(what) => {
            binary.version = Known::unknown("it did not answer the probe");
            binary.defect = Some(Defect::FailedProbe(what));
        }
    }
}

fn ask(disk: &Disk, path: &MachinePath, kind: Kind) -> Result<Option<Version>, String> {
    let not_started = |error| format!("it could not be started: {}", sys::describe(&error));
    let silent = || format!("it gave no answer in {} s", TIMEOUT.as_secs());
    // Plugins want the engine's address. Holding the port keeps them from dialling a stranger.
    let engine = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(not_started)?;
    let mut command = Command::new(disk.host_path(path));
    command.arg(engine.local_addr().map_err(not_started)?.to_string());
    let started = Instant::now();
    let mut child = Child::spawn(command, TIMEOUT).map_err(not_started)?;
    let line = match child.stdout.first_line(MAX_OUTPUT as u64) {
        Ok(line) => line.ok_or("it exited without printing a port")?,
        Err(error) if error.kind() == ErrorKind::TimedOut => return Err(silent()),
        Err(error) => return Err(not_started(error)),
    };
    let port = line.parse().ok().filter(|&port| port != 0).ok_or_else(|| {
        format!("its first line is no port: \"{}\"", text::shorten(&mask::text(&line), 80))
    })?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let left = TIMEOUT.saturating_sub(started.elapsed());
    let call = async { tokio::time::timeout(left, plugin_info(port, kind)).await };
    let reply = runtime.map_err(not_started)?.block_on(call).map_err(|_| silent())?;
    let reply = reply.map_err(|error| format!("its GetPluginInfo call failed: {error}"))?;
    match version_in(&reply).ok_or("its reply is not a PluginInfo message")? {
        "" => Ok(None),
        text => Version::tolerant(text)
            .map(Some)
            .ok_or_else(|| "it reports something that is no version".into()),
    }
}

async fn plugin_info(port: u16, kind: Kind) -> Result<Vec<u8>, Box<dyn Error>> {
    let service = match kind {
        Kind::Language => "LanguageRuntime",
        Kind::Analyzer => "Analyzer",
        _ => "ResourceProvider",
    };
    let socket = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let (client, connection) = h2::client::handshake(socket).await?;
    tokio::spawn(connection);
    let request =
        http::Request::post(format!("http://127.0.0.1:{port}/pulumirpc.{service}/GetPluginInfo"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())?;
    let (response, mut stream) = client.ready().await?.send_request(request, false)?;
    // An empty message behind gRPC's five-byte prefix.
    stream.send_data(Bytes::from_static(&[0; 5]), true)?;
    let (head, mut body) = response.await?.into_parts();
    let mut reply = Vec::new();
    while let Some(chunk) = body.data().await {
        reply.extend(chunk?);
        if reply.len() > MAX_OUTPUT {
            return Err("the reply is too long".into());
        }
    }
    let trailers = body.trailers().await?.unwrap_or(head.headers);
    match trailers.get("grpc-status").map(|status| status.to_str()).transpose()? {
        Some("0") => Ok(reply),
        status => Err(format!("gRPC status {}", status.unwrap_or("missing")).into()),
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
