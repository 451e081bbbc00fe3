//! Renders the commands that copy a backend's files, on disk or in a bucket.

use super::command_writer::ShellCommandWriter;
use crate::core::bucket::{OpenedBucket, StorageService};
use crate::core::{MachinePath, Shell, text};

/// The source or the destination of a file copy.
#[derive(Clone, Copy)]
pub(super) enum FileLocation<'a> {
    /// A file in a backend.
    Backend(&'a MachinePath),
    /// The path of a local file, already quoted for the shell.
    Local(&'a str),
}

impl ShellCommandWriter<'_> {
    /// Returns the bucket that contains `path`, and the key within that bucket.
    fn find_bucket<'p>(&self, path: &'p str) -> Option<(&OpenedBucket, &'p str)> {
        let containing =
            self.buckets.iter().filter_map(|it| Some((it, it.url.object_key_for_path(path)?)));
        containing.max_by_key(|(bucket, _)| bucket.url.prefix.len())
    }

    /// Returns the command-line argument that makes stackscan read `path`. For a path in a bucket,
    /// the argument includes the query parameters of the bucket's URL.
    pub(super) fn path_as_stackscan_argument(&self, path: &str) -> String {
        match self.find_bucket(path) {
            Some((bucket, _)) if !path.ends_with(&format!("?{}", bucket.url.query)) => {
                bucket.url.url_for_path(path)
            }
            _ => path.into(),
        }
    }

    /// Renders a command that copies a backend's `.pulumi` directory into the user's home
    /// directory. The copy must be outside the backend, or a scan would find every stack twice.
    pub(super) fn command_to_copy_backend(&self, state_directory: &MachinePath) -> Option<String> {
        let shell = self.shell();
        let name =
            text::safe_file_stem(&format!("{}.backup-", state_directory.parent().file_name()));
        let name = format!("pulumi-{name}");
        if StorageService::from_url(state_directory.as_str()).is_none() {
            let program: &[&str] = match shell {
                Shell::Posix => &["cp", "-Rp"],
                Shell::PowerShell => &["Copy-Item", "-Recurse", "-LiteralPath"],
            };
            let copy = self.shell_command(&[program, &[state_directory.as_str()]].concat())?;
            return Some(format!("{copy} {}", shell.timestamped_path_in_home(&name)));
        }
        let (bucket, key) = self.find_bucket(state_directory.as_str())?;
        let pattern = format!("{key}/*");
        let words: &[&str] = match bucket.url.service {
            StorageService::S3 => &["aws", "s3", "cp", "--recursive", state_directory.as_str()],
            StorageService::Google => {
                &["gcloud", "storage", "cp", "--recursive", state_directory.as_str()]
            }
            StorageService::Azure => &[
                "az",
                "storage",
                "blob",
                "download-batch",
                "--source",
                &bucket.url.bucket,
                "--pattern",
                &pattern,
                "--destination",
            ],
        };
        let copy = format!(
            "{} {}",
            self.shell_command(words)?,
            shell.expression_to_create_dir_in_home(&name)
        );
        self.with_connection_flags(copy, bucket, false)
    }

    pub(super) fn copy_within_backend_command(
        &self,
        from: &MachinePath,
        to: &MachinePath,
    ) -> Option<String> {
        self.copy_file_command(FileLocation::Backend(from), FileLocation::Backend(to))
    }

    /// A command that copies a file, overwriting the destination.
    pub(super) fn copy_file_command(&self, from: FileLocation, to: FileLocation) -> Option<String> {
        let quote = |word: &str| self.shell_command(&[word]);
        let word = |location| match location {
            FileLocation::Backend(path) => quote(path.as_str()),
            FileLocation::Local(word) => Some(word.to_owned()),
        };
        let [source, destination] = [from, to].map(|location| match location {
            FileLocation::Backend(path) => {
                StorageService::from_url(path.as_str()).and(Some(path.as_str()))
            }
            FileLocation::Local(_) => None,
        });
        let (from, to) = (word(from)?, word(to)?);
        let Some(object) = destination.or(source) else {
            return Some(self.shell().copy_command(&from, &to));
        };
        let (bucket, key) = self.find_bucket(object)?;
        let (container, key) = (quote(&bucket.url.bucket)?, quote(key)?);
        let blob = format!("--container-name {container} --name {key}");
        let copy = match (bucket.url.service, source, destination) {
            (StorageService::S3, ..) => format!("aws s3 cp {from} {to}"),
            (StorageService::Google, ..) => format!("gcloud storage cp {from} {to}"),
            (StorageService::Azure, _, None) => {
                format!("az storage blob download {blob} --file {to}")
            }
            (StorageService::Azure, None, _) => {
                format!("az storage blob upload {blob} --file {from} --overwrite")
            }
            (StorageService::Azure, Some(source), Some(_)) => format!(
                "az storage blob copy start --source-container {container} --source-blob {} \
                 --destination-container {container} --destination-blob {key}",
                quote(bucket.url.object_key_for_path(source)?)?
            ),
        };
        self.with_connection_flags(copy, bucket, destination.is_some())
    }

    /// Adds flags to an `aws`, `gcloud` or `az` command, so that it connects to the bucket with the
    /// same settings as the backend's URL.
    fn with_connection_flags(
        &self,
        command: String,
        OpenedBucket { url, custom_endpoint, uses_azure_login }: &OpenedBucket,
        writes_to_bucket: bool,
    ) -> Option<String> {
        let endpoint = custom_endpoint.as_deref();
        let when_writing = |name| url.parameter(name).filter(|_| writes_to_bucket);
        let key_id = when_writing("kmskeyid");
        let flags = match url.service {
            StorageService::S3 => vec![
                ("--endpoint-url", endpoint),
                ("--region", url.parameter("region")),
                ("--profile", url.parameter("profile")),
                ("--sse", when_writing("ssetype").or(key_id.and(Some("aws:kms")))),
                ("--sse-kms-key-id", key_id),
            ],
            // Set the server's address with an environment variable, because gcloud has no flag for
            // it.
            StorageService::Google if endpoint.is_some() => {
                let api = format!("{}/storage/v1/", endpoint?);
                self.shell_command(&[&api])?;
                let name = "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE";
                return Some(self.shell().command_with_variable(name, &api, &command));
            }
            StorageService::Google => Vec::new(),
            StorageService::Azure => vec![
                ("--account-name", url.parameter("storage_account")),
                ("--blob-endpoint", endpoint),
                ("--auth-mode", uses_azure_login.then_some("login")),
            ],
        };
        let mut flags = flags.into_iter().filter_map(|(name, value)| Some([name, value?]));
        flags.try_fold(command, |it, flag| Some(format!("{it} {}", self.shell_command(&flag)?)))
    }
}
