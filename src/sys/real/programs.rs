//! Runs programs as child processes.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::child::Child;
use super::plugin;
use crate::sys::program::{PluginError, Program, Programs, Running};

pub struct ChildProcesses;

impl Programs for ChildProcesses {
    fn start(&self, program: &Program) -> io::Result<Box<dyn Running>> {
        let mut command = Command::new(program.path);
        command.args(program.arguments).envs(program.variables.iter().cloned());
        for name in program.withheld {
            command.env_remove(name);
        }
        if let Some(directory) = program.directory {
            command.current_dir(directory);
        }
        Ok(Box::new(Child::spawn(command, program.timeout)?))
    }

    fn call_plugin(
        &self,
        plugin: &Path,
        method: &str,
        timeout: Duration,
    ) -> Result<Vec<u8>, PluginError> {
        plugin::call(plugin, method, timeout)
    }
}
