//! The URL of a backend in S3, Google Cloud Storage or Azure Blob Storage, with the parameters that
//! Pulumi accepts. Pulumi opens such URLs with gocloud.dev.

use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;

use super::time::sst_update_time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StorageService {
    S3,
    Google,
    Azure,
}

impl StorageService {
    /// Identifies the storage service from the scheme of a URL, such as `s3://`.
    pub fn from_url(url: &str) -> Option<Self> {
        [Self::S3, Self::Google, Self::Azure].into_iter().find(|it| url.starts_with(it.scheme()))
    }

    pub fn scheme(self) -> &'static str {
        match self {
            Self::S3 => "s3://",
            Self::Google => "gs://",
            Self::Azure => "azblob://",
        }
    }

    fn accepted_parameter_names(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::S3 => {
                "accelerate anonymous awssdk disable_https disableSSL dualstack endpoint fips \
                 hostname_immutable kmskeyid profile rate_limiter_capacity region \
                 request_checksum_calculation response_checksum_validation role \
                 s3ForcePathStyle ssetype use_path_style"
            }
            Self::Google => "access_id anonymous private_key_path universe_domain",
            Self::Azure => "cdn domain localemu protocol storage_account",
        };
        names.split(' ').chain(["prefix"])
    }
}

/// The URL of a backend in a bucket, or of a file in that backend. It is
/// displayed without its parameters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BucketUrl {
    pub service: StorageService,
    /// The name of the bucket, or of the Azure container.
    pub bucket: String,
    /// The key prefix of the backend, without a slash at either end. It is empty for a backend at
    /// the top of the bucket.
    pub prefix: String,
    /// The path after `prefix`, if the URL points inside the backend. The path either starts with
    /// `.pulumi` or names an SST checkpoint file.
    pub path_in_backend: Option<String>,
    /// The URL's query string as the user wrote it, without the `?` and the `prefix` parameter.
    pub query: String,
    parameters: BTreeMap<String, String>,
}

impl BucketUrl {
    /// Parses a URL. The error never quotes a parameter's value, which could be a credential.
    pub fn parse(text: &str) -> Result<Self, String> {
        let service = StorageService::from_url(text).ok_or("it is not the URL of a bucket")?;
        let rest = &text[service.scheme().len()..];
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (bucket, key) = location.split_once('/').unwrap_or((location, ""));
        let is_name_character = |c: char| c.is_ascii_alphanumeric() || "-._$".contains(c);
        if bucket.is_empty() || !bucket.chars().all(is_name_character) {
            return Err(format!(
                "expected the name of a bucket after `{}`, with no user or password",
                service.scheme()
            ));
        }
        let parameters: BTreeMap<String, String> =
            form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        if parameters
            .keys()
            .any(|name| service.accepted_parameter_names().all(|known| known != name))
        {
            let names: Vec<_> = service.accepted_parameter_names().collect();
            return Err(format!(
                "the URL has a parameter that Pulumi does not accept; it accepts {}",
                super::text::join_with_and(&names)
            ));
        }
        let has_user = |name: &str| parameters.get(name).is_some_and(|value| value.contains('@'));
        if has_user("endpoint") || has_user("domain") {
            return Err("the server's address must not contain a user or password".into());
        }
        // Pulumi joins the `prefix` query parameter and the path after the bucket's name without
        // adding a slash between them.
        let prefix = parameters.get("prefix").map_or("", String::as_str);
        if key.is_empty() && !prefix.is_empty() && !prefix.ends_with('/') {
            return Err(
                "the URL's `prefix` parameter must end in a slash for stackscan to read it".into(),
            );
        }
        let key = format!("{prefix}{}", percent_decode_str(key).decode_utf8_lossy());
        let query: Vec<_> = query.split('&').filter(|it| !it.starts_with("prefix=")).collect();
        let names: Vec<_> = key.split('/').filter(|name| !["", "."].contains(name)).collect();
        let backend_end = match names[..] {
            _ if names.contains(&".pulumi") => names.iter().rposition(|name| *name == ".pulumi"),
            [.., "app", _, stage] if stage.ends_with(".json") => Some(names.len() - 3),
            [.., "snapshot", _, _, id] if sst_update_time(id).is_some() => Some(names.len() - 4),
            _ => None,
        };
        Ok(Self {
            service,
            bucket: bucket.into(),
            prefix: names[..backend_end.unwrap_or(names.len())].join("/"),
            path_in_backend: backend_end.map(|end| names[end..].join("/")),
            query: query.join("&"),
            parameters,
        })
    }

