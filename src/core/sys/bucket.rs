//! Presents a backend in a bucket as a read-only directory, so that the code that reads a local
//! backend can read it unchanged.
//!
//! Each directory is listed once, and the cached listing supplies the metadata of its files. An
//! object is downloaded only when it is opened or prefetched.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, Cursor, ErrorKind};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use bytes::Bytes;

use super::parallel::lock;
use super::system::{
    FileKind, Metadata, SeekableReader, WalkAction, WalkEntry, WalkError, WalkOptions, WalkVisitor,
};
use crate::core::InputFailure;
use crate::core::bucket::OpenedBucket;

/// The maximum number of requests that are in progress at once.
pub const MAX_PARALLEL_REQUESTS: usize = 64;
/// The limit on the total size of the files that have been prefetched but not opened yet.
/// Prefetching pauses when the limit is reached.
const MAX_PREFETCHED_BYTES: u64 = 64 << 20;

/// A bucket request that is in progress. Call this function to wait for the reply or the error.
pub type PendingReply<T> = Box<dyn FnOnce() -> Result<T, String> + Send>;
/// The entries of a directory, by name.
pub type MetadataByFileName = BTreeMap<String, Metadata>;

/// Read-only access to a bucket: listing and downloading objects.
pub trait BucketClient: Send + Sync {
    /// Starts listing the objects and key prefixes directly below `key`.
    fn list(&self, key: &str) -> PendingReply<MetadataByFileName>;

    /// Starts downloading an object.
    fn get(&self, key: &str) -> PendingReply<Bytes>;
}

type CachedDirectoryListing =
    Arc<LazyLock<Result<MetadataByFileName, String>, PendingReply<MetadataByFileName>>>;

/// The files of one backend in a bucket. Each `name` parameter is a `/`-separated path relative to
/// the backend's root.
pub struct BucketFiles {
    pub bucket: OpenedBucket,
    backend_url: String,
    client: Box<dyn BucketClient>,
    listings: Mutex<HashMap<String, CachedDirectoryListing>>,
    downloads: Mutex<PrefetchedDownloads>,
    /// The error message of each failed request, keyed by the requested path.
    request_errors_by_path: Mutex<BTreeMap<String, String>>,
}

/// The downloads that are queued or in progress for prefetching, each with the object's size.
#[derive(Default)]
struct PrefetchedDownloads {
    queued: VecDeque<(String, u64)>,
    started: HashMap<String, (PendingReply<Bytes>, u64)>,
}

fn join_path(directory: &str, name: &str) -> String {
    let separator = if directory.is_empty() || name.is_empty() { "" } else { "/" };
    format!("{directory}{separator}{name}")
}

impl BucketFiles {
    pub fn new(bucket: OpenedBucket, client: Box<dyn BucketClient>) -> Self {
        let (listings, downloads, failures) = Default::default();
        Self {
            backend_url: bucket.url.url_without_parameters(),
            bucket,
            client,
            listings,
            downloads,
            request_errors_by_path: failures,
        }
    }

    /// The name of `path` relative to the backend's root, if it is inside the backend.
    pub fn relative_name(&self, path: &Path) -> Option<String> {
        let names =
            path.strip_prefix(&self.backend_url).ok()?.iter().map(|name| name.to_string_lossy());
        Some(names.collect::<Vec<_>>().join("/"))
    }

    pub fn full_path(&self, name: &str) -> String {
        join_path(&self.backend_url, name)
    }

    pub fn failed_requests(&self) -> Vec<InputFailure> {
        lock(&self.request_errors_by_path)
            .iter()
            .map(|(path, reason)| InputFailure::new(path, reason))
            .collect()
    }

    fn record_failure(&self, name: &str, reason: &str) -> io::Error {
        lock(&self.request_errors_by_path).insert(self.full_path(name), reason.into());
        io::Error::other(reason)
    }

    fn object_key(&self, name: &str) -> String {
        join_path(&self.bucket.url.prefix, name)
    }

