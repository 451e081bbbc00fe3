//! A Node package's `package.json`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::project::read::sdk::record::Record;

pub const CORE: &str = "@pulumi/pulumi";
pub const SCOPE: &str = "@pulumi/";

type Ranges = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub pulumi: Option<Record>,
    #[serde(deserialize_with = "lenient")]
    pub package_manager: Option<String>,
    #[serde(deserialize_with = "lenient")]
    dependencies: Ranges,
    #[serde(deserialize_with = "lenient")]
    dev_dependencies: Ranges,
    #[serde(deserialize_with = "lenient")]
    optional_dependencies: Ranges,
    #[serde(deserialize_with = "lenient")]
    peer_dependencies: Ranges,
}

impl Manifest {
    /// Names with their ranges. Development dependencies count for the program alone.
    pub fn requirements(&self, with_development: bool) -> BTreeMap<&str, &str> {
        let lists = [&self.peer_dependencies, &self.optional_dependencies, &self.dependencies];
        let lists = lists.into_iter().chain(with_development.then_some(&self.dev_dependencies));
        lists.flatten().map(|(name, range)| (name.as_str(), range.as_str())).collect()
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies.contains_key(name)
    }
}

/// Old packages have fields of odd types, such as a list of dependencies. Those count as empty.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(field)?.get()).unwrap_or_default())
}
