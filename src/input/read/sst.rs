//! Reads SST's state directory or bucket. Each stage's state is in `app/APP/STAGE.json`. Its locks,
//! old states and update records are in `lock`, `snapshot` and `update`. In a Cloudflare bucket,
//! the file names have no extension.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::core::sys::System;
use crate::core::{text, time};
use crate::input::facts::UpdateRecord;

/// The directories in which SST stores a stage's secrets and its unencrypted passphrase. The files
/// in these directories must never be opened.
const DIRECTORIES_WITH_SECRETS: [&str; 2] = ["passphrase", "secret"];
const MAX_SST_COMMAND_NAME_LENGTH: usize = 30;

pub fn is_sst_state_directory(system: &dyn System, directory: &Path) -> bool {
    // A directory named `app` is common in repositories, so also require that the app appears in
    // another of SST's directories, such as `update`.
    let is_app = |name: &OsString| {
        let mut others = ["update", "snapshot", "lock"].iter().chain(&DIRECTORIES_WITH_SECRETS);
        others.any(|other| system.is_directory(&directory.join(other).join(name)))
    };
    let apps = directory.join("app");
    system.is_directory(&apps)
        && (system.real_path(directory).is_ok_and(|real| real.ends_with("sst/state"))
            || system.list_directory(&apps).unwrap_or_default().iter().any(is_app))
}

/// Returns the SST state directory that contains `path`, if `path` is inside one of the given
/// subdirectories, such as `app`.
pub fn enclosing_state_directory<'a>(
    system: &dyn System,
    path: &'a Path,
    subdirectories: &[&str],
) -> Option<&'a Path> {
    let named = path.ancestors().filter(|it| subdirectories.iter().any(|name| it.ends_with(name)));
    named.filter_map(Path::parent).find(|it| is_sst_state_directory(system, it))
}

pub fn is_in_sst_secrets_directory(system: &dyn System, path: &Path) -> bool {
    let is_secret = |real: PathBuf| {
        enclosing_state_directory(system, &real, &DIRECTORIES_WITH_SECRETS).is_some()
    };
    system.real_path(path).is_ok_and(is_secret)
}

/// Converts the path of a stage's state file to `APP/STAGE`, for example `shop/prod.json` to
/// `shop/prod`. `relative_file` is relative to SST's `app` directory.
pub fn stage_path_from_file(relative_file: &Path) -> Option<PathBuf> {
    let path = relative_file.to_str()?;
    let stage = Path::new(path.strip_suffix(".json").unwrap_or(path));
    // Ignore a file with a dot in the stage name. SST does not allow dots in stage names, so such a
    // file is a copy that someone made.
    (stage.iter().count() == 2 && !stage.file_name()?.to_str()?.contains('.')).then(|| stage.into())
}

/// Finds a stage's file in one of SST's directories, such as `app` or `lock`. `stage` has the form
/// `APP/STAGE`.
pub fn find_sst_stage_file(system: &dyn System, directory: &Path, stage: &Path) -> Option<PathBuf> {
    let file = directory.join(stage);
    [file.with_added_extension("json"), file].into_iter().find(|it| system.is_file(it))
}

/// Parses SST's record of one update. The record's error messages are discarded, because they can
/// contain resource values.
pub fn parse_update_record(text: &str) -> Option<UpdateRecord> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct StoredUpdate {
        command: String,
        errors: Option<Vec<IgnoredAny>>,
        time_started: String,
        time_completed: String,
    }
    let stored: StoredUpdate = serde_json::from_str(text).ok()?;
    let completed = time::parse_rfc3339(&stored.time_completed);
    let has_errors = stored.errors.is_some_and(|errors| !errors.is_empty());
    Some(UpdateRecord {
        end_or_start_time: completed.or(time::parse_rfc3339(&stored.time_started)),
        result: if has_errors {
            Some("failed".into())
        } else {
            completed.map(|_| "succeeded".into())
        },
        deleted_nothing: ["edit", "repair"].contains(&&*stored.command),
        kind: Some(text::shorten(&stored.command, MAX_SST_COMMAND_NAME_LENGTH))
            .filter(|it| !it.is_empty()),
        ..UpdateRecord::default()
    })
}
