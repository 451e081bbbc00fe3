//! The interface through which stackscan accesses all files, environment variables and programs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::decode;
use super::opened::OpenedFiles;
use super::program::ProgramLauncher;
use crate::core::InputFailure;
use crate::core::bucket::{BucketUrl, OpenedBucket};

/// Access to files, environment variables and programs. Paths are not normalized, which lets
/// reports show them as the user typed them.
pub trait System: Send + Sync {
    /// Whether this is a real machine that Pulumi could run on, rather than an in-memory file
    /// system.
    fn is_real_machine(&self) -> bool;

    fn working_directory(&self) -> io::Result<PathBuf>;

    fn environment_variables(&self) -> BTreeMap<String, String>;

    /// The current time, or `None` if there is no clock.
    fn now(&self) -> Option<SystemTime> {
        None
    }

    /// The user's home directory from the Linux password database.
    fn home_directory_from_passwd(&self) -> Option<PathBuf>;

    fn open(&self, path: &Path) -> io::Result<Box<dyn SeekableReader>>;

    /// The files on disk that have been passed to `open`.
    fn opened_files(&self) -> OpenedFiles {
        OpenedFiles::default()
    }

    /// Writes a file atomically. On Unix, the file is created with mode 0600. Fails with
    /// `InvalidInput` if the path is a file that this run has read, or exists and is not a regular
    /// file.
    fn write(&self, _path: &Path, _content: &mut dyn Read) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// Removes a file. Does nothing if this run has read the file, or if it is not a regular file.
    /// Returns whether a file was removed.
    fn remove(&self, _path: &Path) -> io::Result<bool> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// The metadata of a path, following links.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;

    /// Whether the path is a file, a directory, a link or something else. Links are not followed.
    fn file_kind(&self, path: &Path) -> Option<FileKind>;

    /// The absolute path, with every link followed.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;

    fn has_execute_permission(&self, path: &Path) -> bool;

    /// The names in a directory, in any order.
    fn list_directory(&self, directory: &Path) -> io::Result<Vec<OsString>>;

    /// Visits `root` and everything under it, depth first and in name order.
    fn walk(&self, root: &Path, options: WalkOptions, visit: &mut WalkVisitor);

    /// Connects to a backend in a bucket. From then on, the other methods accept paths that start
    /// with the backend's URL. No request is made to a bucket that was not opened with this method.
    fn open_bucket(&self, _url: &BucketUrl, _request_timeout: Duration) -> Result<(), String> {
        Err("a bucket cannot be read when stackscan runs on in-memory files".into())
    }

    fn opened_buckets(&self) -> Vec<OpenedBucket> {
        Vec::new()
    }

    /// Announces the files that are about to be opened and the directories that are about to be
    /// listed, in order. For a bucket, this hint lets the requests run in parallel.
    fn prefetch(&self, _paths: &mut dyn Iterator<Item = PathBuf>) {}

    /// Returns all failed bucket requests. A file that could not be fetched may be mistaken for a
    /// missing file, so the results of a run are complete only if this list is empty.
    fn failed_requests(&self) -> Vec<InputFailure> {
        Vec::new()
    }

    /// The interface for running programs, or an error that explains why they cannot be run.
    fn program_launcher(&self) -> io::Result<&dyn ProgramLauncher>;

    fn is_file(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::File)
    }

    fn is_directory(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::Directory)
    }

    fn modified_at(&self, path: &Path) -> Option<SystemTime> {
        self.metadata(path).ok()?.modified
    }

    /// Reads a whole file, decompressing and decoding it.
    fn read_text(&self, path: &Path) -> io::Result<String> {
        decode::read_text(self.open(path)?)
    }
}

pub trait SeekableReader: Read + Seek + Send {}

impl<T: Read + Seek + Send> SeekableReader for T {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

#[derive(Clone, Copy)]
pub struct Metadata {
    pub kind: FileKind,
    pub size: u64,
    pub modified: Option<SystemTime>,
}

impl Metadata {
    /// The metadata of a directory whose size and modification time are unknown.
    pub const DIRECTORY: Self = Self { kind: FileKind::Directory, size: 0, modified: None };
}

#[derive(Clone, Copy)]
pub struct WalkOptions {
    /// Whether to follow links. A root that is a link is always followed.
    pub follow_links: bool,
    /// The maximum depth to visit. The root has depth 0.
    pub max_depth: usize,
}

impl WalkOptions {
    /// Walks to any depth, without following links.
    pub const WHOLE_TREE: Self = Self { follow_links: false, max_depth: usize::MAX };
}

pub type WalkVisitor<'a> = dyn FnMut(Result<WalkEntry, WalkError>) -> WalkAction + 'a;

pub struct WalkEntry {
    /// The entry's path. It starts with the directory being walked, exactly as the caller wrote it.
    pub path: PathBuf,
    pub kind: FileKind,
    pub depth: usize,
}

impl WalkEntry {
    /// Whether this is a `.git` or dependency directory, which has thousands of files but none of
    /// the user's stacks, projects or logs. It is searched only if the user passes it explicitly.
    pub fn is_dependency_or_git_directory(&self) -> bool {
        let names = [".git", "node_modules", "site-packages"];
        self.depth > 0 && names.iter().any(|name| self.path.ends_with(name))
    }
}

pub struct WalkError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl From<WalkError> for InputFailure {
    fn from(error: WalkError) -> Self {
        Self::new(error.path.display(), super::describe_io_error(&error.cause))
    }
}

/// How a directory walk continues after an entry.
#[derive(PartialEq, Eq)]
pub enum WalkAction {
    Continue,
    /// Skip the entry's contents, if it is a directory.
    SkipContents,
}
