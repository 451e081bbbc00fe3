//! Paths on the machine being checked, which may not be the machine that stackscan runs on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Platform;
use super::bucket::StorageService;

/// A normalized path stored as text, without `.` or `..`. Links are not followed.
///
/// A path that starts with a drive or `\\` is written with `\`, and any other with `/`. The path of
/// an object in a bucket starts with the scheme, such as `s3://`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MachinePath(String);

impl MachinePath {
    /// Parses a path that was printed on any platform.
    pub fn parse(text: &str) -> Self {
        Self::normalize(text, windows_root(text).is_some())
    }

    /// Resolves `text` relative to this path using the platform's rules, unless `text` is absolute.
    pub fn resolve(&self, text: &str, platform: &Platform) -> Self {
        if Self::is_absolute(text, platform) {
            Self::normalize(text, platform.is_windows())
        } else {
            Self::normalize(&format!("{self}/{text}"), platform.is_windows())
        }
    }

    /// Whether the path is absolute on the platform. A leading `/` counts as absolute on Windows
    /// too, so that the Windows rules can be tested on any OS.
    pub fn is_absolute(text: &str, platform: &Platform) -> bool {
        text.starts_with('/') || platform.is_windows() && windows_root(text).is_some()
    }

    fn normalize(text: &str, windows: bool) -> Self {
        let (root, separator) = match (windows_root(text), StorageService::from_url(text)) {
            (Some(root), _) if windows => (root, "\\"),
            (_, Some(service)) => (service.scheme(), "/"),
            _ => (if text.starts_with('/') { "/" } else { "" }, "/"),
        };
        let mut names = Vec::new();
        for name in text[root.len()..].split(|c| c == '/' || windows && c == '\\') {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        Self(root.replace('/', separator) + &names.join(separator))
    }

    pub fn is_windows_style(&self) -> bool {
        windows_root(&self.0).is_some()
    }

    fn separator(&self) -> char {
        if self.is_windows_style() { '\\' } else { '/' }
    }

    pub fn join(&self, name: &str) -> Self {
        let separator = self.separator();
        Self(format!("{}{separator}{name}", self.0.trim_end_matches(separator)))
    }

    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split(self.separator()).filter(|name| !name.is_empty())
    }

    pub fn file_name(&self) -> &str {
        self.components().next_back().unwrap_or_default()
    }

    /// The parent directory. The root is its own parent.
    pub fn parent(&self) -> Self {
        Self::normalize(&format!("{self}/.."), self.is_windows_style())
    }

    /// Iterates over this path and then each of its parent directories, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |path| {
            Some(path.parent()).filter(|parent| parent != path)
        })
    }

    pub fn is_same_path(&self, other: &Self, platform: &Platform) -> bool {
        platform.is_same_file_name(&self.0, &other.0)
    }

    pub fn is_within(&self, directory: &Self, platform: &Platform) -> bool {
        self.ancestors().any(|ancestor| ancestor.is_same_path(directory, platform))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Returns the root at the start of a Windows path, such as `C:\` or `\\`.
fn windows_root(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => Some(&text[..3]),
        [b'\\', b'\\', ..] => Some(&text[..2]),
        _ => None,
    }
}

impl fmt::Display for MachinePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_separators_depend_on_the_platform() {
        let windows = Platform::new("windows", "amd64");
        let linux = Platform::new("linux", "amd64");
        let bin = MachinePath::parse("C:/tools/bin");
        assert_eq!(bin.resolve(r"..\\lib\a.exe", &windows).as_str(), r"C:\tools\lib\a.exe");
        assert_eq!(bin.resolve(r"\\nas\share", &windows).as_str(), r"\\nas\share");
        let bin = MachinePath::parse("/opt/bin");
        assert_eq!(bin.resolve(r"..\lib", &windows).as_str(), "/opt/lib");
        assert_eq!(bin.resolve(r"./a\b", &linux).as_str(), r"/opt/bin/a\b");
    }

    #[test]
    fn ancestors_end_at_the_root() {
        let ancestors_of = |text| -> Vec<String> {
            MachinePath::parse(text).ancestors().map(|path| path.to_string()).collect()
        };
        assert_eq!(ancestors_of("/a/b"), ["/a/b", "/a", "/"]);
        assert_eq!(ancestors_of("s3://state/a"), ["s3://state/a", "s3://state", "s3://"]);
        assert_eq!(ancestors_of(r"C:\a"), [r"C:\a", r"C:\"]);
    }
}
