//! This machine's files and environment, seen by the rules of a chosen platform.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::base::search::{self, File, FileState, Folder, SearchEntry, SearchPath};
use crate::base::{Known, MachinePath, Platform};

pub struct Disk {
    pub platform: Platform,
    pub working_directory: MachinePath,
    variables: BTreeMap<String, String>,
}

impl Disk {
    pub fn new(platform: Option<&Platform>) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self {
            platform: platform.cloned().unwrap_or_else(Platform::host),
            working_directory: machine_path(&std::env::current_dir().unwrap_or_default()),
            variables: std::env::vars_os().map(|(k, v)| (lossy(k), lossy(v))).collect(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.variables.iter().find(|(key, _)| self.platform.same_name(key, name));
        found.map(|(_, value)| value.as_str())
    }

    /// The variable, unless it is empty.
    pub fn set_variable(&self, name: &str) -> Option<&str> {
        self.variable(name).filter(|value| !value.is_empty())
    }

    /// The path of a command-line argument, which follows the host's rules.
    pub fn argument(&self, path: &Path) -> MachinePath {
        self.working_directory.resolve(&path.to_string_lossy(), &Platform::host())
    }

    pub fn absolute(&self, text: &str) -> MachinePath {
        self.working_directory.resolve(text, &self.platform)
    }

    /// The path to open. Under Windows rules on another host, letter case is matched by listing.
    pub fn host_path(&self, path: &MachinePath) -> PathBuf {
        let direct = PathBuf::from(path.as_str());
        if cfg!(windows) || !self.platform.is_windows() || direct.symlink_metadata().is_ok() {
            return direct;
        }
        direct.iter().fold(PathBuf::new(), |directory, name| {
            let mut names = directory.read_dir().into_iter().flatten().flatten();
            let actual = names.find(|entry| entry.file_name().eq_ignore_ascii_case(name));
            directory.join(actual.map_or(name.into(), |entry| entry.file_name()))
        })
    }

    pub fn is_file(&self, path: &MachinePath) -> bool {
        self.host_path(path).is_file()
    }

    pub fn is_directory(&self, path: &MachinePath) -> bool {
        self.host_path(path).is_dir()
    }

    pub fn read_text(&self, path: &MachinePath) -> io::Result<String> {
        super::decode::read_text(&self.regular_file(path)?)
    }

    pub fn open(&self, path: &MachinePath) -> io::Result<fs::File> {
        fs::File::open(self.regular_file(path)?)
    }

    /// Opening a pipe that merely has the right name would block for ever.
    fn regular_file(&self, path: &MachinePath) -> io::Result<PathBuf> {
        let path = self.host_path(path);
        if path.metadata()?.is_file() { Ok(path) } else { Err(io::Error::other("not a file")) }
    }

    /// The first bytes of a file.
    pub fn head(&self, path: &MachinePath, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The path with every link followed, if it leads anywhere.
    pub fn real_path(&self, path: &MachinePath) -> Option<MachinePath> {
        dunce::canonicalize(self.host_path(path)).ok().map(|real| machine_path(&real))
    }

    /// The names in a directory, in byte order. One that does not exist is empty.
    pub fn names(&self, directory: &MachinePath) -> io::Result<Vec<String>> {
        let entries = match self.host_path(directory).read_dir() {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            other => other?,
        };
        let mut names: Vec<_> =
            entries.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        Ok(names)
    }

    /// What stands at the path, if anything.
    pub fn file(&self, path: &MachinePath) -> Option<File> {
        let host_path = self.host_path(path);
        host_path.symlink_metadata().ok()?;
        let state = match host_path.metadata() {
            Err(_) => FileState::DanglingLink,
            Ok(target) if target.is_dir() => FileState::Directory,
            Ok(_) if self.platform.is_windows() || may_execute(&host_path) => FileState::Executable,
            Ok(_) => FileState::NotExecutable,
        };
        let real_path = self.real_path(path).filter(|real| !real.same_as(path, &self.platform));
        Some(File { name: path.file_name().into(), state, real_path })
    }

    /// The files in a directory whose names start with `prefix`, in any letter case.
    pub fn folder(&self, path: MachinePath, prefix: &str) -> Folder {
        let wanted = |name: &&String| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let files = match self.names(&path) {
            Ok(names) => Known::Is(
                names
                    .iter()
                    .filter(wanted)
                    .filter_map(|name| self.file(&path.join(name)))
                    .collect(),
            ),
            Err(error) => {
                Known::Unknown(format!("{path} could not be listed: {}.", super::describe(&error)))
            }
        };
        Folder { path, files }
    }

    /// PATH, with the files in it whose names start with `prefix`.
    pub fn search_path(&self, prefix: &str) -> SearchPath {
        let windows = self.platform.is_windows();
        let mut directories =
            search::split_path(self.variable("PATH").unwrap_or(""), &self.platform);
        if windows && self.variable("NoDefaultCurrentDirectoryInExePath").is_none() {
            directories.insert(0, ".".into());
        }
        let entry = |text: &String| SearchEntry {
            folder: self.folder(self.absolute(text), prefix),
            relative: !MachinePath::is_absolute(text, &self.platform),
        };
        let extensions = windows.then(|| search::split_extensions(self.variable("PATHEXT")));
        let mut godebug = self.variable("GODEBUG").unwrap_or("").split(',');
        SearchPath {
            entries: directories.iter().map(entry).collect(),
            extensions: extensions.unwrap_or_default(),
            allows_relative: godebug.any(|item| item == "execerrdot=0"),
        }
    }

    /// The program on a script's `#!` line, if this machine lacks it. Through `env`, that is the
    /// program which `env` searches for.
    pub fn missing_interpreter(&self, head: &[u8]) -> Option<String> {
        let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
        let line = String::from_utf8_lossy(line);
        // The kernel splits at blanks only, so a carriage return stays in the name.
        let blanks = [' ', '\t'];
        let line = line.trim_matches(blanks);
        let (interpreter, argument) = line.split_once(blanks).unwrap_or((line, ""));
        // A relative one starts in the caller's directory, which is not known here.
        if interpreter.starts_with('.') {
            return None;
        }
        let runs = |path| self.file(&path).is_some_and(|file| file.state == FileState::Executable);
        if !runs(self.absolute(interpreter)) {
            return Some(interpreter.into());
        }
        if interpreter.ends_with("sh") && argument.ends_with('\r') {
            return Some(line.into());
        }
        let argument = argument.trim_start_matches(blanks);
        // Linux passes the rest of the line as one word, unless `env -S` splits it.
        let is_split = argument.starts_with('-') || !cfg!(target_os = "linux");
        let mut words = argument.split(|it| is_split && blanks.contains(&it));
        let program =
            words.find(|word| !word.is_empty() && !word.starts_with('-') && !word.contains('='));
        let program = program.filter(|_| interpreter.ends_with("/env"))?;
        let directories = search::split_path(self.variable("PATH")?, &self.platform);
        let found = |dir: &String| runs(self.absolute(dir).resolve(program, &self.platform));
        (!directories.iter().any(found)).then(|| program.into())
    }

    /// The account's home directory, as Go's `os/user` finds it. On Linux the password database
    /// wins over `HOME`.
    pub fn account_home(&self) -> Option<MachinePath> {
        #[cfg(target_os = "linux")]
        if self.platform.os() == "linux"
            && let Ok(Some(user)) = nix::unistd::User::from_uid(nix::unistd::getuid())
        {
            return Some(machine_path(&user.dir));
        }
        self.home_variable()
    }

    /// The home directory that the environment names.
    pub fn home_variable(&self) -> Option<MachinePath> {
        let name = if self.platform.is_windows() { "USERPROFILE" } else { "HOME" };
        self.set_variable(name).map(|home| self.absolute(home))
    }

    /// The sum of the sizes of the files under a directory.
    pub fn size(&self, directory: &MachinePath) -> u64 {
        let entries = walkdir::WalkDir::new(self.host_path(directory)).into_iter().flatten();
        entries
            .filter_map(|entry| entry.metadata().ok())
            .filter(|m| m.is_file())
            .map(|m| m.len())
            .sum()
    }
}

fn machine_path(path: &Path) -> MachinePath {
    MachinePath::printed(&path.to_string_lossy())
}

#[cfg(unix)]
fn may_execute(path: &Path) -> bool {
    nix::unistd::access(path, nix::unistd::AccessFlags::X_OK).is_ok()
}

#[cfg(not(unix))]
fn may_execute(_: &Path) -> bool {
    true
}
