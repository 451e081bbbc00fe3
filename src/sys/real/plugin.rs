//! Starts a plugin as Pulumi does, and makes one gRPC call to it on loopback.

use std::error::Error;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::child::Child;
use crate::sys::program::PluginError::{self, CallFailed, Exited, NoPort, NotStarted, TimedOut};

const MAX_OUTPUT: usize = 4096;

pub fn call(plugin: &Path, method: &str, timeout: Duration) -> Result<Vec<u8>, PluginError> {
    // Plugins want the engine's address. Holding the port keeps them from dialling a stranger.
    let engine = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(NotStarted)?;
    let mut command = Command::new(plugin);
    command.arg(engine.local_addr().map_err(NotStarted)?.to_string());
    let started = Instant::now();
    let mut child = Child::spawn(command, timeout).map_err(NotStarted)?;
    let line = match child.stdout.first_line(MAX_OUTPUT as u64) {
        Ok(line) => line.ok_or(Exited)?,
        Err(error) if error.kind() == ErrorKind::TimedOut => return Err(TimedOut),
        Err(error) => return Err(NotStarted(error)),
    };
    let Ok(port @ 1..) = line.parse::<u16>() else { return Err(NoPort(line)) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let left = timeout.saturating_sub(started.elapsed());
    let call = async { tokio::time::timeout(left, request(port, method)).await };
    let reply = runtime.map_err(NotStarted)?.block_on(call).map_err(|_| TimedOut)?;
    reply.map_err(|error| CallFailed(error.to_string()))
}

async fn request(port: u16, method: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let socket = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let (client, connection) = h2::client::handshake(socket).await?;
    tokio::spawn(connection);
    let request = http::Request::post(format!("http://127.0.0.1:{port}/{method}"))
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
