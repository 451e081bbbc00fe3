//! Reads state by running the user's own `pulumi`, which works with any backend that it can reach.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::login::BackendLogin;
use crate::core::sys::decode::{MAX_DECOMPRESSED_BYTES, Stream, read_up_to};
use crate::core::sys::program::{ProgramExit, ProgramLaunchOptions};
use crate::core::sys::{self, System};

const MAX_CLI_JSON_BYTES: u64 = 64 << 20;

/// Environment variables that stackscan removes before it runs `pulumi`. They make the CLI treat
/// its caller as a coding agent, and the CLI would then create a Pulumi Cloud account for a user
/// who is not logged in.
///
/// The list is `DetectionEnvVars` in Pulumi's sdk/go/common/util/agentdetect.
const CODING_AGENT_VARIABLES: [&str; 20] = [
    "AI_AGENT",
    "ANTIGRAVITY_AGENT",
    "AUGMENT_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE",
    "CLAUDE_CODE_IS_COWORK",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "COPILOT_ALLOW_ALL",
    "COPILOT_GITHUB_TOKEN",
    "COPILOT_MODEL",
    "CURSOR_AGENT",
    "CURSOR_TRACE_ID",
    "GEMINI_CLI",
    "GOOSE_PROVIDER",
    "OPENCODE",
    "OPENCODE_CALLER",
    "OPENCODE_CLIENT",
    "REPL_ID",
];

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    /// The command ran to completion and reported a failure.
    #[error("{0}")]
    Failed(String),
    /// The command could not be run, timed out, or printed output that cannot be used.
    #[error("{0}")]
    NoUsableOutput(String),
}

/// Runs the user's `pulumi`, and caches which backend it is logged in to.
pub struct PulumiCli<'a> {
    pub system: &'a dyn System,
    /// The directory to run `pulumi` in, which determines what a short stack name refers to.
    pub working_directory: Option<PathBuf>,
    pub timeout: Duration,
    /// Whether stackscan is diagnosing the machine that it runs on, and not one that a file
    /// describes. Only in that case may an exported state be matched to a stack in the user's local
    /// backend.
    pub is_checking_local_machine: bool,
    backend_login: OnceLock<BackendLogin>,
    backend_url: OnceLock<Option<String>>,
    local_pulumi_directory: OnceLock<Option<PathBuf>>,
}

impl<'a> PulumiCli<'a> {
    pub fn new(
        system: &'a dyn System,
        working_directory: Option<PathBuf>,
        timeout: Duration,
        is_checking_local_machine: bool,
    ) -> Self {
        Self {
            system,
            working_directory,
            timeout,
            is_checking_local_machine,
            backend_login: OnceLock::new(),
            backend_url: OnceLock::new(),
            local_pulumi_directory: OnceLock::new(),
        }
    }

    pub(super) fn backend_login(&self) -> &BackendLogin {
        self.backend_login
            .get_or_init(|| BackendLogin::new(self.system, self.working_directory.as_deref()))
    }

    /// The URL of the current backend, which may contain credentials.
    pub(super) fn backend_url(&self) -> Option<&str> {
        let url = self.backend_url.get_or_init(|| match self.backend_login() {
            login if login.has_encrypted_credentials => self.backend_url_from_whoami(),
            login => login.backend_url.clone(),
        });
        url.as_deref()
    }

    /// The `.pulumi` directory of the backend that the user is logged in to. `None` unless that
    /// backend has a `file://` URL.
    pub(super) fn local_backend_state_directory(&self) -> Option<&Path> {
        let find = || {
            self.backend_login()
                .pulumi_directory(self.system, self.backend_login().backend_url.as_ref()?)
        };
        self.local_pulumi_directory.get_or_init(find).as_deref()
    }

    pub(super) fn list_stacks(&self) -> Result<Vec<String>, CliError> {
        #[derive(Deserialize)]
        struct ListedStack {
            name: String,
        }
        let listed: Option<Vec<ListedStack>> =
            self.run_for_json(&["stack", "ls", "--all", "--json"])?;
        let names: Vec<_> = listed.into_iter().flatten().map(|stack| stack.name).collect();
        if names.is_empty() {
            Err(CliError::NoUsableOutput("`pulumi stack ls --all` lists no stacks".into()))
        } else {
            Ok(names)
        }
    }

