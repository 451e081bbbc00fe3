//! Tracks the temporary files and directories that currently exist. A signal ends the process
//! without running destructors, so this list is used to remove them.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::core::sys::parallel::lock;

/// The paths of the temporary files and directories that exist. `None` once
/// `remove_all_temporary_paths` has run.
static TEMPORARY_PATHS: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(Some(BTreeSet::new()));

/// A guard that deletes its temporary path and unregisters it when dropped.
pub struct TemporaryPathGuard(PathBuf);

impl Drop for TemporaryPathGuard {
    fn drop(&mut self) {
        if let Some(paths) = lock(&TEMPORARY_PATHS).as_mut() {
            paths.remove(&self.0);
            // Keep `TEMPORARY_PATHS` locked while deleting the path. Otherwise the signal handler
            // could exit the process when the path is out of that list but is still on disk.
            remove_file_or_directory(&self.0);
        }
    }
}

/// Calls `create` to make a temporary file or directory, and adds its path to `TEMPORARY_PATHS`.
/// That list stays locked throughout, so [`remove_all_temporary_paths`] cannot miss a path that is
/// being created.
pub fn create_and_register_temporary_path<T: AsRef<Path>>(
    create: impl FnOnce() -> io::Result<T>,
) -> io::Result<(T, TemporaryPathGuard)> {
    let mut paths = lock(&TEMPORARY_PATHS);
    let paths = paths.as_mut().ok_or(io::ErrorKind::Interrupted)?;
    let created = create()?;
    let path = created.as_ref().to_owned();
    paths.insert(path.clone());
    Ok((created, TemporaryPathGuard(path)))
}

/// Removes all temporary paths, and prevents this process from creating more.
#[cfg(all(unix, feature = "processes"))]
pub fn remove_all_temporary_paths() {
    lock(&TEMPORARY_PATHS)
        .take()
        .into_iter()
        .flatten()
        .for_each(|path| remove_file_or_directory(&path));
}

fn remove_file_or_directory(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}
