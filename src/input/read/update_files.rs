//! The files that a self-managed backend keeps for each update: a record, and a copy of the
//! checkpoint.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::sst;
use super::stack_location::{CHECKPOINT_SUFFIXES, StackLocation, sorted_file_names};
use crate::core::sys::System;
use crate::core::{DeploymentTool, text, time};
use crate::input::facts::{SavedStateLocation, UpdateRecord};

const MAX_FIELD_LENGTH: usize = 100;

/// The two files that a backend keeps for one update: a record of the update, and a copy of the
/// checkpoint. Either file may be missing.
#[derive(Default)]
pub struct HistoryFilesOfUpdate {
    /// The time of the update, taken from the file names.
    pub update_time: Option<SystemTime>,
    pub update_record_path: Option<PathBuf>,
    pub checkpoint_path: Option<PathBuf>,
    /// The extension of `checkpoint_path`, which shows how it is compressed.
    pub checkpoint_suffix: &'static str,
}

/// Lists a stack's updates, oldest first.
pub fn list_update_files(
    system: &dyn System,
    location: &StackLocation,
) -> Vec<HistoryFilesOfUpdate> {
    let mut updates = BTreeMap::<_, HistoryFilesOfUpdate>::new();
    for (directory, is_checkpoint) in
        [(location.history_directory(), true), (location.directory_of_update_records(), false)]
    {
        for name in sorted_file_names(system, &directory) {
            let Some((time, suffix)) =
                parse_file_name(location.deployment_tool, &name, is_checkpoint)
            else {
                continue;
            };
            let update = updates.entry(time).or_default();
            update.update_time = Some(time);
            if is_checkpoint {
                (update.checkpoint_path, update.checkpoint_suffix) =
                    (Some(directory.join(name)), suffix);
            } else {
                update.update_record_path = Some(directory.join(name));
            }
        }
    }
    updates.into_values().collect()
}

/// Parses the name of an update's file into a time and an extension. Pulumi names the files
/// `STACK-NANOSECONDS.checkpoint.json` and `STACK-NANOSECONDS.history.json`, and may compress them.
fn parse_file_name(
    deployment_tool: DeploymentTool,
    name: &str,
    is_checkpoint: bool,
) -> Option<(SystemTime, &'static str)> {
    let suffix = CHECKPOINT_SUFFIXES.into_iter().find(|suffix| name.ends_with(suffix));
    let time = match deployment_tool {
        DeploymentTool::Sst => time::sst_update_time(name)?,
        DeploymentTool::Pulumi => {
            let content = if is_checkpoint { ".checkpoint" } else { ".history" };
            let stem = name.strip_suffix(suffix?)?.strip_suffix(content)?;
            let nanoseconds = stem.rsplit('-').next()?.parse().ok()?;
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanoseconds))?
        }
    };
    Some((time, suffix.unwrap_or_default()))
}

impl HistoryFilesOfUpdate {
    /// Reads the update's record file. Returns `None` if the file is missing or damaged.
    pub fn read_record(
        &self,
        system: &dyn System,
        deployment_tool: DeploymentTool,
    ) -> Option<UpdateRecord> {
        let text = system
            .read_text(self.update_record_path.as_ref().filter(|it| system.is_file(it))?)
            .ok()?;
        match deployment_tool {
            DeploymentTool::Pulumi => {
                serde_json::from_str(&text).ok().map(PulumiHistoryEntry::into_record)
            }
            DeploymentTool::Sst => sst::parse_update_record(&text),
        }
    }
}

/// The fields that are needed from a `.history.json` file or from `pulumi stack history --json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PulumiHistoryEntry {
    #[serde(rename = "version")]
    pub update_number: u64,
    kind: Option<String>,
    result: Option<String>,
    start_time: Option<StoredTime>,
    end_time: Option<StoredTime>,
    environment: Option<StoredUpdateEnvironment>,
    /// The number of resources that the update changed, by operation, such as `create` or `delete`.
    resource_changes: Option<BTreeMap<String, u64>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredTime {
    UnixSeconds(u64),
    Text(String),
}

#[derive(Default, Deserialize)]
struct StoredUpdateEnvironment {
    #[serde(rename = "git.author")]
    author: Option<String>,
    #[serde(rename = "git.head")]
    commit: Option<String>,
    #[serde(rename = "pulumi.version")]
    cli_version: Option<String>,
}

impl PulumiHistoryEntry {
    pub fn into_record(self) -> UpdateRecord {
        let to_time = |stored| match stored? {
            StoredTime::UnixSeconds(0) => None,
            StoredTime::UnixSeconds(it) => {
                SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(it))
            }
            StoredTime::Text(text) => time::parse_rfc3339(&text),
        };
        let field = |text: Option<String>| {
            text.filter(|it| !it.is_empty()).map(|it| text::shorten(&it, MAX_FIELD_LENGTH))
        };
        let StoredUpdateEnvironment { author, commit, cli_version } =
            self.environment.unwrap_or_default();
        let is_deletion = |(operation, count): (&String, &u64)| {
            *count > 0 && (operation.starts_with("delete") || operation.starts_with("discard"))
        };
        UpdateRecord {
            is_damaged: false,
            deleted_nothing: self.resource_changes.is_some_and(|it| !it.iter().any(is_deletion)),
            end_or_start_time: to_time(self.end_time).or(to_time(self.start_time)),
            kind: field(self.kind),
            result: field(self.result),
            author: field(author.as_deref().map(without_email_domains)),
            commit: field(commit),
            cli_version: field(cli_version.map(|it| it.trim_start_matches('v').into())),
            saved_state_location: (self.update_number > 0)
                .then_some(SavedStateLocation::VersionInPulumiCloud(self.update_number)),
        }
    }
}

/// Removes the domain of any e-mail address in a Git author name. Some people use their address as
/// their name.
fn without_email_domains(author: &str) -> String {
    let words = author.split_whitespace().filter_map(|word| word.split('@').next());
    words.map(|word| word.trim_start_matches('<')).collect::<Vec<_>>().join(" ")
}