    /// Gets the backend URL from `pulumi whoami`. The URL may contain credentials.
    pub(super) fn backend_url_from_whoami(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct WhoamiOutput {
            url: String,
        }
        let identity: WhoamiOutput = self.run_for_json(&["whoami", "--json"]).ok()?;
        Some(identity.url)
    }

    pub(super) fn export_stack<T>(
        &self,
        name: &str,
        parse: impl FnOnce(Stream) -> T,
    ) -> Result<T, String> {
        self.run(&["stack", "export", "--stack", name], parse).map_err(|error| error.to_string())
    }

    /// Exports a stack's state as it was after the update numbered `version`. Only Pulumi Cloud
    /// supports this.
    pub(super) fn export_stack_version<T>(
        &self,
        name: &str,
        version: u64,
        parse: impl FnOnce(Stream) -> T,
    ) -> Result<T, String> {
        let arguments = ["stack", "export", "--stack", name, "--version", &version.to_string()];
        self.run(&arguments, parse).map_err(|error| error.to_string())
    }

    /// Lists up to `limit` of a stack's most recent updates, newest first.
    pub(super) fn stack_history<T: DeserializeOwned>(
        &self,
        name: &str,
        limit: Option<NonZeroUsize>,
    ) -> Result<Vec<T>, CliError> {
        // A page size of 0 means no limit.
        let size = limit.map_or(0, NonZeroUsize::get).to_string();
        let arguments = ["stack", "history", "--stack", name, "--json", "--page-size", &size];
        Ok(self.run_for_json::<Option<_>>(&arguments)?.unwrap_or_default())
    }

    /// Exports a stack with its secrets in plaintext. The result must only be used to test an
    /// upgrade against the new provider.
    pub(super) fn export_with_secrets(&self, name: &str) -> Result<Vec<u8>, String> {
        let read = |out: Stream| read_up_to(out, MAX_DECOMPRESSED_BYTES);
        let exported = self.run(&["stack", "export", "--stack", name, "--show-secrets"], read);
        exported.map_err(|error| error.to_string())?.map_err(|error| sys::describe_io_error(&error))
    }

    fn run_for_json<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T, CliError> {
        let parse =
            |out: Stream| serde_json::from_reader(io::BufReader::new(out.take(MAX_CLI_JSON_BYTES)));
        self.run(arguments, parse)?.map_err(|_| {
            CliError::NoUsableOutput(format!(
                "`pulumi {}` did not print the expected JSON",
                arguments.join(" ")
            ))
        })
    }

    fn run<T>(&self, arguments: &[&str], parse: impl FnOnce(Stream) -> T) -> Result<T, CliError> {
        let program = ProgramLaunchOptions {
            path: Path::new("pulumi"),
            arguments: &[arguments, &["--non-interactive"]].concat(),
            added_env_vars: &[("PULUMI_SKIP_UPDATE_CHECK", "true".into())],
            removed_env_vars: &CODING_AGENT_VARIABLES,
            working_directory: self.working_directory.as_deref(),
            timeout: self.timeout,
        };
        let name = format!("`pulumi {}`", arguments[..2].join(" "));
        let failed = |error: io::Error| {
            CliError::NoUsableOutput(match error.kind() {
                io::ErrorKind::NotFound => "`pulumi` was not found on PATH".into(),
                io::ErrorKind::TimedOut => {
                    format!(
                        "{name} did not finish in {} s; use `--timeout` to allow more time",
                        self.timeout.as_secs()
                    )
                }
                _ => format!("{name} could not be run: {}", sys::describe_io_error(&error)),
            })
        };
        let programs = self.system.program_launcher().map_err(failed)?;
        let mut running = programs.start(&program).map_err(failed)?;
        let parsed = parse(Box::new(&mut running));
        io::copy(&mut running, &mut io::sink()).map_err(failed)?;
        let ProgramExit { succeeded, status, start_of_stderr: stderr } =
            running.wait_for_exit().map_err(failed)?;
        if succeeded {
            return Ok(parsed);
        }
        Err(CliError::Failed(format!(
            "{name} failed ({status}): {}",
            stderr.redacted_cli_error().shortened(600)
        )))
    }
}
