//! What the `--rehearse` flag needs in order to run provider plugins on stored resources: access to
//! the system, the states to read, and options.

use std::time::Duration;

use crate::core::Version;
use crate::core::sys::HostSystem;
use crate::core::sys::program::ProgramLauncher;
use crate::input::read::RereadableInput;

pub struct RehearsalSetup<'a> {
    pub host: &'a HostSystem,
    pub program_launcher: &'a dyn ProgramLauncher,
    pub state_sources: &'a [RereadableInput],
    pub cli_version: &'a Version,
    /// Whether decrypted secrets in the state, such as those in an export made with
    /// `--show-secrets`, are sent to the plugins. If false, every secret is replaced with a
    /// placeholder.
    pub sends_real_secrets: bool,
    pub timeout: Duration,
    /// Progress callback. Receives the number of resources done and the total.
    pub on_progress: &'a (dyn Fn(usize, usize) + Sync),
}
