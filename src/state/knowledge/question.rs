//! Questions about stored resources. The state reader answers them, so that values stay there.

use serde::Deserialize;

/// Which resources an entry of the knowledge is about.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// Type tokens, in which `*` stands for any text.
    pub types: Vec<String>,
    pub parent_type: Option<String>,
    /// All of these must hold.
    #[serde(default)]
    pub when: Vec<Condition>,
    /// One of these must hold, if there are any.
    #[serde(default)]
    pub any: Vec<Condition>,
    /// `ignoreChanges` must cover this top-level input.
    pub ignores: Option<String>,
    /// The resource's parent is affected too.
    #[serde(default)]
    pub names_parent: bool,
    /// The question is about a provider, and its resources are the ones affected.
    #[serde(default)]
    pub names_users: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// Dotted keys from the resource, such as `inputs.rules[].port`. `[]` means any element.
    pub path: String,
    pub is: Option<Shape>,
    /// The value is absent, or is text without this in it.
    pub lacks: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// Not empty, and not filled in by the provider.
    Set,
    Unset,
    /// The key is not there at all.
    Absent,
    List,
    FilledList,
    Map,
    /// Any string, number or boolean that is set.
    Scalar,
    Number,
    String,
    True,
}

impl Question {
    pub fn covers(&self, type_token: &str) -> bool {
        self.types.iter().any(|pattern| matches_wildcards(pattern, type_token))
    }

    pub fn needs_values(&self) -> bool {
        !self.when.is_empty() || !self.any.is_empty() || self.ignores.is_some()
    }

    pub fn validate(&self) -> Result<(), String> {
        if self.types.is_empty() {
            return Err("`state.types` is empty".into());
        }
        for condition in self.when.iter().chain(&self.any) {
            if condition.is.is_some() == condition.lacks.is_some() {
                return Err(format!("`{}` needs one of `is` and `lacks`", condition.path));
            }
            if !matches!(condition.path.split('.').next(), Some("inputs" | "outputs")) {
                return Err(format!("`{}` must start with `inputs` or `outputs`", condition.path));
            }
        }
        Ok(())
    }
}

pub fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head).is_some_and(|text| {
        (0..=text.len()).rev().filter_map(|at| text.get(at..)).any(|t| matches_wildcards(rest, t))
    })
}
