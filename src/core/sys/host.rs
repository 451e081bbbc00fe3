//! Access to files and environment variables using the rules of a chosen platform.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode;
use super::error::{describe_io_error, is_not_found};
use super::system::{FileKind, SeekableReader, System, WalkAction, WalkOptions};
use super::yaml::{self, YamlNode};
use crate::core::search::{
    self, DirectoryEntry, DirectoryListing, ExecutableStatus, SearchPath, SearchPathEntry,
};
use crate::core::{MachinePath, MaybeKnown, Platform};

/// Looks up files and environment variables using the path and letter case rules of `platform`.
pub struct HostSystem {
    /// The underlying `System`. Use it directly to run programs, or to open a path exactly as the
    /// user typed it.
    pub system: Arc<dyn System>,
    pub platform: Platform,
    pub working_directory: MachinePath,
    env_vars: BTreeMap<String, String>,
}

impl HostSystem {
    pub fn new(system: Arc<dyn System>, platform: Option<&Platform>) -> Self {
        Self {
            platform: platform.cloned().unwrap_or_else(Platform::host),
            working_directory: to_machine_path(&system.working_directory().unwrap_or_default()),
            env_vars: system.environment_variables(),
            system,
        }
    }

    /// Looks up an environment variable. On Windows, the name is case-insensitive.
    pub fn env_var(&self, name: &str) -> Option<&str> {
        let found =
            self.env_vars.iter().find(|(key, _)| self.platform.is_same_file_name(key, name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn non_empty_env_var(&self, name: &str) -> Option<&str> {
        self.env_var(name).filter(|value| !value.is_empty())
    }

    /// The absolute form of the path in an environment variable, unless it is unset or empty.
    pub fn path_in_env_var(&self, name: &str) -> Option<MachinePath> {
        self.non_empty_env_var(name).map(|path| self.absolute_path(path))
    }

    /// Resolves a path given on the command line, using the rules of the machine that stackscan
    /// runs on.
    pub fn resolve_argument_path(&self, path: &Path) -> MachinePath {
        self.working_directory.resolve(&path.to_string_lossy(), &Platform::host())
    }

    pub fn absolute_path(&self, text: &str) -> MachinePath {
        self.working_directory.resolve(text, &self.platform)
    }

    /// Converts `path` to a path that can be opened on this machine. When simulating Windows on
    /// another OS, this finds the file by comparing names case-insensitively.
    pub fn path_to_open(&self, path: &MachinePath) -> PathBuf {
        let literal_path = PathBuf::from(path.as_str());
        if cfg!(windows)
            || !self.platform.is_windows()
            || self.system.file_kind(&literal_path).is_some()
        {
            return literal_path;
        }
        literal_path.iter().fold(PathBuf::new(), |directory, name| {
            let names = self.system.list_directory(&directory).unwrap_or_default();
            let actual = names.into_iter().find(|actual| actual.eq_ignore_ascii_case(name));
            directory.join(actual.as_deref().unwrap_or(name))
        })
    }

    pub fn is_file(&self, path: &MachinePath) -> bool {
        self.system.is_file(&self.path_to_open(path))
    }

    pub fn is_directory(&self, path: &MachinePath) -> bool {
        self.system.is_directory(&self.path_to_open(path))
    }

    /// Whether the path is a pipe, a socket or a device, or a link to one.
    pub fn is_pipe_socket_or_device(&self, path: &MachinePath) -> bool {
        self.system.metadata(&self.path_to_open(path)).is_ok_and(|it| it.kind == FileKind::Other)
    }

    pub fn is_link(&self, path: &MachinePath) -> bool {
        self.system.file_kind(&self.path_to_open(path)) == Some(FileKind::Link)
    }

    pub fn file_size(&self, path: &MachinePath) -> io::Result<u64> {
        Ok(self.system.metadata(&self.path_to_open(path))?.size)
    }

    pub fn read_text(&self, path: &MachinePath) -> io::Result<String> {
        self.system.read_text(&self.require_regular_file(path)?)
    }

    /// Reads the documents in a YAML file. The error does not quote the file.
    pub fn read_yaml(&self, path: &MachinePath) -> Result<Vec<YamlNode>, String> {
        let text = self.read_text(path).map_err(|error| describe_io_error(&error))?;
        yaml::parse_documents(&text).map_err(|error| error.to_string())
    }

    /// Finds the nearest file with one of these names, in `directory` or a parent directory.
    pub fn find_nearest_file(
        &self,
        directory: &MachinePath,
        names: &[&str],
    ) -> Option<MachinePath> {
        let mut files =
            directory.ancestors().flat_map(|dir| names.iter().map(move |name| dir.join(name)));
        files.find(|file| self.is_file(file))
    }

    pub fn open(&self, path: &MachinePath) -> io::Result<Box<dyn SeekableReader>> {
        self.system.open(&self.require_regular_file(path)?)
    }

    /// Fails unless the path is a regular file, because opening a pipe would block forever.
    fn require_regular_file(&self, path: &MachinePath) -> io::Result<PathBuf> {
        let path = self.path_to_open(path);
        if self.system.metadata(&path)?.kind == FileKind::File {
            Ok(path)
        } else {
            Err(io::Error::other("not a file"))
        }
    }

    /// Reads at most `limit` bytes from the start of a file.
    pub fn read_first_bytes(&self, path: &MachinePath, limit: u64) -> io::Result<Vec<u8>> {
        decode::read_up_to(self.open(path)?, limit)
    }

    /// The path after following all links, or `None` if the target does not exist.
    pub fn real_path(&self, path: &MachinePath) -> Option<MachinePath> {
        self.system.real_path(&self.path_to_open(path)).ok().map(|real| to_machine_path(&real))
    }

    /// The names in a directory, in byte order. A missing directory is treated as empty.
    pub fn list_directory(&self, directory: &MachinePath) -> io::Result<Vec<String>> {
        let entries = match self.system.list_directory(&self.path_to_open(directory)) {
            Err(e) if is_not_found(&e) => {
                return Ok(Vec::new());
            }
            other => other?,
        };
        let mut names: Vec<_> = entries.iter().map(|name| name.to_string_lossy().into()).collect();
        names.sort();
        Ok(names)
    }

    /// Describes the file, directory or link at the path. Returns `None` if the path does not
    /// exist.
    pub fn file_info(&self, path: &MachinePath) -> Option<DirectoryEntry> {
        let actual = self.path_to_open(path);
        self.system.file_kind(&actual)?;
        let state = match self.system.metadata(&actual) {
            Err(_) => ExecutableStatus::DanglingLink,
            Ok(target) if target.kind == FileKind::Directory => ExecutableStatus::Directory,
            Ok(_) if self.platform.is_windows() || self.system.has_execute_permission(&actual) => {
                ExecutableStatus::Executable
            }
            Ok(_) => ExecutableStatus::NotExecutable,
        };
        let real_path =
            self.real_path(path).filter(|real| !real.is_same_path(path, &self.platform));
        Some(DirectoryEntry { name: path.file_name().into(), state, real_path })
    }

    /// Lists the files in the directory `path` whose names start with `prefix`, ignoring letter
    /// case.
    pub fn list_files_with_prefix(&self, path: MachinePath, prefix: &str) -> DirectoryListing {
        let has_prefix = |name: &&String| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let files = match self.list_directory(&path) {
            Ok(names) => MaybeKnown::Is(
                names
                    .iter()
                    .filter(has_prefix)
                    .filter_map(|name| self.file_info(&path.join(name)))
                    .collect(),
            ),
            Err(error) => MaybeKnown::Unknown(format!(
                "{path} could not be listed: {}.",
                describe_io_error(&error)
            )),
        };
        DirectoryListing { path, files }
    }

    /// Lists each directory on PATH, keeping only the files whose names start with `prefix`.
    pub fn list_files_on_search_path(&self, prefix: &str) -> SearchPath {
        let windows = self.platform.is_windows();
        let mut directories =
            search::split_path_variable(self.env_var("PATH").unwrap_or(""), &self.platform);
        if windows && self.env_var("NoDefaultCurrentDirectoryInExePath").is_none() {
            directories.insert(0, ".".into());
        }
        let entry = |text: &String| SearchPathEntry {
            folder: self.list_files_with_prefix(self.absolute_path(text), prefix),
            is_relative: !MachinePath::is_absolute(text, &self.platform),
        };
        let extensions = windows.then(|| search::split_pathext_variable(self.env_var("PATHEXT")));
        let mut godebug = self.env_var("GODEBUG").unwrap_or("").split(',');
        SearchPath {
            entries: directories.iter().map(entry).collect(),
            executable_extensions: extensions.unwrap_or_default(),
            allows_relative_entries: godebug.any(|item| item == "execerrdot=0"),
        }
    }

    /// Returns the interpreter on a script's `#!` line if it is missing from this machine. If the
    /// line uses `env`, this is the program that `env` searches for.
    pub fn find_missing_interpreter(&self, head: &[u8]) -> Option<String> {
        let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
        let line = String::from_utf8_lossy(line);
        // The kernel splits a `#!` line only at spaces and tabs, so the carriage return of a CRLF
        // line ending becomes part of the interpreter's name.
        let blanks = [' ', '\t'];
        let line = line.trim_matches(blanks);
        let (interpreter, argument) = line.split_once(blanks).unwrap_or((line, ""));
        // A relative interpreter path depends on the caller's working directory, which is not known
        // here.
        if interpreter.starts_with('.') {
            return None;
        }
        let is_executable = |path| {
            self.file_info(&path).is_some_and(|file| file.state == ExecutableStatus::Executable)
        };
        if !is_executable(self.absolute_path(interpreter)) {
            return Some(interpreter.into());
        }
        // A shell rejects an option that ends in a carriage return, as in `#!/bin/sh -e` with a
        // CRLF line ending. Report the whole `#!` line as the missing interpreter.
        if interpreter.ends_with("sh") && argument.ends_with('\r') {
            return Some(line.into());
        }
        if !interpreter.ends_with("/env") {
            return None;
        }
        let argument = argument.trim_start_matches(blanks);
        // Linux passes the rest of the `#!` line to `env` as one argument. `env` splits that
        // argument into words only if it is given `-S`.
        let is_split = argument.starts_with('-') || !cfg!(target_os = "linux");
        let mut words = argument.split(|it| is_split && blanks.contains(&it));
        let program =
            words.find(|word| !word.is_empty() && !word.starts_with('-') && !word.contains('='))?;
        let directories = search::split_path_variable(self.env_var("PATH")?, &self.platform);
        let contains_program =
            |dir: &String| is_executable(self.absolute_path(dir).resolve(program, &self.platform));
        (!directories.iter().any(contains_program)).then(|| program.into())
    }

    /// The account's home directory, as Go's `os/user` finds it. On Linux, the password database
    /// takes precedence over `HOME`.
    pub fn account_home_directory(&self) -> Option<MachinePath> {
        if self.platform.os() == "linux"
            && let Some(home) = self.system.home_directory_from_passwd()
        {
            return Some(to_machine_path(&home));
        }
        self.home_from_environment()
    }

    /// The home directory from `HOME`, or from `USERPROFILE` on Windows.
    pub fn home_from_environment(&self) -> Option<MachinePath> {
        self.path_in_env_var(if self.platform.is_windows() { "USERPROFILE" } else { "HOME" })
    }

    /// The sum of the sizes of the files under a directory.
    pub fn directory_size(&self, directory: &MachinePath) -> u64 {
        let mut total = 0_u64;
        self.system.walk(&self.path_to_open(directory), WalkOptions::WHOLE_TREE, &mut |entry| {
            if let Ok(entry) = entry
                && entry.kind == FileKind::File
                && let Ok(file) = self.system.metadata(&entry.path)
            {
                total = total.saturating_add(file.size);
            }
            WalkAction::Continue
        });
        total
    }
}

fn to_machine_path(path: &Path) -> MachinePath {
    MachinePath::parse(&path.to_string_lossy())
}
