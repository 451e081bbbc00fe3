//! Runs programs as child processes.

use std::io;
use std::process::Command;

use super::child::Child;
use super::plugin::RunningPlugin;
use crate::core::sys::plugin::{PluginConnection, PluginLaunchOptions, PluginStartError};
use crate::core::sys::program::{ProgramLaunchOptions, ProgramLauncher, RunningProgram};

pub struct ChildProcessLauncher;

impl ProgramLauncher for ChildProcessLauncher {
    fn start(&self, program: &ProgramLaunchOptions) -> io::Result<Box<dyn RunningProgram>> {
        log::debug!("running {} {}", program.path.display(), program.arguments.join(" "));
        let mut command = Command::new(program.path);
        command.args(program.arguments).envs(program.added_env_vars.iter().cloned());
        for name in program.removed_env_vars {
            command.env_remove(name);
        }
        if let Some(directory) = program.working_directory {
            command.current_dir(directory);
        }
        Ok(Box::new(Child::spawn(command, program.timeout)?))
    }

    fn start_plugin(
        &self,
        launch: &PluginLaunchOptions,
    ) -> Result<Box<dyn PluginConnection>, PluginStartError> {
        log::debug!("starting the plugin {}", launch.path.display());
        Ok(Box::new(RunningPlugin::start(launch)?))
    }
}
