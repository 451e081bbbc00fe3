//! Lists the resource types that store data or keys, and the types that are routinely recreated.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::core::knowledge::embedded;
use crate::core::text::matches_wildcards;

/// What is lost when a resource of some type is deleted or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeletionImpact {
    HoldsData,
    RoutinelyRecreated,
    Unclassified,
}

/// Type token patterns, in which `*` matches any text. The `[preview]` table in `stackscan.toml`
/// has this format too.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeletionImpactPatterns {
    holds_data: Vec<String>,
    routine: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EmbeddedResourceTypeData {
    physical_name_inputs: Vec<(String, String)>,
    package: Vec<DeletionImpactPatternsForPackage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeletionImpactPatternsForPackage {
    #[serde(rename = "source")]
    _checked_against_sdk_versions: String,
    types: DeletionImpactPatterns,
}

static EMBEDDED_RESOURCE_TYPE_DATA: LazyLock<EmbeddedResourceTypeData> =
    LazyLock::new(|| embedded::parse_embedded_toml(include_str!("data/types.toml")));

impl DeletionImpactPatterns {
    /// Returns how serious it is to delete or replace a resource of this type. The user's patterns
    /// in `self` override the built-in patterns.
    pub fn classify(&self, type_token: &str) -> DeletionImpact {
        let any_matches =
            |patterns: &[String]| patterns.iter().any(|it| matches_wildcards(it, type_token));
        let lists = [self]
            .into_iter()
            .chain(EMBEDDED_RESOURCE_TYPE_DATA.package.iter().map(|package| &package.types));
        for list in lists {
            if any_matches(&list.holds_data) {
                return DeletionImpact::HoldsData;
            } else if any_matches(&list.routine) {
                return DeletionImpact::RoutinelyRecreated;
            }
        }
        DeletionImpact::Unclassified
    }
}

/// Returns the inputs that may set the physical name of a resource of this type. The physical name
/// is the resource's name in the cloud, as opposed to its logical name in the program.
pub fn physical_name_inputs(type_token: &str) -> Vec<String> {
    let (first, rest) =
        type_token.rsplit(':').next().and_then(|it| it.split_at_checked(1)).unwrap_or_default();
    let listed = EMBEDDED_RESOURCE_TYPE_DATA
        .physical_name_inputs
        .iter()
        .filter(|(pattern, _)| matches_wildcards(pattern, type_token));
    // Also try the type's name followed by `Name`, such as `bucketName` for a `Bucket`.
    listed
        .map(|(_, input)| input.clone())
        .chain([format!("{}{rest}Name", first.to_lowercase())])
        .collect()
}
