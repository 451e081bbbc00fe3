//! What the readers of Node's lock files share.

/// A package that the project needs, by its lock file.
#[derive(Default)]
pub struct Locked {
    pub name: String,
    /// Empty if the lock file does not settle it.
    pub version: String,
    /// Where a package of the repository itself lies, from the lock file's directory.
    pub directory: Option<String>,
    /// It depends on the core SDK, as every provider's SDK does.
    pub uses_core: bool,
}

/// The path in a range or a resolution such as `file:sdks/net`.
pub fn directory_of(range: &str) -> Option<&str> {
    let path = ["file:", "link:", "portal:"].iter().find_map(|start| range.strip_prefix(start))?;
    path.split(['#', '(']).next()?.split("::").next()
}

/// `@scope/name@rest`.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let at = text.get(1..)?.find('@')? + 1;
    Some((&text[..at], &text[at + 1..]))
}

/// Each directory above a `/`-separated location, ending in the empty one.
pub fn upwards(location: &str) -> impl Iterator<Item = String> {
    let ends =
        std::iter::once(location.len()).chain(location.rmatch_indices('/').map(|(at, _)| at));
    ends.filter(|&end| end > 0).map(|end| format!("{}/", &location[..end])).chain([String::new()])
}
