//! Finds the Pulumi.yaml keys that some CLI versions do not support. The file's other keys and
//! values are discarded.

use crate::core::MachinePath;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::sys::HostSystem;
use crate::core::sys::yaml::YamlNode;
use crate::project::facts::ProjectSetting;

pub fn read_runtime_options(root: &YamlNode, runtime: Option<&str>) -> Vec<ProjectSetting> {
    let values = runtime
        .and_then(|name| CLI_VERSION_HISTORY.runtimes.get(name))
        .map(|runtime| &runtime.allowed_values_by_option);
    let setting = |(key, line, value): (&str, usize, &YamlNode)| {
        let mut known = values.and_then(|values| values.get(key)).into_iter().flatten();
        let value = known.find(|known| Some(known.as_str()) == value.text()).cloned();
        ProjectSetting { key: key.into(), value, line }
    };
    root.entries_at(&["runtime", "options"]).map(setting).collect()
}

pub fn read_required_cli_range(root: &YamlNode) -> Option<ProjectSetting> {
    let (key, line, range) = root.entries().find(|(key, ..)| *key == "requiredPulumiVersion")?;
    Some(ProjectSetting { key: key.into(), value: Some(range.text()?.into()), line })
}

pub fn find_version_dependent_project_keys(
    host: &HostSystem,
    file: &MachinePath,
    root: &YamlNode,
) -> Vec<ProjectSetting> {
    let line_of = |key: &str| match key {
        "(no runtime)" => root.get("runtime").is_none().then_some(root.line),
        "(stack environment)" => {
            any_stack_uses_esc_environment(host, file, root).then_some(root.line)
        }
        _ => find_key_line(root, key),
    };
    let keys = CLI_VERSION_HISTORY.project_file_keys.entries.iter().map(|entry| &entry.key);
    keys.filter_map(|key| {
        Some(ProjectSetting { line: line_of(key)?, key: key.clone(), value: None })
    })
    .collect()
}

/// Returns the line number of the first key that matches a pattern such as `config.*.type=object`.
fn find_key_line(node: &YamlNode, pattern: &str) -> Option<usize> {
    let (step, rest) = pattern.split_once('.').map_or((pattern, None), |(s, r)| (s, Some(r)));
    let (name, value) = step.split_once('=').map_or((step, None), |(n, v)| (n, Some(v)));
    let mut named = node.entries().filter(|(key, ..)| name == "*" || *key == name);
    named.find_map(|(_, line, child)| match rest {
        Some(rest) => find_key_line(child, rest),
        None => (value.is_none() || child.text() == value).then_some(line),
    })
}

fn any_stack_uses_esc_environment(host: &HostSystem, file: &MachinePath, root: &YamlNode) -> bool {
    let directory = super::stack_settings::stack_settings_directory(host, file, root);
    let names = host.list_directory(&directory).unwrap_or_default();
    let stack_files =
        names.iter().filter(|name| name.starts_with("Pulumi.") && *name != file.file_name());
    stack_files
        .filter_map(|name| host.read_yaml(&directory.join(name)).ok())
        .any(|documents| documents.first().is_some_and(|stack| stack.get("environment").is_some()))
}
