//! The interface for running other programs.

#![cfg_attr(not(feature = "processes"), allow(dead_code, reason = "nothing runs a program"))]

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::plugin::{PluginConnection, PluginLaunchOptions, PluginStartError};
use crate::core::redact::UnredactedText;

pub trait ProgramLauncher: Sync {
    fn start(&self, program: &ProgramLaunchOptions) -> io::Result<Box<dyn RunningProgram>>;

    /// Starts a Pulumi plugin as the engine does, and connects to it on loopback.
    fn start_plugin(
        &self,
        launch: &PluginLaunchOptions,
    ) -> Result<Box<dyn PluginConnection>, PluginStartError>;
}

pub struct ProgramLaunchOptions<'a> {
    /// The program to run. A name without a directory is searched for on PATH.
    pub path: &'a Path,
    pub arguments: &'a [&'a str],
    /// Environment variables to add to the inherited ones.
    pub added_env_vars: &'a [(&'a str, OsString)],
    /// Inherited environment variables to remove.
    pub removed_env_vars: &'a [&'a str],
    pub working_directory: Option<&'a Path>,
    /// The time limit for the program. After it passes, reading the output and waiting for the exit
    /// fail with `TimedOut`.
    pub timeout: Duration,
}

/// A running program. Reading returns its standard output. Dropping it kills the program and all of
/// its child processes.
pub trait RunningProgram: Read + Send {
    fn wait_for_exit(self: Box<Self>) -> io::Result<ProgramExit>;
}

pub struct ProgramExit {
    pub succeeded: bool,
    /// The exit status as the OS describes it, for example `exit status: 1`.
    pub status: String,
    pub start_of_stderr: UnredactedText,
}
