//! Hides the user's environment variables and home directory from a plugin. This is not a sandbox.

use std::collections::BTreeMap;
use std::io;
use std::process::Command;

use tempfile::TempDir;

use super::temporary::{self, TemporaryPathGuard};

/// A temporary home directory, which is removed on drop or when the run is interrupted.
pub type TemporaryHome = (TempDir, TemporaryPathGuard);

/// A proxy address that makes every HTTP request fail, because nothing can listen on port 0.
const UNREACHABLE_PROXY_URL: &str = "http://127.0.0.1:0";
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const HOME_AND_TEMP_VARIABLES: [&str; 8] =
    ["HOME", "PULUMI_HOME", "TMPDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"];

/// Clears the command's environment, sets `variables`, and points the proxy variables at an
/// unreachable address so that HTTP requests fail. Returns the empty directory that the command
/// uses as its home, working and temporary directory.
pub fn isolate_command(
    command: &mut Command,
    variables: &BTreeMap<String, String>,
) -> io::Result<TemporaryHome> {
    let (home, cleanup_guard) =
        temporary::create_and_register_temporary_path(|| TempDir::with_prefix("stackscan-"))?;
    command.env_clear().envs(variables).current_dir(&home);
    command.envs(PROXY_VARIABLES.map(|name| (name, UNREACHABLE_PROXY_URL)));
    command.envs(HOME_AND_TEMP_VARIABLES.map(|name| (name, home.path())));
    // Exempt loopback from the proxy. Otherwise, a plugin that is not written in Go could not call
    // back to stackscan over gRPC.
    command.env("no_grpc_proxy", "127.0.0.1");
    if cfg!(windows) {
        // Windows cannot open sockets without `SystemRoot`.
        command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    } else {
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
    }
    Ok((home, cleanup_guard))
}
