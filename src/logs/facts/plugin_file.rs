//! A plugin executable whose path appears in a log.

use serde::Deserialize;

use crate::core::{MachinePath, Version};
use crate::plugins::facts::{CacheEntryName, Kind};

/// The path of a plugin executable, with the kind, name and version parsed from that path.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct LoggedPluginExecutable {
    /// The path as printed in the log. It may be relative.
    pub path_in_log: String,
    pub kind: Kind,
    pub plugin_name: Option<String>,
    /// The version in the name of the cache directory that contains the file.
    pub cache_directory_version: Option<Version>,
}

impl LoggedPluginExecutable {
    pub fn path(&self) -> MachinePath {
        MachinePath::parse(&self.path_in_log)
    }
}

impl From<String> for LoggedPluginExecutable {
    fn from(printed: String) -> Self {
        let file = printed.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        let stem =
            [".exe", ".cmd", ".bat"].iter().find_map(|ext| file.strip_suffix(ext)).unwrap_or(&file);
        let by_name = stem.strip_prefix("pulumi-").and_then(|rest| rest.split_once('-'));
        let entry = CacheEntryName::from_path_inside_entry(&printed);
        let (kind, plugin_name) = match (by_name, &entry) {
            (Some((kind, name)), _) => (kind.parse().unwrap_or_default(), Some(name.to_owned())),
            (None, Some(entry)) => (entry.kind, Some(entry.name.clone())),
            (None, None) => (Kind::default(), None),
        };
        Self {
            path_in_log: printed,
            kind,
            plugin_name,
            cache_directory_version: entry.map(|entry| entry.version),
        }
    }
}
