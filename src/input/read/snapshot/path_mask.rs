//! Replaces the names of users, projects and stacks in the file paths of a stackscan snapshot.

use std::collections::BTreeMap;

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;

use crate::core::Version;
use crate::core::text::compile_regex;
use crate::plugins::facts::{CacheEntryName, Kind};

/// File and directory names that are never masked, because checks depend on them.
const NEVER_MASKED_NAMES: [&str; 9] = [
    "plugins",
    "chocolatey",
    "lib",
    "home",
    "Users",
    "node_modules",
    ".pulumi",
    "pulumi",
    "pulumi.exe",
];
/// Names shorter than this are only masked as whole words, because they occur inside other words by
/// chance.
const MIN_SUBSTRING_MATCH_LENGTH: usize = 4;

pub struct PathNameMasker {
    /// Matches one component of a path: a name that follows `/` or `\`, the first name in a
    /// relative path, or a file name on its own.
    name_pattern: Regex,
    masked_names_by_real_name: BTreeMap<String, String>,
    /// Matches a project name inside a longer name, such as `NAME.csproj`.
    project_pattern: Option<Regex>,
    /// The masked name of each project, such as `project-1`, in the same order as the capture
    /// groups of `project_pattern`.
    masked_project_names: Vec<String>,
}

impl PathNameMasker {
    pub fn new<'a>(
        aliases: BTreeMap<String, String>,
        projects: impl Iterator<Item = &'a String>,
    ) -> Self {
        let mut projects: Vec<_> = projects.filter(|name| !name.is_empty()).collect();
        projects.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let group = |name: &&String| {
            let edge = if name.len() < MIN_SUBSTRING_MATCH_LENGTH { r"\b" } else { "" };
            format!("({edge}{}{edge})", regex::escape(name))
        };
        let pattern = projects.iter().map(group).collect::<Vec<_>>().join("|");
        let project =
            RegexBuilder::new(&pattern).case_insensitive(true).size_limit(usize::MAX).build();
        Self {
            name_pattern: compile_regex(r"([/\\](?:home|Users))?([/\\])([^/\\:]+)|[^\s/\\:]+"),
            project_pattern: if projects.is_empty() { None } else { project.ok() },
            masked_project_names: projects
                .iter()
                .filter_map(|it| aliases.get(*it).cloned())
                .collect(),
            masked_names_by_real_name: aliases,
        }
    }

    pub fn mask_json_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.mask_text(&text).into(),
            Value::Array(items) => {
                items.into_iter().map(|item| self.mask_json_value(item)).collect()
            }
            Value::Object(map) => map
                .into_iter()
                .map(|(k, v)| (self.mask_text(&k), self.mask_json_value(v)))
                .collect(),
            other => other,
        }
    }

    fn mask_text(&self, text: &str) -> String {
        let replace = |found: &Captures| {
            let Some(name) = found.get(3).map(|name| name.as_str()) else {
                let after = &text[found.get_match().end()..];
                let is_path = after.starts_with(['/', '\\']) || has_extension(&found[0]);
                return if is_path { self.mask_name(&found[0]) } else { found[0].into() };
            };
            let above = found.get(1).map_or("", |above| above.as_str());
            let is_user = !above.is_empty() && !is_never_masked(name) && !name.starts_with('.');
            let masked = if is_user { "user".into() } else { self.mask_name(name) };
            format!("{above}{}{masked}", &found[2])
        };
        self.name_pattern.replace_all(text, replace).into_owned()
    }

    fn mask_name(&self, name: &str) -> String {
        if is_never_masked(name) {
            return name.into();
        }
        if let Some(alias) = self.masked_names_by_real_name.get(name) {
            return alias.clone();
        }
        let Some(project) = &self.project_pattern else { return name.into() };
        let alias = |found: &Captures| {
            let group = found.iter().skip(1).position(|group| group.is_some());
            group
                .and_then(|group| self.masked_project_names.get(group))
                .cloned()
                .unwrap_or_default()
        };
        project.replace_all(name, alias).into()
    }
}

/// Whether the word looks like a file name with an extension. A version such as `1.2.3` does not
/// count, because versions must stay unmasked.
fn has_extension(word: &str) -> bool {
    let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
    word.contains('.') && Version::parse_tolerant(word).is_none()
}

/// Whether the name must stay unmasked. The plugin lookup depends on the names of plugin files and
/// cache entries.
fn is_never_masked(name: &str) -> bool {
    let kind = name.strip_prefix("pulumi-").and_then(|rest| rest.split_once('-'));
    NEVER_MASKED_NAMES.contains(&name)
        || kind.is_some_and(|(kind, _)| kind.parse::<Kind>().is_ok())
        || CacheEntryName::parse(name, true).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_name_is_masked_in_file_names_but_not_in_plugin_names() {
        let aliases = BTreeMap::from([("zebra".to_owned(), "project-1".to_owned())]);
        let mask = PathNameMasker::new(aliases.clone(), aliases.keys());
        for (given, masked) in [
            ("/src/zebra-infra/Zebra.csproj", "/src/project-1-infra/project-1.csproj"),
            (r"pulumi-zebra\ZebraApp.csproj", r"pulumi-project-1\project-1App.csproj"),
            ("zebra.csproj has no version", "project-1.csproj has no version"),
        ] {
            assert_eq!(mask.mask_text(given), masked);
        }
        let cached = "/plugins/resource-zebra-v1.0.0/pulumi-resource-zebra";
        assert_eq!(mask.mask_text(cached), cached);
    }
}