    fn get_or_request_directory_listing(&self, directory: &str) -> CachedDirectoryListing {
        let start = || {
            log::debug!("listing {}", self.full_path(directory));
            Arc::new(LazyLock::new(self.client.list(&self.object_key(directory))))
        };
        lock(&self.listings).entry(directory.into()).or_insert_with(start).clone()
    }

    fn with_listing<T>(
        &self,
        directory: &str,
        read: impl FnOnce(&MetadataByFileName) -> T,
    ) -> io::Result<T> {
        match &**self.get_or_request_directory_listing(directory) {
            Ok(listing) => Ok(read(listing)),
            Err(reason) => Err(self.record_failure(directory, reason)),
        }
    }

    pub fn metadata(&self, name: &str) -> io::Result<Metadata> {
        let found = match name.rsplit_once('/') {
            _ if name.is_empty() => Some(Metadata::DIRECTORY),
            // To check that a top-level directory exists, list that directory, not the backend's
            // root. The root may hold many unrelated objects, and the user may not have permission
            // to list it.
            None => {
                self.with_listing(name, |it| (!it.is_empty()).then_some(Metadata::DIRECTORY))?
            }
            Some((parent, child)) => {
                self.ensure_is_directory(parent)?;
                self.with_listing(parent, |listing| listing.get(child).copied())?
            }
        };
        found.ok_or(ErrorKind::NotFound.into())
    }

    fn ensure_is_directory(&self, name: &str) -> io::Result<()> {
        let is_directory = self.metadata(name)?.kind == FileKind::Directory;
        is_directory.then_some(()).ok_or(ErrorKind::NotADirectory.into())
    }

    pub fn list_directory(&self, directory: &str) -> io::Result<Vec<OsString>> {
        self.ensure_is_directory(directory)?;
        self.with_listing(directory, |listing| listing.keys().map(Into::into).collect())
    }

    pub fn walk(&self, name: &str, depth: usize, options: WalkOptions, visit: &mut WalkVisitor) {
        let path = || self.full_path(name).into();
        let visited = self.metadata(name).and_then(|Metadata { kind, .. }| {
            let next = visit(Ok(WalkEntry { path: path(), kind, depth }));
            let should_descend = kind == FileKind::Directory && next == WalkAction::Continue;
            if !should_descend || depth >= options.max_depth {
                return Ok(MetadataByFileName::new());
            }
            self.with_listing(name, MetadataByFileName::clone)
        });
        let children = visited.unwrap_or_else(|cause| {
            visit(Err(WalkError { path: path(), cause }));
            MetadataByFileName::new()
        });
        for (child, metadata) in &children {
            if metadata.kind == FileKind::Directory && depth + 1 < options.max_depth {
                self.get_or_request_directory_listing(&join_path(name, child));
            }
        }
        children
            .keys()
            .for_each(|child| self.walk(&join_path(name, child), depth + 1, options, visit));
    }

    pub fn open(&self, name: &str) -> io::Result<Box<dyn SeekableReader>> {
        if self.metadata(name)?.kind == FileKind::Directory {
            return Err(ErrorKind::IsADirectory.into());
        }
        let mut downloads = lock(&self.downloads);
        let reply = downloads.started.remove(name).map(|(reply, _)| reply).unwrap_or_else(|| {
            downloads.queued.retain(|(queued, _)| queued != name);
            self.start_download(name)
        });
        self.start_queued_downloads(downloads);
        Ok(Box::new(Cursor::new(reply().map_err(|reason| self.record_failure(name, &reason))?)))
    }

