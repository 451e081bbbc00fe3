//! Types and helpers shared by the readers of Node lock files.

/// A package that the project needs, according to its lock file.
#[derive(Default)]
pub struct LockedPackage {
    pub name: String,
    /// The locked version. Empty if the lock file does not determine it.
    pub version: String,
    /// The directory of a local package, relative to the lock file.
    pub directory: Option<String>,
    /// Whether the package depends on the core Pulumi SDK, as every provider SDK does.
    pub depends_on_core_sdk: bool,
}

/// Returns the directory in a local dependency specifier, such as `sdks/net` for `file:sdks/net`.
pub fn parse_local_dependency_directory(range: &str) -> Option<&str> {
    let path = ["file:", "link:", "portal:"].iter().find_map(|start| range.strip_prefix(start))?;
    path.split(['#', '(']).next()?.split("::").next()
}

/// Splits `@scope/name@rest` into the package name and the rest.
pub fn split_package_name_and_specifier(text: &str) -> Option<(&str, &str)> {
    let at = text.get(1..)?.find('@')? + 1;
    Some((&text[..at], &text[at + 1..]))
}

/// Returns a path and each of its parents as prefixes. For example, `a/b` gives `a/b/`, `a/` and
/// the empty string.
pub fn list_ancestor_path_prefixes(location: &str) -> impl Iterator<Item = String> {
    let ends =
        std::iter::once(location.len()).chain(location.rmatch_indices('/').map(|(at, _)| at));
    ends.filter(|&end| end > 0).map(|end| format!("{}/", &location[..end])).chain([String::new()])
}
