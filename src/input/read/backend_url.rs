//! Resolves a backend's URL to a path, so that the backend can be read like a local directory.

use std::path::PathBuf;

use super::live::PulumiCli;
use super::sst::is_sst_state_directory;
use super::stack_location::is_pulumi_state_directory;
use crate::core::InputFailure;
use crate::core::bucket::{BucketUrl, StorageService};
use crate::core::redact::redact_url;
use crate::core::sys;

/// Whether an argument is a URL instead of a path. A scheme of one letter is treated as a Windows
/// drive.
pub fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| {
        scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
    })
}

/// Formats a backend URL for a report. Credentials and query parameters are removed, except from a
/// `file://` URL.
pub fn display_url(url: &str) -> String {
    match BucketUrl::parse(url) {
        Ok(bucket) => bucket.to_string(),
        Err(_) if url.starts_with("file://") => url.into(),
        Err(_) => redact_url(url).to_string(),
    }
}

/// Returns the path of the backend's `.pulumi` directory, or of the file inside it that the URL
/// names. For a bucket, this connects to the network.
pub fn open_backend_url(pulumi: &PulumiCli, url: &str) -> Result<PathBuf, InputFailure> {
    let opened = if let Some(directory) = pulumi.backend_login().backend_directory(url) {
        open_local_backend(pulumi, directory)
    } else if StorageService::from_url(url).is_some() {
        BucketUrl::parse(url).and_then(|url| open_backend_in_bucket(pulumi, &url))
    } else {
        Err("only file://, s3://, gs:// and azblob:// backends can be read directly; for any other \
             backend, log in with `pulumi login` and use `--all-stacks`"
            .into())
    };
    opened.map_err(|why| InputFailure::new(display_url(url), why))
}

fn open_local_backend(pulumi: &PulumiCli, root: PathBuf) -> Result<PathBuf, String> {
    let root = pulumi.system.real_path(&root).map_err(|_| "this directory does not exist")?;
    // Read only the `.pulumi` subdirectory, because the URL's directory may contain unrelated
    // files. For example, `file://~` is the whole home directory.
    let state_directory = root.join(".pulumi");
    if is_pulumi_state_directory(pulumi.system, &state_directory) {
        Ok(state_directory)
    } else if root.iter().any(|name| name == ".pulumi")
        || pulumi.system.is_file(&root)
        || is_sst_state_directory(pulumi.system, &root)
    {
        Ok(root)
    } else {
        Err(no_stacks_message("directory"))
    }
}

fn open_backend_in_bucket(pulumi: &PulumiCli, url: &BucketUrl) -> Result<PathBuf, String> {
    pulumi.system.open_bucket(url, pulumi.timeout)?;
    let below = url.path_in_backend.as_deref().unwrap_or(".pulumi");
    let path = PathBuf::from(format!("{}/{below}", url.url_without_parameters()));
    let required = if below == ".pulumi" { path.join("stacks") } else { path.clone() };
    match pulumi.system.metadata(&required) {
        Ok(_) => Ok(path),
        Err(error) if sys::is_not_found(&error) && below == ".pulumi" => {
            let root = PathBuf::from(url.url_without_parameters());
            let is_sst = is_sst_state_directory(pulumi.system, &root);
            if is_sst { Ok(root.join("app")) } else { Err(no_stacks_message("bucket or prefix")) }
        }
        Err(error) => Err(sys::describe_io_error(&error)),
    }
}

fn no_stacks_message(location_kind: &str) -> String {
    format!(
        "this {location_kind} has no `.pulumi/stacks`, so it is not a backend or has no stacks; \
         `pulumi whoami --verbose` shows the URL of the current backend"
    )
}