    /// The value of a parameter, unless it is absent or empty.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The URL of the backend, without parameters.
    pub fn url_without_parameters(&self) -> String {
        let root = format!("{}{}/{}", self.service.scheme(), self.bucket, self.prefix);
        root.trim_end_matches('/').into()
    }

    /// Returns the object's key, if `path` is inside this backend.
    pub fn object_key_for_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        let below = path.strip_prefix(&self.url_without_parameters())?;
        (below.is_empty() || below.starts_with('/')).then(|| {
            path[self.service.scheme().len() + self.bucket.len()..].trim_start_matches('/')
        })
    }

    /// Converts a path inside this backend to a URL that has the backend's query parameters.
    pub fn url_for_path(&self, path: &str) -> String {
        let path = path.replace('%', "%25").replace('?', "%3F");
        if self.query.is_empty() { path } else { format!("{path}?{}", self.query) }
    }
}

impl fmt::Display for BucketUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url_without_parameters())?;
        self.path_in_backend.iter().try_for_each(|path| write!(f, "/{path}"))
    }
}

/// A bucket that stackscan has connected to, with the connection settings that a suggested command
/// needs to reach the same bucket.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenedBucket {
    pub url: BucketUrl,
    /// The server's address, if it is not the storage service's default endpoint.
    pub custom_endpoint: Option<String>,
    /// Whether Azure is accessed with a signed-in identity instead of a storage key or token.
    pub uses_azure_login: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backend_ends_where_the_pulumi_directory_starts() {
        let parts = |text| {
            let url = BucketUrl::parse(text).unwrap();
            (url.url_without_parameters(), url.path_in_backend)
        };
        assert_eq!(parts("s3://state"), ("s3://state".into(), None));
        assert_eq!(parts("gs://state//a%20b/?anonymous=true"), ("gs://state/a b".into(), None));
        assert_eq!(
            parts("azblob://state/team/.pulumi/stacks/shop/dev.json"),
            ("azblob://state/team".into(), Some(".pulumi/stacks/shop/dev.json".into()))
        );
    }

    #[test]
    fn a_backend_does_not_contain_a_sibling_with_a_longer_name() {
        let url = BucketUrl::parse("s3://state/web").unwrap();
        assert_eq!(url.object_key_for_path("s3://state/web/.pulumi"), Some("web/.pulumi"));
        assert_eq!(url.object_key_for_path("s3://state/web-old/.pulumi"), None);
    }

    #[test]
    fn a_path_turns_back_into_a_url_that_names_the_same_object() {
        let url = BucketUrl::parse("s3://state/100%25%3F?region=eu-west-1").unwrap();
        let file = format!("{url}/.pulumi/meta.yaml");
        let again = BucketUrl::parse(&url.url_for_path(&file)).unwrap();
        assert_eq!((again.to_string(), again.parameter("region")), (file, Some("eu-west-1")));
    }

    #[test]
    fn credentials_in_a_url_are_rejected_and_not_quoted() {
        for url in [
            "s3://key:hunter2@state",
            "s3://state?endpoint=https://key:hunter2@minio",
            "azblob://state?sig=hunter2",
            "azblob://state?hunter2",
        ] {
            assert!(!BucketUrl::parse(url).unwrap_err().contains("hunter2"), "{url}");
        }
    }

    #[test]
    fn the_prefix_parameter_becomes_part_of_the_path() {
        let url = BucketUrl::parse("s3://state/shop?prefix=team%2F&region=eu").unwrap();
        assert_eq!(url.url_for_path(&url.to_string()), "s3://state/team/shop?region=eu");
        assert!(BucketUrl::parse("s3://state?prefix=team").is_err());
    }
}
