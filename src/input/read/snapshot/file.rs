//! The file format of a stackscan snapshot: a format number, and the data collected about the
//! machine, project and stacks. The serialized types have only fields that are safe to share, so
//! secrets cannot end up in the file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::migrate;
use crate::core::Version;
use crate::core::json::{self, describe_json_error};
use crate::core::sys::OpenedFiles;
use crate::input::facts::LostCheckpoint;
use crate::plugins::facts::Machine;
use crate::project::facts::Project;
use crate::state::facts::StackState;

/// The only top-level JSON key of a stackscan snapshot. The state reader uses it to tell a snapshot
/// from a state.
pub const SNAPSHOT_JSON_KEY: &str = "stackscan_snapshot";
const FORMAT_VERSION: u64 = 1;

/// Information about a machine, a project and its stacks, without any secrets or resource values.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(crate) machine: Machine,
    pub(crate) project: Option<Project>,
    pub(crate) stacks: Vec<StackState>,
    /// The Pulumi CLI version to assume in checks, if the user specified one when creating the
    /// snapshot.
    pub(crate) cli_version: Option<Version>,
    /// The IDs of the queries that were run on the stacks' resources when the snapshot was created.
    /// Each query finds the resources that one known bug or breaking change affects.
    pub(crate) evaluated_resource_query_ids: BTreeSet<String>,
    /// Messages about what could not be read or checked when the snapshot was created.
    pub(crate) not_checked_messages: Vec<String>,
    /// The stacks whose checkpoint was missing or damaged.
    pub(crate) lost: Vec<LostCheckpoint>,
    /// Whether the snapshot was created with `--all-stacks`.
    pub(crate) has_all_stacks: bool,
    /// The files that the snapshot was created from. This list is not saved in the snapshot.
    pub(crate) files_not_to_overwrite: OpenedFiles,
}

/// The serialized fields of `Snapshot`. Deriving serde's traits on this separate type keeps them
/// out of the public API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Snapshot")]
pub(super) struct SerializedSnapshotFields {
    machine: Machine,
    project: Option<Project>,
    stacks: Vec<StackState>,
    cli_version: Option<Version>,
    #[serde(rename = "asked")]
    evaluated_resource_query_ids: BTreeSet<String>,
    #[serde(rename = "gaps")]
    not_checked_messages: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lost: Vec<LostCheckpoint>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_all_stacks: bool,
    #[serde(skip)]
    files_not_to_overwrite: OpenedFiles,
}

#[derive(Serialize, Deserialize)]
struct VersionedSnapshot {
    format: u64,
    #[serde(default, rename = "stackscan")]
    stackscan_version: String,
    #[serde(flatten, with = "SerializedSnapshotFields")]
    contents: Snapshot,
}

impl Snapshot {
    /// The snapshot as indented JSON.
    pub fn to_json(&self) -> String {
        let stackscan_version = env!("CARGO_PKG_VERSION").into();
        let stored =
            VersionedSnapshot { format: FORMAT_VERSION, stackscan_version, contents: self.clone() };
        let file = std::collections::BTreeMap::from([(SNAPSHOT_JSON_KEY, stored)]);
        serde_json::to_string_pretty(&file).expect("all map keys are strings") + "\n"
    }

    /// Describes what is missing from this snapshot because it could not be read or checked.
    pub fn not_included(&self) -> &[String] {
        &self.not_checked_messages
    }

    /// Parses the JSON value stored under [`SNAPSHOT_JSON_KEY`].
    pub(crate) fn from_value(value: Value) -> Result<Self, String> {
        let damaged = || {
            "the file is a damaged snapshot; create it again with `stackscan snapshot`".to_owned()
        };
        match value.get("format").and_then(Value::as_u64) {
            Some(FORMAT_VERSION) => {}
            Some(format @ FORMAT_VERSION..) => {
                return Err(format!(
                    "the snapshot has format {format}, from a newer stackscan, but this version \
                     reads up to format {FORMAT_VERSION}; upgrade stackscan"
                ));
            }
            _ => return Err(damaged()),
        }
        let mut snapshot = VersionedSnapshot::deserialize(value).map_err(|_| damaged())?.contents;
        for stack in &mut snapshot.stacks {
            stack.is_from_stackscan_snapshot = true;
            migrate::migrate_breaking_change_ids(stack);
        }
        Ok(snapshot)
    }

    /// Parses the text as a snapshot. Returns `None` if it is not a snapshot.
    pub(crate) fn from_text(text: &str) -> Option<Result<Self, String>> {
        if !text.contains(SNAPSHOT_JSON_KEY) {
            return None;
        }
        let start = text.find('{')?;
        if !json::fits_size_limit(&text.as_bytes()[start..], json::MAX_VALUE_SIZE) {
            return Some(Err(
                "the file from `stackscan snapshot` exceeds the limit of 1 million JSON objects \
                 or 4 million JSON values"
                    .into(),
            ));
        }
        let file =
            serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?;
        let file = file.map_err(|error| describe_json_error(&error));
        Some(file.and_then(|mut file| {
            Self::from_value(file.get_mut(SNAPSHOT_JSON_KEY).map(Value::take).unwrap_or_default())
        }))
    }
}
