//! Starts a plugin as Pulumi does, and makes gRPC calls to it on localhost.

use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use super::child::Child;
use super::engine::FakeEngine;
use super::grpc::GrpcClient;
use super::isolation;
use crate::core::redact::UnredactedText;
use crate::core::sys::plugin::PluginStartError::{self, Exited, NoPort, NotStarted, TimedOut};
use crate::core::sys::plugin::{
    GrpcMethod, PluginCallError, PluginConnection, PluginLaunchOptions, PluginReply,
};

const MAX_PORT_LINE_BYTES: u64 = 4096;
const MAX_CONCURRENT_CALLS: usize = 8;
/// The environment variables that a plugin must not inherit. `pulumi plugin run` uses them to give
/// stackscan the user's Pulumi Cloud token, and the address of a server that is logged in with that
/// token.
const PULUMI_CLOUD_VARIABLES: [&str; 3] =
    ["PULUMI_ACCESS_TOKEN", "PULUMI_API", "PULUMI_RPC_TARGET"];

pub struct RunningPlugin {
    child: Child,
    client: GrpcClient,
    engine: Arc<FakeEngine>,
    tokio_runtime: Runtime,
    timeout: Duration,
    /// The plugin's temporary home directory. This field is last so that it is dropped, and the
    /// directory removed, after the plugin is killed.
    _home: Option<isolation::TemporaryHome>,
}

impl RunningPlugin {
    pub fn start(options: &PluginLaunchOptions) -> Result<Self, PluginStartError> {
        let &PluginLaunchOptions { path, isolated_environment, cli_version, timeout } = options;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let engine = Arc::new(FakeEngine::new(listener.local_addr()?, cli_version.cloned()));
        let mut command = Command::new(std::path::absolute(path)?);
        command.arg(engine.address.to_string());
        for name in PULUMI_CLOUD_VARIABLES {
            command.env_remove(name);
        }
        runtime.spawn(engine.clone().serve(listener));
        let home = isolated_environment
            .map(|it| isolation::isolate_command(&mut command, it))
            .transpose()?;
        let mut child = Child::spawn(command, timeout)?;
        let line = child.stdout.read_first_line(MAX_PORT_LINE_BYTES)?;
        let line = line.ok_or_else(|| Exited(child.kill_and_get_exit_message().into()))?;
        let Ok(port @ 1..) = line.parse::<u16>() else { return Err(NoPort(line.into())) };
        child.stdout.discard_remaining_output();
        let connect = async { tokio::time::timeout(timeout, GrpcClient::connect(port)).await };
        let client = runtime.block_on(connect).map_err(|_| TimedOut)??;
        Ok(Self { child, client, engine, tokio_runtime: runtime, timeout, _home: home })
    }
}

impl From<io::Error> for PluginStartError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::TimedOut { TimedOut } else { NotStarted(error) }
    }
}

impl PluginConnection for RunningPlugin {
    fn call_concurrently(&mut self, method: GrpcMethod, requests: Vec<Bytes>) -> Vec<PluginReply> {
        let mut replies = vec![Err(PluginCallError::NotSent); requests.len()];
        let mut waiting = requests.into_iter().enumerate();
        let mut running = JoinSet::new();
        self.tokio_runtime.block_on(async {
            let mut is_responsive = true;
            loop {
                while is_responsive
                    && running.len() < MAX_CONCURRENT_CALLS
                    && let Some((index, request)) = waiting.next()
                {
                    let call = self.client.clone().call(method, request);
                    let call = tokio::time::timeout(self.timeout, call);
                    running.spawn(async move { (index, call.await) });
                }
                let Some(Ok((index, reply))) = running.join_next().await else { break };
                replies[index] = reply.unwrap_or(Err(PluginCallError::TimedOut));
                is_responsive &= !matches!(
                    replies[index],
                    Err(PluginCallError::Died | PluginCallError::TimedOut)
                );
            }
        });
        let answered = replies.iter().filter(|reply| reply.is_ok()).count();
        log::debug!("the plugin answered {answered} of {} calls of {method:?}", replies.len());
        replies
    }

    fn engine_address(&self) -> String {
        self.engine.address.to_string()
    }

    fn unmet_cli_requirement(&self) -> Option<String> {
        self.engine.unmet_cli_version_range.get().cloned()
    }

    fn stop_and_get_exit_message(mut self: Box<Self>) -> UnredactedText {
        self.child.kill_and_get_exit_message().into()
    }
}
