//! Access to this machine's files and environment variables, and to the buckets that a run opens.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use walkdir::WalkDir;

#[cfg(feature = "buckets")]
use super::bucket::connect_to_bucket;
use crate::core::InputFailure;
use crate::core::bucket::{BucketUrl, OpenedBucket};
use crate::core::sys::bucket::BucketFiles;
use crate::core::sys::opened::OpenedFiles;
use crate::core::sys::program::ProgramLauncher;
use crate::core::sys::system::{
    FileKind, Metadata, SeekableReader, System, WalkAction, WalkEntry, WalkError, WalkOptions,
    WalkVisitor,
};

/// Whether this is the browser build, where the standard library panics when asked for the time or
/// for environment variables.
const IS_BROWSER: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

#[derive(Default)]
pub struct RealSystem {
    opened_input_files: OpenedFiles,
    buckets: RwLock<Vec<Arc<BucketFiles>>>,
}

impl RealSystem {
    /// Creates a `RealSystem` that writes output files to disk, but refuses to overwrite the input
    /// files in `opened_files`.
    pub fn refusing_to_overwrite(opened_input_files: OpenedFiles) -> Self {
        Self { opened_input_files, ..Self::default() }
    }

    fn buckets(&self) -> Vec<Arc<BucketFiles>> {
        self.buckets.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Finds the opened bucket backend that contains `path`, and returns it with the path relative
    /// to the backend's root. If backends are nested, the innermost backend is used.
    fn find_bucket_containing(&self, path: &Path) -> Option<(Arc<BucketFiles>, String)> {
        let buckets = self.buckets().into_iter();
        let containing = buckets.filter_map(|files| Some((files.relative_name(path)?, files)));
        containing.min_by_key(|(name, _)| name.len()).map(|(name, files)| (files, name))
    }
}

impl System for RealSystem {
    fn is_real_machine(&self) -> bool {
        true
    }

    fn now(&self) -> Option<SystemTime> {
        (!IS_BROWSER).then(SystemTime::now)
    }

    fn working_directory(&self) -> io::Result<PathBuf> {
        env::current_dir()
    }

    fn environment_variables(&self) -> BTreeMap<String, String> {
        if IS_BROWSER {
            return BTreeMap::new();
        }
        let lossy = |text: OsString| text.to_string_lossy().into_owned();
        env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
    }

