//! Reads a stack's lock files in a self-managed backend.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::sst;
use super::stack_location::{StackLocation, is_legacy_stack_path};
use crate::core::sys::{self, System};
use crate::core::{DeploymentTool, InputFailure, text, time};
use crate::input::facts::StackLock;

const MAX_LOCK_OWNER_NAME_LENGTH: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct LockFile {
    username: String,
    hostname: String,
    /// When the lock was taken. SST's lock files call this field `created`.
    #[serde(alias = "created")]
    timestamp: String,
}

pub fn stack_locks_directory(state_directory: &Path, stack: &Path) -> PathBuf {
    let locks = if is_legacy_stack_path(stack) { "locks" } else { "locks/organization" };
    state_directory.join(locks).join(stack)
}

/// Returns the number of locks, and the newest lock, which is the most likely to belong to a
/// running update.
pub fn read_stack_locks(
    system: &dyn System,
    location: &StackLocation,
) -> Result<(usize, Option<StackLock>), InputFailure> {
    if location.deployment_tool == DeploymentTool::Sst {
        let locks = location.state_directory.join("lock");
        let file = sst::find_sst_stage_file(system, &locks, &location.relative_stack_path);
        return Ok((usize::from(file.is_some()), file.map(|file| read_lock(system, &file))));
    }
    let directory = stack_locks_directory(&location.state_directory, &location.relative_stack_path);
    let mut names = match system.list_directory(&directory) {
        Ok(names) => names,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => {
            let why = format!("the locks cannot be listed: {}", sys::describe_io_error(&error));
            return Err(InputFailure::new(directory.display(), why));
        }
    };
    names.retain(|name| Path::new(name).extension().is_some_and(|it| it == "json"));
    names.sort();
    let locks = names.iter().map(|name| read_lock(system, &directory.join(name)));
    Ok((names.len(), locks.max_by(|a, b| a.taken_at.cmp(&b.taken_at))))
}

/// Reads one lock file. An unreadable file still blocks Pulumi, so it counts as a lock with no
/// owner.
fn read_lock(system: &dyn System, file: &Path) -> StackLock {
    let text = if system.is_file(file) { system.read_text(file).ok() } else { None };
    let content: LockFile = text.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    let name =
        |name: &str| (!name.is_empty()).then(|| text::shorten(name, MAX_LOCK_OWNER_NAME_LENGTH));
    let taken_at = time::parse_rfc3339(&content.timestamp);
    let age = system.now().zip(taken_at).map(|(now, then)| now.duration_since(then));
    StackLock {
        user: name(&content.username),
        host: name(&content.hostname),
        taken_at: taken_at.and_then(time::format_rfc3339),
        // Use an age of 0 if the lock time is in the future, as when another machine's clock is
        // ahead.
        age_in_seconds: age.map(|age| age.unwrap_or_default().as_secs()),
    }
}
