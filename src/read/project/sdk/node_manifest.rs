//! A Node package's `package.json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub const CORE: &str = "@pulumi/pulumi";
pub const SCOPE: &str = "@pulumi/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub pulumi: Value,
    dependencies: Value,
    dev_dependencies: Value,
    optional_dependencies: Value,
    peer_dependencies: Value,
}

impl Manifest {
    /// Names with their ranges. Development dependencies count for the program alone.
    pub fn requirements(&self, with_development: bool) -> BTreeMap<&str, &str> {
        let lists = [&self.peer_dependencies, &self.optional_dependencies, &self.dependencies];
        let lists = lists.into_iter().chain(with_development.then_some(&self.dev_dependencies));
        let entries = lists.filter_map(Value::as_object).flatten();
        entries.map(|(name, range)| (name.as_str(), range.as_str().unwrap_or_default())).collect()
    }
}
