//! Tracks the process groups of running child processes so that stackscan can kill them on exit.
//! Ctrl-C does not reach the children, because each runs in its own Unix session.

use std::collections::BTreeSet;
use std::io;
use std::sync::Mutex;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::core::sys::parallel::lock;

/// The IDs of the running process groups, or `None` after [`stop_programs`] has been called.
static RUNNING_PROCESS_GROUPS: Mutex<Option<BTreeSet<u32>>> = Mutex::new(Some(BTreeSet::new()));

/// Starts a child and records its process group. The lock is held throughout, so [`stop_programs`]
/// cannot miss a child that is starting.
pub fn spawn_and_record_process_group(
    command: &mut CommandWrap,
) -> io::Result<Box<dyn ChildWrapper>> {
    let mut groups = lock(&RUNNING_PROCESS_GROUPS);
    let groups = groups.as_mut().ok_or_else(|| io::Error::other("stackscan was stopped"))?;
    let process = command.spawn()?;
    groups.insert(process.id());
    Ok(process)
}

pub fn unregister_process_group(id: u32) {
    if let Some(groups) = lock(&RUNNING_PROCESS_GROUPS).as_mut() {
        groups.remove(&id);
    }
}

/// Kills every program that stackscan is running, including their child processes, and removes
/// stackscan's temporary files. After this call, stackscan starts no more programs and writes no
/// more files in this process.
///
/// The library does not install a signal handler. Call this before exiting on SIGINT or SIGTERM.
/// Call it from an ordinary thread, because it takes a lock. On Windows, the console sends Ctrl-C
/// to the programs directly.
pub fn stop_programs() {
    for id in lock(&RUNNING_PROCESS_GROUPS).take().into_iter().flatten() {
        let _ = killpg(Pid::from_raw(id.cast_signed()), Signal::SIGKILL);
    }
    super::temporary::remove_all_temporary_paths();
}