    /// Starts listing these directories and downloading these files. Names that do not exist are
    /// skipped.
    pub fn prefetch(&self, names: &[String]) {
        // List the parent directories one level at a time, because only a parent's listing shows
        // whether a child exists.
        let deepest = names.iter().map(|name| name.split('/').count()).max().unwrap_or(0);
        for depth in 1..=deepest {
            for name in names {
                let end = name.match_indices('/').nth(depth - 1).map_or(name.len(), |(at, _)| at);
                if self.ensure_is_directory(&name[..end]).is_ok() {
                    self.get_or_request_directory_listing(&name[..end]);
                }
            }
        }
        let files: Vec<_> = (names.iter())
            .filter_map(|name| Some((name, self.metadata(name).ok()?)))
            .filter(|(_, metadata)| metadata.kind == FileKind::File)
            .map(|(name, metadata)| (name.clone(), metadata.size))
            .collect();
        let mut downloads = lock(&self.downloads);
        downloads.queued.extend(files);
        self.start_queued_downloads(downloads);
    }

    fn start_queued_downloads(&self, mut downloads: MutexGuard<PrefetchedDownloads>) {
        while downloads.started.len() < MAX_PARALLEL_REQUESTS
            && downloads.started.values().map(|(_, size)| size).sum::<u64>() < MAX_PREFETCHED_BYTES
            && let Some((name, size)) = downloads.queued.pop_front()
        {
            let reply = self.start_download(&name);
            downloads.started.insert(name, (reply, size));
        }
    }

    fn start_download(&self, name: &str) -> PendingReply<Bytes> {
        log::debug!("downloading {}", self.full_path(name));
        self.client.get(&self.object_key(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::bucket::BucketUrl;

    /// A bucket with 200 objects of one size in `team/.pulumi`, which logs each request.
    struct LoggingClient {
        object_size: u64,
        requests: Arc<Mutex<Vec<String>>>,
    }

    impl BucketClient for LoggingClient {
        fn list(&self, key: &str) -> PendingReply<MetadataByFileName> {
            lock(&self.requests).push(format!("list {key}"));
            let file = Metadata { kind: FileKind::File, size: self.object_size, modified: None };
            let reply = match key {
                "team/.pulumi" => Ok((0..200).map(|name| (name.to_string(), file)).collect()),
                _ => Err("access was denied".into()),
            };
            Box::new(|| reply)
        }

        fn get(&self, key: &str) -> PendingReply<Bytes> {
            lock(&self.requests).push(format!("get {key}"));
            Box::new(|| Ok(Bytes::new()))
        }
    }

    fn logging_bucket(object_size: u64) -> (BucketFiles, Arc<Mutex<Vec<String>>>) {
        let url = BucketUrl::parse("s3://state/team").unwrap();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let client = Box::new(LoggingClient { object_size, requests: requests.clone() });
        let bucket = OpenedBucket { url, custom_endpoint: None, uses_azure_login: false };
        (BucketFiles::new(bucket, client), requests)
    }

    #[test]
    fn prefetching_is_limited_by_count_and_by_size_and_downloads_nothing_twice() {
        let names: Vec<_> = (0..200).map(|name| format!(".pulumi/{name}")).collect();
        for (object_size, expected_prefetched) in [(1, MAX_PARALLEL_REQUESTS), (16 << 20, 4)] {
            let (files, requests) = logging_bucket(object_size);
            files.prefetch(&names);
            assert_eq!(lock(&requests).len(), 1 + expected_prefetched);
            names.iter().rev().for_each(|name| assert!(files.open(name).is_ok()));
            assert_eq!(lock(&requests).len(), 1 + names.len());
        }
    }

    #[test]
    fn a_missing_nested_path_needs_only_one_listing_request() {
        let (files, requests) = logging_bucket(1);
        let error = files.list_directory(".pulumi/locks/organization/shop").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert_eq!(*lock(&requests), ["list team/.pulumi"]);
        assert_eq!(files.failed_requests(), []);
    }

    #[test]
    fn a_failed_request_is_recorded_even_if_the_caller_ignores_it() {
        let (files, _) = logging_bucket(1);
        assert!(files.metadata("other/file").is_err());
        let failure = InputFailure::new("s3://state/team/other", "access was denied");
        assert_eq!(files.failed_requests(), [failure]);
    }
}