    fn home_directory_from_passwd(&self) -> Option<PathBuf> {
        #[cfg(target_os = "linux")]
        if let Ok(Some(user)) = nix::unistd::User::from_uid(nix::unistd::getuid()) {
            return Some(user.dir);
        }
        None
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn SeekableReader>> {
        if let Some((files, name)) = self.find_bucket_containing(path) {
            return files.open(&name);
        }
        log::debug!("opening {}", path.display());
        self.opened_input_files.add(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
        Ok(Box::new(super::open::open(path)?))
    }

    fn opened_files(&self) -> OpenedFiles {
        self.opened_input_files.clone()
    }

    fn write(&self, path: &Path, content: &mut dyn io::Read) -> io::Result<()> {
        super::write::write(path, content, &self.opened_input_files)
    }

    fn remove(&self, path: &Path) -> io::Result<bool> {
        super::write::remove_regular_file_unless_input(path, &self.opened_input_files)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        if let Some((files, name)) = self.find_bucket_containing(path) {
            return files.metadata(&name);
        }
        let found = path.metadata()?;
        let kind = to_file_kind(found.file_type());
        Ok(Metadata { kind, size: found.len(), modified: found.modified().ok() })
    }

    fn file_kind(&self, path: &Path) -> Option<FileKind> {
        if let Some((files, name)) = self.find_bucket_containing(path) {
            return files.metadata(&name).ok().map(|found| found.kind);
        }
        path.symlink_metadata().ok().map(|found| to_file_kind(found.file_type()))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        if let Some((files, name)) = self.find_bucket_containing(path) {
            return files.metadata(&name).map(|_| files.full_path(&name).into());
        }
        dunce::canonicalize(path)
    }

    #[cfg(unix)]
    fn has_execute_permission(&self, path: &Path) -> bool {
        nix::unistd::access(path, nix::unistd::AccessFlags::X_OK).is_ok()
    }

    #[cfg(not(unix))]
    fn has_execute_permission(&self, _: &Path) -> bool {
        true
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<OsString>> {
        if let Some((files, name)) = self.find_bucket_containing(directory) {
            return files.list_directory(&name);
        }
        match directory.read_dir() {
            // Windows reports "not found" when part of the directory path is a file.
            Err(_) if cfg!(windows) && directory.ancestors().any(Path::is_file) => {
                Err(io::ErrorKind::NotADirectory.into())
            }
            entries => entries?.map(|entry| Ok(entry?.file_name())).collect(),
        }
    }

    fn walk(&self, root: &Path, options: WalkOptions, visit: &mut WalkVisitor) {
        if let Some((files, name)) = self.find_bucket_containing(root) {
            return files.walk(&name, 0, options, visit);
        }
        log::debug!("searching {}", root.display());
        let walk =
            WalkDir::new(root).follow_links(options.follow_links).max_depth(options.max_depth);
        // Sort by the whole path, which is faster than extracting each file name. The order is the
        // same, because the entries are in the same directory.
        let mut walk =
            walk.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str())).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let cause = error.into_io_error();
                    let cause =
                        cause.unwrap_or_else(|| io::Error::other("its symlinks form a loop"));
                    visit(Err(WalkError { path, cause }));
                    continue;
                }
            };
            let kind = to_file_kind(entry.file_type());
            let depth = entry.depth();
            let next = visit(Ok(WalkEntry { path: entry.into_path(), kind, depth }));
            if next == WalkAction::SkipContents && kind == FileKind::Directory {
                walk.skip_current_dir();
            }
        }
    }

    fn open_bucket(&self, url: &BucketUrl, request_timeout: Duration) -> Result<(), String> {
        let mut buckets = self.buckets.write().unwrap_or_else(PoisonError::into_inner);
        let mut opened = buckets.iter().map(|files| &files.bucket.url);
        match opened.find(|other| other.url_without_parameters() == url.url_without_parameters()) {
            Some(other) if other.query == url.query => {}
            Some(_) => {
                return Err("this backend was given twice, with different URL parameters".into());
            }
            None => buckets.push(Arc::new(connect_to_bucket(url, request_timeout)?)),
        }
        Ok(())
    }

    fn opened_buckets(&self) -> Vec<OpenedBucket> {
        self.buckets().iter().map(|files| files.bucket.clone()).collect()
    }

    fn prefetch(&self, paths: &mut dyn Iterator<Item = PathBuf>) {
        let buckets = self.buckets();
        if buckets.is_empty() {
            return;
        }
        let found: Vec<_> = paths.filter_map(|path| self.find_bucket_containing(&path)).collect();
        for files in buckets {
            let in_this_bucket = found.iter().filter(|(owner, _)| Arc::ptr_eq(owner, &files));
            files.prefetch(&in_this_bucket.map(|(_, name)| name.clone()).collect::<Vec<_>>());
        }
    }

    fn failed_requests(&self) -> Vec<InputFailure> {
        self.buckets().iter().flat_map(|files| files.failed_requests()).collect()
    }

    #[cfg(feature = "processes")]
    fn program_launcher(&self) -> io::Result<&dyn ProgramLauncher> {
        Ok(&super::programs::ChildProcessLauncher)
    }

    #[cfg(not(feature = "processes"))]
    fn program_launcher(&self) -> io::Result<&dyn ProgramLauncher> {
        let why = "stackscan was built without its `processes` feature";
        Err(io::Error::new(io::ErrorKind::Unsupported, why))
    }
}

#[cfg(not(feature = "buckets"))]
fn connect_to_bucket(_: &BucketUrl, _: Duration) -> Result<BucketFiles, String> {
    Err("stackscan was built without its `buckets` feature; scan a copy of the backend's \
         `.pulumi` directory, or use `--all-stacks`"
        .into())
}

fn to_file_kind(file_type: fs::FileType) -> FileKind {
    if file_type.is_file() {
        FileKind::File
    } else if file_type.is_dir() {
        FileKind::Directory
    } else if file_type.is_symlink() {
        FileKind::Link
    } else {
        FileKind::Other
    }
}
