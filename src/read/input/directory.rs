//! Searches a directory for files that may be states.

use std::path::Path;

use super::backend;
use super::content::Content;
use super::loaded::Loaded;
use crate::read::Failure;
use crate::sys::system::{FileKind, Next, WalkEntry, WalkError, WalkRules};
use crate::sys::{self, System};

/// These hold thousands of files, and no stack of the user's.
const SKIPPED: [&str; 2] = [".git", "node_modules"];

/// Each file with its name, in name order. Links to directories are not followed.
pub fn search(system: &dyn System, root: &Path, loaded: &mut Loaded) -> Vec<(String, Content)> {
    if let Some(store) = backend::store_above(system, root) {
        let mut found = backend::checkpoints(system, store, loaded);
        found.retain(|(_, content)| matches!(content, Content::State(p, _) if p.starts_with(root)));
        return found;
    }
    let mut found = Vec::new();
    system.walk(root, WalkRules::WHOLE_TREE, &mut |entry| {
        let WalkEntry { path, kind, depth } = match entry {
            Ok(entry) => entry,
            Err(WalkError { path, cause }) => {
                loaded.failures.push(Failure::new(path.display(), sys::describe(&cause)));
                return Next::Continue;
            }
        };
        if kind == FileKind::File || kind == FileKind::Link && system.is_file(&path) {
            found.push((path.display().to_string(), Content::Candidate(path)));
        } else if kind == FileKind::Directory {
            if backend::is_store(system, &path) {
                found.extend(backend::checkpoints(system, &path, loaded));
                return Next::SkipContents;
            }
            if depth > 0 && SKIPPED.iter().any(|name| path.ends_with(name)) {
                return Next::SkipContents;
            }
        }
        Next::Continue
    });
    found
}
