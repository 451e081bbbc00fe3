//! Searches a directory for files that may be states.

use std::path::Path;

use walkdir::WalkDir;

use super::{Content, Loaded, backend};
use crate::read::Failure;
use crate::sys;

/// These hold thousands of files, and no stack of the user's.
const SKIPPED: [&str; 2] = [".git", "node_modules"];

/// Each file with its name, in name order. Links to directories are not followed.
pub fn search(root: &Path, loaded: &mut Loaded) -> Vec<(String, Content)> {
    if let Some(store) = backend::store_above(root) {
        let mut found = backend::checkpoints(store, loaded);
        found.retain(|(_, content)| matches!(content, Content::State(p, _) if p.starts_with(root)));
        return found;
    }
    let mut found = Vec::new();
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let source = error.path().unwrap_or(root).display().to_string();
                loaded.failures.push(Failure::new(source, sys::describe(&error.into())));
                continue;
            }
        };
        let (path, kind) = (entry.path(), entry.file_type());
        if kind.is_file() || kind.is_symlink() && path.is_file() {
            found.push((path.display().to_string(), Content::Candidate(path.into())));
        } else if !kind.is_dir() {
            continue;
        } else if backend::is_store(path) {
            found.extend(backend::checkpoints(path, loaded));
            walk.skip_current_dir();
        } else if entry.depth() > 0 && SKIPPED.iter().any(|name| entry.file_name() == *name) {
            walk.skip_current_dir();
        }
    }
    found
}
