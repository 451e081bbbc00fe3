//! Reimplements the PATH search of Go's `exec.LookPath` on recorded directory listings. Pulumi and
//! kustomize both use that search.

use serde::{Deserialize, Serialize};

use super::{MachinePath, MaybeKnown, Platform, PluginSearchOutcome, PluginSkipReason};

/// The files in one directory whose names start with the prefix being searched for, such as
/// `pulumi-`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DirectoryListing {
    pub path: MachinePath,
    pub files: MaybeKnown<Vec<DirectoryEntry>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DirectoryEntry {
    pub name: String,
    pub state: ExecutableStatus,
    /// The path after following links, if that is different.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub real_path: Option<MachinePath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutableStatus {
    /// The file can be run. On Windows, every regular file counts as executable.
    Executable,
    NotExecutable,
    Directory,
    DanglingLink,
}

impl ExecutableStatus {
    pub fn why_it_cannot_run(self) -> Option<PluginSkipReason> {
        match self {
            Self::Executable => None,
            Self::NotExecutable => Some(PluginSkipReason::NotExecutable),
            Self::Directory => Some(PluginSkipReason::IsDirectory),
            Self::DanglingLink => Some(PluginSkipReason::DanglingLink),
        }
    }
}

impl DirectoryListing {
    pub fn find_file(&self, name: &str, platform: &Platform) -> Option<&DirectoryEntry> {
        self.files.known_items().iter().find(|file| platform.is_same_file_name(&file.name, name))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SearchPath {
    pub entries: Vec<SearchPathEntry>,
    /// The file extensions in `PATHEXT`. Empty except on Windows.
    #[serde(rename = "extensions")]
    pub executable_extensions: Vec<String>,
    /// Whether `GODEBUG=execerrdot=0` is set, which allows matches in relative PATH entries.
    #[serde(rename = "allows_relative")]
    pub allows_relative_entries: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SearchPathEntry {
    #[serde(flatten)]
    pub folder: DirectoryListing,
    /// Whether this PATH entry is a relative path. The working directory, which Windows searches
    /// before PATH, also counts as a relative entry.
    #[serde(rename = "relative")]
    pub is_relative: bool,
}

/// A file on PATH whose name matches the program being searched for.
#[derive(Debug)]
pub struct PathMatch<'a> {
    pub path: MachinePath,
    pub file: &'a DirectoryEntry,
    pub outcome: PluginSearchOutcome,
}

impl SearchPath {
    /// Returns every file on PATH called `name`, in search order. Also returns a message for each
    /// unreadable directory that comes before the first executable match.
    pub fn find_program(
        &self,
        name: &str,
        platform: &Platform,
        accept_relative: bool,
    ) -> (Vec<PathMatch<'_>>, Vec<String>) {
        let mut matches = Vec::<PathMatch>::new();
        let mut listing_errors = Vec::new();
        let mut found_executable = false;
        let candidate_file_names = self.candidate_file_names(name, platform);
        for entry in &self.entries {
            if !found_executable {
                listing_errors.extend(entry.folder.files.reason_if_unknown().cloned());
            }
            for file in candidate_file_names
                .iter()
                .filter_map(|name| entry.folder.find_file(name, platform))
            {
                let path = entry.folder.path.join(&file.name);
                let is_executable = file.state == ExecutableStatus::Executable;
                // On Windows, Go accepts a file found in a relative PATH entry if the next match,
                // in an absolute entry, is the same file.
                let is_same_as_relative_match = |last: &&mut PathMatch| {
                    platform.is_windows()
                        && last.outcome == PluginSearchOutcome::RejectedInRelativePathEntry
                        && !entry.is_relative
                        && last.path.is_same_path(&path, platform)
                };
                if let Some(last) = matches.last_mut().filter(is_same_as_relative_match) {
                    last.outcome = PluginSearchOutcome::Selected;
                }
                if matches.iter().any(|earlier| earlier.path.is_same_path(&path, platform)) {
                    continue;
                }
                let outcome = if let Some(why) = file.state.why_it_cannot_run() {
                    PluginSearchOutcome::Skipped(why)
                } else if found_executable {
                    PluginSearchOutcome::ShadowedByEarlierCopy
                } else if entry.is_relative && !accept_relative && !self.allows_relative_entries {
                    PluginSearchOutcome::RejectedInRelativePathEntry
                } else {
                    PluginSearchOutcome::Selected
                };
                found_executable |= is_executable;
                matches.push(PathMatch { path, file, outcome });
            }
        }
        (matches, listing_errors)
    }

    fn candidate_file_names(&self, name: &str, platform: &Platform) -> Vec<String> {
        let unchanged_name =
            (!platform.is_windows() || name.contains('.')).then(|| name.to_owned());
        unchanged_name
            .into_iter()
            .chain(self.executable_extensions.iter().map(|ext| format!("{name}{ext}")))
            .collect()
    }
}

/// Splits the value of `PATH`.
pub fn split_path_variable(value: &str, platform: &Platform) -> Vec<String> {
    if value.is_empty() {
        return Vec::new();
    }
    if !platform.is_windows() {
        return value.split(':').map(|dir| if dir.is_empty() { "." } else { dir }.into()).collect();
    }
    let mut quoted = false;
    let at_separator = |c| {
        quoted ^= c == '"';
        c == ';' && !quoted
    };
    value.split(at_separator).map(|dir| dir.replace('"', "")).filter(|d| !d.is_empty()).collect()
}

/// Splits the value of `PATHEXT`.
pub fn split_pathext_variable(value: Option<&str>) -> Vec<String> {
    let value = value.filter(|value| !value.is_empty()).unwrap_or(".com;.exe;.bat;.cmd");
    let with_leading_dot =
        |item: &str| format!(".{}", item.strip_prefix('.').unwrap_or(item)).to_lowercase();
    value.split(';').filter(|item| !item.is_empty()).map(with_leading_dot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_unix_path_entry_is_the_working_directory() {
        assert_eq!(
            split_path_variable("/a::/b", &Platform::new("linux", "amd64")),
            ["/a", ".", "/b"]
        );
    }

    #[test]
    fn a_quoted_windows_path_entry_can_contain_a_semicolon() {
        let entries = split_path_variable(r#""C:\a;b";;C:\c"#, &Platform::new("windows", "amd64"));
        assert_eq!(entries, [r"C:\a;b", r"C:\c"]);
    }

    #[test]
    fn extensions_are_lowercased_and_start_with_a_dot() {
        assert_eq!(split_pathext_variable(Some("CMD;;.Exe")), [".cmd", ".exe"]);
        assert_eq!(split_pathext_variable(Some("")), [".com", ".exe", ".bat", ".cmd"]);
    }
}
