//! Who publishes which plugins, and for which platforms.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::embedded::{self, Sourced};
use crate::base::{Platform, Version};

pub static PLUGINS: LazyLock<Plugins> =
    LazyLock::new(|| embedded::parse(include_str!("data/plugins.toml")));

pub const PULUMIVERSE_SERVER: &str = "github://api.github.com/pulumiverse";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    pub first_party: Sourced<String>,
    pub pulumiverse: Sourced<String>,
    pub libraries: Sourced<String>,
    pub newest_major: NewestMajor,
    first_darwin_arm64: BTreeMap<String, FirstBuild>,
    pub understated_core: Vec<UnderstatedCore>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewestMajor {
    #[serde(rename = "source")]
    _source: String,
    pub packages: BTreeMap<String, u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnderstatedCore {
    pub runtime: String,
    pub package: String,
    pub from: Version,
    pub through: Version,
    pub needs: Version,
    pub source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstBuild {
    pub from: Version,
    pub source: String,
}

impl Plugins {
    pub fn first_build(&self, plugin: &str, platform: &Platform) -> Option<&FirstBuild> {
        let is_apple_silicon = *platform == Platform::new("darwin", "arm64");
        if is_apple_silicon { self.first_darwin_arm64.get(plugin) } else { None }
    }
}

impl Sourced<String> {
    pub fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry == name)
    }
}
