//! Queries that select resources in a state. They are evaluated while the state is read, so that
//! property values do not have to be kept.

use serde::Deserialize;

use crate::core::text::matches_wildcards;

/// A query that selects the resources affected by a known bug or by a change in a major version.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateQuery {
    /// Type tokens, in which `*` matches any text.
    pub types: Vec<String>,
    pub parent_type: Option<String>,
    /// Conditions that must all be true.
    #[serde(default)]
    pub when: Vec<QueryCondition>,
    /// Conditions of which at least one must be true. Ignored if empty.
    #[serde(default)]
    #[serde(rename = "any")]
    pub any_of_conditions: Vec<QueryCondition>,
    /// If set, a resource matches only if its `ignoreChanges` includes this top-level input.
    #[serde(rename = "ignores")]
    pub input_required_in_ignore_changes: Option<String>,
    /// Whether the parent of a matching resource is also reported as affected.
    #[serde(default)]
    pub names_parent: bool,
    /// If true, a provider that matches this query is not reported itself. The resources that use
    /// the provider are reported instead. Set this only on a query whose `types` select providers.
    #[serde(default)]
    pub names_users: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryCondition {
    /// A dotted path within the resource, such as `inputs.rules[].port`. `[]` means any element.
    pub path: String,
    /// The test that the value at `path` must pass.
    pub is: Option<ValueTest>,
    /// Matches if the value is missing, or is a string that does not contain this text.
    pub lacks: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueTest {
    /// The value is not empty, and is not a default that the provider filled in.
    Set,
    Unset,
    /// The property is missing, rather than present with an empty value.
    Absent,
    List,
    /// A list with at least one item.
    #[serde(rename = "filled-list")]
    NonEmptyList,
    Map,
    /// Any string, number or boolean that is set.
    Scalar,
    Number,
    String,
    True,
}

impl StateQuery {
    pub fn matches_type(&self, type_token: &str) -> bool {
        self.types.iter().any(|pattern| matches_wildcards(pattern, type_token))
    }

    pub fn needs_property_values(&self) -> bool {
        !self.when.is_empty()
            || !self.any_of_conditions.is_empty()
            || self.input_required_in_ignore_changes.is_some()
    }

    pub fn validate(&self) -> Result<(), String> {
        if self.types.is_empty() {
            return Err("`state.types` is empty".into());
        }
        for condition in self.when.iter().chain(&self.any_of_conditions) {
            if condition.is.is_some() == condition.lacks.is_some() {
                return Err(format!(
                    "the condition for `{}` must have exactly one of the keys `is` and `lacks`",
                    condition.path
                ));
            }
            if !matches!(condition.path.split('.').next(), Some("inputs" | "outputs")) {
                return Err(format!("`{}` must start with `inputs` or `outputs`", condition.path));
            }
        }
        Ok(())
    }
}
