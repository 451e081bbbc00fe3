//! Lists and downloads the objects in a bucket, with the `object_store` crate. This is the only
//! module that connects to other machines.

mod aws;
mod azure;
mod failure;
mod google;
mod settings;

use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use bytes::Bytes;
use object_store::path::Path as ObjectPath;
use object_store::{ClientOptions, ListResult, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use self::failure::RequestFailure;
use self::settings::HttpSettings;
use crate::core::bucket::{BucketUrl, StorageService};
use crate::core::sys::bucket::{
    BucketClient, BucketFiles, MAX_PARALLEL_REQUESTS, MetadataByFileName, PendingReply,
};
use crate::core::sys::system::{FileKind, Metadata};

const MAX_RETRIES: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Creates a client for the bucket, with the credentials that Pulumi would use. No request is sent
/// to the bucket yet.
pub fn connect_to_bucket(url: &BucketUrl, timeout: Duration) -> Result<BucketFiles, String> {
    // Make `ring` the crypto provider for TLS. The call fails only if this process has already
    // installed a crypto provider, which is then used instead.
    #[allow(deprecated, reason = "ring has no post-quantum ciphers, but builds much faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = BackgroundRuntime(Some(runtime.map_err(|error| error.to_string())?));
    let settings = HttpSettings {
        // Allow plain HTTP, which is used only if the URL or an environment variable asks for it.
        options: ClientOptions::new()
            .with_allow_http(true)
            .with_timeout(timeout)
            .with_connect_timeout(CONNECT_TIMEOUT.min(timeout)),
        retry: RetryConfig {
            max_retries: MAX_RETRIES,
            retry_timeout: timeout,
            ..Default::default()
        },
    };
    let url = url.clone();
    let (store, bucket) = runtime.start(async move {
        let connect = async {
            match url.service {
                StorageService::S3 => aws::connect(url, settings).await,
                StorageService::Google => google::connect(url, settings).await,
                StorageService::Azure => azure::connect(url, settings).await,
            }
        };
        tokio::time::timeout(timeout, connect).await.unwrap_or_else(|_| {
            Err("finding the credentials took too long; use `--timeout` to allow more time".into())
        })
    })()?;
    let shared = SharedRequestState {
        store,
        storage_service: bucket.url.service,
        request_permits: Semaphore::new(MAX_PARALLEL_REQUESTS),
        unreachable_server_error: OnceLock::new(),
    };
    Ok(BucketFiles::new(
        bucket,
        Box::new(ObjectStoreClient { runtime, shared_request_state: Arc::new(shared) }),
    ))
}

/// A Tokio runtime that is safe to use and to drop inside a caller's own runtime.
struct BackgroundRuntime(Option<Runtime>);

impl BackgroundRuntime {
    fn start<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, String>> + Send + 'static,
    ) -> PendingReply<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        if let Some(runtime) = &self.0 {
            runtime.spawn(async move { drop(sender.send(work.await)) });
        }
        Box::new(move || receiver.recv().unwrap_or(Err("the request was interrupted".into())))
    }
}

impl Drop for BackgroundRuntime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct ObjectStoreClient {
    runtime: BackgroundRuntime,
    shared_request_state: Arc<SharedRequestState>,
}

struct SharedRequestState {
    store: Arc<dyn ObjectStore>,
    storage_service: StorageService,
    request_permits: Semaphore,
    /// The error of the first request that could not reach the server after all its retries. Later
    /// requests fail immediately with this error, instead of each waiting for a timeout.
    unreachable_server_error: OnceLock<String>,
}

impl ObjectStoreClient {
    fn start_request<T, F>(
        &self,
        key: &str,
        send: impl FnOnce(Arc<dyn ObjectStore>, ObjectPath) -> F + Send + 'static,
    ) -> PendingReply<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send,
    {
        let shared = self.shared_request_state.clone();
        let path = ObjectPath::parse(key);
        self.runtime.start(async move {
            let path = path.map_err(|_| "this is not a valid name for an object in a bucket")?;
            let _permit = shared.request_permits.acquire().await;
            if let Some(why) = shared.unreachable_server_error.get() {
                return Err(why.clone());
            }
            send(shared.store.clone(), path).await.map_err(|error| {
                let failure = RequestFailure::from_error(&error);
                let why = failure.describe(shared.storage_service);
                if failure.is_server_unreachable() {
                    shared.unreachable_server_error.get_or_init(|| why.clone());
                }
                why
            })
        })
    }
}

impl BucketClient for ObjectStoreClient {
    fn list(&self, key: &str) -> PendingReply<MetadataByFileName> {
        self.start_request(key, |store, path| async move {
            Ok(to_listing(&path, store.list_with_delimiter(Some(&path)).await?))
        })
    }

    fn get(&self, key: &str) -> PendingReply<Bytes> {
        self.start_request(key, |store, path| async move { store.get(&path).await?.bytes().await })
    }
}

fn to_listing(directory: &ObjectPath, listed: ListResult) -> MetadataByFileName {
    let files = listed.objects.into_iter().map(|object| {
        let modified = Some(object.last_modified.into());
        (object.location, Metadata { kind: FileKind::File, size: object.size, modified })
    });
    // Some tools store an empty placeholder object for each directory, and those must not be listed
    // as files. The placeholder of the directory being listed is filtered out. Subdirectories are
    // added after the files, so that each subdirectory overwrites its own placeholder in the
    // result.
    let directories = listed.common_prefixes.into_iter().map(|path| (path, Metadata::DIRECTORY));
    (files.chain(directories))
        .filter(|(path, _)| path != directory)
        .filter_map(|(path, metadata)| Some((path.filename()?.to_owned(), metadata)))
        .collect()
}
