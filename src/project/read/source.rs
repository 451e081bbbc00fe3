//! Parses the source of a `packages:` entry in Pulumi.yaml.

use crate::core::redact;
use crate::core::sys::yaml::YamlNode;

#[derive(Debug, PartialEq)]
pub enum PackageSource<'a> {
    Directory(&'a str),
    /// A `git://` URL with no credentials.
    Git(String),
    /// The package name from a registry source, which has the form `[[source/]publisher/]name`.
    Registry(&'a str),
    /// An invalid source. Its text is not stored, because it may contain a password.
    Malformed,
}

/// Returns the source and version of a `packages:` entry, which is either a string or a map.
pub fn parse_package_entry(package: &YamlNode) -> (PackageSource<'_>, Option<&str>) {
    let text = package.text().or(package.text_at(&["source"])).unwrap_or_default();
    let split = text.rsplit_once('@').filter(|(_, version)| !version.contains(['/', '\\']));
    match (split, package.text_at(&["version"])) {
        (Some((source, version)), None) => (classify_source(source), Some(version)),
        (_, version) => (classify_source(text), version),
    }
}

/// Classifies the source of a `packages:` entry as a directory, a Git URL or a registry name
/// (`[[source/]publisher/]name`). The source is a directory only if it is neither of the other two.
/// For example, `sub/dir` is a registry name.
fn classify_source(text: &str) -> PackageSource<'_> {
    let is_word = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    let git = |location: &str| {
        PackageSource::Git(redact::redact_url(&format!("git://{location}")).to_string())
    };
    let has_drive = matches!(text.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    let host = text.split('/').next().unwrap_or_default();
    if has_drive
        || text.starts_with('/')
        || ["./", ".\\", ".."].iter().any(|it| text.starts_with(it))
    {
        PackageSource::Directory(text)
    } else if let Some((_, location)) = text.split_once("://") {
        git(location)
    } else if text.is_empty() || text.contains([':', '?']) {
        PackageSource::Malformed
    } else if host.contains('.') && (host.contains('@') || text.split('/').all(is_word)) {
        git(text)
    } else if text.split('/').all(is_word) {
        PackageSource::Registry(text.rsplit('/').next().unwrap_or(text))
    } else {
        PackageSource::Directory(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_removed_from_sources() {
        let clean = || PackageSource::Git("git://example.com/me/net".into());
        assert_eq!(classify_source("s3cret@example.com/me/net"), clean());
        assert_eq!(classify_source("https://ci:s3cret@example.com/me/net"), clean());
        for text in ["ci:s3cret@example.com/me/net", "ci:s3cret", "example.com/net?key=s3cret"] {
            assert_eq!(classify_source(text), PackageSource::Malformed);
        }
    }

    #[test]
    fn paths_and_registry_names_are_distinguished() {
        assert_eq!(classify_source(r"C:\net"), PackageSource::Directory(r"C:\net"));
        assert_eq!(classify_source("./a@b/net"), PackageSource::Directory("./a@b/net"));
        assert_eq!(classify_source("me/net"), PackageSource::Registry("net"));
    }
}
