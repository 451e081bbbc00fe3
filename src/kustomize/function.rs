//! Reads the annotation that makes an object a kustomize function, and detects malformed ones.

use super::facts::KustomizeFunction;
use super::fields::get_field_ignoring_case;
use crate::core::redact;
use crate::core::sys::yaml::{self, YamlNode};

pub const FUNCTION_ANNOTATION_KEY: &str = "config.kubernetes.io/function";
const FUNCTION_ANNOTATION_KEYS: [&str; 2] = [FUNCTION_ANNOTATION_KEY, "config.k8s.io/function"];
const CONTAINER_ANNOTATION_KEY: &str = "config.kubernetes.io/container";

/// Returns the kustomize function that the object declares, with the line and key of the
/// declaration.
pub fn read_function_annotation(object: &YamlNode) -> (KustomizeFunction, Option<(usize, String)>) {
    let annotations = object.node_at(&["metadata", "annotations"]);
    let annotation = |key: &str| {
        let (_, line, value) = annotations?.entries().find(|(name, ..)| *name == key)?;
        Some((value.text().filter(|text| !text.is_empty())?, Some((line, key.to_owned()))))
    };
    if let Some((text, location)) = FUNCTION_ANNOTATION_KEYS.into_iter().find_map(annotation) {
        let documents = yaml::parse_documents(text)
            .map_err(|error| format!("its text is not valid YAML: {}", error.problem));
        let function = documents.and_then(|documents| {
            documents.first().map_or(Ok(KustomizeFunction::NothingToRun), parse_function_spec)
        });
        return (
            function.unwrap_or_else(KustomizeFunction::AnnotationRejectedByKustomize),
            location,
        );
    }
    if let Some(legacy) = object.node_at(&["metadata", "configFn"]).filter(|legacy| legacy.is_map())
    {
        return (
            parse_function_spec(legacy)
                .unwrap_or_else(KustomizeFunction::AnnotationRejectedByKustomize),
            Some((legacy.line, "configFn".into())),
        );
    }
    if let Some((_, location)) = annotation(CONTAINER_ANNOTATION_KEY) {
        return (KustomizeFunction::Container { needs_network: false }, location);
    }
    find_malformed_annotation(object).map_or((KustomizeFunction::None, None), |(why, line, key)| {
        (KustomizeFunction::AnnotationIgnoredByKustomize(why), Some((line, key)))
    })
}

fn find_malformed_annotation(object: &YamlNode) -> Option<(String, usize, String)> {
    let resembles = |key: &str| {
        let key = key.to_lowercase();
        FUNCTION_ANNOTATION_KEYS.iter().any(|correct| strsim::levenshtein(&key, correct) <= 4)
            || key.starts_with("config.") && key.contains("/f")
    };
    let siblings = |parent: Option<&YamlNode>, prefix: &str| -> Vec<(String, YamlNode)> {
        let entries = parent.into_iter().flat_map(YamlNode::entries);
        entries.map(|(key, _, node)| (format!("{prefix}{key}"), node.clone())).collect()
    };
    let metadata = object.get("metadata");
    let locations = [siblings(metadata, "metadata."), siblings(Some(object), "")].concat();
    locations.iter().find_map(|(location, node)| {
        let (key, line, value) = node.entries().find(|(key, ..)| resembles(key))?;
        let why = match location.as_str() {
            "metadata.annotations" if !FUNCTION_ANNOTATION_KEYS.contains(&key) => {
                format!("its key must be `{FUNCTION_ANNOTATION_KEY}`")
            }
            "metadata.annotations" if value.is_map() || value.is_list() => {
                "its value is a mapping, not a string: the `|` is missing".into()
            }
            "metadata.annotations" => {
                "its value is empty; the annotation's YAML must be indented below the key".into()
            }
            _ => format!("the annotation is under `{location}`, not `metadata.annotations`"),
        };
        Some((why, line, key.to_owned()))
    })
}

/// A YAML mapping with no unknown or repeated keys. Keys are matched in any letter case.
struct StrictYamlMap<'a>(&'a YamlNode);

impl<'a> StrictYamlMap<'a> {
    fn new(node: &'a YamlNode, name: &str, allowed: &[&str]) -> Result<Self, String> {
        if !node.is_map() && !node.is_null() {
            return Err(format!(
                "{name} must be a mapping, such as `exec:` with `path: ./script` below it"
            ));
        }
        for (index, (key, ..)) in node.entries().enumerate() {
            if !allowed.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                let key = if redact::yaml::looks_like_path_or_key(key) { key } else { "..." };
                return Err(format!(
                    "{name} has the unknown key `{key}`; the allowed keys are {}",
                    allowed.join(", ")
                ));
            }
            if node.entries().take(index).any(|(earlier, ..)| earlier == key) {
                return Err(format!("{name} has `{key}` twice"));
            }
        }
        Ok(Self(node))
    }

    fn get(&self, key: &str) -> Option<&'a YamlNode> {
        get_field_ignoring_case(self.0, key).filter(|value| !value.is_null())
    }

    fn string_field(&self, key: &str) -> Result<&'a str, String> {
        self.get(key)
            .map_or(Some(""), YamlNode::text)
            .ok_or_else(|| format!("`{key}` must be a string"))
    }

    fn list_field(&self, key: &str) -> Result<&'a [YamlNode], String> {
        match self.get(key) {
            Some(value) if !value.is_list() => Err(format!("`{key}` must be a list")),
            value => Ok(value.map(YamlNode::items).unwrap_or_default()),
        }
    }
}

fn parse_function_spec(node: &YamlNode) -> Result<KustomizeFunction, String> {
    let spec = StrictYamlMap::new(node, "its text", &["exec", "container", "deferFailure"])?;
    let part = |key: &str, allowed| {
        spec.get(key).map(|part| StrictYamlMap::new(part, &format!("`{key}`"), allowed)).transpose()
    };
    let mut function = KustomizeFunction::NothingToRun;
    if let Some(exec) = part("exec", &["path", "args", "envs"])? {
        exec.list_field("args").and(exec.list_field("envs"))?;
        function = Some(exec.string_field("path")?)
            .filter(|path| !path.is_empty())
            .map_or(function, |path| KustomizeFunction::Exec(path.into()));
    }
    if let Some(container) = part("container", &["image", "network", "envs", "mounts"])? {
        container.list_field("envs")?;
        for mount in container.list_field("mounts")? {
            let source = StrictYamlMap::new(mount, "a mount", &["type", "src", "dst", "rw"])?
                .string_field("src")?;
            if source.starts_with('/') || source.split('/').next() == Some("..") {
                return Err(
                    "a mount's `src` must be a relative path inside the kustomization's directory"
                        .into(),
                );
            }
        }
        if !container.string_field("image")?.is_empty() {
            function = KustomizeFunction::Container {
                needs_network: container.string_field("network")? == "true",
            };
        }
    }
    Ok(function)
}
