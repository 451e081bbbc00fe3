//! The temporary files and directories that exist right now. A signal ends the process without
//! running destructors, so they are removed from this list instead.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// `None` once they have been removed.
static PATHS: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(Some(BTreeSet::new()));

fn paths() -> MutexGuard<'static, Option<BTreeSet<PathBuf>>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a path on the list until it is dropped.
pub struct Registered(PathBuf);

impl Drop for Registered {
    fn drop(&mut self) {
        if let Some(paths) = paths().as_mut() {
            paths.remove(&self.0);
            // The list is unlocked only once nothing is left, so a signal cannot come in between.
            remove(&self.0);
        }
    }
}

/// The lock is held throughout, so that nothing is created unseen by [`remove_all`].
pub fn register<T: AsRef<Path>>(
    create: impl FnOnce() -> io::Result<T>,
) -> io::Result<(T, Registered)> {
    let mut paths = paths();
    let paths = paths.as_mut().ok_or(io::ErrorKind::Interrupted)?;
    let created = create()?;
    let path = created.as_ref().to_owned();
    paths.insert(path.clone());
    Ok((created, Registered(path)))
}

/// Lets no other be created in this process.
#[cfg(all(unix, feature = "processes"))]
pub fn remove_all() {
    paths().take().into_iter().flatten().for_each(|path| remove(&path));
}

fn remove(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}
