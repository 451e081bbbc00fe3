//! Parses the data files that are built into the program.

use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A list from a built-in data file, with the URL that its entries were taken from.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListWithSourceUrl<T> {
    pub source: String,
    pub entries: Vec<T>,
}

pub fn parse_embedded_toml<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the built-in TOML data should be valid")
}

/// The name and content of each file in one data directory, sorted by name. `build.rs` generates
/// the list.
pub type EmbeddedFiles = &'static [(&'static str, &'static str)];

/// A data directory with one file per package. Files are parsed on first use, so a scan only parses
/// the files of the packages it finds.
pub struct PerPackageData<T> {
    files: EmbeddedFiles,
    parsed_files: Vec<OnceLock<T>>,
}

impl<T: DeserializeOwned> PerPackageData<T> {
    pub fn new(files: EmbeddedFiles) -> Self {
        Self { files, parsed_files: files.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn packages(&self) -> impl Iterator<Item = &'static str> + use<T> {
        self.files.iter().map(|(package, _)| *package)
    }

    pub fn get(&self, package: &str) -> Option<&T> {
        let index = self.files.binary_search_by_key(&package, |(name, _)| name).ok()?;
        Some(self.parsed_files[index].get_or_init(|| parse_embedded_toml(self.files[index].1)))
    }
}
