//! The process groups of the running children. Each has a session of its own, so a signal that
//! ends this process does not reach it.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use process_wrap::std::{ChildWrapper, CommandWrap};

/// `None` once they have been stopped.
static GROUPS: Mutex<Option<BTreeSet<u32>>> = Mutex::new(Some(BTreeSet::new()));

fn groups() -> MutexGuard<'static, Option<BTreeSet<u32>>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lock is held throughout, so that no child starts unseen by [`stop_programs`].
pub fn spawn(command: &mut CommandWrap) -> io::Result<Box<dyn ChildWrapper>> {
    let mut groups = groups();
    let groups = groups.as_mut().ok_or_else(|| io::Error::other("the run was stopped"))?;
    let process = command.spawn()?;
    groups.insert(process.id());
    Ok(process)
}

pub fn forget(id: u32) {
    if let Some(groups) = groups().as_mut() {
        groups.remove(&id);
    }
}

/// Kills every program that stackscan is running, with all that they started, and removes its
/// temporary files. No other program is started, and no file written, in this process afterwards.
///
/// The library installs no signal handler. Call this before exiting on SIGINT or SIGTERM, from an
/// ordinary thread, as it takes a lock. On Windows, the console gives Ctrl-C to the programs itself.
pub fn stop_programs() {
    for id in groups().take().into_iter().flatten() {
        let _ = killpg(Pid::from_raw(id.cast_signed()), Signal::SIGKILL);
    }
    super::temporary::remove_all();
}
